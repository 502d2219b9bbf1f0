package solvers

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
)

const (
	// maxRounding is the share of a function's range that float32's rounding may take up.
	maxRounding = 1e-3
	// extentPoints is the number of its own points on which that range is measured.
	extentPoints = 16
)

// load puts the points on j's backend in j's precision, or in float64 if the
// functions' terms cancel further than float32 can bear.
func (e *expansion) load(ctx context.Context, j *job.Job) (*job.Resident, error) {
	r, err := j.Load(ctx)
	if err != nil || r.Precision == compute.Float64 || e.coef.Cols == 0 || math.IsInf(e.extent, 1) {
		return r, err
	}
	if err = e.protect(ctx, j, r); err == nil && j.Precision() == r.Precision {
		return r, nil
	}
	r.Points.Free()
	if err != nil {
		return nil, err
	}
	return j.Load(ctx)
}

// protect tells j how each function responds to rounding at a typical point z. A term
// errs by a roundoff of coef·√(k(x,x)·k(z,z)), and the errors add in quadrature.
func (e *expansion) protect(ctx context.Context, j *job.Job, r *job.Resident) error {
	n := e.coef.Cols
	rows := spaced(points.Range(0, n), extentPoints)
	diagonal, f := make([]float64, n), points.NewDense(e.coef.Rows, len(rows))
	k, err := r.Query(ctx, points.Subset(e.x, rows))
	if err != nil {
		return err
	}
	defer k.Free()
	if err := cmp.Or(r.Points.Diagonal(ctx, diagonal), k.Apply(ctx, f, e.coef)); err != nil {
		return err
	}
	typical := floats.Norm(diagonal, 1) / float64(n)
	for t := range f.Rows {
		var squares float64
		for i, c := range e.coef.Row(t) {
			squares += c * c * math.Abs(diagonal[i])
		}
		extent := cmp.Or(e.extent, floats.Max(f.Row(t))-floats.Min(f.Row(t)))
		j.Protect("the predictions", job.Sensitivity{Gain: math.Sqrt(squares * typical), Allowed: maxRounding * extent})
	}
	if points.FirstNonFinite(f.Data) >= 0 {
		j.Widen("float32 overflowed")
	}
	return nil
}
