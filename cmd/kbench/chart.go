package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"golang.org/x/perf/benchunit"
)

// The plotting area within the template's 480×300 picture.
const left, right, top, bottom = 64, 464, 12, 256

// chart is a plot on two logarithmic axes, in the picture's coordinates.
type chart struct {
	Title, XName, YName string
	XTicks, YTicks      []tick
	Marks               []mark
	Lines               []line
}

type tick struct {
	At    float64
	Label string
}

type mark struct {
	X, Y   float64
	Label  string
	Colour int
	Hollow bool
	line   string // marks that share it, if it is not empty, are joined
}

type line struct {
	Points string
	Colour int
	Dashed bool
}

func (m mark) at(x, y float64, value, line string) mark {
	m.X, m.Y, m.Label, m.line = x, y, m.Label+": "+value, line
	return m
}

// newChart returns nil if no mark can be drawn.
func newChart(title, xName, yName string, xLabel, yLabel func(float64) string, marks []mark) *chart {
	drawable := func(v float64) bool { return 1e-100 < v && v < 1e100 }
	marks = slices.DeleteFunc(marks, func(m mark) bool { return !drawable(m.X) || !drawable(m.Y) })
	if len(marks) == 0 {
		return nil
	}
	slices.SortStableFunc(marks, func(a, b mark) int { return cmp.Compare(a.X, b.X) })
	c := &chart{Title: title, XName: xName, YName: yName, Marks: marks}
	c.XTicks = place(marks, func(m *mark) *float64 { return &m.X }, left, right, xLabel)
	c.YTicks = place(marks, func(m *mark) *float64 { return &m.Y }, bottom, top, yLabel)
	index := map[string]int{}
	for _, m := range marks {
		if m.line == "" {
			continue
		}
		if _, ok := index[m.line]; !ok {
			index[m.line], c.Lines = len(c.Lines), append(c.Lines, line{Colour: m.Colour, Dashed: m.Hollow})
		}
		c.Lines[index[m.line]].Points += fmt.Sprintf("%v,%v ", m.X, m.Y)
	}
	return c
}

// place maps one coordinate of the marks onto the span from start to end, and returns its ticks.
func place(marks []mark, coordinate func(*mark) *float64, start, end float64, label func(float64) string) []tick {
	low, high := math.Inf(1), math.Inf(-1)
	for i := range marks {
		v := math.Log10(*coordinate(&marks[i]))
		low, high = min(low, v), max(high, v)
	}
	margin := max(0.06*(high-low), (1-(high-low))/2) // at least a decade is shown
	low, high = low-margin, high+margin
	position := func(v float64) float64 { return math.Round(start + (end-start)*(math.Log10(v)-low)/(high-low)) }
	for i := range marks {
		*coordinate(&marks[i]) = position(*coordinate(&marks[i]))
	}

	const mostTicks = 8
	multiples := []float64{1}
	if 3*(high-low) <= mostTicks {
		multiples = []float64{1, 2, 5}
	}
	var ticks []tick
	for decade := math.Floor(low); decade <= high; decade += math.Ceil((high - low) / mostTicks) {
		for _, multiple := range multiples {
			if v := multiple * math.Pow(10, decade); low <= math.Log10(v) && math.Log10(v) <= high {
				ticks = append(ticks, tick{position(v), label(v)})
			}
		}
	}
	return ticks
}

// prefixed writes a tick's value as 20G or 500µ.
func prefixed(v float64) string {
	return strings.NewReplacer(".000", "", ".00", "", ".0", "").Replace(benchunit.Scale(v, benchunit.Decimal))
}

func scientific(v float64) string { return fmt.Sprintf("%.0e", v) }

func plain(v float64) string { return fmt.Sprintf("%.4g", v) }
