package main

import (
	"fmt"
	"math"
	"slices"

	"golang.org/x/perf/benchmath"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/mercer-go/mercer/internal/tool/results"
)

// change is how a noisy quantity moved between two sets of samples.
type change struct {
	Old      finite `json:"old"` // medians
	New      finite `json:"new"`
	Ratio    finite `json:"ratio"`
	Evidence string `json:"evidence"`

	enough      bool // whether there are samples enough for any change to be significant
	significant bool
	low, high   float64 // between which the ratio lies
	// tolerated is the least value of high that counts as too noisy.
	tolerated float64
}

const (
	// pairedConfidence is high because a gate looks at many benchmarks, again and again.
	pairedConfidence = 0.99
	leastPairs       = 8 // that give an interval at that confidence
	leastSamples     = 4 // on each side, that give a Mann-Whitney test at 0.05
)

// unpairedChange compares medians, by a Mann-Whitney test. Its interval sets one side's best against the other's
// worst, which the drift of any machine makes wide, so it is too noisy only if it could hide a doubling.
func unpairedChange(before, after []float64) change {
	from, to := medianOf(before), medianOf(after)
	test := benchmath.AssumeNothing.Compare(results.Sorted(before), results.Sorted(after))
	// Two of the orders in which the samples could fall put one side wholly above the other.
	smallestP := 2 * math.Exp(-combin.LogGeneralizedBinomial(float64(test.N1+test.N2), float64(test.N1)))
	return change{Old: finite(from.Center), New: finite(to.Center), Ratio: finite(to.Center / from.Center), Evidence: test.String(),
		low: to.Lo / from.Hi, high: to.Hi / from.Lo, tolerated: 2,
		enough: min(test.N1, test.N2) >= 2 && smallestP < test.Alpha, significant: test.P < test.Alpha}
}

// medianOf returns a median with its 95% interval, or with the whole range of too few values for one.
func medianOf(values []float64) benchmath.Summary {
	s := benchmath.AssumeNothing.Summary(results.Sorted(values), 0.95)
	s.Lo, s.Hi = max(s.Lo, slices.Min(values)), min(s.Hi, slices.Max(values))
	return s
}

// pairedChange takes the median of the pairs' ratios, in which a drift in the machine's speed
// cancels. Its interval is that of the sign test, which outliers do not move.
func pairedChange(before, after []float64) change {
	ratios := make([]float64, min(len(before), len(after)))
	for i := range ratios {
		ratios[i] = after[i] / before[i]
	}
	s := benchmath.AssumeNothing.Summary(results.Sorted(ratios), pairedConfidence)
	c := change{Old: finite(results.Median(before)), New: finite(results.Median(after)), Ratio: finite(s.Center), low: s.Lo, high: s.Hi,
		Evidence: fmt.Sprintf("%d pairs", len(ratios)), enough: len(ratios) >= leastPairs && len(before) == len(after), significant: s.Lo > 1 || s.Hi < 1}
	if c.enough {
		c.Evidence = fmt.Sprintf("%+.0f%% to %+.0f%%, %s", 100*(s.Lo-1), 100*(s.Hi-1), c.Evidence)
	}
	return c
}

// settled reports whether more samples would be unlikely to move the change across a limit.
func (c change) settled(limit percentage) bool {
	return c.enough && (c.high <= limit.ratio() || c.low > limit.ratio())
}

// exceeds reports whether the change is past the limit, or else whether noise could hide that.
func (c change) exceeds(limit percentage) (surely, perhaps bool) {
	past := !(float64(c.Ratio) <= limit.ratio())
	return past && c.significant, past || c.high > max((2*limit).ratio(), c.tolerated)
}

func (c change) String() string {
	return fmt.Sprintf("%+.2f%% (%s)", 100*(c.Ratio-1), c.Evidence)
}
