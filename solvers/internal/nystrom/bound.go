package nystrom

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/ridge"
)

// The number of m×m matrices that each call holds, with the basis.
const (
	ConditionMatrices = 3 // one is for the caller's copy of the factor
	GradientMatrices  = 6
)

// Observations are the values Y of a Gaussian process of mean zero at X, with
// noise whose variances, the diagonal of D, are positive.
type Observations struct {
	X     points.Set
	Y     *points.Dense // a row for each target
	Noise []float64
	// Progress, if not nil, is told how many rows a pass has done.
	Progress func(rows int)
}

// Posterior is the variational posterior of Titsias (2009), with the centres as
// inducing points. The weights on the features have the precision B = I + ΦᵀD⁻¹Φ.
type Posterior struct {
	Coefficients *points.Dense // of each target's mean, on the centres
	Factor       *ridge.Factor // of B
	// Bound is log N(y | 0, ΦΦᵀ + D) − ½·tr D⁻¹(K − ΦΦᵀ), which is at most the
	// log marginal likelihood, summed over the targets.
	Bound float64
	// Misfit and Unexplained are two of its parts: yᵀ(ΦΦᵀ + D)⁻¹y over all targets, and the trace.
	Misfit, Unexplained float64
}

// Condition returns the posterior, from one pass over the data. The caller frees its factor.
func (b *Basis) Condition(ctx context.Context, o Observations) (*Posterior, error) {
	p, c, err := b.sumMoments(ctx, o, b.features, unexplained, func(precision compute.Matrix) error { return precision.AddDiagonal(repeat(1, b.Factor.Len())) })
	if err != nil {
		return nil, err
	}
	return b.complete(ctx, o, p, c)
}

// sumMoments factors what prior writes plus VᵀD⁻¹V, for the rows V that a pass yields.
// It also returns VᵀD⁻¹y, and sets the posterior's Unexplained to the sum of some variances over D.
func (b *Basis) sumMoments(ctx context.Context, o Observations, pass pass,
	variances func(context.Context, compute.Operator, compute.Matrix) ([]float64, error), prior func(compute.Matrix) error) (p *Posterior, c *points.Dense, err error) {
	m, targets := b.Factor.Len(), o.Y.Rows
	p, c = &Posterior{}, points.NewDense(targets, m)
	p.Factor, err = ridge.Cholesky(ctx, b.Backend, compute.Float64, m, []float64{0}, func(second compute.Matrix) error {
		first, err := b.newMatrix(targets, m)
		if err != nil {
			return err
		}
		defer first.Free()
		if err := prior(second); err != nil {
			return err
		}
		err = pass(ctx, o.X, featureRows, func(k compute.Operator, v compute.Matrix, i0, i1 int) error {
			unexplained, err := variances(ctx, k, v)
			if err != nil {
				return err
			}
			weights := floats.DivTo(make([]float64, i1-i0), repeat(1, i1-i0), o.Noise[i0:i1])
			if p.Unexplained += floats.Dot(weights, unexplained); o.Progress != nil {
				o.Progress(i0)
			}
			return b.moments(ctx, second, first, v, weights, o.Y.Slice(0, targets, i0, i1))
		})
		return cmp.Or(err, first.Read(c))
	})
	return p, c, err
}

// complete finishes a posterior that has its Factor and Unexplained, given c = ΦᵀD⁻¹y. It frees the factor if it fails.
func (b *Basis) complete(ctx context.Context, o Observations, p *Posterior, c *points.Dense) (*Posterior, error) {
	p.Coefficients = points.NewDense(c.Dims())
	err := p.Factor.Solve(ctx, p.Coefficients, c)
	p.Misfit = -floats.Dot(p.Coefficients.Data, c.Data)
	each := p.Factor.LogDet + p.Unexplained // the part of −2·Bound that every target has
	for i, noise := range o.Noise {
		each += math.Log(2 * math.Pi * noise)
		for t := range o.Y.Rows {
			p.Misfit += o.Y.Row(t)[i] * o.Y.Row(t)[i] / noise
		}
	}
	if p.Bound = -(float64(o.Y.Rows)*each + p.Misfit) / 2; err == nil {
		err = b.Factor.Substitute(ctx, p.Coefficients, compute.Trans)
	}
	if err == nil && points.FirstNonFinite(append(c.Data, p.Bound)) >= 0 {
		err = compute.ErrOverflow
	}
	if err != nil {
		p.Factor.Free()
		return nil, err
	}
	return p, nil
}

// unexplained returns k(x,x) − ‖φ(x)‖² for a block of points.
func unexplained(ctx context.Context, k compute.Operator, phi compute.Matrix) ([]float64, error) {
	rows, _ := k.Dims()
	prior, explained := make([]float64, rows), make([]float64, rows)
	if err := k.Diagonal(ctx, prior); err != nil {
		return nil, err
	}
	err := phi.SquaredNorms(explained, compute.NoTrans)
	floats.Sub(prior, explained)
	return prior, err
}
