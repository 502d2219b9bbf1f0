package checks

import (
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/compute/reference"
	"github.com/mercer-go/mercer/internal/points"
)

// shape is the input of an operator: n loaded points, and m queries.
type shape struct {
	n, m  int
	forms [2]form
}

// operatorCheck checks one method of op, which is k(X,X) or k(Z,X).
type operatorCheck struct {
	op    string
	check func(t *trial, op compute.Operator, want *reference.Kernel)
}

func operatorChecks() []operatorCheck {
	return []operatorCheck{{"Gram", checkGram}, {"Fill", checkFill}, {"Self", checkSelf}, {"Apply", checkApply}, {"Backproject", checkBackproject}}
}

func operatorCases() []Case {
	var cases []Case
	for _, c := range operatorChecks() {
		for _, k := range catalogue() {
			cases = append(cases, inBoth(c.op, k.name, func(t *trial) {
				for _, forms := range k.forms() {
					limit := choose(t, 12, 33)
					c.run(t, k, shape{1 + t.rng.IntN(limit), 1 + t.rng.IntN(limit), forms})
				}
			})...)
		}
		cases = append(cases, inBoth(c.op, "sizes", func(t *trial) {
			for _, n := range t.sizes() {
				c.run(t, rbf(), shape{n, t.anySize(65), [2]form{dense(2), dense(2)}})
				c.run(t, rbf(), shape{t.anySize(17), n, [2]form{dense(9), dense(9)}})
				c.run(t, rbf(), shape{t.anySize(17), t.anySize(17), [2]form{dense(n), dense(n)}})
			}
			for _, n := range choose(t, []int{0, 70}, []int{0, 1, 270}) {
				c.run(t, rbf(), shape{n, n / 2, [2]form{sparse(300, 0.01), sparse(300, 0.01)}})
				c.run(t, onHost(), shape{n, n / 2, [2]form{dense(1), dense(1)}})
			}
		})...)
	}
	return cases
}

func (c operatorCheck) run(t *trial, k kernel, s shape) {
	t.on("%s on %d points, %v", k.name, s.n, s.forms[0])
	x := t.draw(k, s.n, s.forms[0])
	defer x.Free()
	c.check(t, x.Points, x.want)
	if c.op == "Gram" {
		return
	}
	t.on("%s on %d queries, %v, against %d points, %v", k.name, s.m, s.forms[1], s.n, s.forms[0])
	op, want := t.query(x, t.vectors(s.m, s.forms[1], k.needsNonNegative()))
	defer op.Free()
	c.check(t, op, want)
}

func checkGram(t *trial, op compute.Operator, want *reference.Kernel) {
	dst := t.upload(nans(want.Dims()))
	t.must(op.(compute.Points).Gram(t.ctx, dst.Matrix))
	t.near("K", t.download(dst), lower(want.Matrix()))
}

func checkFill(t *trial, op compute.Operator, want *reference.Kernel) {
	k := want.Matrix()
	m, n := op.Dims()
	t.require(m == k.Rows && n == k.Cols, "Dims is %d×%d, want %d×%d", m, n, k.Rows, k.Cols)
	dst := t.upload(nans(m, n))
	t.must(op.Fill(t.ctx, dst.Matrix, nil))
	t.near("K", t.download(dst), k)

	rows := make([]int, t.rng.IntN(min(2*m, 70)+1))
	for r := range rows {
		rows[r] = t.rng.IntN(m)
	}
	dst = t.upload(nans(len(rows), n))
	t.must(op.Fill(t.ctx, dst.Matrix, rows))
	t.near("chosen rows of K", t.download(dst), build(len(rows), n, func(r, j int) float64 { return k.Row(rows[r])[j] }))
}

func checkSelf(t *trial, op compute.Operator, want *reference.Kernel) {
	m, _ := want.Dims()
	got := nanVector(m)
	t.must(op.Diagonal(t.ctx, got))
	t.near("k(z,z)", points.RowVector(got), build(1, m, func(_, i int) float64 { return want.Self(t.ctx, i) }))
}

// vectorCounts are the numbers of vectors that a product is tried with.
func (t *trial) vectorCounts() []int { return []int{1, t.rng.IntN(5), 5 + t.rng.IntN(30)} }

func checkApply(t *trial, op compute.Operator, want *reference.Kernel) {
	kT := oriented(want.Matrix(), compute.Trans)
	n, m := kT.Dims()
	for _, count := range t.vectorCounts() {
		w, got := t.normal(count, n, n), nans(count, m)
		t.must(op.Apply(t.ctx, got, w))
		t.within("w·Kᵀ", got, product(w, kT), Tolerance(t.p), largest(kT))
	}
}

func checkBackproject(t *trial, op compute.Operator, want *reference.Kernel) {
	k := want.Matrix()
	m, n := k.Dims()
	for _, count := range t.vectorCounts() {
		var w, r *points.Dense
		var weights []float64
		inner := points.NewDense(count, m)
		if t.rng.IntN(4) > 0 {
			w = t.normal(count, n, n*m)
			inner = product(w, oriented(k, compute.Trans))
		}
		if t.coin() {
			weights = t.normalVector(m)
			each(inner, func(_, i int, v *float64) { *v *= weights[i] })
		}
		if t.coin() {
			r = t.normal(count, m, m)
			each(inner, func(c, i int, v *float64) { *v += r.Row(c)[i] })
		}
		got := nans(count, n)
		t.must(op.Backproject(t.ctx, got, w, weights, r))
		t.within("(w·Kᵀ·diag(weights) + r)·K", got, product(inner, k), Tolerance(t.p), largest(k)*largest(k))
	}
}

// largest returns the largest size of a value in m, and at least 1.
func largest(m *points.Dense) float64 {
	size := 1.0
	each(m, func(_, _ int, v *float64) { size = max(size, *v, -*v) })
	return size
}
