package solvers

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers/internal/gp"
	"github.com/mercer-go/mercer/solvers/internal/hyper"
	"github.com/mercer-go/mercer/solvers/internal/ridge"
)

// GP is Gaussian process regression: yᵢ = f(xᵢ) + εᵢ, where f has the kernel as
// its prior covariance and ε is independent normal noise.
type GP struct {
	Kernel kernels.Kernel
	// Noise is the variance of ε. Variances given by [dataset.WithNoise] add to it.
	Noise float64
	// Mean is the prior mean of f, for dense points. It is zero if nil. It must
	// not keep or change x, and may be called from several goroutines.
	Mean func(x []float64) float64
	// Center adds a constant to the prior mean, so that it averages what the targets do.
	Center bool

	// Optimize has Fit choose the kernel's hyperparameters and the noise by maximum
	// marginal likelihood. The search tries the values given, where any left at zero
	// follow the data's scale, and many others that suit the data.
	Optimize bool
	// Local has it only climb from the values given, such as those of an earlier model.
	Local bool
	// Fixed names hyperparameters that the search leaves alone: those of
	// [kernels.Params], and "noise".
	Fixed []string
	// Bounds holds the least and greatest value of hyperparameters, by name. The
	// others stay within a factor of 10⁶ of where they start, or of the data's scale.
	Bounds map[string][2]float64
	// Priors holds beliefs about hyperparameters, by name. The search then maximises the posterior.
	Priors map[string]Prior
	// Restarts is the number of further climbs, from random starting points.
	Restarts int

	// Method Auto factors the Gram matrix if the budget holds it, since the
	// likelihood and variances need the factor, and otherwise iterates. Nystrom
	// makes the centres inducing points, and the likelihood its variational bound.
	// Approx does too, and leaves nothing to choose.
	Method  Method
	Centers int // for Nystrom, 1,000 by default; or to overrule Approx
	// Tolerance bounds the relative residual of an exact fit, as for [KRR].
	Tolerance float64
	Options   Options
}

// Fit conditions the process on the targets y.
func (s GP) Fit(ctx context.Context, x dataset.Points, y []float64) (*GPModel, error) {
	return s.fitExamples(ctx, examples{x: x, y: points.RowVector(y)})
}

// FitMulti conditions on several targets, which share the kernel, the noise and one factor, and so
// should be of like size. y has a row for each point and a column for each target.
func (s GP) FitMulti(ctx context.Context, x dataset.Points, y mat.Matrix) (*GPModel, error) {
	return s.fitExamples(ctx, withTargets(x, y))
}

func (s GP) fitExamples(ctx context.Context, data examples) (*GPModel, error) {
	how, train := byWork, GP.trainExact
	switch {
	case s.Method.inducing():
		how, train = byRows, GP.trainNystrom
	case s.Method == Direct || s.Optimize: // the exact likelihood needs a factor
		how = undivided
	}
	data.mean = s.Mean
	return enter(ctx, s, &s.Options, how, data, func(ctx context.Context, at site, data examples) (*GPModel, error) {
		return train(s, ctx, at, data.x, data.y)
	})
}

func (s GP) trainExact(ctx context.Context, at site, x dataset.Points, y *points.Dense) (*GPModel, error) {
	data, err := s.observe(x, y)
	if err != nil {
		return nil, err
	}
	m, err := finishAt(ctx, at, &s.Options, func(ctx context.Context) (*GPModel, error) {
		if s.Optimize {
			return s.conditionAtOptimum(ctx, at, data)
		}
		return s.condition(ctx, at, data, nil)
	})
	if m != nil && m.report.Warning == "" {
		m.report.Warning = diagnose(ctx, m.Target(0), points.Annotated{Set: data.X}, y.Row(0), s.Options, "lower the noise")
	}
	return m, err
}

// condition fits with the hyperparameters as they are. box is that of the search that found them, or nil.
func (s GP) condition(ctx context.Context, at site, data gp.Observations, box *hyper.Box) (*GPModel, error) {
	m := &GPModel{
		noise: s.Noise, mean: s.Mean, hasMean: s.Mean != nil, method: cmp.Or(s.Method, Auto),
		tolerance: s.Tolerance, likelihood: math.NaN(), cache: newPosteriorCache(),
	}
	var err error
	switch s.Method {
	case Nystrom:
		err = s.conditionInducing(ctx, m, data)
	case Approx:
		err = s.conditionApprox(ctx, m, data, box)
	default:
		err = s.conditionExact(ctx, at, m, data)
	}
	if err != nil {
		return nil, explain(err, "noise")
	}
	return m, residualError(m.report, "noise")
}

