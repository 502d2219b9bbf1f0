package cpu

import (
	"math/bits"

	"github.com/mercer-go/mercer/internal/compute"
)

// postingCols is the number of columns that share an inverted index.
const postingCols = 1024

// columns is a side arranged to be the right-hand operand, and padded to a multiple of the wide width.
type columns[T Float] struct {
	panels   packed[T]
	postings []postings[T] // the rare features, for each postingCols columns
	term     []T
}

func (e *engine[T]) newColumns(p *plan, x *side[T]) *columns[T] {
	n := len(x.term)
	padded := roundUp(n, e.wide())
	c := &columns[T]{term: make([]T, padded)}
	copy(c.term, x.term)
	if p.method == merged {
		return c
	}
	c.panels = packed[T]{p.depth, n, aligned[T](p.depth * padded)}
	if p.method == sparseProduct && x.rare.start[n] > 0 {
		c.postings = make([]postings[T], ceilDiv(n, postingCols))
	}
	e.eachRange(n, postingCols, 4*flopsPerEntry*volume(n, p.depth, 1), func(_ *scratch, lo, hi int) {
		if p.method != sparseProduct {
			e.pack(c.panels.colRange(lo, hi), x.dense.rowRange(lo, hi), compute.Trans)
			return
		}
		for j := lo; j < hi; j++ {
			index, value := x.common.row(j)
			first := j/e.NR*e.NR*p.depth + j%e.NR
			for k, slot := range index {
				c.panels.data[first+int(slot)*e.NR] = value[k]
			}
		}
		if c.postings != nil {
			c.postings[lo/postingCols] = newPostings(&x.rare, lo, hi, len(p.slot))
		}
	})
	return c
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

func newPostings[T Float](x *compressed[T], lo, hi, featureCount int) postings[T] {
	features := x.index[x.start[lo]:x.start[hi]]
	mask := int32(1)<<bits.Len(uint(min(len(features), featureCount))) - 1
	p := postings[T]{make([]int32, mask+2), make([]posting[T], len(features))}
	for _, f := range features {
		p.start[f&mask]++
	}
	for b := range mask + 1 {
		p.start[b+1] += p.start[b]
	}
	for j := hi - 1; j >= lo; j-- {
		index, value := x.row(j)
		for k, f := range index {
			p.start[f&mask]--
			p.entries[p.start[f&mask]] = posting[T]{f, int32(j - lo), value[k]}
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
