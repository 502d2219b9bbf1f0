package cpu

import (
	"context"
	"sync/atomic"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/parallel"
	"github.com/mercer-go/mercer/internal/points"
)

// pollPoints is how many points are stored or packed between looks at a context.
const pollPoints = 4096

// side is a point set as one factor's plan stores it, a point to a row.
type side[T Float] struct {
	dense  view[T]
	common compressed[T] // numbered by slot
	rare   compressed[T]
	whole  words
	term   []T // what each point adds to the profile's argument
}

// compressed is sparse rows. It is the zero value where a method has none.
type compressed[T Float] struct {
	start []int
	index []int32
	value []T
}

func (c *compressed[T]) row(i int) ([]int32, []T) {
	return c.index[c.start[i]:c.start[i+1]], c.value[c.start[i]:c.start[i+1]]
}

// newSide stores the points z as p says, in s or else on the heap.
// It returns nil if p is for small whole numbers and z has others. If ctx ends, its values may be anything.
func (e *engine[T]) newSide(ctx context.Context, s *scratch, p *plan, z renumbered) *side[T] {
	x := lift(p.Factor, z.known)
	n, d := x.Dims()
	out := &side[T]{term: takeZeros[T](s, n)}
	var store func(i int) bool
	switch p.method {
	case integerProduct:
		stride := e.Integers.Words(d) + 1
		out.whole = words{stride, takeZeros[uint32](s, n*stride), takeZeros[uint32](s, n)}
		store = func(i int) (ok bool) {
			index, values := points.StoredValues(x, i)
			out.whole.norms[i], ok = e.Integers.SetRow(out.whole.row(i), index, values, p.reduction != compute.Dot)
			return ok
		}
	case denseProduct, direct:
		stride := d
		if d*sizeOf[T]()%1024 == 0 {
			stride = paddedStride[T](d)
		}
		out.dense = view[T]{n, d, stride, takeZeros[T](s, n*stride)}
		store = func(i int) bool { storeDense(p, out.dense.row(i), x, i); return true }
	default:
		sparse := points.ToSparse(x)
		out.divideSparse(s, e.team, p, sparse)
		store = func(i int) bool { out.storeSparse(p, sparse, i); return true }
	}
	var unfit atomic.Bool
	points.Pass(e.team, x, points.RangesOf(x, 1), func(_, lo, hi int) {
		for i := lo; i < hi && !unfit.Load(); i++ {
			if i%pollPoints == pollPoints-1 && ctx.Err() != nil {
				return
			}
			if !store(i) {
				unfit.Store(true)
			}
		}
		if p.reduction == compute.SquaredDistance && p.method <= sparseProduct {
			e.squaredNorms(out, p.depth, lo, hi)
		}
		for i := lo; i < hi; i++ {
			if out.term[i] += T(p.Offset / 2); z.unseen != nil {
				out.term[i] += T(p.beyond(z.unseen.Row(i)))
			}
		}
	})
	if unfit.Load() {
		return nil
	}
	return out
}

// squaredNorms sets the terms of points lo to hi to their distances from the origin. These are
// rounded as their products with themselves will be, so that a point is exactly 0 from itself.
func (t *Table[T]) squaredNorms(x *side[T], depth, lo, hi int) {
	s := newScratch()
	defer s.release()
	origin, weights, norms, buffer := takeZeros[T](s, depth), take[T](s, depth), take[T](s, t.NR), take[T](s, depth*t.NR)
	fill(weights, 1)
	for i := lo; i < hi; i += t.NR {
		panel := packed[T]{0, min(t.NR, hi-i), buffer}
		if x.common.start == nil {
			panel.depth = depth
			t.pack(panel, x.dense.rowRange(i, i+panel.cols), compute.Trans)
		}
		for j := 0; j < panel.cols && x.common.start != nil; j++ {
			_, values := x.common.row(i + j)
			if len(values) > panel.depth {
				clear(buffer[panel.depth*t.NR : len(values)*t.NR])
				panel.depth = len(values)
			}
			for k, v := range values {
				buffer[k*t.NR+j] = v
			}
		}
		t.Reduce[compute.SquaredDistance](1, t.NR, panel.depth, origin, 0, buffer, weights, norms, 0)
		copy(x.term[i:hi], norms)
	}
	for i := lo; i < hi && x.rare.start != nil; i++ {
		_, rare := x.rare.row(i)
		for _, v := range rare {
			x.term[i] += v * v
		}
	}
}

