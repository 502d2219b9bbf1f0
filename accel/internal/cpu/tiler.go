package cpu

import (
	"context"
	"math"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// tiler evaluates a kernel matrix k(Z,X) a tile at a time.
type tiler[T Float] interface {
	Shape() shape
	// Tile sets dst to the values from row i0 and column j0. j0 is a multiple of the
	// shape's align. dst's columns are a multiple of the table's wide width, so the
	// last tile has some past the matrix, which get any values.
	Tile(s *scratch, dst view[T], i0, j0 int)
	// Self returns k(zᵢ,zᵢ).
	Self(ctx context.Context, i int) float64
	// Query returns the matrix with other rows, which it keeps in s unless that is nil.
	Query(s *scratch, z compute.Source) tiler[T]
	// Subset returns some rows and columns, where nil means all. It has no Self, and
	// one that has left columns out cannot leave out more.
	Subset(rows, cols []int) tiler[T]
	// Bytes returns about the memory that a subset takes for these rows, or for these columns.
	Bytes(chosen []int) float64
}

// shape is a kernel matrix's size, its best tile, and its cost.
type shape struct {
	m, n          int
	height, width int
	align         int     // divides the width, and is a multiple of the wide width
	flops         float64 // per value, roughly
	mirrors       bool    // whether k(x,y) is sure to be k(y,x), to the last bit
}

func (s shape) work() float64 { return volume(s.m, s.n, 1) * s.flops }

func (s shape) subset(rows, cols []int) shape {
	if rows != nil {
		s.m = len(rows)
	}
	if cols != nil {
		s.n = len(cols)
	}
	return s
}

// newTiler returns k(X,X) for the points of src. If ctx ends, it must not be used.
func (e *engine[T]) newTiler(ctx context.Context, src compute.Source) tiler[T] {
	var wider tiler[float64]
	if src.Host != nil {
		wider = newHosted(e.double, src.Host)
	} else if p, ok := e.newProgram(ctx, src); ok {
		return p
	} else {
		wider, _ = e.double.newProgram(ctx, src)
	}
	if same, ok := wider.(tiler[T]); ok {
		return same
	}
	return narrowed[T]{wider, e}
}

// narrowed computes in float64 and rounds.
type narrowed[T Float] struct {
	tiler[float64]
	engine *engine[T]
}

func (n narrowed[T]) Shape() shape {
	s := n.tiler.Shape()
	s.width, s.align, s.flops = roundUp(s.width, n.engine.wide()), roundUp(s.align, n.engine.wide()), 3*s.flops
	return s
}

func (n narrowed[T]) Tile(s *scratch, dst view[T], i0, j0 int) {
	defer s.rewind(s.used)
	inner, least := n.tiler.Shape(), compute.FlushBelow(PrecisionOf[T]())
	exact := takeView[float64](s, dst.rows, inner.width)
	for j := 0; j < dst.cols && j0+j < inner.n; j += inner.width {
		part := exact.colRange(0, min(inner.width, dst.cols-j, roundUp(inner.n-j0-j, n.engine.double.wide())))
		n.tiler.Tile(s, part, i0, j0+j)
		for i := range dst.rows {
			row := dst.row(i)[j:]
			for c, v := range part.row(i) {
				if math.Abs(v) < least {
					v = 0
				}
				row[c] = T(v)
			}
		}
	}
}

func (n narrowed[T]) Query(s *scratch, z compute.Source) tiler[T] {
	return narrowed[T]{n.tiler.Query(s, z), n.engine}
}

func (n narrowed[T]) Subset(rows, cols []int) tiler[T] {
	return narrowed[T]{n.tiler.Subset(rows, cols), n.engine}
}

// hosted is a kernel that only its own Go code can evaluate.
type hosted struct {
	engine     *engine[float64]
	host       compute.Host
	rows, cols []int
}

func newHosted(e *engine[float64], host compute.Host) *hosted {
	if gapped, ok := host.(compute.GapHost); ok && e.Subsequences != nil {
		host = gapped.WithGapRow(compute.GapRow{Lanes: e.NR, Run: e.Subsequences})
	}
	m, n := host.Dims()
	return &hosted{e, host, points.Range(0, m), points.Range(0, n)}
}

func (h *hosted) Shape() shape {
	const flops = 2000 // unknown, and taken to be worth threads and a cache
	return shape{len(h.rows), len(h.cols), stripRows, 128, h.engine.wide(), flops, false}
}

func (h *hosted) Tile(s *scratch, dst view[float64], i0, j0 int) {
	cols := h.cols[j0:min(j0+dst.cols, len(h.cols))]
	part := dst.colRange(0, len(cols))
	h.host.Block(s.ctx, &points.Dense{Rows: part.rows, Cols: part.cols, Stride: part.stride, Data: part.data}, h.rows[i0:i0+dst.rows], cols)
}

func (h *hosted) Self(ctx context.Context, i int) float64 { return h.host.Self(ctx, i) }
func (h *hosted) Bytes(chosen []int) float64              { return volume(len(chosen), sizeOf[int](), 1) }
func (h *hosted) Query(_ *scratch, z compute.Source) tiler[float64] {
	return newHosted(h.engine, z.Host)
}

func (h *hosted) Subset(rows, cols []int) tiler[float64] {
	out := *h
	if rows != nil {
		out.rows = points.Take(h.rows, rows)
	}
	if cols != nil {
		out.cols = points.Take(h.cols, cols)
	}
	return &out
}
