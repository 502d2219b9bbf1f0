package ridge

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// Factor is the L of A + Jitter·I = L·Lᵀ. Its methods only read it.
type Factor struct {
	Backend   compute.Backend
	Precision compute.Precision
	L         compute.Matrix
	Jitter    float64
	LogDet    float64 // of L·Lᵀ

	// tail, if not nil, holds the factor's last rows. L then has only the first ones, and belongs to the factor that was extended.
	tail compute.Matrix
}

// Jitters returns what to add in turn to a diagonal of this typical size, from
// nothing up to the most that rounding can explain.
func Jitters(p compute.Precision, typical float64) []float64 {
	if !(typical > 0) {
		typical = 1
	}
	if p == compute.Float32 {
		return []float64{0, 1e-5 * typical, 1e-4 * typical, 1e-3 * typical}
	}
	return []float64{0, 1e-10 * typical, 1e-8 * typical, 1e-6 * typical}
}

// Cholesky factors the n×n symmetric matrix that fill writes, with the first of
// the jitters that makes it positive definite. It calls fill for each attempt,
// so that only one matrix is ever held.
func Cholesky(ctx context.Context, b compute.Backend, p compute.Precision, n int, jitters []float64, fill func(compute.Matrix) error) (*Factor, error) {
	l, err := b.NewMatrix(n, n, p)
	if err != nil {
		return nil, err
	}
	f := &Factor{Backend: b, Precision: p, L: l}
	for _, f.Jitter = range jitters {
		if err = fill(l); err == nil {
			err = f.factorRows(ctx, l, 0)
		}
		if !Indefinite(err) {
			break
		}
	}
	if err != nil {
		l.Free()
		return nil, err
	}
	return f, nil
}

// Indefinite reports whether err is a factorisation's failure at a pivot.
func Indefinite(err error) bool {
	var pivot *compute.PivotError
	return errors.As(err, &pivot)
}

// factorRows factors the last rows of the matrix, whose earlier columns are already those
// of L. logDet belongs to the rows before them.
func (f *Factor) factorRows(ctx context.Context, rows compute.Matrix, logDet float64) error {
	count, n := rows.Dims()
	i0 := n - count
	corner := rows.Slice(0, count, i0, n)
	before, after := make([]float64, n-i0), make([]float64, n-i0)
	if f.Jitter > 0 {
		if err := corner.AddDiagonal(slices.Repeat([]float64{f.Jitter}, n-i0)); err != nil {
			return err
		}
	}
	if err := corner.Diagonal(before); err != nil {
		return err
	}
	if points.FirstNonFinite(before) >= 0 {
		return compute.ErrOverflow
	}
	if i0 > 0 {
		if err := corner.RankK(ctx, -1, rows.Slice(0, count, 0, i0), compute.NoTrans, 1); err != nil {
			return err
		}
	}
	if err := corner.Cholesky(ctx); err != nil {
		return err
	}
	if err := corner.Diagonal(after); err != nil {
		return err
	}
	for i, l := range after {
		// A pivot that is all rounding error was positive only by chance.
		if l*l <= roundingUlps*f.Precision.Roundoff()*before[i] {
			return &compute.PivotError{Pivot: i0 + i}
		}
		logDet += 2 * math.Log(l)
	}
	f.LogDet = logDet
	return nil
}

// roundingUlps bounds the error of a pivot, in roundoffs of its diagonal entry.
const roundingUlps = 32

// Len returns the order of L.
func (f *Factor) Len() int {
	_, n := cmp.Or(f.tail, f.L).Dims()
	return n
}

// Host returns a copy of L, with zeros above its diagonal. The factor must not come from [System.Extend].
func (f *Factor) Host() (*points.Dense, error) {
	l := points.NewDense(f.Len(), f.Len())
	err := f.L.Read(l)
	for i := range l.Rows {
		clear(l.Row(i)[i+1:])
	}
	return l, err
}

// Free releases the rows that are the factor's own.
func (f *Factor) Free() { cmp.Or(f.tail, f.L).Free() }

// Solve sets each row of dst to (L·Lᵀ)⁻¹ times that row of src.
func (f *Factor) Solve(ctx context.Context, dst, src *points.Dense) error {
	copyRows(dst, src)
	return f.Substitute(ctx, dst, compute.NoTrans, compute.Trans)
}

// Substitute replaces each row b of v by op(L)⁻¹·b, for each op in turn.
func (f *Factor) Substitute(ctx context.Context, v *points.Dense, ops ...compute.Transpose) error {
	return compute.Modify(f.Backend, f.Precision, v, func(m compute.Matrix) error {
		for _, op := range ops {
			if err := f.substitute(ctx, m, op); err != nil {
				return err
			}
		}
		return nil
	})
}

// Whiten returns K·L⁻ᵀ, which the caller frees. The dot products of its rows
// are the entries of K·(L·Lᵀ)⁻¹·Kᵀ.
func (f *Factor) Whiten(ctx context.Context, k compute.Operator) (compute.Matrix, error) {
	m, n := k.Dims()
	v, err := f.Backend.NewMatrix(m, n, f.Precision)
	if err != nil {
		return nil, err
	}
	if err = k.Fill(ctx, v, nil); err == nil {
		err = f.substitute(ctx, v, compute.NoTrans)
	}
	if err != nil {
		v.Free()
		return nil, err
	}
	return v, nil
}

func copyRows(dst, src *points.Dense) {
	for i := range src.Rows {
		copy(dst.Row(i), src.Row(i))
	}
}
