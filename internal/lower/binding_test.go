package lower_test

import (
	"context"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/compute/reference"
	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// own are Go functions for each type of point.
var own = []kernels.Kernel{
	kernels.Func("first", func(x, y []float64) float64 { return x[0] * y[0] }),
	kernels.Func("bytes", func(s, t string) float64 { return float64(min(len(s), len(t))) }),
	kernels.Func("nodes", func(g, h points.Graph) float64 { return float64(len(g.Labels) * len(h.Labels)) }),
}

func parse(t rapid.TB, text string) kernels.Kernel {
	t.Helper()
	k, err := kernels.Parse(text, own...)
	if err != nil {
		t.Fatal(err)
	}
	return k
}

func bind(t rapid.TB, k kernels.Kernel, x points.Set) *lower.Binding {
	t.Helper()
	s, err := lower.New(context.Background(), k, x)
	if err != nil {
		t.Fatal(k, ": ", err)
	}
	return s
}

// The leaves are not negative on vectors that are not, so that no sum cancels.
var (
	vectorLeaves = []string{
		"linear", "poly(degree=2,coef0=1)", "sigmoid(gamma=0.1,coef0=0.2)", "rbf", "rbf(lengthscale=2)", "rbf(lengthscale=[1,2,3,4])",
		"laplacian", "matern(nu=0.5)", "matern(lengthscale=[4,3,2,1])", "matern(nu=2.5,lengthscale=3)", "rq(alpha=0.7,lengthscale=2)",
		"rq(lengthscale=[1,2,3,4])", "periodic(period=1.7,lengthscale=2)", "intersection", "hellinger", "additive_chi2", "chi2",
		"spline", "pyramid(levels=2,bins=3)", "3",
		"on([4,1,3],rq(lengthscale=[1,2,3]))", "on(2,periodic(period=1.7))", "on([3,2],linear)", "on([4,2,1],on([3,1],matern(lengthscale=[1,2]))+chi2)",
		"on([1,3],spline)", "on([2,4],normalize(poly(coef0=1)))", "on([2,3],2*normalize(linear))", "on([4,2,3,1],pyramid(levels=2,bins=3))",
	}
	stringLeaves = []string{"spectrum(length=1)", "spectrum", "gapweight(length=2)", "gapweight(length=6,lambda=0.9)", "weighted_degree", `func("bytes")`, "3"}
	graphLeaves  = []string{"wl", "wl(iterations=1)", "shortest_path", `func("nodes")`, "3"}
)

func expression(t *rapid.T, leaves []string, depth int) string {
	part := func() string { return expression(t, leaves, depth-1) }
	switch rapid.IntRange(0, 4*min(depth, 1)).Draw(t, "form") {
	case 1:
		return "(" + part() + "+" + part() + ")"
	case 2:
		return "(" + part() + "*" + part() + ")"
	case 3:
		return "(1.5*" + part() + ")"
	case 4:
		return "normalize(" + part() + ")"
	}
	return rapid.SampledFrom(leaves).Draw(t, "leaf")
}

// evaluator returns what a backend must compute from z, a Source made by s.
func evaluator(s *lower.Binding, z compute.Source) compute.Host {
	if z.Host != nil {
		return z.Host
	}
	return reference.NewKernel(s.Source().Program, z.Vectors, s.Source().Vectors)
}

// requireEval compares k(X,X) and k(Z,X), once lowered, with kernels.Eval.
func requireEval[P any](t rapid.TB, k kernels.Kernel, x, z []P, xSet, zSet points.Set) {
	s := bind(t, k, xSet)
	query, err := s.Query(context.Background(), zSet)
	if err != nil {
		t.Fatal(k, ": ", err)
	}
	require := func(got float64, a, b P) {
		if want, err := kernels.Eval(s.Kernel(), a, b); err != nil || !(math.Abs(got-want) <= 1e-11*want) {
			t.Fatalf("%v on %v and %v is lowered to %v, but is %v (error %v)", k, a, b, got, want, err)
		}
	}
	for _, c := range []struct {
		compute.Host
		rows []P
	}{{evaluator(s, s.Source()), x}, {evaluator(s, query), z}} {
		block := points.NewDense(c.Dims())
		c.Block(context.Background(), block, points.Range(0, len(c.rows)), points.Range(0, len(x)))
		for i, a := range c.rows {
			require(c.Self(context.Background(), i), a, a)
			for j, b := range x {
				require(block.Row(i)[j], a, b)
			}
		}
	}
}

func dense(rows ...[]float64) *points.Dense {
	m := points.NewDense(len(rows), len(rows[0]))
	for i, row := range rows {
		copy(m.Row(i), row)
	}
	return m
}

func TestVectorsLowerToTheirFormulas(t *testing.T) {
	vectors := rapid.SliceOfN(rapid.SliceOfN(rapid.SampledFrom([]float64{0, 0, 0.25, 1, 2.5}), 4, 4), 1, 4)
	for _, leaf := range vectorLeaves {
		rapid.Check(t, func(t *rapid.T) {
			x, z := vectors.Draw(t, "x"), vectors.Draw(t, "z")
			set := func(rows [][]float64) points.Set {
				if rapid.Bool().Draw(t, "sparse") {
					return points.ToSparse(dense(rows...))
				}
				return dense(rows...)
			}
			requireEval(t, parse(t, expression(t, []string{leaf, rapid.SampledFrom(vectorLeaves).Draw(t, "other")}, 2)), x, z, set(x), set(z))
		})
	}
}

func TestStringsLowerToTheirFormulas(t *testing.T) {
	texts := func(alphabet string) *rapid.Generator[[]string] {
		return rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune(alphabet)), 0, 20, -1), 1, 5)
	}
	for _, leaf := range stringLeaves {
		rapid.Check(t, func(t *rapid.T) {
			x, z := texts("aé").Draw(t, "x"), texts("aéb").Draw(t, "z")
			k := parse(t, expression(t, []string{leaf, rapid.SampledFrom(stringLeaves).Draw(t, "other")}, 2))
			requireEval(t, k, x, z, points.Strings(x), points.Strings(z))
		})
	}
}

