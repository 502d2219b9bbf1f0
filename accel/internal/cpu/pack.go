package cpu

import "github.com/mercer-go/mercer/internal/compute"

// packed is a depth×cols matrix in panels, as [Table] describes. The last panel is padded with zeros.
type packed[T Float] struct {
	depth, cols int
	data        []T
}

// colRange returns columns j0 to j1, where j0 starts a panel.
func (p packed[T]) colRange(j0, j1 int) packed[T] {
	return packed[T]{p.depth, j1 - j0, p.data[j0*p.depth:]}
}

// panel returns the columns of the panel that starts at column j.
func (t *Table[T]) panel(p packed[T], j int) view[T] {
	return view[T]{p.depth, t.NR, t.NR, p.data[j*p.depth:][:p.depth*t.NR]}
}

func (t *Table[T]) takePacked(s *scratch, depth, cols int) packed[T] {
	return packed[T]{depth, cols, take[T](s, depth*roundUp(cols, t.NR))}
}

// pack sets dst to op(src).
func (t *Table[T]) pack(dst packed[T], src view[T], op compute.Transpose) {
	j := 0
	if op == compute.NoTrans {
		j = dst.cols / t.NR * t.NR
		t.Pack(dst.depth, j, src.data, src.stride, dst.data, dst.depth*t.NR)
	}
	for ; j < dst.cols; j += t.NR {
		panel, end := t.panel(dst, j), min(j+t.NR, dst.cols)
		if end-j < t.NR {
			clear(panel.data)
		}
		if op == compute.Trans {
			t.transpose(panel, src.rowRange(j, end))
		} else {
			copyView(panel, src.colRange(j, end))
		}
	}
}

// unpackTransposed sets dst to srcᵀ.
func (t *Table[T]) unpackTransposed(dst view[T], src packed[T]) {
	for j := 0; j < src.cols; j += t.NR {
		end := min(j+t.NR, src.cols)
		t.transpose(dst.rowRange(j, end), t.panel(src, j).colRange(0, end-j))
	}
}

// transpose sets the top left of dst to srcᵀ.
func (t *Table[T]) transpose(dst, src view[T]) {
	const band = 32 // rows read at once: their cache lines stay until all of each is used
	m, n := src.rows/t.Square*t.Square, src.cols/t.Square*t.Square
	for i := 0; i < m && n > 0; i += band {
		t.Transpose(min(band, m-i), n, src.data[i*src.stride:], src.stride, dst.data[i:], dst.stride)
	}
	for i := range src.rows {
		j := n
		if i >= m {
			j = 0
		}
		for ; j < src.cols; j++ {
			*dst.at(j, i) = *src.at(i, j)
		}
	}
}

// operand is a matrix or its transpose.
type operand[T Float] struct {
	view[T]
	op compute.Transpose
}

func (a operand[T]) dims() (rows, cols int) {
	if a.op == compute.Trans {
		return a.cols, a.rows
	}
	return a.rows, a.cols
}

// block returns part of the operand, counting rows and columns after the transpose.
func (a operand[T]) block(i0, i1, j0, j1 int) operand[T] {
	if a.op == compute.Trans {
		return operand[T]{a.slice(j0, j1, i0, i1), a.op}
	}
	return operand[T]{a.slice(i0, i1, j0, j1), a.op}
}

// rowMajor returns a's values in a form that Mul reads at full speed.
func (t *Table[T]) rowMajor(s *scratch, a operand[T]) view[T] {
	const aliased = 2048 // rows this many bytes apart compete for two sets of the first cache
	if a.op == compute.NoTrans && a.stride*sizeOf[T]()%aliased != 0 {
		return a.view
	}
	rows, cols := a.dims()
	v := takePadded[T](s, rows, cols)
	if a.op == compute.Trans {
		t.transpose(v, a.view)
	} else {
		copyView(v, a.view)
	}
	return v
}
