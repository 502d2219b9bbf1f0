package cpu

import (
	"context"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// operator implements [compute.Operator].
type operator[T Float] struct {
	engine *engine[T]
	kernel tiler[T]
	rows   *scratch // that holds the kernel's rows, or nil if Go's heap does
}

func (o *operator[T]) Free() {
	if o.rows != nil {
		o.rows.release()
		o.kernel, o.rows = nil, nil
	}
}

func (o *operator[T]) Dims() (m, n int) {
	size := o.kernel.Shape()
	return size.m, size.n
}

func (o *operator[T]) Diagonal(ctx context.Context, dst []float64) error {
	for i := 0; i < len(dst) && ctx.Err() == nil; i++ {
		dst[i] = o.kernel.Self(ctx, i)
	}
	return ctx.Err()
}

func (o *operator[T]) Fill(ctx context.Context, dst compute.Matrix, rows []int) error {
	defer keep(dst)
	return o.engine.fill(ctx, valuesOf[T](dst), o.kernel.Subset(rows, nil), whole)
}

func (o *operator[T]) Apply(ctx context.Context, dst, w *points.Dense) error {
	return o.engine.apply(ctx, viewOf(dst), viewOf(w), o.kernel)
}

// area is part of a kernel matrix. j0 is a multiple of its shape's align.
type area struct{ i0, i1, j0, j1 int }

// walk calls visit for each tile of an area. Tiles go down each column of
// tiles in turn, which keeps that column's packed points in cache.
func walk(ctx context.Context, size shape, whole area, wanted part, visit func(tile area)) {
	for j := whole.j0; j < whole.j1 && ctx.Err() == nil; j += size.width {
		for i := whole.i0; i < whole.i1 && ctx.Err() == nil; i += size.height {
			tile := area{i, min(i+size.height, whole.i1), j, min(j+size.width, whole.j1)}
			if wanted == lower {
				tile.j1 = min(tile.j1, tile.i1)
			}
			if tile.j0 < tile.j1 {
				visit(tile)
			}
		}
	}
}

// evaluate returns the values of one tile, in s.
func (t *Table[T]) evaluate(s *scratch, k tiler[T], tile area) view[T] {
	values := takePadded[T](s, tile.i1-tile.i0, roundUp(tile.j1-tile.j0, t.wide()))
	k.Tile(s, values, tile.i0, tile.j0)
	return values.colRange(0, tile.j1-tile.j0)
}

// evaluateInto sets the part of dst that is the given tile.
func (t *Table[T]) evaluateInto(s *scratch, dst view[T], k tiler[T], tile area) {
	if dst.cols%t.wide() == 0 {
		k.Tile(s, dst, tile.i0, tile.j0)
		return
	}
	defer s.rewind(s.used)
	copyView(dst, t.evaluate(s, k, tile))
}

const tallestBand = 4 * grain

// bandRows returns the height of the bands of rows that threads share. It does not change results.
func (e *engine[T]) bandRows(size shape) int {
	return min(e.share(size.m, size.height), tallestBand)
}

// fill sets dst to the matrix k. Its columns may be padded to a multiple of the wide width.
func (e *engine[T]) fill(ctx context.Context, dst view[T], k tiler[T], wanted part) error {
	size := k.Shape()
	size.n = dst.cols
	height, width := e.bandRows(size), max(size.n, 1)
	if size.m <= tallestBand && size.m < size.n { // each task then reads its own columns' points, once
		height, width = tallestBand, e.share(size.n, size.align)
	}
	bands := ceilDiv(size.m, height)
	across := ceilDiv(size.n, width)
	return e.each(ctx, bands*across, size.work(), func(s *scratch, task int) {
		i0, j0 := (bands-1-task/across)*height, task%across*width // a triangle's long bands go first
		walk(ctx, size, area{i0, min(i0+height, size.m), j0, min(j0+width, size.n)}, wanted, func(tile area) {
			if wanted == lower { // a whole tile goes straight to dst
				tile.j1 = min(roundUp(tile.j1, e.wide()), size.n)
			}
			e.evaluateInto(s, dst.slice(tile.i0, tile.i1, tile.j0, tile.j1), k, tile)
		})
	})
}

// apply sets dst to w·kᵀ.
func (e *engine[T]) apply(ctx context.Context, dst, w view[float64], k tiler[T]) error {
	size, sums := k.Shape(), e.newProducts(dst, w)
	defer sums.finish()
	height := e.bandRows(size)
	return e.each(ctx, ceilDiv(size.m, height), size.work(), func(s *scratch, band int) {
		walk(ctx, size, area{band * height, min((band+1)*height, size.m), 0, size.n}, whole, func(tile area) {
			sums.add(e.evaluate(s, k, tile), tile.i0, tile.j0)
			s.reset()
		})
	})
}

func (o *operator[T]) Backproject(ctx context.Context, dst, w *points.Dense, weights []float64, r *points.Dense) error {
	const leastRows = stripRows
	e, size, t := o.engine, o.kernel.Shape(), dst.Rows
	mostLanes := max(256/max(t, 1), 32) // each of which sums its own rows
	rows := roundUp(max(ceilDiv(size.m, mostLanes), leastRows), size.height)
	lanes, held := takeLanes(ceilDiv(size.m, rows), t, func(int) int { return size.n })
	defer held.release()
	err := e.each(ctx, len(lanes), size.work(), func(s *scratch, lane int) {
		lanes[lane].clear()
		buffer := takePadded[T](s, size.height, roundUp(size.n, e.wide()))
		coefficients := takeView[float64](s, t, size.height)
		for i0, end := lane*rows, min((lane+1)*rows, size.m); i0 < end && ctx.Err() == nil; i0 += size.height {
			height := min(size.height, end-i0)
			for j := 0; j < size.n; j += size.width {
				o.kernel.Tile(s, buffer.slice(0, height, j, min(j+size.width, buffer.cols)), i0, j)
			}
			strip, v := buffer.slice(0, height, 0, size.n), coefficients.colRange(0, height)
			v.clear()
			if w != nil {
				e.dots(v, viewOf(w), strip)
			}
			for target := range t {
				for i := range height {
					if weights != nil {
						*v.at(target, i) *= weights[i0+i]
					}
					if r != nil {
						*v.at(target, i) += r.Row(target)[i0+i]
					}
				}
			}
			e.accumulate(lanes[lane], v, strip)
		}
	})
	e.sumLanes(viewOf(dst), lanes)
	return err
}
