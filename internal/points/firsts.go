package points

import (
	"context"
	"math"
	"slices"

	"github.com/mercer-go/mercer/internal/parallel"
)

// Firsts returns, for each vector, the first row that stores the same entries, or
// nil if no vector repeats. It costs little beside one row of kernel values for each.
func Firsts(ctx context.Context, team parallel.Team, x Set) ([]int, error) {
	vectors, ok := x.(Vectors)
	if !ok {
		return nil, nil
	}
	hashes := make([]uint64, Len(x))
	Pass(team, vectors, RangesOf(vectors, 1), func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			hashes[i] = hashEntries(StoredValues(x, i))
		}
	})
	firsts, repeats := Range(0, len(hashes)), false
	byHash := make(map[uint64]int, len(firsts))
	err := Walk(ctx, x, len(hashes), func(i int) {
		hash := hashes[i]
		index, value := StoredValues(x, i)
		first, seen := byHash[hash]
		if !seen {
			byHash[hash] = i
		} else if otherIndex, otherValue := StoredValues(x, first); slices.Equal(index, otherIndex) && slices.Equal(value, otherValue) {
			firsts[i], repeats = first, true
		}
	})
	if err != nil || !repeats {
		return nil, err
	}
	return firsts, nil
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
