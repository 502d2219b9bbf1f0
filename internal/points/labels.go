package points

import (
	"maps"
	"slices"
)

// Tally returns how many rows have each label.
func Tally[T comparable](labels []T) map[T]int {
	counts := map[T]int{}
	for _, label := range labels {
		counts[label]++
	}
	return counts
}

// Distinct returns the labels once each, ascending.
func Distinct(labels []int) []int { return slices.Sorted(maps.Keys(Tally(labels))) }
