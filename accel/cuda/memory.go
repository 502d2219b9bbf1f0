package cuda

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/mercer-go/mercer/accel/cuda/internal/driver"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/memory"
)

type pointer = driver.Pointer

// allocator returns device memory, or 0 for no bytes or after a failure. It is
// [call.scratch], or the result of [holding.in].
type allocator func(bytes int) pointer

// alloc returns memory that the caller must give back to the pool, unless ok is false.
func (c *call) alloc(bytes int) (e extent, ok bool) {
	if bytes == 0 || c.err != nil {
		return e, false
	}
	e, err := c.pool.take(bytes)
	if outOfMemory(err) {
		// The collector knows nothing of the device, which dropped models may be filling.
		const cleanups = 20 * time.Millisecond
		runtime.GC()
		time.Sleep(cleanups)
		e, err = c.pool.take(bytes)
	}
	if outOfMemory(err) {
		err = c.tooLarge(float64(bytes))
	}
	c.fail(err)
	return e, err == nil
}

// tooLarge is the error of an allocation that the device has no room for.
func (c *call) tooLarge(bytes float64) error {
	free, err := c.api.FreeMemory()
	if err != nil {
		return err
	}
	return fmt.Errorf("%w: the GPU has %s free, and %s more is needed: free some, use fewer points, or choose a CPU backend",
		compute.ErrMemory, memory.Format(float64(free)), memory.Format(bytes))
}

// scratch returns memory that lasts until the call ends.
func (c *call) scratch(bytes int) pointer {
	e, ok := c.alloc(bytes)
	if ok {
		c.temporaries = append(c.temporaries, e)
	}
	return e.at
}

// mark returns the height of the stack of scratch memory.
func (c *call) mark() int { return len(c.temporaries) }

// releaseTo gives up the scratch memory taken since a mark.
func (c *call) releaseTo(mark int) {
	c.fail(c.pool.give(c.temporaries[mark:]))
	c.temporaries = c.temporaries[:mark]
}

// holding is the device memory behind a handle. It is released by free, or once
// it is unreachable.
type holding struct {
	*allocations
}

type allocations struct {
	backend *backend
	mu      sync.Mutex
	list    []extent
}

func (b *backend) newHolding() *holding {
	h := &holding{&allocations{backend: b}}
	runtime.AddCleanup(h, (*allocations).free, h.allocations)
	return h
}

// in returns the allocator that adds to h during a call.
func (h *holding) in(c *call) allocator {
	return func(bytes int) pointer {
		e, ok := c.alloc(bytes)
		if ok {
			h.mu.Lock()
			defer h.mu.Unlock()
			h.list = append(h.list, e)
		}
		return e.at
	}
}

// create runs the work that makes a handle, and frees h if that fails.
func (h *holding) create(ctx context.Context, work func(*call, allocator)) error {
	err := h.backend.run(ctx, func(c *call) { work(c, h.in(c)) })
	if err != nil {
		h.free()
	}
	return err
}

func (a *allocations) bytes() (total int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, e := range a.list {
		total += int64(e.bytes)
	}
	return total
}

// free has no one to give an error to. A device that cannot free memory has
// failed for good, and its next call says so.
func (a *allocations) free() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.list) == 0 {
		return
	}
	_ = a.backend.run(context.Background(), func(c *call) { c.temporaries = a.list })
	a.list = nil
}
