package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/memory"
	"github.com/mercer-go/mercer/internal/points"
)

// encoder turns inputs into the points that a solver takes. It holds all that
// is learned from the training rows before the solver sees them.
type encoder struct {
	features       []feature
	scaling        points.Scaling // over the encoded columns; empty for none
	target         transform      // of a regression
	furtherTargets []transform    // those after the first of several
	meanNoise      *float64       // of the rows' own noise variances, if they had any
}

// feature is one column of a table, which becomes one number or, if it has
// categories, an indicator for each.
type feature struct {
	name       string
	date       bool // its numbers are days since 1970
	categories vocabulary
	fill       float64 // for a missing cell: a number, or the place of a category
	low, high  float64 // the range of a number in training
}

// anyNumber returns a feature whose range is not known, so that no value of it looks like a code for a missing one.
func anyNumber(name string) feature { return feature{name: name, low: math.Inf(-1), high: math.Inf(1)} }

// mayBeTruth reports whether a number may stand for true and false: training had it from 0 to 1, or its range is not known.
func (f *feature) mayBeTruth() bool { return f.low == 0 && f.high == 1 || math.IsInf(f.high, 1) }

func (f *feature) categorical() bool { return len(f.categories.words) > 0 }

func (f *feature) width() int { return max(len(f.categories.words), 1) }

func (e *encoder) width() int {
	width := 0
	for j := range e.features {
		width += e.features[j].width()
	}
	return width
}

// learnFeatures finds the categories and fills of a table from the rows of positive weight.
func learnFeatures(ctx context.Context, g *cluster.Group, l *layout, in inputs, weights []float64) ([]feature, error) {
	if in.set != nil {
		return nil, nil
	}
	means, totals := make([]float64, in.numbers.Cols), make([]float64, in.numbers.Cols)
	lows, highs := slices.Repeat([]float64{math.Inf(1)}, len(means)), slices.Repeat([]float64{math.Inf(-1)}, len(means))
	if err := points.Walk(ctx, in.numbers, len(weights), func(i int) {
		w := weights[i]
		if w == 0 {
			return
		}
		for j, v := range in.numbers.Row(i) {
			if !math.IsNaN(v) {
				totals[j] += w
				share := w / totals[j]
				means[j] += v*share - means[j]*share
				if v < lows[j] || v > highs[j] {
					lows[j], highs[j] = min(lows[j], v), max(highs[j], v)
				}
			}
		}
	}); err != nil {
		return nil, err
	}
	if err := poolFills(g, means, totals, lows, highs); err != nil {
		return nil, err
	}
	var features []feature
	columns, k := in.categories, 0
	for _, j := range l.having(isFeature) {
		f := feature{name: l.names[j], date: l.roles[j] == dateRole}
		if l.roles[j] == categoryRole {
			if err := cmp.Or(ctx.Err(), f.learnCategories(g, columns[0], weights, l.isVerbatim(j))); err != nil {
				return nil, err
			}
			columns = columns[1:]
		} else {
			f.fill, f.low, f.high = means[k], lows[k], highs[k]
			k++
		}
		features = append(features, f)
	}
	return features, nil
}

// poolFills overwrites a rank's means and ranges with those of all the ranks. totals has the weight behind each mean.
func poolFills(g *cluster.Group, means, totals, lows, highs []float64) error {
	if g == nil {
		return nil
	}
	all, err := cluster.Concat(g, slices.Concat(means, totals, lows, highs))
	d := len(means)
	clear(means)
	clear(totals)
	for ; len(all) > 0; all = all[4*d:] {
		for j := range d {
			if mean, weight := all[j], all[d+j]; weight > 0 {
				totals[j] += weight
				share := weight / totals[j]
				means[j] += mean*share - means[j]*share
				lows[j], highs[j] = min(lows[j], all[2*d+j]), max(highs[j], all[3*d+j])
			}
		}
	}
	return err
}

// learnCategories finds the categories of a column, and the place of the commonest. If cells
// are missing, "" is a category too, since that they are may say as much as a value would.
func (f *feature) learnCategories(g *cluster.Group, cells []string, weights []float64, verbatim bool) error {
	var trained []string
	for i, cell := range cells {
		if weights[i] > 0 {
			trained = append(trained, cell)
		}
	}
	census, err := g.Census(trained)
	if err != nil {
		return err
	}
	v := learnVocabulary(census, verbatim)
	totals := make([]float64, max(len(v.words), 1))
	for i, cell := range cells {
		if k := v.find(cell); k >= 0 {
			totals[k] += weights[i]
		}
	}
	if census.Counts[""] > 0 {
		v = newVocabulary(append(v.words, ""), verbatim)
	}
	err = g.Sum(totals)
	f.categories, f.fill = v, float64(floats.MaxIdx(totals))
	return err
}

