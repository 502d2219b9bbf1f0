package pipeline

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/datafile"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers"
)

// namedTargets returns Target or Targets, as they were given.
func (r Recipe) namedTargets() []string {
	if r.Target != "" {
		return []string{r.Target}
	}
	return r.Targets
}

// targetsIn returns the names of the targets. A Target with commas is a list, unless d has a column of that name.
// If none is named, they are the last that d keeps apart from its features, unless that has another use.
func (r Recipe) targetsIn(d *dataset.Data) []string {
	names := r.namedTargets()
	if _, err := d.Column(r.Target); err != nil && strings.Contains(r.Target, ",") {
		names = strings.Split(r.Target, ",")
	}
	all, used := d.Names(), slices.Concat(r.Features, r.Ignore, []string{r.Weights, r.Groups, r.NoiseColumn})
	for j := len(all) - 1; len(names) == 0 && j >= len(all)-d.Apart; j-- {
		name := all[j]
		if list, _, ok := datafile.Item(name); ok {
			name = list
		}
		isUsed := func(other string) bool {
			columns, _ := d.Columns(other)
			return slices.Contains(columns, j)
		}
		if !slices.ContainsFunc(used, isUsed) && (name == all[j] || r.Solver.supervised()) {
			names = []string{name}
		}
	}
	return spellOut(d, names)
}

// checkTargets says why the recipe cannot fit the named targets.
func (r Recipe) checkTargets(names []string) error {
	switch {
	case r.Target != "" && len(r.Targets) > 0:
		return badSetting("target", "a recipe has a Target or Targets, not both (--target)")
	case slices.Contains(names, ""):
		return badSetting("target", "one of the targets has no name (--target)")
	case len(names) < 2:
	case r.Solver != GP && r.Solver != KRR:
		return badSetting("target", "%s takes one target, and %s are several (--target): fit each by itself, or use gp or krr", r.Solver, listed(names))
	case r.NoiseColumn != "":
		return badSetting("noise-column", "a noise column is in the units of one target (--noise-column), and there are several: fit each by itself")
	}
	return nil
}

// targetColumns returns the columns of the targets, in the order of the answers.
func (l *layout) targetColumns() []int {
	if l.targetOrder != nil {
		return l.targetOrder
	}
	return l.having(func(r role) bool { return r == targetRole })
}

// several returns the names of the targets, or nil unless there are several.
func (l *layout) several() []string {
	if l.targetOrder == nil {
		return nil
	}
	return points.Take(l.names, l.targetOrder)
}

// refuseSeveral returns the error of a task that has one target, if there are more.
func (l *layout) refuseSeveral(task string) error {
	if l.targetOrder == nil {
		return nil
	}
	return fmt.Errorf("%s goes by one target's score, and there are several (%s): fit one at a time (--target)", task, listed(l.several()))
}

// readTargets reads a regression's targets, and drops the rows that lack any.
func (p *Problem) readTargets(d *dataset.Data, columns []int) error {
	all, faults := make([][]float64, len(columns)), make([]error, len(columns))
	for t, j := range columns {
		all[t], faults[t] = p.readTarget(d, j)
	}
	if err := datafile.JoinErrors(faults); err != nil {
		return err
	}
	err := p.keep(d, func(i int) bool { return slices.ContainsFunc(all, func(y []float64) bool { return math.IsNaN(y[i]) }) })
	for t, y := range all {
		all[t] = points.Take(y, p.rows)
	}
	p.targets, p.furtherTargets = all[0], all[1:]
	return err
}

