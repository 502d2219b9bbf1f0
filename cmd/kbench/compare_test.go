package main

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/internal/tool/results"
)

// series returns a sample of BenchmarkX for each time, with the same other values.
func series(values string, nanoseconds ...float64) (text string) {
	for _, time := range nanoseconds {
		text += fmt.Sprintf("BenchmarkX-2 100 %v ns/op %s\n", time, values)
	}
	return text
}

func steady(values string) string { return series(values, 100, 101, 102, 103) }

func TestCompare(t *testing.T) {
	gram := func(count int, nanoseconds, relativeError float64) string {
		return timings("Gram/n=8", count, nanoseconds, relativeError)
	}
	old, other := gram(10, 1000, 0), timings("Gram/n=9", 10, 1000, 0)
	slow := "pkg: slow\n" + strings.Repeat(series("", 9000, 9001, 9002, 9003), 3)
	drift, drifted := series("", 100, 200, 150, 300, 120, 250, 180, 110), series("", 120, 240, 180, 360, 144, 300, 216, 132)
	for name, c := range map[string]struct {
		code                 int
		flags, old, new, out string
	}{
		"the same":            {0, "", old, old, "ok"},
		"faster":              {0, "", old, gram(10, 500, 0), "-50.00%"},
		"within the limit":    {0, "", old, gram(10, 1040, 0), "+4.00%"},
		"within a wide limit": {0, "--fail-over 25%", old, gram(10, 1200, 0), "ok"},
		"slower":              {1, "", old, gram(10, 1060, 0), "slower by more than 5%"},
		"four samples":        {1, "", gram(4, 1000, 0), gram(4, 2000, 0), "FAIL: slower"},
		"three samples":       {1, "", gram(3, 1000, 0), gram(3, 1000, 0), "too few samples"},
		"one sample":          {1, "", old, gram(1, 1000, 0), "too few samples"},
		"noisy":               {1, "", old, gram(4, 800, 0) + gram(6, 1200, 0), "too noisy"},
		"an outlier":          {1, "", series("", 100, 101, 102, 1100), series("", 1000, 1001, 1002, 1003), "too noisy"},
		"noise that hides":    {1, "", gram(4, 100, 0) + gram(6, 1000, 0), old, "too noisy"},
		"ordinary noise":      {0, "", old, gram(6, 1000, 0) + gram(4, 1400, 0), "ok"},
		"two packages":        {1, "", slow + "pkg: quick\n" + steady(""), slow + "pkg: quick\n" + series("", 300, 301, 302, 303), "quick.X-2 101.5 ns 301.5 ns"},

		"pairs":          {1, "--paired", drift, drifted, "+20.00% (+20% to +20%, 8 pairs) FAIL: slower"},
		"equal pairs":    {0, "--paired", drift, drift, "ok"},
		"odd pairs":      {1, "--paired", drift, drift + steady(""), "as many on each side"},
		"scattered ones": {1, "--paired", drift, series("", 200, 100, 300, 150, 250, 120, 110, 180), "too noisy"},

		"added":            {0, "", old, old + other, "1 passed, 1 added"},
		"added, and wrong": {1, "", old, old + timings("Gram/n=9", 10, 1000, 1), "failed its check"},
		"removed":          {1, "", old + other, old, "FAIL: removed"},
		"removed, by will": {0, "--ignore removed", old + other, old, "removed (ignored)"},
		"none in common":   {1, "--ignore removed", old, other, "no benchmark is on both sides"},

		"one wrong result":  {1, "", old, old + gram(1, 1000, 1e-6), "the new result failed its check"},
		"NaN":               {1, "", old, strings.Replace(old, "0 relerr", "NaN relerr", 1), "failed its check"},
		"a wrong baseline":  {1, "", gram(10, 1000, 1), old, "the old result failed its check"},
		"a larger error":    {1, "", gram(10, 1000, 1e-15), gram(10, 1000, 5e-13), "the error grew from 1e-15 to 5e-13"},
		"rounding":          {0, "", old, gram(10, 1000, 1e-15), "ok"},
		"no check":          {1, "", steady("0 relerr"), steady(""), "relerr is no longer reported"},
		"another objective": {1, "", steady("100 dual"), steady("99.9 dual"), "dual changed from 100 to 99.9"},
		"one such sample":   {1, "", steady("-7 nll"), steady("-7 nll") + series("NaN nll", 100), "nll changed"},
		"the same optimum":  {0, "", steady("100 objective"), steady("100.001 objective"), "ok"},
		"less accurate":     {1, "", steady("0.97 accuracy"), steady("0.96 accuracy"), "accuracy changed"},

		"no answer": {1, "", steady("100 dual"), steady(""), "dual is no longer reported"},

		"more allocated":    {1, "", steady("0 B/op"), steady("16 B/op"), "B/op grew from 0 to 16"},
		"a thread's start":  {0, "", strings.ReplaceAll(old, "%peak", "%peak 512 B/op"), strings.ReplaceAll(old, "%peak", "%peak 1040 B/op"), "ok"},
		"more objects":      {1, "", steady("400 allocs/op"), steady("500 allocs/op"), "allocs/op grew"},
		"uncounted":         {1, "", steady("0 B/op"), steady(""), "B/op is no longer reported"},
		"emptied pools":     {0, "", steady("1e6 B/op") + series("4e6 B/op", 100), steady("4e6 B/op") + series("1e6 B/op", 100), "ok"},
		"more than pools":   {1, "", steady("1e6 B/op") + series("1e8 B/op", 100), steady("2e7 B/op"), "B/op grew"},
		"a higher peak":     {1, "", steady("1e8 peak-RSS-B"), steady("1.2e8 peak-RSS-B"), "peak-RSS-B grew"},
		"a peak that may":   {0, "--memory-over 25%", steady("1e8 peak-RSS-B"), steady("1.2e8 peak-RSS-B"), "ok"},
		"another processor": {1, "", "cpu: Zen\n" + old, "cpu: Lake\n" + old, "measured on Zen (/) and on Lake"},
		"two in one file":   {1, "", "cpu: Zen\n" + old, "cpu: Lake\n" + old + "cpu: Zen\n" + old, "measured on"},
		"a known one":       {0, "--ignore machine", "cpu: Zen\n" + old, "cpu: Lake\n" + old, "(ignored)"},
	} {
		t.Run(name, func(t *testing.T) {
			out, _ := kbench(t, c.code, "compare "+c.flags, save(t, c.old), save(t, c.new))
			contains(t, words(out), c.out)
		})
	}
}

