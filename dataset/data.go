package dataset

import (
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset/internal/parse"
	"github.com/mercer-go/mercer/dataset/internal/scan"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/datafile"
	"github.com/mercer-go/mercer/internal/memory"
	"github.com/mercer-go/mercer/internal/points"
)

// Data is the rows of a file. A table has columns and no Points. Every other
// format has Points and one column, "label", whose cells may be missing.
//
// A fault in a column is reported when that column is asked for, so a column
// that is not used cannot stop a file from being read. Methods take a column's
// index in Names, and panic if it is out of range.
type Data struct {
	// Format is Table for any file of columns, be it text, ARFF, NumPy's or Parquet, and
	// LIBSVM for any of sparse vectors. Reading.Format is that of the file itself.
	Format Format
	Points Points
	Header bool     // a header named the columns; otherwise a table's are "1", "2", …
	Notes  []string // for the user: what was skipped or assumed
	// Reading is the options, with what was detected filled in. Its Decimal is 0 if no cell shows the mark.
	Reading ReadOptions

	// Apart is how many of a table's last columns were stored apart from its features:
	// those of ReadOptions.Labels, and the further arrays of an NPZ file.
	Apart int
	// Weights has the weight of each row of an ARFF file. It is nil if all are 1.
	Weights []float64

	ZeroBased               Choice // Yes or No for a LIBSVM file
	ImageWidth, ImageHeight int    // of each row of an ImageFolder
	NodeLabels              bool   // a GraphFolder has them

	frame *parse.Frame
	rows  cluster.Rows // where those lie among the rows of all the ranks
	wordy []bool       // by column, as the ranks have agreed; nil for one rank
	coded map[int]bool // the rows whose last column held a code that was found to mean "missing"
}

// Len returns the number of rows.
func (d *Data) Len() int { return d.frame.Rows }

// Names returns the name of each column. No two are equal.
func (d *Data) Names() []string { return d.frame.Names() }

// Column returns the index of the column with the given name or else number,
// where "1" is the first and "-1" the last.
func (d *Data) Column(name string) (int, error) {
	if j := d.frame.Find(name); j >= 0 {
		return j, nil
	}
	const shown = 20
	names := d.Names()
	if len(names) > shown {
		names = append(names[:shown], "…")
	}
	return 0, fmt.Errorf("%s: no column is named or numbered %q: the columns are %s", d.frame.File, name, strings.Join(names, ", "))
}

// Columns is Column for a name that may also be that of a list or an array, which stands for all its items: name[0], name[1], ….
func (d *Data) Columns(name string) ([]int, error) {
	if columns := d.frame.FindAll(name); len(columns) > 0 {
		return columns, nil
	}
	_, err := d.Column(name)
	return nil, err
}

// Where returns the file and line of a row, or its number in a binary file, to begin a message with. For an image, it is the path of its file.
func (d *Data) Where(row int) string { return d.frame.Position(row).String() }

// IsEmpty reports whether a row of a table has nothing in any cell.
func (d *Data) IsEmpty(row int) bool { return d.frame.IsEmpty(row) }

// IsText reports whether column j is mostly words, is declared to hold categories, or is listed in ReadOptions.Text.
func (d *Data) IsText(j int) bool {
	c := d.frame.Columns[j]
	if d.wordy != nil {
		return c.Chosen || c.Nominal || d.wordy[j]
	}
	return c.Chosen || c.Nominal || c.Text && parse.MostlyWords(d.frame.FirstWords(&d.frame.Texts[c.Slot]))
}

// Numbers returns a copy of column j with NaN for missing values, or an error
// that locates the first cell that is not a number, or could be misread as one.
func (d *Data) Numbers(j int) ([]float64, error) {
	if err := d.frame.Faults[j].Err; err != nil {
		return nil, err
	}
	f, c := d.frame, d.frame.Columns[j]
	out := make([]float64, f.Rows)
	for i := range out {
		var ok bool
		if !c.Text {
			out[i] = f.Numbers[i*f.Numeric+c.Slot]
		} else if out[i], ok = f.Value(f.Texts[c.Slot].At(i)); !ok {
			return nil, parse.NotNumber(f.CellPosition(i, j), c.Name, f.Texts[c.Slot].At(i))
		}
	}
	return out, nil
}

