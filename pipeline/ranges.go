package pipeline

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/datafile"
	"github.com/mercer-go/mercer/internal/points"
)

// A file of ranges for svm-scale has the line "x", then the interval that every feature is mapped
// onto, then "index low high" for each feature. Nothing is clipped, so it can standardise too.

func formatRanges(s points.Scaling) []byte {
	text := []byte("x\n-1 1\n")
	for j, center := range s.Center {
		text = fmt.Appendf(text, "%d %v %v\n", j+1, center-s.Scale[j], center+s.Scale[j])
	}
	return text
}

// parseRanges returns the scaling of at least the given number of features.
func parseRanges(text string, width int) (s points.Scaling, err error) {
	words := strings.Fields(text)
	if len(words) > 0 && words[0] == "y" {
		return s, errors.New("the ranges scale the target too: pass the data through svm-scale instead")
	}
	numbers := make([]float64, max(len(words)-1, 0))
	for i := range numbers {
		if _, err := fmt.Sscan(words[i+1], &numbers[i]); err != nil || math.IsInf(numbers[i], 0) {
			numbers[i] = math.NaN()
		}
	}
	if len(words)%3 != 0 || len(words) == 0 || words[0] != "x" || slices.ContainsFunc(numbers, math.IsNaN) || numbers[0] >= numbers[1] {
		return s, errors.New("this is not a file of ranges, as svm-scale -s writes")
	}
	// svm-scale maps a feature without a range to 0, which dividing by the largest float64 all but does.
	grow := func(width int) {
		for len(s.Scale) < width {
			s.Center, s.Scale = append(s.Center, 0), append(s.Scale, math.MaxFloat64)
		}
	}
	lower, upper := numbers[0], numbers[1]
	for line := range slices.Chunk(numbers[2:], 3) {
		index, low, high := line[0], line[1], line[2]
		if index < 1 || index > datafile.MaxColumns || index != math.Trunc(index) || low > high {
			return s, fmt.Errorf("index %v has the range %v to %v: indices must run from 1 to %d, and ranges upward", index, low, high, datafile.MaxColumns)
		}
		if grow(int(index)); low < high {
			scale := (high - low) / (upper - lower)
			s.Center[int(index)-1], s.Scale[int(index)-1] = low-lower*scale, scale
		}
	}
	grow(min(width, datafile.MaxColumns))
	return s, nil
}

// WithRanges returns a model of LIBSVM's that first scales its features, as "svm-scale -r" does with the given file.
func (m *Model) WithRanges(ranges io.Reader) (*Model, error) {
	if m.layout.format != dataset.LIBSVM || m.encoder.scales() || m.layout.reading.ZeroBased == dataset.Yes {
		return nil, badSetting("range", "ranges are for a model of LIBSVM's whose features count from 1 (--range)")
	}
	text, err := io.ReadAll(datafile.Decode(ranges))
	if err != nil {
		return nil, err
	}
	scaling, err := parseRanges(string(text), m.layout.width)
	if err != nil {
		return nil, err
	}
	scaled, l := *m, *m.layout
	l.width = len(scaling.Scale)
	scaled.layout, scaled.encoder, scaled.scale = &l, &encoder{scaling: scaling, target: m.encoder.target}, Range
	return &scaled, nil
}
