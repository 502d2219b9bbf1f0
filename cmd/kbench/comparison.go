package main

import (
	"fmt"
	"strings"

	"github.com/mercer-go/mercer/internal/tool/results"
)

// comparison is the verdict on each benchmark of two sets of results.
type comparison struct {
	Command    string     `json:"kbench"`
	Passed     bool       `json:"passed"`
	Old        side       `json:"old"`
	New        side       `json:"new"`
	Benchmarks []*verdict `json:"benchmarks"`
}

// side is one of the two sets.
type side struct {
	Name    string         `json:"name"`
	Origin  results.Origin `json:"origin"`
	samples []results.Sample
}

func (j judge) compare(sides [2]side) *comparison {
	c := &comparison{Command: "compare", Old: sides[0], New: sides[1]}
	byID := map[string]*verdict{}
	for i, s := range sides {
		for _, series := range results.Group(s.samples) {
			id := series[0].ID()
			if byID[id] == nil {
				byID[id] = &verdict{Name: id}
				c.Benchmarks = append(c.Benchmarks, byID[id])
			}
			if i == 0 {
				byID[id].before = series
			} else {
				byID[id].after = series
			}
		}
	}
	for _, v := range c.Benchmarks {
		j.decide(v)
	}
	count := c.count()
	c.Passed = count["failed"] == 0 && count["ok"] > 0
	return c
}

func (c *comparison) count() map[string]int {
	count := map[string]int{}
	for _, v := range c.Benchmarks {
		count[v.Status]++
	}
	return count
}

const nothingCompared = "no benchmark is on both sides"

func (c *comparison) tally() string {
	count := c.count()
	switch {
	case count["failed"] > 0:
		return fmt.Sprintf("%d of %d benchmarks did not pass", count["failed"], len(c.Benchmarks))
	case !c.Passed:
		return nothingCompared
	}
	return fmt.Sprintf("%d passed, %d added, %d removed", count["ok"], count["added"], count["removed"])
}

func (c *comparison) grid() grid {
	g := grid{command: c.Command, rows: [][]string{{"benchmark", "old", "new", "change", "verdict"}}, tally: c.tally(),
		notes: []string{"old: " + c.Old.String(), "new: " + c.New.String()}}
	for _, v := range c.Benchmarks {
		moved := "-"
		if time, ok := v.Changes[results.Seconds]; ok {
			moved = time.String()
		}
		g.rows = append(g.rows, []string{v.Name, medianTime(v.before), medianTime(v.after), moved, v.String()})
	}
	return g
}

func (c *comparison) tests() (cases []testCase) {
	for _, v := range c.Benchmarks {
		test := testCase{Class: c.Command, Name: v.Name}
		if v.Status == "failed" {
			test.Failure = &message{v.String()}
		} else if v.Status != "ok" {
			test.Skipped = &message{v.String()}
		}
		cases = append(cases, test)
	}
	if c.tally() == nothingCompared {
		cases = append(cases, testCase{Class: c.Command, Name: "any", Failure: &message{nothingCompared}})
	}
	return cases
}

func (s side) String() string {
	text, o := s.Name, s.Origin
	if o.Commit != "" {
		text += ", commit " + o.Commit
	}
	if o.Go != "" {
		text += fmt.Sprintf(", %s, tags %s, %s threads", o.Go, o.Tags, o.Threads)
	}
	return fmt.Sprintf("%s, on %v", text, o.Machine)
}

func (v *verdict) String() string {
	var faults []string
	for _, f := range v.Faults {
		if f.Ignored {
			f.Message += " (ignored)"
		}
		faults = append(faults, f.Message)
	}
	switch {
	case v.Status == "failed":
		return "FAIL: " + strings.Join(faults, "; ")
	case len(faults) > 0:
		return strings.Join(faults, "; ")
	}
	return v.Status
}

func medianTime(s results.Series) string {
	if s == nil {
		return "-"
	}
	return records([]results.Series{s})[0].Time()
}
