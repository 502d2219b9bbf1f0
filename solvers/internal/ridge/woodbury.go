package ridge

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// woodbury inverts the preconditioner Fᵀ·F + D, where D is the shift plus the
// diagonal that F leaves unexplained. With G = F·D^−½, the inverse is
//
//	D^−½·(I − Gᵀ·(I + G·Gᵀ)⁻¹·G)·D^−½.
type woodbury struct {
	own   cluster.Rows
	g     compute.Matrix // this rank's columns
	core  *Factor        // of I + G·Gᵀ
	scale []float64      // D^−½
}

// invert overwrites F with G. The caller frees the result's core.
func (a *lowRank) invert(ctx context.Context) (*woodbury, error) {
	w := &woodbury{own: a.own, g: a.factor(), scale: make([]float64, len(a.shift))}
	for i, r := range a.residual {
		w.scale[i] = 1 / math.Sqrt(a.shift[i]+max(r, 0))
	}
	if err := w.g.Scale(nil, w.scale[a.own.Lo:a.own.Hi]); err != nil {
		return nil, err
	}
	var err error
	w.core, err = Cholesky(ctx, a.backend, a.precision, a.rank, []float64{0}, func(c compute.Matrix) error {
		if err := c.RankK(ctx, 1, w.g, compute.NoTrans, 0); err != nil {
			return err
		}
		if err := Exchange(a.own.Group, (*cluster.Group).Sum, c); err != nil {
			return err
		}
		return c.AddDiagonal(slices.Repeat([]float64{1}, a.rank))
	})
	return w, err
}

// apply sets each row of dst to the inverse times that row of src.
func (w *woodbury) apply(ctx context.Context, dst, src *points.Dense) error {
	lo, hi := w.own.Lo, w.own.Hi
	clear(dst.Data) // so that the sum over the ranks puts their columns side by side
	for t := range src.Rows {
		floats.MulTo(dst.Row(t)[lo:hi], src.Row(t)[lo:hi], w.scale[lo:hi])
	}
	c, err := w.core.Backend.NewMatrix(src.Rows, w.core.Len(), w.core.Precision)
	if err != nil {
		return err
	}
	defer c.Free()
	err = compute.Modify(w.core.Backend, w.core.Precision, dst.Slice(0, dst.Rows, lo, hi), func(u compute.Matrix) error {
		if err := c.Mul(ctx, 1, u, compute.NoTrans, w.g, compute.Trans, 0); err != nil {
			return err
		}
		if err := Exchange(w.own.Group, (*cluster.Group).Sum, c); err != nil {
			return err
		}
		if err := c.Solve(ctx, w.core.L, compute.NoTrans); err != nil {
			return err
		}
		if err := c.Solve(ctx, w.core.L, compute.Trans); err != nil {
			return err
		}
		return u.Mul(ctx, -1, c, compute.NoTrans, w.g, compute.NoTrans, 1)
	})
	if err != nil {
		return err
	}
	for t := range dst.Rows {
		floats.Mul(dst.Row(t), w.scale)
	}
	return w.own.Sum(dst.Data)
}
