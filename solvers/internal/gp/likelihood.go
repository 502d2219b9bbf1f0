// Package gp holds the algorithms of Gaussian process regression: the marginal
// likelihood with its gradient, and the posterior's covariance.
package gp

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers/internal/hyper"
	"github.com/mercer-go/mercer/solvers/internal/ridge"
)

// LogLikelihood returns the sum of log N(y | 0, A) over the rows y, given each α = A⁻¹y and the factor of A.
func LogLikelihood(y, alpha *points.Dense, f *ridge.Factor) float64 {
	return -(floats.Dot(y.Data, alpha.Data) + float64(y.Rows)*(f.LogDet+float64(y.Cols)*math.Log(2*math.Pi))) / 2
}

// NoiseOnly returns about the greatest log likelihood that the observations have with no kernel at all.
func NoiseOnly(o Observations) (float64, error) {
	best := math.Inf(-1)
	shared, err := o.MeanSquare()
	if err != nil {
		return 0, err
	}
	for range 40 { // without noises of the points' own, the first is the best
		deviance := 0.0
		for i, noise := range o.Noise(shared) {
			for t := range o.Y.Rows {
				deviance += math.Log(2*math.Pi*noise) + o.Y.Row(t)[i]*o.Y.Row(t)[i]/noise
			}
		}
		if deviance, err = o.Ranks.Total(deviance); err != nil {
			return 0, err
		}
		if best, shared = max(best, -deviance/2), 0.8*shared; o.OwnNoise == nil {
			break
		}
	}
	return best, nil
}

// Evidence is the marginal likelihood of some observations, as a function of the hyperparameters.
type Evidence struct {
	Job  *job.Job
	Data Observations
	// Inducing says that the job's points are inducing points, and the likelihood their variational bound.
	// Only then may ranks share the data, and evaluations are collective.
	Inducing bool
}

// Likelihood is the logarithm of an Evidence at one kernel and noise.
type Likelihood struct {
	Value    float64
	Gradient []float64 // by the kernel's parameters, and last by the noise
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
	l.Gradient = gradient
	return l, nil
}

// Path returns At, as a search takes it.
func (e Evidence) Path() hyper.Gradient {
	return func(ctx context.Context, k kernels.Kernel, noise float64) (float64, []float64, error) {
		l, err := e.At(ctx, k, noise)
		return l.Value, l.Gradient, err
	}
}

// Score is At without the gradient, in a third of the operations.
func (e Evidence) Score(ctx context.Context, k kernels.Kernel, noise float64) (s hyper.Score, err error) {
	j, err := e.Job.Rebind(ctx, k, e.Job.Binding.Points())
	if err != nil {
		return s, err
	}
	if e.Inducing {
		basis, posterior, err := Variational(ctx, j, e.Data, noise)
		if err != nil {
			return s, err
		}
		basis.Free()
		posterior.Factor.Free()
		return hyper.Score{Value: posterior.Bound, Misfit: posterior.Misfit, Count: e.Data.Y.Rows * e.Data.Total()}, nil
	}
	system := &ridge.System{Job: j, Shift: e.Data.Noise(noise)}
	defer system.Free()
	factor, alpha, err := solve(ctx, system, e.Data.Y)
	if err != nil {
		return s, err
	}
	defer factor.Free()
	return hyper.Score{Value: LogLikelihood(e.Data.Y, alpha, factor), Misfit: floats.Dot(e.Data.Y.Data, alpha.Data), Count: len(alpha.Data)}, nil
}

// solve returns the system's factor, which the caller frees, and its solution for each row of y.
func solve(ctx context.Context, system *ridge.System, y *points.Dense) (*ridge.Factor, *points.Dense, error) {
	factor, err := system.Factor(ctx, compute.Float64, 0) // which spares most evaluations the sizing of a jitter
	if ridge.Indefinite(err) {
		factor, err = system.Factor(ctx, compute.Float64)
	}
	if err != nil {
		return nil, nil, err
	}
	alpha := points.NewDense(y.Dims())
	if err := factor.Solve(ctx, alpha, y); err != nil {
		factor.Free()
		return nil, nil, err
	}
	return factor, alpha, nil
}

// exact uses the derivative by A = K + noise, which is ½·(ααᵀ − A⁻¹) for each target.
func (e Evidence) exact(ctx context.Context, j *job.Job, noise float64) (l Likelihood, gradient []float64, err error) {
	system := &ridge.System{Job: j, Shift: e.Data.Noise(noise)}
	defer system.Free()
	factor, alpha, err := solve(ctx, system, e.Data.Y)
	if err != nil {
		return l, nil, err
	}
	defer factor.Free()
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
