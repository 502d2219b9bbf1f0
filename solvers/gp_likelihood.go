package solvers

import (
	"context"
	"fmt"
	"time"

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
	return Likelihood{l.Value, l.Gradient, solveReport(e.Job, method, cg.Result{Converged: true}, l.Jitter)}, nil
}

// evidence starts the job for about this many evaluations of the likelihood.
func (s GP) evidence(ctx context.Context, data gp.Observations, evaluations int) (e gp.Evidence, err error) {
	if s.Method == CG {
		return e, fmt.Errorf("the method %s gives no likelihood: use %s or %s, and then fit with the hyperparameters found", CG, Auto, Nystrom)
	}
	if s.Kernel, err = lower.Resolve(ctx, s.Kernel, data.X, nil); err != nil {
		return e, err
	}
	e.Data, e.Inducing, s.Options.Precision = data, s.Method == Nystrom, accel.Float64
	if e.Inducing {
		e.Job, err = s.Options.request().StartOn(ctx, s.Kernel, s.inducingPoints(data), func(d job.Data) job.Task {
			return nystrom.Task(d, nystrom.GradientMatrices, float64(evaluations)*float64(data.Len()), 8*float64(d.N)).WithHostVectors(inducingVectors+data.Y.Rows, data.Len())
		})
		return e, err
	}
	e.Job, err = s.Options.request().StartOn(ctx, s.Kernel, data.X, func(d job.Data) job.Task { // an inverse takes twice as long as the factor
		return factorTask(d, data.Y.Rows, 3*float64(evaluations), "the exact likelihood", "use the method nystrom, which bounds it, or fewer points")
	})
	return e, err
}

// conditionAtOptimum fits with the hyperparameters of the greatest likelihood.
func (s GP) conditionAtOptimum(ctx context.Context, data gp.Observations) (*GPModel, error) {
	if s.Restarts < 0 {
		return nil, fmt.Errorf("the number of restarts is %d: it must not be negative", s.Restarts)
	}
	box, err := hyper.New(ctx, hyper.Settings{Kernel: s.Kernel, Noise: s.Noise, Fixed: s.Fixed, Bounds: s.Bounds}, data.X, data.Y.Data)
	if err != nil {
		return nil, err
	}
	s.Kernel, _ = box.At(box.Start)
	e, err := s.evidence(ctx, data, gp.TypicalEvaluations*(1+s.Restarts))
	if err != nil {
		return nil, err
	}
	best, err := e.Maximize(ctx, gp.Search{Box: box, Restarts: s.Restarts, Random: s.Options.random(), Progress: func(iterations int) {
		s.Options.tell(Progress{Stage: "optimize", Done: iterations})
	}})
	if err != nil {
		return nil, explain(err, "noise")
	}
	s.Kernel, s.Noise = best.Kernel, best.Noise
	m, err := finish(&s.Options, func() (*GPModel, error) { return s.condition(ctx, data) }) // without searching again
	if m == nil {
		return nil, err
	}
	m.report.Iterations, m.report.Time = best.Iterations, time.Since(e.Job.Started)
	if !best.Converged {
		m.report.Converged = false
		err = fmt.Errorf("%w: the likelihood was still rising after %d iterations: fit again from this model's kernel and noise", ErrNotConverged, best.Iterations)
	}
	return m, err
}
