package solvers

import (
	"slices"

	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/points"
)

// unit is a piece of a search that one rank fits by itself: a line of candidates, on some of the folds.
type unit struct {
	line  int   // within its round
	folds []int // ascending
}

// sharing is what the folds of a line have in common when they are fitted together.
type sharing int

const (
	shareNothing      sharing = iota // so each fold is a unit
	shareKernelValues                // which a rank that has some of the folds must compute again
	shareFactor                      // which predicts them all for the cost of a few, so they are never parted
)

// sharing returns that of the folds of s, whose settings are those of a line.
func (e *experiment[Y]) sharing(s Solver[Y]) sharing {
	_, shares := s.(pathSolver[Y])
	s.edit(func(s settings) {
		shares = shares && e.data.Noise == nil && !lower.FollowsPoints(*s.kernel) && (s.probability == nil || !*s.probability)
	})
	switch s := any(s).(type) {
	case Logistic:
		shares = false
	case KRR:
		if shares && s.factorsOnce(e.data, e.folds) {
			return shareFactor
		}
		shares = false
	}
	if shares {
		return shareKernelValues
	}
	return shareNothing
}

// only returns e with some of its folds, for fitting and not for scoring.
func (e *experiment[Y]) only(folds []int) *experiment[Y] {
	return &experiment[Y]{data: e.data, y: e.y, folds: points.Take(e.folds, folds)}
}

// Lines can differ a hundredfold in cost, while the folds of one cost about the same. So ranks finish together
// if each has a part of every line, but each must then compute that line's kernel values.
const (
	// costlyValues is the numbers in a point from which that outweighs the better balance. In an SVC's search
	// of 2,000 points on two ranks, it added 6% to the work at 64 features, 18% at 256 and 31% at 1,024.
	costlyValues = 256
	// manyLines is how many each rank needs for their costs to even out.
	manyLines = 8
)

// wholeLines returns which lines go to one rank with all their folds. left has the folds that each still needs.
func (e *experiment[Y]) wholeLines(left [][]int, shares []sharing, ranks int) []bool {
	whole := make([]bool, len(left))
	var optional []int
	for l, s := range shares {
		if whole[l] = s == shareFactor; s == shareKernelValues && len(left[l]) > 0 {
			optional = append(optional, l)
		}
	}
	if x, ok := e.data.Set.(points.Vectors); ok && points.Stored(x) < costlyValues*len(e.y) && len(optional) < manyLines*ranks {
		return whole
	}
	for _, l := range optional[:len(optional)/ranks*ranks] {
		whole[l] = true
	}
	return whole
}

// unitsOf returns what one of some ranks is to fit. Folds go to the ranks in turn. Whole lines go
// there and back again, which evens out a cost that rises or falls along the grid.
func (e *experiment[Y]) unitsOf(rank, ranks int, left [][]int, shares []sharing) (own []unit) {
	var lineTurn, foldTurn int
	for l, whole := range e.wholeLines(left, shares, ranks) {
		var taken []int
		if whole && len(left[l]) > 0 {
			if min(lineTurn, 2*ranks-1-lineTurn) == rank {
				taken = left[l]
			}
			lineTurn = (lineTurn + 1) % (2 * ranks)
		} else {
			for _, f := range left[l] {
				if foldTurn == rank {
					taken = append(taken, f)
				}
				foldTurn = (foldTurn + 1) % ranks
			}
		}
		size := max(len(taken), 1)
		if shares[l] == shareNothing {
			size = 1
		}
		for folds := range slices.Chunk(taken, size) {
			own = append(own, unit{l, folds})
		}
	}
	return own
}
