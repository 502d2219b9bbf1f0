package checks

import (
	"errors"
	"slices"
	"sync"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// threadCases run inputs large enough to be shared among threads.
func threadCases() []Case {
	size := func(t *trial) int { return choose(t, 140, 420) }
	var cases []Case
	for _, c := range operatorChecks() {
		cases = append(cases, inBoth("Threads", c.op, sameBits(func(t *trial) {
			c.run(t, rbf(), shape{size(t), 3, [2]form{dense(4), dense(4)}})
			c.run(t, rbf(), shape{50, 4 * size(t), [2]form{sparse(100, 0.03), sparse(100, 0.03)}})
		}))...)
	}
	return slices.Concat(cases,
		[]Case{{"Threads", "Gradient", compute.Float64, sameBits(func(t *trial) { checkGradient(t, rbf(), size(t), dense(2)) })}},
		inBoth("Threads", "Mul", sameBits(func(t *trial) { checkMul(t, size(t), 130, size(t)) })),
		inBoth("Threads", "MulSymmetric", sameBits(func(t *trial) { checkMulSymmetric(t, 2*size(t)) })),
		inBoth("Threads", "RankK", sameBits(func(t *trial) { checkRankK(t, size(t), 130) })),
		inBoth("Threads", "Cholesky", sameBits(func(t *trial) { checkCholesky(t, 3*size(t)/2) })),
		inBoth("Threads", "Solve", sameBits(func(t *trial) { checkSolve(t, size(t), 1, 130) })),
		inBoth("Threads", "Invert", sameBits(func(t *trial) { checkInvert(t, size(t)) })),
		inBoth("Threads", "Dual", sameBits(func(t *trial) {
			x := t.draw(rbf(), size(t), dense(2))
			defer x.Free()
			t.converges(x, ampleCache, t.classification(x, 10))
			t.converges(x, 1<<16, t.problems(x)[:3]...)
		})),
		inBoth("Threads", "shared-handles", checkSharedHandles),
	)
}

// sameBits runs check twice on the same inputs, and requires identical results.
func sameBits(check func(*trial)) func(*trial) {
	return func(t *trial) {
		seed := t.rng.Uint64()
		digest := func(threads int) uint64 {
			t.restart(threads, seed)
			check(t)
			return t.digest.Sum64()
		}
		t.require(digest(1) == digest(3), "one thread and three give different bits")
	}
}

// checkSharedHandles reads one point set and one factor from several goroutines, as a fitted model does.
func checkSharedHandles(t *trial) {
	t.on("four goroutines")
	const n, m = 90, 7
	x, l := t.draw(rbf(), n, dense(5)), t.triangle(n)
	defer x.Free()
	factor, w := t.upload(lower(l)), t.normal(1, n, n)
	defer factor.whole.Free()

	var group sync.WaitGroup
	var verify []func()
	for range 4 {
		z := t.vectors(m, dense(5), false)
		mean, whitened := nans(1, m), t.upload(nans(m, n))
		var err error
		group.Go(func() { err = predict(t, x, z, w, factor.Matrix, mean, whitened.Matrix) })
		verify = append(verify, func() {
			t.must(err)
			op, want := t.query(x, z)
			op.Free()
			t.near("w·Kᵀ", mean, product(w, oriented(want.Matrix(), compute.Trans)))
			t.near("K", product(t.download(whitened), oriented(l, compute.Trans)), want.Matrix())
		})
	}
	group.Wait()
	for _, v := range verify {
		v()
	}
}

func predict(t *trial, x loaded, z points.Vectors, w *points.Dense, l compute.Matrix, mean *points.Dense, whitened compute.Matrix) error {
	op, err := x.Query(t.ctx, compute.Source{Vectors: z})
	if err != nil {
		return err
	}
	defer op.Free()
	return errors.Join(op.Apply(t.ctx, mean, w), op.Fill(t.ctx, whitened, nil), whitened.Solve(t.ctx, l, compute.NoTrans))
}
