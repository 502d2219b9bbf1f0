package cuda

import (
	"sync"
	"unsafe"

	"github.com/mercer-go/mercer/accel/cuda/internal/driver"
	"github.com/mercer-go/mercer/internal/compute"
)

// uploader copies to the device without waiting for it, which takes pinned memory.
// The host fills one buffer while the device empties the other.
//
// If it overlaps, its copies also run beside the kernels. They then go through a stream of their own
// to the buffer's twin on the device, since queued kernels may still be using their destination.
type uploader struct {
	size     int
	overlaps bool

	mu      sync.Mutex
	buffers [2]pinnedBuffer // the first is being filled
	used    int             // of that one
	stream  driver.Stream
	arrived driver.Event // in that stream, after the last copy
}

type pinnedBuffer struct {
	host    []byte
	twin    pointer
	emptied driver.Event
	mark    int64 // the meter's number for that event
}

// start makes whatever an earlier call has not.
func (u *uploader) start(c *call) {
	for i := range u.buffers {
		b := &u.buffers[i]
		create(c, &b.emptied, c.api.NewEvent)
		if b.host == nil {
			c.do(func() (err error) {
				b.host, err = c.api.AllocPinned(u.size)
				return err
			})
		}
		if u.overlaps {
			create(c, &b.twin, func() (pointer, error) { return c.api.Alloc(u.size) })
		}
	}
	if u.overlaps {
		create(c, &u.stream, c.api.NewStream)
		create(c, &u.arrived, c.api.NewEvent)
	}
}

// create sets a handle that is still zero.
func create[T comparable](c *call, handle *T, newHandle func() (T, error)) {
	if *handle == *new(T) && c.err == nil {
		c.fail(c.pool.makeRoom(func() error {
			made, err := newHandle()
			if err == nil {
				*handle = made
			}
			return err
		}))
	}
}

// send queues a copy of src, which may change as soon as it returns.
func (u *uploader) send(c *call, dst pointer, src []byte) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for u.start(c); len(src) > 0 && c.err == nil; {
		if u.used > 0 && u.used+len(src) > u.size {
			u.swap(c)
			continue
		}
		b := &u.buffers[0]
		part := b.host[u.used:][:copy(b.host[u.used:], src)]
		if u.overlaps {
			twin := b.twin.Plus(u.used)
			c.do(func() error { return c.api.ToDevice(twin, part, u.stream) })
			c.do(func() error { return c.api.Record(u.arrived, u.stream) })
			c.do(func() error { return c.api.Follow(u.arrived) })
			c.do(func() error { return c.api.OnDevice(dst, twin, len(part)) })
		} else {
			c.do(func() error { return c.api.ToDevice(dst, part, nil) })
		}
		dst, src, u.used = dst.Plus(len(part)), src[len(part):], u.used+roundUp(len(part), alignment)
	}
}

// swap turns to the other buffer. It waits only if nothing else has since that one was left.
func (u *uploader) swap(c *call) {
	full, next := u.buffers[0], u.buffers[1]
	c.do(func() error { return c.api.Record(full.emptied, nil) })
	full.mark = c.api.marks.Add(1)
	if next.mark > c.api.passed.Load() {
		c.do(func() error { return c.api.Await(next.emptied) })
	}
	if c.err == nil {
		u.buffers, u.used = [2]pinnedBuffer{next, full}, 0
	}
}

func bytesOf[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(values[0])))
}

// put returns a copy of values on the device, or 0 if there are none.
func put[T any](c *call, alloc allocator, values []T) pointer {
	p := alloc(len(bytesOf(values)))
	write(c, p, values)
	return p
}

func write[T any](c *call, dst pointer, src []T) {
	if len(src) > 0 {
		c.uploader.send(c, dst, bytesOf(src))
	}
}

// read waits for the device, fills dst from it, and returns dst.
func read[T any](c *call, dst []T, src pointer) []T {
	if len(dst) > 0 {
		c.do(func() error { return c.api.ToHost(bytesOf(dst), src) })
	}
	return dst
}

// reals returns values as the device holds them in precision p.
func reals(values []float64, p compute.Precision) []byte {
	if p == compute.Float64 {
		return bytesOf(values)
	}
	rounded := make([]float32, len(values))
	for i, v := range values {
		rounded[i] = float32(v)
	}
	return bytesOf(rounded)
}

// narrow returns indices in the form that kernels take.
func narrow(indices []int) []int32 {
	narrowed := make([]int32, len(indices))
	for i, index := range indices {
		narrowed[i] = int32(index)
	}
	return narrowed
}
