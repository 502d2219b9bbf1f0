package parse

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mercer-go/mercer/dataset/internal/scan"
	"github.com/mercer-go/mercer/internal/datafile"
	"github.com/mercer-go/mercer/internal/points"
)

// MaxIndex keeps the number of columns of a sparse set within an int32.
const MaxIndex = math.MaxInt32 - 1

// LIBSVM parses lines of the form
//
//	label [qid:n] index:value … [# comment]
//
// and leaves the indices as they are written. Among rows without labels, a blank line is a vector of zeros.
func LIBSVM(ctx context.Context, s *scan.Source) iter.Seq2[*Frame, error] {
	schema := labelSchema(s.File)
	frames := scan.Parse(ctx, s, scan.WholeLines, func(c scan.Chunk) (*Frame, error) {
		rows := scan.CountLines(c.Text)
		x := points.NewSparse(0, rows, bytes.Count(c.Text, []byte{':'}))
		f := &Frame{Schema: schema, Points: x, Texts: []Cells{{ends: make([]int, 0, rows)}}}
		at, afterComment := c.Start, false
		for line := range bytes.Lines(c.Text) {
			rest := skipBlanks(line)
			if !endsRow(rest[0]) {
				if f.emptyTail != nil && bytes.IndexByte(token(rest), ':') >= 0 {
					addZeroRows(f)
				}
				label, err := parseRow(x, line, at)
				if err != nil {
					return nil, err
				}
				f.Texts[0].Add(label)
				f.endRow(at.Line)
				f.emptyTail = nil
			} else if rest[0] == '\n' && !afterComment {
				f.emptyTail = append(f.emptyTail, at.Line)
			}
			at.Line, afterComment = at.Line+1, rest[0] == '#'
		}
		return f, nil
	})
	return keepEmptyRows(frames, func(lines []int, next *Frame) *Frame {
		if len(next.Texts[0].At(0)) > 0 {
			return nil
		}
		f := &Frame{Schema: schema, Points: points.NewSparse(0, len(lines), 0), Texts: make([]Cells, 1), emptyTail: lines}
		addZeroRows(f)
		return f
	})
}

// addZeroRows makes rows of f's emptyTail.
func addZeroRows(f *Frame) {
	for _, line := range f.emptyTail {
		f.Points.(*points.Sparse).Append(nil, nil)
		f.Texts[0].Add(nil)
		f.endRow(line)
	}
}

func endsRow(b byte) bool   { return b == '\n' || b == '#' }
func endsToken(b byte) bool { return datafile.IsBlank(b) || endsRow(b) }

func skipBlanks(text []byte) []byte {
	for len(text) > 0 && datafile.IsBlank(text[0]) {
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
	} else if _, n := datafile.Number(label, '.'); n != len(label) {
		return nil, fail(rest, "is not a label: a row begins with one finite number")
	}
	if rest = skipBlanks(rest[len(label):]); bytes.HasPrefix(rest, []byte("qid:")) {
		rest = skipBlanks(rest[len(token(rest)):])
	}
	previous, sorted := int64(-1), true
	for !endsRow(rest[0]) {
		index, colon := datafile.Natural(rest)
		if rest[0] == '+' && '0' <= rest[1] && rest[1] <= '9' {
			index, colon = datafile.Natural(rest[1:])
			colon++
		}
		if colon == 0 || rest[colon] != ':' {
			return nil, fail(rest, "is not of the form index:value")
		}
		if index > MaxIndex {
			return nil, fail(rest, "has an index past the limit of 2147483646")
		}
		value, n := datafile.Number(rest[colon+1:], '.')
		if n == 0 || !endsToken(rest[colon+1+n]) {
			if value, n = rareValue(rest[colon+1:]); n == 0 {
				return nil, fail(rest, "has a value that is not a finite number with a decimal point")
			}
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

// rareValue reads what else svm-train takes for a value: a number after blanks, or in hexadecimal.
// It returns the bytes read, 0 if there is none.
func rareValue(text []byte) (v float64, n int) {
	rest := skipBlanks(text)
	spelt := strings.ToLower(string(token(rest)))
	n = len(text) - len(rest) + len(spelt)
	if strings.Contains(spelt, "x") && !strings.Contains(spelt, "p") {
		spelt += "p0"
	}
	v, err := strconv.ParseFloat(spelt, 64)
	if err != nil || math.IsNaN(v) || math.IsInf(v, 0) || strings.Contains(spelt, "_") {
		return 0, 0
	}
	return v, n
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

// CountFromOne moves index k of x, which has no index 0, to column k−1.
func CountFromOne(x *points.Sparse) {
	x.Cols = max(x.Cols-1, 0)
	for k := range x.Index {
		x.Index[k]--
	}
}
