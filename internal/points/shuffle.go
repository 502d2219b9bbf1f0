package points

import (
	"context"
	"maps"
	"slices"
)

// Features returns the features of x, ascending: all of them if it is dense, and otherwise those that some row stores.
func Features(x Vectors) []int {
	s, ok := x.(*Sparse)
	if !ok {
		return Range(0, x.(*Dense).Cols)
	}
	stored := map[int]bool{}
	for i := range Len(s) {
		index, _ := s.Row(i)
		for _, j := range index {
			stored[int(j)] = true
		}
	}
	return slices.Sorted(maps.Keys(stored))
}

// Shuffled gives each row i the value that row from[i] has for one feature. It
// returns the rows that this changes, and a copy of them as they become.
func Shuffled(ctx context.Context, x Vectors, feature int, from []int) (changed []int, z Set, err error) {
	values := column(x, feature)
	for i, donor := range from {
		if values[i] != values[donor] {
			changed = append(changed, i)
		}
	}
	s, ok := x.(*Sparse)
	if !ok {
		dense := x.(*Dense)
		m := NewDense(len(changed), dense.Cols)
		return changed, m, Walk(ctx, x, len(changed), func(k int) {
			copy(m.Row(k), dense.Row(changed[k]))
			m.Row(k)[feature] = values[from[changed[k]]]
		})
	}
	stored := len(changed)
	for _, i := range changed {
		stored += s.Start[i+1] - s.Start[i]
	}
	out := NewSparse(s.Cols, len(changed), stored)
	return changed, out, Walk(ctx, x, len(changed), func(row int) {
		i := changed[row]
		index, value := s.Row(i)
		k, found := slices.BinarySearch(index, int32(feature))
		out.Index, out.Value = append(out.Index, index[:k]...), append(out.Value, value[:k]...)
		if v := values[from[i]]; v != 0 {
			out.Index, out.Value = append(out.Index, int32(feature)), append(out.Value, v)
		}
		if found {
			k++
		}
		out.Append(index[k:], value[k:])
	})
}

// column returns each point's value for one feature.
func column(x Vectors, feature int) []float64 {
	values := make([]float64, Len(x))
	for i := range values {
		switch x := x.(type) {
		case *Dense:
			values[i] = x.Row(i)[feature]
		case *Sparse:
			index, value := x.Row(i)
			if k, found := slices.BinarySearch(index, int32(feature)); found {
				values[i] = value[k]
			}
		}
	}
	return values
}
