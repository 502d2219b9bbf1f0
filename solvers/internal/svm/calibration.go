package svm

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/calibrate"
	"github.com/mercer-go/mercer/solvers/internal/smo"
)

// CalibrationFolds is LIBSVM's.
const CalibrationFolds = 5

// Calibration fits a sigmoid to each machine's cross-validated decision values (Platt 1999).
type Calibration struct {
	fold     []int     // of each point
	weights  []float64 // of each point, without its class's, or nil for ones
	Sigmoids []calibrate.Sigmoid
}

// inEveryFold marks a point that is never held out.
const inEveryFold = -1

// NewCalibration deals each class evenly to the folds, with the copies of a point
// together. The order of the rows does not change the deal.
func NewCalibration(ctx context.Context, sample *Sample, data points.Annotated, seed uint64) (*Calibration, error) {
	c := &Calibration{fold: make([]int, len(sample.class)), weights: data.Weights, Sigmoids: make([]calibrate.Sigmoid, sample.Machines)}
	keys, err := points.Keys(ctx, data.Set, seed)
	if err != nil {
		return nil, err
	}
	twin, _, err := points.Twins(ctx, data.Set)
	if err != nil {
		return nil, err
	}
	dealt := map[int]int{} // the fold of each set of copies
	for _, members := range sample.members {
		order := slices.Clone(members)
		if err := points.Sort(ctx, slices.SortStableFunc, order, func(a, b int) int { return cmp.Compare(keys[a], keys[b]) }); err != nil {
			return nil, err
		}
		if err := points.Walk(ctx, data.Set, len(order), func(k int) {
			row := order[k]
			if _, ok := dealt[twin[row]]; !ok {
				dealt[twin[row]] = len(dealt) % CalibrationFolds
			}
			c.fold[row] = dealt[twin[row]]
		}); err != nil {
			return nil, err
		}
		// Every fold must train on every class, so a class of one point is judged as a training point.
		if !slices.ContainsFunc(members, func(row int) bool { return c.fold[row] != c.fold[members[0]] }) {
			for _, row := range members {
				c.fold[row] = inEveryFold
			}
		}
	}
	return c, nil
}

// tasks yields a task for each fold of a machine's problem. The last to finish
// fits the sigmoid. It returns false once yield has.
func (c *Calibration) tasks(ctx context.Context, machine int, whole *binary, yield func(Task) bool) bool {
	samples := make([]calibrate.Sample, len(whole.rows))
	var done atomic.Int32
	for fold := range CalibrationFolds {
		part := *whole
		part.weight, part.isFold = slices.Clone(whole.weight), true
		var judged []int
		for i, row := range whole.rows {
			if c.fold[row] == fold {
				part.weight[i], judged = 0, append(judged, i)
			} else if c.fold[row] == inEveryFold && fold == 0 {
				judged = append(judged, i)
			}
		}
		keep := func(m *smo.Machine) Result {
			decisions := make([]float64, len(judged))
			for k := 0; k < len(judged) && m.Err == nil; k++ { // or else w = 0, which favours neither side
				decisions[k] = m.Decision(judged[k])
			}
			return Result{Decisions: decisions}
		}
		if !yield(part.task(keep, func(_ int, r Result) {
			for k, i := range judged {
				samples[i] = calibrate.Sample{Decision: r.Decisions[k], Positive: whole.sign[i] > 0, Weight: 1}
				if c.weights != nil {
					samples[i].Weight = c.weights[whole.rows[i]]
				}
			}
			if done.Add(1) == CalibrationFolds {
				c.Sigmoids[machine] = calibrate.FitSigmoid(ctx, samples)
			}
		})) {
			return false
		}
	}
	return true
}
