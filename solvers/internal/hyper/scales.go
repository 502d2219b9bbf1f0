package hyper

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/param"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// noiseShare is the part of the targets' variance first put down to noise.
const noiseShare = 0.1

// scales are the sizes of the data, from which hyperparameters start.
type scales struct {
	features map[int]float64 // the variance of each feature that is ever stored
	spread   float64         // their sum, or 1 where there is none
	target   float64         // the mean square of the targets, or 1
}

func measure(ctx context.Context, g *cluster.Group, x points.Set, meanSquare float64) (scales, error) {
	var (
		features map[int]float64
		total    float64
		err      error
	)
	if points.Len(x) > 0 {
		features, total, err = param.Variances(ctx, x)
	}
	if g != nil && err == nil {
		features, total, err = poolVariances(ctx, g, x, features)
	}
	return scales{features: features, spread: cmp.Or(total, 1), target: cmp.Or(meanSquare, 1)}, err
}

// poolVariances returns [param.Variances] for the points of all the ranks, given those of this one's x.
func poolVariances(ctx context.Context, g *cluster.Group, x points.Set, own map[int]float64) (variances map[int]float64, total float64, err error) {
	type part struct {
		N               float64
		Sums, Variances map[int]float64
	}
	sums := map[int]float64{}
	if err := points.Walk(ctx, x, points.Len(x), func(i int) {
		index, values := points.StoredValues(x, i)
		for j := 0; j < len(values) && len(own) > 0; j++ {
			if index != nil {
				sums[int(index[j])] += values[j]
			} else {
				sums[j] += values[j]
			}
		}
	}); err != nil {
		return nil, 0, err
	}
	parts, err := cluster.Gather(g, part{float64(points.Len(x)), sums, own})
	parts = slices.DeleteFunc(parts, func(p part) bool { return p.N == 0 })
	n, all := 0.0, map[int]float64{}
	for _, p := range parts {
		n += p.N
		for j, sum := range p.Sums {
			all[j] += sum
		}
	}
	variances = map[int]float64{}
	for _, j := range slices.Sorted(maps.Keys(all)) {
		mean, within, between := all[j]/n, 0.0, 0.0
		for _, p := range parts {
			shift := p.Sums[j]/p.N - mean
			within, between = within+p.N/n*p.Variances[j], between+p.N/n*shift*shift
		}
		if rounding := n * 0x1p-53 * mean; within == 0 && between <= rounding*rounding { // the means of equal values differ by no more
			between = 0
		}
		variances[j] = within + between
		total += variances[j]
	}
	return variances, total, err
}

// guess returns a start for p at which typical points are neither alike nor
// unrelated, or 0 to leave p its default.
func (s scales) guess(p param.Info) float64 {
	d := float64(max(len(s.features), 1))
	if p.Columns != nil {
		d, s.spread = float64(len(p.Columns)), 0
		for _, j := range p.Columns {
			s.spread += s.features[j]
		}
		s.spread = cmp.Or(s.spread, 1)
	}
	switch p.Kind {
	case param.Noise:
		return noiseShare * s.target
	case param.Variance:
		return s.target
	case param.Gamma:
		switch p.Kernel.(type) {
		case kernels.Laplacian: // ‖x − y‖₁ is about √d times ‖x − y‖
			return 1 / math.Sqrt(s.spread*d)
		case kernels.ChiSquared: // its distance follows the mean of the features, as its default does
			return 0
		}
		return 1 / s.spread
	case param.Period:
		return math.Sqrt(s.spread / d)
	case param.LengthScale:
		if p.PerFeature && s.features[p.Feature] > 0 {
			return math.Sqrt(s.features[p.Feature] * d / 2)
		}
		return math.Sqrt(s.spread / 2)
	}
	return 0
}
