package solvers

import (
	"context"
	"errors"
	"fmt"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// With a precomputed kernel, a support vector is only a column of the rows that a
// prediction is given. A model keeps that column, as a sparse vector with a single
// 1, and none of the training matrix, which a LIBSVM file does not have either.

func isPrecomputed(k kernels.Kernel) bool {
	_, ok := k.(kernels.Precomputed)
	return ok
}

// indicators returns a vector of the given width for each column.
func indicators(columns []int, width int) *points.Sparse {
	x := points.NewSparse(width, len(columns), len(columns))
	for _, column := range columns {
		x.Append([]int32{int32(column)}, []float64{1})
	}
	return x
}

// indicated undoes indicators. ok is false for points of any other form.
func indicated(x points.Set) (columns []int, ok bool) {
	sparse, ok := x.(*points.Sparse)
	for i := 0; ok && i < points.Len(x); i++ {
		index, _ := sparse.Row(i)
		if ok = len(index) == 1; ok {
			columns = append(columns, int(index[0]))
		}
	}
	return columns, ok
}

// supportOf returns what a model keeps of the given rows of its training set.
func supportOf(k kernels.Kernel, x points.Set, rows []int) points.Set {
	if !isPrecomputed(k) {
		return points.Subset(x, rows)
	}
	training := x.(*points.Precomputed)
	if training.Column != nil {
		rows = points.Take(training.Column, rows)
	}
	return indicators(rows, training.K.Cols)
}

// lookUp is evaluate for a precomputed kernel and validated points.
func (b vectorBlock) lookUp(ctx context.Context, z points.Set) (*points.Dense, error) {
	given, ok := z.(*points.Precomputed)
	if !ok {
		return nil, errors.New("the model's kernel is precomputed: give each point's kernel values against the training points")
	}
	m, d := given.Dims()
	if _, width := b.x.Dims(); d != width && width != points.UnknownWidth {
		return nil, fmt.Errorf("precomputed points have %d kernel values each, but there were %d training points: give one value for each, in their order", d, width)
	}
	columns, _ := indicated(b.x)
	f := points.NewDense(b.coef.Rows, m)
	for j := range m {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		k := given.K.Row(j)
		for i, column := range columns {
			if column >= d {
				return nil, fmt.Errorf("precomputed points have %d kernel values each, but training point %d is a support vector: give a value for every training point", d, column+1)
			}
			for r := range f.Rows {
				f.Row(r)[j] += b.coef.Row(r)[i] * k[column]
			}
		}
	}
	if points.FirstNonFinite(f.Data) >= 0 {
		return nil, compute.ErrOverflow
	}
	return f, nil
}
