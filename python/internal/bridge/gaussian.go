package bridge

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/solvers"
)

// std gives the deviation of an observation at each point, which is the same for every target.
func std(ctx context.Context, c Call, r *Reply) error {
	targets, err := c.Model.(*solvers.GPModel).PredictStdMulti(ctx, c.X)
	if err == nil {
		putArray(r, "result", targets[0].NoisyStd)
	}
	return err
}

// covariance gives that of observations at the points.
func covariance(ctx context.Context, c Call, r *Reply) error {
	m := c.Model.(*solvers.GPModel)
	k, err := m.Target(0).Covariance(ctx, c.X)
	if err != nil {
		return err
	}
	for i := range k.SymmetricDim() {
		k.SetSym(i, i, k.At(i, i)+m.Noise())
	}
	return r.result(mat.DenseCopyOf(k), nil)
}

// latent gives the posterior of the function that tells two classes apart.
func latent(ctx context.Context, c Call, r *Reply) error {
	f, err := c.Model.(*solvers.GPCModel).Latent(ctx, c.X)
	if err == nil {
		putArray(r, "mean", f[0].Mean)
		putArray(r, "std", f[0].Std)
	}
	return err
}

// likelihood gives a regression's, summed over its targets, and the gradient by the kernel's hyperparameters and the noise.
func likelihood(ctx context.Context, c Call, r *Reply) error {
	p, solver, err := configure(ctx, c)
	if err != nil {
		return err
	}
	y, err := dataset.Dense(c.Y)
	if err != nil {
		return err
	}
	var value float64
	var gradient []float64
	for t := range y.RawMatrix().Cols {
		l, err := solver.(*solvers.GP).Likelihood(ctx, p.points(c), mat.Col(nil, t, y))
		if err != nil {
			return err
		}
		if value += l.Value; t == 0 {
			gradient = make([]float64, len(l.Gradient))
		}
		for i, derivative := range l.Gradient {
			gradient[i] += derivative.Value
		}
	}
	putArray(r, "likelihood", []float64{value})
	putArray(r, "gradient", gradient)
	return nil
}

// factor gives the lower Cholesky factor of a regression's training covariance, whose points have the given noise of their own.
func factor(ctx context.Context, c Call, r *Reply) error {
	var given solvers.Options
	if err := decode(c.Settings, &given); err != nil {
		return err
	}
	m, o := c.Model.(*solvers.GPModel), accel.Options{Backend: given.Backend, Threads: given.Threads}
	k, err := accel.Gram(ctx, m.Kernel(), c.X, o)
	if err != nil {
		return err
	}
	for i, noise := range values(c.Weights) {
		k.SetSym(i, i, k.At(i, i)+noise+m.Noise()+m.Report().Jitter)
	}
	l, err := accel.Cholesky(ctx, k, o)
	if err != nil {
		return err
	}
	return r.result(mat.DenseCopyOf(l), nil)
}