// Text is Cells with "" for missing values. In a column that ReadOptions.Text
// lists, only an empty cell and the spellings in ReadOptions.Missing are missing.
func (d *Data) Text(j int) ([]string, error) {
	cells, err := d.Cells(j)
	isMissing := d.frame.AbsentText
	if d.frame.Columns[j].Chosen {
		isMissing = d.frame.Declared
	}
	for i, cell := range cells {
		if isMissing([]byte(cell)) {
			cells[i] = ""
		}
	}
	return cells, err
}

// Cells returns column j as text. Words, labels and the columns in ReadOptions.Text
// come as written. Any other column comes as its numbers in their shortest
// spelling, with "" for missing ones, or fails as Numbers does.
func (d *Data) Cells(j int) ([]string, error) {
	if c := d.frame.Columns[j]; c.Text {
		return d.frame.Texts[c.Slot].Strings(), nil
	}
	numbers, err := d.Numbers(j)
	if err != nil {
		return nil, err
	}
	out := make([]string, len(numbers))
	for i, v := range numbers {
		out[i] = string(parse.AppendNumber(nil, v))
	}
	return out, nil
}

// Categories is Text for a column to train on as categories. Unless the column
// is in ReadOptions.Text, it refuses one whose values mostly differ, as
// identifiers and sequences do, or are mostly numbers beside a common word.
func (d *Data) Categories(j int) ([]string, error) {
	const few = 10 // values that may all differ and still be categories
	cells, err := d.Text(j)
	if err != nil || d.frame.Columns[j].Chosen {
		return cells, err
	}
	census, err := d.rows.Census(cells)
	if err != nil {
		return nil, err
	}
	seen, present := census.Spellings, census.Len-census.Counts[""]
	numbers := 0
	for _, value := range seen {
		if _, ok := d.frame.Number([]byte(value)); ok {
			numbers++
		}
	}
	if 2*numbers > len(seen) && !d.frame.Columns[j].Nominal {
		if _, err := d.Numbers(j); err != nil {
			return nil, err
		}
	}
	if len(seen) > few && 2*len(seen) > present {
		return nil, d.failFirst(slices.Index(cells, seen[0]), j,
			"column %s has %d different values in %d rows, such as %s, so it holds identifiers and not categories: leave it out (--ignore), compare it as strings (--sequence), or insist on categories (--text)",
			scan.Quote(d.frame.Columns[j].Name), len(seen), present, scan.Quote(seen[0]))
	}
	return cells, nil
}

// failFirst returns an error at a cell of the first rank whose row is not negative.
func (d *Data) failFirst(row, column int, format string, args ...any) (err error) {
	if row >= 0 {
		err = d.frame.CellPosition(row, column).Errorf(format, args...)
	}
	return d.rows.FirstError(err)
}

// Matrix returns a copy of the given columns, with NaN for missing values. Its error has the fault of every bad one.
func (d *Data) Matrix(columns []int) (*mat.Dense, error) {
	f := d.frame
	if err := d.rows.FirstError(memory.Require(8 * float64(f.Rows) * float64(len(columns)))); err != nil {
		return nil, fmt.Errorf("%s: a matrix of its %d rows %w: use fewer rows", f.File, f.Rows, err)
	}
	x := points.NewDense(f.Rows, len(columns))
	var to, from []int // of the columns stored as numbers, which are copied a row at a time
	var faults []error
	for k, j := range columns {
		if c := f.Columns[j]; !c.Text && f.Faults[j].Err == nil {
			to, from = append(to, k), append(from, c.Slot)
			continue
		}
		values, err := d.Numbers(j)
		faults = append(faults, err)
		for i, v := range values {
			x.Row(i)[k] = v
		}
	}
	if err := datafile.JoinErrors(faults); err != nil {
		return nil, err
	}
	for i := range x.Rows {
		row, stored := x.Row(i), f.Numbers[i*f.Numeric:]
		for k, slot := range from {
			row[to[k]] = stored[slot]
		}
	}
	return matrix(x), nil
}
