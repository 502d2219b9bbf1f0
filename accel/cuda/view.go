package cuda

import (
	"unsafe"

	"github.com/mercer-go/mercer/accel/cuda/internal/driver"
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
		count := part.rows * part.cols
		staged := c.scratch(8 * count)
		c.launch(src.p, threadsFor(count, 1), &kernel.Export{M: part.at, LD: part.ld, Rows: part.rows, Cols: part.cols, Dst: staged})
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

// scalar returns the address of x in v's precision, as cuBLAS takes it.
func (v view) scalar(x float64) unsafe.Pointer {
	if v.p == compute.Float32 {
		return unsafe.Pointer(new(float32(x)))
	}
	return unsafe.Pointer(&x)
}

func operation(t compute.Transpose) int32 {
	if t == compute.Trans {
		return driver.OpT
	}
	return driver.OpN
}

// width returns the number of columns of op(v).
func (v view) width(t compute.Transpose) int {
	if t == compute.Trans {
		return v.rows
	}
	return v.cols
}

// gemm sets m = alpha·op(a)·op(b) + beta·m.
func (c *call) gemm(m view, alpha float64, a view, ta compute.Transpose, b view, tb compute.Transpose, beta float64) {
	if m.empty() || a.empty() {
		c.scale(m, beta, nil, nil)
		return
	}
	c.cublas("gemm", func() int32 {
		return c.libraries.BLAS[m.p].Gemm(c.blas, operation(ta), operation(tb), int32(m.rows), int32(m.cols), int32(a.width(ta)),
			m.scalar(alpha), a.at, int32(a.ld), b.at, int32(b.ld), m.scalar(beta), m.at, int32(m.ld))
	})
}

// syrk sets the symmetric m = alpha·op(a)·op(a)ᵀ + beta·m.
func (c *call) syrk(m view, alpha float64, a view, t compute.Transpose, beta float64) {
	if a.empty() {
		c.scale(m, beta, nil, nil)
		return
	}
	c.cublas("syrk", func() int32 {
		return c.libraries.BLAS[m.p].Syrk(c.blas, driver.FillLower, operation(t), int32(m.rows), int32(a.width(t)),
			m.scalar(alpha), a.at, int32(a.ld), m.scalar(beta), m.at, int32(m.ld))
	})
}

// symm sets m = a·s for a symmetric s.
func (c *call) symm(m, a, s view) {
	blas, one, zero := c.libraries.BLAS[m.p], m.scalar(1), m.scalar(0)
	switch {
	case m.empty():
	case m.rows == 1:
		c.cublas("symv", func() int32 {
			return blas.Symv(c.blas, driver.FillLower, int32(m.cols), one, s.at, int32(s.ld), a.at, int32(a.ld), zero, m.at, int32(m.ld))
		})
	default:
		c.cublas("symm", func() int32 {
			return blas.Symm(c.blas, driver.SideRight, driver.FillLower, int32(m.rows), int32(m.cols),
				one, s.at, int32(s.ld), a.at, int32(a.ld), zero, m.at, int32(m.ld))
		})
	}
}

// trsm multiplies m, on the given side, by alpha·op(l)⁻¹ for a lower triangular l.
func (c *call) trsm(m view, side int32, alpha float64, l view, t compute.Transpose) {
	blas := c.libraries.BLAS[m.p]
	switch {
	case m.empty():
	case m.rows == 1 && side == driver.SideRight && alpha == 1:
		c.cublas("trsv", func() int32 {
			return blas.Trsv(c.blas, driver.FillLower, operation(!t), driver.NonUnit, int32(m.cols), l.at, int32(l.ld), m.at, int32(m.ld))
		})
	default:
		c.cublas("trsm", func() int32 {
			return blas.Trsm(c.blas, side, driver.FillLower, operation(t), driver.NonUnit, int32(m.rows), int32(m.cols),
				m.scalar(alpha), l.at, int32(l.ld), m.at, int32(m.ld))
		})
	}
}
