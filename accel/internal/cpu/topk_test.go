package cpu

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTopKAgreesWithSorting(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		var l topK
		l.reset(1 + rng.IntN(20))
		all := make([]candidate, rng.IntN(200))
		for i := range all {
			if all[i] = (candidate{float64(rng.IntN(30)), i}); all[i].score > l.floor {
				l.add(all[i].score, i)
			}
		}
		slices.SortStableFunc(all, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
		want, got := all[:min(l.k, len(all))], l.top()
		if len(got) != len(want) || slices.ContainsFunc(want, func(w candidate) bool { return !slices.Contains(got, w) }) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}
