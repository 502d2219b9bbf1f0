package checks

import (
	"math"
	"slices"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// hardCases are inputs on which the quick ways to a kernel matrix go wrong.
func hardCases() []Case {
	return slices.Concat(
		inBoth("Kernel", "far-from-origin", checkFarFromOrigin),
		inBoth("Kernel", "nearly-equal", checkNearlyEqual),
		inBoth("Kernel", "exact-diagonal", checkExactDiagonal),
		inBoth("Kernel", "underflow", checkUnderflow),
		inBoth("Kernel", "overflow", checkOverflow),
		inBoth("Kernel", "random-program", checkRandomPrograms),
		inBoth("Kernel", "unseen-columns", checkUnseenColumns),
	)
}

// line returns points of d features, whose first takes the given values.
func line(d int, values ...float64) *points.Dense {
	x := points.NewDense(len(values), d)
	for i, v := range values {
		x.Row(i)[0] = v
	}
	return x
}

// everyWay checks each operation on x, dense and sparse, and on x as its own queries.
func everyWay(t *trial, f compute.Factor, x *points.Dense) {
	input := t.input
	for _, x := range []points.Vectors{x, points.ToSparse(x)} {
		set := t.load(kernel{program: single(f)}, x)
		op, want := t.query(set, x)
		for _, c := range operatorChecks() {
			t.on("%s, %s of a %T", input, c.op, x)
			c.check(t, set.Points, want)
			if c.op != "Gram" {
				t.on("%s, %s of a %T of queries", input, c.op, x)
				c.check(t, op, want)
			}
		}
		op.Free()
		set.Free()
	}
}

// ‖x‖² + ‖y‖² − 2x·y cancels here, and centring does not help: the mean is 0.
func checkFarFromOrigin(t *trial) {
	for _, far := range []float64{1e4, 1e9} {
		if far > 1e4 && t.p == compute.Float32 {
			continue
		}
		for _, d := range []int{1, 40} {
			t.on("points near %g and its negative double, d=%d", far, d)
			everyWay(t, radial(compute.Exponential, 1), line(d, far, far+1, -2*far-1))
			t.on("points near %g, d=%d", far, d)
			everyWay(t, radial(compute.Exponential, 1), line(d, far, far+1, far+3))
		}
	}
}

// No reduction may be touched by the features that it does not see, though they are huge or negative.
func checkUnseenColumns(t *trial) {
	x := build(7, 70, func(_, j int) float64 {
		if j%17 != 1 {
			return -1e30 * t.rng.Float64()
		}
		return float64(t.rng.IntN(4)) / 4
	})
	for r := compute.Dot; r <= compute.Hellinger; r++ {
		f := compute.Factor{Reduction: r, Gamma: 0.5, Period: 2.5}
		if r.IsDistance() {
			f.Profile = compute.Exponential
		}
		t.on("reduction %d on 5 of 70 columns", r)
		everyWay(t, on(f, 1, 18, 35, 52, 69), x)
	}
}

// A square root turns a rounding error of ε in the squared distance into one of √ε.
func checkNearlyEqual(t *trial) {
	for _, values := range [][]float64{{1, 1.001}, {1, 1.001, -2, 1}} {
		t.on("1,000 features, all equal to each of %v", values)
		everyWay(t, radial(compute.Matern12, 1), build(len(values), 1000, func(i, _ int) float64 { return values[i] }))
	}
}

func checkExactDiagonal(t *trial) {
	for _, f := range []form{dense(2), dense(50), sparse(300, 0.05)} {
		for profile := compute.Exponential; profile <= compute.Matern52; profile++ {
			t.on("profile %d, %v", profile, f)
			const n = 45
			x, dst := t.draw(kernel{program: single(radial(profile, 30))}, n, f), t.upload(nans(n, n))
			t.must(x.Gram(t.ctx, dst.Matrix))
			k := t.download(dst)
			for i := range n {
				t.require(k.Row(i)[i] == 1, "K (%d,%d) is %v, want exactly 1", i, i, k.Row(i)[i])
			}
			x.Free()
		}
	}
}

// Small values keep their digits down to the threshold, and are 0 below it.
func checkUnderflow(t *trial) {
	t.on("exp(−j²/16) for j from 0")
	z := build(200, 1, func(j, _ int) float64 { return float64(j) })
	z.Row(z.Rows - 1)[0] = 1e15
	x := t.load(kernel{program: single(radial(compute.Exponential, 1.0/16))}, line(1, 0))
	defer x.Free()
	op, want := t.query(x, z)
	defer op.Free()
	dst := t.upload(nans(z.Rows, 1))
	t.must(op.Fill(t.ctx, dst.Matrix, nil))
	each(t.download(dst), func(j, _ int, got *float64) {
		w := want.At(j, 0)
		if w < compute.FlushBelow(t.p) {
			w = 0
		}
		t.require(math.Abs(*got-w) <= w*Tolerance(t.p), "value %d is %v, want %v", j, *got, w)
	})
}

func checkOverflow(t *trial) {
	t.on("points 100 and 200, degree 80")
	x, dst := t.load(kernel{program: single(polynomial(80, 1, 0))}, line(1, 100, 200)), t.upload(nans(2, 2))
	defer x.Free()
	t.must(x.Fill(t.ctx, dst.Matrix, nil))
	each(t.download(dst), func(i, j int, v *float64) {
		t.require(math.IsInf(*v, 0) || math.IsNaN(*v), "K (%d,%d) is %v, want an overflow", i, j, *v)
	})
}

// checkRandomPrograms tries sums of products of the catalogue's factors, up to the largest allowed.
func checkRandomPrograms(t *trial) {
	var factors []compute.Factor
	for _, k := range catalogue() {
		factors = append(factors, k.program.Factors...)
	}
	for round := range choose(t, 2, 8) {
		k := kernel{name: "a random program", perFeature: t.coin()}
		nFactors, nTerms := 1+t.rng.IntN(5), 1+t.rng.IntN(5)
		if round == 0 {
			nFactors, nTerms = compute.MaxFactors, compute.MaxTerms
		}
		for range nFactors {
			k.program.Factors = append(k.program.Factors, factors[t.rng.IntN(len(factors))])
		}
		for range nTerms {
			chosen := t.rng.Perm(nFactors)[:t.rng.IntN(min(nFactors, 3)+1)]
			k.program.Terms = append(k.program.Terms, compute.Term{Scale: (0.5 + t.rng.Float64()) / float64(nTerms), Factors: chosen})
		}
		forms := k.forms()
		for _, c := range operatorChecks() {
			c.run(t, k, shape{t.anySize(17), t.anySize(17), forms[t.rng.IntN(len(forms))]})
		}
	}
}
