package parse

import (
	"bytes"
	"slices"

	"github.com/mercer-go/mercer/internal/datafile"
)

// holdsDates reports whether field k has dates that would pass for numbers, as 31.01.2021 and 20210131 do.
func (l *layout) holdsDates(name string, k int) bool {
	var cells []string
	for _, r := range l.records {
		if !l.isRow(r) || l.Absent(r.cells[k]) {
			continue
		}
		if cells == nil && l.Dates.String() == "" && datafile.IsNumber(r.cells[k]) {
			return false // which spares most columns the rest
		}
		cells = append(cells, string(r.cells[k]))
	}
	return l.areDates(name, cells)
}

// isDateColumn reports whether the records are one column of dates, whose blanks and commas then separate nothing.
func (l *layout) isDateColumn(records []record) bool {
	if slices.ContainsFunc(records, func(r record) bool { return len(r.cells) != 1 }) {
		return false
	}
	var cells []string
	for _, r := range records[min(1, len(records)/2):] { // the first of several may be a header
		cells = append(cells, string(r.cells[0]))
	}
	return l.areDates("", cells)
}

// keepsDatesWhole reports whether a column of the records has dates such as 4 Mar 2021, whose parts could pass for cells.
func (l *layout) keepsDatesWhole(records []record, width int) bool {
	for k := range width {
		var cells []string
		for _, r := range records {
			if len(r.cells) == width && bytes.IndexByte(r.cells[k], ' ') > 0 {
				cells = append(cells, string(r.cells[k]))
			}
		}
		if 2*len(cells) >= len(records) && l.areDates("", cells) {
			return true
		}
	}
	return false
}

func (l *layout) areDates(name string, cells []string) bool {
	formats, _ := datafile.GuessDates(name, cells)
	return formats != nil || l.Dates.FitsMost(cells)
}