// conditionExact solves (K + noise)·α = y. It keeps the factor if there is room, for the likelihood and variances.
func (s GP) conditionExact(ctx context.Context, at site, m *GPModel, data gp.Observations) error {
	x, err := job.Copy(ctx, data.X, points.Range(0, data.Len()))
	if err != nil {
		return err
	}
	data.X = x
	system, err := s.system(ctx, data, s.Method, at.ranks.Size())
	if err != nil {
		return err
	}
	var solution ridge.Solution
	var factor *ridge.Factor
	iterates, err := at.ranks.Any(!s.keepsFactor(system.Job))
	switch {
	case err != nil:
	case iterates:
		system.Ranks, system.Store = at.ranks, at.store
		solution, err = system.Solve(ctx, s.Method.family(), data.Y)
	default:
		if solution, factor, err = system.Direct(ctx, system.Precision, data.Y); at.ranks != nil {
			system.Job.Note("each of %d ranks made the whole factor, which the likelihood and variances need", at.ranks.Size())
		}
	}
	if factor == nil {
		system.Free()
	}
	if err != nil {
		return err
	}
	return m.setExact(ctx, s.Options, system, data, solution, factor)
}

// system starts a job on K + noise, which turns to the given method if it cannot keep a factor.
// It works in float64 wherever float32 would blur the noise. The caller frees the system.
func (s GP) system(ctx context.Context, data gp.Observations, otherwise Method, ranks int) (*ridge.System, error) {
	noise, p := data.Noise(s.Noise), compute.Precision(s.Options.Precision)
	task := func(d job.Data) job.Task {
		t := otherwise.exactTask(d, p, "noise", slices.Min(noise) > 0, data.Y.Rows).SharedBy(ranks)
		if s.Method == CG {
			return t
		}
		others := t.Methods
		t.Methods = []job.Method{ridge.FactorMethod(d, p, data.Y.Rows)}
		t.Methods[0].Name = "keeping " + t.Methods[0].Name
		if otherwise != Direct && slices.Min(noise) > 0 {
			for _, m := range others {
				m.LastResort = true // since it gives no likelihood
				t.Methods = append(t.Methods, m)
			}
		}
		return t
	}
	in, err := s.Options.request().Bind(ctx, s.Kernel, data.X)
	if err != nil {
		return nil, err
	}
	if p == compute.Float32 {
		if p, err = ridge.PrecisionFor(ctx, in, noise); err != nil {
			return nil, err
		}
	}
	j, err := in.Start(task(in.Data))
	if err != nil {
		return nil, err
	}
	system := s.Options.system(j, noise, s.Tolerance)
	if p != system.Precision {
		j.Note("float64, since float32 would blur the noise")
		system.Precision = p
	}
	return system, nil
}

// keepsFactor reports whether the job that system started is to make one.
func (s GP) keepsFactor(j *job.Job) bool { return s.Method != CG && j.Chosen == 0 }

// setExact completes a model from a solve. If there is a factor, the model takes
// it over with the system's points.
func (m *GPModel) setExact(ctx context.Context, o Options, system *ridge.System, data gp.Observations, solution ridge.Solution, factor *ridge.Factor) error {
	m.expansion = newExpansion(system.Job.Binding.Kernel(), data.X, solution.X, data.Offsets, o)
	m.residuals, m.ownNoise = data.Y, data.OwnNoise
	m.report = solveReport(system.Job, solution.Method, solution.Result, solution.Jitter)
	if factor == nil {
		return nil
	}
	m.likelihood = gp.LogLikelihood(data.Y, solution.X, factor)
	var err error
	m.cache.posterior, err = gp.NewExact(ctx, system, factor)
	return err
}

func (s GP) fit(ctx context.Context, x dataset.Points, y []float64) (Regressor, error) {
	return s.Fit(ctx, x, y)
}

func (s GP) edit(change func(settings)) Solver[float64] {
	change(settings{kernel: &s.Kernel, options: &s.Options, numbers: map[string]*float64{hyper.Noise: &s.Noise}})
	return s
}
