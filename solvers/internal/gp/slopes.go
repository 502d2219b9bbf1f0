package gp

import (
	"cmp"
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// Slopes holds the variance of f at some points, and for each point a row of derivatives by its features.
type Slopes struct {
	Variances      []float64
	Mean, Variance *points.Dense
}

// Slopes differentiates the mean, which has these coefficients, and the variance, at the validated points z.
// For the weights w of a point, the variance is k(z,z) − w·k(z,X) and its derivative is ∂k(z,z) − 2w·∂k(z,X).
func (p *Posterior) Slopes(ctx context.Context, z *points.Dense, coefficients []float64) (Slopes, error) {
	s := Slopes{make([]float64, z.Rows), points.NewDense(z.Dims()), points.NewDense(z.Dims())}
	weights, sums := points.NewDense(2, len(coefficients)), points.NewDense(2, z.Cols)
	copy(weights.Row(0), coefficients)
	return s, p.EachBlock(ctx, z, min(p.rows, iteratedRows), func(k compute.Operator, i0, i1 int) error {
		w, err := p.weightsAt(ctx, k, s.Variances[i0:i1])
		for i := i0; i < i1 && err == nil; i++ {
			copy(weights.Row(1), w.Row(i-i0))
			err = cmp.Or(p.Binding.Slopes(sums, weights, z.Row(i)), p.Binding.SelfSlope(s.Variance.Row(i), z.Row(i)))
			copy(s.Mean.Row(i), sums.Row(0))
			floats.AddScaled(s.Variance.Row(i), -2, sums.Row(1))
		}
		return err
	})
}

// weightsAt returns a row of weights for each query, and sets their variances.
func (p *Posterior) weightsAt(ctx context.Context, k compute.Operator, variances []float64) (w *points.Dense, err error) {
	if err := k.Diagonal(ctx, variances); err != nil {
		return nil, err
	}
	explain := func(a, b *points.Dense) {
		for i := range variances {
			variances[i] -= floats.Dot(a.Row(i), b.Row(i))
		}
	}
	if p.Factor == nil {
		cross, solved, err := p.iterate(ctx, k)
		if err == nil {
			explain(cross, solved)
		}
		return solved, err
	}
	v, err := p.Factor.Whiten(ctx, k)
	if err != nil {
		return nil, err
	}
	defer v.Free()
	whitened := points.NewDense(k.Dims())
	if w, err = whitened, v.Read(whitened); p.weights != nil && err == nil {
		w = points.NewDense(k.Dims())
		err = p.weights.Solve(ctx, w, whitened)
		floats.SubTo(w.Data, whitened.Data, w.Data)
	}
	if err != nil {
		return nil, err
	}
	explain(whitened, w)
	return w, p.Factor.Substitute(ctx, w, compute.Trans)
}
