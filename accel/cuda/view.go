package cuda

import (
	"github.com/mercer-go/mercer/accel/cuda/internal/kernel"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// view is a column-major matrix on the device: entry (i,j) is value i + j·ld.
type view struct {
	at             pointer
	rows, cols, ld int
	p              compute.Precision
}

// newView returns a matrix whose values are not set.
func newView(alloc allocator, rows, cols int, p compute.Precision) view {
	ld := max(rows, 1)
	if rows > 1024 { // cuBLAS is faster on aligned columns
		ld = roundUp(rows, 128/p.Size())
	}
	if rows == 0 {
		return view{0, rows, cols, ld, p}
	}
	return view{alloc(ld * cols * p.Size()), rows, cols, ld, p}
}

func (v view) empty() bool { return v.rows == 0 || v.cols == 0 }

func (v view) slice(i0, i1, j0, j1 int) view {
	return view{v.at.Plus((i0 + j0*v.ld) * v.p.Size()), i1 - i0, j1 - j0, v.ld, v.p}
}

func (v view) entry(i, j int) view { return v.slice(i, i+1, j, j+1) }

// diagonal returns v's diagonal as a row.
func (v view) diagonal() view { return view{v.at, 1, min(v.rows, v.cols), v.ld + 1, v.p} }

// rowsPerPanel returns how many rows of this length make a temporary matrix.
func (t tuning) rowsPerPanel(cols int) int { return max(t.panel/max(cols, 1), 1) }

// packed returns m's values with no gap between rows, sharing them if it can.
func packed(m *points.Dense) []float64 {
	if m.Stride == m.Cols || m.Rows <= 1 {
		return m.Data[:m.Rows*m.Cols]
	}
	values := make([]float64, 0, m.Rows*m.Cols)
	for i := range m.Rows {
		values = append(values, m.Row(i)...)
	}
	return values
}

// store copies src to dst. The device transposes and rounds.
func (c *call) store(dst view, src *points.Dense) {
	if dst.empty() {
		return
	}
	c.inSteps(dst.rows, c.rowsPerPanel(dst.cols), func(i0, i1 int) {
		part := dst.slice(i0, i1, 0, dst.cols)
		values := put(c, c.scratch, packed(src.Slice(i0, i1, 0, dst.cols)))
		c.launch(dst.p, threadsFor(part.rows*part.cols, 1), &kernel.Import{M: part.at, LD: part.ld, Rows: part.rows, Cols: part.cols, Src: values})
	})
}

// fetch copies src to dst.
func (c *call) fetch(dst *points.Dense, src view) {
	if src.empty() {
		return
	}
	c.inSteps(src.rows, c.rowsPerPanel(src.cols), func(i0, i1 int) {
		part := src.slice(i0, i1, 0, src.cols)
		staged, count := c.export(part)
		if dst.Stride == dst.Cols {
			read(c, dst.Data[i0*dst.Cols:][:count], staged)
			return
		}
		values := read(c, make([]float64, count), staged)
		for i := range part.rows {
			copy(dst.Row(i0+i), values[i*part.cols:])
		}
	})
}

// export lays the views end to end in scratch memory, by rows and in float64. It returns where, and how many values they have.
func (c *call) export(views ...view) (at pointer, count int) {
	for _, v := range views {
		count += v.rows * v.cols
	}
	at = c.scratch(8 * count)
	next := at
	for _, v := range views {
		c.launch(v.p, threadsFor(v.rows*v.cols, 1), &kernel.Export{M: v.at, LD: v.ld, Rows: v.rows, Cols: v.cols, Dst: next})
		next = next.Plus(8 * v.rows * v.cols)
	}
	return at, count
}

// values reads what export lays out.
func (c *call) values(views ...view) []float64 {
	at, count := c.export(views...)
	return read(c, make([]float64, count), at)
}

// temporary returns a float64 copy of src in scratch memory.
func (c *call) temporary(src *points.Dense) view {
	v := newView(c.scratch, src.Rows, src.Cols, compute.Float64)
	c.store(v, src)
	return v
}

// scale multiplies vᵢⱼ by factor·byRow[i]·byCol[j], where nil stands for ones.
// A factor of 0 clears v whatever it held.
func (c *call) scale(v view, factor float64, byRow, byCol []float64) {
	c.launch(v.p, threadsFor(v.rows*v.cols, 1), &kernel.Scale{
		M: v.at, LD: v.ld, Rows: v.rows, Cols: v.cols,
		Factor: factor, ByRow: put(c, c.scratch, byRow), ByCol: put(c, c.scratch, byCol),
	})
}

func (c *call) clear(v view) { c.scale(v, 0, nil, nil) }

func (c *call) addDiagonal(v view, shift []float64) {
	c.launch(v.p, threadsFor(len(shift), 1), &kernel.AddDiagonal{M: v.at, LD: v.ld, N: len(shift), Shift: put(c, c.scratch, shift)})
}

// width returns the number of columns of op(v).
func (v view) width(t compute.Transpose) int {
	if t == compute.Trans {
		return v.rows
	}
	return v.cols
}

// columns sets row k of dst to column list[k] of src, or to column k if list is nil.
func (c *call) columns(dst, src view, list []int) {
	c.launch(dst.p, threadsFor(dst.rows*dst.cols, 1), &kernel.Columns{
		M: dst.at, LD: dst.ld, Rows: dst.rows, Cols: dst.cols, Src: src.at, SrcLD: src.ld, List: put(c, c.scratch, narrow(list)),
	})
}
