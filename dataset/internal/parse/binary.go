package parse

import (
	"bytes"
	"context"
	"iter"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/mercer-go/mercer/dataset/internal/scan"
	"github.com/mercer-go/mercer/internal/datafile"
)

// binaryTable makes frames of the parts of a table that has types of its own.
type binaryTable struct {
	*Schema
	parts   []*Part
	fields  []int     // the column of each of the parts' own, or −1 for one that is left out
	missing []float64 // the caller's spellings of a missing value, as numbers
	values  Values    // whose memory every block uses in turn
}

// Binary returns the table whose columns are those of the parts, of which the first gives the number of rows.
// Numbers never pass through text, unless their column is asked for that way.
// It reads only rows lo to hi, the end excluded.
func Binary(ctx context.Context, file string, parts []*Part, lo, hi int, o TableOptions) (frames iter.Seq2[*Frame, error], notes []string, err error) {
	t := &binaryTable{Schema: &Schema{File: file, Header: parts[0].Named, Binary: true, Total: parts[0].Rows}, parts: parts}
	size := 0
	for _, p := range parts {
		if err := p.checkRows(t.Total); err != nil {
			return nil, nil, err
		}
		for _, b := range p.Blocks {
			if b.Width() > datafile.MaxColumns-len(t.Columns) {
				return nil, nil, TooWide(file)
			}
			t.addColumns(b, p.Apart)
			size += max(b.Size, 8*b.Width())
		}
		notes = append(notes, p.Notes...)
	}
	if t.Total == 0 || len(t.Columns) == t.Apart {
		return nil, nil, NoRows(file)
	}
	t.fields = slices.Repeat([]int{-1}, len(t.Columns))
	more, err := t.declare(o)
	if err != nil {
		return nil, nil, err
	}
	for j, c := range t.Columns {
		t.fields[c.Field] = j
	}
	t.missing = slices.Clone(t.MissingNumbers)
	for _, spelling := range o.Missing {
		if v, err := strconv.ParseFloat(spelling, 64); err == nil && math.IsInf(v, 0) {
			t.missing = append(t.missing, v)
		}
	}
	for i := 0; i < len(parts) && lo > 0; i++ {
		if err := parts[i].Skip(lo); err != nil {
			return nil, nil, err
		}
	}
	if hi < t.Total { // so that whoever reads the last rows checks what follows them
		parts = nil
	}
	return Batches(ctx, lo, min(hi, t.Total), BatchRows(size), t.read, parts...), append(notes, more...), nil
}

// Batches yields the frames that read gives for rows lo to total, a step at a time, and then ends the parts.
func Batches(ctx context.Context, lo, total, step int, read func(first, rows int) (*Frame, error), parts ...*Part) iter.Seq2[*Frame, error] {
	return func(yield func(*Frame, error) bool) {
		for first := lo; first < total; {
			rows := min(step, total-first)
			var f *Frame
			err := ctx.Err()
			if err == nil {
				f, err = read(first, rows)
			}
			// The parts end before the last frame is given, so that a small file with a flaw gives none.
			first += rows
			for i := 0; i < len(parts) && first == total && err == nil; i++ {
				err = parts[i].End(total)
			}
			if !yield(f, err) || err != nil {
				return
			}
		}
	}
}

func (t *binaryTable) addColumns(b Block, apart bool) {
	for k := range b.Width() {
		c := Column{Name: b.Name, Text: b.Text, Nominal: b.Nominal, Unreadable: b.Unreadable}
		if b.Items > 0 && b.Name != "" {
			c.Name = datafile.ItemName(b.Name, k)
		}
		t.Columns, t.Apart = append(t.Columns, c), t.Apart+count(apart)
	}
}

func (t *binaryTable) read(first, rows int) (*Frame, error) {
	f := &Frame{Schema: t.Schema, Rows: rows, Numbers: make([]float64, rows*t.Numeric), Texts: make([]Cells, len(t.Columns)-t.Numeric), lines: []lineMark{{line: first + 1}}}
	fields := t.fields
	for _, p := range t.parts {
		if err := p.next(rows); err != nil {
			return nil, err
		}
		for i := range p.Blocks {
			b := &p.Blocks[i]
			if err := t.readBlock(f, b, fields[:b.Width()]); err != nil {
				return nil, err
			}
			fields = fields[b.Width():]
		}
	}
	return f, nil
}

// readBlock fills the given columns of f, of which only the first can be left out.
func (t *binaryTable) readBlock(f *Frame, b *Block, columns []int) error {
	v, width := &t.values, len(columns)
	v.reset(b.Text || width == 1 && columns[0] >= 0 && t.Columns[columns[0]].Text)
	if b.Unreadable != nil {
		v.AsText, v.Numbers = false, slices.Repeat([]float64{math.NaN()}, f.Rows*width)
	} else if err := b.Read(v, f.Rows); err != nil {
		return err
	}
	t.blank(v.Numbers, b.Single)
	var from, to []int // of the columns that stay numbers, which are copied a row at a time
	for k, j := range columns {
		if j < 0 {
			continue
		}
		if b.Unreadable != nil {
			f.Fail(0, j, scan.Position{File: f.File}.Errorf("column %s %w: convert it, or leave it out (--ignore)", scan.Quote(t.Columns[j].Name), b.Unreadable))
		} else if v.Fault.Err != nil {
			f.Fail(v.Fault.Row, j, f.Position(v.Fault.Row).Errorf("%w", v.Fault.Err))
		}
		if c := t.Columns[j]; !c.Text {
			from, to = append(from, k), append(to, j)
		} else if err := v.spell(&f.Texts[c.Slot], k, width, f.Position); err != nil {
			return err
		}
	}
	if to == nil {
		return nil
	}
	slot := t.Columns[to[0]].Slot // and the others follow it
	for i := range f.Rows {
		row, stored := f.row(i)[slot:][:len(from)], v.Numbers[i*width:][:width]
		for n, k := range from {
			if row[n] = stored[k]; math.Abs(row[n]) > math.MaxFloat64 {
				f.failInfinite(i, to[n], row[n])
				row[n] = math.NaN()
			}
		}
	}
	return nil
}

func (f *Frame) failInfinite(row, column int, v float64) {
	if f.Faults[column].Err == nil {
		f.Fail(row, column, f.CellPosition(row, column).Errorf("%v in column %s is not a finite number: correct it, or name it as a missing value (--na=%[1]v)", v, scan.Quote(f.Columns[column].Name)))
	}
}

// blank makes NaN of the numbers that the caller has named as missing, as nearly as the file's type could hold them.
func (t *binaryTable) blank(numbers []float64, single bool) {
	for _, missing := range t.missing {
		if single {
			missing = float64(float32(missing))
		}
		for k, v := range numbers {
			if v == missing {
				numbers[k] = math.NaN()
			}
		}
	}
}

func (v *Values) reset(asText bool) {
	*v = Values{AsText: asText, Numbers: v.Numbers[:0], Cells: Cells{v.Cells.text[:0], v.Cells.ends[:0]}}
}

// spell adds column k of so many to out, without blanks around its cells, as a table of text has them.
func (v *Values) spell(out *Cells, k, width int, where func(row int) scan.Position) error {
	var cell []byte
	for ; k < len(v.Numbers)+len(v.Cells.ends); k += width {
		if !v.AsText {
			cell = AppendNumber(cell[:0], v.Numbers[k])
		} else if cell = bytes.TrimSpace(v.Cells.At(k)); !utf8.Valid(cell) {
			return notUTF8(where(k/width), cell)
		}
		out.Add(cell)
	}
	return nil
}
