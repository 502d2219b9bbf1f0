package solvers

import (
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

// dealUnits returns the units of one of some ranks. left has the folds of each line that are still to be fitted.
//
// The folds of a line cost about the same, and lines can differ a hundredfold. So folds go to the ranks in turn,
// which gives each a like part of every line. Lines that share kernel values go whole while there is one for each rank.
func dealUnits(left [][]int, shares []sharing, rank, ranks int) (own []unit) {
	whole := 0
	for l, folds := range left {
		if len(folds) > 0 && shares[l] == shareKernelValues {
			whole++
		}
	}
	whole -= whole % ranks
	turn := 0
	for l, folds := range left {
		if len(folds) == 0 {
			continue
		}
		var taken []int
		if shares[l] == shareFactor || shares[l] == shareKernelValues && whole > 0 {
			if turn%ranks == rank {
				taken = folds
			}
			if turn++; shares[l] == shareKernelValues {
				whole--
			}
		} else {
			for _, f := range folds {
				if turn%ranks == rank {
					taken = append(taken, f)
				}
				turn++
			}
		}
		if shares[l] == shareNothing {
			for _, f := range taken {
				own = append(own, unit{l, []int{f}})
			}
		} else if taken != nil {
			own = append(own, unit{l, taken})
		}
	}
	return own
}
