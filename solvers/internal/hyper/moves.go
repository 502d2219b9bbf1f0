package hyper

import (
	"math"
	"slices"

	"github.com/mercer-go/mercer/internal/param"
	"github.com/mercer-go/mercer/kernels"
)

// wiggly returns a point with the shortest length scales and a moderate noise. Peaks
// of that kind are narrow and starts near them score badly, so it always gets a climb.
func (s sampler) wiggly(from []float64) start {
	point := slices.Clone(from)
	for j, v := range s.free {
		switch v.Kind {
		case param.LengthScale, param.Gamma:
			point[j] = v.from(s.quantile(j, 0))
		case param.Noise:
			point[j] = v.from(v.scale)
		}
	}
	return start{point: point}
}

// moves returns starts that differ from a point in one of at most this many variables: a term that had collapsed comes back, or a feature that was ignored.
func (s sampler) moves(from []float64, variables int) (starts []start) {
	chosen := s.random.Perm(len(s.free))
	for _, j := range chosen[:min(len(chosen), variables)] {
		for _, u := range []float64{0.1, 0.5, 0.9} {
			moved := slices.Clone(from)
			if moved[j] = s.free[j].from(s.quantile(j, u)); math.Abs(moved[j]-from[j]) > 1 {
				starts = append(starts, start{point: moved})
			}
		}
	}
	return slices.Concat(starts, s.freshTerms(from), s.swappedTerms(from))
}

// terms returns the first and the end of the variables of each term of a sum, which begin with its variance. It returns nil for one term.
func (b *Box) terms() (terms [][2]int) {
	for j, v := range b.free {
		switch {
		case v.Kind == param.Variance:
			terms = append(terms, [2]int{j, j + 1})
		case v.Kind != param.Noise && terms != nil:
			terms[len(terms)-1][1]++
		}
	}
	if len(terms) < 2 {
		return nil
	}
	return terms
}

// freshTerms returns starts in which one term of a sum is drawn anew, at about the size of the noise.
// Beside a strong trend a season can be far smaller than any first draw, and pass for noise.
func (s sampler) freshTerms(from []float64) (starts []start) {
	const draws, size = 6, 3
	if !s.FitsNoise() {
		return nil
	}
	for _, term := range s.terms() {
		for _, drawn := range s.draw(draws) {
			point := slices.Clone(from)
			copy(point[term[0]:term[1]], drawn.point[term[0]:])
			point[term[0]] = s.free[term[0]].from(size * math.Exp(from[len(from)-1]))
			starts = append(starts, start{point: point})
		}
	}
	return starts
}

// swappedTerms returns starts in which neighbouring terms exchange the variables that they have alike, so that the trend
// passes from one to the other. A periodic factor's shape then changes, to keep the size of its ripple.
func (s sampler) swappedTerms(from []float64) (starts []start) {
	terms := s.terms()
	for t := 1; t < len(terms); t++ {
		point, a, b := slices.Clone(from), terms[t-1], terms[t]
		for i, j := a[0], b[0]; i < a[1] && j < b[1] && s.free[i].Kind == s.free[j].Kind; i, j = i+1, j+1 {
			point[i], point[j] = from[j], from[i]
		}
		for _, term := range [][2]int{a, b} {
			for j := term[0]; j < term[1]; j++ {
				if _, periodic := s.free[j].Kernel.(kernels.Periodic); periodic && s.free[j].Kind == param.Shape {
					point[j] += (point[term[0]] - from[term[0]]) / 2
				}
			}
		}
		for j := range point {
			point[j] = min(max(point[j], s.Lower[j]), s.Upper[j])
		}
		starts = append(starts, start{point: point})
	}
	return starts
}
