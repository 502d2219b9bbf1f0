package compute

import (
	"context"
	"math"
	"sync"
)

// Problem is the dual that every kind of SVM reduces to (Chang and Lin 2011, §4.1):
//
//	minimise ½ αᵀQα + Linearᵀα, where Qᵢⱼ = Signᵢ·Signⱼ·k(x_Rows[i], x_Rows[j]),
//	with 0 ≤ α ≤ Upper and Signᵀα kept at its starting value.
//
// Call −Signᵢ·Gradientᵢ the optimality indicator of variable i. As in Fan, Chen and Lin (2005),
// I_up is the variables whose Signᵢ·αᵢ can rise, and I_low those where it can fall.
// m(α) is the largest indicator in I_up, M(α) the smallest in I_low, and α is optimal if m ≤ M.
//
// A backend does not change a Problem's slices.
type Problem struct {
	Rows   []int  // the point behind each variable; points may repeat or be left out
	Sign   []int8 // +1 or −1
	Linear []float64
	// Upper may be +Inf. A variable with bound 0 takes no part but still gets its
	// gradient, which is how a held-out point gets its decision value.
	Upper []float64
	// PerSign keeps Σα constant within each sign, as the ν types need.
	PerSign bool

	Alpha    []float64 // a feasible start, or nil for zeros
	Gradient []float64 // Qα + Linear at that start, or nil to have it computed

	// Tolerance is the gap at which to stop. The gap is m(α) − M(α), or with
	// PerSign the larger of the two signs' gaps, and at least 0.
	Tolerance float64
	// MaxIterations bounds the pair updates, to within one working-set round.
	MaxIterations int

	// Partial says that other ranks of a cluster hold the rest of the variables. The backend then
	// cannot end the problem or compute Gradient: set Gradient to Linear, and pass every rank's
	// starting α to Update as moves. It computes and caches kernel rows only at the points in Rows.
	// Either all the problems of a call are Partial, or none is.
	Partial bool
}

// Solution is where a Problem stopped. A variable at a bound equals it exactly.
type Solution struct {
	Alpha []float64
	// Gradient is Qα + Linear for every variable, summed in float64 from kernel
	// values in the precision of the point set.
	Gradient []float64
	// Gap is above the tolerance if the iterations ran out or no step made
	// progress, and NaN if a kernel value or the gradient overflowed.
	Gap        float64
	Iterations int
}

// Batch holds dual problems on one point set, sharing kernel rows between the
// problems of a call and between calls. It takes one call at a time.
type Batch interface {
	// Each makes the problems resident in groups, and calls drive with each group and the
	// index of its first problem. Where that is faster, groups are driven at once and in any
	// order, but a lone problem stays on the caller's goroutine. It returns an error of drive's, if there is one.
	Each(ctx context.Context, problems []Problem, drive func(first int, d Duals) error) error
	Free()
}

// Duals is a group of consecutive problems, numbered from 0, whose α and gradient are in the
// backend's memory. Its methods are the steps of a round of working-set SMO: Select, Optimize
// and Update. For Partial problems, four steps take the place of Optimize. The ranks pool their
// WorkingSets, one solves a block of those with OptimizeBlock, and all Assign the result and may Shrink.
//
// Only the goroutine that was given a Duals may use it, until drive returns. Steps that return
// nothing only queue their work on a GPU, and leave a failure or a cancellation for the next
// step that returns an error. Slices that a step returns last until the next Select.
type Duals interface {
	// Select finds the gap of each problem that has not ended, and chooses its working set.
	// A Partial problem's includes the variables at m(α) and M(α), with PerSign for each sign.
	Select()
	// Optimize changes the α of each working set, and returns each problem's status and the moves made.
	Optimize() ([]Status, []Move, error)
	// WorkingSets returns each problem's status, and the members of the working sets.
	WorkingSets() ([]Status, []Member, error)
	// OptimizeBlock takes a problem of a working set's size, with its Alpha and Gradient, one round
	// towards its Tolerance. It returns the new α, or nil after an overflow, and the pair
	// updates made. The block may be on any points, and the group does not change.
	OptimizeBlock(block Problem) (alpha []float64, iterations int, err error)
	// Assign gives members of the working sets their Alpha, exactly, so that one at a bound stays on it.
	// It ignores Gradient. The next Select favours those of them that are free.
	Assign([]Member)
	// Shrink lets the backend set aside variables that are in no violating pair, given each problem's
	// extremes over all ranks at the last Select. Select ignores them, and Update skips them.
	Shrink([]Extremes)
	// Unshrink takes those variables back, and reconstructs their gradients.
	Unshrink()
	// Update brings the gradients up to date with moves, which are in order of problem. It fetches
	// their kernel rows. A move may come from a variable that another rank holds.
	Update(moves []Move)
	// Solutions returns where the problems stand, in slices of their own. Between Update and Select it does
	// not change the course of the rounds. The gradient of a variable that shrinking has set aside is NaN.
	Solutions() ([]Solution, error)
}

