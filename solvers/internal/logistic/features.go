package logistic

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
)

// At the minimum f = Σᵢ αᵢ·k(xᵢ,·), where αᵢ is a residual divided by λ. If kernel
// values are very large beside λ, the terms of that sum dwarf f and their rounding
// swamps it. The same f then has to be written in a basis where nothing cancels.

// LargeRatio is the k(x,x)/λ from which conjugate gradients stall so often that a fit
// should try [Features] first. With several classes some stall at a hundredth of it.
const LargeRatio = 1e6

// Features gives each point coordinates φ in an orthonormal basis of the kernel's
// space, so that φᵢ·φⱼ = k(xᵢ,xⱼ) to rounding.
type Features struct {
	Phi *points.Dense // a row for each basis function, and a column for each point
	// pivots are the points whose kernel functions span the basis. They are nil if the
	// coordinates are the points' own, under a linear kernel.
	pivots   []int
	triangle []float64 // the pivots' own columns of Phi
}

// DirectTask states the needs of a fit on [Features], which takes as many as it has room for.
func DirectTask(d job.Data) job.Task {
	const typicalRank = 100
	return job.Task{Methods: []job.Method{{
		Cost: job.Cost{Entries: typicalRank * float64(d.N)}, Work: compute.MatrixWork, Bytes: d.Bytes(), ExtraBytes: math.Inf(1),
	}}}
}

// MaxRank returns the most features that a [Direct] solver can afford for this many classes and points
// on all the ranks of g, in time and within the budget of each one's job, which started on [DirectTask].
func MaxRank(g *cluster.Group, j *job.Job, classes, allPoints int) (int, error) {
	const stepFlops = 3e10 // a second or so, for each of some tens of steps
	size, functions, budget := float64(max(j.Data.N, 1)), float64(classes-1), max(j.HostRoom()-j.Data.Bytes(), 0)
	unknowns := min(math.Sqrt(stepFlops/float64(allPoints)), math.Cbrt(3*stepFlops), math.Sqrt(budget/32))
	each, err := cluster.Concat(g, []int{int(min(unknowns/functions, budget/(64*size))) - 1})
	if err != nil {
		return 0, err
	}
	return slices.Min(each), nil
}

// LinearFeatures returns those of a linear kernel. They lose nothing to its rounding.
func LinearFeatures(x points.Vectors) *Features {
	n, d := x.Dims()
	phi, dense := points.NewDense(d, n), points.ToDense(x)
	for i := range n {
		for j, v := range dense.Row(i) {
			phi.Row(j)[i] = v
		}
	}
	return &Features{Phi: phi}
}

// PivotedFeatures factors k by Cholesky's method, pivoting on the candidate that the
// basis explains least until only rounding is left. It returns nil if that takes
// more than maxRank steps, or if k is not positive semi-definite.
//
// Every rank of g has the candidates as its first points, and takes rank 0's values for them, so that all choose the same pivots.
func PivotedFeatures(ctx context.Context, g *cluster.Group, backend compute.Backend, k compute.Points, candidates []int, maxRank int) (*Features, error) {
	const (
		rounding   = 0x1p-44 // of k(x,x), in what is left of it
		indefinite = 0x1p-20
	)
	n, _ := k.Dims()
	diagonal := make([]float64, n)
	if err := k.Diagonal(ctx, diagonal); err != nil {
		return nil, err
	}
	if err := g.Broadcast(diagonal[:len(candidates)]); err != nil {
		return nil, err
	}
	buffer, err := backend.NewMatrix(1, n, compute.Float64)
	if err != nil {
		return nil, err
	}
	defer buffer.Free()
	f := &Features{Phi: &points.Dense{Cols: n, Stride: n}}
	for left := slices.Clone(diagonal); ; {
		pivot := -1
		for _, i := range candidates {
			if !(left[i] >= -indefinite*diagonal[i]) || math.IsInf(left[i], 0) {
				return nil, nil
			}
			if left[i] > rounding*diagonal[i] && (pivot < 0 || left[i] > left[pivot]) {
				pivot = i
			}
		}
		if pivot < 0 {
			for r := range f.Phi.Rows {
				f.triangle = append(f.triangle, points.Take(f.Phi.Row(r), f.pivots)...)
			}
			return f, nil
		}
		if len(f.pivots) >= maxRank {
			return nil, nil
		}
		row := make([]float64, n)
		if err := k.Fill(ctx, buffer, []int{pivot}); err != nil {
			return nil, err
		}
		if err := buffer.Read(points.RowVector(row)); err != nil {
			return nil, err
		}
		if err := g.Broadcast(row[:len(candidates)]); err != nil {
			return nil, err
		}
		for r := range f.Phi.Rows {
			floats.AddScaled(row, -f.Phi.Row(r)[pivot], f.Phi.Row(r))
		}
		floats.Scale(1/math.Sqrt(left[pivot]), row)
		for i, v := range row {
			left[i] -= v * v
		}
		left[pivot] = 0
		f.Phi.Rows, f.Phi.Data, f.pivots = f.Phi.Rows+1, append(f.Phi.Data, row...), append(f.pivots, pivot)
	}
}

// Support returns the pivots in ascending order.
func (f *Features) Support() []int { return slices.Sorted(slices.Values(f.pivots)) }

// expand turns each row of weights on the features into coefficients on the kernel
// at the Support, in place. The pivots' own features form a triangle.
func (f *Features) expand(weights *points.Dense) {
	r := len(f.pivots)
	if r == 0 {
		return
	}
	triangle := blas64.Triangular{Uplo: blas.Upper, Diag: blas.NonUnit, N: r, Stride: r, Data: f.triangle}
	order := points.Range(0, r)
	slices.SortFunc(order, func(a, b int) int { return f.pivots[a] - f.pivots[b] })
	for t := range weights.Rows {
		blas64.Trsv(blas.NoTrans, triangle, blas64.Vector{N: r, Inc: 1, Data: weights.Row(t)})
		copy(weights.Row(t), points.Take(weights.Row(t), order))
	}
}
