package solvers

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/modelfile"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers/internal/gp"
	"github.com/mercer-go/mercer/solvers/internal/multiclass"
)

// GPCModel is a fitted [GPC]. It is a [Classifier]. Probabilities need a factor for
// each function, which it builds when first asked for one and then keeps.
type GPCModel struct {
	fitted
	*expansion
	classes       []int
	likelihood    float64
	functions     []latentFunction
	approximation Approximation
}

// latentFunction is what the variances of one function rest on. Laplace's
// approximation is the posterior of a regression, so a model of that kind gives them.
type latentFunction struct {
	kernel       kernels.Kernel // its own, or nil for the model's
	noise        []float64      // of each point, in an exact model
	weightFactor *points.Dense  // in one on inducing points,
	jitter       float64        // with the jitter on those
	regression   *GPModel
}

// setExpansion gives the model its means, and its functions their regressions, which cache nothing yet.
func (m *GPCModel) setExpansion(e *expansion) {
	m.expansion, m.functions = e, slices.Clone(m.functions)
	o, n := e.options, e.coef.Cols
	if o.Precision = accel.Float64; o.Memory > 0 {
		o.Memory = max(o.Memory/int64(len(m.functions)), 1)
	}
	noTargets := points.NewDense(1, n)
	for t, f := range m.functions {
		kernel := e.kernel
		if f.kernel != nil {
			kernel = f.kernel
		}
		r := &GPModel{
			fitted: fitted{Report{Jitter: f.jitter}}, expansion: newExpansion(kernel, e.x, e.coef.Slice(t, t+1, 0, n), nil, o),
			method: Auto, residuals: noTargets, ownNoise: f.noise, weightFactor: f.weightFactor, cache: newPosteriorCache(),
		}
		if f.weightFactor != nil {
			r.method = Approx
		}
		m.functions[t].regression = r
	}
}

// Classes returns the labels in ascending order.
func (m *GPCModel) Classes() []int { return slices.Clone(m.classes) }

// Kernels returns the kernel of each function: one for two classes, and otherwise one for each
// of Classes. They differ only after a fit with [GPC.PerClass], and Kernel is then the first.
func (m *GPCModel) Kernels() []kernels.Kernel {
	all := make([]kernels.Kernel, len(m.functions))
	for t, f := range m.functions {
		all[t] = f.regression.Kernel()
	}
	return all
}

// means returns the mean of function t at row t.
func (m *GPCModel) means(ctx context.Context, x points.Set) (*points.Dense, error) {
	if m.functions[0].kernel == nil {
		return m.evaluate(ctx, x)
	}
	means := points.NewDense(len(m.functions), points.Len(x))
	for t, f := range m.functions {
		mean, err := f.regression.evaluate(ctx, x)
		if err != nil {
			return nil, err
		}
		copy(means.Row(t), mean.Data)
	}
	return means, nil
}

// LogLikelihood returns Laplace's approximation to the log marginal likelihood of the labels.
// For more than two classes it is the sum over their functions.
func (m *GPCModel) LogLikelihood() float64 { return m.likelihood }

// Approximation returns what the method [Approx] chose.
func (m *GPCModel) Approximation() Approximation { return m.approximation }

// Latent returns the approximate posterior of f at each point: one for two classes, and otherwise
// one for each of Classes. There is no noise, so NoisyStd is nil.
func (m *GPCModel) Latent(ctx context.Context, x dataset.Points) ([]Marginals, error) {
	if err := checkModel(m); err != nil {
		return nil, err
	}
	z, err := points.From(x)
	if err != nil {
		return nil, err
	}
	if err := job.RequireResult(points.Len(z.Set), len(m.classes), 4*8, "pass fewer points at a time"); err != nil {
		return nil, err
	}
	means, err := m.means(ctx, z.Set)
	if err != nil {
		return nil, err
	}
	all := make([]Marginals, len(m.functions))
	for t, f := range m.functions {
		std, err := withPosterior(ctx, f.regression, func(p *gp.Posterior) ([]float64, error) { return p.Variances(ctx, z.Set) })
		if err != nil {
			return nil, err
		}
		for i, variance := range std {
			std[i] = math.Sqrt(max(variance, 0))
		}
		all[t] = Marginals{Mean: means.Row(t), Std: std}
	}
	return all, nil
}

// Predict returns the most probable label of each point. A tie goes to the smallest.
func (m *GPCModel) Predict(ctx context.Context, x dataset.Points) ([]int, error) {
	decision, err := m.Decision(ctx, x)
	if err != nil {
		return nil, err
	}
	return m.labels(decision), nil
}

func (m *GPCModel) labels(decision *mat.Dense) []int {
	n, _ := decision.Dims()
	labels := make([]int, n)
	for i := range labels {
		row := decision.RawRowView(i)
		if labels[i] = m.classes[floats.MaxIdx(row)]; len(row) == 1 && row[0] > 0 {
			labels[i] = m.classes[1]
		}
	}
	return labels
}

