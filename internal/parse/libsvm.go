package parse

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"math"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/internal/scan"
)

// MaxIndex keeps the number of columns of a sparse set within an int32.
const MaxIndex = math.MaxInt32 - 1

var libsvmRow = regexp.MustCompile(`^[ \t]*([-+\d.][-+\d.,eE]*[ \t]+(qid:\d+[ \t]+)?|[^\s,;]+[ \t]+)?\d+:[^\s:,;]*([ \t]+[^\s:]*:|[ \t]*(#|$))`)

// IsLIBSVM reports whether the first line of head that is more than a bare
// label has the form "label index:value".
func IsLIBSVM(head []byte) bool {
	for line := range bytes.Lines(head) {
		line = bytes.TrimSpace(line)
		if _, n := scan.Number(line, '.'); n < len(line) && line[0] != '#' && !isComment(line[n:]) {
			return libsvmRow.Match(line[:min(len(line), 256)])
		}
	}
	return false
}

func isComment(text []byte) bool { return bytes.HasPrefix(skipBlanks(text), []byte{'#'}) }

// LIBSVM parses lines of the form
//
//	label [qid:n] index:value … [# comment]
//
// and leaves the indices as they are written.
func LIBSVM(ctx context.Context, s *scan.Source) iter.Seq2[*Frame, error] {
	schema := labelSchema(s.File)
	return scan.Parse(ctx, s, scan.WholeLines, func(c scan.Chunk) (*Frame, error) {
		rows := scan.CountLines(c.Text)
		x := points.NewSparse(0, rows, bytes.Count(c.Text, []byte{':'}))
		f := &Frame{Schema: schema, Points: x, Texts: []Cells{{ends: make([]int, 0, rows)}}}
		at := c.Start
		for line := range bytes.Lines(c.Text) {
			if rest := skipBlanks(line); !endsRow(rest[0]) {
				label, err := parseRow(x, line, at)
				if err != nil {
					return nil, err
				}
				f.Texts[0].add(label)
				f.endRow(at.Line)
			}
			at.Line++
		}
		return f, nil
	})
}

func isBlank(b byte) bool   { return b == ' ' || b == '\t' }
func endsRow(b byte) bool   { return b == '\n' || b == '#' }
func endsToken(b byte) bool { return isBlank(b) || endsRow(b) }

func skipBlanks(text []byte) []byte {
	for len(text) > 0 && isBlank(text[0]) {
		text = text[1:]
	}
	return text
}

func token(text []byte) []byte { return text[:slices.IndexFunc(text, endsToken)] }

// parseRow appends to x the point on a line, and returns its label, which may be absent.
func parseRow(x *points.Sparse, line []byte, at scan.Position) (label []byte, err error) {
	fail := func(rest []byte, problem string) error {
		at.Column = utf8.RuneCount(line[:len(line)-len(rest)]) + 1
		return at.Errorf("%s %s", scan.Quote(token(rest)), problem)
	}
	rest := skipBlanks(line)
	if label = token(rest); bytes.IndexByte(label, ':') >= 0 {
		label = nil
	} else if _, n := scan.Number(label, '.'); n != len(label) {
		return nil, fail(rest, "is not a label: a row begins with one finite number")
	}
	if rest = skipBlanks(rest[len(label):]); bytes.HasPrefix(rest, []byte("qid:")) {
		rest = skipBlanks(rest[len(token(rest)):])
	}
	previous, sorted := int64(-1), true
	for !endsRow(rest[0]) {
		index, colon := scan.Natural(rest)
		if colon == 0 || rest[colon] != ':' {
			return nil, fail(rest, "is not of the form index:value")
		}
		if index > MaxIndex {
			return nil, fail(rest, "has an index past the limit of 2147483646")
		}
		value, n := scan.Number(rest[colon+1:], '.')
		if n == 0 || !endsToken(rest[colon+1+n]) {
			return nil, fail(rest, "has a value that is not a finite number")
		}
		x.Index, x.Value = append(x.Index, int32(index)), append(x.Value, value)
		previous, sorted = index, sorted && index > previous
		rest = skipBlanks(rest[colon+1+n:])
	}
	x.Start = append(x.Start, len(x.Index))
	index, value := x.Row(len(x.Start) - 2)
	if !sorted {
		SortEntries(index, value)
		for k, j := range index[1:] {
			if j == index[k] {
				return nil, at.Errorf("index %d occurs twice", j)
			}
		}
	}
	if len(index) > 0 {
		x.Cols = max(x.Cols, int(index[len(index)-1])+1)
	}
	return label, nil
}

// SortEntries puts the entries of one sparse row in order of index.
func SortEntries(index []int32, value []float64) {
	if slices.IsSorted(index) {
		return
	}
	order := points.Range(0, len(index))
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(index[a], index[b]) })
	copy(index, points.Take(index, order))
	copy(value, points.Take(value, order))
}

// CountFromOne moves index k of x to column k−1. Index 0 goes to the last
// column that there can be, which no other index reaches.
func CountFromOne(x *points.Sparse) {
	x.Cols = max(x.Cols-1, 0)
	for i := range points.Len(x) {
		index, value := x.Row(i)
		for k := range index {
			index[k]--
		}
		if len(index) > 0 && index[0] < 0 {
			index[0], x.Cols = MaxIndex, MaxIndex+1
			SortEntries(index, value)
		}
	}
}
