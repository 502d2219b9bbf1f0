package svm

import (
	"slices"
	"testing"
)

func TestDealDividesOnlyWhatItCannotBalance(t *testing.T) {
	const large, small = 50_000, 500
	for _, c := range []struct {
		name      string
		variables []int
		ranks     int
		divisible bool
		want      []int
	}{
		{"one rank", []int{large, small}, 1, true, []int{0, 0}},
		{"one large", []int{large}, 2, true, []int{everyRank}},
		{"one small", []int{small}, 2, true, []int{0}},
		{"one linear", []int{large}, 2, false, []int{0}},
		{"even", []int{large, large, large, large}, 2, true, []int{0, 1, 0, 1}},
		{"one over", []int{large, large, large}, 2, true, []int{everyRank, 0, 1}},
		{"fewer than ranks", []int{large, large}, 4, true, []int{everyRank, everyRank}},
		{"large among small", []int{small, large, small}, 2, true, []int{0, everyRank, 1}},
		{"by the square", []int{100, 100, 200, 100, 100}, 2, true, []int{1, 1, 0, 1, 1}},
		{"finished", []int{0, large, 0}, 3, true, []int{noRank, everyRank, noRank}},
	} {
		if got := deal(c.variables, c.ranks, c.divisible); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}
