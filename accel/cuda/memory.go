package cuda

import (
	"context"
	"runtime"
	"sync"
	"time"
	"unsafe"

	"github.com/mercer-go/mercer/accel/cuda/internal/driver"
)

type pointer = driver.Pointer

// alloc returns device memory that the caller must free, or 0 for no bytes.
func (c *call) alloc(bytes int) (p pointer) {
	if bytes == 0 {
		return 0
	}
	c.do(func() (err error) {
		if p, err = c.api.Alloc(bytes); outOfMemory(err) {
			// The collector knows nothing of the device, which dropped models may be filling.
			const cleanups = 20 * time.Millisecond
			runtime.GC()
			time.Sleep(cleanups)
			p, err = c.api.Alloc(bytes)
		}
		return err
	})
	return p
}

// holding is the device memory behind a handle. It is released by free, or once
// it is unreachable.
type holding struct {
	*allocations
}

type allocations struct {
	backend *backend
	mu      sync.Mutex
	list    []pointer
}

func (b *backend) newHolding() *holding {
	h := &holding{&allocations{backend: b}}
	runtime.AddCleanup(h, (*allocations).free, h.allocations)
	return h
}

// in returns the allocator that adds to h during a call.
func (h *holding) in(c *call) allocator {
	return func(bytes int) pointer {
		p := c.alloc(bytes)
		if c.err != nil || p == 0 {
			return 0
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		h.list = append(h.list, p)
		return p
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

// free has no one to give an error to. A device that cannot free memory has
// failed for good, and its next call says so.
func (a *allocations) free() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.list) == 0 {
		return
	}
	_ = a.backend.run(context.Background(), func(c *call) {
		for _, p := range a.list {
			c.fail(c.api.Free(p))
		}
	})
	a.list = nil
}

// Allocating costs far more than a launch, so small temporaries are cut from an
// arena that passes from call to call.
const (
	arenaBytes  = 4 << 20
	spareArenas = 4
	alignment   = 256 // as of the driver's own allocations
)

// scratchSpace is the stack of a call's temporaries.
type scratchSpace struct {
	arena pointer
	used  int
	large []pointer // those that did not fit in the arena
}

// mark is a height of that stack.
type mark struct{ used, large int }

func (s *scratchSpace) mark() mark { return mark{s.used, len(s.large)} }

// scratch returns memory that lasts until the call ends, or 0 for no bytes.
func (c *call) scratch(bytes int) pointer {
	if bytes == 0 || c.err != nil {
		return 0
	}
	if bytes > min(arenaBytes-c.used, 8*c.panel) {
		p := c.alloc(bytes)
		if c.err == nil {
			c.large = append(c.large, p)
		}
		return p
	}
	if c.arena == 0 {
		select {
		case c.arena = <-c.arenas:
		default:
			c.arena = c.alloc(arenaBytes)
		}
	}
	p := c.arena.Plus(c.used)
	c.used += roundUp(bytes, alignment)
	return p
}

// releaseTo gives up the scratch memory taken since m. The arena can be reused
// at once, because the stream keeps copies and launches in order.
func (c *call) releaseTo(m mark) {
	if len(c.large) > m.large {
		c.fail(c.api.Synchronize())
	}
	for _, p := range c.large[m.large:] {
		c.fail(c.api.Free(p))
	}
	c.used, c.large = m.used, c.large[:m.large]
}

func (c *call) returnArena() {
	if c.arena == 0 {
		return
	}
	select {
	case c.arenas <- c.arena:
	default:
		c.fail(c.api.Free(c.arena))
	}
}

// allocator is [call.scratch], or the result of [holding.in].
type allocator func(bytes int) pointer

func bytesOf[T any](values []T) int { return len(values) * int(unsafe.Sizeof(values[0])) }

// put returns a copy of values on the device, or 0 if there are none.
func put[T any](c *call, alloc allocator, values []T) pointer {
	p := alloc(bytesOf(values))
	write(c, p, values)
	return p
}

func write[T any](c *call, dst pointer, src []T) {
	if len(src) > 0 {
		c.do(func() error { return c.api.ToDevice(dst, unsafe.Pointer(&src[0]), bytesOf(src)) })
	}
}

// read fills dst from the device, and returns it.
func read[T any](c *call, dst []T, src pointer) []T {
	if len(dst) > 0 {
		c.do(func() error { return c.api.ToHost(unsafe.Pointer(&dst[0]), src, bytesOf(dst)) })
	}
	return dst
}

// narrow returns indices in the form that kernels take.
func narrow(indices []int) []int32 {
	narrowed := make([]int32, len(indices))
	for i, index := range indices {
		narrowed[i] = int32(index)
	}
	return narrowed
}
