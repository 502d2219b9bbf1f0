package dataset

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mercer-go/mercer/dataset/internal/parse"
	"github.com/mercer-go/mercer/dataset/internal/scan"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/datafile"
)

// DateFormat reports whether column j of a table holds dates, and gives their format for [Data.Dates]. That
// is ReadOptions.DateFormat if it fits, "" for ISO dates, or else the one format that the cells allow.
// If they allow several, as 03/04/2021 does, that is an error. A column in ReadOptions.Text never holds dates.
func (d *Data) DateFormat(j int) (format string, ok bool, err error) {
	c := d.frame.Columns[j]
	given, invalid := datafile.NewDateFormat(d.Reading.DateFormat)
	if !c.Text && d.Reading.Format != Table && d.Reading.DateFormat != "" { // the reader of text has kept as text any numbers that are dates
		first, err := cluster.ConcatAny(d.rows.Group, d.firstNumbers(c.Slot))
		if ok := given.FitsMost(first[:min(len(first), enoughNumbers)]); ok || invalid != nil || err != nil {
			return given.String(), ok, cmp.Or(invalid, err)
		}
	}
	if !c.Text || c.Chosen || c.Nominal {
		return "", false, nil
	}
	if hasDigits, err := d.rows.Any(d.frame.Texts[c.Slot].HasDigits()); !hasDigits || err != nil {
		return "", false, err
	}
	all := d.frame.Texts[c.Slot].Strings()
	cells := slices.DeleteFunc(slices.Clone(all), func(cell string) bool { return d.frame.Absent([]byte(cell)) })
	samples, err := cluster.ConcatAny(d.rows.Group, datafile.FirstDistinct(cells))
	sample := datafile.FirstDistinct(samples)
	if err = cmp.Or(invalid, err); err != nil || given.FitsMost(sample) {
		return given.String(), err == nil, err
	}
	formats, sure := datafile.GuessDatesFrom(c.Name, sample, func(f datafile.DateFormat) int {
		read, _ := d.rows.Total(float64(f.Reads(cells))) // if this fails, so does the next collective call
		return int(read)
	})
	if formats == nil {
		return "", false, nil
	}
	switch fits, err := d.rows.Any(slices.ContainsFunc(cells, given.Fits)); {
	case fits || err != nil: // so that the cells which it does not fit are errors
		return given.String(), err == nil, err
	case sure:
		return formats[0].String(), true, nil
	}
	return "", false, cmp.Or(d.doubt(j, all, formats, slices.IndexFunc(all, func(cell string) bool {
		one, ok := formats[0].Parse(cell)
		other, _ := formats[len(formats)-1].Parse(cell)
		return ok && one != other
	})), d.doubt(j, all, formats, slices.IndexFunc(all, formats[0].Fits)))
}

// doubt returns the error for a cell of column j that could be in any of the formats, or nil if no rank has such a row.
func (d *Data) doubt(j int, cells []string, formats []datafile.DateFormat, row int) error {
	if row < 0 {
		return d.rows.FirstError(nil)
	}
	var readings []string
	for _, f := range formats {
		if days, ok := f.Parse(cells[row]); ok {
			readings = append(readings, fmt.Sprintf("%s (--date-format '%s')", datafile.FormatDays(days), f))
		}
	}
	return d.failFirst(row, j, "%s in column %s could be the date %s: give the format, or read the column as categories (--text)",
		scan.Quote(cells[row]), scan.Quote(d.frame.Columns[j].Name), strings.Join(readings, " or "))
}

const enoughNumbers = 200

// firstNumbers spells the numbers of a column's first rows, which are enough to tell whether they are dates such as 20210131.
func (d *Data) firstNumbers(slot int) (cells []string) {
	for i := 0; i < d.Len() && len(cells) < enoughNumbers; i++ {
		if cell := parse.AppendNumber(nil, d.frame.Numbers[i*d.frame.Numeric+slot]); cell != nil {
			cells = append(cells, string(cell))
		}
	}
	return cells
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
	days := make([]float64, len(cells))
	for i, cell := range cells {
		var ok bool
		if d.frame.Absent([]byte(cell)) {
			days[i] = math.NaN()
		} else if days[i], ok = f.Parse(cell); !ok {
			err = d.frame.CellPosition(i, j).Errorf("%s in column %s is not %s: correct it, name it as a missing value (--na), give the format (--date-format), or fit with the column as categories (--text)",
				scan.Quote(cell), scan.Quote(d.frame.Columns[j].Name), f.Describe())
			break
		}
	}
	if err = d.rows.FirstError(err); err == nil && strings.Contains(format, "%y") {
		err = d.checkCentury(j, cells, days)
	}
	if err != nil {
		return nil, err
	}
	return days, nil
}

// checkCentury refuses years of two digits that pass '68. They are read as 1969 to 2068, so the series would leap back a century.
func (d *Data) checkCentury(j int, cells []string, days []float64) error {
	const early, late = 2 * 365, 96 * 365
	first := func(is func(day float64) bool) int {
		if i := slices.IndexFunc(days, is); i >= 0 {
			return d.rows.Lo + i
		}
		return math.MaxInt
	}
	firstEarly, errEarly := cluster.Concat(d.rows.Group, []int{first(func(day float64) bool { return day < early })})
	firstLate, errLate := cluster.Concat(d.rows.Group, []int{first(func(day float64) bool { return day > late })})
	err := cmp.Or(errEarly, errLate)
	if err != nil {
		return err
	}
	if row := max(slices.Min(firstEarly), slices.Min(firstLate)) - d.rows.Lo; 0 <= row && row < len(cells) {
		err = d.frame.CellPosition(row, j).Errorf("the years of column %s run past 68, which is read as 2068, to 69, which is read as 1969, as at %s: write them with four digits",
			scan.Quote(d.frame.Columns[j].Name), scan.Quote(cells[row]))
	}
	return d.rows.FirstError(err)
}
