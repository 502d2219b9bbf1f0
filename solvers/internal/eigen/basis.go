package eigen

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/parallel"
	"github.com/mercer-go/mercer/internal/points"
)

// basis is a subspace, given by the orthonormal rows of V, with A's action on it.
type basis struct {
	backend compute.Backend
	team    parallel.Team
	size, n int
	v, va   compute.Matrix // V and V·A, in their first size rows
	h       *points.Dense  // V·A·Vᵀ, in its upper triangle

	*spectrum // of h
}

func newBasis(backend compute.Backend, team parallel.Team, capacity, n int) (*basis, error) {
	b := &basis{backend: backend, team: team, n: n, h: points.NewDense(capacity, capacity)}
	var err error
	if b.v, err = backend.NewMatrix(capacity, n, compute.Float64); err != nil {
		return nil, err
	}
	if b.va, err = backend.NewMatrix(capacity, n, compute.Float64); err != nil {
		b.v.Free()
		return nil, err
	}
	return b, nil
}

func (b *basis) free() {
	b.v.Free()
	b.va.Free()
}

// mul sets dst = alpha·left·op(right) + beta·dst, for the rows of right that are in use.
func (b *basis) mul(ctx context.Context, dst *points.Dense, alpha float64, left *points.Dense, right compute.Matrix, t compute.Transpose, beta float64) error {
	in, err := b.backend.Upload(left, compute.Float64)
	if err != nil {
		return err
	}
	defer in.Free()
	out, err := b.backend.Upload(dst, compute.Float64)
	if err != nil {
		return err
	}
	defer out.Free()
	if err := out.Mul(ctx, alpha, in, compute.NoTrans, right.Slice(0, b.size, 0, b.n), t, beta); err != nil {
		return err
	}
	return out.Read(dst)
}

// orthonormalize returns, in w's memory, orthonormal rows for the part of w's
// span that lies outside the subspace.
func (b *basis) orthonormalize(ctx context.Context, w *points.Dense) (*points.Dense, error) {
	for i := range w.Rows {
		normalize(w.Row(i))
	}
	// Twice is enough (Kahan): a row that shrinks again was rounding error.
	for _, least := range []float64{1e-12, 0.5} {
		if b.size > 0 {
			overlap := points.NewDense(w.Rows, b.size)
			if err := b.mul(ctx, overlap, 1, w, b.v, compute.Trans, 0); err != nil {
				return nil, err
			}
			if err := b.mul(ctx, w, -1, overlap, b.v, compute.NoTrans, 1); err != nil {
				return nil, err
			}
		}
		kept := 0
		for i := 0; i < w.Rows && b.size+kept < b.n; i++ {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			row := w.Row(i)
			for j := range kept {
				floats.AddScaled(row, -floats.Dot(row, w.Row(j)), w.Row(j))
			}
			if normalize(row) > least {
				copy(w.Row(kept), row)
				kept++
			}
		}
		w = w.Slice(0, kept, 0, b.n)
	}
	return w, nil
}

// normalize scales v to length 1, unless it is 0, and returns its old length.
func normalize(v []float64) float64 {
	length := floats.Norm(v, 2)
	if length > 0 {
		for i := range v {
			v[i] /= length
		}
	}
	return length
}

// extend adds the rows of w, whose products with A are wa.
func (b *basis) extend(ctx context.Context, w, wa *points.Dense) error {
	old := b.size
	b.size += w.Rows
	if err := cmp.Or(b.v.Slice(old, b.size, 0, b.n).Write(w), b.va.Slice(old, b.size, 0, b.n).Write(wa)); err != nil {
		return err
	}
	border := points.NewDense(w.Rows, b.size)
	if err := b.mul(ctx, border, 1, wa, b.v, compute.Trans, 0); err != nil {
		return err
	}
	for j := range border.Rows {
		for i, v := range border.Row(j) {
			b.h.Row(i)[old+j] = v
		}
	}
	return nil
}

// approximate returns all the Ritz values, descending. It fills vectors with the
// first Ritz vectors, and images with their products with A.
func (b *basis) approximate(ctx context.Context, vectors, images *points.Dense) (values []float64, err error) {
	if b.spectrum, err = decompose(ctx, mat.NewSymDense(b.h.Rows, b.h.Data).SliceSym(0, b.size)); err != nil {
		return nil, err
	}
	first, err := b.vectors(ctx, b.team, points.Range(0, vectors.Rows))
	if err != nil {
		return nil, err
	}
	return b.values, cmp.Or(b.mul(ctx, vectors, 1, first, b.v, compute.NoTrans, 0), b.mul(ctx, images, 1, first, b.va, compute.NoTrans, 0))
}

// restart shrinks the subspace to size of the latest Ritz vectors: the wanted
// first ones, and of the rest those of the largest magnitude, which would slow
// the search most.
func (b *basis) restart(ctx context.Context, wanted, size int) error {
	order := points.Range(0, b.size)
	slices.SortStableFunc(order[wanted:], func(i, j int) int { return cmp.Compare(math.Abs(b.values[j]), math.Abs(b.values[i])) })
	order = order[:size]
	rotation, err := b.vectors(ctx, b.team, order)
	if err != nil {
		return err
	}
	rotated := points.NewDense(size, b.n)
	for _, m := range []compute.Matrix{b.v, b.va} {
		if err := b.mul(ctx, rotated, 1, rotation, m, compute.NoTrans, 0); err != nil {
			return err
		}
		if err := m.Slice(0, size, 0, b.n).Write(rotated); err != nil {
			return err
		}
	}
	clear(b.h.Data)
	for i, from := range order {
		b.h.Row(i)[i] = b.values[from]
	}
	b.size = size
	return nil
}
