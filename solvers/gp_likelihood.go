package solvers

import (
	"cmp"
	"context"
	"fmt"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers/internal/cg"
	"github.com/mercer-go/mercer/solvers/internal/gp"
	"github.com/mercer-go/mercer/solvers/internal/hyper"
	"github.com/mercer-go/mercer/solvers/internal/nystrom"
)

// Likelihood is a GP's log marginal likelihood, or for Nystrom its variational bound.
type Likelihood struct {
	Value float64
	// Gradient holds the derivative by each of the kernel's [kernels.Params], and
	// last by "noise". They are by the values themselves, not by their logarithms.
	Gradient []kernels.Param
	Report   Report
}

// Likelihood evaluates the likelihood of y and its gradient at the hyperparameters
// as they are. It computes in float64, and holds one n×n matrix however many they are.
func (s GP) Likelihood(ctx context.Context, x dataset.Points, y []float64) (Likelihood, error) {
	data, err := s.observe(x, points.RowVector(y))
	if err != nil {
		return Likelihood{}, err
	}
	if s.Method == Approx {
		return Likelihood{}, fmt.Errorf("the centres of the method %s move with the hyperparameters, so it gives no gradient: use %s or %s", Approx, Auto, Nystrom)
	}
	return finish(&s.Options, func() (Likelihood, error) { return s.likelihood(ctx, data) })
}

func (s GP) likelihood(ctx context.Context, data gp.Observations) (Likelihood, error) {
	e, err := s.evidence(ctx, data, 1)
	if err != nil {
		return Likelihood{}, err
	}
	l, err := e.At(ctx, e.Job.Binding.Kernel(), s.Noise)
	if err != nil {
		return Likelihood{}, explain(err, "noise")
	}
	method := "cholesky"
	if s.Method == Nystrom {
		method = string(Nystrom)
	}
	gradient := append(kernels.Params(e.Job.Binding.Kernel()), kernels.Param{Name: hyper.Noise})
	for i, derivative := range l.Gradient {
		gradient[i].Value = derivative
	}
	return Likelihood{l.Value, gradient, solveReport(e.Job, method, cg.Result{Converged: true}, l.Jitter)}, nil
}

// evidence starts the job for about this many evaluations of the likelihood.
func (s GP) evidence(ctx context.Context, data gp.Observations, evaluations int) (e gp.Evidence, err error) {
	if s.Method == CG {
		return e, fmt.Errorf("the method %s gives no likelihood: use %s or %s, and then fit with the hyperparameters found", CG, Auto, Nystrom)
	}
	if s.Kernel, err = lower.ResolveShare(ctx, data.Ranks, s.Kernel, data.X, nil); err != nil {
		return e, err
	}
	e.Data, e.Inducing, s.Options.Precision = data, s.Method == Nystrom, accel.Float64
	if e.Inducing {
		e.Job, err = s.startOnInducing(ctx, data, cmp.Or(s.Centers, defaultCenters), func(d job.Data) job.Task {
			return nystrom.Task(d, nystrom.GradientMatrices, float64(evaluations)*float64(data.Len()), 8*float64(d.N)).WithHostVectors(inducingVectors+data.Y.Rows, data.Len())
		})
		return e, err
	}
	e.Job, err = s.Options.request().StartOn(ctx, s.Kernel, data.X, func(d job.Data) job.Task { // an inverse takes twice as long as the factor
		t := factorTask(d, data.Y.Rows, 3*float64(evaluations), "the exact likelihood", "use the method approx, which needs far less, or fewer points")
		if evaluations > 1 {
			return repeated(t)
		}
		return t
	})
	return e, err
}

// repeated returns a task that factors many times. Its goroutine moves between processors, whose pools then each keep a workspace for it.
func repeated(t job.Task) job.Task {
	const largestPooled = 12 << 20
	t.Methods[0].Bytes += min(t.Methods[0].Bytes/4, largestPooled)
	return t
}
