package cpu

import (
	"context"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/parallel"
)

// flopsPerEntry is the arithmetic that takes as long as reading one entry from memory.
const flopsPerEntry = 16

// dots adds x·aᵀ to y.
func (t *Table[T]) dots(y, x view[float64], a view[T]) {
	whole := a.cols / t.NR * t.NR
	for v := range y.rows {
		x, y := x.row(v), y.row(v)
		t.Dots(a.rows, whole, a.data, a.stride, x, y)
		for i := 0; i < a.rows && whole < a.cols; i++ {
			for j, value := range a.row(i)[whole:] {
				y[i] += float64(value) * x[whole+j]
			}
		}
	}
}

// accumulate adds x·a to y.
func (t *Table[T]) accumulate(y, x view[float64], a view[T]) {
	whole := a.cols / t.NR * t.NR
	for v := range y.rows {
		x, y := x.row(v), y.row(v)
		t.Accumulate(a.rows, whole, a.data, a.stride, x, y)
		for i := 0; i < a.rows && whole < a.cols; i++ {
			for j, value := range a.row(i)[whole:] {
				y[whole+j] += x[i] * float64(value)
			}
		}
	}
}

// cachedRows is how many rows of a matrix meet every vector before the next are read.
const cachedRows = 8

// addProducts adds x·b to y.
func (e *engine[T]) addProducts(y, x view[float64], b operand[T]) {
	flops := flopsPerEntry * b.size()
	if b.op == compute.Trans {
		e.team.Ranges(b.rows, 16*cachedRows, flops, func(lo, hi int) {
			for i := lo; i < hi; i += cachedRows {
				end := min(i+cachedRows, hi)
				e.dots(y.colRange(i, end), x, b.rowRange(i, end))
			}
		})
		return
	}
	width := roundUp(max(ceilDiv(b.cols, e.team.Size()), 1), grain) // long runs suit the prefetcher
	e.team.Ranges(b.cols, width, flops, func(lo, hi int) {
		for i := 0; i < b.rows; i += cachedRows {
			end := min(i+cachedRows, b.rows)
			e.accumulate(y.colRange(lo, hi), x.colRange(i, end), b.slice(i, end, lo, hi))
		}
	})
}

// eachPair runs a task for each pair of blocks i ≥ j. Tasks that share a block
// run one after another in a fixed order, so they may add to its sums: round r of
// the tournament has the pairs with i + j = r modulo n, and so each block once.
func (e *engine[T]) eachPair(ctx context.Context, n int, flops float64, task func(s *scratch, i, j int)) error {
	round := make([]parallel.Progress, n)
	return e.each(ctx, n*n, flops, func(s *scratch, index int) {
		r, i := index/n, index%n
		j := (r - i + n) % n
		if j > i {
			return
		}
		if round[i].Await(ctx, r) && round[j].Await(ctx, r) {
			task(s, i, j)
			round[i].Reach(r + 1)
			round[j].Reach(r + 1)
		}
	})
}

// pairBlock returns the side of the blocks for eachPair on an n×n matrix: enough
// of them to keep many threads busy, and at most largest.
func pairBlock(n, largest int) int { return min(roundUp(n/32+1, 128), largest) }

// mulSymmetric sets y to x·a, reading the lower triangle of a once.
func (e *engine[T]) mulSymmetric(ctx context.Context, y, x view[float64], a view[T]) error {
	const band = 32 // a multiple of every NR
	n, sums := a.rows, e.newProducts(y, x)
	defer sums.finish()
	side := pairBlock(n, 4096) * 2
	height, width := cachedRows, side
	if sums.blocked {
		height, width = band, 2*band
	}
	return e.eachPair(ctx, ceilDiv(n, side), flopsPerEntry*a.size()/2, func(s *scratch, bi, bj int) {
		for i := bi * side; i < min((bi+1)*side, n); i += height {
			end, j1 := min(i+height, n), min((bj+1)*side, i/band*band)
			for j := bj * side; j < j1; j += width {
				tile := a.slice(i, end, j, min(j+width, j1))
				sums.add(tile, i, j)
				sums.addMirrored(s, tile, i, j)
			}
			for v := 0; v < y.rows && bi == bj; v++ {
				addCorner(y.row(v), x.row(v), a, i, end, j1)
			}
		}
	})
}

// addCorner adds the part of x·a that comes from rows i0 to i1, from column j0 to the diagonal.
func addCorner[T Float](y, x []float64, a view[T], i0, i1, j0 int) {
	for i := i0; i < i1; i++ {
		row := a.row(i)
		sum := float64(row[i]) * x[i]
		for j := j0; j < i; j++ {
			sum += float64(row[j]) * x[j]
			y[j] += float64(row[j]) * x[i]
		}
		y[i] += sum
	}
}
