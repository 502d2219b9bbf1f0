package checks

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// each visits the entries of m in order.
func each(m *points.Dense, visit func(i, j int, v *float64)) {
	for i := range m.Rows {
		row := m.Row(i)
		for j := range row {
			visit(i, j, &row[j])
		}
	}
}

// build returns the matrix of entry(i, j). There is a gap between its rows,
// as there is in a view of a caller's matrix.
func build(rows, cols int, entry func(i, j int) float64) *points.Dense {
	wide := points.NewDense(rows, cols+1)
	for i := range wide.Data {
		wide.Data[i] = math.NaN()
	}
	m := wide.Slice(0, rows, 0, cols)
	each(m, func(i, j int, v *float64) { *v = entry(i, j) })
	return m
}

func nans(rows, cols int) *points.Dense {
	return build(rows, cols, func(_, _ int) float64 { return math.NaN() })
}

func nanVector(n int) []float64 { return nans(1, n).Row(0) }

// lower returns m's lower triangle with NaN above it, which spoils the result
// of a backend that reads there, and which no comparison looks at.
func lower(m *points.Dense) *points.Dense {
	return build(m.Rows, m.Cols, func(i, j int) float64 {
		if j > i {
			return math.NaN()
		}
		return m.Row(i)[j]
	})
}

// mirrored returns the symmetric matrix with m's lower triangle.
func mirrored(m *points.Dense) *points.Dense {
	return build(m.Rows, m.Cols, func(i, j int) float64 { return m.Row(max(i, j))[min(i, j)] })
}

func oriented(m *points.Dense, t compute.Transpose) *points.Dense {
	if t == compute.NoTrans {
		return m
	}
	return build(m.Cols, m.Rows, func(i, j int) float64 { return m.Row(j)[i] })
}

// product returns a·b, by gonum.
func product(a, b *points.Dense) *points.Dense {
	c := points.NewDense(a.Rows, b.Cols)
	if a.Rows > 0 && a.Cols > 0 && b.Cols > 0 {
		mat.NewDense(c.Rows, c.Cols, c.Data).Mul(toGonum(a), toGonum(b))
	}
	return c
}

func toGonum(m *points.Dense) *mat.Dense {
	g := mat.NewDense(m.Rows, m.Cols, nil)
	for i := range m.Rows {
		g.SetRow(i, m.Row(i))
	}
	return g
}

// normal returns a matrix of normal values over √terms, so that a sum of that
// many is about 1. Each is a float32, which both precisions hold exactly.
func (t *trial) normal(rows, cols, terms int) *points.Dense {
	scale := 1 / math.Sqrt(float64(max(terms, 1)))
	return build(rows, cols, func(_, _ int) float64 { return float64(float32(scale * t.rng.NormFloat64())) })
}

func (t *trial) normalVector(n int) []float64 { return t.normal(1, n, 1).Row(0) }

// resident is a matrix in the backend. Half of them are views into a larger
// one, whose margin shows any write that strays.
type resident struct {
	compute.Matrix
	whole     compute.Matrix
	top, left int
}

const marginValue = -77

func (t *trial) upload(src *points.Dense) resident {
	var top, left, after int
	if t.coin() {
		top, left, after = t.rng.IntN(3), t.rng.IntN(9), 1+t.rng.IntN(3)
	}
	padded := points.NewDense(top+src.Rows+after, left+src.Cols+after)
	each(padded, func(_, _ int, v *float64) { *v = marginValue })
	each(src, func(i, j int, v *float64) { padded.Row(top + i)[left+j] = *v })
	whole, err := t.backend.Upload(padded, t.p)
	t.must(err)
	if after == 0 {
		return resident{Matrix: whole, whole: whole}
	}
	return resident{whole.Slice(top, top+src.Rows, left, left+src.Cols), whole, top, left}
}

// download frees m, and returns its values once its margin is seen to be whole.
func (t *trial) download(m resident) *points.Dense {
	defer m.whole.Free()
	rows, cols := m.Dims()
	whole := t.read(m.whole)
	each(whole, func(i, j int, v *float64) {
		i, j = i-m.top, j-m.left
		if outside := i < 0 || i >= rows || j < 0 || j >= cols; outside && *v != marginValue {
			t.require(false, "wrote %v at (%d,%d), outside the %d×%d view", *v, i, j, rows, cols)
		}
	})
	return whole.Slice(m.top, m.top+rows, m.left, m.left+cols)
}

func (t *trial) read(m compute.Matrix) *points.Dense {
	dst := nans(m.Dims())
	t.must(m.Read(dst))
	return dst
}
