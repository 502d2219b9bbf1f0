package cpu

import "github.com/mercer-go/mercer/internal/compute"

// Float is an element type.
type Float interface{ float32 | float64 }

// MaxWorkingSet bounds n in [Table.Step] and [Table.Partner].
const MaxWorkingSet = 2048

// Excluded marks a variable outside I_up or I_low, in the masks of [Table.Step] and [Table.Partner].
const Excluded = -1e30

// Table is the micro-kernels of one instruction set and precision.
//
// A matrix is row-major, with its stride after it in the arguments. A packed
// k×n matrix is n/NR panels, one after another, each of k rows of NR values.
// Routines check no bounds, need no alignment, and accept sizes of 0. Where
// nothing else is said, n is a multiple of NR and m and k are free.
type Table[T Float] struct {
	NR        int // the width of a panel
	Square    int // what Transpose's sizes are multiples of; it divides NR
	SpinFlops int // the operations in one turn of Spin

	// Mul sets c = alpha·a·b + beta·c for a packed b. Where beta is 0, c is not read.
	// Each sum runs in order of k, so that a·aᵀ is exactly symmetric.
	Mul func(m, n, k int, alpha T, a []T, lda int, b []T, beta T, c []T, ldc int)
	// MulSparse sets c = a·b for compressed rows a and a packed b. n is a multiple of 4·NR.
	MulSparse func(m, n, k int, start []int, index []int32, value, b, c []T, ldc int)
	// Reduce is Mul with another term for the product: ((x − y)·w)² for
	// SquaredDistance, and otherwise w times the reduction's own. It overwrites c.
	// Dot, Periodic and Hellinger have no entry.
	Reduce [compute.Hellinger]func(m, n, k int, a []T, lda int, b, w, c []T, ldc int)
	// Profile replaces cᵢⱼ by the profile of u = scale·cᵢⱼ + (rowᵢ + colⱼ), taking
	// a negative distance as 0. Exponential gives 2^−u, and Polynomial has no
	// entry. n is a multiple of 2·NR.
	Profile [compute.RationalQuadratic + 1]func(m, n int, c []T, ldc int, scale T, row, col []T, power T)

	// Solve replaces one panel b by l⁻¹·b. It reads only what lies below l's
	// diagonal, and takes the diagonal's reciprocals from inverse.
	Solve func(k int, l []T, ldl int, inverse, b []T)
	// Pack copies a to panels that start ldb apart in b.
	Pack func(m, n int, a []T, lda int, b []T, ldb int)
	// Transpose sets the n×m matrix b to aᵀ.
	Transpose func(m, n int, a []T, lda int, b []T, ldb int)
	// Hadamard sets cᵢ = aᵢ·bᵢ.
	Hadamard func(n int, a, b, c []T)
	// Axpy adds alpha·x to y.
	Axpy func(n int, alpha T, x, y []T)
	// Integers is nil unless the instruction set multiplies small whole numbers faster than floats.
	Integers *Integers
	// FromIntegers sets y to x. It may be nil if Integers is.
	FromIntegers func(n int, x []int32, y []T)
	// Dots adds a·x to y.
	Dots func(m, n int, a []T, lda int, x, y []float64)
	// Accumulate adds aᵀ·x to y.
	Accumulate func(m, n int, a []T, lda int, x, y []float64)
	// Combine is Accumulate for rows that lie anywhere in a. Both add the rows in order.
	Combine func(m, n int, a []T, start []int, x, y []float64)

	// Step and Partner choose SMO's pair as Fan, Chen and Lin (2005) do. The masks up and low
	// are 0 for a variable in I_up and in I_low, and otherwise [Excluded]. Both routines
	// may ignore the last 11 bits of the values that they compare.
	//
	// Step adds step·(kj − ki) to the indicators, and returns an i at which indicator + up is largest.
	Step func(n int, step T, ki, kj, indicator, up []T) (i int)
	// Partner takes i's indicator as maxUp. With violation = max(maxUp − indicator + low, 0), it returns
	// a j at which violation²/max(kii + diagonal − 2·ki, tau) is largest, and the largest violation.
	Partner func(n int, maxUp, kii, tau T, ki, diagonal, indicator, low []T) (j int, gap T)

	// Subsequences is [compute.GapRow] on NR lanes. It may be nil.
	Subsequences func(n int, symbol, decay T, t, shorter, row []T)
	// Spin does n turns of independent multiply-adds, to measure the peak rate.
	Spin func(n int)
}

// wide is the width that suits every routine.
func (t *Table[T]) wide() int { return 4 * t.NR }
