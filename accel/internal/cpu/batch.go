package cpu

import (
	"cmp"
	"context"
	"slices"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// cacheFlops is the cost of a kernel value above which rows are cached. Below it,
// recomputing only the columns that shrinking has left beats writing whole rows to memory and reading them back.
const cacheFlops = 320

// batch implements [compute.Batch].
type batch[T Float] struct {
	engine *engine[T]
	points int
	rows   rowSource[T]
}

func (x *pointSet[T]) NewBatch(cacheBytes int64) (_ compute.Batch, err error) {
	computed, size := fused[T]{x.engine, x.kernel}, x.kernel.Shape()
	b := &batch[T]{x.engine, size.n, computed}
	if p, ok := x.kernel.(*program[T]); ok && p.linear > 0 {
		b.rows = primal[T]{computed, &p.factors[p.terms[0].Factors[0]], p.linear}
	} else if size.flops > cacheFlops && cacheBytes > 0 {
		b.rows, err = newRowCache(computed, cacheBytes)
	}
	return b, err
}

func (b *batch[T]) Free() {
	if cache, ok := b.rows.(*rowCache[T]); ok {
		cache.memory.free()
	}
}

// Each makes a group of each problem. They run side by side, the largest first, and
// threads that find no problem left join in the work of those that are still running.
func (b *batch[T]) Each(ctx context.Context, problems []compute.Problem, drive func(int, compute.Duals) error) error {
	if cache, ok := b.rows.(*rowCache[T]); ok {
		cache.suit(problems)
	}
	order, work, largest := points.Range(0, len(problems)), 0.0, 1
	slices.SortStableFunc(order, func(p, q int) int { return cmp.Compare(len(problems[q].Rows), len(problems[p].Rows)) })
	for _, p := range problems {
		work, largest = work+volume(len(p.Rows)+64, len(p.Rows)+64, 64), max(largest, min(len(p.Rows), b.points))
	}
	atOnce := max(compute.PackedBytes/sizeOf[T]()*b.points/largest, 1)
	return b.engine.team.AtMost(atOnce).Try(ctx, len(problems), work, func(task int) error {
		p := order[task]
		return drive(p, newDual(ctx, b.engine, b.rows, &problems[p]))
	})
}
