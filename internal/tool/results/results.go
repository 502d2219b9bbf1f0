// Package results reads, writes and summarises timings in Go's benchmark format.
package results

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"golang.org/x/perf/benchmath"
	"golang.org/x/perf/benchunit"
)

// Sample is one timing of a benchmark, or its failure to run.
type Sample struct {
	Name       string             `json:"name"`    // such as Cholesky/n=4096/precision=f64
	Backend    string             `json:"backend"` // or another library; empty for a benchmark without one
	Threads    int                `json:"threads"`
	Iterations int                `json:"iterations"`
	Seconds    float64            `json:"seconds"`           // of one iteration
	Metrics    map[string]float64 `json:"metrics"`           // by unit
	Failure    string             `json:"failure,omitempty"` // why there is no timing

	// These are known of a sample that was read.
	Package string  `json:"-"` // of a benchmark of `go test`
	Machine Machine `json:"-"`
}

// FullName returns the name as a file has it, without "Benchmark".
func (s Sample) FullName() string {
	if s.Backend == "" {
		return fmt.Sprintf("%s-%d", s.Name, s.Threads)
	}
	return fmt.Sprintf("%s/backend=%s-%d", s.Name, s.Backend, s.Threads)
}

// ID returns what tells a benchmark from every other: its full name, after its package if it has one.
func (s Sample) ID() string {
	if s.Package == "" {
		return s.FullName()
	}
	return s.Package + "." + s.FullName()
}

// Op returns the first part of the name.
func (s Sample) Op() string {
	op, _, _ := strings.Cut(s.Name, "/")
	return op
}

// Setting returns the value that the name gives a key, or "".
func (s Sample) Setting(key string) string {
	_, rest, _ := strings.Cut(s.Name, "/"+key+"=")
	value, _, _ := strings.Cut(rest, "/")
	return value
}

// Series is the samples of one benchmark. It has at least one.
type Series []Sample

// Group gathers samples by their IDs, in order of first appearance.
func Group(samples []Sample) []Series {
	var all []Series
	index := map[string]int{}
	for _, s := range samples {
		i, ok := index[s.ID()]
		if !ok {
			i, all = len(all), append(all, nil)
			index[s.ID()] = i
		}
		all[i] = append(all[i], s)
	}
	return all
}

// Seconds is the unit under which [Series.Values] has the times.
const Seconds = "sec/op"

// Values returns the values of a unit, in the order in which they were taken.
func (s Series) Values(unit string) (values []float64) {
	for _, sample := range s {
		if v, ok := sample.Metrics[unit]; ok {
			values = append(values, v)
		} else if unit == Seconds && sample.Failure == "" {
			values = append(values, sample.Seconds)
		}
	}
	return values
}

// Summary returns a sample of the median time and metrics, the largest error and the first failure.
func (s Series) Summary() Sample {
	summary := s[0]
	summary.Seconds, summary.Metrics = Median(s.Values(Seconds)), map[string]float64{}
	for _, sample := range s {
		summary.Failure = cmp.Or(summary.Failure, sample.Failure)
		for unit := range sample.Metrics {
			if _, done := summary.Metrics[unit]; !done {
				summary.Metrics[unit] = Median(s.Values(unit))
			}
		}
	}
	for _, e := range s.Values(Error) {
		summary.Metrics[Error] = math.Max(summary.Metrics[Error], e)
	}
	return summary
}

// Sorted returns a sorted copy of some values, as benchmath takes them.
func Sorted(values []float64) *benchmath.Sample {
	return benchmath.NewSample(slices.Clone(values), &benchmath.DefaultThresholds)
}

// Median returns the median of some values, or 0 of none.
func Median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return benchmath.AssumeNothing.Summary(Sorted(values), 0.95).Center
}

// Scaled writes a value with an SI prefix on its unit, such as "305.0 ms".
func Scaled(value float64, unit string) string {
	text := benchunit.Scale(value, benchunit.Decimal)
	number := strings.TrimRight(text, "TGMkmµn")
	return number + " " + text[len(number):] + unit
}
