package points

import (
	"math"
	"slices"
)

// Firsts returns, for each vector, the first row that stores the same entries, or
// nil if no vector repeats. It costs little beside one row of kernel values for each.
func Firsts(x Set) []int {
	if _, ok := x.(Vectors); !ok {
		return nil
	}
	firsts, repeats := Range(0, Len(x)), false
	byHash := make(map[uint64]int, len(firsts))
	for i := range firsts {
		index, value := StoredValues(x, i)
		hash := hashEntries(index, value)
		first, seen := byHash[hash]
		if !seen {
			byHash[hash] = i
		} else if otherIndex, otherValue := StoredValues(x, first); slices.Equal(index, otherIndex) && slices.Equal(value, otherValue) {
			firsts[i], repeats = first, true
		}
	}
	if !repeats {
		return nil
	}
	return firsts
}

func hashEntries(index []int32, value []float64) (hash uint64) {
	const golden = 0x9e3779b97f4a7c15
	for _, j := range index {
		hash = (hash ^ hash>>32 ^ uint64(j)) * golden
	}
	for _, v := range value {
		hash = (hash ^ hash>>32 ^ math.Float64bits(v)) * golden
	}
	return hash
}
