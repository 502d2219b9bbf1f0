package solvers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/checkpoint"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers/internal/gp"
	"github.com/mercer-go/mercer/solvers/internal/hyper"
	"github.com/mercer-go/mercer/solvers/internal/multiclass"
	"github.com/mercer-go/mercer/solvers/internal/nystrom"
	"github.com/mercer-go/mercer/solvers/internal/ridge"
)

// GPC is Gaussian process classification by Laplace's method. The larger of two labels has the probability
// 1/(1 + exp(−f(x))), where f has the kernel as its prior covariance. Of more classes, each
// has a function of its own against all the others, and they share the kernel unless PerClass is set. A fit computes in float64.
type GPC struct {
	Kernel kernels.Kernel

	// Optimize has Fit choose the kernel's hyperparameters by the approximate marginal
	// likelihood. It and the settings that go with it are those of [GP].
	// A variance that is left at zero rises no further than 50, which keeps the probabilities sharp.
	Optimize, Local bool
	Fixed           []string
	Bounds          map[string][2]float64
	Priors          map[string]Prior
	Restarts        int
	// PerClass has it choose hyperparameters for each function by itself, as scikit-learn does. It needs an exact method.
	PerClass bool

	// Method is [Auto] or [Direct], which are the same and hold an n×n matrix, or [Approx].
	Method  Method
	Centers int // to overrule Approx
	Options Options
}

const (
	// latentVariance is a kernel's likely size: its functions take probabilities from about 0.02 to 0.98.
	latentVariance = 4
	// mostVariance bounds one that is left to the search. Where classes are separable, the likelihood favours thousands, at which
	// Laplace's method is far too unsure. On iris, wine and penguins this bound cuts the held-out log loss by half or more, at equal accuracy.
	mostVariance = 50
	// A fit ends when a Newton step moves no f by more than this.
	exactMove, approxMove = 1e-9, 1e-2
	// usualNewtonSteps is for pricing a fit.
	usualNewtonSteps = 8
)

// Fit conditions the process on the labels y, which may be any integers.
func (s GPC) Fit(ctx context.Context, x dataset.Points, y []int) (*GPCModel, error) {
	return enter(ctx, s, &s.Options, undivided, examples{x: x, labels: y}, func(ctx context.Context, at site, data examples) (*GPCModel, error) {
		return s.train(ctx, at.store, data.x, data.labels)
	})
}

func (s GPC) train(ctx context.Context, store *checkpoint.Store, x dataset.Points, y []int) (*GPCModel, error) {
	classes, data, err := s.observe(x, y)
	if err != nil {
		return nil, err
	}
	m, reason, err := preferringExact(s.Method, s.Centers, len(y), func(method Method, centers int) (*GPCModel, error) {
		s.Method, s.Centers = method, centers
		return finish(&s.Options, func() (*GPCModel, error) {
			if s.Optimize && s.PerClass && data.Y.Rows > 1 {
				return s.conditionEach(ctx, store, data)
			}
			if s.Optimize {
				return s.conditionAtOptimum(ctx, store, data)
			}
			return s.condition(ctx, data)
		})
	})
	if m == nil {
		return nil, explain(err, "kernel's diagonal")
	}
	m.classes, m.report.Reason = classes, clauses(m.report.Reason, reason)
	if m.report.Warning == "" {
		m.report.Warning = diagnoseKernel(ctx, m.kernel, points.Annotated{Set: data.X}, s.Options)
	}
	return m, err
}

