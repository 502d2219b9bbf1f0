package solvers

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// centredGram is the Gram matrix of points less their mean in feature space,
//
//	K̃ = W^½·(I − 1·pᵀ)·K·(I − p·1ᵀ)·W^½,
//
// where W holds the weights and p = w/Σw. Only K is ever stored.
type centredGram struct {
	*resident
	stored        compute.Matrix // K's lower triangle, or nil
	roots, shares []float64      // √w and p
	means         []float64      // K·p
	trace         float64        // of K̃
	norm          float64        // a lower bound on ‖W^½·K·W^½‖, which sets the rounding error
}

// newCentredGram stores K if that takes at most spare bytes. weights may be nil for ones.
func newCentredGram(ctx context.Context, r *resident, weights []float64, spare float64) (*centredGram, error) {
	n, _ := r.points.Dims()
	if weights == nil {
		weights = slices.Repeat([]float64{1}, n)
	}
	k := &centredGram{resident: r, roots: make([]float64, n), shares: make([]float64, n), means: make([]float64, n)}
	total := floats.Sum(weights)
	for i, w := range weights {
		k.roots[i], k.shares[i] = math.Sqrt(w), w/total
	}
	diagonal := make([]float64, n)
	err := r.points.Diagonal(diagonal)
	if err == nil && float64(n)*float64(n)*float64(r.precision.Size()) <= spare {
		if k.stored, err = r.backend.NewMatrix(n, n, r.precision); err != nil {
			return nil, err
		}
		err = r.points.Gram(ctx, k.stored)
	}
	if err == nil {
		err = k.product(ctx, points.RowVector(k.means), points.RowVector(k.shares))
	}
	if err != nil {
		k.free()
		return nil, err
	}
	mean := floats.Dot(k.means, k.shares)
	for i, w := range weights {
		k.trace += w * (diagonal[i] - mean)
		k.norm = max(k.norm, math.Abs(w*diagonal[i]), math.Abs(total*mean))
	}
	if points.FirstNonFinite([]float64{k.trace, k.norm}) >= 0 {
		k.free()
		return nil, errOverflow
	}
	return k, nil
}

func (k *centredGram) free() {
	if k.stored != nil {
		k.stored.Free()
	}
}

func (k *centredGram) method() string {
	if k.stored == nil {
		return "matrix-free lanczos"
	}
	return "lanczos"
}

// product sets dst = src·K.
func (k *centredGram) product(ctx context.Context, dst, src *points.Dense) error {
	if k.stored == nil {
		return k.points.Apply(ctx, dst, src)
	}
	in, err := k.backend.Upload(src, k.precision)
	if err != nil {
		return err
	}
	defer in.Free()
	return k.update(dst, func(out compute.Matrix) error { return out.MulSymmetric(ctx, in, k.stored) })
}

// update has the backend change a host matrix.
func (r *resident) update(host *points.Dense, change func(compute.Matrix) error) error {
	m, err := r.backend.Upload(host, r.precision)
	if err != nil {
		return err
	}
	defer m.Free()
	if err := change(m); err != nil {
		return err
	}
	return m.Read(host)
}

// coefficients returns v·W^½·(I − 1·pᵀ), whose rows sum to 0.
func (k *centredGram) coefficients(v *points.Dense) *points.Dense {
	c := points.NewDense(v.Dims())
	for t := range v.Rows {
		row := floats.MulTo(c.Row(t), v.Row(t), k.roots)
		floats.AddScaled(row, -floats.Sum(row), k.shares)
	}
	return c
}

// apply sets dst = src·K̃.
func (k *centredGram) apply(ctx context.Context, dst, src *points.Dense) error {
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

// projections returns the functions that give a point's coordinates along the
// eigenvectors of these values.
func (k *centredGram) projections(values []float64, vectors *points.Dense) (coef *points.Dense, offset []float64) {
	coef = k.coefficients(vectors.Slice(0, len(values), 0, vectors.Cols))
	coordinates := make([]float64, vectors.Cols)
	for t, value := range values {
		floats.Scale(orientation(floats.DivTo(coordinates, vectors.Row(t), k.roots))/math.Sqrt(value), coef.Row(t))
		offset = append(offset, -floats.Dot(coef.Row(t), k.means))
	}
	return coef, offset
}

// orientation returns the sign of v's largest entry. Of entries that nearly tie
// the first counts, so that rounding does not decide for symmetric data.
func orientation(v []float64) float64 {
	const tie = 0.999
	largest := floats.Norm(v, math.Inf(1))
	return math.Copysign(1, v[slices.IndexFunc(v, func(x float64) bool { return math.Abs(x) >= tie*largest })])
}
