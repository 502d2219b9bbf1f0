package bridge

import (
	"cmp"
	"context"
	"slices"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/pipeline"
	"github.com/mercer-go/mercer/solvers"
)

// fit answers with a model, its report, and what scikit-learn's attributes are made of.
func fit(ctx context.Context, c Call, r *Reply) error {
	p, solver, err := configure(ctx, c)
	if err != nil {
		return err
	}
	m, err := p.fit(ctx, solver, c)
	if failed(err) {
		return p.explain(err)
	}
	r.Model = m
	describe(m, c, r)
	return err
}

// configure returns the call's problem and its solver.
func configure(ctx context.Context, c Call) (p problem, solver any, err error) {
	if err := decode(c.Settings, &p); err != nil {
		return p, nil, err
	}
	k, fixed, err := p.kernel()
	if err != nil {
		return p, nil, err
	}
	// scikit-learn takes its default γ from the points without their weights. Logistic regression is not its class.
	if c.Weights != nil && !p.gaussian() && p.Solver != pipeline.Logistic && lower.FollowsPoints(k) {
		if _, err := points.From(c.X); err != nil {
			return p, nil, err
		}
		if k, err = lower.Resolve(ctx, k, c.X, nil); err != nil {
			return p, nil, err
		}
	}
	solver, err = p.solver(k, fixed)
	return p, solver, err
}

func (p problem) fit(ctx context.Context, solver any, c Call) (solvers.Model, error) {
	x := p.points(c)
	switch s := solver.(type) {
	case *solvers.SVC:
		return s.Fit(ctx, x, p.labels(c))
	case *solvers.NuSVC:
		return s.Fit(ctx, x, p.labels(c))
	case *solvers.Logistic:
		return s.Fit(ctx, x, p.labels(c))
	case *solvers.GPC:
		return s.Fit(ctx, x, p.labels(c))
	case *solvers.SVR:
		return s.Fit(ctx, x, values(c.Y))
	case *solvers.NuSVR:
		return s.Fit(ctx, x, values(c.Y))
	case *solvers.OneClass:
		return s.Fit(ctx, x)
	case *solvers.PCA:
		return s.Fit(ctx, x)
	}
	y, err := dataset.Dense(c.Y)
	if err != nil {
		return nil, err
	}
	if s, ok := solver.(*solvers.KRR); ok {
		return s.FitMulti(ctx, x, y)
	}
	return solver.(*solvers.GP).FitMulti(ctx, x, y)
}

func describe(m solvers.Model, c Call, r *Reply) {
	report := m.Report()
	r.put("report", map[string]any{
		"text": report.String(), "backend": report.Backend, "precision": report.Precision, "method": report.Method,
		"iterations": report.Iterations, "converged": report.Converged, "warning": report.Warning, "reason": report.Reason,
	})
	putArray(r, "measures", []float64{report.Gap, report.Residual, report.Jitter, report.Time.Seconds()})
	all := []kernels.Kernel{m.(interface{ Kernel() kernels.Kernel }).Kernel()}
	switch m := m.(type) {
	case *solvers.SVCModel:
		describeMachines(m.Machines(), m.Support(), classesOf(c), m.Classes(), r)
	case *solvers.SVRModel:
		describeMachines(m.Machines(), m.Support(), make([]int, points.Len(c.X)), []int{0}, r)
	case *solvers.OneClassModel:
		describeMachines(m.Machines(), m.Support(), make([]int, points.Len(c.X)), []int{0}, r)
	case *solvers.LogisticModel:
		putArray(r, "support", m.Support())
		putArray(r, "intercepts", m.Intercepts())
		r.putMatrix("coefficients", m.Coefficients())
	case *solvers.KRRModel:
		putArray(r, "support", m.Support())
		r.putMatrix("coefficients", m.Coefficients())
	case *solvers.PCAModel:
		putArray(r, "eigenvalues", m.Eigenvalues())
		r.putMatrix("coefficients", m.Coefficients())
	case *solvers.GPModel:
		likelihood, ok := m.LogLikelihood()
		if ok {
			putArray(r, "likelihood", []float64{likelihood})
		}
		r.put("noise", m.Noise())
		r.putMatrix("coefficients", m.Coefficients())
	case *solvers.GPCModel:
		putArray(r, "likelihood", []float64{m.LogLikelihood()})
		all = m.Kernels()
	}
	var (
		texts  []string
		params []float64
	)
	for _, k := range all {
		texts = append(texts, k.String())
		for _, p := range kernels.Params(k) {
			params = append(params, p.Value)
		}
	}
	r.put("kernels", texts)
	putArray(r, "hyperparameters", params, len(all), len(params)/len(all))
}

// vectors gives an SVM's dense support vectors, and the training row of each.
func vectors(_ context.Context, c Call, r *Reply) error {
	m := c.Model.(interface {
		Support() []int
		SupportVectors() dataset.Points
	})
	putArray(r, "support", m.Support())
	return r.result(dataset.Dense(m.SupportVectors()))
}

// describeMachines lays the coefficients out as LIBSVM does. The vectors go by class, and one of class i has
// its coefficient against class j in row j − 1 if j > i, and otherwise in row j. class has each point's place among the labels.
func describeMachines(machines []solvers.Machine, support, class, labels []int, r *Reply) {
	slices.SortFunc(support, func(a, b int) int { return cmp.Or(cmp.Compare(class[a], class[b]), cmp.Compare(a, b)) })
	column, sizes := make([]int, len(class)), make([]int, len(labels))
	for v, i := range support {
		column[i] = v
		sizes[class[i]]++
	}
	coefficients := points.NewDense(max(len(labels)-1, 1), len(support))
	intercepts, iterations := make([]float64, len(machines)), make([]int, len(machines))
	for t, m := range machines {
		intercepts[t], iterations[t] = m.Intercept, m.Iterations
		positive, _ := slices.BinarySearch(labels, m.Positive)
		negative, _ := slices.BinarySearch(labels, m.Negative)
		for v, i := range m.Support {
			row := positive + negative - class[i]
			if row > class[i] {
				row--
			}
			coefficients.Row(row)[column[i]] = m.Coefficients[v]
		}
	}
	putArray(r, "support", support)
	putArray(r, "sizes", sizes)
	putArray(r, "intercepts", intercepts)
	putArray(r, "iterations", iterations)
	putArray(r, "coefficients", coefficients.Data, coefficients.Rows, coefficients.Cols)
}
