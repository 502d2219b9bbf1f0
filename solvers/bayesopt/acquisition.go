package bayesopt

import (
	"cmp"
	"math"
)

// Acquisition says how much a trial is worth: [LogEI] or [UCB]. Both are written for an objective that is to be small.
// For one that is to be large, negate the mean and the best value.
type Acquisition interface {
	// At returns the worth of a point where the objective has this posterior mean and
	// deviation, with its derivatives by those. best is the least value so far.
	At(mean, std, best float64) (worth, byMean, byStd float64)
	acquisition()
}

// LogEI is the logarithm of the expected improvement on the best value. The improvement itself
// underflows over most of a box, and leaves no slope to follow (Ament et al. 2023).
type LogEI struct{}

func (LogEI) acquisition() {}

// At returns log(std·h(z)), where z = (best − mean)/std and h(z) = φ(z) + z·Φ(z).
func (LogEI) At(mean, std, best float64) (worth, byMean, byStd float64) {
	if std <= 0 {
		if mean >= best {
			return math.Inf(-1), 0, 0
		}
		return math.Log(best - mean), -1 / (best - mean), 0
	}
	z := (best - mean) / std
	logDensity := -z*z/2 - math.Log(2*math.Pi)/2
	const tail = -4 // below which the two terms of h cancel
	if z > tail {
		density, below := math.Exp(logDensity), math.Erfc(-z/math.Sqrt2)/2
		h := density + z*below
		return math.Log(std * h), -below / h / std, density / h / std
	}
	// Laplace's continued fraction is Φ/φ = 1/(−z + r), where r = 1/(−z + 2/(−z + 3/…)). Then h/φ = r/(−z + r).
	const terms = 40
	r := 0.0
	for k := terms; k > 0; k-- {
		r = float64(k) / (r - z)
	}
	return math.Log(std) + logDensity + math.Log(r/(r-z)), -1 / r / std, (r - z) / r / std
}

// UCB is the upper confidence bound on the negated objective: −mean + Deviations·std.
type UCB struct {
	Deviations float64 // 2 by default; more explores more
}

func (UCB) acquisition() {}

// At returns the bound, which takes no notice of best.
func (u UCB) At(mean, std, _ float64) (worth, byMean, byStd float64) {
	deviations := cmp.Or(u.Deviations, 2)
	return deviations*std - mean, -1, deviations
}
