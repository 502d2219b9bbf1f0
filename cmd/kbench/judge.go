package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mercer-go/mercer/internal/tool/results"
	"github.com/mercer-go/mercer/internal/tool/workload"
)

// limitFlags are what compare and gate share of what passes.
type limitFlags struct {
	MemoryOver percentage `default:"10%" help:"The largest growth in allocation or peak memory that passes."`
	Ignore     []string   `enum:"time,memory,error,answer,machine,removed,baseline" placeholder:"KIND" help:"Report these faults, but let them pass: ${enum}."`
}

// percentage is a flag such as 5%. The sign is required, since 0.05 could mean two things.
type percentage float64

func (p *percentage) UnmarshalText(text []byte) error {
	number, hasSign := strings.CutSuffix(string(text), "%")
	v, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err != nil || !hasSign || !(v >= 0) || math.IsInf(v, 0) {
		return fmt.Errorf("%q is not a percentage such as 5%%", text)
	}
	*p = percentage(v)
	return nil
}

func (p percentage) ratio() float64 { return 1 + float64(p)/100 }

// errorGrowth is the factor by which a relative error may grow. Another order of summation stays within it.
const errorGrowth = 10

// answers are the shares by which each may move. The first three are optima, which a solver's tolerance
// moves to second order. It moves a score to first order, and can turn a query or two in a thousand.
var answers = []struct {
	unit  string
	share float64
}{
	{results.Dual, 1e-4}, {results.Objective, 1e-4}, {results.Eigenvalue, 1e-4},
	{results.NLL, 1e-6}, {results.RMSE, 1e-3}, {results.Accuracy, 2e-3},
}

// judge decides whether a benchmark's new samples pass.
type judge struct {
	limitFlags
	timeOver percentage
	paired   bool
}

// verdict is what became of one benchmark.
type verdict struct {
	Name    string            `json:"name"`
	Status  string            `json:"status"` // ok, added, removed or failed
	Changes map[string]change `json:"changes,omitempty"`
	Faults  []fault           `json:"faults,omitempty"`

	before, after results.Series // nil on the side that lacks it
	unsettled     bool           // whether more samples could change the verdict
}

type fault struct {
	Kind    string `json:"kind"` // as --ignore names it, or "failure", which cannot be ignored
	Message string `json:"message"`
	Ignored bool   `json:"ignored,omitempty"`
}

func (v *verdict) addFault(kind, format string, args ...any) {
	v.Faults = append(v.Faults, fault{Kind: kind, Message: fmt.Sprintf(format, args...)})
}

func (j judge) decide(v *verdict) {
	v.Status, v.Changes = "ok", map[string]change{}
	switch {
	case v.before == nil:
		v.Status = "added"
	case v.after == nil:
		v.Status = "removed"
		v.addFault("removed", "removed")
	}
	isNew, isOld := v.checked(v.after, "failure", "the new"), v.checked(v.before, "baseline", "the old")
	if isNew && isOld {
		v.sameMachine()
		j.weighTime(v)
		j.weighMemory(v)
		v.sameAccuracy()
	}
	for i, f := range v.Faults {
		if v.Faults[i].Ignored = slices.Contains(j.Ignore, f.Kind); !v.Faults[i].Ignored {
			v.Status = "failed"
		}
	}
}

// checked reports whether a side has samples, and they are of right results.
func (v *verdict) checked(s results.Series, kind, side string) bool {
	if s == nil {
		return false
	}
	summary := s.Summary()
	switch {
	case summary.Failure != "":
		v.addFault(kind, "%s one did not run: %s", side, summary.Failure)
	case workload.Verdict(summary) != nil:
		v.addFault(kind, "%s result failed its check, with an error of %.2g", side, summary.Metrics[results.Error])
	default:
		return true
	}
	return false
}

func (v *verdict) sameMachine() {
	for _, s := range slices.Concat(v.before, v.after) {
		if first := v.before[0].Machine; s.Machine != first {
			v.addFault("machine", "measured on %v and on %v", first, s.Machine)
			return
		}
	}
}

func (j judge) weighTime(v *verdict) {
	measure := unpairedChange
	if j.paired {
		measure = pairedChange
	}
	c := measure(v.before.Values(results.Seconds), v.after.Values(results.Seconds))
	v.Changes[results.Seconds] = c
	v.unsettled = !c.settled(j.timeOver)
	switch surely, perhaps := c.exceeds(j.timeOver); {
	case !c.enough && j.paired:
		v.addFault("time", "too few samples to tell: take at least %d, and as many on each side", leastPairs)
	case !c.enough:
		v.addFault("time", "too few samples to tell: take at least %d on each side", leastSamples)
	case surely:
		v.addFault("time", "slower by more than %v%%", j.timeOver)
	case perhaps:
		v.addFault("time", "too noisy to tell whether it is slower by more than %v%%", j.timeOver)
	}
}

// memoryNoise bounds what the scatter of the old samples may excuse. Scratch space that
// a run does or does not find in its pools makes a few MiB of difference.
const memoryNoise = 8 << 20

// threadStart is what a workload's run may allocate merely because it had to start its threads again.
var threadStart = map[string]float64{results.Allocated: 4 << 10, results.Objects: 32}

// weighMemory needs no pairs, since memory does not drift.
func (j judge) weighMemory(v *verdict) {
	for _, unit := range []string{results.Allocated, results.Objects, results.PeakResident} {
		before, after := v.before.Values(unit), v.after.Values(unit)
		if !v.reports("memory", unit) {
			continue
		}
		c := unpairedChange(before, after)
		v.Changes[unit] = c
		noise := min(slices.Max(before)-slices.Min(before), memoryNoise)
		if v.after[0].Setting("precision") != "" {
			noise = max(noise, threadStart[unit])
		}
		if most := float64(c.Old)*j.MemoryOver.ratio() + noise; !(float64(c.New) <= most) {
			v.addFault("memory", "%s grew from %.0f to %.0f", unit, c.Old, c.New)
			v.unsettled = v.unsettled || slices.Min(after) <= most
		}
	}
}

// reports says whether both sides have a unit. Losing one is a fault, or it would hide any other.
func (v *verdict) reports(kind, unit string) bool {
	had, has := len(v.before.Values(unit)) > 0, len(v.after.Values(unit)) > 0
	if had && !has {
		v.addFault(kind, "%s is no longer reported", unit)
	}
	return had && has
}

func (v *verdict) sameAccuracy() {
	before, after := v.before.Summary(), v.after.Summary()
	// Far below its limit, an error depends on rounding, or on where a solver happened to stop.
	slight := 0x1p-52
	if limit := workload.Limit(after); limit < 0.5 {
		slight = limit / 100
	}
	if from, to := before.Metrics[results.Error], after.Metrics[results.Error]; v.reports("error", results.Error) && to > errorGrowth*max(from, slight) {
		v.addFault("error", "the error grew from %.2g to %.2g", from, to)
	}
	for _, a := range answers {
		if !v.reports("answer", a.unit) {
			continue
		}
		from := before.Metrics[a.unit]
		// One wrong sample is a wrong answer, whatever the median.
		if i := slices.IndexFunc(v.after.Values(a.unit), func(to float64) bool { return !(math.Abs(to-from) <= a.share*math.Abs(from)) }); i >= 0 {
			v.addFault("answer", "%s changed from %.8g to %.8g", a.unit, from, v.after.Values(a.unit)[i])
		}
	}
}
