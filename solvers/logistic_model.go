package solvers

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/modelfile"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/logistic"
	"github.com/mercer-go/mercer/solvers/internal/multiclass"
)

// LogisticModel is a fitted [Logistic]. It is a [Classifier].
type LogisticModel struct {
	fitted
	*expansion
	classes   []int
	support   []int
	objective float64
}

// Classes returns the labels in ascending order.
func (m *LogisticModel) Classes() []int { return slices.Clone(m.classes) }

// Predict returns the most probable label of each point. A tie goes to the smallest.
func (m *LogisticModel) Predict(ctx context.Context, x dataset.Points) ([]int, error) {
	z, err := m.queries(x)
	if err != nil {
		return nil, err
	}
	labels := make([]int, points.Len(z))
	if err := m.inBlocks(ctx, z, func(p Predictions[int], i0 int) { copy(labels[i0:], p.Values) }); err != nil {
		return nil, err
	}
	return labels, nil
}

// Decision returns a row for each point. With two classes it has one column, the
// log odds of the larger label. With more it has f for each of Classes.
func (m *LogisticModel) Decision(ctx context.Context, x dataset.Points) (*mat.Dense, error) {
	if err := checkModel(m); err != nil {
		return nil, err
	}
	f, err := m.evaluate(ctx, x)
	if err != nil {
		return nil, err
	}
	return columns(f), nil
}

// Probabilities returns a row for each point, which sums to 1, with a column for each of Classes.
func (m *LogisticModel) Probabilities(ctx context.Context, x dataset.Points) (*mat.Dense, error) {
	z, err := m.queries(x)
	if err != nil {
		return nil, err
	}
	n, k, all := points.Len(z), len(m.classes), &mat.Dense{}
	if err := job.RequireResult(n, k, 8, "pass fewer points at a time"); err != nil {
		return nil, err
	}
	if n > 0 {
		all = mat.NewDense(n, k, nil)
	}
	err = m.inBlocks(ctx, z, func(p Predictions[int], i0 int) { copy(all.RawMatrix().Data[i0*k:], p.Probabilities.RawMatrix().Data) })
	if err != nil {
		return nil, err
	}
	return all, nil
}

// queries validates the model and a caller's points.
func (m *LogisticModel) queries(x dataset.Points) (points.Set, error) {
	if err := checkModel(m); err != nil {
		return nil, err
	}
	z, err := points.From(x)
	return z.Set, err
}

// inBlocks visits the detail of z from row i0 on, in blocks that fit the budget: it takes several times the room of any one answer.
func (m *LogisticModel) inBlocks(ctx context.Context, z points.Set, visit func(p Predictions[int], i0 int)) error {
	const tables = 4 // with a row for each point, at most as wide as the classes
	n, rows := points.Len(z), m.options.request().BlockRows(queryBytes, 8*tables*float64(len(m.classes)))
	for i0 := 0; i0 < max(n, 1); i0 += rows {
		block := z
		if n > rows {
			block = points.Slice(z, i0, min(i0+rows, n))
		}
		p, err := m.detail(ctx, block)
		if err != nil {
			return err
		}
		visit(p, i0)
	}
	return nil
}

func (m *LogisticModel) detail(ctx context.Context, x dataset.Points) (Predictions[int], error) {
	decision, err := m.Decision(ctx, x)
	if err != nil {
		return Predictions[int]{}, err
	}
	n, _ := decision.Dims()
	p := Predictions[int]{Values: make([]int, n), Classes: m.Classes(), Decision: decision, Probabilities: &mat.Dense{}}
	if n > 0 {
		p.Probabilities = mat.NewDense(n, len(m.classes), nil)
	}
	for i := range n {
		probabilities := p.Probabilities.RawRowView(i)
		logistic.Softmax(probabilities, decision.RawRowView(i), 0)
		p.Values[i] = m.classes[floats.MaxIdx(probabilities)]
	}
	return p, nil
}

// Support returns the training rows that the functions rest on, ascending: those
// whose weight is not zero, or the centres of a Nystrom fit. Where kernel values
// are very large beside λ, they are a few rows that span the rest. A linear kernel
// may then rest on unit vectors, which are no row's and are listed as −1.
func (m *LogisticModel) Support() []int { return slices.Clone(m.support) }

// Coefficients returns α, with a row for each of Support and the columns of Decision.
func (m *LogisticModel) Coefficients() *mat.Dense { return columns(m.coef) }

// Intercepts returns b for each column of Decision.
func (m *LogisticModel) Intercepts() []float64 { return slices.Clone(m.offset) }

// Objective returns the value that the fit minimised: the losses plus the penalty.
func (m *LogisticModel) Objective() float64 { return m.objective }

func (m *LogisticModel) moved(o Options) Model {
	moved := *m
	moved.expansion = m.with(o)
	return &moved
}

func (m *LogisticModel) encode(f *modelfile.File) string {
	m.put(f)
	f.PutInts("classes", m.classes)
	f.PutInts("support", m.support)
	f.PutFloat("objective", m.objective)
	return "logistic"
}

func decodeLogistic(d *decoder) Model {
	m := &LogisticModel{d.fitted, d.expansion(), d.Ints("classes"), d.Ints("support"), d.Float("objective")}
	d.Require(len(m.classes) >= 2 && slices.Equal(m.classes, points.Distinct(m.classes)), "it needs two or more ascending labels")
	d.Require(m.coef.Rows == multiclass.Columns(len(m.classes)) && m.coef.Cols == len(m.support), "its labels, support and coefficients differ in number")
	return m
}
