package cpu

import (
	"context"
	"math/bits"
	"slices"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// postingCols is the number of columns that share an inverted index.
const postingCols = 1024

// columns is points of a side arranged to be the right-hand operand, and padded to a multiple of the wide width.
type columns[T Float] struct {
	points   []int
	panels   packed[T]
	whole    []uint32      // the panels of an integer product
	postings []postings[T] // the rare features, for each postingCols columns
	term     []T
}

// newColumns arranges the chosen points of x. If ctx ends, its values may be anything.
func (e *engine[T]) newColumns(ctx context.Context, p *plan, x *side[T], chosen []int) *columns[T] {
	n := len(chosen)
	padded, step := roundUp(n, e.wide()), min(e.share(n, e.NR), roundUp(pollPoints, e.NR))
	c := &columns[T]{points: chosen, term: make([]T, padded)}
	for j, point := range chosen {
		c.term[j] = x.term[point]
	}
	if p.method == merged {
		return c
	}
	if p.method == integerProduct {
		c.whole = aligned[uint32](x.whole.stride * padded)
		e.team.Ranges(n, roundUp(step, e.Integers.NR), points.FlopsPerValue*volume(n, x.whole.stride, 1), func(lo, hi int) {
			for j := lo; j < hi; j++ {
				e.Integers.SetColumn(c.whole, j, x.whole.row(chosen[j]), x.whole.norms[chosen[j]])
			}
		})
		return c
	}
	c.panels = packed[T]{p.depth, n, aligned[T](p.depth * padded)}
	if p.method == sparseProduct && x.rare.start[len(x.term)] > 0 {
		c.postings, step = make([]postings[T], ceilDiv(n, postingCols)), postingCols
	}
	_ = e.each(ctx, ceilDiv(n, step), 4*flopsPerEntry*volume(n, p.depth+16, 1), func(s *scratch, task int) { // the caller checks ctx
		lo, hi := task*step, min((task+1)*step, n)
		for j := lo; j < hi; j += e.NR {
			e.packPoints(s, c.panels.colRange(j, min(j+e.NR, hi)), x, chosen[j:min(j+e.NR, hi)])
		}
		if c.postings != nil {
			c.postings[task] = newPostings(&x.rare, chosen[lo:hi], len(p.slot))
		}
	})
	return c
}

// packPoints puts points of x in a panel of zeros.
func (t *Table[T]) packPoints(s *scratch, panel packed[T], x *side[T], chosen []int) {
	if x.common.start != nil {
		for j, point := range chosen {
			index, value := x.common.row(point)
			for k, slot := range index {
				panel.data[int(slot)*t.NR+j] = value[k]
			}
		}
		return
	}
	defer s.rewind(s.used)
	strip := takePadded[T](s, len(chosen), panel.depth)
	for j, point := range chosen {
		copy(strip.row(j), x.dense.row(point))
	}
	t.pack(panel, strip, compute.Trans)
}

// postings lists, for each feature, the columns that have it. Features share
// buckets by their low bits, so that memory follows the non-zeros.
type postings[T Float] struct {
	start   []int32 // of each bucket
	entries []posting[T]
}

type posting[T Float] struct {
	feature, column int32
	value           T
}

func newPostings[T Float](x *compressed[T], chosen []int, featureCount int) postings[T] {
	stored := 0
	for _, point := range chosen {
		stored += x.start[point+1] - x.start[point]
	}
	mask := int32(1)<<bits.Len(uint(min(stored, featureCount))) - 1
	p := postings[T]{make([]int32, mask+2), make([]posting[T], stored)}
	for _, point := range chosen {
		index, _ := x.row(point)
		for _, f := range index {
			p.start[f&mask]++
		}
	}
	for b := range mask + 1 {
		p.start[b+1] += p.start[b]
	}
	for j, point := range slices.Backward(chosen) {
		index, value := x.row(point)
		for k, f := range index {
			p.start[f&mask]--
			p.entries[p.start[f&mask]] = posting[T]{f, int32(j), value[k]}
		}
	}
	return p
}

// addProducts adds a sparse row's product with each column to dst.
func (p *postings[T]) addProducts(dst []T, index []int32, value []T) {
	mask := int32(len(p.start) - 2)
	for k, f := range index {
		x := value[k]
		for _, entry := range p.entries[p.start[f&mask]:p.start[f&mask+1]] {
			if entry.feature == f && int(entry.column) < len(dst) {
				dst[entry.column] += x * entry.value
			}
		}
	}
}
