package job

import (
	"context"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/points"
)

// Resident is a point set X on a backend.
type Resident struct {
	Backend   compute.Backend
	Precision compute.Precision
	Binding   *lower.Binding
	Points    compute.Points
}

// Load puts the job's points on its backend, in its precision. The caller frees the result's Points.
func (j *Job) Load(ctx context.Context) (*Resident, error) {
	loaded, err := j.Backend.Load(ctx, j.Binding.Source(), j.precision)
	if err != nil {
		return nil, err
	}
	return &Resident{j.Backend, j.precision, j.Binding, loaded}, nil
}

// Query returns k(Z,X), which the caller frees.
func (r *Resident) Query(ctx context.Context, z points.Set) (compute.Operator, error) {
	source, err := r.Binding.Query(ctx, z)
	if err != nil {
		return nil, err
	}
	return r.Points.Query(ctx, source)
}

// QueryBytes returns the memory that the backend takes for each point of z, as a query.
func (r *Resident) QueryBytes(z points.Set) float64 {
	return Data{Values: storedValues(z) + r.Binding.Features() + 1}.QueryBytes(1)
}

// EachBlock calls visit with k(Z,X) for rows i0 to i1 of z, in blocks of at most this many rows.
func (r *Resident) EachBlock(ctx context.Context, z points.Set, rows int, visit func(k compute.Operator, i0, i1 int) error) error {
	return r.NewStream(z, rows, 0).Each(ctx, visit)
}
