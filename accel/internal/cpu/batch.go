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
	// packingShare is the part of a cache's memory that is kept for the points of problems that run side by side.
	packingShare = 1.0 / 8
)

// batch implements [compute.Batch].
type batch[T Float] struct {
	fused[T]
	spareBytes float64      // of those for a cache, which rows does not hold
	rows       rowSource[T] // chosen by the first call
	memory     *region      // that rows holds
}

func (x *pointSet[T]) NewBatch(cacheBytes int64) (compute.Batch, error) {
	return &batch[T]{fused: fused[T]{x.engine, x.kernel}, spareBytes: float64(cacheBytes)}, nil
}

func (b *batch[T]) Free() { b.memory.free() }

// newRows returns the source that suits these problems, of which none has more than largest variables.
func (b *batch[T]) newRows(ctx context.Context, problems []compute.Problem, largest int) (_ rowSource[T], err error) {
	size, room := b.kernel.Shape(), b.spareBytes/float64(sizeOf[T]())
	if len(problems) > 1 {
		room *= 1 - packingShare
	}
	var values []T
	defer func() { b.spareBytes -= volume(len(values), sizeOf[T](), 1) }()
	switch p, isProgram := b.kernel.(*program[T]); {
	case len(problems) >= manyProblems && largest <= tinyProblem && volume(size.n, size.n, 1) <= room:
		if values, b.memory, err = b.engine.allocate(size.n, size.n); err != nil {
			return nil, err
		}
		all := stored[T]{b.fused, view[T]{size.n, size.n, size.n, values}}
		b.Block(ctx, all.matrix, nil)
		return all, ctx.Err()
	case isProgram && p.linear > 0 && !(size.flops > cacheFlops && compute.RowsRepay(problems, size.n) && volume(size.n, size.n, 1) <= room):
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
	order, work, largest := points.Range(0, len(problems)), 0.0, 1
	slices.SortStableFunc(order, func(p, q int) int { return cmp.Compare(len(problems[q].Rows), len(problems[p].Rows)) })
	for _, p := range problems {
		work, largest = work+volume(len(p.Rows)+64, len(p.Rows)+64, 64), max(largest, len(p.Rows))
	}
	if b.rows == nil {
		rows, err := b.newRows(ctx, problems, largest)
		if err != nil {
			b.Free()
			return err
		}
		b.rows = rows
	}
	if cache, ok := b.rows.(*rowCache[T]); ok {
		cache.suit(problems)
	}
	return b.engine.team.AtMost(b.atOnce(problems)).Try(ctx, len(problems), work, func(task int) error {
		b.engine.collect()
		p := order[task]
		return drive(p, newDual(ctx, b.engine, b.rows, &problems[p]))
	})
}

// atOnce returns how many of the problems have room to pack their points at once. Each packs them as
// columns, and a working set as both rows and columns. A fit's budget holds two copies of all the points for that.
func (b *batch[T]) atOnce(problems []compute.Problem) int {
	if len(problems) < 2 {
		return 1
	}
	heaviest := 1.0
	for _, p := range problems {
		heaviest = max(heaviest, b.kernel.Bytes(p.Rows)*(1+2*min(compute.LargestWorkingSet/float64(len(p.Rows)+1), 1)))
	}
	room := b.spareBytes + 2*b.kernel.Bytes(points.Range(0, b.kernel.Shape().n))
	return int(max(min(room/heaviest, float64(len(problems))), 1))
}