// coordinate returns feature j's value v as it is stored. A query too far away for
// its square to be finite is brought nearer, where the kernel is still 0.
func coordinate[T Float](p *plan, j int, v float64) T {
	const farthest = 1e17
	v = (v - p.centre[j]) * p.stretch[j]
	if (v > farthest || v < -farthest) && p.reduction == compute.SquaredDistance && (p.method <= sparseProduct || sizeOf[T]() == 4) {
		return farthest
	}
	return T(v)
}

func storeDense[T Float](p *plan, row []T, x points.Vectors, i int) {
	index, values := points.StoredValues(x, i)
	if len(values) == len(row) {
		for j, v := range values {
			row[j] = coordinate[T](p, j, v)
		}
		return
	}
	for j := range row {
		row[j] = coordinate[T](p, j, 0)
	}
	for k, j := range index {
		row[j] = coordinate[T](p, int(j), values[k])
	}
}

// divideSparse makes room for the common and the rare features of each point.
func (x *side[T]) divideSparse(s *scratch, team parallel.Team, p *plan, z *points.Sparse) {
	n := len(x.term)
	x.common.start, x.rare.start = takeZeros[int](s, n+1), takeZeros[int](s, n+1)
	points.Pass(team, z, points.RangesOf(z, 1), func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			index, _ := z.Row(i)
			common := 0
			for k := 0; k < len(index) && p.slot != nil; k++ {
				common += count(p.slot[index[k]] >= 0)
			}
			x.common.start[i+1], x.rare.start[i+1] = common, len(index)-common
		}
	})
	for _, part := range []*compressed[T]{&x.common, &x.rare} {
		for i := range n {
			part.start[i+1] += part.start[i]
		}
		part.index, part.value = takeZeros[int32](s, part.start[n]), takeZeros[T](s, part.start[n])
	}
}

func (x *side[T]) storeSparse(p *plan, z *points.Sparse, i int) {
	// The part is looked up, as a branch would be mispredicted.
	parts, next := [2]*compressed[T]{&x.common, &x.rare}, [2]int{x.common.start[i], x.rare.start[i]}
	index, values := z.Row(i)
	for k, j := range index {
		numbers := [2]int32{-1, j}
		if p.slot != nil {
			numbers[0] = p.slot[j]
		}
		part := count(numbers[0] < 0)
		parts[part].index[next[part]], parts[part].value[next[part]] = numbers[part], coordinate[T](p, int(j), values[k])
		next[part]++
	}
}

// subset returns a copy of the chosen points, for use as rows.
func (x *side[T]) subset(team parallel.Team, rows []int) *side[T] {
	const rowsPerTask, flopsPerMiss = 64, 8000 // the points lie anywhere in memory
	n := len(rows)
	out := &side[T]{term: make([]T, n), common: x.common.roomFor(rows), rare: x.rare.roomFor(rows)}
	out.dense = view[T]{n, x.dense.cols, x.dense.stride, make([]T, n*x.dense.stride)}
	out.whole = words{stride: x.whole.stride, data: make([]uint32, n*x.whole.stride)}
	team.Ranges(n, rowsPerTask, volume(n, flopsPerMiss, 1), func(lo, hi int) {
		for r := lo; r < hi; r++ {
			i := rows[r]
			out.term[r] = x.term[i]
			copy(out.dense.row(r), x.dense.row(i))
			copy(out.whole.row(r), x.whole.row(i))
			out.common.setRow(r, &x.common, i)
			out.rare.setRow(r, &x.rare, i)
		}
	})
	return out
}

// roomFor returns rows of the lengths that the chosen ones have.
func (c *compressed[T]) roomFor(rows []int) (out compressed[T]) {
	if c.start == nil {
		return out
	}
	out.start = make([]int, len(rows)+1)
	for r, i := range rows {
		out.start[r+1] = out.start[r] + c.start[i+1] - c.start[i]
	}
	out.index, out.value = make([]int32, out.start[len(rows)]), make([]T, out.start[len(rows)])
	return out
}

func (c *compressed[T]) setRow(r int, from *compressed[T], i int) {
	if len(c.index) > 0 {
		index, value := from.row(i)
		copy(c.index[c.start[r]:], index)
		copy(c.value[c.start[r]:], value)
	}
}
