package solvers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/modelfile"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/gp"
)

// GPModel is a fitted [GP]: the posterior of f. An exact one keeps the factor of
// its Gram matrix for variances. A loaded or moved one rebuilds it when first asked for one.
type GPModel struct {
	fitted
	*expansion
	noise      float64
	mean       func([]float64) float64
	hasMean    bool // true without a mean in a model read from a file
	method     Method
	tolerance  float64
	likelihood float64 // NaN if unknown

	// An exact model keeps its observations: the targets less the prior mean, and their own noise.
	residuals, ownNoise []float64
	// An inducing-point model keeps the factor of its weights' precision.
	weightFactor *points.Dense
	cache        *posteriorCache
}

// Marginals is the posterior at each of some points.
type Marginals struct {
	Mean []float64
	Std  []float64 // of f
	// NoisyStd is that of an observation: it counts the model's noise, and the point's own.
	NoisyStd []float64
}

// Noise returns the noise variance that all points share.
func (m *GPModel) Noise() float64 { return m.noise }

// LogLikelihood returns the log marginal likelihood of the targets, or for Nystrom
// its variational bound. ok is false after a fit that iterated, which gives none.
func (m *GPModel) LogLikelihood() (value float64, ok bool) {
	if math.IsNaN(m.likelihood) {
		return 0, false
	}
	return m.likelihood, true
}

// WithMean returns the model with the [GP.Mean] that it was fitted with. A file
// cannot hold a function, so a loaded model that had one needs this before it predicts.
func (m *GPModel) WithMean(mean func(x []float64) float64) *GPModel {
	restored := *m
	restored.mean, restored.hasMean = mean, m.hasMean || mean != nil
	return &restored
}

// checkReady requires a fitted model that has its mean function.
func (m *GPModel) checkReady() error {
	if err := checkModel(m); err != nil {
		return err
	}
	if m.hasMean && m.mean == nil {
		return errors.New("the model was fitted with a mean function, which a file cannot hold: pass it to WithMean")
	}
	return nil
}

// Predict returns the posterior mean at each point.
func (m *GPModel) Predict(ctx context.Context, x dataset.Points) ([]float64, error) {
	if err := m.checkReady(); err != nil {
		return nil, err
	}
	f, err := m.evaluate(ctx, x)
	if err != nil {
		return nil, err
	}
	if !m.hasMean {
		return f.Data, nil
	}
	z, err := points.From(x)
	if err != nil {
		return nil, err
	}
	prior, err := priorMean(m.mean, z.Set)
	if err != nil {
		return nil, err
	}
	return floats.AddTo(prior, prior, f.Data), nil
}

// PredictStd returns the posterior mean and standard deviations at each point.
// Each takes O(n²) operations, or a solve by conjugate gradients if the model has no factor.
func (m *GPModel) PredictStd(ctx context.Context, x dataset.Points) (Marginals, error) {
	mean, err := m.Predict(ctx, x)
	if err != nil {
		return Marginals{}, err
	}
	z, err := points.From(x)
	if err != nil {
		return Marginals{}, err
	}
	variances, err := finishOn(m, func(m *GPModel) ([]float64, error) {
		p, err := m.posterior(ctx)
		if err != nil {
			return nil, err
		}
		return p.Variances(ctx, z.Set)
	})
	if err != nil {
		return Marginals{}, explain(err, "noise")
	}
	return m.marginals(mean, variances, z.Noise), nil
}

// marginals takes the variances of f, and the points' own noise or nil.
func (m *GPModel) marginals(mean, variances, own []float64) Marginals {
	result := Marginals{Mean: mean, Std: variances, NoisyStd: gp.Observations{Y: mean, OwnNoise: own}.Noise(m.noise)}
	for i, v := range variances {
		v = max(v, 0)
		result.Std[i], result.NoisyStd[i] = math.Sqrt(v), math.Sqrt(v+result.NoisyStd[i])
	}
	return result
}

// LeaveOneOut returns, at each training point, the posterior given all the other
// points, with the same hyperparameters and prior mean. It takes as long as a direct fit.
func (m *GPModel) LeaveOneOut(ctx context.Context) (Marginals, error) {
	if err := m.checkReady(); err != nil {
		return Marginals{}, err
	}
	if m.method == CG || m.method == Nystrom {
		return Marginals{}, errLeaveOneOutMethod
	}
	return finishOn(m, func(m *GPModel) (Marginals, error) { return m.leaveOneOut(ctx) })
}

