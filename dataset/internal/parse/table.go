package parse

import (
	"bytes"
	"math"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/mercer-go/mercer/dataset/internal/scan"
	"github.com/mercer-go/mercer/internal/datafile"
)

// TableOptions are the parts of dataset.ReadOptions that concern tables.
type TableOptions struct {
	Separator, Decimal   byte // 0 to detect
	Header, NoHeader     bool
	Comments, NoComments bool
	RowNames             bool
	Dense                bool // so that sparse rows are a table, however wide
	FooterGiven          bool // so that no row is a summary
	Names, Missing, Text []string
	Dates                datafile.DateFormat
	Precedent            Precedent
}

// Precedent is dataset.Precedent, with the marks as bytes.
type Precedent struct {
	Separator, Decimal byte
	Width              int
	Header             func(first []string, header, doubt bool) (bool, bool)
	IsValue            func(cell string) bool
	Text               func(names []string, header, rowNames bool) []int
}

// table is a parser for the rows of delimited text.
type table struct {
	*Schema
	sep    separator
	tabs   tabRows
	fields []field
	notes  []string

	comments, noComments bool
	isValue              func(cell string) bool // of the precedent
	spaced               bool                   // a blank line follows every row
	firsts               map[string]bool        // the first cells of the sampled rows
}

// field says what to do with one cell of every row.
type field struct {
	store     storage
	column    int
	share     float64   // of the bytes of the first rows, for text
	ambiguous ambiguity // for numbers
}

type storage int

const (
	dropped storage = iota
	asNumber
	asText
)

// chunkParser is a table at work on one chunk.
type chunkParser struct {
	*table
	frame *Frame
	// showsPoint reports whether the chunk settles the decimal mark, where the first rows did not.
	showsPoint func() bool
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
	p := chunkParser{t, f, sync.OnceValue(func() bool { return showsPoint.Match(c.Text) })}
	at := c.Start
	for text := c.Text; len(text) > 0; {
		rest, err := p.parseLine(text, at)
		if err != nil {
			return nil, err
		}
		at.Line += scan.CountLines(text[:len(text)-len(rest)])
		text = rest
	}
	return f, nil
}

// parseLine takes the row, comment or blank line at the start of text, and returns the rest.
func (p chunkParser) parseLine(text []byte, at scan.Position) (rest []byte, err error) {
	if p.sep.blank(text) {
		line, isRow := firstLine(text), p.couldBeRow(text)
		// Dashes, or a lone pair of quotes, spell a missing value out, so they count even at the end.
		if spelt := bytes.IndexByte(line, '-') >= 0 || string(line) == "\"\"\n"; !isRow || !spelt {
			if isRow && (len(p.fields) > 1 || !p.spaced) {
				p.frame.emptyTail = append(p.frame.emptyTail, at.Line)
			}
			return afterLine(text), nil
		}
	}
	if p.sep.skipPadding(text)[0] == '#' {
		switch p.judgeHash(text) {
		case hashComment:
			return afterLine(text), nil
		case hashAmbiguous:
			return nil, at.Errorf("%s is a whole row that begins with #: say whether such lines are comments (--comments) or rows (--no-comments)", scan.Quote(bytes.TrimSpace(firstLine(text))))
		}
	}
	p.addEmptyRows(p.frame)
	if p.isLiteral(text) {
		_, err = p.parseRow(requote(firstLine(text)), at)
		rest = afterLine(text)
	} else {
		rest, err = p.parseRow(text, at)
	}
	p.frame.endRow(at.Line)
	return rest, err
}

func (t *table) isLiteral(text []byte) bool {
	if t.sep != '\t' {
		return false
	}
	literal, _ := t.tabs.isLiteral(text)
	return literal
}

// couldBeRow reports whether a blank line has a cell for each column, all of them missing.
func (t *table) couldBeRow(text []byte) bool {
	cells, _, err := t.sep.split(text)
	return err == nil && len(cells) >= len(t.fields) && countCells(cells, t.Absent) == len(cells)
}

// addEmptyRows makes rows of f's emptyTail.
func (t *table) addEmptyRows(f *Frame) {
	for _, line := range f.emptyTail {
		for range t.Numeric {
			f.Numbers = append(f.Numbers, math.NaN())
		}
		for slot := range f.Texts {
			f.Texts[slot].Add(nil)
		}
		f.endRow(line)
	}
	f.emptyTail = nil
}

// parseRow adds the first record of text to the frame and returns the rest.
func (p chunkParser) parseRow(text []byte, at scan.Position) (rest []byte, err error) {
	t, f := p.table, p.frame
	var cell []byte
	row := text
	last, plain := false, t.Point != byte(t.sep) && len(t.MissingNumbers) == 0
	for k, field := range t.fields {
		if last {
			return nil, at.Errorf("%s ends after %d of the %d cells of a row: add the empty ones, leave it off if it is not data (--footer), or name the separator (--separator)",
				scan.Quote(row[:len(row)-len(text)-1]), k, len(t.fields))
		}
		if field.store == asNumber && plain { // the fast path: read a number in place, without first cutting out its cell
			text = t.sep.skipPadding(text)
			if v, n := datafile.Number(text, t.Point); n > 0 && (field.ambiguous == 0 || !field.ambiguous.applies(text[:n], v)) {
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
		if k < 2 || k == len(t.fields)-1 { // where a label such as "Total" would stand
			p.noteLabel(cell)
		}
		switch field.store {
		case asNumber:
			f.Numbers = append(f.Numbers, p.number(cell, field, cellAt))
		case asText:
			if !utf8.Valid(cell) {
				return nil, notUTF8(cellAt, cell)
			}
			f.Texts[t.Columns[field.column].Slot].Add(cell)
		}
	}
	for at.Column = len(t.fields) + 1; !last; at.Column++ {
		if cell, text, last, err = t.sep.cell(text); err != nil || len(cell) > 0 {
			return nil, at.Errorf("the row has more than the %d cells that are expected: quote a cell that holds the separator, or name the separator (--separator)", len(t.fields))
		}
	}
	return text, nil
}

// number returns the value of a cell of a numeric column, and notes the column's first fault.
func (p chunkParser) number(cell []byte, field field, at scan.Position) float64 {
	f, name := p.frame, p.Columns[field.column].Name
	v, ok := p.Number(cell)
	switch failed := f.Faults[field.column].Err != nil; {
	case ok && !slices.Contains(p.MissingNumbers, v):
		if !failed && field.ambiguous.applies(cell, v) && (field.ambiguous == zeroPadded || !p.showsPoint()) {
			f.Fail(f.Rows, field.column, field.ambiguous.error(at, name, cell))
		}
		return v
	case !failed && !p.Absent(cell):
		f.Fail(f.Rows, field.column, NotNumber(at, name, cell))
	}
	return math.NaN()
}

func notUTF8(at scan.Position, text []byte) error {
	return at.Errorf("%s is not valid UTF-8: save the file with that encoding", scan.Quote(text))
}
