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
	// SparseSlowdown is how much longer an operation takes on sparse vectors.
	SparseSlowdown float64
	// RoundTrip is the seconds that an iteration on the host spends outside its products.
	RoundTrip float64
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
}
