package cuda

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"unsafe"

	"github.com/mercer-go/mercer/accel/cuda/internal/driver"
	"github.com/mercer-go/mercer/accel/cuda/internal/kernel"
	"github.com/mercer-go/mercer/internal/compute"
)

// call is one operation on the device. It keeps its first error, after which its
// methods do nothing, so a sequence of steps is checked once.
type call struct {
	*backend
	ctx context.Context
	err error
	scratchSpace
}

// run has the device do work, waits for it, and releases its scratch memory.
func (b *backend) run(ctx context.Context, work func(*call)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	runtime.LockOSThread() // a context is current on one thread
	defer runtime.UnlockOSThread()
	if err := b.api.SetContext(b.context); err != nil {
		return err
	}
	c := &call{backend: b, ctx: ctx}
	func() {
		defer c.finish()
		work(c)
	}()
	runtime.KeepAlive(work) // and with it the handles whose memory the device was using
	return c.err
}

func (c *call) finish() {
	c.fail(c.api.Synchronize())
	c.releaseTo(mark{})
	c.returnArena()
}

// fail records err, unless it is nil or not the first.
func (c *call) fail(err error) {
	if c.err != nil {
		return
	}
	if outOfMemory(err) {
		err = fmt.Errorf("%w on the GPU: %w", compute.ErrMemory, err)
	}
	c.err = err
}

func outOfMemory(err error) bool {
	failure, ok := errors.AsType[*driver.Error](err)
	return ok && failure.OutOfMemory
}

func (c *call) do(step func() error) {
	if c.err == nil {
		c.fail(step())
	}
}

// proceed reports whether a loop should go on. It waits for the device, since
// work that is queued can no longer be cancelled.
func (c *call) proceed() bool {
	c.do(c.api.Synchronize)
	c.do(c.ctx.Err)
	return c.err == nil
}

// inSteps visits 0 to n in ranges of at most step, for as long as the call
// proceeds. Scratch memory taken in a visit lasts until that visit ends.
func (c *call) inSteps(n, step int, visit func(from, to int)) {
	for from := 0; from < n && c.err == nil && (from == 0 || c.proceed()); from += step {
		before := c.mark()
		visit(from, min(from+step, n))
		c.releaseTo(before)
	}
}

// launch starts the entry point whose parameters are *params, a type of package kernel.
func (c *call) launch(p compute.Precision, grid driver.Grid, params any) {
	if grid.X == 0 || grid.Y == 0 || grid.Z == 0 {
		return
	}
	fields := reflect.ValueOf(params).Elem()
	args := make([]unsafe.Pointer, fields.NumField())
	for i := range args {
		args[i] = fields.Field(i).Addr().UnsafePointer()
	}
	c.do(func() error { return c.api.Launch(c.functions[p][fields.Type()], grid, args) })
}

// maxGridY is the most blocks along a grid's second or third dimension.
const maxGridY = 1<<16 - 1

// threadsFor returns a grid with at least n threads along x, y times over.
func threadsFor(n, y int) driver.Grid {
	return driver.Grid{X: ceilDiv(n, kernel.Threads), Y: y, Z: 1, Threads: kernel.Threads}
}

// tilesFor returns a grid with a block for each tile of a matrix.
func tilesFor(rows, cols int) driver.Grid {
	return driver.Grid{X: ceilDiv(rows, kernel.Tile), Y: ceilDiv(cols, kernel.Tile), Z: 1, Threads: kernel.Threads}
}

func (c *call) cublas(name string, routine func() int32) {
	c.handles.Lock()
	defer c.handles.Unlock()
	c.do(func() error { return driver.BLASError(name, routine()) })
}

func (c *call) cusolver(name string, routine func() int32) {
	c.handles.Lock()
	defer c.handles.Unlock()
	c.do(func() error { return driver.SolverError(name, routine()) })
}
