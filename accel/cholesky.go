package accel

import (
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
)

// PivotError reports a matrix that is not positive definite in the precision used.
type PivotError struct {
	Pivot int // the first pivot, from 0, that was not positive
}

func (e *PivotError) Error() string {
	return fmt.Sprintf("matrix is not positive definite: pivot %d is not positive; add to the diagonal if it is only semi-definite", e.Pivot)
}

// Cholesky returns the lower triangular L with A = L·Lᵀ, or a [*PivotError].
// a is not changed. gonum's [mat.Cholesky.SetFromU] takes L.TTri().
func Cholesky(ctx context.Context, a mat.Symmetric, o Options) (*mat.TriDense, error) {
	if dense, ok := a.(*mat.SymDense); a == nil || ok && dense == nil || a.SymmetricDim() == 0 {
		return nil, errors.New("the matrix is empty")
	}
	l, err := o.finish(func(r job.Request) (*points.Dense, error) { return factor(ctx, r, a) })
	if err != nil {
		return nil, err
	}
	return mat.NewTriDense(l.Rows, mat.Lower, l.Data), nil
}

func factor(ctx context.Context, r job.Request, a mat.Symmetric) (*points.Dense, error) {
	n := a.SymmetricDim()
	j, l, err := start(job.Input{Request: r, Data: job.Data{N: n}}, n, n, job.Method{Cost: job.Cost{Flops: math.Pow(float64(n), 3) / 3}, Work: compute.MatrixWork})
	if err != nil {
		return nil, err
	}
	copyLower(ctx, l, a)
	for i := 0; i < n && ctx.Err() == nil; i++ {
		if j := points.FirstNonFinite(l.Row(i)[:i+1]); j >= 0 {
			return nil, fmt.Errorf("entry (%d,%d) is %v: the matrix must be finite", j, i, l.Row(i)[j])
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	err = compute.Modify(j.Backend, j.Precision(), l, func(m compute.Matrix) error { return m.Cholesky(ctx) })
	if pivot, ok := errors.AsType[*compute.PivotError](err); ok {
		return nil, &PivotError{pivot.Pivot}
	}
	if err != nil {
		return nil, err
	}
	for i := range n {
		clear(l.Row(i)[i+1:])
	}
	return l, nil
}

// copyLower sets the lower triangle of dst to that of a, unless ctx ends. gonum stores the
// upper one, so the copy goes by strips narrow enough to stay in cache.
func copyLower(ctx context.Context, dst *points.Dense, a mat.Symmetric) {
	const strip = 16
	var upper blas64.Symmetric
	if dense, ok := a.(*mat.SymDense); ok {
		upper = dense.RawSymmetric()
	}
	for j0 := 0; j0 < dst.Rows && ctx.Err() == nil; j0 += strip {
		for i := j0; i < dst.Rows; i++ {
			row := dst.Row(i)[j0:min(j0+strip, i+1)]
			for j := range row {
				if upper.Data != nil {
					row[j] = upper.Data[(j0+j)*upper.Stride+i]
				} else {
					row[j] = a.At(j0+j, i)
				}
			}
		}
	}
}
