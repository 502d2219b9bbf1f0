package solvers

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/multiclass"
)

// Predictions is what a model says about some points. All but Values are nil
// where the model does not give them.
type Predictions[Y Target] struct {
	// Values are what Predict gives or, beside Probabilities, the most probable classes.
	Values []Y
	// Classes are the labels, ascending, that Decision and Probabilities refer to.
	Classes []int
	// Decision is as [Classifier] describes it.
	Decision *mat.Dense
	// Probabilities has a row for each point and a column for each class.
	Probabilities *mat.Dense
	// Std is the standard deviation of an observation at each point, noise included.
	Std []float64
}

// detailer is a model that has more to say than Predict and Decision do: a GP's
// deviations, or probabilities.
type detailer[Y Target] interface {
	detail(ctx context.Context, x dataset.Points) (Predictions[Y], error)
}

var (
	_ = []detailer[int]{(*SVCModel)(nil), (*LogisticModel)(nil), (*GPCModel)(nil)}
	_ = []detailer[float64]{(*GPModel)(nil)}
)

// PredictAll returns everything that m can say about the points x, for [Score].
func PredictAll[Y Target](ctx context.Context, m Predictor[Y], x dataset.Points) (Predictions[Y], error) {
	if err := checkModel(m); err != nil {
		return Predictions[Y]{}, err
	}
	if d, ok := m.(detailer[Y]); ok {
		return d.detail(ctx, x)
	}
	values, err := m.Predict(ctx, x)
	p := Predictions[Y]{Values: values}
	if c, ok := any(m).(Classifier); ok && err == nil {
		p.Classes = c.Classes()
		p.Decision, err = c.Decision(ctx, x)
	}
	return p, err
}

// decisionFor returns the decision value of point i for class c of p.Classes,
// whether or not two classes share one column.
func (p Predictions[Y]) decisionFor(i, c int) float64 {
	switch {
	case len(p.Classes) != 2:
		return p.Decision.At(i, c)
	case c == 0:
		return -p.Decision.At(i, 0)
	}
	return p.Decision.At(i, 0)
}

func (p Predictions[Y]) probabilityFor(i, c int) float64 { return p.Probabilities.At(i, c) }

// pool joins the predictions of several models, with the i-th of them all at
// place[i], where a later one replaces an earlier. A class that a model never saw gets
// probability 0 and decision −∞ from it.
func pool[Y Target](parts []heldOut[Y], place []int) Predictions[Y] {
	n := slices.Max(place) + 1
	all := Predictions[Y]{Values: make([]Y, n)}
	for _, p := range parts {
		all.Classes = points.Distinct(append(all.Classes, p.Classes...))
	}
	everyPart := func(has func(heldOut[Y]) bool) bool {
		return !slices.ContainsFunc(parts, func(p heldOut[Y]) bool { return !has(p) })
	}
	if everyPart(func(p heldOut[Y]) bool { return p.Decision != nil }) {
		all.Decision = mat.NewDense(n, multiclass.Columns(len(all.Classes)), nil)
	}
	if everyPart(func(p heldOut[Y]) bool { return p.Probabilities != nil }) {
		all.Probabilities = mat.NewDense(n, len(all.Classes), nil)
	}
	if everyPart(func(p heldOut[Y]) bool { return p.Std != nil }) {
		all.Std = make([]float64, n)
	}
	for _, p := range parts {
		rows := place[:len(p.Values)]
		place = place[len(rows):]
		for i, row := range rows {
			all.Values[row] = p.Values[i]
			if all.Std != nil {
				all.Std[row] = p.Std[i]
			}
		}
		p.scatter(all.Decision, rows, all.Classes, p.decisionFor, math.Inf(-1))
		p.scatter(all.Probabilities, rows, all.Classes, p.probabilityFor, 0)
	}
	return all
}

// scatter copies p's values into the given rows of dst, which may be nil, and
// whose columns are the last of classes.
func (p Predictions[Y]) scatter(dst *mat.Dense, rows, classes []int, value func(i, c int) float64, unseen float64) {
	if dst == nil {
		return
	}
	out := points.FromMatrix(dst)
	for j, label := range classes[len(classes)-out.Cols:] {
		c, seen := slices.BinarySearch(p.Classes, label)
		for i, row := range rows {
			out.Row(row)[j] = unseen
			if seen {
				out.Row(row)[j] = value(i, c)
			}
		}
	}
}
