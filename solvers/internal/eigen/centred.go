package eigen

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
)

// CentredGram is the Gram matrix of points less their mean in feature space,
//
//	K̃ = W^½·(I − 1·pᵀ)·K·(I − p·1ᵀ)·W^½,
//
// where W holds the weights and p = w/Σw. Only K is ever stored.
type CentredGram struct {
	*job.Resident
	stored        compute.Matrix // K's lower triangle, or nil
	roots, shares []float64      // √w and p
	means         []float64      // K·p
	Trace         float64        // of K̃
	Norm          float64        // a lower bound on ‖W^½·K·W^½‖, which sets the rounding error
}

// NewCentredGram stores K if told to, and otherwise evaluates it in each product. weights may be nil for ones.
func NewCentredGram(ctx context.Context, r *job.Resident, weights []float64, store bool) (*CentredGram, error) {
	n, _ := r.Points.Dims()
	if weights == nil {
		weights = slices.Repeat([]float64{1}, n)
	}
	k := &CentredGram{Resident: r, roots: make([]float64, n), shares: make([]float64, n), means: make([]float64, n)}
	total := floats.Sum(weights)
	for i, w := range weights {
		k.roots[i], k.shares[i] = math.Sqrt(w), w/total
	}
	diagonal := make([]float64, n)
	err := r.Points.Diagonal(ctx, diagonal)
	if err == nil && store {
		if k.stored, err = r.Backend.NewMatrix(n, n, r.Precision); err != nil {
			return nil, err
		}
		err = r.Points.Gram(ctx, k.stored)
	}
	if err == nil {
		err = k.product(ctx, points.RowVector(k.means), points.RowVector(k.shares))
	}
	if err != nil {
		k.Free()
		return nil, err
	}
	mean := floats.Dot(k.means, k.shares)
	for i, w := range weights {
		k.Trace += w * (diagonal[i] - mean)
		k.Norm = max(k.Norm, math.Abs(w*diagonal[i]), math.Abs(total*mean))
	}
	if points.FirstNonFinite([]float64{k.Trace, k.Norm}) >= 0 {
		k.Free()
		return nil, compute.ErrOverflow
	}
	return k, nil
}

// Free releases K, but not the points.
func (k *CentredGram) Free() {
	if k.stored != nil {
		k.stored.Free()
	}
}

// product sets dst = src·K.
func (k *CentredGram) product(ctx context.Context, dst, src *points.Dense) error {
	if k.stored == nil {
		return k.Points.Apply(ctx, dst, src)
	}
	return compute.Transform(k.Backend, k.Precision, dst, src, func(out, in compute.Matrix) error { return out.MulSymmetric(ctx, in, k.stored) })
}

// coefficients returns v·W^½·(I − 1·pᵀ), whose rows sum to 0.
func (k *CentredGram) coefficients(v *points.Dense) *points.Dense {
	c := points.NewDense(v.Dims())
	for t := range v.Rows {
		row := floats.MulTo(c.Row(t), v.Row(t), k.roots)
		floats.AddScaled(row, -floats.Sum(row), k.shares)
	}
	return c
}

// Apply sets dst = src·K̃.
func (k *CentredGram) Apply(ctx context.Context, dst, src *points.Dense) error {
	if err := k.product(ctx, dst, k.coefficients(src)); err != nil {
		return err
	}
	for t := range dst.Rows {
		row := dst.Row(t)
		floats.AddConst(-floats.Dot(row, k.shares), row)
		floats.Mul(row, k.roots)
	}
	return nil
}

// Projections returns the functions that give a point's coordinates along the
// eigenvectors of these values.
func (k *CentredGram) Projections(values []float64, vectors *points.Dense) (coef *points.Dense, offset []float64) {
	coef = k.coefficients(vectors.Slice(0, len(values), 0, vectors.Cols))
	coordinates := make([]float64, vectors.Cols)
	for t, value := range values {
		floats.Scale(Orientation(floats.DivTo(coordinates, vectors.Row(t), k.roots))/math.Sqrt(value), coef.Row(t))
		offset = append(offset, -floats.Dot(coef.Row(t), k.means))
	}
	return coef, offset
}

// Orientation returns the sign of v's largest entry. Of entries that nearly tie
// the first counts, so that rounding does not decide for symmetric data.
func Orientation(v []float64) float64 {
	const tie = 0.999
	largest := floats.Norm(v, math.Inf(1))
	return math.Copysign(1, v[slices.IndexFunc(v, func(x float64) bool { return math.Abs(x) >= tie*largest })])
}