func TestCompareBackends(t *testing.T) {
	file := save(t, timings("Gram/n=8", 6, 1000, 0)+strings.ReplaceAll(timings("Gram/n=8", 6, 4000, 0), "avx2", "generic"))
	out, _ := kbench(t, 0, "compare --backends generic,avx2", file)
	contains(t, out, "-75.00%", "old: generic in ")
	kbench(t, 1, "compare --backends avx2,generic", file)
	_, log := kbench(t, 1, "compare --backends avx2,neon", file)
	contains(t, log, `no results of the backend "neon"`)
}

func TestCompareFormats(t *testing.T) {
	named := func(text string) string { return save(t, strings.ReplaceAll(text, "X", "X|<b>*")) }
	old, slower := named("# commit: abc\n"+steady("")), named(series("", 200, 202, 204, 206))
	out, _ := kbench(t, 1, "compare --format markdown", old, slower)
	contains(t, out, "## kbench compare: 1 of 1", `| X\|\<b\>\*-2 |`, "**FAIL: slower", "commit abc")
	out, _ = kbench(t, 1, "compare --format junit", old, slower)
	contains(t, out, `failures="1"`, "X|&lt;b&gt;*")
	out, _ = kbench(t, 1, "compare --format json", old, slower)
	var got comparison
	if err := json.Unmarshal([]byte(out), &got); err != nil || got.Passed || got.Old.Origin.Commit != "abc" ||
		got.Benchmarks[0].Changes[results.Seconds].Ratio != 2 || got.Benchmarks[0].Faults[0].Kind != "time" {
		t.Errorf("got %s, error %v", out, err)
	}
}

// A model of a shared machine: each time scatters by 8%, one in ten is up to twice as long, and the speed drifts by half.
func TestPairsTellASlowDownFromNoise(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for trial := range 200 {
		slowDown := []float64{1, 1.2}[trial%2]
		var times [2][]float64
		var c change
		for pair := 0; pair < 80 && !c.settled(10); pair++ {
			drift := 1 + rng.Float64()/2
			for i, work := range []float64{1, slowDown} {
				if rng.IntN(10) == 0 {
					work *= 1 + rng.Float64()
				}
				times[i] = append(times[i], work*drift*math.Exp(0.08*rng.NormFloat64()))
			}
			c = pairedChange(times[0], times[1])
		}
		if _, fails := c.exceeds(10); fails != (slowDown > 1) {
			t.Errorf("trial %d: a slow-down of %v measures %v", trial, slowDown, c)
		}
	}
}
