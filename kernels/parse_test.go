package kernels_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mercer-go/mercer/kernels"
)

var own = kernels.Func(`a "quoted" name+*`, func(x, y int) float64 { return float64(x * y) })

func drawKernel(t *rapid.T, depth int) kernels.Kernel {
	positive := func() float64 { return rapid.Float64Range(1e-300, 1e300).Draw(t, "positive") }
	optional := func() float64 { return positive() * float64(rapid.IntRange(0, 1).Draw(t, "given")) }
	count := func() int { return rapid.IntRange(0, 6).Draw(t, "count") }
	part := func() kernels.Kernel { return drawKernel(t, depth-1) }
	switch rapid.IntRange(0, 6*min(depth, 1)).Draw(t, "form") {
	case 1:
		return kernels.Sum{part(), part(), part()}
	case 2:
		return kernels.Product{part(), part()}
	case 3:
		return kernels.Scaled{Scale: positive(), Kernel: part()}
	case 4:
		return kernels.Normalized{Kernel: part()}
	case 5:
		return kernels.On{Columns: rapid.Permutation([]int{0, 1, 2}).Draw(t, "columns"), Kernel: part()}
	case 6:
		name := rapid.OneOf(rapid.StringN(1, 4, -1), rapid.StringMatching(`-?[0-9]{1,2}`))
		return kernels.On{Names: rapid.SliceOfNDistinct(name, 1, 3, rapid.ID).Draw(t, "names"), Kernel: part()}
	}
	a, b, n := optional(), optional(), count()
	return rapid.SampledFrom([]kernels.Kernel{
		kernels.Linear{}, kernels.Polynomial{Degree: n, Gamma: a, Offset: -b}, kernels.Sigmoid{Gamma: a, Offset: b},
		kernels.RBF{Gamma: a}, kernels.RBF{LengthScale: a}, kernels.RBF{LengthScales: []float64{positive()}},
		kernels.Laplacian{Gamma: a}, kernels.Matern{Nu: 2.5, LengthScales: []float64{positive(), 1}}, kernels.Matern{LengthScale: a},
		kernels.RationalQuadratic{Alpha: a, LengthScale: b}, kernels.Periodic{Period: a, LengthScale: b},
		kernels.Spline{}, kernels.Constant{Value: a}, kernels.Precomputed{}, own,
		kernels.Intersection{}, kernels.Hellinger{}, kernels.AdditiveChiSquared{}, kernels.ChiSquared{Gamma: a},
		kernels.Spectrum{Length: n}, kernels.GapWeighted{Length: n, Lambda: min(a, 1)}, kernels.WeightedDegree{Degree: n},
		kernels.WeisfeilerLehman{Iterations: n}, kernels.ShortestPath{}, kernels.Pyramid{Width: count(), Levels: n, Bins: count()},
	}).Draw(t, "leaf")
}

func requireRoundTrip(t rapid.TB, k kernels.Kernel) {
	t.Helper()
	if back, err := kernels.Parse(k.String(), own); err != nil || !reflect.DeepEqual(back, k) {
		t.Fatalf("%.200s parses as %#v, %v", k, back, err)
	}
}

func TestPrintedKernelsParse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { requireRoundTrip(t, drawKernel(t, 4)) })
}

// Whatever a model can be fitted with must load again.
func TestLargestKernelsParse(t *testing.T) {
	scaled := kernels.Scaled{Scale: 2, Kernel: kernels.Linear{}}
	wide := append(slices.Repeat(kernels.Product{scaled}, 511), kernels.Linear{})
	var deep kernels.Kernel = kernels.Linear{}
	for range 31 {
		deep = kernels.Normalized{Kernel: deep}
	}
	requireRoundTrip(t, wide)
	requireRoundTrip(t, deep)
	refused(t, kernels.Validate(append(wide, kernels.Linear{})), "1024 parts")
	refused(t, kernels.Validate(kernels.Sum{deep}), "32 levels")
}

func TestParseAsTyped(t *testing.T) {
	for text, want := range map[string]string{
		" RBF ( Gamma = .5 ) ":         "rbf(gamma=0.5)",
		"rbf\u00a0+\n\tlinear()\r\n":   "rbf()+linear()",
		"rbf*2":                        "2*rbf()",
		"1e+2*((linear))+1":            "100*linear()+constant(value=1)",
		"(linear+1)*rbf":               "(linear()+constant(value=1))*rbf()",
		"poly(coef0=-1,degree=2.0)":    "poly(degree=2,coef0=-1)",
		"matern(lengthscale=[ 1, 2 ])": "matern(lengthscale=[1,2])",
	} {
		if got := parse(t, text).String(); got != want {
			t.Errorf("%q parses as %s, want %s", text, got, want)
		}
	}
}

