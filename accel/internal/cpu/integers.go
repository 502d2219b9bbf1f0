package cpu

import "math"

// Integers is the micro-kernel for points whose features are whole numbers from 0 to 255, as pixels,
// counts and indicators are. Several share a 32-bit word and are multiplied at once, and the result is exact.
//
// A point is k words of features and then one for its norm, both as a row and as a column of a panel.
type Integers struct {
	NR      int  // the width of a panel, which divides the wide width of both precisions
	PerWord int  // the features in a word: 2 or 4
	Signed  bool // whether the instruction takes a column's bytes from −128 to 127

	// Distances sets cᵢⱼ to the sum of row i's and column j's last words, less twice the product of their features.
	Distances func(m, n, k int, a []uint32, lda int, b []uint32, c []int32, ldc int)
}

// largestIntegerNorm bounds a point's squared norm, so that the distance between two fits in an int32.
const largestIntegerNorm = math.MaxInt32 / 2

// Words returns the number of words that d features take.
func (w *Integers) Words(d int) int { return ceilDiv(d, w.PerWord) }

// SetRow stores a point, whose index is nil if it is dense, and returns its last word as a column. Without
// a norm, distances are −2 times products. ok is false if the point's values are not all small whole numbers.
func (w *Integers) SetRow(row []uint32, index []int32, values []float64, withNorm bool) (norm uint32, ok bool) {
	clear(row)
	var sum, squares int64
	perWord := uint(w.PerWord) / 2 // as a shift
	for j, v := range values {
		whole := uint8(v)
		if float64(whole) != v {
			return 0, false
		}
		if index != nil {
			j = int(index[j])
		}
		row[j>>perWord] |= uint32(whole) << (j << (5 - perWord) & 31)
		sum, squares = sum+int64(whole), squares+int64(whole)*int64(whole)
	}
	if withNorm {
		norm = uint32(squares)
	}
	row[len(row)-1] = norm
	if w.Signed { // each of a column's bytes is then 128 less
		row[len(row)-1] -= 2 * 128 * uint32(sum)
	}
	return norm, squares <= largestIntegerNorm
}

// SetColumn makes a row, with the norm that SetRow returned, column j of the panels.
func (w *Integers) SetColumn(panels []uint32, j int, row []uint32, norm uint32) {
	column, k, signs := panels[j/w.NR*w.NR*len(row)+j%w.NR:], len(row)-1, uint32(0x80808080)*uint32(count(w.Signed))
	for p, word := range row[:k] {
		column[p*w.NR] = word ^ signs
	}
	column[k*w.NR] = norm
}

// integerFlops returns the operations in T that take as long as the product of two points of d features.
func integerFlops[T Float](w *Integers, d int) float64 {
	const conversion = 8
	return conversion + 2*4*float64(w.Words(d)+1)/float64(sizeOf[T]())
}

// withoutIntegers returns an engine that keeps every point in floats.
func (e *engine[T]) withoutIntegers() *engine[T] {
	plain, table := *e, *e.Table
	plain.Table, table.Integers = &table, nil
	if sizeOf[T]() == 4 {
		plain.double = e.double.withoutIntegers()
	}
	return &plain
}

// words is points as [Integers] stores them, a point to a row.
type words struct {
	stride int
	data   []uint32
	norms  []uint32
}

func (x *words) row(i int) []uint32 { return x.data[i*x.stride:][:x.stride] }

// integerTile sets dst to the distances from row i0 of x and column j0 of the panels.
func (t *Table[T]) integerTile(s *scratch, dst view[T], x *words, panels []uint32, i0, j0 int) {
	defer s.rewind(s.used)
	distances := take[int32](s, dst.rows*dst.cols)
	t.Integers.Distances(dst.rows, dst.cols, x.stride-1, x.data[i0*x.stride:], x.stride, panels[j0*x.stride:], distances, dst.cols)
	for i := range dst.rows {
		t.FromIntegers(dst.cols, distances[i*dst.cols:], dst.row(i))
	}
}
