package ridge

import (
	"cmp"
	"context"

	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/gonum"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
)

// bandWidth trades the speed of the reduction's products against the work for each shift.
const bandWidth = 48

// onHost does matrix operations in place on host matrices, through a backend
// that shares their memory. It keeps the first error, and then does nothing.
type onHost struct {
	ctx context.Context
	job *job.Job
	err error
}

// do calls op with the backend's views of the matrices.
func (h *onHost) do(op func(m []compute.Matrix) error, matrices ...*points.Dense) {
	views := make([]compute.Matrix, len(matrices))
	for i := 0; i < len(views) && h.err == nil; i++ {
		views[i], h.err = h.job.Backend.Upload(matrices[i], compute.Float64)
	}
	if h.err == nil {
		h.err = cmp.Or(op(views), h.ctx.Err())
	}
}

// mul sets c = alpha·op(a)·op(b) + beta·c, and returns c.
func (h *onHost) mul(c *points.Dense, alpha float64, a *points.Dense, ta compute.Transpose, b *points.Dense, tb compute.Transpose, beta float64) *points.Dense {
	h.do(func(m []compute.Matrix) error { return m[0].Mul(h.ctx, alpha, m[1], ta, m[2], tb, beta) }, c, a, b)
	return c
}

const asIs, transposed = compute.NoTrans, compute.Trans

// reflector is the orthogonal H = I − Vᵀ·T·V, which acts on the last coordinates.
type reflector struct{ v, t *points.Dense }

// toBand replaces the lower triangle of the symmetric a by the band matrix B = Qᵀ·a·Q,
// all in matrix products (Bischof, Lang and Sun 2000). It sets qt, which is zero, to Qᵀ.
func (h *onHost) toBand(a, qt *points.Dense) {
	n := a.Rows
	work := points.NewDense(3*bandWidth, n)
	var reflectors []reflector
	for j := bandWidth; j < n && h.err == nil; j += bandWidth {
		r := clearBelowBand(a, j)
		h.reflect(a.Slice(j, n, j, n), r, work)
		reflectors = append(reflectors, r)
	}
	for i := range n {
		qt.Row(i)[i] = 1
	}
	// From the last reflector back, each meets only the corner that is no longer the identity's.
	for j := len(reflectors) - 1; j >= 0; j-- {
		v, t := reflectors[j].v, reflectors[j].t
		corner := qt.Slice(n-v.Cols, n, n-v.Cols, n)
		along := h.mul(&points.Dense{Rows: v.Cols, Cols: v.Rows, Stride: v.Rows, Data: work.Data[:v.Cols*v.Rows]}, 1, corner, asIs, v, transposed, 0)
		tv := h.mul(work.Slice(bandWidth, bandWidth+v.Rows, 0, v.Cols), 1, t, transposed, v, asIs, 0)
		h.mul(corner, -1, along, asIs, tv, asIs, 1)
	}
}

// clearBelowBand makes the panel of a that lies left of row and column j upper triangular,
// and returns the reflector that does so. Its V takes the place of the panel's mirror image.
func clearBelowBand(a *points.Dense, j int) reflector {
	n := a.Rows
	panel, v := a.Slice(j, n, j-bandWidth, j), a.Slice(j-bandWidth, j, j, n)
	for i := range panel.Rows {
		for c, value := range panel.Row(i) {
			v.Row(c)[i] = value
		}
	}
	count := min(bandWidth, panel.Rows)
	tau, t := make([]float64, count), points.NewDense(count, count)
	gonum.Implementation{}.Dgelq2(v.Rows, v.Cols, v.Data, v.Stride, tau, make([]float64, v.Rows))
	for i := range count {
		clear(panel.Row(i))
		for c := i; c < bandWidth; c++ {
			panel.Row(i)[c], v.Row(c)[i] = v.Row(c)[i], 0
		}
		v.Row(i)[i] = 1
	}
	gonum.Implementation{}.Dlarft(lapack.Forward, lapack.RowWise, v.Cols, count, v.Data, v.Stride, tau, t.Data, t.Stride)
	return reflector{v.Slice(0, count, 0, v.Cols), t}
}

// reflect replaces the symmetric a by Hᵀ·a·H, which is a − Vᵀ·W − Wᵀ·V for W = Z − ½·Z·Vᵀ·T·V and Z = Tᵀ·V·a.
func (h *onHost) reflect(a *points.Dense, r reflector, work *points.Dense) {
	k, n := r.v.Dims()
	rows := func(first, count int) *points.Dense { return work.Slice(first*k, (first+count)*k, 0, n) }
	h.do(func(m []compute.Matrix) error { return m[0].MulSymmetric(h.ctx, m[1], m[2]) }, rows(0, 1), r.v, a)
	w := h.mul(rows(1, 1), 1, r.t, transposed, rows(0, 1), asIs, 0)
	zv := h.mul(points.NewDense(k, k), 1, w, asIs, r.v, transposed, 0)
	h.mul(w, -0.5, h.mul(points.NewDense(k, k), 1, zv, asIs, r.t, asIs, 0), asIs, r.v, asIs, 1)
	// With V on both sides of W, the first two thirds of work and the last two make both products at once.
	copyRows(rows(0, 1), r.v)
	copyRows(rows(2, 1), r.v)
	const height = 192
	if bands := (n + height - 1) / height; h.err == nil {
		h.err = h.job.Team.Try(h.ctx, bands, 2*float64(k)*float64(n)*float64(n), func(task int) error {
			own, i0 := *h, (bands-1-task)*height
			i1 := min(i0+height, n)
			own.mul(a.Slice(i0, i1, 0, i1), -1, rows(0, 2).Slice(0, 2*k, i0, i1), transposed, rows(1, 2).Slice(0, 2*k, 0, i1), asIs, 1)
			return own.err
		})
	}
}
