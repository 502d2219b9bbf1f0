package hyper

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/mercer-go/mercer/internal/param"
)

// faults describes the variables that are at a bound, and the variances that might as well be, at a point
// of this log likelihood. It gives no numbers, since a caller may have changed the units.
func (r *searcher) faults(ctx context.Context, point []float64, value float64) ([]string, error) {
	const (
		touching = 1e-3 // in a logarithm
		slight   = 1e-3 // of the data's scale: only so small a variance is worth an evaluation
		noLoss   = 0.01 // in the log likelihood
	)
	b := r.Box
	var lower, upper, unused, idle []string
	for j, v := range b.free {
		switch {
		case b.Lower[j] == b.Upper[j], v.restsAtBound && (v.Kind != param.Variance || point[j] >= b.Upper[j]-touching):
		case point[j] >= b.Upper[j]-touching && v.PerFeature && !v.bounded:
			unused = append(unused, v.Name)
		case point[j] >= b.Upper[j]-touching:
			upper = append(upper, v.Name)
		case point[j] <= b.Lower[j]+touching:
			lower = append(lower, v.Name)
		case v.Kind == param.Variance && !v.bounded && math.Exp(point[j]) < slight*v.scale:
			without := slices.Clone(point)
			without[j] = b.Lower[j]
			score, err := r.score(ctx, without)
			if err != nil {
				return nil, err
			}
			if score.Value > value-noLoss {
				idle = append(idle, v.Name)
			}
		}
	}
	var faults []string
	add := func(names []string, what string) {
		if names != nil {
			faults = append(faults, strings.Join(names, ", ")+what)
		}
	}
	add(lower, " ended at the lower bound")
	add(upper, " ended at the upper bound")
	add(unused, " ended at the upper bound, where a feature has no effect")
	add(idle, " ended so near 0 that the term explains nothing")
	return faults, nil
}
