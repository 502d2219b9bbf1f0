package gp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers/internal/nystrom"
	"github.com/mercer-go/mercer/solvers/internal/ridge"
)

// Posterior is what variances are computed from. With V = k(Z,X)·L⁻ᵀ for
// the factor L, the covariance at Z is
//
//	k(Z,Z) − V·Vᵀ                exactly,
//	k(Z,Z) − V·Vᵀ + V·B⁻¹·Vᵀ     with inducing points X.
type Posterior struct {
	job.Resident
	Job     *job.Job      // that made it, to be forked for further work
	Factor  *ridge.Factor // nil where there is no room for it
	weights *ridge.Factor // of B, or nil
	// system stands in for a missing factor. Each use takes a copy.
	system ridge.System
	rows   int // the queries to take at once
}

const (
	// varianceRows is enough queries for triangular solves to reach their rate.
	varianceRows = 512
	// iteratedRows is how many variances share each product of an iteration.
	iteratedRows = 64
)

// NewExact takes over the factor, which may be nil, and the system's points.
func NewExact(ctx context.Context, system *ridge.System, factor *ridge.Factor) (p *Posterior, err error) {
	p = &Posterior{Job: system.Job, Factor: factor, system: system.Unloaded()}
	if factor == nil {
		p.Precision, p.rows = compute.Float64, system.Sides(iteratedRows)
	} else { // as many rows as the factor's budget allows for
		p.Precision, p.rows = factor.Precision, min(varianceRows, max(len(system.Shift)/8, 32))
	}
	p.Resident, err = system.Resident(ctx, p.Precision)
	return p, err
}

// NewInducing takes over a basis of inducing points, and the factor of B.
func NewInducing(j *job.Job, basis *nystrom.Basis, weights *ridge.Factor) *Posterior {
	return &Posterior{Resident: basis.Resident, Job: j, Factor: basis.Factor, weights: weights, rows: varianceRows}
}

// Term returns the posterior of one term k of the kernel's sum. It shares p's factors. The caller frees its Points.
func (p *Posterior) Term(ctx context.Context, k kernels.Kernel) (*Posterior, error) {
	j, err := p.Job.Rebind(ctx, k, p.Binding.Points())
	if err != nil {
		return nil, err
	}
	term := *p
	term.Binding = j.Binding
	term.Points, err = p.Backend.Load(ctx, j.Binding.Source(), p.Precision)
	return &term, err
}

// Variances returns that of f at each of the validated points z.
func (p *Posterior) Variances(ctx context.Context, z points.Set) ([]float64, error) {
	if precomputed, ok := z.(*points.Precomputed); ok && precomputed.Self == nil && points.Len(z) > 0 {
		return nil, errors.New("a variance needs k(z, z): give the precomputed kernel its diagonal")
	}
	variances := make([]float64, points.Len(z))
	return variances, p.EachBlock(ctx, z, p.rows, func(k compute.Operator, i0, i1 int) error { return p.variances(ctx, variances[i0:i1], k) })
}

func (p *Posterior) variances(ctx context.Context, dst []float64, k compute.Operator) (err error) {
	prior, part := make([]float64, len(dst)), make([]float64, len(dst))
	if err := k.Diagonal(ctx, prior); err != nil {
		return err
	}
	copy(dst, prior)
	if p.Factor != nil {
		err = p.terms(ctx, k, func(sign float64, v compute.Matrix) error {
			err := v.SquaredNorms(part, compute.NoTrans)
			floats.AddScaled(dst, sign, part)
			return err
		})
	} else {
		var cross, solved *points.Dense
		if cross, solved, err = p.iterate(ctx, k); err == nil {
			for i := range dst {
				dst[i] -= floats.Dot(cross.Row(i), solved.Row(i))
			}
		}
	}
	if err == nil && points.FirstNonFinite(dst) >= 0 {
		return compute.ErrOverflow
	}
	for i, v := range dst {
		dst[i] = math.Min(v, prior[i])
	}
	return err
}

// HeldOutErrors returns, for some of the observations that an inducing-point posterior was conditioned on, the
// squared errors that they would have had if left out, over their predicted variances. fitted is the mean at each.
func (p *Posterior) HeldOutErrors(ctx context.Context, o Observations, fitted *points.Dense, shared float64) (squares []float64, err error) {
	noise := o.Noise(shared)
	err = p.EachBlock(ctx, o.X, p.rows, func(k compute.Operator, i0, i1 int) error {
		prior, parts := make([]float64, i1-i0), points.NewDense(2, i1-i0)
		explained, uncertain := parts.Row(0), parts.Row(1)
		if err := cmp.Or(k.Diagonal(ctx, prior), p.terms(ctx, k, func(sign float64, v compute.Matrix) error {
			return v.SquaredNorms(parts.Row(int(sign+1)/2), compute.NoTrans)
		})); err != nil {
			return err
		}
		for i, noise := range noise[i0:i1] {
			kept := 1 - uncertain[i]/noise // of a residual, once the point has pulled the fit to itself
			for t := range o.Y.Rows {
				residual := (o.Y.Row(t)[i0+i] - fitted.Row(t)[i0+i]) / kept
				squares = append(squares, residual*residual/(max(prior[i]-explained[i], 0)+noise/kept))
			}
		}
		return nil
	})
	return squares, err
}

// terms calls add with each matrix v for which sign·v·vᵀ is a term of the covariance.
func (p *Posterior) terms(ctx context.Context, k compute.Operator, add func(sign float64, v compute.Matrix) error) error {
	v, err := p.Factor.Whiten(ctx, k)
	if err != nil {
		return err
	}
	defer v.Free()
	if err := add(-1, v); err != nil || p.weights == nil {
		return err
	}
	if err := v.Solve(ctx, p.weights.L, compute.NoTrans); err != nil {
		return err
	}
	return add(1, v)
}

// iterate returns k(Z,X), and the same times (K + noise)⁻¹.
func (p *Posterior) iterate(ctx context.Context, k compute.Operator) (cross, solved *points.Dense, err error) {
	cross = points.NewDense(k.Dims())
	if err := compute.Overwrite(p.Backend, p.Precision, cross, func(m compute.Matrix) error { return k.Fill(ctx, m, nil) }); err != nil {
		return nil, nil, err
	}
	system := p.system.Unloaded()
	defer system.Free()
	solution, err := system.Solve(ctx, ridge.Iterative, cross)
	if err != nil {
		return nil, nil, err
	}
	if !solution.Converged {
		return nil, nil, fmt.Errorf("a variance's residual is %.2g after %d iterations: raise the noise, the tolerance or the memory", solution.Residual, solution.Iterations)
	}
	return cross, solution.X, nil
}
