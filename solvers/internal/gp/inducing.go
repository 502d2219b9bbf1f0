package gp

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/nystrom"
)

// ErrNoNoise is the error of inducing points on observations of which one has no noise.
var ErrNoNoise = errors.New("inducing points need a positive noise")

func (o Observations) withNoise(shared float64) nystrom.Observations {
	return nystrom.Observations{X: o.X, Y: o.Y, Noise: o.Noise(shared), Store: o.Store}
}

// Variational conditions on data through the job's points, as inducing points, with a bound
// that is smooth in the hyperparameters. The caller frees the basis and the posterior's factor.
func Variational(ctx context.Context, j *job.Job, data Observations, noise float64) (*nystrom.Basis, *nystrom.Posterior, error) {
	observed := data.withNoise(noise)
	if slices.Contains(observed.Noise, 0) {
		return nil, nil, ErrNoNoise
	}
	basis, err := nystrom.NewBasis(ctx, data.Ranks, j, nystrom.SmoothJitter)
	if err != nil {
		return nil, nil, err
	}
	posterior, err := basis.Condition(ctx, observed)
	if err != nil {
		basis.Free()
		return nil, nil, err
	}
	return basis, posterior, nil
}

// Regress is Variational by the quickest route, whose bound need not be smooth. progress may be nil.
func Regress(ctx context.Context, j *job.Job, data Observations, noise float64, progress func(rows int)) (*nystrom.Basis, *nystrom.Posterior, error) {
	observed := data.withNoise(noise)
	if observed.Progress = progress; slices.Contains(observed.Noise, 0) {
		return nil, nil, ErrNoNoise
	}
	return nystrom.Regress(ctx, data.Ranks, j, observed)
}

// CandidatesEach is how many rows ChooseCenters can use for each centre.
const CandidatesEach = 16

// The variance that centres leave unexplained, in units of the noise, below which they are plenty and above which they are too few.
const plenty, tooFew = 0.01, 2

// ChooseCenters returns inducing points from among the candidates: rows of the data, in random order. It aims at the usual
// number. If it may, it stops sooner once they are plenty, and goes on up to the job's number while they are too few.
//
// A quarter are drawn evenly. Each later round fits a sample, and doubles them by draws in proportion to the squared residuals.
// On kin40k that has a tenth less error than even draws or pivoted Cholesky, which take no notice of the targets.
//
// Where ranks share the data, the candidates are numbered among all their rows, and rank 0 chooses.
func ChooseCenters(ctx context.Context, j *job.Job, data Observations, noise float64, candidates []int, usual int, mayStop bool, random *rand.Rand) (points.Set, error) {
	const fittedEach = 8 // rows of the sample, for each centre
	ascending := slices.Sorted(slices.Values(candidates))
	pool, err := data.Gather(ctx, ascending)
	if err != nil {
		return nil, err
	}
	if data.Ranks.Rank() > 0 {
		return cluster.ConcatPoints(data.Ranks, points.Slice(pool.X, 0, 0))
	}
	places := make([]int, len(candidates)) // in the pool
	for k, row := range candidates {
		places[k], _ = slices.BinarySearch(ascending, row)
	}
	chosen := nystrom.Draw(pool.Len(), (usual+3)/4, nil, random)
	for unexplained := math.Inf(1); len(chosen) < j.Data.N && (len(chosen) < usual || unexplained > tooFew); {
		sample, err := pool.Subset(ctx, slices.Sorted(slices.Values(places[:min(len(places), fittedEach*len(chosen))])))
		if err != nil {
			return nil, err
		}
		var fitted *points.Dense
		if fitted, unexplained, err = fitOn(ctx, j, points.Subset(pool.X, chosen), sample, noise, pool.X); err != nil {
			return nil, err
		}
		if mayStop && unexplained <= plenty || len(chosen) >= usual && unexplained <= tooFew {
			break
		}
		chosen = drawByResidual(chosen, min(2*len(chosen), j.Data.N), pool, fitted, noise, random)
	}
	return cluster.ConcatPoints(data.Ranks, points.Subset(pool.X, chosen))
}

// fitOn regresses data on some centres. It returns the fit at z, and the mean variance that they leave unexplained, in units of the noise.
func fitOn(ctx context.Context, j *job.Job, centers points.Set, data Observations, noise float64, z points.Set) (*points.Dense, float64, error) {
	j, err := j.Rebind(ctx, j.Binding.Kernel(), centers)
	if err != nil {
		return nil, 0, err
	}
	basis, posterior, err := Regress(ctx, j, data, noise, nil)
	if err != nil {
		return nil, 0, err
	}
	defer basis.Free()
	posterior.Factor.Free()
	fitted, err := basis.Evaluate(ctx, posterior.Coefficients, z)
	return fitted, posterior.Unexplained / float64(data.Len()), err
}

// drawByResidual extends the ascending rows to this many. To draw without replacement, it
// gives each row an exponential waiting time at the rate of its weight, and takes the soonest.
func drawByResidual(rows []int, size int, data Observations, fitted *points.Dense, noise float64, random *rand.Rand) []int {
	waits := data.Noise(noise)
	for i := range waits {
		squared := 0.0
		for t := range data.Y.Rows {
			residual := data.Y.Row(t)[i] - fitted.Row(t)[i]
			squared += residual * residual
		}
		waits[i] *= random.ExpFloat64() / squared
	}
	for _, i := range rows {
		waits[i] = -1
	}
	order := points.Range(0, len(waits))
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(waits[a], waits[b]) })
	return slices.Sorted(slices.Values(order[:size]))
}
