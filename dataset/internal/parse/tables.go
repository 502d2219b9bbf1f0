package parse

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/mercer-go/mercer/dataset/internal/scan"
)

// Table parses delimited text, in one file or in several, with the layout that it learns from the first lines.
//
// It does not use encoding/csv, which cannot split at runs of blanks or take blanks after
// a closing quote. It is also 2 to 2.5 times as fast as that package and strconv on the same
// cores for numbers of 1 or 6 digits, and about 15% slower at 17 (BenchmarkBesideTheLibrary).
type Table struct {
	first    *layout // of the file that it was learned from
	parser   *table
	preamble int // the bytes before that file's rows
}

// LearnTable studies the first lines of s. If those are few, it also studies those of the files that follow, as if all were one.
func LearnTable(s *scan.Source, o TableOptions, following iter.Seq[*scan.Source]) (*Table, error) {
	head, err := s.HeadUntil(showsLayout)
	if err != nil {
		return nil, err
	}
	l := newLayout(bytes.Clone(head), s.Position(), o) // a copy, since later files are compared with it
	if err := l.findRows(); err != nil {
		return nil, err
	}
	for next := range following {
		if len(l.head) >= scan.ChunkSize || len(l.records) >= judgedRecords {
			break
		}
		if other, err := l.sequel(next); err == nil {
			l.extend(other)
		} else if !errors.Is(err, ErrNoRows) {
			return nil, err
		}
	}
	if len(l.records) == 0 {
		return nil, NoRows(s.File)
	}
	t, err := l.table()
	if err == nil {
		err = l.findDecimalMark(t)
	}
	if err != nil {
		return nil, err
	}
	t.notes = l.notes
	return &Table{l, t, min(l.firstRow(t), len(head))}, nil
}

// extend adds the first rows of another file to those that l judges by.
func (l *layout) extend(other *layout) {
	if len(other.records) == 0 {
		return
	}
	from := other.records[0].offset
	shift := len(l.head) - from
	l.joints = append(l.joints, joint{len(l.head), other.at(other.records[0], 0)})
	l.head = append(l.head, other.head[from:]...)
	for _, r := range other.records[:min(len(other.records), judgedRecords-len(l.records))] {
		r.offset, r.end = r.offset+shift, r.end+shift
		r.cells = cloneCells(r.cells)
		l.records = append(l.records, r)
	}
}

func cloneCells(cells [][]byte) (copied [][]byte) {
	for _, cell := range cells {
		copied = append(copied, bytes.Clone(cell))
	}
	return copied
}

// sequel returns the layout of a later file, which must have the columns of l's. It may repeat the header, or have none.
func (l *layout) sequel(s *scan.Source) (*layout, error) {
	head, err := s.HeadUntil(showsLayout)
	if err != nil {
		return nil, err
	}
	o := l.TableOptions
	o.Separator = byte(l.sep)
	o.Precedent.Header = func(first []string, header, doubt bool) (bool, bool) {
		if l.header == nil {
			return header, false
		}
		return header || doubt || slices.Equal(first, l.headerNames()), false
	}
	other := newLayout(head, s.Position(), o)
	if len(other.records) == 0 {
		return nil, NoRows(s.File)
	}
	if other.width = l.width; !slices.ContainsFunc(other.records, other.isRow) && (len(other.records) > 1 || !l.isHeader(other.records[0])) {
		width, _ := usualWidth(other.records)
		return nil, other.at(other.records[0], 0).Errorf("the rows have %d cells, and those of %s have %d, separated by %q: %s", width, l.start.File, l.width, rune(l.sep), SameColumns)
	}
	if err := other.findHeader(); err != nil {
		return nil, err
	}
	switch {
	case other.header == nil || l.isHeader(*other.header):
		return other, nil
	case l.header == nil:
		return nil, other.at(*other.header, 0).Errorf("this is a header, and %s has none: give the first file one too, or say that neither has (--no-header)", l.start.File)
	}
	return nil, fmt.Errorf("%v: %w", other.at(*other.header, 0), CompareNames(other.headerNames(), l.headerNames(), l.start.File))
}

func (l *layout) isHeader(r record) bool {
	return l.header != nil && slices.EqualFunc(r.cells[:extent(r.cells)], l.header.cells[:extent(l.header.cells)], bytes.Equal)
}

func (l *layout) headerNames() (names []string) {
	for _, cell := range l.header.cells[:min(len(l.header.cells), l.width)] {
		names = append(names, string(cell))
	}
	return names
}

// Start skips what lies above the rows of one of the table's files. The notes say what was assumed.
func (t *Table) Start(s *scan.Source) (notes []string, err error) {
	if s.File == t.parser.File {
		head, err := s.HeadUntil(showsLayout)
		s.Skip(min(t.preamble, len(head)))
		return t.parser.notes, err
	}
	l, err := t.first.sequel(s)
	switch {
	case err != nil:
		return nil, err
	case len(l.records) == 0:
		return nil, NoRows(s.File)
	case l.header == nil && (t.first.header != nil || t.preamble == 0): // the rows simply go on, as after split(1)
		return t.parser.notes, nil
	}
	parser := *t.parser
	parser.notes = slices.Concat(parser.notes, l.notes)
	s.Skip(l.firstRow(&parser))
	return parser.notes, nil
}

// Cut is the [scan.Cut] of the table's records.
func (t *Table) Cut(text []byte) int {
	if t.parser.sep == '\t' {
		return t.parser.tabs.wholeRecords(text)
	}
	return t.parser.sep.wholeRecords(text)
}

// Rows parses s, which is at the start of a record. Any summaries are still among the rows.
func (t *Table) Rows(ctx context.Context, s *scan.Source) iter.Seq2[*Frame, error] {
	parser, schema := *t.parser, *t.parser.Schema
	parser.Schema, schema.File = &schema, s.File
	return keepEmptyRows(scan.Parse(ctx, s, t.Cut, parser.parse), func(lines []int, _ *Frame) *Frame {
		f := &Frame{Schema: &schema, Texts: make([]Cells, len(schema.Columns)-schema.Numeric), emptyTail: lines}
		parser.addEmptyRows(f)
		return f
	})
}

// MaySumUp reports whether the rows are to be searched for summaries.
func (t *Table) MaySumUp() bool { return !t.first.FooterGiven && t.parser.Numeric > 0 }
