package nystrom

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// Gradient differentiates p's bound by each parameter of the kernel, and last by
// a variance added to all the noise. With a = D⁻¹(y − K_nm·β), its derivatives for each target are
//
//	by K_nm:      C = a·βᵀ + D⁻¹·Φ·(I − B⁻¹)·L⁻¹,
//	by K_mm:      −½·Cᵀ·Φ·L⁻¹,
//	by k(xᵢ,xᵢ):  −½/Dᵢᵢ.
func (b *Basis) Gradient(ctx context.Context, o Observations, p *Posterior) ([]float64, error) {
	m := b.Factor.Len()
	rows := min(max(m, featureRows/8), featureRows)
	g := &gradient{Basis: b, Observations: o, p: p, sum: make([]float64, len(kernels.Params(b.Binding.Kernel()))+1)}
	for _, matrix := range []struct {
		field *compute.Matrix
		size  int
	}{{&g.toCross, m}, {&g.byCenters, m}, {&g.joint, m + rows}} {
		var err error
		if *matrix.field, err = b.newMatrix(matrix.size, matrix.size); err != nil {
			return nil, err
		}
		defer (*matrix.field).Free()
	}
	if err := g.prepare(ctx); err != nil {
		return nil, err
	}
	err := b.features(ctx, o.X, rows, func(k compute.Operator, phi compute.Matrix, i0, i1 int) error {
		return g.addBlock(ctx, k, phi, i0, i1)
	})
	if err != nil {
		return nil, err
	}
	// The terms of K_mm are linear in the sums over the rows, so each rank finishes its own and no matrix is sent.
	if err := g.addCenters(ctx); err != nil {
		return nil, err
	}
	return g.sum, b.Ranks.Sum(g.sum)
}

// gradient accumulates the result of Basis.Gradient.
type gradient struct {
	*Basis
	Observations
	p   *Posterior
	sum []float64

	toCross   compute.Matrix // (I − B⁻¹)·L⁻¹
	byCenters compute.Matrix // −½·CᵀΦ
	// joint holds the derivatives by the Gram matrix of the centres followed by a
	// block, since backends differentiate only such a matrix.
	joint compute.Matrix
}

func (g *gradient) prepare(ctx context.Context) error {
	m := g.Factor.Len()
	if err := g.toCross.AddDiagonal(repeat(-1, m)); err != nil {
		return err
	}
	for _, op := range []compute.Transpose{compute.NoTrans, compute.Trans} {
		if err := g.toCross.Solve(ctx, g.p.Factor.L, op); err != nil {
			return err
		}
	}
	if err := g.toCross.AddDiagonal(repeat(1, m)); err != nil {
		return err
	}
	return g.toCross.Solve(ctx, g.Factor.L, compute.Trans)
}

// addBlock adds the terms of rows i0 to i1.
func (g *gradient) addBlock(ctx context.Context, k compute.Operator, phi compute.Matrix, i0, i1 int) error {
	m, rows := g.Factor.Len(), i1-i0
	a, inverseNoise := points.NewDense(g.Y.Rows, rows), make([]float64, rows)
	if err := k.Apply(ctx, a, g.p.Coefficients); err != nil {
		return err
	}
	for i, noise := range g.Noise[i0:i1] {
		inverseNoise[i] = 1 / noise
		for t := range a.Rows {
			a.Row(t)[i] = (g.Y.Row(t)[i0+i] - a.Row(t)[i]) / noise
		}
	}
	// Each entry of C occurs twice in a symmetric matrix, so joint holds half of it.
	halfCross, corner := g.joint.Slice(m, m+rows, 0, m), g.joint.Slice(m, m+rows, m, m+rows)
	if err := g.setHalfCross(ctx, halfCross, phi, a, inverseNoise); err != nil {
		return err
	}
	if err := g.byCenters.Mul(ctx, -1, halfCross, compute.Trans, phi, compute.NoTrans, 1); err != nil {
		return err
	}
	if err := g.zero(ctx, corner); err != nil {
		return err
	}
	if err := corner.AddDiagonal(floats.ScaleTo(make([]float64, rows), -0.5*float64(a.Rows), inverseNoise)); err != nil {
		return err
	}
	if err := g.addJoint(ctx, points.Slice(g.X, i0, i1)); err != nil {
		return err
	}
	return g.addNoise(ctx, k, phi, a, inverseNoise)
}

