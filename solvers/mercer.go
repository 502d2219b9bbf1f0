package solvers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/parallel"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers/internal/eigen"
)

// Definiteness says whether a Gram matrix is positive semi-definite.
type Definiteness struct {
	// PSD is whether Smallest ≥ −Tolerance.
	PSD bool
	// Smallest is the least eigenvalue, to about six digits or to within Tolerance.
	Smallest float64
	// Tolerance is how far rounding may move an eigenvalue: 2⁻⁵²·max(n, 100) times
	// the matrix's Frobenius norm.
	Tolerance float64
}

// eigenvalueNoise returns Definiteness's Tolerance for a matrix of norm 1.
func eigenvalueNoise(n int) float64 { return 0x1p-52 * float64(max(n, 100)) }

// CheckPSD tests Mercer's condition on x: whether k's Gram matrix there is
// positive semi-definite. A failure shows that k is no inner product, and a pass
// speaks only for these points. It factors the n×n matrix, always in float64.
func CheckPSD(ctx context.Context, k kernels.Kernel, x dataset.Points, o Options) (Definiteness, error) {
	return finish(&o, func() (Definiteness, error) { return checkPSD(ctx, k, x, o) })
}

func checkPSD(ctx context.Context, k kernels.Kernel, x dataset.Points, o Options) (Definiteness, error) {
	data, err := validSet(x, unsupervised)
	if err != nil {
		return Definiteness{}, err
	}
	n := points.Len(data)
	problem := eigen.Problem{N: n, Count: 1, Random: o.random()}
	j, err := o.request().StartOn(ctx, k, data.Set, func(d job.Data) job.Task {
		task := factorTask(d, 1, 1, "checking Mercer's condition", "check a sample of them")
		task.Methods[0].Bytes += problem.Bytes()
		return task
	})
	if err != nil {
		return Definiteness{}, err
	}
	problem.Backend = j.Backend
	r, err := j.Load(ctx)
	if err != nil {
		return Definiteness{}, err
	}
	defer r.Points.Free()
	l, err := j.Backend.NewMatrix(n, n, compute.Float64)
	if err != nil {
		return Definiteness{}, err
	}
	defer l.Free()
	norm, err := frobeniusNorm(ctx, r.Points, l)
	if err != nil || norm == 0 {
		return Definiteness{PSD: err == nil}, err
	}
	shift, err := factorShifted(ctx, r.Points, l, norm)
	if err != nil {
		return Definiteness{}, err
	}

	// K's least eigenvalues crowd together, where iterations cannot tell them apart.
	// The inverse spreads them out, as its largest: μ = 1/(λ/norm + shift).
	noise := eigenvalueNoise(n)
	problem.Allowed = func(mu, _ float64) float64 { return mu * max(1e-7, mu*noise/10) }
	problem.Apply = func(ctx context.Context, dst, src *points.Dense) error {
		copy(dst.Data, src.Data)
		return compute.Modify(j.Backend, compute.Float64, dst, func(m compute.Matrix) error {
			return cmp.Or(m.Solve(ctx, l, compute.NoTrans), m.Solve(ctx, l, compute.Trans))
		})
	}
	found, err := eigen.Largest(ctx, problem)
	if err != nil {
		return Definiteness{}, err
	}
	smallest := 1/found.Values[0] - shift
	d := Definiteness{PSD: smallest >= -noise, Smallest: norm * smallest, Tolerance: norm * noise}
	if !found.Converged {
		return d, fmt.Errorf("%w: the least eigenvalue is only known to be between %g and %g", ErrNotConverged, -norm*shift, d.Smallest)
	}
	return d, nil
}

// frobeniusNorm returns that of K, and overwrites room.
func frobeniusNorm(ctx context.Context, k compute.Points, room compute.Matrix) (float64, error) {
	n, _ := k.Dims()
	squares := make([]float64, n)
	if err := cmp.Or(k.Fill(ctx, room, nil), room.SquaredNorms(squares, compute.NoTrans)); err != nil {
		return 0, err
	}
	if sum := floats.Sum(squares); sum <= math.MaxFloat64 {
		return math.Sqrt(sum), nil
	}
	return 0, compute.ErrOverflow
}

// factorShifted sets l to the Cholesky factor of K/norm + shift·I, for a shift
// within a factor of 16 of the least that has one. A shift above 1 always does.
func factorShifted(ctx context.Context, k compute.Points, l compute.Matrix, norm float64) (shift float64, err error) {
	n, _ := k.Dims()
	for shift = eigenvalueNoise(n); ; shift *= 16 {
		err := cmp.Or(k.Gram(ctx, l), l.Scale(slices.Repeat([]float64{1 / norm}, n), nil), l.AddDiagonal(slices.Repeat([]float64{shift}, n)), l.Cholesky(ctx))
		if _, failed := errors.AsType[*compute.PivotError](err); !failed || shift > 2 {
			return shift, err
		}
	}
}

// FeatureMap returns Φ = U·Λ^½, where gram = U·Λ·Uᵀ. Row i is a vector for point i,
// and the rows' inner products are gram's entries: Mercer's theorem on finite data.
// There is a column for each eigenvalue above rounding error, largest first, and
// at least one. A matrix that is not positive semi-definite is an error.
//
// It takes O(n³) time. For the leading columns of a large matrix, use [PCA].
func FeatureMap(ctx context.Context, gram mat.Symmetric) (*mat.Dense, error) {
	if dense, ok := gram.(*mat.SymDense); gram == nil || ok && dense == nil || gram.SymmetricDim() == 0 {
		return nil, errors.New("the matrix is nil or empty")
	}
	const copies = 5 // two of them are the rotations
	n := gram.SymmetricDim()
	if err := (job.Request{}).Require(fmt.Sprintf("the feature map of %d points", n), 8*copies*float64(n)*float64(n), "use PCA for its leading columns"); err != nil {
		return nil, err
	}
	if err := checkFinite(ctx, gram); err != nil {
		return nil, err
	}
	values, vectors, err := eigen.All(ctx, parallel.NewTeam(0), gram)
	if err != nil {
		return nil, err
	}
	noise := eigenvalueNoise(n) * floats.Norm(values, 2)
	if !(noise <= math.MaxFloat64) {
		return nil, compute.ErrOverflow
	}
	if least := values[n-1]; least < -noise {
		return nil, fmt.Errorf("the matrix has the eigenvalue %.6g, so it is not positive semi-definite and has no feature map", least)
	}
	rank := 1
	for rank < n && values[rank] > noise {
		rank++
	}
	for t, value := range values[:rank] {
		floats.Scale(eigen.Orientation(vectors.Row(t))*math.Sqrt(value), vectors.Row(t))
	}
	return columns(vectors.Slice(0, rank, 0, n)), nil
}

// checkFinite reads the upper triangle, which is the one that gonum stores.
func checkFinite(ctx context.Context, a mat.Symmetric) error {
	for i, n := 0, a.SymmetricDim(); i < n && ctx.Err() == nil; i++ {
		for j := i; j < n; j++ {
			if v := a.At(i, j); !(math.Abs(v) <= math.MaxFloat64) {
				return fmt.Errorf("entry (%d,%d) is %v: the matrix must be finite", i, j, v)
			}
		}
	}
	return ctx.Err()
}
