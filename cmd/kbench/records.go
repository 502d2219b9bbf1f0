package main

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/perf/benchmath"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/internal/memory"
	"github.com/mercer-go/mercer/internal/tool/results"
	"github.com/mercer-go/mercer/internal/tool/workload"
)

// record is the summary of one benchmark, as the table, the JSON and the report show it.
type record struct {
	results.Sample
	Samples []float64       `json:"samples"`           // seconds, ascending
	Speedup float64         `json:"speedup,omitempty"` // over the generic backend
	Scaling float64         `json:"scaling,omitempty"` // the gain over the fewest threads, where several numbers of them ran
	Passed  bool            `json:"passed"`
	Origin  *results.Origin `json:"origin,omitempty"`
}

func records(all []results.Series) []record {
	generic := map[string]float64{}
	records := make([]record, len(all))
	for i, series := range all {
		s := series.Summary()
		records[i] = record{Sample: s, Samples: results.Sorted(series.Values(results.Seconds)).Values, Passed: workload.Verdict(s) == nil}
		maps.DeleteFunc(s.Metrics, func(_ string, v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) })
		generic[s.ID()] = s.Seconds
	}
	for i, r := range records {
		r.Backend = string(accel.Generic)
		records[i].Speedup = gain(generic[r.ID()], r.Seconds)
	}
	sweeps := map[[3]string][]*record{}
	for i, r := range records {
		key := [3]string{r.Package, r.Name, r.Backend}
		sweeps[key] = append(sweeps[key], &records[i])
	}
	for _, sweep := range sweeps {
		fewest := slices.MinFunc(sweep, func(a, b *record) int { return a.Threads - b.Threads })
		for i := 0; i < len(sweep) && len(sweep) > 1; i++ {
			sweep[i].Scaling = gain(fewest.Seconds, sweep[i].Seconds)
		}
	}
	return records
}

// gain returns the ratio of two times, or 0 if either is missing.
func gain(from, to float64) float64 {
	if to == 0 {
		return 0
	}
	return from / to
}

func severalThreads(all []record) bool {
	return slices.ContainsFunc(all, func(r record) bool { return r.Threads != all[0].Threads })
}

// Time returns the median, with its 95% confidence interval if there are samples enough for one.
func (r record) Time() string {
	if len(r.Samples) == 0 {
		return "-"
	}
	time := results.Scaled(r.Seconds, "s")
	summary := benchmath.AssumeNothing.Summary(results.Sorted(r.Samples), 0.95)
	if len(summary.Warnings) > 0 {
		return time
	}
	return time + " ± " + summary.PctRangeString()
}

// rate returns the throughput and its unit, which is empty if there is none.
func (r record) rate() (float64, string) {
	for _, unit := range []string{results.Flops, results.Points} {
		if v, ok := r.Metrics[unit]; ok {
			return v, unit
		}
	}
	return 0, ""
}

func (r record) Throughput() string {
	if v, unit := r.rate(); unit != "" {
		return results.Scaled(v, unit)
	}
	return "-"
}

// share returns the percentage reached of the nearer of the machine's limits, and which that is.
func (r record) share() (percent float64, limit string) {
	peak, bandwidth := r.Metrics[results.OfPeak], r.Metrics[results.OfBandwidth]
	if bandwidth > peak {
		return bandwidth, "memory"
	}
	return peak, "FMA"
}

func (r record) Share() string {
	if percent, limit := r.share(); percent > 0 {
		return fmt.Sprintf("%.0f%% %s", percent, limit)
	}
	return "-"
}

// size returns a metric that is a number of bytes.
func (r record) size(unit string) string {
	if bytes, ok := r.Metrics[unit]; ok {
		return memory.Format(bytes)
	}
	return "-"
}

// traffic returns the cells for the share of the time spent communicating, the messages and their bytes.
func (r record) traffic() []string {
	share, ok := r.Metrics[results.Communicating]
	if !ok {
		return []string{"-", "-", "-"}
	}
	return []string{fmt.Sprintf("%.1f%%", share), fmt.Sprintf("%.0f", r.Metrics[results.Messages]), r.size(results.Received)}
}

func (r record) Gain() string { return times(r.Speedup) }

func times(ratio float64) string {
	if ratio == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f×", ratio)
}

func (r record) Accuracy() string {
	if r.Failure != "" {
		return "FAIL: did not run"
	}
	text := "-"
	if e, ok := r.Metrics[results.Error]; ok {
		text = fmt.Sprintf("%.1e", e)
	}
	if !r.Passed {
		text += " FAIL"
	}
	return text
}

func writeTable(w io.Writer, records []record) error {
	table := newTable(w)
	swept := severalThreads(records)
	onRanks := slices.ContainsFunc(records, func(r record) bool { return r.Setting("ranks") != "" })
	writeRow := func(name, backend, threads, scaling, time string, traffic []string, rest ...string) {
		cells := []string{name, backend}
		if swept {
			cells = append(cells, threads, scaling)
		}
		if cells = append(cells, time); onRanks {
			cells = append(cells, traffic...)
		}
		fmt.Fprintln(table, strings.Join(append(cells, rest...), "\t"))
	}
	writeRow("workload", "backend", "threads", "scaling", "time", []string{"communicating", "messages", "received"},
		"throughput", "of peak", "speed-up", "allocated", "peak memory", "error")
	for i, r := range records {
		name := strings.NewReplacer("/precision=", " ", "/", " ").Replace(r.Name)
		if i > 0 && r.Name == records[i-1].Name {
			name = ""
		}
		writeRow(name, r.Backend, strconv.Itoa(r.Threads), times(r.Scaling), r.Time(), r.traffic(), r.Throughput(), r.Share(), r.Gain(),
			r.size(results.Allocated), r.size(results.PeakResident), r.Accuracy())
	}
	return table.Flush()
}
