package pipeline

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/datafile"
)

// DateColumn is a feature of dates, as a file wrote them.
type DateColumn struct {
	Name  string
	Cells []string
}

func isDate(r role) bool { return r == dateRole }

// findDates gives that role to the numeric features of the training file that hold dates, and keeps their formats.
func (l *layout) findDates(d *dataset.Data) error {
	var faults []error
	given, used := d.Reading.DateFormat, false
	l.dateFormats = map[int]datafile.DateFormat{}
	for _, j := range l.having(isNumeric) {
		format, ok, err := d.DateFormat(j)
		if faults = append(faults, err); ok {
			l.roles[j], used = dateRole, used || format == given
			l.dateFormats[j], _ = datafile.NewDateFormat(format) // which the reader has accepted
		}
	}
	if err := datafile.JoinErrors(faults); err != nil || given == "" || used {
		return err
	}
	if dates := l.having(isDate); len(dates) > 0 {
		return badSetting("date-format", "no feature has dates in the format %q (--date-format), and column %q is read without it, each cell as %s",
			given, l.names[dates[0]], l.dateFormats[dates[0]].Describe())
	}
	return badSetting("date-format", "no feature has dates in the format %q (--date-format): correct it, or leave it out", given)
}

// readDates returns the days of the layout's column j, which is column k of d. For new rows, the format that d was read with
// comes before training's. Where training had ISO dates, new rows may have any spelling that leaves no doubt.
func (l *layout) readDates(d *dataset.Data, j, k int, isNew bool) ([]float64, error) {
	format := l.dateFormats[j].String()
	if isNew {
		format = cmp.Or(d.Reading.DateFormat, format)
	}
	days, err := d.Dates(k, format)
	if err == nil || format != "" {
		return days, err
	}
	if format, _, err = d.DateFormat(k); err != nil {
		return nil, err
	}
	return d.Dates(k, format)
}

// describeDates says how each column of dates was read.
func (p *Problem) describeDates(note func(format string, args ...any)) {
	for k, j := range p.layout.having(isFeature) {
		if f := p.features[k]; f.date && f.low <= f.high {
			spelling := ""
			if format := p.layout.dateFormats[j].String(); format != "" {
				spelling = " in the format " + format
			}
			note("read %q as dates%s, from %s to %s: its length scales and periods are in days", f.name, spelling, datafile.FormatDays(f.low), datafile.FormatDays(f.high))
		}
	}
}

// compactDates says which columns of numbers begin with those such as 20210131, and nothing else.
func (p *Problem) compactDates() (are []bool) {
	const enough, earliest, latest = 200, 1900_00_00, 2100_00_00
	const dates, others = 1, 2 // and 0 for a column that begins empty
	x := p.in.numbers
	kinds := make([]float64, x.Cols)
	for j := range kinds {
		for i := 0; i < min(x.Rows, enough-p.share.Lo) && kinds[j] != others; i++ {
			if v := x.Row(i)[j]; !math.IsNaN(v) {
				kinds[j] = dates
				if _, err := time.Parse("20060102", strconv.FormatFloat(v, 'f', -1, 64)); err != nil || v < earliest || v > latest {
					kinds[j] = others
				}
			}
		}
	}
	_ = p.share.Max(kinds) // if this fails, so does the job
	for _, kind := range kinds {
		are = append(are, kind == dates)
	}
	return are
}

// isDateCell reports whether a cell could belong to one of the layout's columns of dates.
func (l *layout) isDateCell(cell string) bool {
	return slices.ContainsFunc(l.having(isDate), func(j int) bool {
		_, ok := l.dateFormats[j].Parse(cell)
		return ok || datafile.IsDate(cell)
	})
}

// days returns a record's value for the feature of dates with the given name, which is NaN if it is missing.
func (m *Model) days(value any, name string) (float64, error) {
	if t, ok := timeOf(value); ok && !t.IsZero() {
		return datafile.Days(t), nil
	}
	cell, err := cellOf(value)
	if syntax := datafile.NewSyntax(m.layout.reading.Missing); err != nil || syntax.Absent([]byte(cell)) {
		return math.NaN(), err
	}
	format := m.layout.dateFormats[m.columns[canonical(name)]]
	days, ok := format.Parse(cell)
	if !ok {
		return 0, fmt.Errorf("%.40q is not %s", cell, format.Describe())
	}
	return days, nil
}

// timeOf returns the time that a record's value holds or points to. That of a nil pointer is zero.
func timeOf(value any) (t time.Time, ok bool) {
	if pointer, ok := value.(*time.Time); ok {
		return *cmp.Or(pointer, &t), true
	}
	t, ok = value.(time.Time)
	return t, ok
}
