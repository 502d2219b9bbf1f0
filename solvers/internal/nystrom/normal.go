package nystrom

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/ridge"
)

// Regress makes a basis of a job's points and conditions it, in half the operations of [Basis.Condition] where it can.
// The caller frees the basis and the posterior's factor.
//
// The saving is that of the normal equations, which sum K_nmᵀD⁻¹K_nm and never form the features. Their rounding
// errors must be hidden by the jitter on K_mm, so they are used only if that can stay far below the noise.
func Regress(ctx context.Context, g *cluster.Group, j *job.Job, o Observations) (*Basis, *Posterior, error) {
	const (
		margin   = 30   // over a typical rounding error
		harmless = 0.01 // of the noise
	)
	weight := 0.0
	for _, noise := range o.Noise {
		weight += 1 / noise
	}
	weight, err := g.Total(weight)
	if err != nil {
		return nil, nil, err
	}
	least, err := o.leastNoise(g)
	if err != nil {
		return nil, nil, err
	}
	var normal bool
	basis, err := NewBasis(ctx, g, j, func(typical float64) []float64 {
		jitters := SmoothJitter(typical)
		needed := margin * compute.Float64.Roundoff() * math.Sqrt(float64(j.Data.N)) * weight * typical * typical
		if normal = needed <= harmless*least; normal {
			for i := range jitters {
				jitters[i] = max(jitters[i], needed)
			}
		}
		return jitters
	})
	if err != nil {
		return nil, nil, err
	}
	var p *Posterior
	if normal, err = cluster.First(g, normal); normal && err == nil {
		err = g.Run(ctx, func(ctx context.Context) (err error) {
			p, err = basis.conditionNormal(ctx, o)
			return err
		})
	}
	if !normal && err == nil || ridge.Indefinite(err) {
		j.Note("the noise is too small for the normal equations")
		p, err = basis.Condition(ctx, o)
	}
	if err != nil {
		basis.Free()
		return nil, nil, err
	}
	return basis, p, nil
}

// conditionNormal factors K_mm + K_nmᵀD⁻¹K_nm = R·Rᵀ. The factor of B is then L⁻¹·R.
func (b *Basis) conditionNormal(ctx context.Context, o Observations) (*Posterior, error) {
	m := b.Factor.Len()
	priorVariances := func(ctx context.Context, k compute.Operator, _ compute.Matrix) ([]float64, error) {
		rows, _ := k.Dims()
		diagonal := make([]float64, rows)
		return diagonal, k.Diagonal(ctx, diagonal)
	}
	p, c, err := b.sumMoments(ctx, o, "values", b.values, priorVariances, func(a compute.Matrix) error {
		return cmp.Or(b.Points.Gram(ctx, a), a.AddDiagonal(repeat(b.Factor.Jitter, m)))
	})
	if err != nil {
		return nil, err
	}
	l, err := p.Factor.Host()
	if p.Factor.Free(); err != nil {
		return nil, err
	}
	transpose(l)
	if err := cmp.Or(b.Factor.Substitute(ctx, l, compute.NoTrans), b.Factor.Substitute(ctx, c, compute.NoTrans)); err != nil {
		return nil, err
	}
	transpose(l)
	p.Unexplained -= floats.Dot(l.Data, l.Data) - float64(m) // tr(B − I) is what the centres explain
	p.Factor.LogDet -= b.Factor.LogDet
	if p.Factor.L, err = b.Backend.Upload(l, compute.Float64); err != nil {
		return nil, err
	}
	if p.Unexplained, err = cluster.First(b.Ranks, p.Unexplained); err == nil {
		err = broadcastFactor(b.Ranks, p.Factor)
	}
	if err != nil {
		p.Factor.Free()
		return nil, err
	}
	return b.complete(ctx, o, p, c)
}

// transpose works in place on a square matrix, in blocks that stay in the cache.
func transpose(a *points.Dense) {
	const block = 32
	for i0 := 0; i0 < a.Rows; i0 += block {
		for j0 := 0; j0 <= i0; j0 += block {
			for i := i0; i < min(i0+block, a.Rows); i++ {
				for j := j0; j < min(j0+block, i); j++ {
					a.Data[i*a.Stride+j], a.Data[j*a.Stride+i] = a.Data[j*a.Stride+i], a.Data[i*a.Stride+j]
				}
			}
		}
	}
}
