package dataset

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/internal/parse"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/internal/scan"
)

// Data is the rows of a file. A table has columns and no Points. Every other
// format has Points and one column, "label", whose cells may be missing.
//
// A fault in a column is reported when that column is asked for, so a column
// that is not used cannot stop a file from being read. Methods take a column's
// index in Names, and panic if it is out of range.
type Data struct {
	Format Format
	Points Points
	Header bool     // a header named the columns; otherwise a table's are "1", "2", …
	Notes  []string // for the user: what was skipped or assumed, and what looks wrong

	ZeroBased               Choice // Yes or No for a LIBSVM file
	ImageWidth, ImageHeight int    // of each row of an ImageFolder

	frame *parse.Frame
}

// Len returns the number of rows.
func (d *Data) Len() int { return d.frame.Rows }

// Names returns the name of each column. No two are equal.
func (d *Data) Names() []string {
	names := make([]string, len(d.frame.Columns))
	for j, c := range d.frame.Columns {
		names[j] = c.Name
	}
	return names
}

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

// Where returns the file and line of a row, to begin a message with.
func (d *Data) Where(row int) string { return d.frame.Position(row).String() }

// IsText reports whether column j is mostly words, or is listed in ReadOptions.Text.
func (d *Data) IsText(j int) bool {
	c := d.frame.Columns[j]
	return c.Chosen || c.Text && d.frame.MostlyWords(&d.frame.Texts[c.Slot])
}

// Numbers returns a copy of column j with NaN for missing values, or an error
// that locates the first cell that is not a number.
func (d *Data) Numbers(j int) ([]float64, error) {
	if err := d.frame.Strays[j]; err != nil {
		return nil, err
	}
	f, c := d.frame, d.frame.Columns[j]
	out := make([]float64, f.Rows)
	for i := range out {
		if !c.Text {
			out[i] = f.Numbers[i*f.Numeric+c.Slot]
		} else if cell := f.Texts[c.Slot].At(i); f.Absent(cell) {
			out[i] = math.NaN()
		} else if v, ok := f.Number(cell); ok {
			out[i] = v
		} else {
			return nil, parse.NotNumber(f.CellPosition(i, j), c.Name, cell)
		}
	}
	return out, nil
}

// Text returns column j with "" for missing values. Words, labels and the
// columns in ReadOptions.Text come as written. Any other column comes as its
// numbers in their shortest spelling, or fails as Numbers does.
func (d *Data) Text(j int) ([]string, error) {
	if c := d.frame.Columns[j]; c.Text {
		return d.frame.Texts[c.Slot].Strings(), nil
	}
	numbers, err := d.Numbers(j)
	if err != nil {
		return nil, err
	}
	out := make([]string, len(numbers))
	for i, v := range numbers {
		if !math.IsNaN(v) {
			out[i] = strconv.FormatFloat(v, 'f', -1, 64)
		}
	}
	return out, nil
}

// Categories is Text for a column to train on as categories. Unless the column
// is in ReadOptions.Text, it refuses one whose values mostly differ, as
// identifiers, dates and sequences do, or are mostly numbers beside a common word.
func (d *Data) Categories(j int) ([]string, error) {
	const few = 10 // values that may all differ and still be categories
	cells, err := d.Text(j)
	if err != nil || d.frame.Columns[j].Chosen {
		return cells, err
	}
	seen := map[string]int{}
	for _, cell := range cells {
		seen[cell]++
	}
	present := len(cells) - seen[""]
	delete(seen, "")
	numbers := 0
	for value := range seen {
		if _, ok := d.frame.Number([]byte(value)); ok {
			numbers++
		}
	}
	if 2*numbers > len(seen) {
		if _, err := d.Numbers(j); err != nil {
			return nil, err
		}
	}
	if len(seen) > few && 2*len(seen) > present {
		first := slices.IndexFunc(cells, func(cell string) bool { return cell != "" })
		return nil, d.frame.CellPosition(first, j).Errorf(
			"column %s has %d different values in %d rows, such as %s, so it holds identifiers and not categories: leave it out (--ignore), compare it as strings (--sequence), or insist on categories (--text)",
			scan.Quote(d.frame.Columns[j].Name), len(seen), present, scan.Quote(cells[first]))
	}
	return cells, nil
}

