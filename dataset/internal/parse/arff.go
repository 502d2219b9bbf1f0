package parse

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"math"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/mercer-go/mercer/dataset/internal/scan"
	"github.com/mercer-go/mercer/internal/datafile"
	"github.com/mercer-go/mercer/internal/points"
)

// arff is a parser for the rows of one file.
type arff struct {
	*Schema
	attributes []attribute
	declared   int // how many of them the header has
}

// widestTable is the most attributes with which sparse rows are a table. Beyond
// it they are words or the like, whose zeros would take nearly all the memory and time.
const widestTable = 4096

// ARFF parses Weka's format. A row is dense or sparse, and may end in a weight:
//
//	1.5,?,'a b'
//	{0 1.5, 2 'a b'}, {3}
//
// It gives a table or, for very wide sparse rows of numbers, sparse vectors and a label.
func ARFF(ctx context.Context, s *scan.Source, o TableOptions) (frames iter.Seq2[*Frame, error], notes []string, err error) {
	t := &arff{Schema: &Schema{File: s.File, Header: true}}
	if t.attributes, notes, err = readAttributes(s); err != nil {
		return nil, nil, err
	}
	t.declared = len(t.attributes)
	head, err := s.Head()
	if err != nil {
		return nil, nil, err
	}
	// A model of vectors takes them whichever way the rows are written.
	if !o.Dense && len(t.attributes) > widestTable && (sparseRow.Match(head) || o.Precedent.Width > 0) && t.keepSparse(o) {
		note := fmt.Sprintf("with over %d attributes, the rows are kept as sparse vectors, like a LIBSVM file's: --dense reads them as a table", widestTable)
		return scan.Parse(ctx, s, scan.WholeLines, t.parse), append(notes, note), nil
	}
	for _, a := range t.attributes {
		t.Columns = append(t.Columns, Column{Name: a.name, Text: !a.numeric, Nominal: a.values != nil})
	}
	more, err := t.declare(o)
	s.MostLines = BatchRows(8 * len(t.Columns)) // since a short sparse row fills every column
	return scan.Parse(ctx, s, scan.WholeLines, t.parse), append(notes, more...), err
}

var sparseRow = regexp.MustCompile(`(?m)^[ \t]*\{`)

// keepSparse has t give vectors, unless more than one attribute is not numeric. The label
// is that one, or else the last, unless a model needs them all as features.
func (t *arff) keepSparse(o TableOptions) bool {
	isOther := func(a attribute) bool { return !a.numeric }
	n, label := len(t.attributes), slices.IndexFunc(t.attributes, isOther)
	switch {
	case label >= 0 && slices.ContainsFunc(t.attributes[label+1:], isOther):
		return false
	case label < 0 && o.Precedent.Width == n:
		t.attributes, label = append(t.attributes, attribute{name: LabelName}), n
	case label < 0:
		label = n - 1
	}
	t.Width, t.Syntax = len(t.attributes)-1, datafile.NewSyntax(o.Missing)
	t.Columns = []Column{{Name: t.attributes[label].name, Field: label, Text: true}}
	return true
}

func (t *arff) parse(c scan.Chunk) (*Frame, error) {
	rows := scan.CountLines(c.Text)
	f := &Frame{Schema: t.Schema, Numbers: make([]float64, 0, rows*t.Numeric), Texts: make([]Cells, len(t.Columns)-t.Numeric)}
	if t.Width > 0 {
		f.Points = points.NewSparse(t.Width, rows, bytes.Count(c.Text, []byte{','}))
	}
	var row arffRow
	at := c.Start
	for line := range bytes.Lines(c.Text) {
		if line = bytes.TrimSpace(line); !endsLine(line) {
			rest, err := row.split(line, t.declared)
			if err == nil && !endsLine(rest) {
				err = f.readWeight(rest, t.declared)
			}
			if err != nil {
				return nil, at.Errorf("%w", err)
			}
			if err := t.addRow(f, row, at); err != nil {
				return nil, err
			}
		}
		at.Line++
	}
	return f, nil
}

func (t *arff) addRow(f *Frame, row arffRow, at scan.Position) error {
	if x, ok := f.Points.(*points.Sparse); ok {
		if err := t.addVector(x, row, at); err != nil {
			return err
		}
	}
	for j := range t.Columns {
		k := t.Columns[j].Field
		for len(row) > 0 && row[0].index < k {
			row = row[1:]
		}
		cell := t.attributes[k].omitted
		if len(row) > 0 && row[0].index == k {
			cell = row[0].text
		}
		at.Column = k + 1
		if err := t.store(f, j, cell, at); err != nil {
			return err
		}
	}
	f.endRow(at.Line)
	return nil
}

// addVector appends to x all of a row but its label.
func (t *arff) addVector(x *points.Sparse, row arffRow, at scan.Position) error {
	label := t.Columns[0].Field
	for _, cell := range row {
		if cell.index == label {
			continue
		}
		v, ok := t.Value(cell.text)
		if at.Column = cell.index + 1; !ok || math.IsNaN(v) {
			return at.Errorf("the value of %s is missing or is not a number, which a sparse vector cannot hold: fill it in, or read the file as a table (--dense)", scan.Quote(t.attributes[cell.index].name))
		}
		if v != 0 {
			x.Index, x.Value = append(x.Index, int32(cell.index-count(cell.index > label))), append(x.Value, v)
		}
	}
	x.Start = append(x.Start, len(x.Index))
	return nil
}

// store adds a cell to column j.
func (t *arff) store(f *Frame, j int, cell []byte, at scan.Position) error {
	c := &t.Columns[j]
	a := &t.attributes[c.Field]
	switch {
	case !c.Text:
		v, n := datafile.Number(cell, '.')
		if n == 0 || n < len(cell) || t.MissingNumbers != nil { // which most cells are spared
			var ok bool
			if v, ok = t.Value(cell); !ok {
				v = math.NaN()
				f.Fail(f.Rows, j, NotNumber(at, c.Name, cell))
			}
		}
		f.Numbers = append(f.Numbers, v)
		return nil
	case !utf8.Valid(cell):
		return notUTF8(at, cell)
	case a.values != nil && !a.values[string(cell)] && !t.Declared(cell):
		return at.Errorf("%s is not among the values that the ARFF header declares for %s: add it there, or name it as a missing value (--na)", scan.Quote(cell), scan.Quote(a.name))
	case a.dates != nil && !c.Chosen:
		if days, ok := a.dates.Parse(string(cell)); ok {
			cell = []byte(datafile.FormatTime(datafile.Time(days)))
		}
	}
	f.Texts[c.Slot].Add(cell)
	return nil
}

// readWeight takes what follows a row's values for the weight of the frame's next row.
func (f *Frame) readWeight(text []byte, values int) error {
	inner, rest, closed := bytes.Cut(text[1:], []byte{'}'})
	if text[0] != '{' || !closed || !endsLine(skipBlanks(rest)) {
		return fmt.Errorf("%s follows the %d values that the ARFF header declares: quote a value that holds a comma", scan.Quote(text), values)
	}
	weight, ok := f.Number(bytes.TrimSpace(inner))
	if !ok || weight < 0 {
		return fmt.Errorf("the weight %s is not a number of at least 0", scan.Quote(inner))
	}
	if weight != 1 {
		f.weights = append(f.weights, rowWeight{f.Rows, weight})
	}
	return nil
}
