// Package parse holds the readers of each file format.
package parse

import (
	"bytes"
	"cmp"
	"image"
	"maps"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mercer-go/mercer/dataset/internal/scan"
	"github.com/mercer-go/mercer/internal/datafile"
	"github.com/mercer-go/mercer/internal/points"
)

// Frame is some rows of a file: their cells and, unless it is a table, a point for each.
type Frame struct {
	*Schema
	Rows    int
	Points  points.Set
	Numbers []float64 // row-major, Schema.Numeric to a row; NaN where missing or stray
	Texts   []Cells
	Notes   []string
	// Faults holds, by column, the first cell that cannot be taken as a number.
	Faults map[int]Fault

	emptyTail []int          // the lines of empty rows after the last one here, which count only if more rows follow
	labelled  []summaryLabel // the rows that a word such as "Total" marks
	lines     []lineMark
	weights   []rowWeight // those that the file gives, and are not 1
	files     []string    // of each row, where it has its own
}

// Fault is what is wrong with a cell.
type Fault struct {
	Row int
	Err error
}

// Fail records a fault of a column, unless it has one.
func (f *Frame) Fail(row, column int, err error) {
	if f.Faults == nil {
		f.Faults = map[int]Fault{}
	}
	if f.Faults[column].Err == nil {
		f.Faults[column] = Fault{row, err}
	}
}

// Schema is what the frames of one file share.
type Schema struct {
	File       string
	Columns    []Column
	Numeric    int  // how many columns are stored as numbers
	Apart      int  // how many of the last columns lie apart from the features, as a file of labels does
	Binary     bool // the file has no lines
	Total      int  // its rows, if it states them beforehand
	Width      int  // of its sparse vectors, likewise
	Header     bool
	RowNames   bool // the first field was left out
	Separator  byte
	ImageSize  image.Point
	NodeLabels bool
	datafile.Syntax
}

// Column says where a column comes from and where it is stored.
type Column struct {
	Name       string
	Field      int   // its place in a line, from 0
	Text       bool  // stored in Texts, not Numbers
	Slot       int   // its place in either
	Chosen     bool  // the caller asked for it as text
	Nominal    bool  // the file declares it to hold categories
	Unreadable error // what is wrong with its type in a binary file
}

// Find returns the index of the column with the given name or else number,
// which counts from 1, or from the end if negative. It returns -1 if there is none.
func (s *Schema) Find(name string) int {
	name = strings.TrimSpace(name) // as in a typed list; no cell has blanks around it
	if j := slices.IndexFunc(s.Columns, func(c Column) bool { return c.Name == name }); j >= 0 {
		return j
	}
	// Failing that, a name matches the one column that differs in case, unless it is a symbol such as x or X.
	alike := func(c Column) bool { return strings.EqualFold(c.Name, name) }
	if j := slices.IndexFunc(s.Columns, alike); j >= 0 && utf8.RuneCountInString(name) > 1 && !slices.ContainsFunc(s.Columns[j+1:], alike) {
		return j
	}
	k, err := strconv.Atoi(name)
	if k < 0 {
		k += len(s.Columns) + 1
	}
	if err != nil || k < 1 || k > len(s.Columns) {
		return -1
	}
	return k - 1
}

// Names returns the name of each column.
func (s *Schema) Names() []string {
	names := make([]string, len(s.Columns))
	for j, c := range s.Columns {
		names[j] = c.Name
	}
	return names
}

// Choose marks the named columns as the caller's choice of text. Names that are not here are ignored.
func (s *Schema) Choose(names []string) {
	for _, name := range names {
		for _, j := range s.FindAll(name) {
			s.Columns[j].Text, s.Columns[j].Chosen = true, true
		}
	}
}

// labelSchema describes a file whose only column is a label.
func labelSchema(file string) *Schema {
	return &Schema{File: file, Columns: []Column{{Name: LabelName, Text: true}}, Syntax: datafile.NewSyntax(nil)}
}

