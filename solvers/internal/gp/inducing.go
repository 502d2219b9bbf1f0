package gp

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/nystrom"
)

// ErrNoNoise is the error of inducing points on observations of which one has no noise.
var ErrNoNoise = errors.New("inducing points need a positive noise")

func (o Observations) withNoise(shared float64) nystrom.Observations {
	return nystrom.Observations{X: o.X, Y: o.Y, Noise: o.Noise(shared)}
}

// Variational conditions on data through the job's points, as inducing points, with a bound
// that is smooth in the hyperparameters. The caller frees the basis and the posterior's factor.
func Variational(ctx context.Context, j *job.Job, data Observations, noise float64) (*nystrom.Basis, *nystrom.Posterior, error) {
	observed := data.withNoise(noise)
	if slices.Min(observed.Noise) == 0 {
		return nil, nil, ErrNoNoise
	}
	basis, err := nystrom.NewBasis(ctx, j, nystrom.SmoothJitter)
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
	if observed.Progress = progress; slices.Min(observed.Noise) == 0 {
		return nil, nil, ErrNoNoise
	}
	return nystrom.Regress(ctx, j, observed)
}

// CandidatesEach is how many rows ChooseCenters can use for each centre.
const CandidatesEach = 16

// ChooseCenters returns as many inducing points as the job has, from among the candidates: rows of the data, in random order.
// If it may, it stops at fewer once they explain nearly all of the kernel.
//
// A quarter are drawn evenly. Two more rounds then each fit a sample, and draw in proportion to the squared residuals.
// On kin40k that has a tenth less error than even draws or pivoted Cholesky, which take no notice of the targets.
func ChooseCenters(ctx context.Context, j *job.Job, data Observations, noise float64, candidates []int, mayStop bool, random *rand.Rand) (points.Set, error) {
	const (
		fittedEach = 4    // rows of the sample, for each centre
		enough     = 0.01 // of the noise: the variance that centres may leave unexplained
	)
	m := j.Data.N
	pool, err := data.Subset(ctx, slices.Sorted(slices.Values(candidates)))
	if err != nil {
		return nil, err
	}
	sample, err := data.Subset(ctx, slices.Sorted(slices.Values(candidates[:min(len(candidates), fittedEach*m)])))
	if err != nil {
		return nil, err
	}
	chosen := nystrom.Draw(pool.Len(), max(m/4, 1), nil, random)
	for _, size := range []int{m / 2, m} {
		if size <= len(chosen) {
			continue
		}
		fitted, unexplained, err := fitOn(ctx, j, points.Subset(pool.X, chosen), sample, noise, pool.X)
		if err != nil {
			return nil, err
		}
		if mayStop && unexplained <= enough {
			break
		}
		chosen = drawByResidual(chosen, size, pool, fitted, noise, random)
	}
	return points.Subset(pool.X, chosen), nil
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
