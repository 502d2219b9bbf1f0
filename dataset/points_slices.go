package dataset

import (
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/internal/points"
)

// Rows returns a copy of rows, which are all of one length, as a matrix with a point in each row.
func Rows[T float32 | float64](rows [][]T) (*mat.Dense, error) {
	if len(rows) == 0 {
		return &mat.Dense{}, nil
	}
	d := len(rows[0])
	for i, row := range rows {
		if len(row) != d {
			return nil, fmt.Errorf("row %d (counting from 0) has %d values and row 0 has %d: give every row the same features", i, len(row), d)
		}
	}
	if d == 0 {
		return nil, errors.New("the rows have no values: give each at least one feature")
	}
	m := points.NewDense(len(rows), d)
	for i, row := range rows {
		widen(m.Row(i), row)
	}
	return matrix(m), nil
}

// Flat returns a copy of values, which hold points of d features one after another, as a
// matrix with a point in each row. [mat.NewDense] shares a []float64 instead.
func Flat[T float32 | float64](values []T, d int) (*mat.Dense, error) {
	switch {
	case d < 1:
		return nil, fmt.Errorf("a point cannot have %d features: it needs at least one", d)
	case len(values)%d != 0:
		return nil, fmt.Errorf("%d values do not make whole points of %d features: %d are left over", len(values), d, len(values)%d)
	}
	m := points.NewDense(len(values)/d, d)
	widen(m.Data, values)
	return matrix(m), nil
}

// Row returns the set of one vector. It shares a []float64, and copies a []float32.
func Row[T float32 | float64](features []T) Points {
	row, ok := any(features).([]float64)
	if !ok {
		row = make([]float64, len(features))
		widen(row, features)
	}
	return points.RowVector(row)
}

func widen[T float32 | float64](dst []float64, src []T) {
	for j, v := range src {
		dst[j] = float64(v)
	}
}
