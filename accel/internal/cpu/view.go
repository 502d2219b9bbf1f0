package cpu

import "github.com/mercer-go/mercer/internal/points"

// view is a row-major matrix in someone else's memory.
type view[T Float] struct {
	rows, cols, stride int
	data               []T
}

func viewOf(m *points.Dense) view[float64] { return view[float64]{m.Rows, m.Cols, m.Stride, m.Data} }

func (v view[T]) row(i int) []T {
	if v.cols == 0 {
		return nil
	}
	return v.data[i*v.stride:][:v.cols]
}

func (v view[T]) at(i, j int) *T { return &v.data[i*v.stride+j] }

// slice returns rows i0 to i1 and columns j0 to j1, ends excluded.
func (v view[T]) slice(i0, i1, j0, j1 int) view[T] {
	if i0 == i1 || j0 == j1 {
		return view[T]{rows: i1 - i0, cols: j1 - j0}
	}
	return view[T]{i1 - i0, j1 - j0, v.stride, v.data[i0*v.stride+j0 : (i1-1)*v.stride+j1]}
}

func (v view[T]) rowRange(i0, i1 int) view[T] { return v.slice(i0, i1, 0, v.cols) }
func (v view[T]) colRange(j0, j1 int) view[T] { return v.slice(0, v.rows, j0, j1) }

func (v view[T]) size() float64 { return volume(v.rows, v.cols, 1) }

func (v view[T]) clear() {
	for i := range v.rows {
		clear(v.row(i))
	}
}

// convert copies src to the start of dst, rounding if it must.
func convert[To, From Float](dst []To, src []From) {
	if sizeOf[To]() == sizeOf[From]() {
		copy(dst, reinterpret[To](src))
		return
	}
	dst = dst[:len(src)]
	for i, v := range src {
		dst[i] = To(v)
	}
}

// copyView copies src to the top left of dst.
func copyView[To, From Float](dst view[To], src view[From]) {
	for i := range src.rows {
		convert(dst.row(i), src.row(i))
	}
}

func fill[T any](v []T, value T) {
	for i := range v {
		v[i] = value
	}
}

// paddedStride returns a stride of an odd number of cache lines, with which
// consecutive rows fall in different cache sets.
func paddedStride[T Float](cols int) int {
	line := cacheLine / sizeOf[T]()
	if cols < 4*line {
		return cols
	}
	return (ceilDiv(cols, line) | 1) * line
}

func takePadded[T Float](s *scratch, rows, cols int) view[T] {
	stride := paddedStride[T](cols)
	return view[T]{rows, cols, stride, take[T](s, rows*stride)}
}

func rowVector[T Float](v []T) view[T] { return view[T]{1, len(v), len(v), v} }
