package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
)

// report is named results in order, which print as text or as one JSON object.
type report []field

// field has a value that is a string, bool, int or float64, a list of those, a
// report, or a list of reports that print as a table.
type field struct {
	name  string
	value any
}

// add appends a result, unless it is NaN, which stands for one that does not apply.
func (r *report) add(name string, value any) {
	if v, ok := value.(float64); ok && math.IsNaN(v) {
		return
	} else if ok && math.IsInf(v, 0) {
		value = fmt.Sprint(v) // JSON has no such number
	}
	*r = append(*r, field{name, value})
}

// addScore appends a score, unless it is NaN, with what a constant answer scores.
func (r *report) addScore(name string, score, baseline float64) {
	if !math.IsNaN(score) {
		r.add(name, score)
		r.add("baseline_"+name, baseline)
	}
}

// addNonZero is add for a number that is 0 where it does not apply.
func addNonZero[T int | float64](r *report, name string, value T) {
	if value != 0 {
		r.add(name, value)
	}
}

func (r report) MarshalJSON() ([]byte, error) {
	members := make([][]byte, len(r))
	for i, f := range r {
		name, _ := json.Marshal(f.name)
		value, err := json.Marshal(f.value)
		if err != nil {
			return nil, err
		}
		members[i] = fmt.Appendf(nil, "%s:%s", name, value)
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(","))), nil
}

func (r report) print(w io.Writer, asJSON bool) error {
	if asJSON {
		return json.NewEncoder(w).Encode(r)
	}
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	var tables [][]report
	for _, f := range r {
		if rows, ok := f.value.([]report); ok {
			tables = append(tables, rows)
		} else {
			fmt.Fprintf(out, "%s\t%s\n", heading(f.name), cell(f.value))
		}
	}
	for _, rows := range tables {
		printTable(out, rows)
	}
	return out.Flush()
}

// printTable writes rows under the names that any of them has.
func printTable(w io.Writer, rows []report) {
	var headings []string
	column := map[string]int{}
	for _, row := range rows {
		for _, f := range row {
			if _, ok := column[f.name]; !ok {
				column[f.name], headings = len(headings), append(headings, heading(f.name))
			}
		}
	}
	fmt.Fprintf(w, "\n%s\n", strings.Join(headings, "\t"))
	for _, row := range rows {
		cells := make([]string, len(headings))
		for _, f := range row {
			cells[column[f.name]] = cell(f.value)
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
}

func heading(name string) string { return strings.ReplaceAll(cell(name), "_", " ") }

// cell returns a value for people to read. JSON has all the digits.
func cell(value any) string {
	switch v := value.(type) {
	case string:
		if strings.ContainsFunc(v, unicode.IsControl) { // which a terminal would obey
			return strconv.Quote(v)
		}
	case float64:
		const digits = 9
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', digits, 64), 64)
		return allDigits(rounded)
	case []string:
		return joinCells(v)
	case []float64:
		return joinCells(v)
	case report:
		parts := make([]string, len(v))
		for i, f := range v {
			parts[i] = cell(f.name) + "=" + cell(f.value)
		}
		return joinCells(parts)
	}
	return fmt.Sprint(value)
}

func joinCells[T any](values []T) string {
	cells := make([]string, len(values))
	for i, v := range values {
		cells[i] = cell(v)
	}
	return strings.Join(cells, ", ")
}
