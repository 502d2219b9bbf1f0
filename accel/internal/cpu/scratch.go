package cpu

import (
	"context"
	"sync"
	"unsafe"

	"github.com/mercer-go/mercer/internal/compute"
)

// cacheLine is the alignment of every buffer.
const cacheLine = 64

// scratch is one thread's stack of temporary buffers.
type scratch struct {
	pool  *sync.Pool // that it returns to
	bytes []byte
	used  int
	ctx   context.Context // the task's, for a host kernel, one tile of which may take any time
}

// scratchBytes is [compute.Traits.Scratch]. A stack grows by half at a time, so each
// figure is that much more than the buffers that the work takes at once.
func scratchBytes(w compute.Work, n int, p compute.Precision) float64 {
	const growth, tiles = 1.5, 192 << 10
	var values float64
	switch w {
	case compute.InverseWork: // the packed solution of one task of a solve, which is more than a band of an inverse takes
		values = volume(blockBytes/solveDepth/p.Size(), n, 1)
		fallthrough
	case compute.MatrixWork: // the packed operands of one task of a product
		values += volume(min(blockDepth, n), min(taskRows, n)+min(taskCols, n), 1)
	case compute.DualWork: // the kernel matrix of a working set
		values = volume(min(compute.LargestWorkingSet, n), min(compute.LargestWorkingSet, n), 1)
	}
	return growth * (tiles + values*float64(p.Size()))
}

// The pools are kept apart, so that every thread's stack does not grow to the size of a block of queries.
var threadScratch, queryScratch, laneScratch sync.Pool

func newScratch() *scratch { return scratchFrom(&threadScratch) }

func scratchFrom(pool *sync.Pool) *scratch {
	if s, ok := pool.Get().(*scratch); ok {
		return s
	}
	return &scratch{pool: pool}
}

func (s *scratch) release() {
	s.used, s.ctx = 0, nil
	s.pool.Put(s)
}

func (s *scratch) reset() { s.used = 0 }

// rewind gives back what was taken since s.used was mark.
func (s *scratch) rewind(mark int) { s.used = mark }

// reserve makes room to take this many more bytes. Work that keeps many buffers asks
// for them all at once, since each holds on to the array that the stack has outgrown.
func (s *scratch) reserve(bytes int) {
	if s.used+bytes > len(s.bytes) {
		s.bytes = aligned[byte](max(s.used+bytes, len(s.bytes)*3/2))
	}
}

// take returns n values that hold anything. T must have no pointers.
func take[T any](s *scratch, n int) []T {
	size := roundUp(n*sizeOf[T](), cacheLine)
	s.reserve(size)
	s.used += size
	return reinterpret[T](s.bytes[s.used-size : s.used])[:n]
}

// takeZeros returns n zeros, which are on the heap if s is nil.
func takeZeros[T any](s *scratch, n int) []T {
	if s == nil {
		return make([]T, n)
	}
	v := take[T](s, n)
	clear(v)
	return v
}

func takeView[T Float](s *scratch, rows, cols int) view[T] {
	return view[T]{rows, cols, cols, take[T](s, rows*cols)}
}

// aligned returns n zeros that start on a cache line.
func aligned[T any](n int) []T {
	v := make([]T, n+cacheLine/sizeOf[T]())
	skip := int(-uintptr(unsafe.Pointer(&v[0]))%cacheLine) / sizeOf[T]()
	return v[skip : skip+n : skip+n]
}

// reinterpret returns the same memory as values of another type.
func reinterpret[To, From any](v []From) []To {
	if len(v) == 0 {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(&v[0])), len(v)*sizeOf[From]()/sizeOf[To]())
}