var faults = map[string]string{
	"":                            "column 1: expected a kernel or a number but the text ends",
	"gauss":                       `no kernel "gauss": use one of linear, poly, rbf`,
	"rbf(0.5)":                    "column 5: expected a setting of rbf (gamma, lengthscale) as name=value",
	"rbf(gamma=0,5)":              "column 11: gamma is 0, but must be positive",
	"rbf(gamma=1":                 `expected ")"`,
	"rbf(gamma=nan)":              "expected a number",
	"rbf(gamma=1e999)":            "too large",
	"rbf(gamma=[1,2])":            "expected a number",
	"rbf(gamma=1,gamma=2)":        "given twice",
	"rbf(gamma=1,lengthscale=2)":  "not both",
	"rbf - linear":                `column 5: expected "+", "*" or the end`,
	"-2*rbf":                      "must be positive",
	"linear(gamma=1)":             "has no settings",
	"poly(degree=2.5)":            "a whole number",
	"poly(degree=1e30)":           "at most 1000",
	"matern(nu=1)":                "0.5, 1.5 or 2.5",
	"gapweight(lambda=2)":         "at most 1",
	"normalize":                   `expected "("`,
	`func("other")`:               `"other" is a Go function`,
	"func(other)":                 "double quotes",
	"on([1,0],rbf)":               "column 7: there is no column 0: columns count from 1",
	"on(-1,rbf)":                  "no column -1",
	"on(99999999999,rbf)":         "no column 99999999999",
	"on([],rbf)":                  "expected a column's number or name",
	`on([""],rbf)`:                "name is empty",
	"on([2,2],rbf)":               "column 2 (counting from 1) is given twice",
	"on([a,a],rbf)":               `"a" is given twice`,
	"on([wind speed],rbf)":        "double quotes",
	"on(rbf())":                   "as in on([1,2],rbf())",
	"on([4,5],on(4,rbf))":         "the on around it has only 2",
	"periodic(period=fixed(1.0))": "periodic.period as fixed",
}

func TestParseRefuses(t *testing.T) {
	for text, cause := range faults {
		refused(t, errorOf(kernels.Parse(text)), cause)
	}
}

func TestParseLimits(t *testing.T) {
	for text, cause := range map[string]string{
		strings.Repeat(" ", 16<<20) + "rbf":   "the limit is 16777216",
		strings.Repeat("(", 1<<20):            "32 levels",
		strings.Repeat("normalize(", 1<<16):   "32 levels",
		strings.Repeat("rbf+", 1<<18) + "rbf": "1024 parts",
		strings.Repeat("(2)*", 1<<18) + "rbf": "1024 parts",
		"rbf(" + strings.Repeat("gamma", 1e4): "a setting of rbf",
	} {
		_, err := kernels.Parse(text)
		if refused(t, err, cause); len(err.Error()) > 200 {
			t.Errorf("the error has %d bytes", len(err.Error()))
		}
	}
}

func TestParseFixed(t *testing.T) {
	for text, want := range map[string][]string{
		"rbf": nil,
		"rbf(lengthscale=2)*fixed(3) + periodic(lengthscale=1,period=fixed(1))": {"scale", "periodic.period"},
		"rbf + rbf(lengthscale=[1,fixed(2)])":                                   {"rbf2.lengthscale[1]"},
		"normalize(rq(lengthscale=fixed([1,2]))) + fixed(1)":                    {"rq.lengthscale[0]", "rq.lengthscale[1]", "constant.value"},
		"poly(degree=fixed(2),coef0=fixed(0))":                                  {"poly.coef0"},
	} {
		if _, fixed, err := kernels.ParseFixed(text); err != nil || !slices.Equal(fixed, want) {
			t.Errorf("%s fixes %q, %v; want %q", text, fixed, err, want)
		}
	}
}

// FuzzParse requires that whatever parses is valid, and prints as itself.
func FuzzParse(f *testing.F) {
	for text := range faults {
		f.Add(text)
	}
	f.Add("2*3*normalize(wl+shortest_path)*(rq(lengthscale=fixed([1,2]))+4)*" + own.String())
	f.Fuzz(func(t *testing.T, text string) {
		k, fixed, err := kernels.ParseFixed(text, own)
		if err != nil {
			return
		}
		requireRoundTrip(t, k)
		for _, name := range fixed {
			if !slices.ContainsFunc(kernels.Params(k), func(p kernels.Param) bool { return p.Name == name }) {
				t.Errorf("%s has no hyperparameter %s", k, name)
			}
		}
	})
}
