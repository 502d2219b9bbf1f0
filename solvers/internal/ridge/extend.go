package ridge

import (
	"cmp"
	"context"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// panelRows is the height of the panels in which a factor is copied or inverted:
// enough for matrix products to reach their rate.
const panelRows = 256

// tailShare bounds a factor's tail, beside its shared rows. Each extension copies the tail, and one that passes this copies all.
const tailShare = 1.0 / 8

// Shares reports whether an extension of f to n rows would share f's, and not copy them.
func (f *Factor) Shares(n int) bool {
	head, _ := f.L.Dims()
	return float64(n-head) <= tailShare*float64(head)
}

// Extend returns the factor of A, given that of A's leading rows and columns, which it shares.
// It takes O(n²) operations for each further row, and keeps the old jitter.
func (s *System) Extend(ctx context.Context, old *Factor) (_ *Factor, err error) {
	k, err := s.Points(ctx, old.Precision)
	if err != nil {
		return nil, err
	}
	m, n := old.Len(), len(s.Shift)
	head, _ := old.L.Dims()
	shared := head
	if !old.Shares(n) {
		shared = 0
	}
	own, err := s.Job.Backend.NewMatrix(n-shared, n, old.Precision)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			own.Free()
		}
	}()
	f := &Factor{Backend: s.Job.Backend, Precision: old.Precision, L: old.L, tail: own, Jitter: old.Jitter}
	if shared == 0 {
		f.L, f.tail, err = own, nil, copyLower(ctx, own, old.L)
	}
	if old.tail != nil && err == nil {
		err = copyLower(ctx, own.Slice(head-shared, m-shared, 0, m), old.tail)
	}
	if err != nil {
		return nil, err
	}
	added := own.Slice(m-shared, n-shared, 0, n)
	if err := cmp.Or(k.Fill(ctx, added, points.Range(m, n)), added.Slice(0, n-m, m, n).AddDiagonal(s.Shift[m:])); err != nil {
		return nil, err
	}
	if err := old.substitute(ctx, added.Slice(0, n-m, 0, m), compute.NoTrans); err != nil {
		return nil, err
	}
	if err := f.factorRows(ctx, added, old.LogDet); err != nil {
		return nil, err
	}
	return f, nil
}

// copyLower copies the last rows of a triangular matrix to the top left of dst.
func copyLower(ctx context.Context, dst, src compute.Matrix) error {
	rows, n := src.Dims()
	buffer := points.NewDense(min(panelRows, rows), n)
	for i0 := 0; i0 < rows; i0 += panelRows {
		if err := ctx.Err(); err != nil {
			return err
		}
		i1 := min(i0+panelRows, rows)
		width := n - rows + i1
		panel := buffer.Slice(0, i1-i0, 0, width)
		if err := src.Slice(i0, i1, 0, width).Read(panel); err != nil {
			return err
		}
		if err := dst.Slice(i0, i1, 0, width).Write(panel); err != nil {
			return err
		}
	}
	return nil
}

// substitute is [compute.Matrix.Solve] with the whole factor, which is [L 0; B C] if it has the tail [B C].
func (f *Factor) substitute(ctx context.Context, v compute.Matrix, op compute.Transpose) error {
	if f.tail == nil {
		return v.Solve(ctx, f.L, op)
	}
	rows, n := v.Dims()
	head, _ := f.L.Dims()
	b, c := f.tail.Slice(0, n-head, 0, head), f.tail.Slice(0, n-head, head, n)
	first, last := v.Slice(0, rows, 0, head), v.Slice(0, rows, head, n)
	if op == compute.NoTrans {
		return cmp.Or(first.Solve(ctx, f.L, op), last.Mul(ctx, -1, first, compute.NoTrans, b, compute.Trans, 1), last.Solve(ctx, c, op))
	}
	return cmp.Or(last.Solve(ctx, c, op), first.Mul(ctx, -1, last, compute.NoTrans, b, compute.NoTrans, 1), first.Solve(ctx, f.L, op))
}

// corner returns a view of the rows and columns from i0 on, for substitute.
func (f *Factor) corner(i0 int) *Factor {
	head, _ := f.L.Dims()
	n := f.Len()
	switch {
	case f.tail == nil:
		return &Factor{L: f.L.Slice(i0, n, i0, n)}
	case i0 >= head:
		return &Factor{L: f.tail.Slice(i0-head, n-head, i0, n)}
	}
	return &Factor{L: f.L.Slice(i0, head, i0, head), tail: f.tail.Slice(0, n-head, i0, n)}
}
