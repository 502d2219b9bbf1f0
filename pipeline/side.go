package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
)

// isSideFile reports whether a recipe's Weights, Groups or NoiseColumn names a file: beside NumPy's
// arrays if no column has that name, and always beside data that are not a table.
func isSideFile(d *dataset.Data, name string) bool {
	_, err := d.Column(name)
	return d.Format != dataset.Table || err != nil && (d.Reading.Format == dataset.NPY || d.Reading.Format == dataset.NPZ)
}

// sideColumn is a recipe's Weights, Groups or NoiseColumn: a column of a table, or a file of one column, which every rank reads whole.
type sideColumn struct {
	*dataset.Data
	column int
	first  int // the row that goes with this rank's first
}

func (s sideColumn) where(row int) string { return s.Where(s.first + row) }

// side finds the column that a flag names.
func (p *Problem) side(ctx context.Context, d *dataset.Data, flag, name string) (s sideColumn, err error) {
	if s.Data = d; isSideFile(d, name) {
		s.Data, err = dataset.ReadOptions{Format: dataset.Table, Header: dataset.No, Footer: new(0), NotMissing: p.recipe.Reading.NotMissing}.Read(ctx, name)
		first, total, _ := d.Place()
		if s.first = first; err == nil && (s.Len() != total || len(s.Names()) != 1) {
			err = fmt.Errorf("%s must have one value on a line, for each of the %d rows of data", name, total)
		}
	} else {
		s.column, err = d.Column(name)
	}
	if err != nil {
		return s, fmt.Errorf("%w (--%s)", err, flag)
	}
	return s, nil
}

// sideNumbers returns the numbers of the side column that a flag names, for the rows that train, and where they were read.
func (p *Problem) sideNumbers(ctx context.Context, d *dataset.Data, flag, name string) (values []float64, source sideColumn, err error) {
	if source, err = p.side(ctx, d, flag, name); err != nil {
		return nil, source, err
	}
	all, err := source.Numbers(source.column)
	if err != nil {
		return nil, source, err
	}
	return points.Take(all[source.first:], p.rows), source, nil
}

func (p *Problem) readWeights(ctx context.Context, d *dataset.Data) error {
	if p.recipe.Weights == "" && d.Weights == nil && !slices.ContainsFunc(p.rows, d.IsEmpty) {
		return nil
	}
	p.weights = p.weightsOf(nil)
	source := sideColumn{Data: d}
	if p.recipe.Weights != "" {
		var err error
		if p.weights, source, err = p.sideNumbers(ctx, d, "weights", p.recipe.Weights); err != nil {
			return err
		}
	}
	if d.Weights != nil {
		if first := slices.IndexFunc(d.Weights, func(w float64) bool { return w != 1 }); !slices.Contains(takes[p.recipe.Solver], "weights") {
			return fmt.Errorf("%s: the row has a weight, and %s takes none: remove the weights from the file, or use another solver", p.whereFirst(d, first), p.recipe.Solver)
		}
		floats.Mul(p.weights, points.Take(d.Weights, p.rows))
		p.notes = append(p.notes, "the rows are weighted as the file says")
	}
	for i, row := range p.rows {
		if d.IsEmpty(row) { // which only a solver without a target still has
			p.weights[i] = 0
		}
	}
	if i := slices.IndexFunc(p.weights, func(w float64) bool { return math.IsNaN(w) || w < 0 }); i >= 0 {
		return fmt.Errorf("%s: the weight is missing or negative", source.where(p.rows[i]))
	}
	if some, err := p.share.Any(floats.Sum(p.weights) > 0); err != nil || !some {
		return cmp.Or(err, errors.New("every weight is zero: there is nothing to fit"))
	}
	return nil
}

func (p *Problem) readGroups(ctx context.Context, d *dataset.Data) error {
	if p.recipe.Groups == "" {
		return nil
	}
	source, err := p.side(ctx, d, "groups", p.recipe.Groups)
	if err != nil {
		return err
	}
	cells, err := source.Cells(source.column)
	if err != nil {
		return err
	}
	cells = cells[source.first:][:d.Len()]
	verbatim := source.Data == d && p.layout.isVerbatim(source.column)
	err = p.blankTraining(cells, verbatim)
	census, errCensus := p.share.Census(cells)
	if err = cmp.Or(err, errCensus); err != nil {
		return err
	}
	groups := learnVocabulary(census, verbatim)
	for _, i := range p.rows {
		if cells[i] == "" {
			return fmt.Errorf("%s: the group is missing", source.where(i))
		}
		p.groups = append(p.groups, groups.find(cells[i]))
	}
	return nil
}