func (g *gradient) setHalfCross(ctx context.Context, dst, phi compute.Matrix, a *points.Dense, inverseNoise []float64) error {
	if err := dst.Mul(ctx, 0.5*float64(a.Rows), phi, compute.NoTrans, g.toCross, compute.NoTrans, 0); err != nil {
		return err
	}
	if err := dst.Scale(inverseNoise, nil); err != nil {
		return err
	}
	var vectors [2]compute.Matrix
	for i, v := range []*points.Dense{a, g.p.Coefficients} {
		var err error
		if vectors[i], err = g.Backend.Upload(v, compute.Float64); err != nil {
			return err
		}
		defer vectors[i].Free()
	}
	return dst.Mul(ctx, 0.5, vectors[0], compute.Trans, vectors[1], compute.NoTrans, 1)
}

// addJoint carries the derivatives in joint on to the kernel's parameters.
func (g *gradient) addJoint(ctx context.Context, block points.Set) error {
	if len(g.sum) == 1 {
		return nil
	}
	x, err := points.Concat(g.Binding.Points(), block)
	if err != nil {
		return err
	}
	binding, err := lower.New(ctx, g.Binding.Kernel(), x)
	if err != nil {
		return err
	}
	loaded, err := g.Backend.Load(ctx, binding.Source(), compute.Float64)
	if err != nil {
		return err
	}
	defer loaded.Free()
	n := points.Len(x)
	part, err := binding.Gradient(ctx, loaded, g.joint.Slice(0, n, 0, n))
	floats.Add(g.sum[:len(part)], part)
	return err
}

// addNoise adds ½·Σ aᵢ² − 1/Dᵢᵢ + vᵢ/Dᵢᵢ² for the posterior variances v. It overwrites phi.
func (g *gradient) addNoise(ctx context.Context, k compute.Operator, phi compute.Matrix, a *points.Dense, inverseNoise []float64) error {
	unexplained, err := unexplained(ctx, k, phi)
	if err != nil {
		return err
	}
	if err := phi.Solve(ctx, g.p.Factor.L, compute.NoTrans); err != nil {
		return err
	}
	uncertain := make([]float64, a.Cols)
	if err := phi.SquaredNorms(uncertain, compute.NoTrans); err != nil {
		return err
	}
	byNoise := floats.Dot(a.Data, a.Data)
	for i, w := range inverseNoise {
		byNoise += float64(a.Rows) * ((unexplained[i]+uncertain[i])*w*w - w)
	}
	g.sum[len(g.sum)-1] += byNoise / 2
	return nil
}

// addCenters adds the terms of K_mm, whose jitter is in proportion to its trace.
func (g *gradient) addCenters(ctx context.Context) error {
	if len(g.sum) == 1 {
		return nil
	}
	if err := g.byCenters.Solve(ctx, g.Factor.L, compute.Trans); err != nil {
		return err
	}
	m := g.Factor.Len()
	slopes, diagonal := make([]float64, m), make([]float64, m)
	if err := g.byCenters.Diagonal(slopes); err != nil {
		return err
	}
	if err := g.Points.Diagonal(ctx, diagonal); err != nil {
		return err
	}
	if trace := floats.Sum(diagonal); trace > 0 {
		if err := g.byCenters.AddDiagonal(repeat(floats.Sum(slopes)*g.Factor.Jitter/trace, m)); err != nil {
			return err
		}
	}
	part, err := g.Binding.Gradient(ctx, g.Points, g.byCenters)
	floats.Add(g.sum[:len(part)], part)
	return err
}
