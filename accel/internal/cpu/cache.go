package cpu

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mercer-go/mercer/internal/points"
)

const (
	// pieceOverhead is the bytes that it takes to find a stored piece of a row.
	pieceOverhead = 64
	// readFlops is the arithmetic that takes as long as reading a value from the cache.
	readFlops = 32
	// staleAfter is how many times its own size a full cache computes for want of room before it starts anew.
	staleAfter = 4
)

// rowCache stores pieces of kernel rows for the problems that run side by side.
//
// Nothing is evicted, so readers need not lock what they read. A full cache leaves
// further rows to be computed as they are used, until that has cost enough to show
// that the problems have moved on, and is then emptied.
type rowCache[T Float] struct {
	fused[T]
	arena []T

	cells    []int      // of each point, as cellsOf numbered them
	places   []place[T] // of each point
	segments []*segment[T]

	inUse         sync.RWMutex // locked to empty it
	used, spilled atomic.Int64 // values: in the arena, and computed since it was full
}

func (c *rowCache[T]) empty() {
	for _, g := range c.segments {
		g.pieces = map[int]int{}
	}
	c.used.Store(0)
	c.spilled.Store(0)
}

// spill counts values that had to be computed for want of room.
func (c *rowCache[T]) spill(values int) {
	if limit := staleAfter * int64(len(c.arena)); c.spilled.Add(int64(values)) > limit {
		c.inUse.Lock()
		defer c.inUse.Unlock()
		if c.spilled.Load() > limit {
			c.empty()
		}
	}
}

// fetch is some rows on one segment.
type fetch[T Float] struct {
	span[T]
	pieces  []int
	missing []int // the rows with no piece
}

// find looks the rows up on the spans. It also returns the room that the missing pieces need.
func find[T Float](spans []span[T], rows []int) (fetches []fetch[T], room int64) {
	for _, s := range spans {
		pieces, missing := s.find(rows)
		fetches = append(fetches, fetch[T]{s, pieces, missing})
		room += int64(len(missing)) * int64(s.stride+pieceOverhead/sizeOf[T]())
	}
	return fetches, room
}

// reserve takes room for some values, and returns where it starts.
func (c *rowCache[T]) reserve(room int64) (start int, ok bool) {
	for used := c.used.Load(); used+room <= int64(len(c.arena)); used = c.used.Load() {
		if c.used.CompareAndSwap(used, used+room) {
			return int(used), true
		}
	}
	return 0, false
}

// store computes and keeps the missing pieces, if there is room for them all.
// Two problems may both store one, which wastes a little room but makes neither wait.
func (c *rowCache[T]) store(ctx context.Context, fetches []fetch[T], rows []int, room int64) bool {
	free, ok := c.reserve(room)
	if !ok {
		return false
	}
	for n := range fetches {
		f := &fetches[n]
		if f.missing == nil {
			continue
		}
		dst := view[T]{len(f.missing), roundUp(len(f.points), c.engine.wide()), f.stride, c.arena[free:]}
		if c.engine.fill(ctx, dst, f.kernel().Subset(points.Take(rows, f.missing), nil), whole) != nil {
			return false
		}
		f.mu.Lock()
		for _, r := range f.missing {
			f.pieces[r], f.segment.pieces[rows[r]] = free, free
			free += f.stride
		}
		f.mu.Unlock()
		f.missing = nil
	}
	return true
}

// Block computes only its own columns of the rows that it lacks, since their
// variables may never move, unless those are most of the columns that it would store.
func (c *rowCache[T]) Block(ctx context.Context, dst view[T], at []int) {
	c.inUse.RLock()
	defer c.inUse.RUnlock()
	spans := c.spansOf(at)
	fetches, room := find(spans, at)
	if widthOf(spans) <= 2*len(at) {
		c.store(ctx, fetches, at, room)
	}
	var lacking, stored []int
	for i := range at {
		if slices.ContainsFunc(fetches, func(f fetch[T]) bool { return f.pieces[i] == absent }) {
			lacking = append(lacking, i)
		} else {
			stored = append(stored, i)
		}
	}
	if stored == nil {
		c.fused.Block(ctx, dst, at)
		return
	}
	c.engine.team.Ranges(len(stored), c.engine.share(len(stored), 1), 4*readFlops*dst.size(), func(lo, hi int) {
		for _, i := range stored[lo:hi] {
			for _, f := range fetches {
				scatter(dst.row(i), f.positions, c.arena[f.pieces[i]:], f.columns)
			}
		}
	})
	if lacking == nil {
		return
	}
	unknown := lacking
	if !c.kernel.Shape().mirrors {
		unknown, stored = points.Range(0, len(at)), nil
	}
	k, all := c.kernel.Subset(points.Take(at, lacking), points.Take(at, unknown)), points.Range(0, len(at))
	size := k.Shape()
	height := c.engine.bandRows(size)
	_ = c.engine.each(ctx, ceilDiv(size.m, height), size.work(), func(s *scratch, band int) { // the solver checks ctx
		i0, i1 := band*height, min((band+1)*height, size.m)
		walk(ctx, size, area{i0, i1, 0, size.n}, whole, func(tile area) {
			values := c.engine.evaluate(s, k, tile)
			for r, i := range lacking[tile.i0:tile.i1] {
				scatter(dst.row(i), unknown[tile.j0:], values.row(r), all[:values.cols])
			}
			s.reset()
		})
		for _, j := range stored {
			for _, i := range lacking[i0:i1] {
				*dst.at(i, j) = *dst.at(j, i)
			}
		}
	})
}

