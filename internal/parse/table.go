package parse

import (
	"bytes"
	"context"
	"iter"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/mercer-go/mercer/internal/scan"
)

// MaxColumns bounds the width of a table.
const MaxColumns = 1 << 20

// TableOptions are the parts of dataset.ReadOptions that concern tables.
type TableOptions struct {
	Separator, Decimal byte // 0 to detect
	Header, NoHeader   bool
	RowNames           bool
	Missing, Text      []string
}

// table is a parser for the rows of one file.
type table struct {
	*Schema
	sep    separator
	fields []field
}

// field says what to do with one cell of every row.
type field struct {
	store  storage
	column int
	share  float64 // of the bytes of the first rows, for text
}

type storage int

const (
	dropped storage = iota
	asNumber
	asText
)

// Table parses delimited text, whose layout it learns from the first lines.
func Table(ctx context.Context, s *scan.Source, o TableOptions) (iter.Seq2[*Frame, error], error) {
	head, err := s.Head()
	if err != nil {
		return nil, err
	}
	t, preamble, err := learnLayout(head, s.Position(), o)
	if err != nil {
		return nil, err
	}
	s.Skip(preamble)
	return scan.Parse(ctx, s, t.sep.wholeRecords, t.parse), nil
}

func (t *table) parse(c scan.Chunk) (*Frame, error) {
	rows := min(scan.CountLines(c.Text), len(c.Text)/len(t.fields)+1)
	f := &Frame{Schema: t.Schema, Numbers: make([]float64, 0, rows*t.Numeric), Texts: make([]Cells, len(t.Columns)-t.Numeric)}
	const slack = 1.1 // so that a column seldom has to grow
	for _, field := range t.fields {
		if field.store == asText {
			size := int(slack * field.share * float64(len(c.Text)))
			f.Texts[t.Columns[field.column].Slot] = Cells{make([]byte, 0, size), make([]int, 0, rows)}
		}
	}
	at := c.Start
	for text := c.Text; len(text) > 0; {
		blank, hash := t.isBlank(text), t.sep.skipPadding(text)[0] == '#'
		if blank || hash && t.isComment(text) {
			if blank && f.Blank == 0 && t.couldBeRow(text) {
				f.Blank = at.Line
			}
			text = afterLine(text)
			at.Line++
			continue
		}
		rest, err := t.parseRow(f, text, at)
		if err != nil {
			return nil, err
		}
		if hash && f.Hash == 0 && t.fields[0].store == asText && !isSpreadsheetError(t.sep.skipPadding(text)) {
			f.Hash = at.Line
		}
		f.endRow(at.Line)
		at.Line += scan.CountLines(text[:len(text)-len(rest)])
		text = rest
	}
	return f, nil
}

// isBlank spares the one-column rows that spell out a missing value.
func (t *table) isBlank(text []byte) bool {
	return t.sep.blank(text) && (len(t.fields) > 1 || !bytes.HasPrefix(text, []byte("\"\"\n")) && !bytes.HasPrefix(text, []byte("-\n")))
}

// couldBeRow reports whether a blank line has a cell for each column, all of them missing.
func (t *table) couldBeRow(text []byte) bool {
	cells, _, err := t.sep.split(text)
	return err == nil && len(cells) >= len(t.fields) && countCells(cells, t.Absent) == len(cells)
}

// isComment tells a comment from a row that begins with a cell such as "#ff0000" or "#N/A".
func (t *table) isComment(text []byte) bool {
	cells, _, err := t.sep.split(text)
	if err != nil || !fits(cells, len(t.fields)) || string(cells[0]) == "#" || t.fields[0].store == asNumber && !isSpreadsheetError(cells[0]) {
		return true
	}
	// Names or units have a word above every column of numbers.
	for k, field := range t.fields {
		if field.store == asNumber && (t.classify(cells[k]) != word || isSpreadsheetError(cells[k])) {
			return false
		}
	}
	return t.Numeric > 0 || bytes.HasPrefix(cells[0], []byte("# "))
}

// parseRow adds the first record of text to f and returns the rest.
func (t *table) parseRow(f *Frame, text []byte, at scan.Position) (rest []byte, err error) {
	var cell []byte
	row := text
	last, plain := false, t.Point != byte(t.sep) && len(t.missingNumbers) == 0
	for k, field := range t.fields {
		if last {
			return nil, at.Errorf("%s ends after %d of the %d cells of a row: add the empty ones, delete it if it is not data, or name the separator (--separator)",
				scan.Quote(row[:len(row)-len(text)-1]), k, len(t.fields))
		}
		if field.store == asNumber && plain {
			text = t.sep.skipPadding(text)
			if v, n := scan.Number(text, t.Point); n > 0 {
				if text[n] == byte(t.sep) && t.sep != ' ' {
					f.Numbers, text = append(f.Numbers, v), text[n+1:]
					continue
				}
				if rest, isLast, ok := t.sep.afterCell(text[n:]); ok {
					f.Numbers, text, last = append(f.Numbers, v), rest, isLast
					continue
				}
			}
		}
		cellAt := scan.Position{File: at.File, Line: at.Line, Column: k + 1}
		if cell, text, last, err = t.sep.cell(text); err != nil {
			return nil, cellAt.Errorf("%w", err)
		}
		switch field.store {
		case asNumber:
			f.Numbers = append(f.Numbers, t.number(f, cell, field.column, cellAt))
		case asText:
			if !utf8.Valid(cell) {
				return nil, notUTF8(cellAt, cell)
			}
			if t.AbsentText(cell) {
				cell = nil
			}
			f.Texts[t.Columns[field.column].Slot].add(cell)
		}
	}
	for at.Column = len(t.fields) + 1; !last; at.Column++ {
		if cell, text, last, err = t.sep.cell(text); err != nil || len(cell) > 0 {
			return nil, at.Errorf("the row has more than the %d cells that are expected: quote a cell that holds the separator, or name the separator (--separator)", len(t.fields))
		}
	}
	return text, nil
}

// number returns the value of a cell of a numeric column, and notes the column's first stray word.
func (t *table) number(f *Frame, cell []byte, column int, at scan.Position) float64 {
	v, ok := t.Number(cell)
	if ok && !slices.Contains(t.missingNumbers, v) {
		return v
	}
	if !t.Absent(cell) && f.Strays[column] == nil {
		if f.Strays == nil {
			f.Strays = map[int]error{}
		}
		f.Strays[column] = NotNumber(at, t.Columns[column].Name, cell)
	}
	return math.NaN()
}

func notUTF8(at scan.Position, text []byte) error {
	return at.Errorf("%s is not valid UTF-8: save the file with that encoding", scan.Quote(text))
}
