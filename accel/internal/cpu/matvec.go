package cpu

import (
	"context"
	"math"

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
		e.team.Ranges(b.rows, e.share(b.rows, cachedRows), flops, func(lo, hi int) {
			for i := lo; i < hi; i += cachedRows {
				end := min(i+cachedRows, hi)
				e.dots(y.colRange(i, end), x, b.rowRange(i, end))
			}
		})
		return
	}
	width := roundUp(max(ceilDiv(b.cols, e.team.Size()), 1), e.NR) // long runs suit the prefetcher
	e.team.Ranges(b.cols, width, flops, func(lo, hi int) {
		for i := 0; i < b.rows; i += cachedRows {
			end := min(i+cachedRows, b.rows)
			e.accumulate(y.colRange(lo, hi), x.colRange(i, end), b.slice(i, end, lo, hi))
		}
	})
}

// mulTallInLanes sets y to x·b for a b whose rows are too short to share. Each task takes whole rows, and has sums of its own.
func (e *engine[T]) mulTallInLanes(y, x view[float64], b view[T]) {
	const mostLanes, leastRows = 128, 128
	height := roundUp(max(ceilDiv(b.rows, mostLanes), leastRows), cachedRows)
	lanes, held := takeLanes(ceilDiv(b.rows, height), y.rows, func(int) int { return y.cols })
	defer held.release()
	e.team.Ranges(b.rows, height, flopsPerEntry*b.size(), func(lo, hi int) {
		sums := lanes[lo/height]
		sums.clear()
		for i := lo; i < hi; i += cachedRows {
			end := min(i+cachedRows, hi)
			e.accumulate(sums, x.colRange(i, end), b.rowRange(i, end))
		}
	})
	e.sumLanes(y, lanes)
}

// eachPair runs a task for each pair of blocks i ≥ j. Tasks that share a block
// run one after another in a fixed order, so they may add to its sums: round r of
// the tournament has the pairs with i + j = r modulo n, and so each block once.
func (e *engine[T]) eachPair(ctx context.Context, n int, flops float64, task func(s *scratch, i, j int)) error {
	ctx, stop := parallel.WithAbort(ctx)
	defer stop()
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

// pairBlock returns the side of the blocks for eachPair on an n×n matrix: a multiple of
// unit that makes enough of them to keep many threads busy, and not far past largest.
func pairBlock(n, unit, largest int) int { return roundUp(min((n-1)/128+1, largest), unit) }

// mulSymmetric sets y to x·a, reading the lower triangle of a once.
func (e *engine[T]) mulSymmetric(ctx context.Context, y, x view[float64], a view[T]) error {
	if x.rows <= fewRows {
		return e.mulSymmetricInLanes(ctx, y, x, a)
	}
	n, sums := a.rows, e.newProducts(y, x)
	defer sums.finish()
	side, height := pairBlock(n, 2*grain, 8*grain), cachedRows
	if sums.blocked {
		height = grain
	}
	return e.eachPair(ctx, ceilDiv(n, side), max(flopsPerEntry, 4*float64(x.rows))*a.size()/2, func(s *scratch, bi, bj int) {
		for i := bi * side; i < min((bi+1)*side, n); i += height {
			end := min(i+height, n)
			for j, j1 := bj*side, min((bj+1)*side, i); j < j1; j += 2 * grain {
				tile := a.slice(i, end, j, min(j+2*grain, j1))
				sums.add(tile, i, j)
				sums.addMirrored(s, tile, i, j)
			}
			if bi == bj {
				sums.add(symmetric(s, a.slice(i, end, i, end)), i, i)
				s.reset()
			}
		}
	})
}

// symmetric returns the matrix of which a is the lower triangle.
func symmetric[T Float](s *scratch, a view[T]) view[T] {
	full := takePadded[T](s, a.rows, a.rows)
	for i := range a.rows {
		for j, v := range a.row(i)[:i+1] {
			*full.at(i, j), *full.at(j, i) = v, v
		}
	}
	return full
}

// mulSymmetricInLanes is mulSymmetric for so few vectors that each task can have sums of its own. A task
// then reads long rows, which suits the prefetcher, and waits for no other. The lanes are added in order.
func (e *engine[T]) mulSymmetricInLanes(ctx context.Context, y, x view[float64], a view[T]) error {
	const band, mostLanes, leastRows = 32, 128, 64 // band is a multiple of every NR
	n := a.rows
	count := min(n/leastRows+1, mostLanes)
	start := func(lane int) int { // of its rows, for lanes of equal area
		return min(roundUp(int(math.Ceil(float64(n)*math.Sqrt(float64(lane)/float64(count)))), cachedRows), n)
	}
	lanes, held := takeLanes(count, y.rows, func(lane int) int { return start(lane + 1) })
	defer held.release()
	err := e.team.Each(ctx, len(lanes), flopsPerEntry*a.size()/2, func(lane int) {
		sums := lanes[lane]
		sums.clear()
		for i := start(lane); i < sums.cols; i += cachedRows {
			end, j := min(i+cachedRows, n), i/band*band
			e.dots(sums.colRange(i, end), x.colRange(0, j), a.slice(i, end, 0, j))
			e.accumulate(sums.colRange(0, j), x.colRange(i, end), a.slice(i, end, 0, j))
			for v := range y.rows {
				addCorner(sums.row(v), x.row(v), a, i, end, j)
			}
		}
	})
	e.sumLanes(y, lanes)
	return err
}

// takeLanes returns room for the sums of n tasks, which holds anything, and the scratch space to release after use.
func takeLanes(n, rows int, cols func(lane int) int) ([]view[float64], *scratch) {
	s, lanes, bytes := scratchFrom(&laneScratch), make([]view[float64], n), 0
	for lane := range lanes {
		bytes += roundUp(8*rows*cols(lane), cacheLine)
	}
	take[byte](s, bytes) // so that s grows only once
	s.reset()
	for lane := range lanes {
		lanes[lane] = takeView[float64](s, rows, cols(lane))
	}
	return lanes, s
}

// sumLanes sets y to the sum of the lanes, in order. A lane may lack y's last columns.
func (e *engine[T]) sumLanes(y view[float64], lanes []view[float64]) {
	e.team.Ranges(y.cols, e.share(y.cols, 256), 4*flopsPerEntry*y.size()*float64(len(lanes)), func(lo, hi int) {
		y.colRange(lo, hi).clear()
		for _, lane := range lanes {
			if lane.cols > lo {
				for v := range y.rows {
					e.double.accumulate(rowVector(y.row(v)[lo:]), rowVector(one), lane.slice(v, v+1, lo, min(hi, lane.cols)))
				}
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
