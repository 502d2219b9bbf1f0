package solvers

import (
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/calibrate"
	"github.com/mercer-go/mercer/solvers/internal/multiclass"
)

var errNoProbabilities = errors.New("the model has no probabilities: fit it with Probability set")

// SVCModel is a fitted [SVC] or [NuSVC]. It is a [Classifier].
type SVCModel struct {
	*svmModel
	labels     []int // as a [multiclass.Rule] numbers them
	multiclass Multiclass
	sigmoids   []calibrate.Sigmoid // per machine, or nil
}

func (m *SVCModel) rule() multiclass.Rule {
	return multiclass.Rule{Labels: m.labels, Scheme: multiclass.Scheme(m.multiclass), Norms: m.knownNorms()}
}

// Classes returns the labels in ascending order.
func (m *SVCModel) Classes() []int { return points.Distinct(m.labels) }

// Multiclass returns the model's scheme, which is [OneVsOne] for two classes.
func (m *SVCModel) Multiclass() Multiclass { return m.multiclass }

// Machines returns the model's decision functions. With two classes there is one,
// positive for the larger label. With more, they follow the ascending labels:
// each class in turn, or the pairs (0,1), (0,2), …, (1,2), …, positive for the
// first of the pair. A model from a LIBSVM file keeps that file's order and signs.
func (m *SVCModel) Machines() []Machine {
	machines := m.svmModel.Machines()
	for t, sides := range m.rule().Scheme.Machines(len(m.labels)) {
		machines[t].Positive, machines[t].Negative = m.labels[sides[0]], m.labels[sides[1]]
	}
	return machines
}

// Predict returns the label of each point, by the model's [Multiclass] scheme.
func (m *SVCModel) Predict(ctx context.Context, x dataset.Points) ([]int, error) {
	if err := checkModel(m); err != nil {
		return nil, err
	}
	return m.label(ctx, x, m.rule())
}

// Decision returns a row for each point. With two classes it has one column, f(x),
// which is positive for the larger label. With more it has a column for each of
// Classes, and the largest is the predicted one:
//
//   - for OneVsOne, the class's wins, plus ½ for the predicted class, plus a
//     fraction within ±¼ that rises with the sum of its machines' values;
//   - for OneVsAll, the signed distance f(x)/‖w‖;
//   - for OneVsAllValue, f(x).
//
// MachineValues gives the value of every machine.
func (m *SVCModel) Decision(ctx context.Context, x dataset.Points) (*mat.Dense, error) {
	if err := checkModel(m); err != nil {
		return nil, err
	}
	return m.exact.table(ctx, x, multiclass.Columns(len(m.labels)), m.rule().Decide)
}

// HasProbabilities reports whether the model was fitted with Probability set.
func (m *SVCModel) HasProbabilities() bool { return m.sigmoids != nil }

// Probabilities returns a row for each point, which sums to 1, with a column for
// each of Classes. Each machine's value passes through a rising sigmoid (Platt
// 1999). Pairs are then coupled (Wu, Lin and Weng 2004), and classes against the
// rest are scaled to sum to 1.
//
// Predict does not use them. A sigmoid need not cross ½ at f = 0, so near a
// boundary the most probable class, which [PredictAll] gives beside them, can differ
// from Predict's. Class weights move the boundary, while the probabilities keep the
// classes' true shares.
func (m *SVCModel) Probabilities(ctx context.Context, x dataset.Points) (*mat.Dense, error) {
	if err := checkModel(m); err != nil {
		return nil, err
	}
	if !m.HasProbabilities() {
		return nil, errNoProbabilities
	}
	return m.exact.table(ctx, x, len(m.labels), m.probabilities)
}

// detail evaluates the machines once for all that the model has to say.
func (m *SVCModel) detail(ctx context.Context, x dataset.Points) (Predictions[int], error) {
	z, err := points.From(x)
	if err != nil {
		return Predictions[int]{}, err
	}
	rule, n := m.rule(), points.Len(z.Set)
	p := newLabelPredictions(rule, n)
	if m.HasProbabilities() && n > 0 {
		p.Probabilities = mat.NewDense(n, len(m.labels), nil)
	}
	err = m.exact.each(ctx, z.Set, func(f *points.Dense, j0 int) {
		recordLabels(p, rule, f, j0)
		if m.HasProbabilities() {
			m.probabilities(rowsOf(p.Probabilities, j0, f.Cols), f)
			for j := j0; j < j0+f.Cols; j++ {
				voted, _ := slices.BinarySearch(p.Classes, p.Values[j])
				if row := p.Probabilities.RawRowView(j); row[voted] < floats.Max(row) {
					p.Values[j] = p.Classes[floats.MaxIdx(row)]
				}
			}
		}
	})
	return p, err
}

// probabilities sets dst, which has a row for each point, from the machines' values f.
func (m *SVCModel) probabilities(dst, f *points.Dense) {
	combine := calibrate.Normalise
	if m.multiclass == OneVsOne {
		combine = calibrate.NewCoupler(len(m.labels)).Couple
	}
	columns := m.rule().Ranks()
	binary, p := make([]float64, f.Rows), make([]float64, len(m.labels))
	for j := range f.Cols {
		for t, sigmoid := range m.sigmoids {
			binary[t] = sigmoid.At(f.Row(t)[j])
		}
		combine(p, binary)
		for class, column := range columns {
			dst.Row(j)[column] = p[class]
		}
	}
}

// newLabelPredictions returns room for the labels and decisions of n points.
func newLabelPredictions(rule multiclass.Rule, n int) Predictions[int] {
	p := Predictions[int]{Values: make([]int, n), Classes: points.Distinct(rule.Labels), Decision: &mat.Dense{}}
	if n > 0 {
		p.Decision = mat.NewDense(n, multiclass.Columns(len(rule.Labels)), nil)
	}
	return p
}

// recordLabels fills p from row j0 on, given the machines' values f.
func recordLabels(p Predictions[int], rule multiclass.Rule, f *points.Dense, j0 int) {
	copy(p.Values[j0:], rule.Predict(f))
	rule.Decide(rowsOf(p.Decision, j0, f.Cols), f)
}

// rowsOf returns n rows of m from row i on, sharing their memory.
func rowsOf(m *mat.Dense, i, n int) *points.Dense {
	all := points.FromMatrix(m)
	return all.Slice(i, i+n, 0, all.Cols)
}

func (m *SVCModel) moved(o Options) Model {
	moved := *m
	moved.svmModel = m.with(o)
	return &moved
}
