// Package compute is the contract between solvers and backends.
//
// Operations are coarse, and data stays where it is computed: a [Matrix] lives
// in the backend's memory, and only vectors cross to the host. Everything is
// row-major, and a group of vectors (targets, right-hand sides, weights) is a
// matrix with one vector in each row.
//
// Callers validate input: shapes agree, values are finite, and handles that
// meet in a call come from one backend and have one precision. A mismatch is a
// bug and may panic. Any dimension may be 0. Calls that only read a handle are
// safe for concurrent use. Results depend neither on the thread count nor on
// timing. A cancelled call returns the context's error and leaves its outputs
// undefined. On a [Device], a call that returns no values only queues its work, and
// may leave its failure for a later call to report.
//
// Free releases a handle at once and may be called twice. A handle that is
// dropped without it is released by the garbage collector.
package compute

import (
	"context"

	"github.com/mercer-go/mercer/internal/points"
)

// Precision is the format in which a handle stores and computes its values.
type Precision int

// The precisions.
const (
	Float64 Precision = iota
	Float32
)

// String returns "f64" or "f32".
func (p Precision) String() string {
	if p == Float32 {
		return "f32"
	}
	return "f64"
}

// Size returns the bytes in one value.
func (p Precision) Size() int {
	if p == Float32 {
		return 4
	}
	return 8
}

// Roundoff returns the largest relative error of rounding a number to p.
func (p Precision) Roundoff() float64 {
	if p == Float32 {
		return 0x1p-24
	}
	return 0x1p-53
}

// Backend creates the handles that computation runs on.
type Backend interface {
	// Name is generic, avx2, avx512, neon or cuda.
	Name() string
	Traits() Traits
	// Within returns the same backend under other limits. Handles of the two may meet in a call.
	Within(Limits) Backend
	// Load prepares the points X of src. It may keep src, which must not change.
	Load(ctx context.Context, src Source, p Precision) (Points, error)
	// NewMatrix returns a matrix of zeros.
	NewMatrix(rows, cols int, p Precision) (Matrix, error)
	// Upload returns a matrix with src's values. It may share src's memory, in
	// which case reading it back into src costs nothing.
	Upload(src *points.Dense, p Precision) (Matrix, error)
}

// Source is a point set with its kernel: either Program and Vectors, or Host.
type Source struct {
	Program Program
	// Vectors of queries may differ from the loaded ones in form and, if either
	// is sparse, in width: a missing feature is 0.
	Vectors points.Vectors
	Host    Host
}

// Host is an m×n kernel matrix k(Z,X) that only Go code can evaluate. Backends
// call it from many goroutines at once. Once ctx ends, it may return early with any values.
type Host interface {
	Dims() (m, n int)
	// Block sets row r of dst, which is len(rows)×len(cols), to k(z_rows[r], x_cols[·]).
	Block(ctx context.Context, dst *points.Dense, rows, cols []int)
	// Self returns k(zᵢ, zᵢ), or NaN where that is unknown.
	Self(ctx context.Context, i int) float64
}

// GapHost is a Host that is faster with a SIMD routine, which a backend that has one gives it.
type GapHost interface {
	WithGapRow(GapRow) Host
}

// GapRow is the inner loop of the gap-weighted string kernel, as package sequence
// defines it. The zero GapRow stands for the portable one.
type GapRow struct {
	Lanes int
	Run   func(n int, symbol, decay float64, t, shorter, row []float64)
}

// Operator is the m×n kernel matrix K = k(Z,X), never stored.
//
// Kernel values too large for the precision become ±Inf or NaN: callers check
// what they read back. Values of an exponential profile below [FlushBelow] are 0.
type Operator interface {
	Dims() (m, n int)
	// Diagonal sets dst[i] = k(zᵢ, zᵢ).
	Diagonal(ctx context.Context, dst []float64) error
	// Fill sets dst to the given rows of K, or to all of K if rows is nil.
	Fill(ctx context.Context, dst Matrix, rows []int) error
	// Apply sets dst (t×m) to w·Kᵀ for w t×n. Sums err no more for being long.
	Apply(ctx context.Context, dst, w *points.Dense) error
	// Backproject sets dst (t×n) to (w·Kᵀ·diag(weights) + r)·K, evaluating K once.
	// w (t×n) or r (t×m) may be nil for zeros, and weights nil for ones.
	Backproject(ctx context.Context, dst, w *points.Dense, weights []float64, r *points.Dense) error
	Free()
}

// Points is a loaded point set X. As an Operator it is k(X,X), whose symmetry
// Fill and Apply use.
type Points interface {
	Operator
	// Query returns k(Z,X) for the points Z of z, whose Program is ignored.
	// It is cheap enough to call for a single row.
	Query(ctx context.Context, z Source) (Operator, error)
	// Gram sets the lower triangle of dst to that of k(X,X), and may overwrite the rest.
	Gram(ctx context.Context, dst Matrix) error
	// Gradient differentiates Σᵢⱼ wᵢⱼ k(xᵢ,xⱼ) for the symmetric w given by its
	// lower triangle. The result is the loaded Program with each of its numbers
	// replaced by the derivative with respect to it (0 for an integer Power or
	// an unused number), and without Columns. It needs Float64, and a Source without Host.
	Gradient(ctx context.Context, w Matrix) (Program, error)
	// NewBatch starts a batch. cacheBytes bounds its row cache, with what it takes to run more problems at once.
	NewBatch(cacheBytes int64) (Batch, error)
}

// FlushBelow returns the threshold under which exponentials are flushed to zero.
// Products of two values above it are still normal numbers, and subnormal
// arithmetic is slow.
func FlushBelow(p Precision) float64 {
	if p == Float32 {
		return 0x1p-60
	}
	return 0x1p-500
}

// CommonShare is the share of sparse points that must have a feature for a vector pass
// over all of them to beat a scalar pass over those that do. The CPU backends then
// give every point a place for it, which a memory budget must count.
const CommonShare = 1.0 / 16
