package cpu

import (
	"slices"
	"sync"

	"github.com/mercer-go/mercer/internal/compute"
)

// segment is points that problems take or leave together, such as a class. The cache holds
// rows a segment at a time, so that a pair of classes computes and reads only its own columns.
type segment[T Float] struct {
	points []int
	stride int             // of a stored piece of a row
	kernel func() tiler[T] // with the points as its columns

	mu     sync.Mutex
	pieces map[int]int // where each starts in the arena, by the point whose row it is
}

// absent stands for the start of a piece that is not stored.
const absent = -1

// find returns where the piece of each row starts, and the places in rows of those that are absent.
func (g *segment[T]) find(rows []int) (pieces, missing []int) {
	pieces = make([]int, len(rows))
	g.mu.Lock()
	defer g.mu.Unlock()
	for r, point := range rows {
		start, stored := g.pieces[point]
		if pieces[r] = start; !stored {
			pieces[r], missing = absent, append(missing, r)
		}
	}
	return pieces, missing
}

// cellsOf numbers the n points so that two have one number if every problem has both or neither.
func cellsOf(problems []compute.Problem, n int) []int {
	type cell struct{ problem, into int } // the last problem to split it, from 1, and where that one's points went
	of, cells := make([]int, n), []cell{{}}
	for p := range problems {
		for _, point := range problems[p].Rows {
			if c := of[point]; cells[c].problem != p+1 {
				cells[c] = cell{p + 1, len(cells)}
				cells = append(cells, cells[c])
			}
			of[point] = cells[of[point]].into
		}
	}
	return of
}

// refines reports whether every cell of fine lies within one of coarse.
func refines(fine, coarse []int) bool {
	within := map[int]int{}
	for point, cell := range fine {
		if outer, seen := within[cell]; seen && outer != coarse[point] {
			return false
		}
		within[cell] = coarse[point]
	}
	return true
}

// suit divides the points into segments for these problems. It keeps what is stored if the present ones will do.
func (c *rowCache[T]) suit(problems []compute.Problem) {
	const fewest = 32 // the points of smaller cells share a segment
	n := c.kernel.Shape().n
	cells := cellsOf(problems, n)
	if c.cells != nil && refines(c.cells, cells) {
		return
	}
	sizes, segments := map[int]int{}, map[int]*segment[T]{}
	for _, cell := range cells {
		sizes[cell]++
	}
	c.cells, c.places, c.segments = cells, make([]place[T], n), nil
	for point, cell := range cells {
		if sizes[cell] < fewest {
			cell = -1
		}
		if segments[cell] == nil {
			segments[cell] = new(segment[T])
			c.segments = append(c.segments, segments[cell])
		}
		g := segments[cell]
		c.places[point], g.points = place[T]{g, len(g.points)}, append(g.points, point)
	}
	for _, g := range c.segments {
		g.stride = paddedStride[T](roundUp(len(g.points), c.engine.wide()))
		g.kernel = sync.OnceValue(func() tiler[T] { return c.columns(g.points) })
	}
	c.empty()
}

// place is a column of a segment.
type place[T Float] struct {
	segment *segment[T]
	column  int
}

// span is the points of a list that lie in one segment.
type span[T Float] struct {
	*segment[T]
	positions, columns []int // of each, in the list and in the segment
}

func (c *rowCache[T]) spansOf(list []int) (spans []span[T]) {
	s := 0
	for position, point := range list {
		at := c.places[point]
		if spans == nil || spans[s].segment != at.segment {
			if s = slices.IndexFunc(spans, func(s span[T]) bool { return s.segment == at.segment }); s < 0 {
				s = len(spans)
				spans = append(spans, span[T]{segment: at.segment})
			}
		}
		spans[s].positions, spans[s].columns = append(spans[s].positions, position), append(spans[s].columns, at.column)
	}
	return spans
}
