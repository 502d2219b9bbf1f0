package hyper

import (
	"cmp"
	"context"
	"math"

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

func measure(ctx context.Context, x points.Set, meanSquare float64) (scales, error) {
	features, total, err := param.Variances(ctx, x)
	return scales{features: features, spread: cmp.Or(total, 1), target: cmp.Or(meanSquare, 1)}, err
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
