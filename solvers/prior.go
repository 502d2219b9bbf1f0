package solvers

import (
	"maps"
	"math"
	"slices"

	"github.com/mercer-go/mercer/solvers/internal/hyper"
)

// Prior is a belief about a positive hyperparameter: a [LogNormalPrior] or a [GammaPrior]. A search takes it as a
// density over the hyperparameter's logarithm, so that the result does not depend on the units.
type Prior interface {
	// Times returns the same belief, for a hyperparameter that has been multiplied by a factor.
	Times(factor float64) Prior
	density() (f hyper.Prior, valid bool)
}

// LogNormalPrior pulls a hyperparameter towards Median. Sigma is the deviation of its natural logarithm.
type LogNormalPrior struct{ Median, Sigma float64 }

// Times returns the prior of factor times the hyperparameter.
func (p LogNormalPrior) Times(factor float64) Prior {
	return LogNormalPrior{factor * p.Median, p.Sigma}
}

func (p LogNormalPrior) density() (hyper.Prior, bool) {
	return func(logValue float64) (logDensity, slope float64) {
		z := (logValue - math.Log(p.Median)) / p.Sigma
		return -z * z / 2, -z / p.Sigma
	}, isPositive(p.Median) && isPositive(p.Sigma)
}

// GammaPrior pulls a hyperparameter towards Shape/Rate, more firmly from above than from below.
type GammaPrior struct{ Shape, Rate float64 }

// Times returns the prior of factor times the hyperparameter.
func (p GammaPrior) Times(factor float64) Prior { return GammaPrior{p.Shape, p.Rate / factor} }

func (p GammaPrior) density() (hyper.Prior, bool) {
	return func(logValue float64) (logDensity, slope float64) {
		ratio := math.Exp(logValue) * p.Rate / p.Shape
		return p.Shape * (math.Log(ratio) + 1 - ratio), p.Shape * (1 - ratio)
	}, isPositive(p.Shape) && isPositive(p.Rate)
}

func isPositive(v float64) bool { return v > 0 && !math.IsInf(v, 1) }

// densities validates some priors.
func densities(priors map[string]Prior) (map[string]hyper.Prior, error) {
	all := map[string]hyper.Prior{}
	for _, name := range slices.Sorted(maps.Keys(priors)) {
		valid := !isNil(priors[name])
		if valid {
			all[name], valid = priors[name].density()
		}
		if !valid {
			return nil, badSetting("prior", "the prior of %s is %+v: both of its numbers must be positive and finite", name, priors[name])
		}
	}
	return all, nil
}