func TestGraphsLowerToTheirFormulas(t *testing.T) {
	trees := func(labels int) *rapid.Generator[[]points.Graph] {
		return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) points.Graph {
			g := points.Graph{Labels: rapid.SliceOfN(rapid.IntRange(1, labels), 0, 5).Draw(t, "labels")}
			for v := 1; v < len(g.Labels); v++ {
				g.Edges = append(g.Edges, [2]int{v, rapid.IntRange(0, v-1).Draw(t, "parent")})
			}
			return g
		}), 1, 4)
	}
	rapid.Check(t, func(t *rapid.T) {
		x, z := trees(2).Draw(t, "x"), trees(3).Draw(t, "z")
		requireEval(t, parse(t, expression(t, graphLeaves, 3)), x, z, points.Graphs(x), points.Graphs(z))
	})
}

func TestKernelsPastTheProgramLimitsRunOnTheHost(t *testing.T) {
	x, z := [][]float64{{1, 2}, {0, 1}}, [][]float64{{2, 0.5}}
	for _, text := range []string{strings.Repeat("rbf+", compute.MaxFactors) + "linear", strings.Repeat("(rbf+1)*", 6) + "linear", `rbf*func("first")`} {
		if bind(t, parse(t, text), dense(x...)).Source().Host == nil {
			t.Errorf("%s is a program", text)
		}
		requireEval(t, parse(t, text), x, z, dense(x...), dense(z...))
	}
}

func TestFastPaths(t *testing.T) {
	dna := points.Strings(strings.Fields(strings.Repeat("ACGTTGCAACGTGGCATCGATCGATTAGCA ", 200)))
	for text, x := range map[string]points.Set{
		"4*rbf(lengthscale=[1,2])*periodic+rq*(linear+1)+normalize(chi2)":                                     dense([]float64{1, 2}),
		"on(1,rbf)*on(2,periodic)+normalize(on([3,1],matern(lengthscale=[1,2])))+on([2,3],on(1,chi2)+linear)": dense([]float64{-1, 2, 3}),
		"on([5,1,2,3],2*pyramid)":                    dense([]float64{1, 2, 3, 4, 5}),
		"2*normalize(pyramid)+1":                     dense([]float64{1, 2, 3, 4}),
		"normalize(spectrum+2*spectrum(length=1))+1": dna,
		"normalize(gapweight)":                       dna,
		"3*normalize(wl+shortest_path)":              points.Graphs{{Labels: []int{1}}},
	} {
		if bind(t, parse(t, text), x).Source().Host != nil {
			t.Errorf("%s is evaluated on the host", text)
		}
	}
}

