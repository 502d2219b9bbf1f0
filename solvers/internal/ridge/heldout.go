package ridge

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// InverseDiagonal returns the diagonal of (L·Lᵀ)⁻¹, in n³/3 operations and one
// panel of memory.
func (f *Factor) InverseDiagonal(ctx context.Context) ([]float64, error) {
	n := f.Len()
	diagonal := make([]float64, n)
	for i0 := 0; i0 < n; i0 += panelRows {
		i1 := min(i0+panelRows, n)
		v, err := f.inverseRows(ctx, i0, i1)
		if err != nil {
			return nil, err
		}
		err = v.SquaredNorms(diagonal[i0:i1], compute.NoTrans)
		v.Free()
		if err != nil {
			return nil, err
		}
	}
	return diagonal, nil
}

// inverseRows returns rows i0 to i1 of L⁻ᵀ from column i0 on: the earlier ones are zero.
func (f *Factor) inverseRows(ctx context.Context, i0, i1 int) (compute.Matrix, error) {
	n := f.Len()
	v, err := f.Backend.NewMatrix(i1-i0, n-i0, f.Precision)
	if err != nil {
		return nil, err
	}
	if err = v.Slice(0, i1-i0, 0, i1-i0).AddDiagonal(slices.Repeat([]float64{1}, i1-i0)); err == nil {
		err = f.corner(i0).substitute(ctx, v, compute.NoTrans)
	}
	if err != nil {
		v.Free()
		return nil, err
	}
	return v, nil
}

// HeldOut returns the residuals that each group of points would have in a fit to
// all the others, from the coefficients alpha of the fit to all. Group g ends
// before row ends[g], and nil ends leave out one point at a time.
//
// With P = A⁻¹, the residuals of the rows T are (P_TT)⁻¹·α_T. If the fit has an
// intercept, ones is A⁻¹·1, and P loses the term ones·onesᵀ/Σones.
func (f *Factor) HeldOut(ctx context.Context, alpha *points.Dense, ones []float64, ends []int) (*points.Dense, error) {
	if ends == nil {
		diagonal, err := f.InverseDiagonal(ctx)
		if err != nil {
			return nil, err
		}
		return LeaveOneOut(alpha, ones, diagonal), nil
	}
	lost, residuals := lostToIntercept(ones, f.Len()), points.NewDense(alpha.Dims())
	i0 := 0
	for _, i1 := range ends {
		block, err := f.inverseBlock(ctx, i0, i1, lost[i0:i1])
		if err != nil {
			return nil, err
		}
		err = block.Solve(ctx, residuals.Slice(0, alpha.Rows, i0, i1), alpha.Slice(0, alpha.Rows, i0, i1))
		block.Free()
		if err != nil {
			return nil, err
		}
		i0 = i1
	}
	return residuals, nil
}

// LeaveOneOut is [Factor.HeldOut] for one point at a time, given the diagonal of A⁻¹.
func LeaveOneOut(alpha *points.Dense, ones, diagonal []float64) *points.Dense {
	lost, residuals := lostToIntercept(ones, len(diagonal)), points.NewDense(alpha.Dims())
	for t := range alpha.Rows {
		for i, a := range alpha.Row(t) {
			residuals.Row(t)[i] = a / (diagonal[i] - lost[i]*lost[i])
		}
	}
	return residuals
}

// lostToIntercept returns the vector whose outer product an intercept takes from A⁻¹. ones is nil without one.
func lostToIntercept(ones []float64, n int) []float64 {
	lost := make([]float64, n)
	if ones != nil {
		floats.ScaleTo(lost, 1/math.Sqrt(floats.Sum(ones)), ones)
	}
	return lost
}

// inverseBlock factors rows and columns i0 to i1 of (L·Lᵀ)⁻¹, less lost·lostᵀ.
func (f *Factor) inverseBlock(ctx context.Context, i0, i1 int, lost []float64) (*Factor, error) {
	v, err := f.inverseRows(ctx, i0, i1)
	if err != nil {
		return nil, err
	}
	defer v.Free()
	return Cholesky(ctx, f.Backend, f.Precision, i1-i0, []float64{0}, func(p compute.Matrix) error {
		if err := p.RankK(ctx, 1, v, compute.NoTrans, 0); err != nil {
			return err
		}
		return AddOuter(ctx, f.Backend, f.Precision, p, -1, points.RowVector(lost), 1)
	})
}

// AddOuter sets the symmetric m, of precision p, to beta·m plus alpha·v·vᵀ for each row v.
func AddOuter(ctx context.Context, b compute.Backend, p compute.Precision, m compute.Matrix, alpha float64, v *points.Dense, beta float64) error {
	row, err := b.Upload(v, p)
	if err != nil {
		return err
	}
	defer row.Free()
	return m.RankK(ctx, alpha, row, compute.Trans, beta)
}