// learnScaling fits the scaling to unscaled points. It only centres the features whose units are kept.
func (e *encoder) learnScaling(ctx context.Context, g *cluster.Group, x points.Set, weights []float64, scale Scale, keptUnits []bool) (err error) {
	switch x := (points.Annotated{Set: x, Weights: weights}); scale {
	case Standard:
		e.scaling, err = points.StandardScaling(ctx, g, x)
	case Range:
		e.scaling, err = points.RangeScaling(ctx, g, x)
	}
	if err != nil {
		return fmt.Errorf("cannot scale the features (--scale): %w", err)
	}
	for j := range e.scaling.Scale {
		if keptUnits[j] {
			e.scaling.Scale[j] = 1
		}
	}
	first := 0
	for _, f := range e.features {
		for k := first; k < first+len(f.categories.words) && e.scales(); k++ {
			e.scaling.Center[k], e.scaling.Scale[k] = 0, 1
		}
		first += f.width()
	}
	return nil
}

func (e *encoder) transforms() []transform { return append([]transform{e.target}, e.furtherTargets...) }

func (e *encoder) scales() bool { return len(e.scaling.Scale) > 0 }

// encode returns the points for some inputs, and marks the answers as expand does.
func (e *encoder) encode(ctx context.Context, in inputs, answers []Answer) (points.Set, error) {
	x, err := e.expand(ctx, in, answers)
	if err != nil {
		return nil, err
	}
	return e.scale(ctx, x)
}

func (e *encoder) scale(ctx context.Context, x points.Set) (points.Set, error) {
	if !e.scales() {
		return x, nil
	}
	scaled, err := e.scaling.Apply(ctx, x)
	if err != nil {
		return nil, err
	}
	return scaled, nil
}

// expand fills missing cells and replaces categories by indicators. Unless answers
// is nil, it has one for each row, whose Filled and Unseen are set.
func (e *encoder) expand(ctx context.Context, in inputs, answers []Answer) (points.Set, error) {
	if in.set != nil {
		return in.set, nil
	}
	if e.features == nil { // a table, for a model of another format
		if k := points.FirstNonFinite(in.numbers.Data); k >= 0 {
			return nil, fmt.Errorf("feature %d has a missing value, and a model that was not fitted to a table has nothing to fill it with", k%in.numbers.Cols+1)
		}
		return in.numbers, nil
	}
	if in.categories == nil && points.FirstNonFinite(in.numbers.Data) < 0 {
		return in.numbers, nil
	}
	n, width := in.numbers.Rows, e.width()
	if err := memory.Require(8 * float64(n) * float64(width)); err != nil && in.categories != nil {
		return nil, fmt.Errorf("with an indicator for each category, %d rows have %d features, which %w: leave out columns with many categories (--ignore)", n, width, err)
	} else if err != nil {
		return nil, fmt.Errorf("filling the gaps of %d rows %w: use fewer rows", n, err)
	}
	x := points.NewDense(n, width)
	return x, points.Walk(ctx, x, n, func(i int) {
		row, numbers, columns := x.Row(i), in.numbers.Row(i), in.categories
		for j := range e.features {
			f := &e.features[j]
			var filled, unseen bool
			if f.categorical() {
				filled, unseen = f.indicate(row, columns[0][i])
				columns = columns[1:]
			} else if row[0], numbers = numbers[0], numbers[1:]; math.IsNaN(row[0]) {
				row[0], filled = f.fill, true
			}
			if filled && answers != nil {
				answers[i].Filled = append(answers[i].Filled, f.name)
			} else if unseen && answers != nil {
				answers[i].Unseen = append(answers[i].Unseen, f.name)
			}
			row = row[f.width():]
		}
	})
}

// indicate sets the indicator of the cell's category, if it has one.
func (f *feature) indicate(indicators []float64, cell string) (filled, unseen bool) {
	switch k := f.categories.find(cell); {
	case k >= 0:
		indicators[k] = 1
	case cell == "":
		indicators[int(f.fill)], filled = 1, true
	default:
		unseen = true
	}
	return filled, unseen
}
