package solvers

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/internal/points"
)

// Threshold decides between two classes. The larger label is the answer where its
// probability, or else the decision value, is at least Value.
type Threshold struct {
	Value       float64
	Probability bool // whether Value is a probability
}

// Apply returns p with the Values that the threshold gives. p itself does not change.
func (t Threshold) Apply(p Predictions[int]) (Predictions[int], error) {
	confidence, err := t.confidence(p)
	if err != nil {
		return Predictions[int]{}, err
	}
	p.Values = make([]int, len(confidence))
	for i, c := range confidence {
		if p.Values[i] = p.Classes[0]; c >= t.Value {
			p.Values[i] = p.Classes[1]
		}
	}
	return p, nil
}

// confidence returns what the threshold is compared with at each point.
func (t Threshold) confidence(p Predictions[int]) ([]float64, error) {
	source, column := p.Decision, 0
	if t.Probability {
		source, column = p.Probabilities, 1
	}
	switch {
	case len(p.Classes) != 2:
		return nil, badSetting("threshold", "a threshold decides between two classes, and the model has %d", len(p.Classes))
	case t.Probability && !(t.Value >= 0 && t.Value <= 1):
		return nil, badSetting("threshold", "the threshold is %v: on probabilities it must lie from 0 to 1", t.Value)
	case math.IsNaN(t.Value) || math.IsInf(t.Value, 0):
		return nil, badSetting("threshold", "the threshold is %v: it must be finite", t.Value)
	case len(p.Values) == 0:
		return nil, nil
	case source == nil && t.Probability:
		return nil, errors.New("the threshold is a probability, and the predictions have none")
	case source == nil:
		return nil, errors.New("the threshold is a decision value, and the predictions have none")
	}
	if err := p.check(len(p.Values)); err != nil {
		return nil, err
	}
	confidence := mat.Col(nil, column, source)
	if i := points.FirstNonFinite(confidence); i >= 0 {
		return nil, fmt.Errorf("prediction %d is %v: a threshold needs finite values", i, confidence[i])
	}
	return confidence, nil
}

// TuneThreshold returns the threshold under which p scores best against the labels y, by
// [ByAccuracy] (the default), [ByBalancedAccuracy] or [ByF1]. weights has a weight for each
// point, or is nil. p should be held-out predictions, such as a [Validation]'s.
//
// The threshold is on probabilities if p has them. It stays at the usual ½ or 0 unless another does better.
// It then lies midway between two of p's values, or at their end, and is the nearest to the usual among equals.
func TuneThreshold(y []int, p Predictions[int], weights []float64, metric Metric) (Threshold, error) {
	of := binaryMetrics[cmp.Or(metric, ByAccuracy)]
	if of == nil {
		return Threshold{}, badSetting("metric", "a threshold cannot be tuned for %q: use %s, %s or %s", metric, ByAccuracy, ByBalancedAccuracy, ByF1)
	}
	if err := checkScored(y, p, weights); err != nil {
		return Threshold{}, err
	}
	t, highest := Threshold{}, math.MaxFloat64
	if p.Probabilities != nil {
		t, highest = Threshold{Value: 0.5, Probability: true}, 1
	}
	confidence, err := t.confidence(p)
	if err != nil {
		return Threshold{}, err
	}
	var (
		list []ranked
		all  ranked
	)
	for i, label := range y {
		if !slices.Contains(p.Classes, label) {
			return Threshold{}, fmt.Errorf("label %d of point %d is neither of the predicted classes, %v", label, i, p.Classes)
		}
		w := 1.0
		if weights != nil {
			w = weights[i]
		}
		if member := w * indicator(label == p.Classes[1]); w > 0 {
			list = append(list, ranked{confidence[i], member, w - member})
			all.add(list[len(list)-1])
		}
	}
	if all.member == 0 || all.other == 0 {
		return Threshold{}, errors.New("tuning a threshold needs points of both classes, with weights above zero")
	}
	t.Value = bestCut(mergeTies(list), t.Value, highest, func(above ranked) float64 { return of(above, all) })
	return t, nil
}

// binaryMetrics are the metrics that a threshold is tuned for, from the weights at or above it and in all.
// Precision or recall alone is best at an extreme, and the other metrics do not depend on it.
var binaryMetrics = map[Metric]func(above, all ranked) float64{
	ByAccuracy: func(above, all ranked) float64 {
		return (above.member + all.other - above.other) / (all.member + all.other)
	},
	ByBalancedAccuracy: func(above, all ranked) float64 { return (above.member/all.member + 1 - above.other/all.other) / 2 },
	ByF1:               func(above, all ranked) float64 { return 2 * above.member / (above.member + above.other + all.member) },
}

// bestCut lowers a threshold from highest through levels, which descend, and returns where merit is greatest.
func bestCut(levels []ranked, usual, highest float64, merit func(above ranked) float64) float64 {
	const rounding = 1e-12 // in sums of weights, which must not choose among equals
	var above ranked
	best, most := usual, math.Inf(-1)
	for k := 0; k <= len(levels); k++ {
		// Any cut with below < cut ≤ over passes the first k levels.
		over, below := highest, math.Inf(-1)
		if k > 0 {
			over = levels[k-1].confidence
			above.add(levels[k-1])
		}
		if k < len(levels) {
			below = levels[k].confidence
		}
		cut := max(over/2+below/2, math.Nextafter(below, over))
		switch {
		case over <= below: // no probability lies above 1
			continue
		case below < usual && usual <= over:
			cut = usual
		case k == 0:
			cut = math.Nextafter(below, over)
		case k == len(levels):
			cut = over
		}
		if m := merit(above); m > most+rounding || m >= most-rounding && math.Abs(cut-usual) < math.Abs(best-usual) {
			best, most = cut, max(m, most)
		}
	}
	return best
}
