package compute

import "github.com/mercer-go/mercer/internal/parallel"

// Traits are what a backend says of itself, so that package job can price work
// on it and divide a memory budget. They are estimates.
type Traits struct {
	Rates
	// Threads is the number of host threads that it runs on.
	Threads int
	// Device says that it computes in memory of its own, of which Free bytes are free now.
	Device bool
	Free   int64
	// Failure is why a device can take no work, or nil.
	Failure error
	// SparseWidth returns the number of dense features that a reduction gets through in the time of such vectors.
	SparseWidth func(Sparsity) float64
	// Scratch returns the bytes of temporary buffers that work on n points takes,
	// beside its operands: for each thread, or for the whole of a device.
	Scratch func(w Work, n int, p Precision) float64
}

// Rates are the speeds of one thread, or of the whole of a device.
type Rates struct {
	Flops     [2]float64 // in a second of matrix products, by precision
	Bandwidth float64    // the bytes in a second of products with a stored matrix
	// ProfileFlops is the operations that take as long as one exponential.
	ProfileFlops float64
	// RoundTrip is the seconds that an iteration on the host spends outside its products.
	RoundTrip float64
}

// Sparsity describes a set of sparse vectors.
type Sparsity struct {
	N, Width int
	Stored   float64 // the features of an average vector
	Common   float64 // the features that at least a [CommonShare] of the vectors store
	Shared   float64 // how many of the other features an average pair has in common
}

// Work is a kind of operation, as far as its scratch space goes.
type Work int

// The kinds of work. Each one's scratch covers KernelWork's, and InverseWork's covers MatrixWork's.
const (
	KernelWork  Work = iota // the methods of an Operator
	MatrixWork              // the methods of a Matrix, but for the next two
	InverseWork             // Invert, and Solve for many rows
	DualWork                // a Batch of several problems
)

// Limits bound what a backend takes from its machine.
type Limits struct {
	Team parallel.Team
	// Bytes is the size of the largest array that it may allocate in host memory, or 0 for any.
	Bytes int64
	// Verify has a device compare a few entries of its first results of each kind with the host's.
	Verify bool
}
