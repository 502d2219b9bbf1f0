package solvers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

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
	residuals *points.Dense
	ownNoise  []float64
	// An inducing-point model keeps the factor of its weights' precision.
	weightFactor  *points.Dense
	approximation Approximation
	cache         *posteriorCache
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

// Coefficients returns the α of the mean Σ αᵢ·k(z, xᵢ), with a row for each of SupportVectors and a column for each target.
func (m *GPModel) Coefficients() *mat.Dense { return columns(m.coef) }

// LogLikelihood returns the log marginal likelihood of the targets, or for Nystrom and Approx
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

// checkSingle is checkReady for a method that speaks of one target.
func (m *GPModel) checkSingle() error {
	err := m.checkReady()
	if err == nil && m.Targets() > 1 {
		return fmt.Errorf("the model has %d targets: choose one with Target, or use PredictMulti", m.Targets())
	}
	return err
}

// Targets returns the number of targets, which is 1 unless the model came from [GP.FitMulti].
func (m *GPModel) Targets() int { return m.coef.Rows }

// Target returns the model of target t alone, counting from 0. It shares m's factor, and has
// no likelihood unless t is the only target. It panics if there is no such target.
func (m *GPModel) Target(t int) *GPModel {
	offset := m.offset[t]
	if m.Targets() == 1 {
		return m
	}
	one, n := *m, m.coef.Cols
	one.expansion, one.likelihood = newExpansion(m.kernel, m.x, m.coef.Slice(t, t+1, 0, n), []float64{offset}, m.options), math.NaN()
	if m.residuals != nil {
		one.residuals = points.RowVector(m.residuals.Row(t))
	}
	return &one
}

// LeaveOneOut returns, at each training point, the posterior given all the other
// points, with the same hyperparameters and prior mean. It takes as long as a direct fit.
func (m *GPModel) LeaveOneOut(ctx context.Context) (Marginals, error) {
	if err := m.checkSingle(); err != nil {
		return Marginals{}, err
	}
	if m.method == CG || m.method.inducing() {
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
		mean[i] += m.offset[0] + m.residuals.Data[i] - m.coef.Data[i]/variances[i]
		variances[i] = 1/variances[i] - noise
	}
	return m.marginals(mean, variances, m.ownNoise), nil
}

func (m *GPModel) observations() gp.Observations {
	return gp.Observations{X: m.x, Y: m.residuals, OwnNoise: m.ownNoise, Offsets: m.offset}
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
	if m.method.inducing() {
		f.PutDense("weight-factor", m.weightFactor)
		m.approximation.put(f)
	} else {
		f.PutFloats("residuals", m.residuals.Data)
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
	err := cmp.Or(checkNonNegative("the noise", m.noise), checkNonNegative("the jitter", m.report.Jitter), m.method.checkGP(0), checkTolerance(m.tolerance))
	d.Require(err == nil, "%v", err)
	d.Require(n > 0, "a Gaussian process has at least one point")
	if m.method.inducing() {
		m.weightFactor, m.approximation = d.weightFactor("weight-factor", n), d.approximation(m.method, n)
		return m
	}
	m.residuals, m.ownNoise = &points.Dense{Rows: m.coef.Rows, Cols: n, Stride: n, Data: d.Floats("residuals")}, d.Floats("point-noise")
	_, err = points.From(points.Annotated{Set: m.x, Noise: m.ownNoise})
	d.Require(cmp.Or(err, checkTargets(m.residuals.Data)) == nil && len(m.residuals.Data) == m.coef.Rows*n, "its targets or their noise do not match its points")
	return m
}
