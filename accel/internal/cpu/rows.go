package cpu

import (
	"context"
	"slices"
)

// rowSource gives the solver its kernel values. After ctx ends they may be anything.
type rowSource[T Float] interface {
	// Block sets dst to the kernel matrix of the given points.
	Block(ctx context.Context, dst view[T], at []int)
	// Onto prepares to combine kernel rows on the given distinct points.
	Onto(cols []int) combiner
}

// combiner returns Σ weights[r]·k(x_rows[r], ·), which lasts until its next call. Stored and
// computed rows are added alike, in order, so the sums do not depend on what a cache holds.
type combiner func(ctx context.Context, rows []int, weights []float64) []float64

// fused computes kernel values as they are used, and stores none.
type fused[T Float] struct {
	engine *engine[T]
	kernel tiler[T]
}

func (f fused[T]) Block(ctx context.Context, dst view[T], at []int) {
	if k := f.kernel.Subset(at, at); k.Shape().mirrors {
		_ = f.engine.fillSymmetric(ctx, dst, k) // the solver checks ctx
	} else {
		_ = f.engine.fill(ctx, dst, k, whole)
	}
}

func (f fused[T]) Onto(cols []int) combiner {
	e, columns := f.engine, f.columns(cols)
	sums := make([]float64, roundUp(len(cols), e.wide()))
	return func(ctx context.Context, rows []int, weights []float64) []float64 {
		k := columns.Subset(rows, nil)
		size := k.Shape()
		size.width = min(size.width, e.share(size.n, size.align))
		_ = e.each(ctx, ceilDiv(size.n, size.width), size.work(), func(s *scratch, task int) {
			j0, j1 := task*size.width, min((task+1)*size.width, len(sums))
			clear(sums[j0:j1])
			walk(ctx, size, area{0, size.m, j0, j1}, whole, func(tile area) {
				values := e.evaluate(s, k, tile)
				e.Accumulate(values.rows, values.cols, values.data, values.stride, weights[tile.i0:], sums[j0:])
				s.reset()
			})
		})
		return sums
	}
}

// columns returns the kernel matrix with only the given distinct columns.
func (f fused[T]) columns(cols []int) tiler[T] {
	if len(cols) == f.kernel.Shape().n && slices.IsSorted(cols) {
		return f.kernel
	}
	return f.kernel.Subset(nil, cols)
}

// stored takes blocks from the whole kernel matrix.
type stored[T Float] struct {
	fused[T]
	matrix view[T]
}

func (s stored[T]) Block(_ context.Context, dst view[T], at []int) {
	for i, point := range at {
		to, from := dst.row(i), s.matrix.row(point)
		for j, other := range at {
			to[j] = from[other]
		}
	}
}