// observe validates the settings and the data. It returns the classes, and a row of signs for each function.
func (s GPC) observe(x dataset.Points, y []int) (classes []int, o gp.Observations, err error) {
	if err := s.Method.checkGP(s.Centers); err != nil {
		return nil, o, err
	}
	if s.Method == CG || s.Method == Nystrom {
		return nil, o, badSetting("method", "a Gaussian process classifier has no method %s: use %s or %s", s.Method, Auto, Approx)
	}
	if s.PerClass && s.Method == Approx {
		return nil, o, badSetting("method", "the method %s has one set of centres, so its classes share a kernel: leave out PerClass", Approx)
	}
	data, err := validSet(x, len(y))
	if err != nil {
		return nil, o, err
	}
	if data.Weights != nil || data.Noise != nil {
		return nil, o, errors.New("a Gaussian process classifier takes no weights or noise variances: use logistic regression, which takes weights")
	}
	classes, class, err := multiclass.Index(y)
	if err != nil {
		return nil, o, err
	}
	functions := multiclass.Columns(len(classes))
	if err := s.Options.request().Require(fmt.Sprintf("a function for each of %d classes", len(classes)), 8*float64(functions)*float64(len(y)), "use fewer classes or points"); err != nil {
		return nil, o, err
	}
	o = gp.Observations{X: data.Set, Y: points.NewDense(functions, len(y))}
	if p, ok := o.X.(*points.Precomputed); ok {
		o.X = p.WithDiagonal()
	}
	floats.AddConst(-1, o.Y.Data)
	for i, c := range class {
		if t := c - (len(classes) - functions); t >= 0 {
			o.Y.Row(t)[i] = 1
		}
	}
	return classes, o, nil
}

// regression returns the settings that s shares with a GP.
func (s GPC) regression() GP {
	if s.Options.Precision == accel.Float32 {
		s.Options.Precision = accel.Float64
	}
	return GP{Kernel: s.Kernel, Local: s.Local, Fixed: s.Fixed, Bounds: s.Bounds, Priors: s.Priors, Restarts: s.Restarts, Method: s.Method, Centers: s.Centers, Options: s.Options}
}

// startLaplace starts a job that finds the modes of the data this many times.
func startLaplace(ctx context.Context, s GP, data gp.Observations, times int) (*job.Job, error) {
	functions, n := data.Y.Rows, data.Len()
	if s.Method != Approx {
		return s.Options.request().StartOn(ctx, s.Kernel, data.X, func(d job.Data) job.Task {
			return repeated(factorTask(d, 3*functions, float64(usualNewtonSteps*functions*times), "a Gaussian process classifier", "use the method approx, or fewer points"))
		})
	}
	// Each Newton step of each function is a pass over the points, so it has fewer centres than a regression.
	usual, _ := approxCenters(n)
	return s.startInducing(ctx, data, (usual+1)/2, func(d job.Data) job.Task {
		const newtonVectors = 7
		t := nystrom.Task(d, nystrom.ConditionMatrices, float64(usualNewtonSteps*functions)*float64(n), 2*float64(d.N)).WithHostVectors(newtonVectors+functions, n)
		t.Methods[0].HostBytes += 8 * float64(functions-1) * float64(d.N) * float64(d.N) // the model's other factors
		return t
	})
}

// condition fits with the hyperparameters as they are.
func (s GPC) condition(ctx context.Context, data gp.Observations) (_ *GPCModel, err error) {
	if s.Method != Approx {
		if data.X, err = job.Copy(ctx, data.X, points.Range(0, data.Len())); err != nil {
			return nil, err
		}
	}
	j, err := startLaplace(ctx, s.regression(), data, 1)
	if err != nil {
		return nil, err
	}
	system := &ridge.System{Job: j}
	defer system.Free()
	m := &GPCModel{fitted: fitted{newReport(j, "laplace")}}
	coefficients := points.NewDense(data.Y.Rows, j.Data.N)
	for t := range data.Y.Rows {
		var mode gp.Mode
		var latent latentFunction
		s.Options.tell(Progress{Stage: "newton", Done: t, Total: data.Y.Rows})
		if s.Method == Approx {
			if mode, err = gp.InducingMode(ctx, j, data.X, data.Y.Row(t), approxMove); err == nil {
				latent.weightFactor, err = mode.Factor.Host()
			}
		} else {
			mode, err = gp.ExactMode(ctx, system, data.Y.Row(t), nil, exactMove)
			latent.noise = mode.Noise
		}
		if err != nil {
			return nil, err
		}
		mode.Factor.Free()
		latent.jitter = mode.Jitter
		copy(coefficients.Row(t), mode.Coefficients)
		m.functions, m.likelihood = append(m.functions, latent), m.likelihood+mode.LogLikelihood
		m.report.Iterations, m.report.Converged = m.report.Iterations+mode.Iterations, m.report.Converged && mode.Converged
	}
	if s.Method == Approx {
		m.approximation, m.report.Method = Approximation{Centers: j.Data.N, Calibration: 1}, string(Approx)
	}
	m.setExpansion(newExpansion(j.Binding.Kernel(), j.Binding.Points(), coefficients, nil, s.Options))
	if m.report.Time = time.Since(j.Started); !m.report.Converged {
		return m, fmt.Errorf("%w: Newton's method had not settled after %d steps: lower the kernel's variance, or scale the features", ErrNotConverged, m.report.Iterations)
	}
	return m, nil
}

