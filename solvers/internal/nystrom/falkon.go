package nystrom

import (
	"context"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer-go/mercer/internal/checkpoint"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/cg"
	"github.com/mercer-go/mercer/solvers/internal/ridge"
)

// samplesPerCenter sizes the sample behind a preconditioner.
const samplesPerCenter = 8

// Regression is the least-squares problem
//
//	minimise Σ Weights[i]·(f(xᵢ) + b − yᵢ)² + Lambda·‖f‖²,
//
// where b is 0 without an intercept. X and Weights are one rank's part of the rows.
type Regression struct {
	X         points.Set
	Weights   []float64 // nil for ones
	Lambda    float64
	Intercept bool
	Random    *rand.Rand
	// Room is the bytes in which a device may keep X between passes.
	Room float64

	// Tolerance bounds the relative residual of the preconditioned equations,
	// which is about the relative error of the fitted values.
	Tolerance     float64
	MaxIterations int
	Progress      func(iteration int, residual float64) // may be nil
	Store         *checkpoint.Store                     // for the iteration's state, or nil
}

// Preconditioner returns the factor of an estimate of Σ wᵢ·φᵢ·φᵢᵀ + λI, the Hessian
// of r in the weights on the features. With an intercept the features are centred.
//
// This is Falkon's preconditioner (Rudi, Carratino and Rosasco 2017). Falkon
// takes the sum over the centres alone; a sample several times as large costs a
// few passes over the data and saves many when λ is small.
func (b *Basis) Preconditioner(ctx context.Context, r Regression) (*ridge.Factor, error) {
	m, n := b.Factor.Len(), points.Len(r.X)
	rows, err := DrawOwn(b.Ranks, n, samplesPerCenter*m, r.Weights, r.Random)
	if err != nil {
		return nil, err
	}
	weights := repeat(1, len(rows))
	if r.Weights != nil {
		weights = points.Take(r.Weights, rows)
	}
	sums := []float64{r.ownWeight(), floats.Sum(weights)}
	if err := b.Ranks.Sum(sums); err != nil {
		return nil, err
	}
	total := sums[0]
	floats.Scale(total/sums[1], weights)
	diagonal := make([]float64, m)
	if err := b.Points.Diagonal(ctx, diagonal); err != nil {
		return nil, err
	}
	jitters := ridge.Jitters(compute.Float64, total*stat.Mean(diagonal, nil))
	return b.cholesky(ctx, jitters, func(h compute.Matrix) error {
		if err := b.zero(ctx, h); err != nil {
			return err
		}
		sum, err := b.newMatrix(1, m)
		if err != nil {
			return err
		}
		defer sum.Free()
		for i0 := 0; i0 < len(rows); i0 += featureRows {
			i1 := min(i0+featureRows, len(rows))
			err := b.features(ctx, points.Subset(r.X, rows[i0:i1]), featureRows, func(_ compute.Operator, phi compute.Matrix, _, _ int) error {
				return b.moments(ctx, h, sum, phi, weights[i0:i1], points.RowVector(repeat(1, i1-i0)))
			})
			if err != nil {
				return err
			}
		}
		if err := ridge.Exchange(b.Ranks, (*cluster.Group).Sum, append(panels(h), sum)...); err != nil {
			return err
		}
		if r.Intercept {
			if err := h.RankK(ctx, -1/total, sum, compute.Trans, 1); err != nil {
				return err
			}
		}
		return h.AddDiagonal(repeat(r.Lambda, m))
	})
}

// ownWeight returns that of this rank's rows.
func (r Regression) ownWeight() float64 {
	if r.Weights == nil {
		return float64(points.Len(r.X))
	}
	return floats.Sum(r.Weights)
}

func (r Regression) weights(i0, i1 int) []float64 {
	if r.Weights == nil {
		return nil
	}
	return r.Weights[i0:i1]
}

// Fit is a function on the centres for each target.
type Fit struct {
	Coefficients *points.Dense
	Intercepts   []float64
	cg.Result
}

// SolveMatrices returns the memory of Solve for this many targets, in m×m matrices.
func SolveMatrices(m, targets int) int {
	// A target has the vectors of its iteration, a backend's partial sums, and a block of the data.
	const vectors = 64
	return 2 + vectors*targets/m
}

