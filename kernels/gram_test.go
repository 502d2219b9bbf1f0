package kernels_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/dispatch"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

func randomStrings(n, length, symbols int) []string {
	random, out := rand.New(rand.NewPCG(1, 2)), make([]string, n)
	for i := range out {
		text := make([]rune, length)
		for j := range text {
			text[j] = '一' + rune(random.IntN(symbols))
		}
		out[i] = string(text)
	}
	return out
}

// requireBackends compares the Gram matrix of x on every backend with Eval, and
// the cross matrix against its first half with the same block.
func requireBackends[P any](t *testing.T, x []P, set dataset.Points, texts ...string) {
	n := len(x)
	firstHalf, err := dataset.Subset(set, points.Range(0, n/2))
	check(t, err)
	for _, text := range texts {
		_, d := set.Dims()
		k, err := kernels.Resolve(parse(t, text), d) // Eval has no points to take γ from
		check(t, err)
		want := mat.NewDense(n, n, nil)
		want.Apply(func(i, j int, _ float64) float64 {
			v, err := kernels.Eval(k, x[i], x[j])
			check(t, err)
			return v
		}, want)
		for _, name := range dispatch.Names() {
			if dispatch.Probe(name) != nil {
				continue
			}
			for precision, tolerance := range map[accel.Precision]float64{accel.Float64: 1e-12, accel.Float32: 1e-5} {
				o := accel.Options{Backend: accel.Backend(name), Precision: precision}
				gram, err := accel.Gram(t.Context(), k, set, o)
				check(t, err)
				cross, err := accel.Cross(t.Context(), k, set, firstHalf, o)
				check(t, err)
				worst := 0.0
				for i := range n {
					for j := range n / 2 {
						worst = max(worst, math.Abs(cross.At(i, j)-want.At(i, j)))
					}
					for j := range n {
						worst = max(worst, math.Abs(gram.At(i, j)-want.At(i, j)))
					}
				}
				if !(worst <= tolerance*mat.Max(want)) {
					t.Errorf("%s on %s in %v is off by %g", text, name, precision, worst)
				}
			}
		}
	}
}

func TestBackendsEqualEval(t *testing.T) {
	m, rows := dataset.Normal(20, 9, 1), [][]float64(nil)
	m.Apply(func(_, _ int, v float64) float64 { return max(v, 0) }, m)
	for i := range 20 {
		rows = append(rows, m.RawRowView(i))
	}
	requireBackends(t, rows, m, "linear", "poly(coef0=1)", "sigmoid", "rbf", "laplacian", "matern(nu=0.5)", "rq", "periodic", "spline", "2",
		"intersection", "hellinger", "additive_chi2", "chi2", "pyramid(levels=2)", "3*matern(nu=2.5)*periodic+linear+1", "normalize(poly)", "normalize(linear)")

	words := append(append(randomStrings(10, 30, 3), randomStrings(8, 17, 50)...), "", "a")
	requireBackends(t, words, dataset.Strings(words), "spectrum", "normalize(spectrum(length=2))+1", "gapweight(length=1)", "normalize(gapweight)",
		"gapweight(length=5)", "weighted_degree", "spectrum*weighted_degree")

	graphs := []dataset.Graph{{}, {Labels: []int{1, 2, 1}, Edges: [][2]int{{0, 1}, {1, 2}}}, {Labels: []int{1, 2, 7}, Edges: [][2]int{{0, 1}, {2, 1}}}, {Labels: []int{1}}}
	requireBackends(t, graphs, dataset.Graphs(graphs), "normalize(wl)", "shortest_path", "wl*shortest_path")
}

func benchmarkGram(b *testing.B, x dataset.Points, kernel string) {
	k := parse(b, kernel)
	for b.Loop() {
		_, err := accel.Gram(b.Context(), k, x, accel.Options{})
		check(b, err)
	}
}

func BenchmarkSpliceGram(b *testing.B) {
	x, _ := splice(b)
	for _, kernel := range []string{"gapweight(length=3)", "spectrum(length=5)", "weighted_degree"} {
		b.Run(kernel, func(b *testing.B) { benchmarkGram(b, x, kernel) })
	}
}

// BenchmarkGapWeightedGram takes the dense route on the small alphabet and the
// sparse one on the large.
func BenchmarkGapWeightedGram(b *testing.B) {
	for _, symbols := range []int{20, 2000} {
		b.Run(fmt.Sprintf("n=500/length=200/p=5/symbols=%d", symbols), func(b *testing.B) {
			benchmarkGram(b, dataset.Strings(randomStrings(500, 200, symbols)), "gapweight(length=5)")
		})
	}
}
