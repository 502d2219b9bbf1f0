package sequence

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/mercer-go/mercer/internal/points"
)

// subsequences enumerates the gap-weighted features of s.
func subsequences(s string, length int, lambda float64) map[string]float64 {
	symbols, features := []rune(s), map[string]float64{}
	for chosen := range 1 << len(symbols) {
		var word []rune
		var at []int
		for i, c := range symbols {
			if chosen>>i&1 == 1 {
				word, at = append(word, c), append(at, i)
			}
		}
		if len(word) == length {
			features[string(word)] += math.Pow(lambda, float64(at[length-1]-at[0]+1))
		}
	}
	return features
}

func inner(a, b map[string]float64) (sum float64) {
	for word, v := range a {
		sum += v * b[word]
	}
	return sum
}

func texts(alphabet string, longest int) *rapid.Generator[[]string] {
	return rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune(alphabet)), 0, longest, -1), 1, 7)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func encode(x []string) *Set { return must(Encode(context.Background(), x)) }

func whole(block func(ctx context.Context, dst *points.Dense, rows, cols []int), m, n int) *points.Dense {
	k := points.NewDense(m, n)
	block(context.Background(), k, points.Range(0, m), points.Range(0, n))
	return k
}

// plainGapRow is a GapRow of any width, as its comment defines it.
func plainGapRow(lanes int) GapRow {
	return GapRow{lanes, func(n int, symbol, decay float64, t, shorter, row []float64) {
		sums := make([]float64, lanes)
		for j := range n * lanes {
			if sums[j%lanes] *= decay; t[j] == symbol {
				sums[j%lanes] += shorter[j]
			}
			row[j] = decay*row[j] + sums[j%lanes]
		}
	}}
}

func requireNear(t rapid.TB, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 1e-12*want) {
		t.Fatalf("%s = %v, want %v", what, got, want)
	}
}

func TestGappedRoutesEqualEnumeration(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x, z := texts("aé語", 9).Draw(t, "x"), texts("aé語xy", 11).Draw(t, "z")
		length, lambda := rapid.IntRange(1, 4).Draw(t, "length"), rapid.Float64Range(0.05, 1).Draw(t, "lambda")
		gram := NewGapped(encode(x), length, lambda)
		g := must(gram.Query(t.Context(), z))
		routes := map[string]*points.Dense{
			"chosen": whole(g.Block, len(z), len(x)),
			"sparse": whole(g.sparseBlock, len(z), len(x)),
			"dense":  whole(g.denseBlock, len(z), len(x)),
			"wide":   whole(g.With(plainGapRow(5)).denseBlock, len(z), len(x)),
		}
		zFeatures, xFeatures := must(g.Features(t.Context())), must(gram.Features(t.Context()))
		for i, s := range z {
			own := subsequences(s, length, lambda)
			requireNear(t, "Self", g.Self(t.Context(), i), inner(own, own))
			requireNear(t, "the features' squared norm", floats.Dot(zFeatures.Row(i), zFeatures.Row(i)), inner(own, own))
			for j := range x {
				want := inner(own, subsequences(x[j], length, lambda))
				requireNear(t, "explicit", floats.Dot(zFeatures.Row(i), xFeatures.Row(j)), want)
				for route, k := range routes {
					requireNear(t, route, k.Row(i)[j], want)
				}
			}
		}
	})
}

func randomTexts(n, length, symbols int) []string {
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

// A range sum that holds λ^−position overflows near position 1,024.
func TestGappedRoutesAgreeOnLongStrings(t *testing.T) {
	for _, lambda := range []float64{0.5, 0.99, 1} {
		g := NewGapped(encode(randomTexts(2, 1500, 40)), 3, lambda)
		dense, sparse := whole(g.denseBlock, 2, 2), whole(g.sparseBlock, 2, 2)
		for i, want := range dense.Data {
			requireNear(t, fmt.Sprint("sparse at λ = ", lambda), sparse.Data[i], want)
		}
	}
}

func TestGappedChoosesRouteByAlphabet(t *testing.T) {
	for _, c := range []struct {
		n, length, symbols, p int
		want                  string
	}{{3000, 60, 4, 3, "explicit"}, {500, 200, 20, 5, "dense"}, {50, 200, 2000, 5, "sparse"}} {
		g := NewGapped(encode(randomTexts(c.n, c.length, c.symbols)), c.p, 0.5).With(plainGapRow(8))
		got := "dense"
		if g.PrefersFeatures() {
			got = "explicit"
		} else if g.sparseCost() < g.denseCost() {
			got = "sparse"
		}
		if got != c.want {
			t.Errorf("%+v takes the %s route", c, got)
		}
	}
}

func weightedDegree(s, t string, degree int) (sum float64) {
	a, b := []rune(s), []rune(t)
	for q := 1; q <= degree; q++ {
		for i := 0; i+q <= min(len(a), len(b)); i++ {
			if slices.Equal(a[i:i+q], b[i:i+q]) {
				sum += 2 * float64(degree-q+1) / float64(degree*(degree+1))
			}
		}
	}
	return sum
}

func TestAlignedEqualsEnumeration(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x, z := texts("ACé", 12).Draw(t, "x"), texts("ACéxyzw", 12).Draw(t, "z")
		// A shared start puts the differences on either side of a machine word's end.
		start := strings.Repeat("A", rapid.SampledFrom([]int{0, 58, 64, 122}).Draw(t, "start"))
		for _, set := range [][]string{x, z} {
			for i := 0; i < len(set); i += 2 {
				set[i] = start + set[i]
			}
		}
		degree := rapid.SampledFrom([]int{1, 2, 8, 70}).Draw(t, "degree")
		a := must(must(NewAligned(t.Context(), encode(x), degree)).Query(t.Context(), z))
		k := whole(a.Block, len(z), len(x))
		for i, s := range z {
			requireNear(t, "Self", a.Self(t.Context(), i), weightedDegree(s, s, degree))
			for j := range x {
				requireNear(t, "k", k.Row(i)[j], weightedDegree(s, x[j], degree))
			}
		}
	})
}

// BenchmarkGappedRoutes checks the costs that choose a route, on the portable GapRow.
func BenchmarkGappedRoutes(b *testing.B) {
	const n = 8
	for _, symbols := range []int{4, 20, 100, 2000} {
		g := NewGapped(encode(randomTexts(n, 200, symbols)), 5, 0.5)
		for _, route := range []struct {
			name     string
			block    func(ctx context.Context, dst *points.Dense, rows, cols []int)
			estimate float64
		}{{"dense", g.denseBlock, g.denseCost()}, {"sparse", g.sparseBlock, g.sparseCost()}} {
			b.Run(fmt.Sprintf("symbols=%d/route=%s", symbols, route.name), func(b *testing.B) {
				for b.Loop() {
					whole(route.block, n, n)
				}
				b.ReportMetric(n*n*route.estimate, "estimated-ns/op")
			})
		}
	}
}
