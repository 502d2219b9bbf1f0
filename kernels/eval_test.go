package kernels_test

import (
	"math"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
)

func parse(tb testing.TB, text string) kernels.Kernel {
	tb.Helper()
	k, err := kernels.Parse(text)
	if err != nil {
		tb.Fatal(err)
	}
	return k
}

// requireValues evaluates each kernel on x and y, in both orders.
func requireValues[T any](t *testing.T, x, y T, tolerance float64, values map[string]float64) {
	t.Helper()
	for text, want := range values {
		for _, pair := range [][2]T{{x, y}, {y, x}} {
			got, err := kernels.Eval(parse(t, text), pair[0], pair[1])
			if err != nil || !(math.Abs(got-want) <= tolerance*math.Abs(want)) {
				t.Errorf("%s = %v, %v; want %v", text, got, err, want)
			}
		}
	}
}

func refused(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("the error is %v, want one with %q", err, cause)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestVectorKernelsEqualScikitLearn(t *testing.T) {
	requireValues(t, []float64{0.5, 0, 2, 0}, []float64{1.25, 0.75, 1, 0}, 1e-14, map[string]float64{
		"linear":                                 2.625,
		"poly":                                   0.282623291015625,
		"poly(degree=4,gamma=0.3,coef0=-2)":      2.161359399414062,
		"sigmoid(gamma=0.2,coef0=-1)":            -0.44223035604572614,
		"rbf":                                    0.5878696731223465,
		"rbf(gamma=0.7)":                         0.22593679205511089,
		"rbf(lengthscale=1.5)":                   0.6236149164261732,
		"rbf(lengthscale=[1,2,0.5,3])":           0.09522026425641177,
		"laplacian":                              0.5352614285189903,
		"matern":                                 0.2822305723441823,
		"matern(nu=0.5,lengthscale=2)":           0.48245434383536157,
		"matern(nu=2.5,lengthscale=[1,2,0.5,3])": 0.10722950231097621,
		"rq":                                     0.48484848484848486,
		"rq(alpha=0.3,lengthscale=2)":            0.8267568415340653,
		"chi2(gamma=0.6)":                        0.430478825197503,
	})
}

func TestVectorKernelsByHand(t *testing.T) {
	requireValues(t, []float64{1, 0, 4, 0}, []float64{4, 2, 1, 0}, 1e-14, map[string]float64{
		"intersection":                      2,
		"hellinger":                         4,
		"additive_chi2":                     3.2,
		"periodic(period=12,lengthscale=2)": math.Exp(-2 * (0.5 + 0.25 + 0.5) / 4),
		"spline":                            (5 + 11.0/6) * (5 + 11.0/6),
		"constant":                          1,
		"3 + 2*linear*intersection":         35,
		"normalize(linear)":                 8 / math.Sqrt(17*21),
		"normalize(5*linear + 1)":           41 / math.Sqrt(86*106),
	})
	requireValues(t, []float64{-2}, []float64{3}, 0, map[string]float64{"spline": -5})
	requireValues(t, []float64{0}, []float64{3}, 0, map[string]float64{"normalize(linear)": 0})
}

func TestDistantPoints(t *testing.T) {
	requireValues(t, []float64{1e9}, []float64{1e9 + 1}, 1e-15, map[string]float64{"rbf(gamma=1)": math.Exp(-1), "periodic(period=2)": math.Exp(-2)})
	requireValues(t, []float64{-1e200}, []float64{1e200}, 0, map[string]float64{"rbf": 0, "matern(nu=2.5)": 0, "rq": 0, "laplacian": 0})
}

func TestStringKernels(t *testing.T) {
	requireValues(t, "ACCTATGCCATA", "AGCTAAGCATAC", 2e-10, map[string]float64{
		"spectrum(length=1)": 40, "spectrum(length=2)": 11, "spectrum": 3, "spectrum(length=4)": 1, "spectrum(length=13)": 0,
		"gapweight(length=2)": 1.9442635775, "gapweight": 0.3725688457,
		"weighted_degree(degree=2)": (2*6 + 3) / 3.0,
	})
	requireValues(t, "", "ACGT", 0, map[string]float64{"spectrum": 0, "gapweight": 0, "weighted_degree": 0, "normalize(spectrum)": 0, "2": 2})
	requireValues(t, "éa", "èA", 0, map[string]float64{"spectrum(length=1)": 0})
}

func TestGraphKernels(t *testing.T) {
	path := dataset.Graph{Labels: []int{1, 2, 1}, Edges: [][2]int{{0, 1}, {1, 2}}}
	edge := dataset.Graph{Labels: []int{2, 1}, Edges: [][2]int{{0, 1}}}
	requireValues(t, path, edge, 0, map[string]float64{"wl(iterations=1)": 5, "wl": 5, "shortest_path": 2})
	requireValues(t, path, dataset.Graph{Labels: []int{1}}, 0, map[string]float64{"wl": 2, "shortest_path": 0})
}

func TestPyramidTakesItsShapeFromThePoints(t *testing.T) {
	for text, want := range map[string]string{
		"pyramid":           "pyramid(width=6,height=6,levels=4,bins=12)",
		"pyramid(width=9)":  "pyramid(width=9,height=4,levels=4,bins=12)",
		"pyramid(height=3)": "pyramid(width=12,height=3,levels=4,bins=12)",
	} {
		if k, err := kernels.Resolve(parse(t, text), 36); err != nil || k.String() != want {
			t.Errorf("%s resolves to %v, %v; want %s", text, k, err, want)
		}
	}
	refused(t, errorOf(kernels.Resolve(kernels.Pyramid{}, 35)), "give its width and height")
	refused(t, errorOf(kernels.Resolve(kernels.Pyramid{Width: 1}, 40000)), "at most 32768")
	requireValues(t, []float64{0, 1, 0, 1}, []float64{1, 2, 0, 1}, 1e-14, map[string]float64{"pyramid(levels=1,bins=4)": 0.5})
}

func TestEvalRefuses(t *testing.T) {
	one, two := []float64{1}, []float64{1, 2}
	length := kernels.Func("length", func(s, t string) float64 { return float64(len(s) * len(t)) })
	for cause, err := range map[string]error{
		"1 and 2 features":                     errorOf(kernels.Eval(kernels.Linear{}, one, two)),
		"feature value NaN":                    errorOf(kernels.Eval(kernels.RBF{}, one, []float64{math.NaN()})),
		"feature value -1":                     errorOf(kernels.Eval(kernels.Sum{kernels.RBF{}, kernels.Hellinger{}}, one, []float64{-1})),
		"2 length scales for 1":                errorOf(kernels.Eval(kernels.RBF{LengthScales: two}, one, one)),
		"gives +Inf":                           errorOf(kernels.Eval(kernels.Polynomial{Degree: 999}, two, two)),
		"gives NaN":                            errorOf(kernels.Eval(parse(t, "normalize(sigmoid(coef0=-9))"), one, one)),
		"no formula for points of type string": errorOf(kernels.Eval(kernels.RBF{}, "a", "b")),
		"precomputed() has no formula":         errorOf(kernels.Eval(kernels.Precomputed{}, one, one)),
		"not valid UTF-8":                      errorOf(kernels.Eval(kernels.Spectrum{}, "a", "\xff")),
		"edge 0-1":                             errorOf(kernels.Eval(kernels.ShortestPath{}, dataset.Graph{}, dataset.Graph{Edges: [][2]int{{0, 1}}})),
		"not string and int":                   errorOf(kernels.Eval[any](length, "a", 1)),
	} {
		refused(t, err, cause)
	}
}