// Solve fits each row of y, by conjugate gradients that pass over the data once
// in each iteration.
func (b *Basis) Solve(ctx context.Context, r Regression, y *points.Dense) (Fit, error) {
	preconditioner, err := b.keptPreconditioner(ctx, r)
	if err != nil {
		return Fit{}, err
	}
	defer preconditioner.Free()
	fit := Fit{Coefficients: points.NewDense(y.Rows, b.Factor.Len()), Intercepts: make([]float64, y.Rows)}
	if r.Intercept {
		for t := range y.Rows {
			if fit.Intercepts[t], err = Mean(b.Ranks, y.Row(t), r.Weights); err != nil {
				return Fit{}, err
			}
		}
	}
	f := &falkon{Basis: b, Regression: r, preconditioner: preconditioner, stream: b.Stream(r.X, r.Room)}
	defer f.stream.Free()
	rhs, err := f.rightHandSides(ctx, y, fit.Intercepts)
	if err != nil {
		return Fit{}, err
	}
	problem := cg.Problem{Apply: f.apply, Tolerance: r.Tolerance, MaxIterations: r.MaxIterations, Progress: r.Progress, Store: r.Store, Ranks: b.Ranks}
	if fit.Result, err = cg.Solve(ctx, problem, fit.Coefficients, rhs); err != nil {
		return Fit{}, err
	}
	if err := preconditioner.Substitute(ctx, fit.Coefficients, compute.Trans); err != nil {
		return Fit{}, err
	}
	if err := b.Factor.Substitute(ctx, fit.Coefficients, compute.Trans); err != nil {
		return Fit{}, err
	}
	if err := b.Ranks.Broadcast(fit.Coefficients.Data); err != nil {
		return Fit{}, err
	}
	for t := range y.Rows {
		fit.Intercepts[t] -= floats.Dot(f.mean, fit.Coefficients.Row(t))
	}
	if points.FirstNonFinite(rhs.Data) >= 0 || points.FirstNonFinite(fit.Coefficients.Data) >= 0 {
		return Fit{}, compute.ErrOverflow
	}
	return fit, nil
}

// falkon is the normal equations of a Regression in the variables Pᵀ·w, for
// the preconditioner's factor P.
type falkon struct {
	*Basis
	Regression
	preconditioner *ridge.Factor
	stream         *job.Stream // of X
	mean           []float64   // of k(centres, x) over the data, or zeros without an intercept
}

// rightHandSides returns P⁻¹·Σ wᵢ·(yᵢ − offset)·φᵢ, and finds the mean in the same pass.
func (f *falkon) rightHandSides(ctx context.Context, y *points.Dense, offsets []float64) (*points.Dense, error) {
	t, m := y.Rows, f.Factor.Len()
	sums, part := points.NewDense(t+1, m), points.NewDense(t+1, m)
	err := f.stream.Each(ctx, func(k compute.Operator, i0, i1 int) error {
		weighted := points.NewDense(t+1, i1-i0)
		weights := weighted.Row(t)
		if copy(weights, f.weights(i0, i1)) == 0 {
			floats.AddConst(1, weights)
		}
		for j, offset := range offsets {
			for i, target := range y.Row(j)[i0:i1] {
				weighted.Row(j)[i] = weights[i] * (target - offset)
			}
		}
		err := k.Backproject(ctx, part, nil, nil, weighted)
		floats.Add(sums.Data, part.Data)
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := f.Ranks.Sum(sums.Data); err != nil {
		return nil, err
	}
	total, err := f.Ranks.Total(f.ownWeight())
	if err != nil {
		return nil, err
	}
	f.mean = make([]float64, m)
	if f.Intercept {
		floats.ScaleTo(f.mean, 1/total, sums.Row(t))
	}
	rhs := sums.Slice(0, t, 0, m)
	if err := f.Factor.Substitute(ctx, rhs, compute.NoTrans); err != nil {
		return nil, err
	}
	if err := f.preconditioner.Substitute(ctx, rhs, compute.NoTrans); err != nil {
		return nil, err
	}
	return rhs, f.Ranks.Broadcast(rhs.Data)
}

// apply sets dst = P⁻¹·(Σ wᵢ·φᵢ·φᵢᵀ + λI)·P⁻ᵀ·src. Each rank takes its own part of
// the sum to the end, so that one collective call both adds them up and gives all the same bits.
func (f *falkon) apply(ctx context.Context, dst, src *points.Dense) error {
	w := points.Clone(src).(*points.Dense)
	if err := f.preconditioner.Substitute(ctx, w, compute.Trans); err != nil {
		return err
	}
	beta := points.Clone(w).(*points.Dense)
	if err := f.Factor.Substitute(ctx, beta, compute.Trans); err != nil {
		return err
	}
	weight := f.ownWeight()
	for t := range dst.Rows {
		floats.ScaleTo(dst.Row(t), -weight*floats.Dot(f.mean, beta.Row(t)), f.mean)
	}
	part := points.NewDense(src.Rows, src.Cols)
	err := f.stream.Each(ctx, func(k compute.Operator, i0, i1 int) error {
		err := k.Backproject(ctx, part, beta, f.weights(i0, i1), nil)
		floats.Add(dst.Data, part.Data)
		return err
	})
	if err != nil {
		return err
	}
	if err := f.Factor.Substitute(ctx, dst, compute.NoTrans); err != nil {
		return err
	}
	if f.Ranks.Rank() == 0 {
		floats.AddScaled(dst.Data, f.Lambda, w.Data)
	}
	if err := f.preconditioner.Substitute(ctx, dst, compute.NoTrans); err != nil {
		return err
	}
	return f.Ranks.Sum(dst.Data)
}
