package lower_test

import (
	"math"
	"testing"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/dispatch"
	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// requireGradient compares Gradient with differences of kernels.Eval on three points.
func requireGradient[P any](t *testing.T, text string, x []P, set points.Set) {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatal(text, ": ", err)
		}
	}
	weights := dense([]float64{1, -2, 0.5}, []float64{-2, 3, 1.5}, []float64{0.5, 1.5, -1})
	s := bind(t, parse(t, text), set)
	backend, err := dispatch.Open("generic", 0)
	check(err)
	loaded, err := backend.Load(t.Context(), s.Source(), compute.Float64)
	check(err)
	w, err := backend.Upload(weights, compute.Float64)
	check(err)
	got, err := s.Gradient(t.Context(), loaded, w)
	check(err)

	params := kernels.Params(s.Kernel())
	if len(got) != len(params) {
		t.Fatalf("%s has %d derivatives for %d hyperparameters", text, len(got), len(params))
	}
	for p, param := range params {
		const step = 1e-6
		want := 0.0
		for _, sign := range []float64{1, -1} {
			k, err := kernels.WithParams(s.Kernel(), kernels.Param{Name: param.Name, Value: param.Value + sign*step})
			check(err)
			for i, weight := range weights.Data {
				v, err := kernels.Eval(k, x[i/3], x[i%3])
				check(err)
				want += sign * weight * v / (2 * step)
			}
		}
		if !(math.Abs(got[p]-want) <= 1e-6*(1+math.Abs(want))) {
			t.Errorf("%s: the derivative by %s is %v, want %v", text, param.Name, got[p], want)
		}
	}
}

func TestGradients(t *testing.T) {
	x := [][]float64{{0.5, 0, 1, 0.2}, {1, 0.3, 0, 0}, {0.1, 0.9, 0.4, 0.7}}
	for _, leaf := range vectorLeaves {
		for _, text := range []string{leaf, "2*(" + leaf + "+0.5*rbf)*(rq+1)", "3*normalize(" + leaf + "+1)"} {
			requireGradient(t, text, x, dense(x...))
		}
	}
	words := []string{"abbaab", "babab", "aabbbaab"}
	for _, leaf := range stringLeaves {
		for _, text := range []string{"2*" + leaf + "+1", "normalize(" + leaf + "+2*spectrum)"} {
			requireGradient(t, text, words, points.Strings(words))
		}
	}
}

func TestRescale(t *testing.T) {
	for _, c := range []struct {
		kernel  string
		factors []float64
		want    string // or "" for an error
	}{
		{"2*rbf(lengthscale=3)*periodic(period=1,lengthscale=5)", []float64{2, 2}, "2*rbf(lengthscale=6)*periodic(period=2,lengthscale=5)"},
		{"normalize(matern(lengthscale=3))+rq(lengthscale=[1,2])", []float64{2, 4}, "normalize(matern(lengthscale=[6,12]))+rq(lengthscale=[2,8])"},
		{"rbf(gamma=3)+matern", []float64{2, 4}, "rbf(gamma=3)+matern()"},
		{"on(2,periodic(period=1))+on([3,1],rbf(lengthscale=1)*on(1,rq(lengthscale=1)))", []float64{2, 4, 8}, "on([2],periodic(period=4))+on([3,1],rbf(lengthscale=[8,2])*on([1],rq(lengthscale=8)))"},
		{"on(3,rbf)", []float64{2, 4}, ""},
		{"on(day,rbf)", []float64{2, 4}, ""},
		{"periodic(period=1)", []float64{2, 4}, ""},
		{"rbf(lengthscale=[1])", []float64{2, 4}, ""},
	} {
		k := parse(t, c.kernel)
		before := k.String()
		got, err := lower.Rescale(k, c.factors)
		if (err != nil) != (c.want == "") || err == nil && got.String() != c.want || k.String() != before {
			t.Errorf("%s becomes %v, %v, and is left as %v; want %q", c.kernel, got, err, k, c.want)
		}
	}
}

// A kernel that Rescale does not know would take its lengths in the wrong units, with no error.
func TestRescaleKnowsEveryLength(t *testing.T) {
	for _, leaf := range vectorLeaves {
		k := parse(t, leaf)
		before, factors := kernels.Describe(k), []float64{2, 2, 2, 2}
		k, err := lower.Rescale(k, factors)
		if err != nil {
			t.Fatal(err)
		}
		for i, p := range kernels.Describe(k) {
			if p.IsLength() && p.Value != 2*before[i].Value {
				t.Errorf("%s of %s is %v for features twice as large", p.Name, leaf, p.Value)
			}
		}
	}
}

func TestShareLengthScales(t *testing.T) {
	own := kernels.Func("[1,1]", func(_, _ []float64) float64 { return 1 })
	k := lower.ShareLengthScales(kernels.Sum{parse(t, "2*on([1,2],rq(lengthscale=[3,3]))*matern(lengthscale=[1,2])"), own})
	if want := `2*on([1,2],rq(lengthscale=3))*matern(lengthscale=[1,2])+func("[1,1]")`; k.String() != want {
		t.Errorf("got %v, want %s", k, want)
	}
}
