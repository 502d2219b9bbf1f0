package checks

import (
	"gonum.org/v1/gonum/diff/fd"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/compute/reference"
	"github.com/mercer-go/mercer/internal/points"
)

// Central differences of this step are good to about 10⁻¹⁰.
const (
	differenceStep      = 1e-6
	differenceTolerance = 1e-7
)

func gradientCases() []Case {
	var cases []Case
	for _, k := range catalogue() {
		if k.onHost {
			continue
		}
		cases = append(cases, Case{"Gradient", k.name, compute.Float64, func(t *trial) {
			for _, f := range []form{dense(1), dense(5), dense(17), sparse(24, 0.1)} {
				checkGradient(t, k, 1+t.rng.IntN(choose(t, 8, 20)), f)
			}
		}})
	}
	return append(cases, Case{"Gradient", "sizes", compute.Float64, func(t *trial) {
		k := rbf()
		for _, n := range append(points.Range(0, 18), choose(t, []int{65}, []int{63, 64, 65, 129, 270})...) {
			k.perFeature = t.coin()
			checkGradient(t, k, n, dense(2))
		}
	}})
}

func checkGradient(t *trial, k kernel, n int, f form) {
	t.on("%s on %d points, %v", k.name, n, f)
	x := t.draw(k, n, f)
	defer x.Free()
	w := t.normal(n, n, n*n)
	onBackend := t.upload(lower(w))
	gradient, err := x.Gradient(t.ctx, onBackend.Matrix)
	t.must(err)
	t.near("w afterwards", t.download(onBackend), lower(w))

	program, w := cloneProgram(x.kernel.program), mirrored(w)
	weightedSum := func() (total float64) {
		k := reference.NewKernel(program, x.x, x.x)
		for i := range n {
			sum, _ := k.Dot(i, w.Row(i))
			total += sum
		}
		return total
	}
	got, at := numbers(gradient), numbers(program)
	t.require(len(got) == len(at), "the gradient has %d numbers, want %d", len(got), len(at))
	for i, number := range at {
		var want float64
		if original := *number.value; number.used {
			want = fd.Derivative(func(v float64) float64 {
				*number.value = v
				return weightedSum()
			}, original, &fd.Settings{Formula: fd.Central, Step: differenceStep})
			*number.value = original
		}
		t.within("derivative by "+number.name, line(1, *got[i].value), line(1, want), differenceTolerance, 1)
	}
}

// number is one of a program's real numbers.
type number struct {
	name  string
	value *float64
	used  bool
}

func numbers(p compute.Program) []number {
	var all []number
	for i := range p.Terms {
		all = append(all, number{"Scale", &p.Terms[i].Scale, true})
	}
	for i := range p.Factors {
		f := &p.Factors[i]
		all = append(all, number{"Gamma", &f.Gamma, true}, number{"Offset", &f.Offset, f.Reduction == compute.Dot},
			number{"Power", &f.Power, f.Profile == compute.RationalQuadratic}, number{"Period", &f.Period, f.Reduction == compute.Periodic})
		for j := range f.Scales {
			all = append(all, number{"Scales", &f.Scales[j], true})
		}
	}
	return all
}
