// Package gp holds the algorithms of Gaussian process regression: the marginal
// likelihood with its gradient and its maximum, and the posterior's covariance.
package gp

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers/internal/hyper"
	"github.com/mercer-go/mercer/solvers/internal/nystrom"
	"github.com/mercer-go/mercer/solvers/internal/ridge"
)

// Observations are what a process is conditioned on.
type Observations struct {
	X        points.Set
	Y        *points.Dense // a row for each target, less the prior mean, with no gaps between rows
	OwnNoise []float64     // of each point, or nil
	Offsets  []float64     // the constant in each target's prior mean
}

// Len returns the number of points.
func (o Observations) Len() int { return o.Y.Cols }

// Noise returns each point's variance, given the one that they share.
func (o Observations) Noise(shared float64) []float64 {
	noise := make([]float64, o.Len())
	copy(noise, o.OwnNoise)
	floats.AddConst(shared, noise)
	return noise
}

// LogLikelihood returns the sum of log N(y | 0, A) over the rows y, given each α = A⁻¹y and the factor of A.
func LogLikelihood(y, alpha *points.Dense, f *ridge.Factor) float64 {
	return -(floats.Dot(y.Data, alpha.Data) + float64(y.Rows)*(f.LogDet+float64(y.Cols)*math.Log(2*math.Pi))) / 2
}

// Evidence is the marginal likelihood of some observations, as a function of the hyperparameters.
type Evidence struct {
	Job  *job.Job
	Data Observations
	// Inducing says that the job's points are inducing points, and the likelihood their variational bound.
	Inducing bool
}

// Likelihood is the logarithm of an Evidence at one kernel and noise.
type Likelihood struct {
	Value    float64
	Gradient []kernels.Param // by the kernel's parameters, and last by the noise
	Jitter   float64
}

// At evaluates the evidence. Its kernel must have its defaults filled in.
func (e Evidence) At(ctx context.Context, k kernels.Kernel, noise float64) (Likelihood, error) {
	evaluate := e.exact
	if e.Inducing {
		evaluate = e.bound
	}
	j, err := e.Job.Rebind(ctx, k, e.Job.Binding.Points())
	if err != nil {
		return Likelihood{}, err
	}
	l, gradient, err := evaluate(ctx, j, noise)
	if err != nil {
		return Likelihood{}, err
	}
	if points.FirstNonFinite(append(gradient, l.Value)) >= 0 {
		return Likelihood{}, compute.ErrOverflow
	}
	l.Gradient = append(kernels.Params(k), kernels.Param{Name: hyper.Noise})
	for i, derivative := range gradient {
		l.Gradient[i].Value = derivative
	}
	return l, nil
}

// exact uses the derivative by A = K + noise, which is ½·(ααᵀ − A⁻¹) for each target.
func (e Evidence) exact(ctx context.Context, j *job.Job, noise float64) (l Likelihood, gradient []float64, err error) {
	system := &ridge.System{Job: j, Shift: e.Data.Noise(noise)}
	defer system.Free()
	factor, err := system.Factor(ctx, compute.Float64)
	if err != nil {
		return l, nil, err
	}
	defer factor.Free()
	alpha := points.NewDense(e.Data.Y.Dims())
	if err := factor.Solve(ctx, alpha, e.Data.Y); err != nil {
		return l, nil, err
	}
	l.Value, l.Jitter = LogLikelihood(e.Data.Y, alpha, factor), factor.Jitter

	byA := factor.L
	if err := byA.Invert(ctx); err != nil {
		return l, nil, err
	}
	if err := ridge.AddOuter(ctx, factor.Backend, compute.Float64, byA, 0.5, alpha, -0.5*float64(alpha.Rows)); err != nil {
		return l, nil, err
	}
	byNoise := make([]float64, alpha.Cols)
	if err := byA.Diagonal(byNoise); err != nil {
		return l, nil, err
	}
	loaded, err := system.Points(ctx, compute.Float64)
	if err != nil {
		return l, nil, err
	}
	gradient, err = j.Binding.Gradient(ctx, loaded, byA)
	return l, append(gradient, floats.Sum(byNoise)), err
}

func (e Evidence) bound(ctx context.Context, j *job.Job, noise float64) (l Likelihood, gradient []float64, err error) {
	basis, posterior, err := Variational(ctx, j, e.Data, noise)
	if err != nil {
		return l, nil, err
	}
	defer basis.Free()
	defer posterior.Factor.Free()
	gradient, err = basis.Gradient(ctx, e.Data.withNoise(noise), posterior)
	return Likelihood{Value: posterior.Bound, Jitter: basis.Factor.Jitter}, gradient, err
}

func (o Observations) withNoise(shared float64) nystrom.Observations {
	return nystrom.Observations{X: o.X, Y: o.Y, Noise: o.Noise(shared)}
}

// Variational conditions on data through the job's points, as inducing points. The caller frees the basis and the posterior's factor.
func Variational(ctx context.Context, j *job.Job, data Observations, noise float64) (*nystrom.Basis, *nystrom.Posterior, error) {
	observed := data.withNoise(noise)
	if slices.Min(observed.Noise) == 0 {
		return nil, nil, errors.New("the method nystrom needs a positive noise")
	}
	basis, err := nystrom.NewBasis(ctx, j, nystrom.SmoothJitter)
	if err != nil {
		return nil, nil, err
	}
	posterior, err := basis.Condition(ctx, observed)
	if err != nil {
		basis.Free()
		return nil, nil, err
	}
	return basis, posterior, nil
}
