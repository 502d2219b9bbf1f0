package compute

import (
	"context"
	"errors"
	"fmt"

	"github.com/mercer-go/mercer/internal/points"
)

// Transpose says whether an operand is used as it is or transposed.
type Transpose bool

// The two ways to use an operand.
const (
	NoTrans Transpose = false
	Trans   Transpose = true
)

// Matrix is a row-major matrix in a backend's memory. Methods write their
// result to the receiver m, which must not overlap an operand.
//
// A symmetric or triangular matrix is its lower triangle: what lies above the
// diagonal is never read, and a method that writes such a matrix may overwrite it.
// Where beta is 0, m's old values are not read.
type Matrix interface {
	Dims() (rows, cols int)
	// Slice returns a view of rows i0 to i1 and columns j0 to j1, ends excluded.
	// It keeps m alive, and its Free does nothing.
	Slice(i0, i1, j0, j1 int) Matrix
	// Read copies m to dst.
	Read(dst *points.Dense) error
	// Write copies src to m.
	Write(src *points.Dense) error
	// Diagonal copies m's diagonal to dst.
	Diagonal(dst []float64) error
	// AddDiagonal adds shift[i] to mᵢᵢ.
	AddDiagonal(shift []float64) error
	// Scale multiplies mᵢⱼ by rows[i]·cols[j]. Either may be nil for ones.
	Scale(rows, cols []float64) error
	// SquaredNorms sets dst[i] to Σⱼ mᵢⱼ², or with Trans dst[j] to Σᵢ mᵢⱼ².
	SquaredNorms(dst []float64, t Transpose) error
	// Columns sets row k of m to column columns[k] of src.
	Columns(src Matrix, columns []int) error

	// Mul sets m = alpha·op(a)·op(b) + beta·m.
	Mul(ctx context.Context, alpha float64, a Matrix, ta Transpose, b Matrix, tb Transpose, beta float64) error
	// MulSymmetric sets m = a·s for a symmetric s and an a of few rows.
	MulSymmetric(ctx context.Context, a, s Matrix) error
	// RankK sets the symmetric m = alpha·op(a)·op(a)ᵀ + beta·m.
	RankK(ctx context.Context, alpha float64, a Matrix, t Transpose, beta float64) error

	// Cholesky replaces the symmetric m by L, where m = L·Lᵀ, or returns a *PivotError.
	Cholesky(ctx context.Context) error
	// Solve replaces each row b of m by the x with op(l)·x = b, for a triangular l.
	// NoTrans and then Trans solve with L·Lᵀ.
	Solve(ctx context.Context, l Matrix, t Transpose) error
	// Invert replaces the factor L in m by the symmetric (L·Lᵀ)⁻¹, with O(n) workspace.
	Invert(ctx context.Context) error

	Free()
}

// Modify lets change work on a host matrix in the backend's memory, and reads the result back.
func Modify(b Backend, p Precision, host *points.Dense, change func(Matrix) error) error {
	m, err := b.Upload(host, p)
	if err != nil {
		return err
	}
	return readBack(host, m, change)
}

// Overwrite is [Modify] where the old values are of no use, which spares a device their upload.
func Overwrite(b Backend, p Precision, host *points.Dense, set func(Matrix) error) error {
	if _, ok := b.(Device); !ok {
		return Modify(b, p, host, set)
	}
	m, err := b.NewMatrix(host.Rows, host.Cols, p)
	if err != nil {
		return err
	}
	return readBack(host, m, set)
}

func readBack(host *points.Dense, m Matrix, change func(Matrix) error) error {
	defer m.Free()
	if err := change(m); err != nil {
		return err
	}
	return m.Read(host)
}

// Transform lets set overwrite the host matrix dst from src in the backend's memory.
func Transform(b Backend, p Precision, dst, src *points.Dense, set func(out, in Matrix) error) error {
	in, err := b.Upload(src, p)
	if err != nil {
		return err
	}
	defer in.Free()
	return Overwrite(b, p, dst, func(out Matrix) error { return set(out, in) })
}

// PivotError reports a matrix that is not positive definite in the precision used.
type PivotError struct {
	Pivot int // the first pivot, from 0, that was not positive and finite
}

func (e *PivotError) Error() string {
	return fmt.Sprintf("matrix is not positive definite: pivot %d is not positive", e.Pivot)
}

// ErrMemory is wrapped by the error of an allocation that a backend cannot make.
var ErrMemory = errors.New("not enough memory")

// ErrSelfCheck is wrapped by the error of a backend that is present, but gives wrong answers.
var ErrSelfCheck = errors.New("it failed its self-check")

// ErrOverflow is the error of a caller that reads back NaN or an infinity.
var ErrOverflow = errors.New("kernel values overflowed: scale the features, or lower the kernel's degree or gamma")
