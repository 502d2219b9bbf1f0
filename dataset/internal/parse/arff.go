package parse

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mercer-go/mercer/dataset/internal/scan"
	"github.com/mercer-go/mercer/internal/datafile"
)

// arff is a parser for the rows of one file.
type arff struct {
	*Schema
	attributes []attribute
}

// ARFF parses Weka's format as a table. A row is dense or sparse, and may end in a weight:
//
//	1.5,?,'a b'
//	{0 1.5, 2 'a b'}, {3}
func ARFF(ctx context.Context, s *scan.Source, o TableOptions) (frames iter.Seq2[*Frame, error], notes []string, err error) {
	t := &arff{Schema: &Schema{File: s.File, Header: true}}
	if t.attributes, notes, err = readAttributes(s); err != nil {
		return nil, nil, err
	}
	for _, a := range t.attributes {
		t.Columns = append(t.Columns, Column{Name: a.name, Text: !a.numeric, Nominal: a.values != nil})
	}
	more, err := t.declare(o)
	s.MostLines = BatchRows(8 * len(t.Columns)) // since a short sparse row fills every column
	return scan.Parse(ctx, s, scan.WholeLines, t.parse), append(notes, more...), err
}

// arffCell is a value as a row has it. Its text is empty if it is missing.
type arffCell struct {
	text  []byte
	given bool
}

func (t *arff) parse(c scan.Chunk) (*Frame, error) {
	f := &Frame{Schema: t.Schema, Numbers: make([]float64, 0, scan.CountLines(c.Text)*t.Numeric), Texts: make([]Cells, len(t.Columns)-t.Numeric)}
	cells, at := make([]arffCell, len(t.attributes)), c.Start
	for line := range bytes.Lines(c.Text) {
		if line = bytes.TrimSpace(line); !endsLine(line) {
			if err := t.parseRow(f, line, cells, at); err != nil {
				return nil, err
			}
		}
		at.Line++
	}
	return f, nil
}

func (t *arff) parseRow(f *Frame, line []byte, cells []arffCell, at scan.Position) error {
	split := splitDense
	if clear(cells); line[0] == '{' {
		split = splitSparse
	}
	rest, err := split(line, cells)
	if err == nil && !endsLine(rest) {
		err = f.readWeight(rest, len(cells))
	}
	if err != nil {
		return at.Errorf("%w", err)
	}
	for j := range t.Columns {
		k := t.Columns[j].Field
		cell := cells[k].text
		if !cells[k].given {
			cell = t.attributes[k].omitted
		}
		at.Column = k + 1
		if err := t.store(f, j, cell, at); err != nil {
			return err
		}
	}
	f.endRow(at.Line)
	return nil
}

// store adds a cell to column j.
func (t *arff) store(f *Frame, j int, cell []byte, at scan.Position) error {
	c := &t.Columns[j]
	a := &t.attributes[c.Field]
	switch {
	case !c.Text:
		v, n := datafile.Number(cell, '.')
		if ok := true; n == 0 || n < len(cell) || t.MissingNumbers != nil {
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

// splitDense cuts a cell for each attribute from line, and returns the rest.
func splitDense(line []byte, cells []arffCell) (rest []byte, err error) {
	rest, ends, more := line, valueEnds(line), true
	for k := range cells {
		if !more {
			return nil, fmt.Errorf("%s ends after %d of the %d values that the ARFF header declares: write ? for a missing one", scan.Quote(line), k, len(cells))
		}
		if rest, err = cells[k].cut(rest, ends); err != nil {
			return nil, err
		}
		more, rest = !endsLine(rest), afterComma(rest)
	}
	return rest, nil
}

// splitSparse is splitDense for {index value, …}, whose indices count from 0.
func splitSparse(line []byte, cells []arffCell) (rest []byte, err error) {
	for rest = skipBlanks(line[1:]); !bytes.HasPrefix(rest, []byte{'}'}); rest = afterComma(rest) {
		k, n := datafile.Natural(rest)
		switch {
		case endsLine(rest):
			return nil, errors.New("a sparse row has no closing brace")
		case n == 0 || n == len(rest) || !datafile.IsBlank(rest[n]):
			return nil, fmt.Errorf("%s is not an index and a value, as a sparse row has: {0 1.5, 3 red}", scan.Quote(rest))
		case k >= int64(len(cells)):
			return nil, fmt.Errorf("index %s is past the last attribute, which is %d, counting from 0", rest[:n], len(cells)-1)
		case cells[k].given:
			return nil, fmt.Errorf("index %d occurs twice", k)
		}
		if rest, err = cells[k].cut(skipBlanks(rest[n:]), ",}"); err != nil {
			return nil, err
		}
	}
	return afterComma(skipBlanks(rest[1:])), nil
}

func (c *arffCell) cut(text []byte, ends string) (rest []byte, err error) {
	value, rest, quoted, err := cutValue(text, ends)
	if !quoted && string(value) == "?" {
		value = nil
	}
	*c = arffCell{value, true}
	return rest, err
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

// valueEnds returns what ends a value without quotes on a line. Blanks do so only where no comma does.
func valueEnds(line []byte) string {
	if bytes.IndexByte(line, ',') < 0 {
		return " \t}"
	}
	return ",\t}"
}

func afterComma(text []byte) []byte { return skipBlanks(bytes.TrimPrefix(text, []byte{','})) }

// cutValue cuts the first value from text. Without quotes it runs to a comment or to one of ends. Blanks around it do not count.
func cutValue(text []byte, ends string) (value, rest []byte, quoted bool, err error) {
	if len(text) > 0 && (text[0] == '\'' || text[0] == '"') {
		value, rest, err = unquote(text)
		return bytes.TrimSpace(value), skipBlanks(rest), true, err
	}
	end := 0
	for ; end < len(text); end++ {
		b := text[end]
		if '-' <= b && b <= 'z' { // which most bytes are, and none that ends a value is
			continue
		}
		if strings.IndexByte(ends, b) >= 0 || b == '%' && (end == 0 || datafile.IsBlank(text[end-1])) {
			break
		}
	}
	return bytes.TrimSpace(text[:end]), skipBlanks(text[end:]), false, nil
}

// unquote reads the quoted value at the start of text, in which a backslash escapes the next character.
func unquote(text []byte) (value, rest []byte, err error) {
	for i := 1; i < len(text); i++ {
		b := text[i]
		if b == text[0] {
			return value, text[i+1:], nil
		}
		if b == '\\' && i+1 < len(text) {
			i++
			if b = text[i]; slices.Contains([]byte("nrt"), b) {
				b = "\n\r\t"[strings.IndexByte("nrt", b)]
			}
		}
		value = append(value, b)
	}
	return nil, nil, errors.New(`a quoted value is never closed: write a quote within quotes as \'`)
}