// Matrix returns a copy of the given columns, with NaN for missing values.
func (d *Data) Matrix(columns []int) (*mat.Dense, error) {
	f := d.frame
	x := points.NewDense(f.Rows, len(columns))
	var to, from []int // of the columns stored as numbers, which are copied a row at a time
	for k, j := range columns {
		if c := f.Columns[j]; !c.Text && f.Strays[j] == nil {
			to, from = append(to, k), append(from, c.Slot)
			continue
		}
		values, err := d.Numbers(j)
		if err != nil {
			return nil, err
		}
		for i, v := range values {
			x.Row(i)[k] = v
		}
	}
	for i := range x.Rows {
		row, stored := x.Row(i), f.Numbers[i*f.Numeric:]
		for k, slot := range from {
			row[to[k]] = stored[slot]
		}
	}
	return matrix(x), nil
}

// complete is Matrix for columns in which no value may be missing.
func (d *Data) complete(columns []int) (*mat.Dense, error) {
	x, err := d.Matrix(columns)
	if err != nil {
		return nil, err
	}
	if k := points.FirstNonFinite(x.RawMatrix().Data); k >= 0 {
		i, j := k/len(columns), columns[k%len(columns)]
		return nil, d.frame.CellPosition(i, j).Errorf("column %s has a missing value: fill it in or drop the row", scan.Quote(d.frame.Columns[j].Name))
	}
	return x, nil
}

// XY returns the last column as targets, with the Points or else the other
// columns as a *mat.Dense. Every cell must be a number: package pipeline deals
// with text and missing values.
func (d *Data) XY() (x Points, y []float64, err error) {
	last := len(d.frame.Columns) - 1
	if x = d.Points; x == nil {
		if last == 0 {
			return nil, nil, fmt.Errorf("%s: there is one column, so no features: if there should be more, name the separator (--separator)", d.frame.File)
		}
		if x, err = d.complete(points.Range(0, last)); err != nil {
			return nil, nil, err
		}
	}
	target, err := d.complete([]int{last})
	if err != nil {
		return nil, nil, err
	}
	return x, target.RawMatrix().Data, nil
}

// XLabels is XY for a classifier, whose labels must be whole numbers.
func (d *Data) XLabels() (x Points, labels []int, err error) {
	x, y, err := d.XY()
	if err != nil {
		return nil, nil, err
	}
	labels = make([]int, len(y))
	for i, v := range y {
		if v != math.Trunc(v) || math.Abs(v) > math.MaxInt32 {
			return nil, nil, d.frame.CellPosition(i, len(d.frame.Columns)-1).Errorf("the label %v is not a whole number between ±%d", v, math.MaxInt32)
		}
		labels[i] = int(v)
	}
	return x, labels, nil
}

// Precomputed returns the rows as kernel values, for use with kernels.Precomputed:
// the given columns of a table, or else the Points of a file in LIBSVM's layout
// "label 0:i 1:k(z,x₁) 2:k(z,x₂) …", where i numbers a training point from 1.
func (d *Data) Precomputed(columns []int) (Points, error) {
	if d.Format == Table {
		k, err := d.complete(columns)
		if err != nil {
			return nil, err
		}
		return Precomputed(k, nil), nil
	}
	if d.ZeroBased != Yes {
		return nil, fmt.Errorf("%s: a precomputed kernel is a table, or a LIBSVM file whose rows begin with 0:i", d.frame.File)
	}
	all, err := expand(d.frame.Points)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", d.frame.File, err)
	}
	p := &points.Precomputed{K: all.Slice(0, all.Rows, min(1, all.Cols), all.Cols), Column: make([]int, all.Rows)}
	for i := range p.Column {
		if index, _ := d.frame.Points.(*points.Sparse).Row(i); len(index) != all.Cols || all.Cols < 2 {
			return nil, d.frame.Position(i).Errorf("a row of a precomputed kernel needs 0:i and every kernel value, zeros too")
		}
	}
	for i := range p.Column {
		serial := all.Row(i)[0]
		if serial != math.Trunc(serial) || serial < 1 || serial > float64(p.K.Cols) {
			p.Column = nil // test rows may be numbered in any way
			break
		}
		p.Column[i] = int(serial) - 1
	}
	return p, nil
}