// Decision returns a row for each point. With two classes it has one column, the mean
// of f, which needs no factor. With more it has the logarithm of each of Probabilities.
func (m *GPCModel) Decision(ctx context.Context, x dataset.Points) (*mat.Dense, error) {
	if err := checkModel(m); err != nil {
		return nil, err
	}
	if len(m.classes) > 2 {
		p, err := m.detail(ctx, x)
		return p.Decision, err
	}
	f, err := m.evaluate(ctx, x)
	if err != nil {
		return nil, err
	}
	return columns(f), nil
}

// Probabilities returns a row for each point, which sums to 1, with a column for each of Classes.
// They are averaged over the posterior of f, so they are milder where the model has seen little.
func (m *GPCModel) Probabilities(ctx context.Context, x dataset.Points) (*mat.Dense, error) {
	p, err := m.detail(ctx, x)
	return p.Probabilities, err
}

func (m *GPCModel) detail(ctx context.Context, x dataset.Points) (Predictions[int], error) {
	latent, err := m.Latent(ctx, x)
	if err != nil {
		return Predictions[int]{}, err
	}
	n := len(latent[0].Mean)
	if n == 0 {
		return Predictions[int]{Values: []int{}, Classes: m.Classes(), Decision: &mat.Dense{}, Probabilities: &mat.Dense{}}, nil
	}
	p := Predictions[int]{Classes: m.Classes(), Decision: mat.NewDense(n, len(latent), nil), Probabilities: mat.NewDense(n, len(m.classes), nil)}
	for i := range n {
		if err := ctx.Err(); err != nil {
			return Predictions[int]{}, err
		}
		row, decision := p.Probabilities.RawRowView(i), p.Decision.RawRowView(i)
		if f := latent[0]; len(latent) == 1 {
			least := gp.Probability(-math.Abs(f.Mean[i]), f.Std[i])
			if decision[0], row[0], row[1] = f.Mean[i], 1-least, least; f.Mean[i] > 0 {
				slices.Reverse(row)
			}
			continue
		}
		for t, f := range latent {
			row[t] = max(gp.Probability(f.Mean[i], f.Std[i]), math.SmallestNonzeroFloat64)
		}
		total := floats.Sum(row)
		for t := range row {
			row[t], decision[t] = row[t]/total, math.Log(row[t])-math.Log(total)
		}
	}
	p.Values = m.labels(p.Decision)
	return p, nil
}

func (m *GPCModel) moved(o Options) Model {
	moved := *m
	moved.setExpansion(m.with(o))
	return &moved
}

func (m *GPCModel) encode(f *modelfile.File) string {
	m.put(f)
	f.PutInts("classes", m.classes)
	f.PutFloat("log-likelihood", m.likelihood)
	m.approximation.put(f)
	for t, function := range m.functions {
		name := fmt.Sprint("function.", t)
		if function.kernel != nil {
			f.PutText(name+".kernel", function.kernel.String())
		}
		if function.weightFactor == nil {
			f.PutFloats(name+".noise", function.noise)
		} else {
			f.PutDense(name+".weight-factor", function.weightFactor)
			f.PutFloat(name+".jitter", function.jitter)
		}
	}
	return "gpc"
}

func decodeGPC(d *decoder) Model {
	e := d.expansion()
	m, n := &GPCModel{fitted: d.fitted, classes: d.Ints("classes"), likelihood: d.Float("log-likelihood")}, e.coef.Cols
	m.approximation = d.approximation(Method(m.report.Method), n)
	d.Require(len(m.classes) >= 2 && slices.Equal(m.classes, points.Distinct(m.classes)), "it needs two or more ascending labels")
	d.Require(e.coef.Rows == multiclass.Columns(len(m.classes)) && n > 0, "its labels and coefficients differ in number")
	for t := 0; t < e.coef.Rows && d.Err() == nil; t++ {
		var f latentFunction
		name := fmt.Sprint("function.", t)
		if e.coef.Rows > 1 && d.Has("function.0.kernel") {
			f.kernel = d.kernel(name + ".kernel")
		}
		if m.approximation.Centers == 0 {
			f.noise = d.Floats(name + ".noise")
			d.Require(len(f.noise) == n && !slices.ContainsFunc(f.noise, func(v float64) bool { return !isPositive(v) }), "its noise does not match its points")
		} else {
			f.weightFactor, f.jitter = d.weightFactor(name+".weight-factor", n), d.Float(name+".jitter")
			d.Require(checkNonNegative("the jitter", f.jitter) == nil, "its jitter is damaged")
		}
		m.functions = append(m.functions, f)
	}
	if d.Err() != nil {
		return nil
	}
	m.setExpansion(e)
	return m
}
