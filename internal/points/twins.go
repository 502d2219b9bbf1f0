package points

import (
	"context"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
)

// Keys returns a random number for each point, which equal points share. It comes
// from the point itself and not from its row, except for Items, which cannot be compared.
func Keys(ctx context.Context, x Set, seed uint64) ([]uint64, error) {
	keys := make([]uint64, Len(x))
	return keys, Walk(ctx, x, len(keys), func(i int) {
		key := seed
		mix := func(v uint64) { key = rand.NewPCG(key, v).Uint64() }
		switch x := x.(type) {
		case Strings:
			for _, symbol := range x[i] {
				mix(uint64(symbol))
			}
		case Graphs:
			for _, label := range x[i].Labels {
				mix(uint64(label))
			}
			for _, edge := range x[i].Edges {
				mix(uint64(edge[0])<<32 | uint64(edge[1]))
			}
		case Items:
			mix(uint64(i))
		default:
			eachNonZero(x, i, func(j int, v float64) {
				mix(uint64(j))
				mix(math.Float64bits(v))
			})
		}
		keys[i] = key
	})
}

func eachNonZero(x Set, i int, visit func(feature int, v float64)) {
	index, value := StoredValues(x, i)
	for j, v := range value {
		if index != nil {
			j = int(index[j])
		}
		if v != 0 {
			visit(j, v)
		}
	}
}

// Twins numbers the points from 0, in order, and gives a copy of an earlier point
// that point's number. A model that is tested on a copy of a training point is
// only being asked to remember it.
//
// Equal points are not taken for copies where the features allow so few points that
// any sample must repeat them, new data included, or where too few differ to hold some out.
func Twins(ctx context.Context, x Set) (number []int, count int, err error) {
	const fewest = 5
	keys, err := Keys(ctx, x, 0)
	if err != nil {
		return nil, 0, err
	}
	n, numbers := len(keys), map[uint64]int{}
	var firsts []int
	number = make([]int, n)
	if err := Walk(ctx, x, n, func(i int) {
		if _, seen := numbers[keys[i]]; !seen {
			numbers[keys[i]], firsts = len(firsts), append(firsts, i)
		}
		number[i] = numbers[keys[i]]
	}); err != nil {
		return nil, 0, err
	}
	possible := math.Inf(1)
	if 2*len(firsts) <= n {
		possible, err = combinations(ctx, x, firsts)
	}
	if len(firsts) < fewest || 2*possible <= float64(n) {
		return Range(0, n), n, err
	}
	return number, len(firsts), err
}

// combinations returns how many vectors the values in the given rows can make, or
// +Inf unless every feature has a few levels, as categories and ratings do.
func combinations(ctx context.Context, x Set, rows []int) (float64, error) {
	const mostLevels = 12
	if _, ok := x.(Vectors); !ok {
		return math.Inf(1), nil
	}
	values, holders := map[int]map[float64]bool{}, map[int][]int{} // of each feature, where it is not zero
	if err := Walk(ctx, x, len(rows), func(k int) {
		i := rows[k]
		eachNonZero(x, i, func(j int, v float64) {
			if values[j] == nil {
				values[j] = map[float64]bool{}
			}
			if len(values[j]) <= mostLevels {
				values[j][v], holders[j] = true, append(holders[j], i)
			}
		})
	}); err != nil {
		return 0, err
	}
	// Neighbouring features that never occur together, as one column's indicators do, count as one.
	product, levels, held := 1.0, 0, map[int]bool{}
	endRun := func() {
		if len(held) < len(rows) {
			levels++ // zero
		}
		product, levels, held = product*float64(levels), 0, map[int]bool{}
	}
	for _, j := range slices.Sorted(maps.Keys(values)) {
		if len(values[j]) > mostLevels {
			return math.Inf(1), nil
		}
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		if slices.ContainsFunc(holders[j], func(i int) bool { return held[i] }) {
			endRun()
		}
		levels += len(values[j])
		for _, i := range holders[j] {
			held[i] = true
		}
	}
	endRun()
	return product, nil
}