// scatter sets dst[to[k]] to src[from[k]].
func scatter[T Float](dst []T, to []int, src []T, from []int) {
	to = to[:len(from)]
	for k, i := range from {
		dst[to[k]] = src[i]
	}
}

func widthOf[T Float](spans []span[T]) (width int) {
	for _, s := range spans {
		width += len(s.points)
	}
	return width
}

// Onto reads whole pieces while that is quicker than computing the few columns that are asked for.
func (c *rowCache[T]) Onto(cols []int) combiner {
	spans := c.spansOf(cols)
	if readFlops*float64(widthOf(spans)) > c.kernel.Shape().flops*float64(len(cols)) {
		return c.fused.Onto(cols)
	}
	stored := c.ontoSpans(spans, len(cols))
	computed := sync.OnceValue(func() combiner { return c.fused.Onto(cols) })
	return func(ctx context.Context, rows []int, weights []float64) []float64 {
		if sums := stored(ctx, rows, weights); sums != nil {
			return sums
		}
		c.spill(len(rows) * len(cols))
		return computed()(ctx, rows, weights)
	}
}

// ontoSpans returns a combiner of stored pieces. It computes those for which there is
// no room as it goes, unless they have more values than were asked for: then it returns nil.
func (c *rowCache[T]) ontoSpans(spans []span[T], cols int) combiner {
	const mostColumns = 2048 // whose sums stay in the first cache
	type task struct{ span, j0, j1 int }
	e, size, width := c.engine, c.kernel.Shape(), widthOf(spans)
	sums, bySpan, step := make([]float64, cols), make([][]float64, len(spans)), min(e.share(width, max(size.align, 256)), roundUp(mostColumns, size.align))
	var tasks []task
	for n, s := range spans {
		bySpan[n] = make([]float64, roundUp(len(s.points), e.wide()))
		for j := 0; j < len(bySpan[n]); j += step {
			tasks = append(tasks, task{n, j, min(j+step, len(bySpan[n]))})
		}
	}
	return func(ctx context.Context, rows []int, weights []float64) []float64 {
		spilled := 0
		defer func() { c.spill(spilled) }()
		c.inUse.RLock()
		defer c.inUse.RUnlock()
		fetches, room := find(spans, rows)
		if !c.store(ctx, fetches, rows, room) && room >= int64(len(rows))*int64(cols) {
			return nil
		}
		lacking := make([]tiler[T], len(spans))
		for n, f := range fetches {
			if f.missing != nil {
				lacking[n], spilled = f.kernel().Subset(points.Take(rows, f.missing), nil), spilled+len(f.missing)*f.stride
			}
		}
		_ = e.each(ctx, len(tasks), readFlops*volume(len(rows), width, 1)+size.flops*float64(spilled), func(s *scratch, n int) {
			t := tasks[n]
			c.addPieces(ctx, s, bySpan[t.span][t.j0:t.j1], t.j0, fetches[t.span].pieces, weights, lacking[t.span])
		})
		for n, s := range spans {
			scatter(sums, s.positions, bySpan[n], s.columns)
		}
		return sums
	}
}

// addPieces sets sums to the weighted sum of the pieces from column j0 on. Those that are absent are the rows of lacking.
func (c *rowCache[T]) addPieces(ctx context.Context, s *scratch, sums []float64, j0 int, pieces []int, weights []float64, lacking tiler[T]) {
	clear(sums)
	var ready view[T] // the next rows of lacking
	for r, next := 0, 0; r < len(pieces) && ctx.Err() == nil; r++ {
		stored := slices.Index(pieces[r:], absent)
		if stored < 0 {
			stored = len(pieces) - r
		}
		if stored > 0 {
			c.engine.Combine(stored, len(sums), c.arena[j0:], pieces[r:], weights[r:], sums)
		}
		if r += stored; r == len(pieces) {
			return
		}
		if ready.rows == 0 {
			s.reset()
			size := lacking.Shape()
			ready = takePadded[T](s, min(stripRows, size.m-next), len(sums))
			walk(ctx, size, area{next, next + ready.rows, j0, j0 + len(sums)}, whole, func(tile area) {
				lacking.Tile(s, ready.slice(tile.i0-next, tile.i1-next, tile.j0-j0, tile.j1-j0), tile.i0, tile.j0)
			})
			next += ready.rows
		}
		c.engine.Accumulate(1, len(sums), ready.data, 0, weights[r:], sums)
		ready = ready.rowRange(1, ready.rows)
	}
}
