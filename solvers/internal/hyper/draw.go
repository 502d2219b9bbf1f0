package hyper

import (
	"math"
	"math/rand/v2"

	"github.com/mercer-go/mercer/internal/param"
	"github.com/mercer-go/mercer/kernels"
)

// The ranges over which starts are spread, as multiples of the data's scale.
const (
	// usualShortest gives way to the distance between neighbours, where that is known and shorter.
	usualShortest, longest      = 0.3, 5
	leastVariance, mostVariance = 5e-4, 3
	leastNoise, mostNoise       = 3e-3, 10
	// featureSpread is the deviation between the logarithms of one kernel's length scales.
	featureSpread = 1.3
)

// sampler draws starting points that suit some data.
type sampler struct {
	*Box
	survey
	random *rand.Rand
}

// draw returns n starts that cover the ranges evenly. The length scales of one kernel move together, each with a little of its own.
func (s sampler) draw(n int) []start {
	starts := make([]start, n)
	for i := range starts {
		starts[i].point = make([]float64, len(s.free))
	}
	// The first variable that is not a variance takes even steps. The others turn by irrational
	// angles, as in Kronecker's sequence, so that every pair of them covers its square.
	turns, stepped := []float64{math.Phi, math.Sqrt2, math.Sqrt(3), math.Sqrt(7), math.Sqrt(11), math.Sqrt(13), math.Sqrt(19), math.Sqrt(23)}, false
	var turn, phase float64
	for j, v := range s.free {
		switch {
		case s.follows(j):
		case !stepped && v.Kind != param.Variance:
			turn, phase, stepped = 1/float64(n), s.random.Float64()/float64(n), true
		case len(s.amplitudes) > 0 && j == s.amplitudes[0]: // which the others are relative to
			turn, phase = 0, 0.8
		case len(turns) > 0:
			turn, phase, turns = turns[0], s.random.Float64(), turns[1:]
		default:
			turn, phase = s.random.Float64(), s.random.Float64()
		}
		for i := range starts {
			value := s.quantile(j, math.Mod(phase+float64(i)*turn, 1))
			if s.follows(j) || s.follows(j+1) {
				value *= math.Exp(featureSpread * s.random.NormFloat64())
			}
			starts[i].point[j] = v.from(value)
		}
	}
	return starts
}

// follows reports whether variable j is a length scale of the same kernel as the one before.
func (b *Box) follows(j int) bool {
	return 0 < j && j < len(b.free) && b.free[j].PerFeature && b.free[j-1].PerFeature && b.free[j].Owner == b.free[j-1].Owner
}

// quantile returns the value of variable j that lies a share u of the way through its range.
func (s sampler) quantile(j int, u float64) float64 {
	v := s.free[j]
	between := func(least, most float64) float64 {
		// Where bounds cut into the range, it is spread over what they leave, or over them if that is nothing.
		least, most = v.clamp(least*v.scale), v.clamp(most*v.scale)
		if least == most {
			least, most = v.clamp(least/100), v.clamp(most*100)
		}
		return least * math.Pow(most/least, u)
	}
	switch v.Kind {
	case param.LengthScale:
		return between(s.shortest[j], longest)
	case param.Gamma:
		power := -2.0 // of the length that γ stands for
		if _, ok := v.Kernel.(kernels.Laplacian); ok {
			power = -1
		}
		return between(math.Pow(s.shortest[j], power), math.Pow(longest, power))
	case param.Variance:
		return between(leastVariance, mostVariance)
	case param.Noise:
		return between(leastNoise, mostNoise)
	case param.Period:
		const found = 0.8 // of the starts: the rest keep the period given
		if u >= found {
			return v.Value
		}
		if periods := s.periods[j]; periods != nil { // the likeliest most often
			return periods[int(u*u/(found*found)*float64(len(periods)))]
		}
		return between(0.03, 10)
	case param.Offset:
		return v.Value + 2*u
	}
	return between(0.3, 3)
}
