package dataset

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mercer-go/mercer/dataset/internal/parse"
	"github.com/mercer-go/mercer/dataset/internal/scan"
	"github.com/mercer-go/mercer/internal/datafile"
)

// DateFormat reports whether column j of a table holds dates, and gives their format for [Data.Dates]. That
// is ReadOptions.DateFormat if it fits, "" for ISO dates, or else the one format that the cells allow.
// If they allow several, as 03/04/2021 does, that is an error. A column in ReadOptions.Text never holds dates.
func (d *Data) DateFormat(j int) (format string, ok bool, err error) {
	c := d.frame.Columns[j]
	if !c.Text && d.Reading.Format != Table { // the reader of text has kept as text any numbers that are dates
		given, err := datafile.NewDateFormat(d.Reading.DateFormat)
		if ok := given.String() != "" && given.FitsMost(d.firstNumbers(c.Slot)); ok || err != nil {
			return given.String(), ok, err
		}
	}
	if !c.Text || c.Chosen || c.Nominal || !d.frame.Texts[c.Slot].HasDigits() {
		return "", false, nil
	}
	all := d.frame.Texts[c.Slot].Strings()
	cells := slices.DeleteFunc(slices.Clone(all), func(cell string) bool { return d.frame.Absent([]byte(cell)) })
	given, err := datafile.NewDateFormat(d.Reading.DateFormat)
	if err != nil || given.FitsMost(cells) {
		return given.String(), err == nil, err
	}
	formats, sure := datafile.GuessDates(c.Name, cells)
	switch {
	case formats == nil:
		return "", false, nil
	case slices.ContainsFunc(cells, given.Fits): // so that the cells which it does not fit are errors
		return given.String(), true, nil
	case sure:
		return formats[0].String(), true, nil
	}
	row := doubtfulRow(all, formats)
	var readings []string
	for _, f := range formats {
		if days, ok := f.Parse(all[row]); ok {
			readings = append(readings, fmt.Sprintf("%s (--date-format '%s')", datafile.FormatDays(days), f))
		}
	}
	return "", false, d.frame.CellPosition(row, j).Errorf("%s in column %s could be the date %s: give the format, or read the column as categories (--text)",
		scan.Quote(all[row]), scan.Quote(c.Name), strings.Join(readings, " or "))
}

// firstNumbers spells the numbers of a column's first rows, which are enough to tell whether they are dates such as 20210131.
func (d *Data) firstNumbers(slot int) (cells []string) {
	const enough = 200
	for i := 0; i < d.Len() && len(cells) < enough; i++ {
		if cell := parse.AppendNumber(nil, d.frame.Numbers[i*d.frame.Numeric+slot]); cell != nil {
			cells = append(cells, string(cell))
		}
	}
	return cells
}

// doubtfulRow returns the first cell that the formats read differently or, failing that, the first that is in one of them.
func doubtfulRow(cells []string, formats []datafile.DateFormat) int {
	row := slices.IndexFunc(cells, func(cell string) bool {
		one, ok := formats[0].Parse(cell)
		other, _ := formats[len(formats)-1].Parse(cell)
		return ok && one != other
	})
	if row < 0 {
		return slices.IndexFunc(cells, formats[0].Fits)
	}
	return row
}

// Dates returns column j as days since the start of 1970, with NaN for missing values. Its cells are in the given
// format, as for ReadOptions.DateFormat, or are ISO dates. A time without a zone is in UTC.
func (d *Data) Dates(j int, format string) ([]float64, error) {
	f, err := datafile.NewDateFormat(format)
	if err != nil {
		return nil, err
	}
	cells, err := d.Cells(j)
	if err != nil {
		return nil, err
	}
	// Years of two digits are read as 1969 to 2068, so a series that passes '68 would leap back a century.
	const early, late = 2 * 365, 96 * 365
	var hasEarly, hasLate bool
	days, name := make([]float64, len(cells)), scan.Quote(d.frame.Columns[j].Name)
	for i, cell := range cells {
		var ok bool
		if d.frame.Absent([]byte(cell)) {
			days[i] = math.NaN()
		} else if days[i], ok = f.Parse(cell); !ok {
			return nil, d.frame.CellPosition(i, j).Errorf("%s in column %s is not %s: correct it, name it as a missing value (--na), give the format (--date-format), or fit with the column as categories (--text)",
				scan.Quote(cell), name, f.Describe())
		}
		if hasEarly, hasLate = hasEarly || days[i] < early, hasLate || days[i] > late; hasEarly && hasLate && strings.Contains(format, "%y") {
			return nil, d.frame.CellPosition(i, j).Errorf("the years of column %s run past 68, which is read as 2068, to 69, which is read as 1969, as at %s: write them with four digits", name, scan.Quote(cell))
		}
	}
	return days, nil
}
