package nystrom

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/checkpoint"
	"github.com/mercer-go/mercer/internal/cluster"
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
// noise whose variances, the diagonal of D, are positive. They are one rank's part of the rows.
type Observations struct {
	X     points.Set
	Y     *points.Dense // a row for each target
	Noise []float64
	// Progress, if not nil, is told how many rows a pass has done.
	Progress func(rows int)
	// Store, if not nil, keeps the sums of a pass as it goes.
	Store *checkpoint.Store
}

// leastNoise returns the least of all the ranks' variances.
func (o Observations) leastNoise(g *cluster.Group) (float64, error) {
	least, _, err := g.Extremes(o.Noise)
	return least, err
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
	p, c, err := b.sumMoments(ctx, o, "features", b.features, unexplained, func(precision compute.Matrix) error { return precision.AddDiagonal(repeat(1, b.Factor.Len())) })
	if err != nil {
		return nil, err
	}
	return b.complete(ctx, o, p, c)
}

// sumMoments factors what prior writes plus VᵀD⁻¹V, for the rows V that the named pass yields.
// It also returns VᵀD⁻¹y, and sets the posterior's Unexplained to the sum of some variances over D.
func (b *Basis) sumMoments(ctx context.Context, o Observations, name string, pass pass,
	variances func(context.Context, compute.Operator, compute.Matrix) ([]float64, error), prior func(compute.Matrix) error) (p *Posterior, c *points.Dense, err error) {
	m, targets := b.Factor.Len(), o.Y.Rows
	p, c = &Posterior{}, points.NewDense(targets, m)
	p.Factor, err = b.cholesky(ctx, []float64{0}, func(second compute.Matrix) error {
		first, err := b.newMatrix(targets, m)
		if err != nil {
			return err
		}
		defer first.Free()
		if b.Ranks.Rank() == 0 {
			if err := prior(second); err != nil {
				return err
			}
		}
		s := &sums{Basis: b, blocks: append(panels(second), first)}
		err = s.run(ctx, o, name, func(rows span) error {
			return pass(ctx, points.Slice(o.X, rows.Lo, rows.Hi), featureRows, func(k compute.Operator, v compute.Matrix, i0, i1 int) error {
				i0, i1 = rows.Lo+i0, rows.Lo+i1
				unexplained, err := variances(ctx, k, v)
				if err != nil {
					return err
				}
				weights := floats.DivTo(make([]float64, i1-i0), repeat(1, i1-i0), o.Noise[i0:i1])
				if s.unexplained += floats.Dot(weights, unexplained); o.Progress != nil {
					o.Progress(i0)
				}
				return b.moments(ctx, second, first, v, weights, o.Y.Slice(0, targets, i0, i1))
			})
		})
		p.Unexplained = s.unexplained
		return cmp.Or(err, first.Read(c))
	})
	return p, c, err
}

// complete finishes a posterior that has its Factor and Unexplained, given c = ΦᵀD⁻¹y. It frees the factor if it fails.
func (b *Basis) complete(ctx context.Context, o Observations, p *Posterior, c *points.Dense) (_ *Posterior, err error) {
	defer func() {
		if err != nil {
			p.Factor.Free()
		}
	}()
	p.Coefficients = points.NewDense(c.Dims())
	if err := p.Factor.Solve(ctx, p.Coefficients, c); err != nil {
		return nil, err
	}
	var each, misfit float64 // the first is the part of −2·Bound that every target has
	if b.Ranks.Rank() == 0 {
		each, misfit = p.Factor.LogDet+p.Unexplained, -floats.Dot(p.Coefficients.Data, c.Data)
	}
	for i, noise := range o.Noise {
		each += math.Log(2 * math.Pi * noise)
		for t := range o.Y.Rows {
			misfit += o.Y.Row(t)[i] * o.Y.Row(t)[i] / noise
		}
	}
	if err := b.Factor.Substitute(ctx, p.Coefficients, compute.Trans); err != nil {
		return nil, err
	}
	totals := []float64{each, misfit}
	if err := cmp.Or(b.Ranks.Sum(totals), b.Ranks.Broadcast(p.Coefficients.Data)); err != nil {
		return nil, err
	}
	p.Misfit, p.Bound = totals[1], -(float64(o.Y.Rows)*totals[0]+totals[1])/2
	if points.FirstNonFinite(append(c.Data, p.Bound)) >= 0 {
		return nil, compute.ErrOverflow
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
