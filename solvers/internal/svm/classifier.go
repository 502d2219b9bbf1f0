package svm

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/parallel"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/multiclass"
	"github.com/mercer-go/mercer/solvers/internal/smo"
)

// Classifier is a labelled training set, with the way to split it into binary machines.
type Classifier struct {
	Labels []int // of the classes, numbered as a [multiclass.Rule] has them
	Scheme multiclass.Scheme
	Nu     bool // whether ν takes the place of C
	// Machines is the number of binary machines.
	Machines int

	class     []int // of each point
	weighting multiclass.Weighting
}

// NewClassifier numbers the classes of the labels y, and requires that the budget holds their machines.
func NewClassifier(r job.Request, y []int, scheme multiclass.Scheme, w multiclass.Weighting, nu bool) (*Classifier, error) {
	const machineBytes = 512 // about what a fit keeps for a machine, however few its points
	labels, class, err := multiclass.Index(y)
	if err = cmp.Or(err, w.Check(labels)); err != nil {
		return nil, err
	}
	c := &Classifier{Labels: labels, Scheme: scheme, Nu: nu, Machines: 1, class: class, weighting: w}
	if len(labels) == 2 { // the larger label comes first, to be the positive side
		c.Scheme = multiclass.OneVsOne
		slices.Reverse(labels)
		for i := range class {
			class[i] = 1 - class[i]
		}
		return c, nil
	}
	k := float64(len(labels))
	machines, coefficients := k, k*float64(len(y))
	if scheme == multiclass.OneVsOne {
		machines = k * (k - 1) / 2
	}
	what := fmt.Sprintf("a classifier of %d classes", len(labels))
	if err := r.Require(what, machineBytes*machines+8*coefficients, "if the labels are quantities, fit a regression"); err != nil {
		return nil, err
	}
	c.Machines = int(machines)
	return c, nil
}

func (c *Classifier) sides() iter.Seq2[int, [2]int] { return c.Scheme.Machines(len(c.Labels)) }

// LayOut merges the machines' support vectors as LIBSVM does. They are grouped by class. Under one
// against one, sizes counts each group, and a vector of class i has its coefficient against class j
// in row j − 1 if j > i, and otherwise in row j. Under the other schemes each machine has a row.
func (c *Classifier) LayOut(team parallel.Team, machines []Machine) (support, sizes []int, coef *points.Dense) {
	used := make([]bool, len(c.class))
	for _, m := range machines {
		for _, row := range m.Rows {
			used[row] = true
		}
	}
	byClass := make([][]int, len(c.Labels))
	for row, class := range c.class {
		if used[row] {
			byClass[class] = append(byClass[class], row)
		}
	}
	support = slices.Concat(byClass...)
	place := make([]int, len(c.class))
	for i, row := range support {
		place[row] = i
	}
	rows := len(c.Labels)
	if c.Scheme == multiclass.OneVsOne {
		rows--
		for _, members := range byClass {
			sizes = append(sizes, len(members))
		}
	}
	coef = points.NewDense(rows, len(support))
	pairs := make([][2]int, 0, c.Machines)
	for _, sides := range c.sides() {
		pairs = append(pairs, sides)
	}
	team.Ranges(len(pairs), len(c.Labels), smo.VariableFlops/4*float64(len(coef.Data)), func(lo, hi int) {
		for t := lo; t < hi; t++ {
			for i, row := range machines[t].Rows {
				r := pairs[t][0]
				if c.Scheme == multiclass.OneVsOne && c.class[row] == r {
					r = pairs[t][1] - 1
				}
				coef.Row(r)[place[row]] = machines[t].Coefficients[i]
			}
		}
	})
	return support, sizes, coef
}

// Sample is the points that take part in a fit.
type Sample struct {
	*Classifier
	Rows    []int     // those of positive weight
	members [][]int   // the same, by class
	weight  []float64 // of every point, its class's weight included
}

// Sample weighs the given rows. weights holds those of all the points, or is nil for ones.
func (c *Classifier) Sample(rows []int, weights []float64) (*Sample, error) {
	s := &Sample{Classifier: c, members: make([][]int, len(c.Labels)), weight: make([]float64, len(c.class))}
	s.Rows, weights = Weighted(rows, weights)
	totals := make([]float64, len(c.Labels))
	for i, row := range s.Rows {
		class := c.class[row]
		s.members[class] = append(s.members[class], row)
		s.weight[row] = weights[i]
		totals[class] += weights[i]
	}
	factors, err := c.weighting.Factors(c.Labels, totals)
	if err != nil {
		return nil, err
	}
	for _, row := range s.Rows {
		s.weight[row] *= factors[c.class[row]]
	}
	return s, nil
}

// Largest returns the most variables that a machine has.
func (s *Sample) Largest() (largest int) {
	for _, sides := range s.sides() {
		largest = max(largest, (&binary{Sample: s, sides: sides}).size())
	}
	return largest
}

// Train returns each machine at a value of C or ν. If platt is not nil, it fits that too.
func (s *Sample) Train(ctx context.Context, t *Trainer, value float64, platt *Calibration) ([]Machine, error) {
	machines := make([]Machine, s.Machines)
	return machines, t.Fit(ctx, func(yield func(Task) bool) {
		for index, sides := range s.sides() {
			b := &binary{Sample: s, sides: sides}
			if platt != nil {
				b.list()
			}
			keep := func(m *smo.Machine) Result { return Result{Machine: Keep(m, b.rows)} }
			if !yield(b.task(keep, func(_ int, r Result) { machines[index] = r.Machine })) ||
				platt != nil && !platt.tasks(ctx, index, b, yield) {
				return
			}
		}
	}, value)
}
