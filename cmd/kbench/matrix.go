package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/internal/tool/results"
	"github.com/mercer-go/mercer/internal/tool/workload"
)

// matrix is the outcome of each case on each backend.
type matrix struct {
	Command  string         `json:"kbench"`
	Passed   bool           `json:"passed"`
	Origin   results.Origin `json:"origin"`
	Backends []column       `json:"backends"`
	Rows     []matrixRow    `json:"cases"`

	eachCase bool // whether the grid keeps the cases of an operation apart
}

type matrixRow struct {
	Op        string          `json:"operation"`
	Case      string          `json:"case"`
	Precision accel.Precision `json:"precision"`
	Limit     float64         `json:"limit"` // 0 where results must be exact
	Cells     []cell          `json:"results"`
}

func (r matrixRow) name() string { return r.Op + "/" + r.Case + "/" + r.Precision.String() }

type cell struct {
	Backend accel.Backend `json:"backend"`
	Status  status        `json:"status"`
	Error   finite        `json:"error"`
	Message string        `json:"message,omitempty"`
}

type status string

const (
	passed  status = "passed"
	failed  status = "failed"
	skipped status = "skipped"
)

// byOperation merges the cases that share an operation, a precision and a limit, keeping the worst of each column.
func (m *matrix) byOperation() (merged []matrixRow, counts []int) {
	for _, row := range m.Rows {
		i := slices.IndexFunc(merged, func(r matrixRow) bool { return r.Op == row.Op && r.Precision == row.Precision && r.Limit == row.Limit })
		if i < 0 {
			row.Cells = slices.Clone(row.Cells)
			merged, counts = append(merged, row), append(counts, 1)
			continue
		}
		counts[i]++
		for j, c := range row.Cells {
			worst := &merged[i].Cells[j]
			if worst.Error = max(worst.Error, c.Error); c.Status == failed {
				worst.Status = failed
			}
		}
	}
	return merged, counts
}

func (m *matrix) grid() grid {
	g := grid{command: m.Command, rows: [][]string{{"operation", "cases", "precision", "limit"}}}
	for _, on := range m.Backends {
		g.rows[0] = append(g.rows[0], string(on.Name))
		if on.Required && !on.Available {
			g.notes = append(g.notes, fmt.Sprintf("%s fails: %s", on.Name, on.Reason))
		} else if !on.Available {
			g.notes = append(g.notes, fmt.Sprintf("%s is skipped: %s", on.Name, on.Reason))
		}
	}
	rows := m.Rows
	if !m.eachCase {
		var counts []int
		rows, counts = m.byOperation()
		for i := range rows {
			rows[i].Case = fmt.Sprint(counts[i])
		}
	}
	var wide []string
	for _, row := range rows {
		g.rows = append(g.rows, row.text())
		if workload.OnlyFloat64(row.Op) {
			wide = append(wide, row.Op)
		}
	}
	if len(wide) > 0 {
		g.notes = append(g.notes, "only in float64: "+strings.Join(slices.Compact(wide), ", "))
	}
	count := map[status]int{}
	for _, row := range m.Rows {
		for j, c := range row.Cells {
			if count[c.Status]++; c.Status == failed && m.Backends[j].Available {
				first, _, _ := strings.Cut(c.Message, "\n")
				g.notes = append(g.notes, fmt.Sprintf("%s on %s: %s", row.name(), c.Backend, first))
			}
		}
	}
	g.tally = fmt.Sprintf("%d passed, %d failed, %d skipped", count[passed], count[failed], count[skipped])
	return g
}

func (r matrixRow) text() []string {
	line := []string{r.Op, r.Case, r.Precision.String(), "-"}
	if r.Limit > 0 {
		line[3] = fmt.Sprintf("%.0e", r.Limit)
	}
	for _, c := range r.Cells {
		switch {
		case c.Status == failed:
			line = append(line, "FAIL")
		case c.Status == skipped:
			line = append(line, "skip")
		case r.Limit == 0:
			line = append(line, "ok")
		default:
			line = append(line, fmt.Sprintf("%.1e", c.Error))
		}
	}
	return line
}

func (m *matrix) tests() (cases []testCase) {
	for _, row := range m.Rows {
		for _, c := range row.Cells {
			test := testCase{Class: string(c.Backend), Name: row.name()}
			switch c.Status {
			case failed:
				test.Failure = &message{c.Message}
			case skipped:
				test.Skipped = &message{c.Message}
			}
			cases = append(cases, test)
		}
	}
	return cases
}
