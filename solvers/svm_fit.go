package solvers

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers/internal/smo"
	"github.com/mercer-go/mercer/solvers/internal/svm"
)

// The defaults of the SVM solvers, which are LIBSVM's.
const (
	defaultC            = 1
	defaultNu           = 0.5
	defaultSMOTolerance = 1e-3
)

// smoSettings is what every SVM solver is given.
type smoSettings struct {
	kernel        kernels.Kernel
	tolerance     float64
	maxIterations int
	options       Options
}

// bind checks the settings, and returns them as a trainer takes them, with the kernel bound to data.
func (s smoSettings) bind(ctx context.Context, data points.Annotated) (svm.Settings, error) {
	settings := svm.Settings{Tolerance: cmp.Or(s.tolerance, defaultSMOTolerance), MaxIterations: s.maxIterations, Impatient: s.options.hurried, CacheBytes: s.options.Cache}
	if s.options.Progress != nil {
		settings.Progress = func(solved, total int, gap float64) {
			s.options.Progress(Progress{Stage: "smo", Done: solved, Total: total, Residual: gap})
		}
	}
	if s.maxIterations < 0 {
		return settings, fmt.Errorf("MaxIterations is %d: use a positive limit, or 0 for the default", s.maxIterations)
	}
	if s.options.Cache < 0 {
		return settings, fmt.Errorf("the cache is %d bytes: use a positive size, or 0 for the default", s.options.Cache)
	}
	k, err := lower.Resolve(ctx, s.kernel, data.Set, data.Weights)
	if err = cmp.Or(checkNonNegative("the tolerance", s.tolerance), err); err != nil {
		return settings, err
	}
	settings.Input, err = s.options.request().Bind(ctx, k, data.Set)
	return settings, err
}

// start returns a trainer on data, as [svm.Settings.Start] does.
func (s smoSettings) start(ctx context.Context, at site, data points.Annotated, tasks, largest int) (*svm.Trainer, error) {
	settings, err := s.bind(ctx, data)
	if err != nil {
		return nil, err
	}
	settings.Ranks, settings.Store = at.ranks, at.store
	return settings.Start(ctx, tasks, largest)
}

// path returns the cross-validation of the values, as check resolves them. ok is false if a setting is wrong.
func (s smoSettings) path(ctx context.Context, data points.Annotated, folds []Fold, values []float64, check func(float64) (float64, error)) (p svm.Path, ok bool) {
	for _, value := range values {
		value, err := check(value)
		if err != nil {
			return p, false
		}
		p.Values = append(p.Values, value)
	}
	for _, fold := range folds {
		p.Folds = append(p.Folds, svm.Fold(fold))
	}
	var err error
	p.Settings, err = s.bind(ctx, data)
	return p, err == nil
}

// fitOne trains a model of one machine, which the first task states on the given
// rows of data. The other tasks are no larger. As in Fit, the model comes with
// ErrNotConverged, and is nil with any other error.
func (s smoSettings) fitOne(ctx context.Context, at site, data points.Annotated, rows []int, value float64, tasks ...svm.Task) (*svmModel, error) {
	t, err := s.start(ctx, at, data, len(tasks), tasks[0].Variables)
	if err != nil {
		return nil, err
	}
	defer t.Free()
	var only svm.Machine
	first := tasks[0]
	tasks[0].Keep = func(m *smo.Machine) (svm.Result, error) {
		r, err := first.Keep(m)
		r.Machine = svm.Keep(m, rows)
		return r, err
	}
	tasks[0].Use = func(v int, r svm.Result) error {
		only = r.Machine
		return first.Use(v, r)
	}
	if err := t.Fit(ctx, slices.Values(tasks), value); err != nil {
		return nil, err
	}
	return s.model(t, []svm.Machine{only}, only.Rows, nil, points.RowVector(only.Coefficients))
}

// model assembles the machines, whose support vectors and coefficients are laid
// out as [svmModel] describes. Its results are those of fitOne.
func (s smoSettings) model(t *svm.Trainer, machines []svm.Machine, support, sizes []int, coef *points.Dense) (*svmModel, error) {
	t.Free()
	n := len(machines)
	m := &svmModel{support: support, sizes: sizes, bias: make([]float64, n), dual: make([]float64, n), dualityGap: make([]float64, n)}
	norms := make([]float64, n)
	m.iterations, m.epsilon = make([]int, n), machines[0].Epsilon
	for i, machine := range machines {
		m.bias[i], norms[i], m.dual[i], m.dualityGap[i] = machine.Bias, machine.Norm, machine.Objective, machine.DualityGap
		m.iterations[i] = machine.Iterations
	}
	if points.FirstNonFinite(slices.Concat(m.bias, norms, m.dual)) >= 0 {
		return nil, smo.ErrOverflow
	}
	k := t.Job.Binding.Kernel()
	m.bind(newExpansion(k, supportOf(k, t.Job.Binding.Points(), support), coef, nil, s.options), norms)
	m.report = newReport(t.Job, "smo")
	m.report.Iterations, m.report.Gap, m.report.Converged = t.Iterations, t.Gap, t.Converged
	if !t.Converged {
		return m, fmt.Errorf("the SVM %w: its gap is %.3g after %d iterations and the tolerance is %g: scale the features, lower C, or raise the tolerance",
			ErrNotConverged, t.Gap, t.Iterations, cmp.Or(s.tolerance, defaultSMOTolerance))
	}
	return m, nil
}

// checkNu returns ν, or its default.
func checkNu(nu float64) (float64, error) {
	if !(0 <= nu && nu <= 1) {
		return 0, fmt.Errorf("ν is %v: Nu must be above 0 and at most 1", nu)
	}
	return cmp.Or(nu, defaultNu), nil
}
