package points

// Vectors is a set of real vectors: a *Dense or a *Sparse.
type Vectors interface {
	Set
	vectors()
}

// Dense is a row-major matrix in host memory. As a point set, each row is a point.
type Dense struct {
	Rows, Cols, Stride int
	Data               []float64
}

// NewDense returns a zeroed rows×cols matrix.
func NewDense(rows, cols int) *Dense {
	return &Dense{Rows: rows, Cols: cols, Stride: cols, Data: make([]float64, rows*cols)}
}

// RowVector returns the 1×len(v) matrix that shares v.
func RowVector(v []float64) *Dense {
	return &Dense{Rows: 1, Cols: len(v), Stride: len(v), Data: v}
}

// Dims returns the number of rows and columns.
func (m *Dense) Dims() (n, d int) { return m.Rows, m.Cols }

// Row returns row i, sharing its memory.
func (m *Dense) Row(i int) []float64 { return m.Data[i*m.Stride:][:m.Cols:m.Cols] }

// Slice returns rows i0 to i1 and columns j0 to j1, ends excluded, sharing their memory.
func (m *Dense) Slice(i0, i1, j0, j1 int) *Dense {
	if i0 == i1 || j0 == j1 {
		return &Dense{Rows: i1 - i0, Cols: j1 - j0}
	}
	return &Dense{Rows: i1 - i0, Cols: j1 - j0, Stride: m.Stride, Data: m.Data[i0*m.Stride+j0 : (i1-1)*m.Stride+j1]}
}

func (*Dense) vectors() {}

// Sparse is a set of vectors in compressed sparse row form. Cols may be near
// 2³¹, so nothing should be sized by it.
type Sparse struct {
	Cols  int
	Start []int   // row i is Index and Value from Start[i] to Start[i+1]
	Index []int32 // from 0, strictly rising within a row
	Value []float64
}

// Dims returns the number of rows and columns.
func (s *Sparse) Dims() (n, d int) { return max(len(s.Start)-1, 0), s.Cols }

// Row returns the stored entries of row i, sharing their memory.
func (s *Sparse) Row(i int) (index []int32, value []float64) {
	lo, hi := s.Start[i], s.Start[i+1]
	return s.Index[lo:hi:hi], s.Value[lo:hi:hi]
}

// Slice returns rows i0 to i1, the end excluded, sharing their memory.
func (s *Sparse) Slice(i0, i1 int) *Sparse {
	return &Sparse{Cols: s.Cols, Start: s.Start[i0 : i1+1], Index: s.Index, Value: s.Value}
}

func (*Sparse) vectors() {}

// Stored returns how many values x holds, zeros included.
func Stored(x Vectors) int {
	n, d := x.Dims()
	if sparse, ok := x.(*Sparse); ok && n > 0 {
		return sparse.Start[n] - sparse.Start[0]
	}
	return n * d
}
