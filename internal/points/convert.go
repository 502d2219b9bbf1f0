package points

import (
	"fmt"
	"math"

	"github.com/mercer-go/mercer/internal/memory"
)

// NewSparse returns a set of no rows, with room for rows rows that store stored entries in all.
func NewSparse(cols, rows, stored int) *Sparse {
	return &Sparse{Cols: cols, Start: make([]int, 1, rows+1), Index: make([]int32, 0, stored), Value: make([]float64, 0, stored)}
}

// Append adds a copy of one row to a set made by NewSparse.
func (s *Sparse) Append(index []int32, value []float64) {
	s.Index = append(s.Index, index...)
	s.Value = append(s.Value, value...)
	s.Start = append(s.Start, len(s.Index))
}

// ToSparse returns x if it is sparse, and otherwise a copy of its non-zeros.
func ToSparse(x Vectors) *Sparse {
	m, ok := x.(*Dense)
	if !ok {
		return x.(*Sparse)
	}
	s := NewSparse(m.Cols, m.Rows, 0)
	for i := range m.Rows {
		for j, v := range m.Row(i) {
			if v != 0 {
				s.Index = append(s.Index, int32(j))
				s.Value = append(s.Value, v)
			}
		}
		s.Start = append(s.Start, len(s.Index))
	}
	return s
}

// ToDense returns x if it is dense, and otherwise a dense copy. The caller
// must know that n×d values fit in memory.
func ToDense(x Vectors) *Dense {
	s, ok := x.(*Sparse)
	if !ok {
		return x.(*Dense)
	}
	m := NewDense(s.Dims())
	for i := range m.Rows {
		row := m.Row(i)
		index, value := s.Row(i)
		for k, j := range index {
			row[j] = value[k]
		}
	}
	return m
}

// maxDense bounds the values that a sparse set may expand to: 8 GiB, or 1 GiB on a 32-bit machine.
const maxDense = min(1<<30, math.MaxInt/16)

// Expand is [ToDense] for points that may not be vectors, or may not fit.
func Expand(x Set) (*Dense, error) {
	v, ok := x.(Vectors)
	if !ok {
		return nil, fmt.Errorf("the points are %s, not vectors", Describe(x))
	}
	if _, sparse := v.(*Sparse); sparse {
		if n, d := v.Dims(); d > maxDense/max(n, 1) || memory.Require(8*float64(n)*float64(d)) != nil {
			return nil, fmt.Errorf("%d sparse vectors of length %d are too large to make dense: use them as they are", n, d)
		}
	}
	return ToDense(v), nil
}