func (p *Problem) readTarget(d *dataset.Data, column int) ([]float64, error) {
	y, err := d.Numbers(column)
	if err != nil && d.IsText(column) {
		return nil, fmt.Errorf("%s: the target, column %q, is text, and %s predicts numbers: name another (--target), or classify it with svc", d.Where(0), d.Names()[column], p.recipe.Solver)
	}
	if i := slices.IndexFunc(y, func(v float64) bool { return v <= 0 }); i >= 0 && p.recipe.LogTarget {
		return nil, fmt.Errorf("%s: the target, column %q, is %v, which has no logarithm (--log-target): drop the row, add a constant to the column, or fit it as it is", d.Where(i), d.Names()[column], y[i])
	}
	return y, err
}

func (p *Problem) allTargets() [][]float64 {
	return append([][]float64{p.targets}, p.furtherTargets...)
}

func (s *stage) allTargets() [][]float64 {
	return append([][]float64{s.targets}, s.furtherTargets...)
}

// transformTargets gives the stage its targets as the solver is to fit them, by what its training rows teach.
func (p *Problem) transformTargets(s *stage) error {
	var (
		all        [][]float64
		transforms []transform
	)
	for _, z := range p.allTargets() {
		t := transform{log: p.recipe.LogTarget}
		if t.log {
			z = logsOf(z)
		}
		low, high := p.extremes(z)
		mean, spread, err := moments(p.share.Group, z, p.weightsOf(s.train))
		if err != nil {
			return err
		}
		if p.recipe.Solver == GP && p.textbook || low == high || !(spread > 0) {
			spread = 1
		}
		if p.centres() {
			t.offset, z = mean, slices.Clone(z)
			floats.AddConst(-mean, z)
		}
		if len(p.furtherTargets) == 0 {
			s.spread = spread
		} else if p.centres() { // so that one kernel and one noise suit them all
			t.spread = spread
			floats.Scale(1/spread, z)
		}
		all, transforms = append(all, z), append(transforms, t)
	}
	s.targets, s.furtherTargets = all[0], all[1:]
	s.encoder.target, s.encoder.furtherTargets = transforms[0], transforms[1:]
	return nil
}

// targetColumns is a matrix with a column for each target. Unlike gonum's, it keeps its width on a rank that has no rows.
type targetColumns [][]float64

func (y targetColumns) Dims() (r, c int)    { return len(y[0]), len(y) }
func (y targetColumns) At(i, t int) float64 { return y[t][i] }
func (y targetColumns) T() mat.Matrix       { return mat.Transpose{Matrix: y} }

// fitSeveral is the fit of a stage with several targets, whose solver is a GP or a KRR.
func (s *stage) fitSeveral(ctx context.Context) (solvers.Model, error) {
	x, err := s.trained(ctx)
	if err != nil {
		return nil, err
	}
	y := targetColumns(s.allTargets())
	for t := 0; t < len(y) && s.train != nil; t++ {
		y[t] = points.Take(y[t], s.train)
	}
	if gp, ok := s.solver.(solvers.GP); ok {
		return gp.FitMulti(ctx, x, y)
	}
	return s.solver.(solvers.KRR).FitMulti(ctx, x, y)
}

// addTarget appends the answer for one of several targets. The first also stands for the whole.
func (a *Answer) addTarget(one Answer) {
	if one.Filled, one.Unseen = a.Filled, a.Unseen; a.Values == nil {
		*a = one
	}
	a.Values, a.PerTarget = append(a.Values, one.Value), append(a.PerTarget, one)
}

// Target returns the answer for target t of [Info.Targets], or a itself if the model has only one.
func (a Answer) Target(t int) Answer {
	if a.PerTarget == nil {
		return a
	}
	return a.PerTarget[t]
}

// Target returns the batch that has the answers and the file's own values
// for target t of [Info.Targets] alone, or b itself if the model has only one.
func (b *Batch) Target(t int) *Batch {
	if b.everyTarget == nil {
		return b
	}
	one := *b
	one.Answers, one.Targets, one.everyTarget = make([]Answer, len(b.Answers)), b.everyTarget[t], nil
	for i := range b.Answers {
		one.Answers[i] = b.Answers[i].Target(t)
	}
	return &one
}