// A feature that one sparse set lacks is 0 there, and nothing is sized by an index.
func TestSparseWidthsMayDiffer(t *testing.T) {
	x := &points.Sparse{Cols: math.MaxInt32, Start: []int{0, 2}, Index: []int32{0, math.MaxInt32 - 1}, Value: []float64{1, 2}}
	z := &points.Sparse{Cols: 8, Start: []int{0, 2}, Index: []int32{0, 7}, Value: []float64{3, 4}}
	xRow, zRow := [][]float64{{1, 0, 2}}, [][]float64{{3, 4, 0}}
	for _, text := range []string{"rbf(gamma=0.1)", "normalize(linear)", "normalize(linear)*spline", "normalize(poly(gamma=1))"} {
		requireEval(t, parse(t, text), xRow, zRow, x, z)
		requireEval(t, parse(t, text), zRow, xRow, z, x)
	}
}

func TestPrecomputedRowsKeepTheirColumns(t *testing.T) {
	gram := &points.Precomputed{K: dense([]float64{4, 1, 2}, []float64{1, 9, 3}, []float64{2, 3, 16})}
	s := bind(t, parse(t, "normalize(precomputed)"), points.Subset(gram, []int{2, 0}))
	query, err := s.Query(t.Context(), &points.Precomputed{K: dense([]float64{1, 9, 3}), Self: []float64{9}})
	if err != nil {
		t.Fatal(err)
	}
	row := points.NewDense(1, 2)
	if query.Host.Block(t.Context(), row, []int{0}, []int{0, 1}); math.Abs(row.Data[0]-0.25) > 1e-15 || math.Abs(row.Data[1]-1.0/6) > 1e-15 {
		t.Errorf("the row is %v, want 1/4 and 1/6", row.Data)
	}
}

func TestRefusals(t *testing.T) {
	pair, words := dense([]float64{1, 2}), points.Strings{"ab"}
	unit := &points.Precomputed{K: dense([]float64{1})}
	for _, c := range []struct {
		kernel string
		x, z   points.Set
		cause  string
	}{
		{"rbf", words, nil, "takes vectors"},
		{"spectrum", pair, nil, "takes strings"},
		{"spectrum*wl", words, nil, "takes graphs"},
		{"weighted_degree", words, pair, "takes strings"},
		{"rbf", pair, dense([]float64{1}), "have 1 features, but the training points had 2"},
		{`func("first")`, pair, dense([]float64{1}), "have 1 features"},
		{`func("bytes")`, points.Items{"a", 1}, nil, "point 1 (counting from 0) has type int"},
		{"rbf(lengthscale=[1,2])", pair, points.ToSparse(dense([]float64{1, 2, 3})), "have 3 features"},
		{"rbf(lengthscale=[1,2,3])", pair, nil, "3 length scales for 2"},
		{"rbf(lengthscale=1e-200)", pair, nil, "too large or too small"},
		{"chi2", dense([]float64{1, -2}), nil, "row 0, feature 1"},
		{"spline*hellinger", pair, points.ToSparse(dense([]float64{0, -2})), "row 0, feature 1"},
		{"on(1,rbf)", words, nil, "takes vectors, but the points are strings"},
		{"on(1,precomputed)", unit, nil, "takes vectors"},
		{"on(1,spectrum)", pair, nil, "takes strings"},
		{"on(day,rbf)", pair, nil, "only package pipeline"},
		{"on(3,rbf)", pair, nil, "have 2 features"},
		{"on(1,rbf)", pair, dense([]float64{1}), "have 1 features"},
		{"on(1,spline)", pair, dense([]float64{1}), "have 1 features"},
		{"on(2,chi2)+rbf", pair, dense([]float64{-1, -2}), "row 0, feature 1"},
		{"on(2,spline*chi2)", pair, dense([]float64{-1, -2}), "among the columns of on([2],"},
		{"pyramid", pair, nil, "not an image"},
		{"normalize(sigmoid(gamma=auto,coef0=-9))", pair, nil, "cannot be normalised"},
		{"shortest_path", points.Graphs{{Labels: make([]int, 10_001)}}, nil, "at most 10000"},
		{"precomputed", pair, nil, "a precomputed kernel matrix"},
		{"precomputed", &points.Precomputed{K: pair}, nil, "must be square"},
		{"precomputed", &points.Precomputed{K: dense([]float64{1, 2}, []float64{3, 1})}, nil, "not symmetric"},
		{"precomputed", unit, &points.Precomputed{K: pair}, "2 kernel values each"},
		{"normalize(precomputed)", unit, unit, "its diagonal"},
	} {
		s, err := lower.New(t.Context(), parse(t, c.kernel), c.x)
		if err == nil && c.z != nil {
			_, err = s.Query(t.Context(), c.z)
		}
		if err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%s: the error is %v, want one with %q", c.kernel, err, c.cause)
		}
	}
}
