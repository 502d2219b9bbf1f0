package cuda

import (
	"math"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/parallel"
	"github.com/mercer-go/mercer/internal/points"
)

// hostKernel is the evaluator of a kernel written in Go. The CPU's cores evaluate
// a panel at a time, which is then sent to the device.
type hostKernel struct{ compute.Host }

// inParallel runs tasks 0 to n on the backend's threads, until the call is cancelled.
func (c *call) inParallel(n int, task func(int)) {
	c.stop(parallel.NewTeam(c.threads).Each(c.ctx, n, math.Inf(1), task))
}

// evaluate returns the given rows and columns.
func (h hostKernel) evaluate(c *call, rows, cols []int) *points.Dense {
	const height, width = 16, 256 // of a task
	n := len(cols)
	values, across := points.NewDense(len(rows), n), ceilDiv(n, width)
	c.inParallel(ceilDiv(len(rows), height)*across, func(task int) {
		i0, j0 := task/across*height, task%across*width
		i1, j1 := min(i0+height, len(rows)), min(j0+width, n)
		h.Block(c.ctx, values.Slice(i0, i1, j0, j1), rows[i0:i1], cols[j0:j1])
	})
	return values
}

func (h hostKernel) diagonal(c *call, dst []float64) {
	c.inParallel(len(dst), func(i int) { dst[i] = h.Self(c.ctx, i) })
}

func (h hostKernel) fill(c *call, dst view, first int, list []int) {
	if list == nil {
		list = points.Range(first, first+dst.rows)
	}
	c.inSteps(dst.rows, c.rowsPerPanel(dst.cols), func(i0, i1 int) {
		c.store(dst.slice(i0, i1, 0, dst.cols), h.evaluate(c, list[i0:i1], points.Range(0, dst.cols)))
	})
}

func (h hostKernel) gram(c *call, dst view, whole bool) {
	c.inSteps(dst.rows, min(c.rowsPerPanel(dst.cols), ceilDiv(dst.rows, bands)), func(i0, i1 int) {
		h.fill(c, dst.slice(i0, i1, 0, i1), i0, nil)
		if whole {
			c.columns(dst.slice(0, i0, i0, i1), dst.slice(i0, i1, 0, i0), nil)
		}
	})
}

func (h hostKernel) cacheRows(c *call, cache view, rows, cols, slots []int) {
	c.inSteps(len(rows), c.rowsPerPanel(cache.rows), func(r0, r1 int) {
		if cols == nil {
			cols = points.Range(0, cache.rows)
		}
		values := h.evaluate(c, rows[r0:r1], cols)
		for r, slot := range slots[r0:r1] {
			write(c, cache.entry(0, slot).at, reals(values.Row(r), cache.p))
		}
	})
}
