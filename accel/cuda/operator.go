package cuda

import (
	"context"

	"github.com/mercer-go/mercer/accel/cuda/internal/kernel"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// evaluator writes parts of a kernel matrix k(Z,X) to the device.
type evaluator interface {
	Dims() (m, n int)
	// diagonal sets dst[i] = k(zᵢ, zᵢ).
	diagonal(c *call, dst []float64)
	// fill sets dst to the rows in list or, if that is nil, to those from first on.
	// dst may be float64 whatever the precision.
	fill(c *call, dst view, first int, list []int)
	// gram sets dst's lower triangle, where Z is X.
	gram(c *call, dst view)
	// cacheRows sets column slots[r] of cache to row rows[r], where Z is X.
	cacheRows(c *call, cache view, rows, slots []int)
}

// operator implements compute.Operator.
type operator struct {
	evaluator
	p      compute.Precision
	memory *holding
}

func (o *operator) run(ctx context.Context, work func(*call)) error {
	return o.memory.backend.run(ctx, work)
}

func (o *operator) Free() { o.memory.free() }

func (o *operator) Diagonal(dst []float64) error {
	return o.run(context.Background(), func(c *call) { o.diagonal(c, dst) })
}

func (o *operator) Fill(ctx context.Context, dst compute.Matrix, rows []int) error {
	return o.run(ctx, func(c *call) { o.fill(c, viewOf(dst), 0, rows) })
}

func (o *operator) Apply(ctx context.Context, dst, w *points.Dense) error {
	return o.run(ctx, func(c *call) {
		if k, ok := o.evaluator.(*vectorKernel); ok && w.Rows == 1 && !k.usesBLAS(c, compute.Float64) {
			k.apply(c, dst.Row(0), w.Row(0))
			return
		}
		weights, product := c.temporary(w), newView(c.scratch, dst.Rows, dst.Cols, compute.Float64)
		o.eachPanel(c, func(k view, i0, i1 int) {
			c.gemm(product.slice(0, w.Rows, i0, i1), 1, weights, compute.NoTrans, k, compute.Trans, 0)
		})
		c.fetch(dst, product)
	})
}

func (o *operator) Backproject(ctx context.Context, dst, w *points.Dense, weights []float64, r *points.Dense) error {
	return o.run(ctx, func(c *call) {
		t, n := dst.Dims()
		var coefficients, residual view
		if w != nil {
			coefficients = c.temporary(w)
		}
		if r != nil {
			residual = c.temporary(r)
		}
		sum := newView(c.scratch, t, n, compute.Float64)
		c.clear(sum)
		o.eachPanel(c, func(k view, i0, i1 int) {
			if w != nil {
				forward := newView(c.scratch, t, i1-i0, compute.Float64)
				c.gemm(forward, 1, coefficients, compute.NoTrans, k, compute.Trans, 0)
				if weights != nil {
					c.scale(forward, 1, nil, weights[i0:i1])
				}
				c.gemm(sum, 1, forward, compute.NoTrans, k, compute.NoTrans, 1)
			}
			if r != nil {
				c.gemm(sum, 1, residual.slice(0, t, i0, i1), compute.NoTrans, k, compute.NoTrans, 1)
			}
		})
		c.fetch(dst, sum)
	})
}

// eachPanel visits rows i0 to i1 of the kernel matrix in turn, in float64.
func (o *operator) eachPanel(c *call, visit func(k view, i0, i1 int)) {
	m, n := o.Dims()
	height := min(m, roundUp(c.rowsPerPanel(n), kernel.Tile))
	panel := newView(c.scratch, height, n, compute.Float64)
	c.inSteps(m, height, func(i0, i1 int) {
		k := panel.slice(0, i1-i0, 0, n)
		o.fill(c, k, i0, nil)
		visit(k, i0, i1)
	})
}
