package solvers

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/compute"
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
func (e *expansion) load(ctx context.Context, j *job) (*resident, error) {
	r, err := j.loadSpace(ctx, e.space)
	if err != nil || j.precision == compute.Float64 || e.coef.Cols == 0 || math.IsInf(e.extent, 1) {
		return r, err
	}
	suits, err := e.suitsFloat32(ctx, r)
	if suits {
		return r, nil
	}
	r.points.Free()
	if err != nil {
		return nil, err
	}
	j.precision = compute.Float64
	return j.loadSpace(ctx, e.space)
}

// suitsFloat32 estimates each function's rounding error at a typical point z. A term
// errs by a roundoff of coef·√(k(x,x)·k(z,z)), and the errors add in quadrature.
func (e *expansion) suitsFloat32(ctx context.Context, r *resident) (bool, error) {
	n := e.coef.Cols
	rows := make([]int, min(extentPoints, n))
	for i := range rows {
		rows[i] = int(int64(i) * int64(n) / int64(len(rows)))
	}
	diagonal, f := make([]float64, n), points.NewDense(e.coef.Rows, len(rows))
	k, err := r.query(ctx, points.Subset(e.x, rows))
	if err != nil {
		return false, err
	}
	defer k.Free()
	if err := cmp.Or(r.points.Diagonal(diagonal), k.Apply(ctx, f, e.coef)); err != nil {
		return false, err
	}
	typical := floats.Norm(diagonal, 1) / float64(n)
	for t := range f.Rows {
		var squares float64
		for i, c := range e.coef.Row(t) {
			squares += c * c * math.Abs(diagonal[i])
		}
		extent := cmp.Or(e.extent, floats.Max(f.Row(t))-floats.Min(f.Row(t)))
		if !(0x1p-24*math.Sqrt(squares*typical) <= maxRounding*extent) {
			return false, nil
		}
	}
	return points.FirstNonFinite(f.Data) < 0, nil
}
