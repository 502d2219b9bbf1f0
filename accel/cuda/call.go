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
	ctx         context.Context
	err         error
	temporaries []extent
	uploader    *uploader
	// inRounds is set while SMO runs. It waits once in each round, and need not otherwise.
	inRounds bool
}

// run queues work on the device, and releases its scratch memory. It waits only where the work reads something back.
func (b *backend) run(ctx context.Context, work func(*call)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	runtime.LockOSThread() // a context is current on one thread
	defer runtime.UnlockOSThread()
	c := &call{backend: b, ctx: ctx, uploader: &b.valueUploads}
	if c.do(b.enter); b.verified != nil {
		c.do(b.trusted)
	}
	func() {
		defer c.releaseTo(0)
		work(c)
	}()
	runtime.KeepAlive(work) // and with it the handles whose memory the queued work uses
	return c.err
}

// fail records a failure of the device, unless err is nil or not the first.
func (c *call) fail(err error) {
	if outOfMemory(err) {
		err = fmt.Errorf("%w on the GPU: %w", compute.ErrMemory, err)
	}
	if err != nil {
		c.stop(&compute.DeviceError{Err: err})
	}
}

// stop is fail for an error that any backend would give.
func (c *call) stop(err error) {
	if c.err == nil {
		c.err = err
	}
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

// proceed reports whether a loop should go on. It waits for a device that has much
// to do, since work that is queued can no longer be cancelled.
func (c *call) proceed() bool {
	if !c.inRounds && c.api.queued.Load() >= int64(c.strip) {
		c.do(c.api.Synchronize)
	}
	c.stop(c.ctx.Err())
	return c.err == nil
}

// inSteps visits 0 to n in ranges of at most step, for as long as the call
// proceeds. Scratch memory taken in a visit lasts until that visit ends.
func (c *call) inSteps(n, step int, visit func(from, to int)) {
	for from := 0; from < n && c.proceed(); from += step {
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
	c.do(func() error {
		return c.pool.makeRoom(func() error { // for a module, or the threads' stacks
			function, err := c.function(p, fields.Type())
			if err != nil {
				return err
			}
			return c.api.Launch(function, grid, args)
		})
	})
}

// evaluate is launch for an entry point that computes a rows×cols block of kernel values.
func (c *call) evaluate(p compute.Precision, grid driver.Grid, rows, cols int, params any) {
	c.api.queued.Add(int64(rows) * int64(cols))
	c.launch(p, grid, params)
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