// Status is how far a problem has come. Gap is the one that Select found, or NaN after an overflow.
type Status struct {
	Gap        float64
	Iterations int
	Ended      bool
}

// Move is a change in Sign·α of a variable of a problem, known by its point.
type Move struct {
	Problem, Point int
	Change         float64
}

// Member is a variable in the working set of a problem.
type Member struct {
	Problem, Variable int
	Alpha, Gradient   float64
}

// Extremes holds m(α) and M(α) for each equality constraint. With PerSign, the second is that of the sign −1.
type Extremes struct{ MaxUp, MinLow [2]float64 }

// NoExtremes returns those of no variables.
func NoExtremes() Extremes {
	return Extremes{MaxUp: [2]float64{math.Inf(-1), math.Inf(-1)}, MinLow: [2]float64{math.Inf(1), math.Inf(1)}}
}

// Gap returns the largest m(α) − M(α), and at least 0.
func (e Extremes) Gap() float64 { return max(e.MaxUp[0]-e.MinLow[0], e.MaxUp[1]-e.MinLow[1], 0) }

// A working set on a CPU starts with a block that fits the second-level cache, and grows while most of
// its variables are free. On w8a and ijcnn1 that halves the pair steps; past this size the block costs more than it saves.
const (
	FirstWorkingSet   = 384
	LargestWorkingSet = 1024
)

// NextWorkingSet returns the size of a working set after a round. It grows if that took many steps and left most of it free.
func NextWorkingSet(size, free, steps int) int {
	if 2*free > size && steps > size {
		return min(size*3/2, LargestWorkingSet)
	}
	return size
}

const (
	// InnerShare is the part of the gap that a round leaves in its block: solving
	// it further is undone when the other variables move.
	InnerShare = 0.1
	// WholeShare takes its place where the block holds every variable that could move. It is what float32 indicators resolve.
	WholeShare = 1e-4
	// FinalShare is how far below the tolerance the last rounds aim.
	FinalShare = 0.8
)

// Solve solves independent problems, none of them Partial. progress, if not nil, is
// told a problem's gap in each round that does not end it, one call at a time. Thousands of
// small problems would queue for it, so only a few report their first rounds.
func Solve(ctx context.Context, batch Batch, problems []Problem, progress func(problem int, gap float64)) ([]Solution, error) {
	const quietRounds, reportEvery = 2, 64
	var reporting sync.Mutex
	report := func(problem int, gap float64) {
		reporting.Lock()
		defer reporting.Unlock() // the caller's function may panic
		progress(problem, gap)
	}
	solutions := make([]Solution, len(problems))
	err := batch.Each(ctx, problems, func(first int, d Duals) error {
		for round, running := 0, true; running; round++ {
			d.Select()
			status, moves, err := d.Optimize()
			if err != nil {
				return err
			}
			d.Update(moves)
			running = false
			for i, s := range status {
				running = running || !s.Ended
				if !s.Ended && progress != nil && (round >= quietRounds || (first+i)%reportEvery == 0) {
					report(first+i, s.Gap)
				}
			}
		}
		group, err := d.Solutions()
		copy(solutions[first:], group)
		return err
	})
	if err != nil {
		return nil, err
	}
	return solutions, nil
}

// RowsRepay reports whether problems on n points with a linear kernel are so many that computing each
// kernel value once, by matrix products, costs less than passing over each problem's points with its weights.
func RowsRepay(problems []Problem, n int) bool {
	const valuesPerVariable = 160 // that cost as much as those passes
	variables := 0.0
	for _, p := range problems {
		variables += float64(len(p.Rows))
	}
	return len(problems) > 1 && valuesPerVariable*variables > float64(n)*float64(n)
}
