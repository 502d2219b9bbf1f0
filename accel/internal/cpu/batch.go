package cpu

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

const (
	// cacheFlops is the cost of a kernel value above which rows are cached. Below it, recomputing only
	// the columns that shrinking has left beats writing whole rows to memory and reading them back.
	cacheFlops = 320
	// Packing the points of a problem this small takes longer than solving it, so this many of them share a whole matrix.
	tinyProblem, manyProblems = 64, 512
)

// batch implements [compute.Batch].
type batch[T Float] struct {
	fused[T]
	cacheBytes int64
	rows       rowSource[T] // chosen by the first call
	memory     *region      // that rows holds
}

func (x *pointSet[T]) NewBatch(cacheBytes int64) (compute.Batch, error) {
	return &batch[T]{fused: fused[T]{x.engine, x.kernel}, cacheBytes: cacheBytes}, nil
}

func (b *batch[T]) Free() { b.memory.free() }

// newRows returns the source that suits this many problems, of which none has more than largest variables.
func (b *batch[T]) newRows(ctx context.Context, problems, largest int) (_ rowSource[T], err error) {
	size, room := b.kernel.Shape(), float64(b.cacheBytes)/float64(sizeOf[T]())
	var values []T
	switch p, isProgram := b.kernel.(*program[T]); {
	case problems >= manyProblems && largest <= tinyProblem && volume(size.n, size.n, 1) <= room:
		if values, b.memory, err = b.engine.allocate(size.n, size.n); err != nil {
			return nil, err
		}
		all := stored[T]{b.fused, view[T]{size.n, size.n, size.n, values}}
		b.fused.Block(ctx, all.matrix, nil)
		return all, ctx.Err()
	case isProgram && p.linear > 0:
		return primal[T]{b.fused, &p.factors[p.terms[0].Factors[0]], p.linear}, nil
	case size.flops > cacheFlops && room >= 1:
		const repeats = 2 // a regression's two variables may each store their point's row
		values, b.memory, err = b.engine.allocate(1, int(min(room, repeats*volume(size.n, size.n+4*b.engine.wide(), 1))))
		return &rowCache[T]{fused: b.fused, arena: values}, err
	}
	return b.fused, nil
}

// Each makes a group of each problem. They run side by side, the largest first, and
// threads that find no problem left join in the work of those that are still running.
func (b *batch[T]) Each(ctx context.Context, problems []compute.Problem, drive func(int, compute.Duals) error) error {
	defer runtime.KeepAlive(b)
	n := b.kernel.Shape().n
	order, work, largest := points.Range(0, len(problems)), 0.0, 1
	slices.SortStableFunc(order, func(p, q int) int { return cmp.Compare(len(problems[q].Rows), len(problems[p].Rows)) })
	for _, p := range problems {
		work, largest = work+volume(len(p.Rows)+64, len(p.Rows)+64, 64), max(largest, len(p.Rows))
	}
	if b.rows == nil {
		rows, err := b.newRows(ctx, len(problems), largest)
		if err != nil {
			b.Free()
			return err
		}
		b.rows = rows
	}
	if cache, ok := b.rows.(*rowCache[T]); ok {
		cache.suit(problems)
	}
	atOnce := compute.PackedBytes / sizeOf[T]() * max(n/largest, 1)
	return b.engine.team.AtMost(atOnce).Try(ctx, len(problems), work, func(task int) error {
		p := order[task]
		return drive(p, newDual(ctx, b.engine, b.rows, &problems[p]))
	})
}
