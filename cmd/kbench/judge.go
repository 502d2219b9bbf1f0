package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mercer-go/mercer/internal/memory"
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

// measure records the change in a unit, if both sides have it.
func (j judge) measure(v *verdict, unit string, offset float64) (c change, ok bool) {
	before, after := v.before.Values(unit), v.after.Values(unit)
	if len(before) == 0 || len(after) == 0 {
		return change{}, false
	}
	if c = unpairedChange(before, after, offset); j.paired {
		c = pairedChange(before, after, offset)
	}
	v.Changes[unit] = c
	return c, true
}

func (j judge) weighTime(v *verdict) {
	c, _ := j.measure(v, results.Seconds, 0)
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

// memoryOffset is added to both sides of a ratio of memory. The runtime's own share of the peak comes and goes
// by a few MiB, as does the scratch space that a workload of a few runs finds in its pools.
const memoryOffset = 32 << 20

func (j judge) weighMemory(v *verdict) {
	for _, m := range []struct{ unit, name string }{{results.Allocated, "allocation"}, {results.PeakResident, "peak memory"}} {
		offset := float64(memoryOffset)
		if len(v.after.Values(results.Error)) == 0 && m.unit == results.Allocated {
			offset = 1 // no workload, but a benchmark of `go test`, which gives the mean of many runs
		}
		c, ok := j.measure(v, m.unit, offset)
		if !ok {
			continue
		}
		v.unsettled = v.unsettled || !c.settled(j.MemoryOver)
		if past := !(float64(c.Ratio) <= j.MemoryOver.ratio()); past {
			v.addFault("memory", "%s grew from %s to %s", m.name, memory.Format(float64(c.Old)), memory.Format(float64(c.New)))
		}
	}
}

func (v *verdict) sameAccuracy() {
	before, after := v.before.Summary(), v.after.Summary()
	rounding := 0x1p-52
	if after.Setting("precision") == "f32" {
		rounding = 0x1p-23
	}
	from, wasChecked := before.Metrics[results.Error]
	switch to, isChecked := after.Metrics[results.Error]; {
	case wasChecked && !isChecked:
		v.addFault("error", "the result is no longer checked")
	case wasChecked && to > errorGrowth*max(from, rounding):
		v.addFault("error", "the error grew from %.2g to %.2g", from, to)
	}
	for _, a := range answers {
		if _, ok := before.Metrics[a.unit]; !ok {
			continue
		}
		from := before.Metrics[a.unit]
		// One wrong sample is a wrong answer, whatever the median.
		if i := slices.IndexFunc(v.after.Values(a.unit), func(to float64) bool { return !(math.Abs(to-from) <= a.share*math.Abs(from)) }); i >= 0 {
			v.addFault("answer", "%s changed from %.8g to %.8g", a.unit, from, v.after.Values(a.unit)[i])
		}
	}
}
