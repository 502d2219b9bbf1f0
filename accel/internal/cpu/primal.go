package cpu

import (
	"context"

	"github.com/mercer-go/mercer/internal/compute"
)

// primal combines the rows of a linear kernel without forming them: Σ cᵣ·(xᵣ·x) is
// w·x for w = Σ cᵣ·xᵣ, which takes one pass over the points however many rows there are.
type primal[T Float] struct {
	fused[T]
	program *program[T]
}

// isLinear reports whether k(x,y) is a multiple of x·y.
func (p *program[T]) isLinear() bool {
	if len(p.terms) != 1 || len(p.terms[0].Factors) != 1 {
		return false
	}
	f := p.factors[p.terms[0].Factors[0]]
	return f.reduction == compute.Dot && f.Profile == compute.Identity && f.Offset == 0
}

func (p primal[T]) Onto(cols []int) combiner {
	e, term := p.engine, p.program.terms[0]
	f := &p.program.factors[term.Factors[0]]
	// w has a part for the panels' features, and one for the rare features of sparse points.
	x, sums, w, rare := f.x, make([]float64, len(cols)), make([]float64, f.depth), make([]float64, len(f.slot))
	stored := float64(x.dense.cols) + float64(len(x.common.index)+len(x.rare.index))/float64(len(x.term))
	return func(_ context.Context, rows []int, weights []float64) []float64 {
		clear(w)
		clear(rare)
		for r, i := range rows {
			weight := term.Scale * f.gamma * weights[r]
			if f.method == denseProduct {
				e.accumulate(rowVector(w), rowVector([]float64{weight}), x.dense.rowRange(i, i+1))
			} else {
				x.common.addRow(w, i, weight)
				x.rare.addRow(rare, i, weight)
			}
		}
		e.team.Ranges(len(cols), e.share(len(cols), 64), 4*flopsPerEntry*stored*float64(len(cols)), func(lo, hi int) {
			clear(sums[lo:hi])
			for k := lo; k < hi; k++ {
				if i := cols[k]; f.method == denseProduct {
					e.dots(rowVector(sums[k:k+1]), rowVector(w), x.dense.rowRange(i, i+1))
				} else {
					sums[k] = x.common.dot(i, w) + x.rare.dot(i, rare)
				}
			}
		})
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
