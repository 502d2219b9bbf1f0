package solvers

import (
	"iter"
	"math"
	"slices"

	"github.com/mercer-go/mercer/internal/points"
)

// election is the rule that turns the values of a classifier's machines into a label.
type election struct {
	// labels numbers the classes. The earlier of a pair is its machine's positive
	// side, and wins a tie of votes. A value of exactly 0 votes for the later.
	labels []int
	// scale multiplies the value of each class against the rest. It is nil where
	// the machines are pairs.
	scale []float64
}

// minElectionNorm keeps the distance from a constant machine finite.
const minElectionNorm = 1e-150

// newElection returns the rule for machines with the given ‖w‖, which only [OneVsAll] reads.
func newElection(labels []int, scheme Multiclass, norms []float64) election {
	e := election{labels: labels}
	switch scheme {
	case OneVsAll:
		for _, norm := range norms {
			e.scale = append(e.scale, 1/max(norm, minElectionNorm))
		}
	case OneVsAllValue:
		e.scale = slices.Repeat([]float64{1}, len(labels))
	}
	return e
}

// contests yields the positive and negative class of each machine in turn. They
// are equal for one class against the rest.
func contests(classes int, pairs bool) iter.Seq2[int, [2]int] {
	return func(yield func(int, [2]int) bool) {
		for i := range classes {
			if !pairs && !yield(i, [2]int{i, i}) {
				return
			}
			for j := i + 1; pairs && j < classes; j++ {
				if !yield(pairIndex(classes, i, j), [2]int{i, j}) {
					return
				}
			}
		}
	}
}

func (e election) contests() iter.Seq2[int, [2]int] { return contests(len(e.labels), e.scale == nil) }

// standing returns each class's votes, or its scaled value, with a row for each
// class and, like f, a column for each point. Every class has the value of each
// machine t moved in its favour by luck·slack[t]. slack may be nil.
func (e election) standing(f *points.Dense, slack []float64, luck float64) *points.Dense {
	standing := points.NewDense(len(e.labels), f.Cols)
	for t, sides := range e.contests() {
		shift := 0.0
		if slack != nil {
			shift = luck * slack[t]
		}
		positive, negative := standing.Row(sides[0]), standing.Row(sides[1])
		if e.scale != nil {
			for j, value := range f.Row(t) {
				positive[j] = (value + shift) * e.scale[t]
			}
			continue
		}
		for j, value := range f.Row(t) {
			positive[j] += vote(value > -shift)
			negative[j] += vote(value <= shift)
		}
	}
	return standing
}

// vote is 1 for a win and 0 for a loss, without a branch that would be mispredicted.
func vote(won bool) float64 {
	var n int
	if won {
		n = 1
	}
	return float64(n)
}

// leaders returns the first row that is largest in each column of a standing.
func leaders(standing *points.Dense) []int {
	leader, top := make([]int, standing.Cols), slices.Clone(standing.Row(0))
	for class := 1; class < standing.Rows; class++ {
		for j, score := range standing.Row(class) {
			if score > top[j] {
				leader[j], top[j] = class, score
			}
		}
	}
	return leader
}

// columns returns the place of each class among the labels in ascending order.
func (e election) columns() []int {
	sorted, place := distinct(e.labels), make([]int, len(e.labels))
	for class, label := range e.labels {
		place[class], _ = slices.BinarySearch(sorted, label)
	}
	return place
}

// decisionWidth is the number of columns that decide fills.
func (e election) decisionWidth() int {
	if len(e.labels) == 2 {
		return 1
	}
	return len(e.labels)
}

// decide sets dst, which has a row for each point, to what [SVCModel.Decision] describes.
func (e election) decide(dst, f *points.Dense) {
	if len(e.labels) == 2 {
		for j, value := range f.Row(0) {
			if e.labels[0] < e.labels[1] {
				value = -value
			}
			dst.Row(j)[0] = value
		}
		return
	}
	score := e.standing(f, nil, 0)
	if e.scale == nil {
		e.refine(score, f)
	}
	for class, column := range e.columns() {
		setColumn(dst, column, score.Row(class))
	}
}

// refine adds ½ to the winner's votes, and to every class's a fraction within ±¼
// that rises with the sum of its machines' values.
func (e election) refine(votes, f *points.Dense) {
	for j, class := range leaders(votes) {
		votes.Row(class)[j] += 0.5
	}
	sums := points.NewDense(votes.Rows, votes.Cols)
	for t, sides := range e.contests() {
		positive, negative := sums.Row(sides[0]), sums.Row(sides[1])
		for j, value := range f.Row(t) {
			positive[j] += value
			negative[j] -= value
		}
	}
	for i, sum := range sums.Data {
		votes.Data[i] += sum / (4 * (1 + math.Abs(sum)))
	}
}