// conditionAtOptimum fits with the hyperparameters of the greatest likelihood.
func (s GPC) conditionAtOptimum(ctx context.Context, store *checkpoint.Store, data gp.Observations) (*GPCModel, error) {
	started, settings := time.Now(), s.regression()
	box, err := settings.box(ctx, data, hyper.Settings{Noiseless: true, MostVariance: mostVariance}, latentVariance)
	if err != nil {
		return nil, err
	}
	settings.Kernel, _ = box.At(box.Start)
	if _, err := startLaplace(ctx, settings, data, 1); err != nil { // a budget that is too small should show before the search
		return nil, err
	}
	best, last, err := settings.search(ctx, hyper.Search{Box: box, Brief: true, Store: store}, data, func(s GP, sample gp.Observations, evaluations int) (hyper.Evidence, *job.Job, error) {
		j, err := startLaplace(ctx, s, sample, evaluations)
		return gp.LaplaceEvidence{Job: j, Signs: sample.Y}, j, err
	})
	if err != nil {
		return nil, err
	}
	s.Kernel = best.Kernel
	m, err := finish(&s.Options, func() (*GPCModel, error) { return s.condition(ctx, data) }) // without searching again
	if m == nil {
		return nil, err
	}
	if s.Method == Approx {
		m.approximation.Subset = last.Len()
	}
	err = errors.Join(err, m.report.setOptimum(best, sharesOnly(last.Y), started))
	if best.LargestVariance() > 10*mostVariance {
		m.report.Warning = clauses(m.report.Warning, fmt.Sprintf("under so large a variance, Laplace's probabilities are too mild: bound it at %d", mostVariance))
	}
	return m, err
}

// conditionEach fits each function at its own optimum, and joins them.
func (s GPC) conditionEach(ctx context.Context, store *checkpoint.Store, data gp.Observations) (*GPCModel, error) {
	var (
		first       *GPCModel
		unconverged error
	)
	m, coefficients := &GPCModel{}, points.NewDense(data.Y.Dims())
	for t := range data.Y.Rows {
		one, err := s.conditionAtOptimum(ctx, store.Sub(fmt.Sprint("class", t)), gp.Observations{X: data.X, Y: points.RowVector(data.Y.Row(t))})
		if failed(err) {
			return nil, err
		}
		first, unconverged = cmp.Or(first, one), cmp.Or(unconverged, err)
		copy(coefficients.Row(t), one.coef.Row(0))
		m.functions = append(m.functions, latentFunction{kernel: one.kernel, noise: one.functions[0].noise})
		m.likelihood += one.likelihood
		m.report.Iterations, m.report.Time = m.report.Iterations+one.report.Iterations, m.report.Time+one.report.Time
		if one.report.Warning != "" {
			m.report.Warning = clauses(m.report.Warning, fmt.Sprintf("for class %d of %d, %s", t+1, data.Y.Rows, one.report.Warning))
		}
	}
	r := &m.report
	r.Backend, r.Precision, r.Method, r.Reason, r.Converged = first.report.Backend, first.report.Precision, first.report.Method, first.report.Reason, unconverged == nil
	m.setExpansion(newExpansion(first.kernel, first.x, coefficients, nil, s.Options))
	return m, unconverged
}

// sharesOnly returns the log likelihood of rows of signs, where each has the same probability at all points.
func sharesOnly(signs *points.Dense) (sum float64) {
	n := float64(signs.Cols)
	for t := range signs.Rows {
		positive := (n + floats.Sum(signs.Row(t))) / 2
		for _, count := range []float64{positive, n - positive} {
			sum += count * math.Log(max(count, 1)/n)
		}
	}
	return sum
}

func (s GPC) fit(ctx context.Context, x dataset.Points, y []int) (Predictor[int], error) {
	return s.Fit(ctx, x, y)
}

func (s GPC) edit(change func(settings)) Solver[int] {
	change(settings{kernel: &s.Kernel, options: &s.Options})
	return s
}
