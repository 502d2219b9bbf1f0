package checks

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

func cancelCases() []Case {
	return slices.Concat(
		inBoth("Cancel", "before", checkCancelledBefore),
		inBoth("Cancel", "during-apply", checkCancelledApply),
		inBoth("Cancel", "during-dual", checkCancelledDual),
	)
}

func (t *trial) cancelled(call string, err error) {
	t.require(errors.Is(err, context.Canceled), "%s returned %v, want context.Canceled", call, err)
}

func checkCancelledBefore(t *trial) {
	t.on("a context that is already cancelled")
	ctx, cancel := context.WithCancel(t.ctx)
	cancel()
	const n = 70
	x, w := t.draw(rbf(), n, dense(3)), t.normal(1, n, n)
	defer x.Free()
	l, m := t.upload(t.triangle(n)), t.upload(square(t.triangle(n)))
	defer l.whole.Free()
	defer m.whole.Free()

	t.cancelled("Cholesky", m.Cholesky(ctx))
	t.cancelled("Invert", m.Invert(ctx))
	t.cancelled("Solve", m.Solve(ctx, l.Matrix, compute.NoTrans))
	t.cancelled("Mul", m.Mul(ctx, 1, l.Matrix, compute.NoTrans, l.Matrix, compute.Trans, 0))
	t.cancelled("MulSymmetric", m.Slice(0, 1, 0, n).MulSymmetric(ctx, l.Slice(0, 1, 0, n), l.Matrix))
	t.cancelled("RankK", m.RankK(ctx, 1, l.Matrix, compute.NoTrans, 0))
	t.cancelled("Diagonal", x.Diagonal(ctx, make([]float64, n)))
	t.cancelled("Gram", x.Gram(ctx, m.Matrix))
	t.cancelled("Fill", x.Fill(ctx, m.Matrix, nil))
	t.cancelled("Apply", x.Apply(ctx, nans(1, n), w))
	t.cancelled("Backproject", x.Backproject(ctx, nans(1, n), w, nil, nil))
	if t.p == compute.Float64 {
		_, err := x.Gradient(ctx, l.Matrix)
		t.cancelled("Gradient", err)
	}
	batch := t.batch(x, ampleCache)
	defer batch.Free()
	_, err := compute.Solve(ctx, batch, []compute.Problem{t.classification(x, 1)}, nil)
	t.cancelled("Solve of a dual", err)

	t.on("after cancelled calls")
	checkApply(t, x.Points, x.want)
}

// tripwire is a matrix of zeros that cancels a context when it is first evaluated.
type tripwire struct {
	n         int
	cancel    context.CancelFunc
	evaluated atomic.Int64
}

func (h *tripwire) Dims() (m, n int)                  { return h.n, h.n }
func (h *tripwire) Self(context.Context, int) float64 { return 0 }

func (h *tripwire) Block(_ context.Context, dst *points.Dense, rows, cols []int) {
	h.cancel()
	h.evaluated.Add(int64(len(rows) * len(cols)))
	for r := range rows {
		clear(dst.Row(r))
	}
}

func checkCancelledApply(t *trial) {
	t.restart(2, t.rng.Uint64())
	t.on("cancelling at the first block")
	ctx, cancel := context.WithCancel(t.ctx)
	defer cancel()
	const n = 20_000
	host := &tripwire{n: n, cancel: cancel}
	x, err := t.backend.Load(t.ctx, compute.Source{Host: host}, t.p)
	t.must(err)
	defer x.Free()
	t.cancelled("Apply", x.Apply(ctx, nans(1, n), t.normal(1, n, n)))
	t.require(host.evaluated.Load() < n*n/5, "went on to evaluate %d of %d values", host.evaluated.Load(), n*n)
}

func checkCancelledDual(t *trial) {
	t.on("cancelling after the first round")
	ctx, cancel := context.WithCancel(t.ctx)
	defer cancel()
	x := t.draw(rbf(), choose(t, 100, 400), dense(3))
	defer x.Free()
	batch, p := t.batch(x, ampleCache), t.classification(x, 1000)
	defer batch.Free()
	p.Tolerance = 1e-9
	_, err := compute.Solve(ctx, batch, []compute.Problem{p}, func(int, float64) { cancel() })
	t.cancelled("Solve of a dual", err)

	t.on("the call after a cancelled one")
	t.convergesIn(batch, x, t.classification(x, 1))
}
