// Package results reads, writes and summarises timings in Go's benchmark format.
package results

import (
	"fmt"
	"math"
	"strings"

	"golang.org/x/perf/benchmath"
	"golang.org/x/perf/benchunit"
)

// The units of a sample's metrics.
const (
	Flops       = "flop/s"
	Points      = "points/s"
	Error       = "relerr"
	Bytes       = "B/s"
	OfPeak      = "%peak"
	OfBandwidth = "%bandwidth"

	// A device's traffic.
	Launches    = "launches/op"
	Waits       = "waits/op"
	Allocations = "device-allocs/op"
	Uploaded    = "uploaded-B/op"
	Downloaded  = "downloaded-B/op"

	Objective  = "objective"
	Accuracy   = "accuracy"
	RMSE       = "rmse"
	Likelihood = "loglik"
	Eigenvalue = "eigenvalue"
)

// Sample is one timing of a benchmark.
type Sample struct {
	Name       string             `json:"name"`    // such as Cholesky/n=4096/precision=f64
	Backend    string             `json:"backend"` // or another library; empty for a benchmark without one
	Threads    int                `json:"threads"`
	Iterations int                `json:"iterations"`
	Seconds    float64            `json:"seconds"` // of one iteration
	Metrics    map[string]float64 `json:"metrics"` // by unit
}

// FullName returns the name as a file has it, without "Benchmark".
func (s Sample) FullName() string {
	if s.Backend == "" {
		return fmt.Sprintf("%s-%d", s.Name, s.Threads)
	}
	return fmt.Sprintf("%s/backend=%s-%d", s.Name, s.Backend, s.Threads)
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

// Group gathers samples by their full names, in order of first appearance.
func Group(samples []Sample) []Series {
	var all []Series
	index := map[string]int{}
	for _, s := range samples {
		i, ok := index[s.FullName()]
		if !ok {
			i, all = len(all), append(all, nil)
			index[s.FullName()] = i
		}
		all[i] = append(all[i], s)
	}
	return all
}

// Times returns the seconds of every sample.
func (s Series) Times() *benchmath.Sample {
	var seconds []float64
	for _, sample := range s {
		seconds = append(seconds, sample.Seconds)
	}
	return benchmath.NewSample(seconds, &benchmath.DefaultThresholds)
}

// Summary returns a sample of the median time and metrics, and the largest error.
func (s Series) Summary() Sample {
	values := map[string][]float64{}
	for _, sample := range s {
		for unit, v := range sample.Metrics {
			values[unit] = append(values[unit], v)
		}
	}
	summary := s[0]
	summary.Seconds, summary.Metrics = median(s.Times()), map[string]float64{}
	for unit, v := range values {
		summary.Metrics[unit] = median(benchmath.NewSample(v, &benchmath.DefaultThresholds))
	}
	for _, e := range values[Error] {
		summary.Metrics[Error] = math.Max(summary.Metrics[Error], e)
	}
	return summary
}

func median(s *benchmath.Sample) float64 { return benchmath.AssumeNothing.Summary(s, 0.95).Center }

// Scaled writes a value with an SI prefix on its unit, such as "305.0 ms".
func Scaled(value float64, unit string) string {
	text := benchunit.Scale(value, benchunit.Decimal)
	number := strings.TrimRight(text, "TGMkmµn")
	return number + " " + text[len(number):] + unit
}
