package cpu

import (
	"context"

	"github.com/mercer-go/mercer/internal/points"
)

// primal combines the rows of a linear kernel without forming them: Σ cᵣ·(xᵣ·x) is
// w·x for w = Σ cᵣ·xᵣ, which takes one pass over the points however many rows there are.
type primal[T Float] struct {
	fused[T]
	factor *factor[T]
	scale  float64 // of x·y
}

func (p primal[T]) Onto(cols []int) combiner {
	e, x, sums := p.engine, p.factor.x, make([]float64, len(cols))
	// w has a part for the panels' features, and one for the rare features of sparse points.
	w, rare := make([]float64, roundUp(p.factor.depth, e.NR)), make([]float64, len(p.factor.slot))
	stored := float64(len(x.common.index)+len(x.rare.index)) / float64(len(x.term))
	add := func(i int, weight float64) {
		x.common.addRow(w, i, weight)
		x.rare.addRow(rare, i, weight)
	}
	multiply := func(lo, hi int) {
		for k := lo; k < hi; k++ {
			sums[k] = x.common.dot(cols[k], w) + x.rare.dot(cols[k], rare)
		}
	}
	if p.factor.method == denseProduct {
		padded := view[T]{len(cols), len(w), len(w), aligned[T](len(cols) * len(w))}
		for k, i := range cols {
			copy(padded.row(k), x.dense.row(i))
		}
		stored = float64(len(w)) / 4
		add = func(i int, weight float64) {
			e.accumulate(rowVector(w), rowVector([]float64{weight}), x.dense.rowRange(i, i+1))
		}
		multiply = func(lo, hi int) {
			clear(sums[lo:hi])
			e.dots(rowVector(sums[lo:hi]), rowVector(w), padded.rowRange(lo, hi))
		}
	}
	return func(_ context.Context, rows []int, weights []float64) []float64 {
		clear(w)
		clear(rare)
		for r, i := range rows {
			add(i, p.scale*weights[r])
		}
		e.team.Ranges(len(cols), e.share(len(cols), 64), points.FlopsPerValue*stored*float64(len(cols)), multiply)
		return sums
	}
}

// addRow adds a multiple of row i to w.
func (c *compressed[T]) addRow(w []float64, i int, multiple float64) {
	index, value := c.row(i)
	for k, j := range index {
		w[j] += multiple * float64(value[k])
	}
}

func (c *compressed[T]) dot(i int, w []float64) (sum float64) {
	index, value := c.row(i)
	for k, j := range index {
		sum += w[j] * float64(value[k])
	}
	return sum
}
