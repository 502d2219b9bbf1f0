package checks

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

func factorCases() []Case {
	return slices.Concat(
		inBoth("Cholesky", "sizes", squares(checkCholesky)),
		inBoth("Cholesky", "pivots", checkPivots),
		inBoth("Solve", "sizes", func(t *trial) {
			for _, n := range t.sizes() {
				checkSolve(t, n, 1, t.anySize(65))
				checkSolve(t, t.anySize(33), n)
			}
		}),
		inBoth("Invert", "sizes", squares(checkInvert)),
	)
}

// triangle returns a well-conditioned lower triangular matrix with a positive diagonal.
func (t *trial) triangle(n int) *points.Dense {
	l := t.normal(n, n, 4*n)
	for i := range n {
		row := l.Row(i)
		clear(row[i:])
		row[i] = float64(1 + t.rng.Float32())
	}
	return l
}

// square returns L·Lᵀ.
func square(l *points.Dense) *points.Dense { return product(l, oriented(l, compute.Trans)) }

func checkCholesky(t *trial, n int) {
	l := t.triangle(n)
	m := t.upload(lower(square(l)))
	t.must(m.Cholesky(t.ctx))
	t.near("L", t.download(m), lower(l))
}

func checkPivots(t *trial) {
	failsAt := func(a *points.Dense, pivot int) {
		m := t.upload(lower(a))
		err := m.Cholesky(t.ctx)
		t.download(m)
		var got *compute.PivotError
		t.require(errors.As(err, &got) && got.Pivot == pivot, "got %v, want a PivotError at %d", err, pivot)
	}
	t.on("a 3×3 matrix of ones")
	failsAt(build(3, 3, func(_, _ int) float64 { return 1 }), 1)
	for _, n := range []int{1, 9, choose(t, 70, 300)} {
		a := square(t.triangle(n))
		for _, pivot := range []int{0, t.rng.IntN(n), n - 1} {
			for _, bad := range []float64{0, -1, math.NaN(), math.Inf(1)} {
				t.on("n=%d with %v at (%d,%d)", n, bad, pivot, pivot)
				spoilt := lower(a)
				spoilt.Row(pivot)[pivot] = bad
				failsAt(spoilt, pivot)
			}
		}
	}
}

// checkSolve solves with one triangle for each count of right-hand sides.
func checkSolve(t *trial, n int, counts ...int) {
	l := t.triangle(n)
	factor := t.upload(lower(l))
	for _, trans := range transposes() {
		transposed := oriented(l, !trans)
		for _, count := range counts {
			t.on("n=%d, %d right-hand sides, t=%t", n, count, trans)
			x := t.normal(count, n, 1)
			b := t.upload(product(x, transposed))
			t.must(b.Solve(t.ctx, factor.Matrix, trans))
			t.near("x", t.download(b), x)
		}
	}
	t.near("l afterwards", t.download(factor), lower(l))
}

func checkInvert(t *trial, n int) {
	l := t.triangle(n)
	m := t.upload(lower(l))
	t.must(m.Invert(t.ctx))
	got := t.download(m)
	if n == 0 {
		return
	}
	var factor mat.Cholesky
	var want mat.SymDense
	factor.SetFromU(mat.NewTriDense(n, mat.Upper, toGonum(oriented(l, compute.Trans)).RawMatrix().Data))
	t.must(factor.InverseTo(&want))
	t.near("(L·Lᵀ)⁻¹", got, lower(build(n, n, want.At)))
}
