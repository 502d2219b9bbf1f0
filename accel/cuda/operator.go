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
	// gram sets dst's lower triangle or the whole of it, where Z is X.
	gram(c *call, dst view, whole bool)
	// cacheRows sets column slots[r] of cache to row rows[r], where Z is X. If cols is not nil, it takes only those of each row.
	cacheRows(c *call, cache view, rows, cols, slots []int)
}

// operator implements compute.Operator.
type operator struct {
	evaluator
	p      compute.Precision
	memory *holding
	z, x   compute.Source // for verification
}

func (o *operator) run(ctx context.Context, work func(*call)) error {
	return o.memory.backend.run(ctx, work)
}

func (o *operator) Free() { o.memory.free() }

func (o *operator) DeviceBytes() int64 { return o.memory.bytes() }

func (o *operator) Diagonal(ctx context.Context, dst []float64) error {
	return o.run(ctx, func(c *call) {
		o.diagonal(c, dst)
		o.verifyDiagonal(c, dst)
	})
}

func (o *operator) Fill(ctx context.Context, dst compute.Matrix, rows []int) error {
	return o.run(ctx, func(c *call) {
		o.fill(c, viewOf(dst), 0, rows)
		o.verifyValues(c, viewOf(dst), rows)
	})
}

func (o *operator) Apply(ctx context.Context, dst, w *points.Dense) error {
	return o.apply(ctx, dst, w, false)
}

// apply evaluates only the lower triangle of a symmetric matrix.
func (o *operator) apply(ctx context.Context, dst, w *points.Dense, symmetric bool) error {
	return o.run(ctx, func(c *call) {
		product := newView(c.scratch, dst.Rows, dst.Cols, compute.Float64)
		c.clear(product)
		if k, ok := o.evaluator.(*vectorKernel); ok && w.Rows <= c.fusedVectors && !k.usesBLAS(c, compute.Float64) {
			for t := range w.Rows {
				k.addProduct(c, product.slice(t, t+1, 0, dst.Cols), w.Row(t), symmetric)
			}
		} else {
			weights, t := c.temporary(w), w.Rows
			o.eachPanel(c, symmetric, func(k view, i0, i1 int) {
				c.gemm(product.slice(0, t, i0, i1), 1, weights.slice(0, t, 0, k.cols), compute.NoTrans, k, compute.Trans, 1)
				if symmetric {
					c.gemm(product.slice(0, t, 0, i0), 1, weights.slice(0, t, i0, i1), compute.NoTrans, k.slice(0, k.rows, 0, i0), compute.NoTrans, 1)
				}
			})
		}
		c.fetch(dst, product)
		o.verifyProduct(c, dst, w)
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
		o.eachPanel(c, false, func(k view, i0, i1 int) {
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

// bands is the fewest in which a lower triangle is evaluated by rows, so that little above the diagonal is.
const bands = 16

// eachPanel visits rows i0 to i1 of the kernel matrix in turn, in float64. With lower they end at column i1.
func (o *operator) eachPanel(c *call, lower bool, visit func(k view, i0, i1 int)) {
	m, n := o.Dims()
	height := c.rowsPerPanel(n)
	if lower {
		height = min(height, ceilDiv(m, bands))
	}
	height = min(m, roundUp(height, kernel.Tile))
	panel := newView(c.scratch, height, n, compute.Float64)
	c.inSteps(m, height, func(i0, i1 int) {
		k := panel.slice(0, i1-i0, 0, n)
		if lower {
			k.cols = i1
		}
		o.fill(c, k, i0, nil)
		if i0 == 0 {
			o.verifyValues(c, k, nil)
		}
		visit(k, i0, i1)
	})
}