// Cells is a column of text, stored end to end.
type Cells struct {
	text []byte
	ends []int
}

// Add appends a cell.
func (c *Cells) Add(cell []byte) {
	c.text = append(c.text, cell...)
	c.ends = append(c.ends, len(c.text))
}

// At returns cell i, as it is written.
func (c *Cells) At(i int) []byte {
	if i == 0 {
		return c.text[:c.ends[0]]
	}
	return c.text[c.ends[i-1]:c.ends[i]]
}

// HasDigits reports whether any cell has one.
func (c *Cells) HasDigits() bool { return bytes.ContainsAny(c.text, "0123456789") }

// Strings returns all the cells.
func (c *Cells) Strings() []string {
	all, start := string(c.text), 0
	out := make([]string, len(c.ends))
	for i, end := range c.ends {
		out[i], start = all[start:end], end
	}
	return out
}

// lineMark gives the line of a row that does not follow on from the one before.
type lineMark struct {
	row, line int
	file      string // or "" for the schema's
}

// endRow counts a row that began on the given line.
func (f *Frame) endRow(line int) {
	if n := len(f.lines); n == 0 || line-f.lines[n-1].line != f.Rows-f.lines[n-1].row {
		f.lines = append(f.lines, lineMark{row: f.Rows, line: line})
	}
	f.Rows++
}

type rowWeight struct {
	row    int
	weight float64
}

// Weights returns the weight that the file gives each row, or nil if all are 1.
func (f *Frame) Weights() []float64 {
	if f.weights == nil {
		return nil
	}
	all := slices.Repeat([]float64{1}, f.Rows)
	for _, w := range f.weights {
		all[w.row] = w.weight
	}
	return all
}

// Position returns where a row begins in the file.
func (f *Frame) Position(row int) scan.Position {
	if f.files != nil {
		return scan.Position{File: f.files[row]}
	}
	p := scan.Position{File: f.File, Binary: f.Binary}
	if k := sort.Search(len(f.lines), func(k int) bool { return f.lines[k].row > row }); k > 0 {
		m := f.lines[k-1]
		p.File, p.Line = cmp.Or(m.file, p.File), m.line+row-m.row
	}
	return p
}

// CellPosition returns where a cell is in the file.
func (f *Frame) CellPosition(row, column int) scan.Position {
	p := f.Position(row)
	p.Column = f.Columns[column].Field + 1
	return p
}

// Bytes returns about how much memory f holds.
func (f *Frame) Bytes() int64 {
	size := 8*len(f.Numbers) + 32*len(f.lines) + 16*len(f.weights)
	for _, c := range f.Texts {
		size += len(c.text) + 8*len(c.ends)
	}
	switch x := f.Points.(type) {
	case *points.Sparse:
		size += 12*len(x.Index) + 8*len(x.Start)
	case points.Strings:
		for _, s := range x {
			size += 16 + len(s)
		}
	}
	return int64(size)
}

// IsEmpty reports whether every cell of a table's row is empty.
func (f *Frame) IsEmpty(row int) bool {
	return f.Points == nil && !slices.ContainsFunc(f.row(row), func(v float64) bool { return !math.IsNaN(v) }) &&
		!slices.ContainsFunc(f.Texts, func(c Cells) bool { return len(c.At(row)) > 0 })
}

func (f *Frame) row(i int) []float64 { return f.Numbers[i*f.Numeric:][:f.Numeric] }

// truncate keeps the first n rows of a table.
func (f *Frame) truncate(n int) {
	f.Rows, f.Numbers = n, f.Numbers[:n*f.Numeric]
	for slot, c := range f.Texts {
		size := 0
		if n > 0 {
			size = c.ends[n-1]
		}
		f.Texts[slot] = Cells{c.text[:size], c.ends[:n]}
	}
	maps.DeleteFunc(f.Faults, func(_ int, fault Fault) bool { return fault.Row >= n })
}
