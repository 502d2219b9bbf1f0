// Package parse holds the readers of each file format.
package parse

import (
	"cmp"
	"image"
	"maps"
	"slices"
	"sort"
	"strconv"
	"strings"
	"sync"

	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/internal/scan"
)

// Frame is some rows of a file: their cells and, unless it is a table, a point for each.
type Frame struct {
	*Schema
	Rows    int
	Points  points.Set
	Numbers []float64 // row-major, Schema.Numeric to a row; NaN where missing or stray
	Texts   []Cells
	// Strays holds, by column, the first cell of a numeric column that is not a number.
	Strays map[int]error
	// Blank is the first skipped line that could be a row of missing values, and
	// Hash the first row that could be a comment. Either is 0 if there is none.
	Blank, Hash int

	lines []lineMark
	files []string // of each row, where it has its own
}

// Schema is what the frames of one file share.
type Schema struct {
	File      string
	Columns   []Column
	Numeric   int // how many columns are stored as numbers
	Header    bool
	Notes     []string
	ImageSize image.Point
	Syntax
}

// Column says where a column comes from and where it is stored.
type Column struct {
	Name   string
	Field  int  // its place in a line, from 0
	Text   bool // stored in Texts, not Numbers
	Slot   int  // its place in either
	Chosen bool // the caller asked for it as text
}

// Find returns the index of the column with the given name or else number,
// which counts from 1, or from the end if negative. It returns -1 if there is none.
func (s *Schema) Find(name string) int {
	name = strings.TrimSpace(name) // as in a typed list; no cell has blanks around it
	if j := slices.IndexFunc(s.Columns, func(c Column) bool { return c.Name == name }); j >= 0 {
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

// labelSchema describes a file whose only column is a label.
func labelSchema(file string) *Schema {
	return &Schema{File: file, Columns: []Column{{Name: "label", Text: true}}, Syntax: Syntax{Point: '.'}}
}

// Cells is a column of text, stored end to end.
type Cells struct {
	text []byte
	ends []int
}

func (c *Cells) add(cell []byte) {
	c.text = append(c.text, cell...)
	c.ends = append(c.ends, len(c.text))
}

// At returns cell i, which is empty if the value is missing.
func (c *Cells) At(i int) []byte {
	if i == 0 {
		return c.text[:c.ends[0]]
	}
	return c.text[c.ends[i-1]:c.ends[i]]
}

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
type lineMark struct{ row, line int }

// endRow counts a row that began on the given line.
func (f *Frame) endRow(line int) {
	if n := len(f.lines); n == 0 || line-f.lines[n-1].line != f.Rows-f.lines[n-1].row {
		f.lines = append(f.lines, lineMark{f.Rows, line})
	}
	f.Rows++
}

// Position returns where a row begins in the file.
func (f *Frame) Position(row int) scan.Position {
	if f.files != nil {
		return scan.Position{File: f.files[row]}
	}
	p := scan.Position{File: f.File}
	if k := sort.Search(len(f.lines), func(k int) bool { return f.lines[k].row > row }); k > 0 {
		p.Line = f.lines[k-1].line + row - f.lines[k-1].row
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
	size := 8*len(f.Numbers) + 16*len(f.lines)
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

// Join returns the rows of one or more frames of a file.
func Join(frames []*Frame) *Frame {
	if len(frames) == 1 {
		return frames[0]
	}
	out := &Frame{Schema: frames[0].Schema, Strays: map[int]error{}}
	out.Numbers = gather(frames, func(f *Frame) []float64 { return f.Numbers })
	for slot := range frames[0].Texts {
		out.Texts = append(out.Texts, Cells{
			text: gather(frames, func(f *Frame) []byte { return f.Texts[slot].text }),
			ends: gatherEnds(frames, 0, func(f *Frame) []int { return f.Texts[slot].ends }),
		})
	}
	for _, f := range frames {
		for _, m := range f.lines {
			out.lines = append(out.lines, lineMark{out.Rows + m.row, m.line})
		}
		out.Rows += f.Rows
	}
	for _, f := range slices.Backward(frames) {
		maps.Copy(out.Strays, f.Strays)
	}
	switch frames[0].Points.(type) {
	case *points.Sparse:
		out.Points = joinSparse(frames)
	case points.Strings:
		out.Points = points.Strings(gather(frames, func(f *Frame) []string { return f.Points.(points.Strings) }))
	}
	return out
}

func joinSparse(frames []*Frame) *points.Sparse {
	of := func(f *Frame) *points.Sparse { return f.Points.(*points.Sparse) }
	widest := slices.MaxFunc(frames, func(a, b *Frame) int { return cmp.Compare(of(a).Cols, of(b).Cols) })
	return &points.Sparse{
		Cols:  of(widest).Cols,
		Start: gatherEnds(frames, 1, func(f *Frame) []int { return of(f).Start[1:] }),
		Index: gather(frames, func(f *Frame) []int32 { return of(f).Index }),
		Value: gather(frames, func(f *Frame) []float64 { return of(f).Value }),
	}
}

// gather joins a part of each frame. Touching new memory costs as much as
// parsing short numbers does, so the copies run side by side.
func gather[E any](frames []*Frame, part func(*Frame) []E) []E {
	const worthSharing = 1 << 12 // elements
	n := 0
	for _, f := range frames {
		n += len(part(f))
	}
	out := make([]E, n)
	var copies sync.WaitGroup
	n = 0
	for _, f := range frames {
		to, from := out[n:], part(f)
		if n += len(from); len(from) < worthSharing {
			copy(to, from)
		} else {
			copies.Go(func() { copy(to, from) })
		}
	}
	copies.Wait()
	return out
}

// gatherEnds joins offsets that each frame counts from 0, after some leading zeros.
func gatherEnds(frames []*Frame, zeros int, part func(*Frame) []int) []int {
	rows := 0
	for _, f := range frames {
		rows += f.Rows
	}
	out, base := make([]int, zeros, zeros+rows), 0
	for _, f := range frames {
		last := 0
		for _, last = range part(f) {
			out = append(out, base+last)
		}
		base += last
	}
	return out
}
