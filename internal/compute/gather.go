package compute

import (
	"cmp"
	"slices"

	"github.com/mercer-go/mercer/internal/points"
)

// Gather returns a copy of the given distinct features of x, in that order and in x's form, or
// x itself if columns is nil. A feature that x is too narrow to have is 0.
func Gather(x points.Vectors, columns []int) points.Vectors {
	if columns == nil {
		return x
	}
	if sparse, ok := x.(*points.Sparse); ok {
		return gatherSparse(sparse, columns)
	}
	dense := x.(*points.Dense)
	out := points.NewDense(dense.Rows, len(columns))
	for i := 0; i < dense.Rows && dense.Cols > 0; i++ {
		from, to := dense.Row(i), out.Row(i)
		for c, j := range columns {
			if j < len(from) {
				to[c] = from[j]
			}
		}
	}
	return out
}

func gatherSparse(x *points.Sparse, columns []int) *points.Sparse {
	place := make(map[int32]int32, len(columns))
	for c, j := range columns {
		place[int32(j)] = int32(c)
	}
	type entry struct {
		index int32
		value float64
	}
	var row []entry
	n := points.Len(x)
	out := points.NewSparse(len(columns), n, 0)
	for i := range n {
		index, value := x.Row(i)
		row = row[:0]
		for k, j := range index {
			if c, ok := place[j]; ok {
				row = append(row, entry{c, value[k]})
			}
		}
		slices.SortFunc(row, func(a, b entry) int { return cmp.Compare(a.index, b.index) })
		for _, e := range row {
			out.Index, out.Value = append(out.Index, e.index), append(out.Value, e.value)
		}
		out.Start = append(out.Start, len(out.Index))
	}
	return out
}
