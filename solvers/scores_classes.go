package solvers

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer-go/mercer/internal/points"
)

// minProbability keeps one confident mistake from making LogLoss infinite.
const minProbability = 0x1p-52

func (s *Scores) classification(y []int, p Predictions[int], w []float64) {
	labels := points.Distinct(slices.Concat(y, p.Values))
	actual, predicted, right := make([]float64, len(labels)), make([]float64, len(labels)), make([]float64, len(labels))
	for i := range y {
		c, _ := slices.BinarySearch(labels, y[i])
		guess, _ := slices.BinarySearch(labels, p.Values[i])
		actual[c] += w[i]
		predicted[guess] += w[i]
		right[c] += w[i] * indicator(c == guess)
	}
	s.Accuracy, s.Baseline = floats.Sum(right)/floats.Sum(actual), floats.Max(actual)/floats.Sum(actual)

	var occurring []ClassScores
	for c, label := range labels {
		class := ClassScores{Label: label, Count: actual[c]}
		if right[c] > 0 {
			class.Precision, class.Recall, class.F1 = right[c]/predicted[c], right[c]/actual[c], 2*right[c]/(predicted[c]+actual[c])
		}
		s.PerClass = append(s.PerClass, class)
		if class.Count > 0 {
			occurring = append(occurring, class)
		}
	}
	s.BalancedAccuracy = meanOver(occurring, func(c ClassScores) float64 { return c.Recall })

	scored := occurring
	if all := points.Distinct(slices.Concat(labels, p.Classes)); len(all) == 2 {
		scored = []ClassScores{{Label: all[1]}}
		if c, ok := slices.BinarySearch(labels, all[1]); ok {
			scored[0] = s.PerClass[c]
		}
	}
	s.Precision = meanOver(scored, func(c ClassScores) float64 { return c.Precision })
	s.Recall = meanOver(scored, func(c ClassScores) float64 { return c.Recall })
	s.F1 = meanOver(scored, func(c ClassScores) float64 { return c.F1 })
	s.ranking(y, p, w, scored)

	if p.Probabilities != nil {
		s.LogLoss = average(w, func(i int) float64 {
			if c, ok := slices.BinarySearch(p.Classes, y[i]); ok {
				return -math.Log(max(p.probabilityFor(i, c), minProbability))
			}
			return -math.Log(minProbability)
		})
	}
}

func meanOver(classes []ClassScores, f func(ClassScores) float64) float64 {
	var sum float64
	for _, c := range classes {
		sum += f(c)
	}
	return sum / float64(len(classes))
}

// ranked is a point with a model's confidence that it is in a class, and its
// weight as either a member or not.
type ranked struct{ confidence, member, other float64 }

// add adds the weights of s to r.
func (r *ranked) add(s ranked) { r.member, r.other = r.member+s.member, r.other+s.other }

// ranking sets AUC and AveragePrecision. Several classes are ranked by their
// probabilities where there are any, since those compare across points. Two are
// ranked by decision value, which does not round to 0 or 1.
func (s *Scores) ranking(y []int, p Predictions[int], w []float64, scored []ClassScores) {
	confidence := p.decisionFor
	switch {
	case p.Probabilities != nil && (p.Decision == nil || len(p.Classes) > 2):
		confidence = p.probabilityFor
	case p.Decision == nil:
		return
	}
	auc, precision := make([]float64, len(scored)), make([]float64, len(scored))
	list := make([]ranked, len(y))
	for k, class := range scored {
		c, seen := slices.BinarySearch(p.Classes, class.Label)
		for i := range list {
			list[i] = ranked{member: w[i] * indicator(y[i] == class.Label), other: w[i] * indicator(y[i] != class.Label)}
			if seen {
				list[i].confidence = confidence(i, c)
			}
		}
		auc[k], precision[k] = rankingAreas(list)
	}
	s.AUC, s.AveragePrecision = stat.Mean(auc, nil), stat.Mean(precision, nil)
}

// rankingAreas lowers a threshold through the list, and returns the area under
// the ROC curve and the average precision.
func rankingAreas(list []ranked) (auc, precision float64) {
	var above ranked
	for _, tied := range mergeTies(list) {
		auc += tied.other * (above.member + tied.member/2)
		if above.add(tied); tied.member > 0 {
			precision += tied.member * above.member / (above.member + above.other)
		}
	}
	return auc / (above.member * above.other), precision / above.member
}

// mergeTies overwrites the list with its points by descending confidence. Those
// that tie become one, since they pass any threshold together.
func mergeTies(list []ranked) []ranked {
	slices.SortFunc(list, func(a, b ranked) int { return cmp.Compare(b.confidence, a.confidence) })
	merged := list[:0]
	for _, r := range list {
		if last := len(merged) - 1; last >= 0 && merged[last].confidence == r.confidence {
			merged[last].add(r)
		} else {
			merged = append(merged, r)
		}
	}
	return merged
}
