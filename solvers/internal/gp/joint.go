package gp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers/internal/ridge"
)

// Joint is the distribution of f at some points, but for its mean.
type Joint struct {
	Covariance *points.Dense // the lower triangle

	backend   compute.Backend
	precision compute.Precision
	prior     float64 // the mean prior variance, which sizes rounding errors
}

// jointTask states the needs of a Joint in precision p: two n×n matrices,
// and two of n rows and this many columns, on the host and the backend.
func jointTask(d job.Data, p compute.Precision, columns float64) job.Task {
	m, n := ridge.FactorMethod(d, compute.Float64, 1), float64(d.N)
	m.Precision, m.Bytes, m.HostBytes = p, m.Bytes+8*n*columns, 8*n*(n+columns)
	return job.Task{Methods: []job.Method{m}, What: fmt.Sprintf("the joint distribution of %d points", d.N), Remedy: "take fewer points or draws at a time"}
}

var errNoPoints = errors.New("there are no points")

// Prior returns the prior at the validated points z, if there is room for it and this many draws.
func Prior(ctx context.Context, r job.Request, k kernels.Kernel, z points.Set, draws int) (*Joint, error) {
	if points.Len(z) == 0 {
		return nil, errNoPoints
	}
	j, err := r.StartOn(ctx, k, z, func(d job.Data) job.Task { return jointTask(d, r.Precision, float64(draws)) })
	if err != nil {
		return nil, err
	}
	return newJoint(ctx, j, func(compute.Matrix) error { return nil })
}

// Joint returns the posterior at the validated points z, if there is room for it and this many draws.
func (p *Posterior) Joint(ctx context.Context, z points.Set, draws int) (*Joint, error) {
	if points.Len(z) == 0 {
		return nil, errNoPoints
	}
	k, err := p.Query(ctx, z)
	if err != nil {
		return nil, err
	}
	defer k.Free()
	n, d := p.Binding.Points().Dims()
	// Sparse points may be narrower than the kernel's length scales.
	if sparse, ok := z.(*points.Sparse); ok {
		widened := *sparse
		widened.Cols = max(sparse.Cols, d)
		z = &widened
	}
	j, err := p.Job.Rebind(ctx, p.Binding.Kernel(), z)
	if err != nil {
		return nil, err
	}
	if err := j.Reconsider(jointTask(j.Data, p.Precision, float64(n)+float64(draws))); err != nil {
		return nil, err
	}
	return newJoint(ctx, j, func(c compute.Matrix) error {
		if p.Factor == nil {
			return p.subtractIterated(ctx, c, k, z)
		}
		return p.terms(ctx, k, func(sign float64, v compute.Matrix) error { return c.RankK(ctx, sign, v, compute.NoTrans, 1) })
	})
}

// subtractIterated takes k(Z,X)·(K + noise)⁻¹·k(X,Z) from c, given all of k(Z,X).
func (p *Posterior) subtractIterated(ctx context.Context, c compute.Matrix, all compute.Operator, z points.Set) error {
	n := points.Len(z)
	return p.EachBlock(ctx, z, p.rows, func(k compute.Operator, i0, i1 int) error {
		_, solved, err := p.iterate(ctx, k)
		if err != nil {
			return err
		}
		prior, explained := points.NewDense(i1-i0, n), points.NewDense(i1-i0, n)
		rows := c.Slice(i0, i1, 0, n)
		if err := cmp.Or(all.Apply(ctx, explained, solved), rows.Read(prior)); err != nil {
			return err
		}
		floats.Sub(prior.Data, explained.Data)
		return rows.Write(prior)
	})
}

// newJoint starts from k(Z,Z) for the job's points, which condition may change.
func newJoint(ctx context.Context, j *job.Job, condition func(compute.Matrix) error) (*Joint, error) {
	loaded, err := j.Load(ctx)
	if err != nil {
		return nil, err
	}
	defer loaded.Points.Free()
	n := j.Data.N
	g, prior := &Joint{Covariance: points.NewDense(n, n), backend: j.Backend, precision: j.Precision()}, make([]float64, n)
	err = compute.Overwrite(g.backend, g.precision, g.Covariance, func(c compute.Matrix) error {
		if err := cmp.Or(loaded.Points.Gram(ctx, c), loaded.Points.Diagonal(ctx, prior)); err != nil {
			return err
		}
		return condition(c)
	})
	if err != nil {
		return nil, err
	}
	g.prior = stat.Mean(prior, nil)
	for i := range n {
		row := g.Covariance.Row(i)
		if points.FirstNonFinite(row[:i+1]) >= 0 {
			return nil, compute.ErrOverflow
		}
		row[i] = max(min(row[i], prior[i]), 0)
	}
	return g, nil
}

// Sample returns mean + L·ε for each draw, where L·Lᵀ is the covariance, which it overwrites.
func (g *Joint) Sample(ctx context.Context, mean []float64, draws int, random *rand.Rand) (*mat.Dense, error) {
	n := len(mean)
	factor, err := ridge.Cholesky(ctx, g.backend, compute.Float64, n, ridge.Jitters(g.precision, g.prior), func(c compute.Matrix) error {
		return c.Write(g.Covariance)
	})
	if err != nil {
		return nil, err
	}
	defer factor.Free()
	l := g.Covariance
	if err := factor.L.Read(l); err != nil {
		return nil, err
	}
	samples, normal := mat.NewDense(n, draws, nil), make([]float64, n)
	for draw := range draws {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for i := range normal {
			normal[i] = random.NormFloat64()
			samples.Set(i, draw, mean[i]+floats.Dot(l.Row(i)[:i+1], normal[:i+1]))
		}
	}
	return samples, nil
}
