package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset/internal/parse"
	"github.com/mercer-go/mercer/dataset/internal/scan"
	"github.com/mercer-go/mercer/internal/points"
)

// filledRows returns the rows that XY gives.
func (d *Data) filledRows() []int {
	return slices.DeleteFunc(points.Range(0, d.Len()), func(i int) bool { return d.IsEmpty(i) || d.coded[i] })
}

// complete is Matrix for some rows, in which no value may be missing.
func (d *Data) complete(rows, columns []int) (*mat.Dense, error) {
	x, err := d.Matrix(columns)
	if err != nil {
		return nil, err
	}
	if some, err := d.rows.Any(len(rows) > 0); err != nil || !some {
		return nil, cmp.Or(err, parse.NoRows(d.frame.File))
	}
	if len(rows) < d.Len() {
		x = matrix(points.Subset(points.FromMatrix(x), rows).(*points.Dense))
	}
	if k := points.FirstNonFinite(x.RawMatrix().Data); k >= 0 {
		i, j := rows[k/len(columns)], columns[k%len(columns)]
		err = d.frame.CellPosition(i, j).Errorf("column %s has a missing value: fill it in or drop the row", scan.Quote(d.frame.Columns[j].Name))
	}
	if err = d.rows.FirstError(err); err != nil {
		return nil, err
	}
	return x, nil
}

// XY returns the last column as targets, with the Points or else the other
// columns as a *mat.Dense. It leaves out empty rows, and those whose target is a code that
// Notes says was read as missing. Every other cell must be a number: package
// pipeline deals with text and missing values. Of the columns that lie Apart, only the last is used.
// If the file has Weights, x comes [WithWeights]. A rank's part of the rows comes as a [Share].
func (d *Data) XY() (x Points, y []float64, err error) {
	rows, last := d.filledRows(), len(d.frame.Columns)-1
	target, targetErr := d.complete(rows, []int{last})
	if x = d.Points; x == nil {
		if last == 0 {
			return nil, nil, fmt.Errorf("%s: there is one column, so no features: if there should be more, name the separator (--separator)", d.frame.File)
		}
		features := min(last, last+1-d.Apart)
		if x, err = d.complete(rows, points.Range(0, features)); len(rows) == 0 { // gonum's empty matrix has no width
			x = points.NewDense(0, features)
		}
	} else if len(rows) < d.Len() {
		x, err = Subset(x, rows)
	}
	if err := errors.Join(err, targetErr); err != nil {
		return nil, nil, err
	}
	if d.Weights != nil {
		x = WithWeights(x, points.Take(d.Weights, rows))
	}
	if d.rows.Group != nil {
		x = Share(x)
	}
	return x, target.RawMatrix().Data, nil
}

// XLabels is XY for a classifier, whose labels must be whole numbers.
func (d *Data) XLabels() (x Points, labels []int, err error) {
	x, y, err := d.XY()
	if err != nil {
		return nil, nil, err
	}
	labels = make([]int, len(y))
	for i, v := range y {
		if v != math.Trunc(v) || math.Abs(v) > math.MaxInt32 {
			err = d.frame.CellPosition(d.filledRows()[i], len(d.frame.Columns)-1).Errorf("the label %v is not a whole number between ±%d", v, math.MaxInt32)
			break
		}
		labels[i] = int(v)
	}
	if err = d.rows.FirstError(err); err != nil {
		return nil, nil, err
	}
	return x, labels, nil
}

// Precomputed returns the rows as kernel values, for use with kernels.Precomputed:
// the given columns of a table, or else the Points of a file in LIBSVM's layout
// "label 0:i 1:k(z,x₁) 2:k(z,x₂) …", where i numbers a training point from 1.
func (d *Data) Precomputed(columns []int) (Points, error) {
	if d.Format == Table {
		k, err := d.complete(points.Range(0, d.Len()), columns)
		if err != nil {
			return nil, err
		}
		return Precomputed(k, nil), nil
	}
	if d.ZeroBased != Yes {
		return nil, fmt.Errorf("%s: a precomputed kernel is a table, or a LIBSVM file whose rows begin with 0:i", d.frame.File)
	}
	all, err := points.Expand(d.frame.Points)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", d.frame.File, err)
	}
	p := &points.Precomputed{K: all.Slice(0, all.Rows, min(1, all.Cols), all.Cols), Column: make([]int, all.Rows)}
	for i := range p.Column {
		if index, _ := d.frame.Points.(*points.Sparse).Row(i); len(index) != all.Cols || all.Cols < 2 {
			return nil, d.frame.Position(i).Errorf("a row of a precomputed kernel needs 0:i and every kernel value, zeros too")
		}
	}
	for i := range p.Column {
		serial := all.Row(i)[0]
		if serial != math.Trunc(serial) || serial < 1 || serial > float64(p.K.Cols) {
			p.Column = nil // test rows may be numbered in any way
			break
		}
		p.Column[i] = int(serial) - 1
	}
	return p, nil
}
