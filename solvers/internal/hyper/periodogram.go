package hyper

import (
	"cmp"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer-go/mercer/internal/points"
)

// periods returns the few likeliest periods of the values y at the times t, best first. They are the peaks of
// Schuster's periodogram, which needs no even spacing, and the multiples of the first, which may be an overtone.
func periods(t, y []float64) []float64 {
	const (
		perPeak = 8 // frequencies across the width of a peak
		peaks   = 3
	)
	times := slices.Compact(slices.Sorted(slices.Values(t)))
	if len(times) < 4 {
		return nil
	}
	span, gaps := times[len(times)-1]-times[0], floats.SubTo(make([]float64, len(times)-1), times[1:], times[:len(times)-1])
	slices.Sort(gaps)
	cycles := min(span/gaps[len(gaps)/2]/2, 4*float64(len(times))) // at the highest frequency that the spacing shows
	sums := make([]complex128, int(perPeak*cycles)+2)
	intercept, slope := stat.LinearRegression(t, y, nil, false)
	for i, time := range t {
		term, turn := complex(y[i]-intercept-slope*time, 0), cmplx.Rect(1, 2*math.Pi*(time-times[0])/span/perPeak)
		for k := range sums {
			sums[k] += term
			term *= turn
		}
	}
	// What a line leaves of a trend fills the low frequencies, so each power is weighted by its frequency.
	power := func(k int) float64 { return cmplx.Abs(sums[k]) * math.Sqrt(float64(k)) }
	tops := slices.DeleteFunc(points.Range(min(perPeak, len(sums)-1), len(sums)-1), func(k int) bool { return power(k) <= power(k-1) || power(k) < power(k+1) })
	slices.SortStableFunc(tops, func(a, b int) int { return cmp.Compare(power(b), power(a)) })
	var found []float64
	for _, k := range tops[:min(len(tops), peaks)] {
		below, top, above := power(k-1), power(k), power(k+1)
		found = append(found, span*perPeak/(float64(k)+(above-below)/(4*top-2*above-2*below))) // the top of a parabola
	}
	if found != nil {
		found = append(found, 2*found[0], 3*found[0])
	}
	return found
}
