package cpu

import (
	"context"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// mirrorFlops is the cost of a kernel value above which copying it across the diagonal beats computing it twice.
const mirrorFlops = 128

// pointSet implements [compute.Points].
type pointSet[T Float] struct{ operator[T] }

func (e *engine[T]) load(ctx context.Context, src compute.Source) (compute.Points, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	e.collect()
	k := e.newTiler(ctx, src)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return &pointSet[T]{operator[T]{engine: e, kernel: k}}, nil
}

func (x *pointSet[T]) Query(ctx context.Context, z compute.Source) (compute.Operator, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// Many queries are likely to be one block of a stream, whose next block can have the same memory.
	const many = 32
	var rows *scratch
	if z.Host != nil || points.Len(z.Vectors) >= many {
		x.engine.collect()
		rows = scratchFrom(&queryScratch)
	}
	return &operator[T]{x.engine, x.kernel.Query(rows, z), rows}, nil
}

func (x *pointSet[T]) Gram(ctx context.Context, dst compute.Matrix) error {
	defer keep(dst)
	return x.engine.fill(ctx, valuesOf[T](dst), x.kernel, lower)
}

func (x *pointSet[T]) Fill(ctx context.Context, dst compute.Matrix, rows []int) error {
	if rows != nil {
		return x.operator.Fill(ctx, dst, rows)
	}
	defer keep(dst)
	return x.engine.fillSymmetric(ctx, valuesOf[T](dst), x.kernel)
}

// fillSymmetric sets dst to the whole of the symmetric k.
func (e *engine[T]) fillSymmetric(ctx context.Context, dst view[T], k tiler[T]) error {
	size := k.Shape()
	if size.flops < mirrorFlops {
		return e.fill(ctx, dst, k, whole)
	}
	const line = cacheLine / 4 // rows mirrored at once fill whole cache lines
	height := roundUp(e.bandRows(size), 3*line)
	bands := ceilDiv(size.m, height)
	return e.each(ctx, bands, size.work()/2, func(s *scratch, task int) {
		i0 := (bands - 1 - task) * height
		i1 := min(i0+height, size.m)
		for j0 := 0; j0 < i1; j0 += size.width {
			j1 := min(j0+size.width, i1)
			walk(ctx, size, area{i0, i1, j0, j1}, whole, func(tile area) {
				e.evaluateInto(s, dst.slice(tile.i0, tile.i1, tile.j0, tile.j1), k, tile)
			})
			for j := j0; j < min(j1, i0); j += line {
				end := min(j+line, j1, i0)
				e.transpose(dst.slice(j, end, i0, i1), dst.slice(i0, i1, j, end))
			}
		}
	})
}

// Apply evaluates each value once, for both of its places.
func (x *pointSet[T]) Apply(ctx context.Context, dst, w *points.Dense) error {
	return x.ApplyPart(ctx, dst, w, 0, 1)
}

// ApplyPart implements [compute.PartialApplier]. The parts take the blocks of the lower triangle in turn.
func (x *pointSet[T]) ApplyPart(ctx context.Context, dst, w *points.Dense, part, parts int) error {
	e, size := x.engine, x.kernel.Shape()
	e.collect()
	side := pairBlock(size.n, max(size.align, 128), 1024)
	sums := e.newProducts(viewOf(dst), viewOf(w))
	defer sums.finish()
	return e.eachPair(ctx, ceilDiv(size.n, side), size.work()/float64(2*parts), func(s *scratch, i, j int) {
		if (i*(i+1)/2+j)%parts != part {
			return
		}
		block := area{i * side, min((i+1)*side, size.n), j * side, min((j+1)*side, size.n)}
		walk(ctx, size, block, whole, func(tile area) {
			values := e.evaluate(s, x.kernel, tile)
			sums.add(values, tile.i0, tile.j0)
			if i != j {
				sums.addMirrored(s, values, tile.i0, tile.j0)
			}
			s.reset()
		})
	})
}
