package checks

import (
	"slices"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

func productCases() []Case {
	return slices.Concat(
		inBoth("Mul", "sizes", func(t *trial) {
			for _, n := range t.sizes() {
				checkMul(t, n, t.anySize(65), t.anySize(33))
				checkMul(t, t.anySize(65), n, t.anySize(33))
				checkMul(t, t.anySize(33), t.anySize(33), n)
				checkMul(t, 1, n, t.anySize(129))
				checkMul(t, n, 1, t.anySize(129))
			}
			checkMul(t, 7, choose(t, 300, 4200), 9)
			checkMul(t, 13, 17, choose(t, 300, 2100))
		}),
		inBoth("MulSymmetric", "sizes", squares(checkMulSymmetric)),
		inBoth("RankK", "sizes", func(t *trial) {
			for _, n := range t.sizes() {
				checkRankK(t, n, t.anySize(33))
				checkRankK(t, t.anySize(33), n)
			}
		}),
	)
}

// update is the coefficients and the start of m = alpha·p + beta·m.
type update struct {
	alpha, beta float64
	start       *points.Dense
}

func (t *trial) update(rows, cols int) update {
	u := update{[]float64{1, -1, 0.75}[t.rng.IntN(3)], []float64{0, 1, -0.5}[t.rng.IntN(3)], nans(rows, cols)}
	if u.beta != 0 {
		u.start = t.normal(rows, cols, 1)
	}
	return u
}

func (u update) of(p *points.Dense) *points.Dense {
	return build(p.Rows, p.Cols, func(i, j int) float64 {
		if u.beta == 0 {
			return u.alpha * p.Row(i)[j]
		}
		return u.alpha*p.Row(i)[j] + u.beta*u.start.Row(i)[j]
	})
}

func checkMul(t *trial, m, n, k int) {
	u, ta, tb := t.update(m, n), compute.Transpose(t.coin()), compute.Transpose(t.coin())
	t.on("m=%d n=%d k=%d ta=%t tb=%t alpha=%g beta=%g", m, n, k, ta, tb, u.alpha, u.beta)
	a, b := t.normal(m, k, k), t.normal(k, n, 1)
	left, right, c := t.upload(oriented(a, ta)), t.upload(oriented(b, tb)), t.upload(u.start)
	t.must(c.Mul(t.ctx, u.alpha, left.Matrix, ta, right.Matrix, tb, u.beta))
	t.near("the product", t.download(c), u.of(product(a, b)))
	t.near("a afterwards", t.download(left), oriented(a, ta))
	t.near("b afterwards", t.download(right), oriented(b, tb))
}

func checkMulSymmetric(t *trial, n int) {
	s := lower(t.normal(n, n, 1))
	right, full := t.upload(s), mirrored(s)
	defer right.whole.Free()
	for _, rows := range t.vectorCounts() {
		a := t.normal(rows, n, n)
		left, c := t.upload(a), t.upload(nans(rows, n))
		t.must(c.MulSymmetric(t.ctx, left.Matrix, right.Matrix))
		t.near("a·s", t.download(c), product(a, full))
		t.near("a afterwards", t.download(left), a)
	}
}

func checkRankK(t *trial, n, k int) {
	u, trans := t.update(n, n), compute.Transpose(t.coin())
	t.on("n=%d k=%d t=%t alpha=%g beta=%g", n, k, trans, u.alpha, u.beta)
	a := t.normal(n, k, k)
	operand, c := t.upload(oriented(a, trans)), t.upload(lower(u.start))
	t.must(c.RankK(t.ctx, u.alpha, operand.Matrix, trans, u.beta))
	t.near("the update", t.download(c), lower(u.of(product(a, oriented(a, compute.Trans)))))
	t.near("a afterwards", t.download(operand), oriented(a, trans))
}