func (m *GPModel) leaveOneOut(ctx context.Context) (Marginals, error) {
	p, err := m.posterior(ctx)
	if errors.Is(err, ErrMemory) && !compute.DeviceFailed(err) || err == nil && p.Factor == nil {
		_, err = m.options.request().StartOn(ctx, m.kernel, m.x, func(d job.Data) job.Task { return leaveOneOutTask(d, 1, 1) }) // which says how much is needed
		return Marginals{}, cmp.Or(err, fmt.Errorf("%w: the model had no room for the factor that leave-one-out needs: fit it again", ErrMemory))
	} else if err != nil {
		return Marginals{}, explain(err, "noise")
	}
	variances, err := p.Factor.InverseDiagonal(ctx)
	if err != nil {
		return Marginals{}, err
	}
	mean, err := priorMean(m.mean, m.x)
	if err != nil {
		return Marginals{}, err
	}
	for i, noise := range m.observations().Noise(m.noise + p.Factor.Jitter) {
		mean[i] += m.offset[0] + m.residuals[i] - m.coef.Data[i]/variances[i]
		variances[i] = 1/variances[i] - noise
	}
	return m.marginals(mean, variances, m.ownNoise), nil
}

func (m *GPModel) observations() gp.Observations {
	return gp.Observations{X: m.x, Y: m.residuals, OwnNoise: m.ownNoise, Offset: m.offset[0]}
}

// settings returns the solver that gives m from its observations.
func (m *GPModel) settings() GP {
	return GP{Kernel: m.kernel, Noise: m.noise, Mean: m.mean, Method: m.method, Tolerance: m.tolerance, Options: m.options}
}

func (m *GPModel) detail(ctx context.Context, x dataset.Points) (Predictions[float64], error) {
	marginals, err := m.PredictStd(ctx, x)
	return Predictions[float64]{Values: marginals.Mean, Std: marginals.NoisyStd}, err
}

func (m *GPModel) moved(o Options) Model {
	moved := *m
	moved.expansion, moved.cache = m.with(o), newPosteriorCache()
	return &moved
}

func (m *GPModel) encode(f *modelfile.File) string {
	m.put(f)
	f.PutFloat("noise", m.noise)
	f.PutBool("mean-function", m.hasMean)
	f.PutText("method", string(m.method))
	f.PutFloat("tolerance", m.tolerance)
	f.PutFloat("log-likelihood", m.likelihood)
	if m.method == Nystrom {
		f.PutDense("weight-factor", m.weightFactor)
	} else {
		f.PutFloats("residuals", m.residuals)
		f.PutFloats("point-noise", m.ownNoise)
	}
	return "gp"
}

func decodeGP(d *decoder) Model {
	m := &GPModel{
		fitted: d.fitted, expansion: d.expansion(), noise: d.Float("noise"), hasMean: d.Bool("mean-function"),
		method: Method(d.Text("method")), tolerance: d.Float("tolerance"), likelihood: d.Float("log-likelihood"),
		cache: newPosteriorCache(),
	}
	n := m.coef.Cols
	err := cmp.Or(checkNonNegative("the noise", m.noise), checkNonNegative("the jitter", m.report.Jitter), m.method.check(0), checkTolerance(m.tolerance))
	d.Require(err == nil, "%v", err)
	d.Require(m.coef.Rows == 1 && n > 0, "a Gaussian process has one target and at least one point")
	if m.method == Nystrom {
		m.weightFactor = d.Dense("weight-factor")
		d.Require(m.weightFactor.Rows == n && m.weightFactor.Cols == n && points.FirstNonFinite(m.weightFactor.Data) < 0, "its factor does not match its centers")
		return m
	}
	m.residuals, m.ownNoise = d.Floats("residuals"), d.Floats("point-noise")
	_, err = points.From(points.Annotated{Set: m.x, Noise: m.ownNoise})
	d.Require(cmp.Or(err, checkTargets(m.residuals)) == nil && len(m.residuals) == n, "its targets or their noise do not match its points")
	return m
}
