package ridge

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
)

// Reduced is W^½·K·W^½ = Q·B·Qᵀ for a band matrix B, with which a solve with
// K + λ·W⁻¹ and the diagonal of its inverse take O(n²) operations for each λ.
type Reduced struct {
	job   *job.Job
	band  *points.Dense // a row of B from the block before the diagonal's, up to the end of that one
	right *points.Dense // Qᵀ, and then a column Qᵀ·W^½·b for each right-hand side b
	roots []float64     // of the weights
	trace float64
}

// ReducedMethod states the needs of [System.Reduce] and of this many solves with it.
func ReducedMethod(d job.Data, sides, solves int) job.Method {
	m, n := FactorMethod(d, compute.Float64, sides), float64(d.N)
	m.Name, m.Cost.Flops = "a band reduction", m.Cost.Flops+n*n*(8*n/3+4*bandWidth*float64(solves))
	m.Bytes, m.OnHost = m.Bytes+8*(n+float64(sides))*(n+7*bandWidth), true
	return m
}

// Reduce prepares to solve for the rows of b. weights may be nil for ones. The backend must compute on the host.
func (s *System) Reduce(ctx context.Context, weights []float64, b *points.Dense) (*Reduced, error) {
	k, err := s.Points(ctx, compute.Float64)
	if err != nil {
		return nil, err
	}
	n := b.Cols
	r := &Reduced{job: s.Job, band: points.NewDense(n, 2*bandWidth), right: points.NewDense(n, n+b.Rows), roots: make([]float64, n)}
	for i := range r.roots {
		if r.roots[i] = 1; weights != nil {
			r.roots[i] = math.Sqrt(weights[i])
		}
	}
	h, scaled, qt := &onHost{ctx: ctx, job: s.Job}, points.NewDense(b.Dims()), r.right.Slice(0, n, 0, n)
	a := points.NewDense(n, n)
	h.do(func(m []compute.Matrix) error {
		if err := k.Gram(ctx, m[0]); err != nil || weights == nil {
			return err
		}
		return m[0].Scale(r.roots, r.roots)
	}, a)
	for i := range n {
		r.trace += math.Abs(a.Row(i)[i])
	}
	h.toBand(a, qt)
	for i := range n {
		first := i/bandWidth*bandWidth - bandWidth
		copy(r.band.Row(i)[max(-first, 0):], a.Row(i)[max(first, 0):i+1])
	}
	for t := range b.Rows {
		floats.MulTo(scaled.Row(t), b.Row(t), r.roots)
	}
	h.mul(r.right.Slice(0, n, n, n+b.Rows), 1, qt, asIs, scaled, transposed, 0)
	return r, h.err
}

// Resolves reports whether λ stands far enough above the rounding of the reduction for seven digits to be right.
func (r *Reduced) Resolves(lambda float64) bool {
	return lambda > 1e7*compute.Float64.Roundoff()*r.trace && lambda < 1e100*r.trace
}

// Solve returns the solutions with K + λ·W⁻¹, and the diagonal of its inverse.
//
// With B + λ·I = L·Lᵀ, both come from the columns of X = L⁻¹·right. L has one block
// beside its diagonal, so a block of X's rows follows from the one before and is then dropped.
func (r *Reduced) Solve(ctx context.Context, lambda float64) (x *points.Dense, diagonal []float64, err error) {
	n, cols := r.right.Dims()
	h, squares := &onHost{ctx: ctx, job: r.job}, make([]float64, n)
	x, diagonal = points.NewDense(cols-n, n), make([]float64, n)
	blocks := [2]*points.Dense{points.NewDense(bandWidth, cols), points.NewDense(bandWidth, cols)}
	var inverse *points.Dense // of L's last diagonal block, transposed
	for i := 0; i < n && h.err == nil; i += bandWidth {
		k := min(bandWidth, n-i)
		pivot, beside := points.Clone(r.band.Slice(i, i+k, bandWidth, bandWidth+k)).(*points.Dense), points.NewDense(k, bandWidth)
		if i > 0 {
			h.mul(beside, 1, r.band.Slice(i, i+k, 0, bandWidth), asIs, inverse, asIs, 0)
			h.mul(pivot, -1, beside, asIs, beside, transposed, 1)
		}
		inverse = points.NewDense(k, k)
		for j := range k {
			pivot.Row(j)[j] += lambda
			inverse.Row(j)[j] = 1
		}
		h.do(func(m []compute.Matrix) error { return m[0].Cholesky(ctx) }, pivot)
		h.do(func(m []compute.Matrix) error { return m[0].Solve(ctx, m[1], asIs) }, inverse, pivot)
		block := h.mul(blocks[0].Slice(0, k, 0, cols), 1, inverse, transposed, r.right.Slice(i, i+k, 0, cols), asIs, 0)
		if i > 0 {
			h.mul(block, -1, h.mul(points.NewDense(k, bandWidth), 1, inverse, transposed, beside, asIs, 0), asIs, blocks[1], asIs, 1)
		}
		h.do(func(m []compute.Matrix) error { return m[0].SquaredNorms(squares, transposed) }, block.Slice(0, k, 0, n))
		floats.Add(diagonal, squares)
		h.mul(x, 1, block.Slice(0, k, n, cols), transposed, block.Slice(0, k, 0, n), asIs, 1)
		blocks[0], blocks[1] = blocks[1], blocks[0]
	}
	for t := range x.Rows {
		floats.Mul(x.Row(t), r.roots)
	}
	floats.Mul(diagonal, r.roots)
	floats.Mul(diagonal, r.roots)
	return x, diagonal, h.err
}
