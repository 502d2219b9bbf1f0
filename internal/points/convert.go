package points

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
