package gp

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/ridge"
)

// Mode is Laplace's approximation to the posterior of f, given signs y with p(y | f) = σ(y·f).
//
// A Newton step towards the mode is a regression. With the curvature W = σ(f)·σ(−f) and the slope
// g of log p(y | f), its targets are f + g/W and its noise is 1/W. The regression at the mode
// is the approximate posterior (Rasmussen and Williams 2006, section 3.4).
type Mode struct {
	Coefficients []float64 // of the mean, on the job's points
	Noise        []float64 // 1/W
	// Factor is that of K + Noise or, on inducing points, of B. The caller frees it.
	Factor *ridge.Factor
	// Jitter is what inducing points had added to their Gram matrix.
	Jitter        float64
	LogLikelihood float64
	Iterations    int
	Converged     bool

	f []float64 // the mean at each observation
	// dual is the Gram matrix of the job's points times the coefficients.
	dual []float64
}

const (
	// leastCurvature keeps the noise finite. A smaller one would have no effect beside any kernel's values.
	leastCurvature = 1e-14
	newtonSteps    = 100
	// roundingMove is the move of f below which only rounding can stop Newton's steps from shrinking.
	roundingMove = 1e-3
)

// regression fits targets with this noise, and returns a Mode whose LogLikelihood is just −½·log|B|.
type regression func(targets, noise []float64) (Mode, error)

// findMode takes Newton steps from a start, until one moves f by less than the tolerance.
func findMode(signs []float64, at Mode, tolerance float64, regress regression) (Mode, error) {
	targets, lastMove := make([]float64, len(signs)), math.Inf(1)
	for step := 1; ; step++ {
		noise := make([]float64, len(signs))
		for i, f := range at.f {
			noise[i] = 1 / max(sigmoid(f)*sigmoid(-f), leastCurvature)
			targets[i] = f + signs[i]*sigmoid(-signs[i]*f)*noise[i]
		}
		next, err := regress(targets, noise)
		if err != nil {
			return Mode{}, err
		}
		move := floats.Distance(next.f, at.f, math.Inf(1))
		next.Converged = move <= tolerance || move <= roundingMove && move > lastMove/2
		if next.Converged || step == newtonSteps {
			next.Noise, next.Iterations = noise, step
			next.LogLikelihood += next.logPosterior(signs)
			return next, nil
		}
		next.Factor.Free()
		if math.IsNaN(move) || math.IsInf(move, 0) {
			return Mode{}, compute.ErrOverflow
		}
		// Far from the mode, a whole step can overshoot.
		for before, length := at.logPosterior(signs), move; length > roundingMove && next.logPosterior(signs) < before; length /= 2 {
			halfway(next.Coefficients, at.Coefficients)
			halfway(next.f, at.f)
			halfway(next.dual, at.dual)
		}
		at, lastMove = next, move
	}
}

func halfway(dst, other []float64) {
	floats.Add(dst, other)
	floats.Scale(0.5, dst)
}

// logPosterior returns log p(y | f) − ½‖f‖², in the kernel's norm.
func (m Mode) logPosterior(signs []float64) float64 {
	sum := -floats.Dot(m.Coefficients, m.dual) / 2
	for i, f := range m.f {
		margin := signs[i] * f
		sum += min(margin, 0) - math.Log1p(math.Exp(-math.Abs(margin)))
	}
	return sum
}

func sigmoid(f float64) float64 { return 1 / (1 + math.Exp(-f)) }

// origin returns f = 0, with m coefficients and n observations.
func origin(m, n int) Mode {
	return Mode{Coefficients: make([]float64, m), f: make([]float64, n), dual: make([]float64, m)}
}

// ExactMode finds the mode on a system's points, whose shift it sets. It starts from the coefficients
// of an earlier mode, if they are given and are better than none.
func ExactMode(ctx context.Context, system *ridge.System, signs, earlier []float64, tolerance float64) (Mode, error) {
	k, err := system.Points(ctx, compute.Float64)
	if err != nil {
		return Mode{}, err
	}
	withMean := func(coefficients []float64) (Mode, error) {
		m := Mode{Coefficients: coefficients, f: make([]float64, len(signs))}
		err := k.Apply(ctx, points.RowVector(m.f), points.RowVector(coefficients))
		m.dual = slices.Clone(m.f)
		return m, err
	}
	start := origin(len(signs), len(signs))
	if earlier != nil {
		warm, err := withMean(earlier)
		if err != nil {
			return Mode{}, err
		}
		if warm.logPosterior(signs) > start.logPosterior(signs) {
			start = warm
		}
	}
	return findMode(signs, start, tolerance, func(targets, noise []float64) (Mode, error) {
		system.Shift = noise
		factor, alpha, err := solve(ctx, system, points.RowVector(targets))
		if err != nil {
			return Mode{}, err
		}
		m, err := withMean(alpha.Data)
		if err != nil {
			factor.Free()
			return Mode{}, err
		}
		m.Factor, m.LogLikelihood = factor, -factor.LogDet/2 // B is K + noise with the noise divided out
		for _, v := range noise {
			m.LogLikelihood += math.Log(v) / 2
		}
		return m, nil
	})
}

// InducingMode finds the mode in the span of a job's points, given signs at the points x. Each step is a pass over those.
func InducingMode(ctx context.Context, j *job.Job, x points.Set, signs []float64, tolerance float64) (Mode, error) {
	return findMode(signs, origin(j.Data.N, len(signs)), tolerance, func(targets, noise []float64) (Mode, error) {
		basis, posterior, err := Regress(ctx, j, Observations{X: x, Y: points.RowVector(targets), OwnNoise: noise}, 0, nil)
		if err != nil {
			return Mode{}, err
		}
		defer basis.Free()
		m := Mode{
			Coefficients: posterior.Coefficients.Data, dual: make([]float64, j.Data.N),
			Factor: posterior.Factor, Jitter: basis.Factor.Jitter, LogLikelihood: -posterior.Factor.LogDet / 2,
		}
		f, err := basis.Evaluate(ctx, posterior.Coefficients, x)
		if err = cmp.Or(err, basis.Points.Apply(ctx, points.RowVector(m.dual), posterior.Coefficients)); err != nil {
			m.Factor.Free()
			return Mode{}, err
		}
		m.f = f.Data
		floats.AddScaled(m.dual, m.Jitter, m.Coefficients)
		return m, nil
	})
}

// Probability returns the mean of σ(f) for a normal f, by the trapezoid rule, which converges geometrically
// on smooth functions of the whole line. It sums over f or over a logistic variable, whichever is narrower.
func Probability(mean, std float64) (p float64) {
	const step, normalReach, logisticReach = 0.5, 9.0, 40.0
	if mean > 0 { // the smaller side keeps its digits
		return 1 - Probability(-mean, std)
	}
	if std <= 1 {
		for t := -normalReach; t <= normalReach; t += step {
			p += sigmoid(mean+std*t) * math.Exp(-t*t/2)
		}
		return p * step / math.Sqrt(2*math.Pi)
	}
	for l := -logisticReach; l <= logisticReach; l += step {
		p += math.Erfc((l-mean)/std/math.Sqrt2) / (2 + 2*math.Cosh(l))
	}
	return p * step / 2
}
