package features

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/mercer-go/mercer/internal/points"
)

// equalPairs counts the ways to pick equal parts from a and b.
func equalPairs(a, b []string) (count float64) {
	for _, u := range a {
		for _, v := range b {
			if u == v {
				count++
			}
		}
	}
	return count
}

// requireCounts compares the features of x and z with the parts that list spells out.
func requireCounts[S interface {
	~[]P
	points.Set
}, P any](t *rapid.T, x, z []P, train func(context.Context, S) (points.Vectors, Map[S], error), list func(P) []string) {
	trained, extract, err := train(t.Context(), x)
	if err != nil {
		t.Fatal(err)
	}
	extracted, err := extract(t.Context(), z)
	if err != nil {
		t.Fatal(err)
	}
	for _, v := range []points.Vectors{trained, extracted} {
		if _, err := points.From(v); err != nil {
			t.Fatal(err)
		}
	}
	xRows, zRows := points.ToDense(trained), points.ToDense(extracted)
	require := func(u, v []float64, a, b P) {
		if got, want := floats.Dot(u, v), equalPairs(list(a), list(b)); math.Abs(got-want) > 1e-9 {
			t.Fatalf("k(%v, %v) = %v, want %v", a, b, got, want)
		}
	}
	for j := range x {
		for i := range x {
			require(xRows.Row(i), xRows.Row(j), x[i], x[j])
		}
		for i := range z {
			require(zRows.Row(i), xRows.Row(j), z[i], x[j])
			require(zRows.Row(i), zRows.Row(i), z[i], z[i])
		}
	}
}

func TestSpectrumEqualsEnumeration(t *testing.T) {
	texts := func(alphabet string) *rapid.Generator[[]string] {
		return rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune(alphabet)), 0, 15, -1), 1, 4)
	}
	rapid.Check(t, func(t *rapid.T) {
		length := rapid.IntRange(1, 5).Draw(t, "length")
		train := func(ctx context.Context, x points.Strings) (points.Vectors, Map[points.Strings], error) {
			return Spectrum(ctx, x, length)
		}
		requireCounts(t, texts("aé語").Draw(t, "x"), texts("aé語A🙂").Draw(t, "z"), train, func(s string) (words []string) {
			for symbols := []rune(s); len(symbols) >= length; symbols = symbols[1:] {
				words = append(words, string(symbols[:length]))
			}
			return words
		})
	})
}

// graphs may lack nodes or edges, and may have loops and repeated edges.
func graphs(labels int) *rapid.Generator[[]points.Graph] {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) points.Graph {
		g := points.Graph{Labels: rapid.SliceOfN(rapid.IntRange(-1, labels-2), 0, 6).Draw(t, "labels")}
		for range rapid.IntRange(0, 2*len(g.Labels)).Draw(t, "edges") {
			node := rapid.IntRange(0, len(g.Labels)-1)
			g.Edges = append(g.Edges, [2]int{node.Draw(t, "from"), node.Draw(t, "to")})
		}
		return g
	}), 1, 4)
}

func joined(g points.Graph, u, v int) bool {
	return slices.Contains(g.Edges, [2]int{u, v}) || slices.Contains(g.Edges, [2]int{v, u})
}

// unfold spells out the tree of walks of up to depth steps from v.
func unfold(g points.Graph, v, depth int) string {
	if depth == 0 {
		return fmt.Sprint(g.Labels[v])
	}
	var children []string
	for u := range g.Labels {
		if joined(g, u, v) {
			children = append(children, unfold(g, u, depth-1))
		}
	}
	slices.Sort(children)
	return fmt.Sprint(depth, ":", g.Labels[v], children)
}

func TestSubtreesEqualEnumeration(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		iterations := rapid.IntRange(1, 3).Draw(t, "iterations")
		train := func(ctx context.Context, x points.Graphs) (points.Vectors, Map[points.Graphs], error) {
			return Subtrees(ctx, x, iterations)
		}
		requireCounts(t, graphs(2).Draw(t, "x"), graphs(3).Draw(t, "z"), train, func(g points.Graph) (trees []string) {
			for depth := range iterations + 1 {
				for v := range g.Labels {
					trees = append(trees, unfold(g, v, depth))
				}
			}
			return trees
		})
	})
}

// reaches reports whether a walk of exactly this many steps leads from u to v.
func reaches(g points.Graph, u, v, steps int) bool {
	for w := 0; w < len(g.Labels) && steps > 0; w++ {
		if joined(g, u, w) && reaches(g, w, v, steps-1) {
			return true
		}
	}
	return steps == 0 && u == v
}

func TestPathsEqualEnumeration(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		requireCounts(t, graphs(2).Draw(t, "x"), graphs(3).Draw(t, "z"), Paths, func(g points.Graph) (paths []string) {
			for u, a := range g.Labels {
				for v, b := range g.Labels[:u] {
					for steps := range g.Labels {
						if reaches(g, u, v, steps) {
							paths = append(paths, fmt.Sprint(min(a, b), max(a, b), steps))
							break
						}
					}
				}
			}
			return paths
		})
	})
}
