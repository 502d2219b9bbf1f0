package cuda

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/mercer-go/mercer/accel/cuda/internal/kernel"
	"github.com/mercer-go/mercer/internal/compute"
)

// rowCache holds rows of k(X,X) on the device, one in each column of values.
// The host decides what it holds, and evicts by the clock rule.
type rowCache struct {
	x      *pointSet
	memory *holding
	values view
	room   int   // in values
	cols   []int // the ascending points at which it holds each row, or nil for all

	slotOf []int // by point, or −1
	slots  []slot
	hand   int
	group  int // counts the groups of rows that have been needed together
}

type slot struct {
	point  int  // or −1
	group  int  // the last that needed it
	reused bool // since the hand last passed
}

// newRowCache takes the bytes allowed or, by halving, what the device can give.
// It has at least the rows that one tile evaluates anyway.
func newRowCache(x *pointSet, bytes int64) (*rowCache, error) {
	n, _ := x.Dims()
	r := &rowCache{x: x, memory: x.memory.backend.newHolding()}
	least := min(n, kernel.Tile)
	for rows := int(min(bytes/int64(max(n, 1)*x.p.Size()), int64(n))); ; rows /= 2 {
		rows = max(rows, least)
		err := r.memory.create(context.Background(), func(_ *call, alloc allocator) {
			r.values = view{alloc(n * rows * x.p.Size()), n, rows, max(n, 1), x.p}
		})
		if rows == least || !errors.Is(err, compute.ErrMemory) {
			r.room = n * rows
			r.forget()
			return r, err
		}
	}
}

func (r *rowCache) forget() {
	n, _ := r.x.Dims()
	r.slotOf, r.slots = slices.Repeat([]int{-1}, n), slices.Repeat([]slot{{point: -1}}, r.values.cols)
}

// suit cuts the rows down to the points of Partial problems, so that more of them fit. For other problems it makes them whole.
func (r *rowCache) suit(problems []compute.Problem) {
	var cols []int
	for _, p := range problems {
		if p.Partial {
			cols = append(cols, p.Rows...)
		}
	}
	if len(problems) > 0 && problems[0].Partial && cols == nil { // an empty share reads no rows
		cols = []int{0}
	}
	slices.Sort(cols)
	if cols = slices.Compact(cols); slices.Equal(cols, r.cols) {
		return
	}
	n, _ := r.x.Dims()
	length := cmp.Or(len(cols), n)
	r.cols, r.values = cols, view{r.values.at, length, min(r.room/length, n), length, r.x.p}
	r.forget()
}

// place returns where a point's value is in a row.
func (r *rowCache) place(point int) int {
	if r.cols != nil {
		point, _ = slices.BinarySearch(r.cols, point)
	}
	return point
}

// visit brings in the rows of the given points, as many at a time as fit, and
// calls use with the slots of the points from the first-th on.
func (r *rowCache) visit(c *call, points []int32, use func(first int, slots []int32)) {
	for first := 0; first < len(points) && c.proceed(); {
		before := c.mark()
		slots, missing, vacated := r.reserve(points[first:])
		r.x.cacheRows(c, r.values, missing, r.cols, vacated)
		use(first, slots)
		c.releaseTo(before)
		first += len(slots)
	}
}

// reserve gives slots to as many of points, from the first, as fit together.
// It also returns those whose rows must be evaluated, and where to.
func (r *rowCache) reserve(points []int32) (slots []int32, missing, vacated []int) {
	r.group++
	slots, held := make([]int32, 0, len(points)), 0
	for _, point := range points {
		s := r.slotOf[point]
		if s < 0 || r.slots[s].group != r.group {
			if held == len(r.slots) {
				break
			}
			held++
		}
		if s < 0 {
			s = r.evict()
			r.slotOf[point], r.slots[s] = s, slot{point: int(point), group: r.group}
			missing, vacated = append(missing, int(point)), append(vacated, s)
		} else {
			r.slots[s].group, r.slots[s].reused = r.group, true
		}
		slots = append(slots, int32(s))
	}
	return slots, missing, vacated
}

// evict empties a slot that the present group does not need. There must be one.
func (r *rowCache) evict() int {
	for {
		r.hand = (r.hand + 1) % len(r.slots)
		s := &r.slots[r.hand]
		if s.group != r.group && !s.reused {
			if s.point >= 0 {
				r.slotOf[s.point] = -1
			}
			return r.hand
		}
		s.reused = false
	}
}
