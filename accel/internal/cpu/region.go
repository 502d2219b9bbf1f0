package cpu

import (
	"fmt"
	"math/bits"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/memory"
)

const (
	hugePage = 2 << 20
	// leastMapped is the size from which memory gets its own mapping, which can
	// have huge pages and goes back to the system the moment it is freed.
	leastMapped = 2 * hugePage
	// leastReused is the size from which a smaller array serves again once it is freed, as those of a loop over blocks are.
	leastReused = 2 << 10
)

// freed holds such arrays, by the number of bits in their size.
var freed [32]sync.Pool

// region owns the memory of an array that is not tiny. Whoever uses the array keeps the region alive.
type region struct {
	release func()
	cleanup runtime.Cleanup
}

// allocate returns rows·cols zeros. The region is nil if they are left to the collector.
func (e *engine[T]) allocate(rows, cols int) ([]T, *region, error) {
	bytes := volume(rows, cols, sizeOf[T]())
	if bytes < leastReused {
		return aligned[T](rows * cols), nil, nil
	}
	if bytes >= leastMapped/16 { // which a prediction for one point does not take
		e.collect()
	}
	if bytes < leastMapped {
		s := scratchFrom(&freed[bits.Len(uint(bytes))])
		return takeZeros[T](s, rows*cols), &region{release: s.release}, nil
	}
	e.collectIfGrown(int64(min(bytes, 1<<62)))
	room := memory.AvailableAsPlanned() // the system would grant more than it has, and kill the process later
	if e.maxBytes > 0 {
		room = min(room, e.maxBytes)
	}
	if bytes > float64(room) {
		return nil, nil, fmt.Errorf("%w: a %d×%d matrix needs %s and %s is available",
			compute.ErrMemory, rows, cols, memory.Format(bytes), memory.Format(float64(room)))
	}
	data, release, err := mapZeros(int(bytes))
	if err != nil {
		return nil, nil, fmt.Errorf("%w: mapping %s: %w", compute.ErrMemory, memory.Format(bytes), err)
	}
	mapped.Add(int64(bytes))
	unmap := func() {
		release()
		mapped.Add(-int64(bytes))
	}
	r := &region{release: unmap}
	r.cleanup = runtime.AddCleanup(r, func(unmap func()) { unmap() }, unmap)
	return reinterpret[T](data), r, nil
}

// mapped counts the bytes in regions: now, and at their least since the last collection was asked for.
var mapped, mappedLow atomic.Int64

// collectIfGrown paces the collector, which cannot see regions and so would leave
// those of dropped models mapped: it runs when they have doubled, as it does for the heap.
func (e *engine[T]) collectIfGrown(wanted int64) {
	now, slack := mapped.Load(), min(memory.Allowance(e.maxBytes), 256<<20)
	if low := min(mappedLow.Load(), now); now > low && now+wanted > 2*low+slack {
		runtime.GC()
		mappedLow.Store(now)
	} else {
		mappedLow.Store(low)
	}
}

// collect keeps the heap's garbage within the job's budget. Each step that a long job repeats calls it.
func (e *engine[T]) collect() { memory.Collect(e.maxBytes) }

func (r *region) free() {
	if r != nil && r.release != nil {
		r.cleanup.Stop()
		r.release()
		r.release = nil
	}
}

// workspace returns n values that hold anything: from s if they are few, or else in a region of their own.
func (e *engine[T]) workspace(s *scratch, n int) ([]T, *region, error) {
	if volume(n, 1, sizeOf[T]()) < 2*leastMapped {
		return take[T](s, n), nil, nil
	}
	return e.allocate(n, 1)
}
