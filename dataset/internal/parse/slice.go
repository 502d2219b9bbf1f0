package parse

import (
	"iter"
	"slices"
	"sort"

	"github.com/mercer-go/mercer/internal/points"
)

// Between yields the rows of a file that begin on its lines lo to hi, counted from 0 and the end excluded.
// It reads no further than those. A frame may be left with only its notes.
func Between(frames iter.Seq2[*Frame, error], lo, hi int) iter.Seq2[*Frame, error] {
	return func(yield func(*Frame, error) bool) {
		for f, err := range frames {
			if err != nil {
				yield(nil, err)
				return
			}
			before := func(line int) int { return sort.Search(f.Rows, func(i int) bool { return f.Position(i).Line > line }) }
			if end := before(hi); !yield(f.Slice(before(lo), end), nil) || end < f.Rows {
				return
			}
		}
	}
}

// Slice returns rows lo to hi of a frame of one file, the end excluded. Unless those are all, they are a copy.
func (f *Frame) Slice(lo, hi int) *Frame {
	if lo == 0 && hi == f.Rows {
		return f
	}
	out := &Frame{Schema: f.Schema, Numbers: slices.Clone(f.Numbers[lo*f.Numeric : hi*f.Numeric]), Texts: make([]Cells, len(f.Texts)), Notes: f.Notes}
	if f.Points != nil {
		out.Points = points.Subset(f.Points, points.Range(lo, hi))
	}
	for i := lo; i < hi; i++ {
		for slot := range f.Texts {
			out.Texts[slot].Add(f.Texts[slot].At(i))
		}
		out.endRow(f.Position(i).Line)
	}
	for _, w := range f.weights {
		if lo <= w.row && w.row < hi {
			out.weights = append(out.weights, rowWeight{w.row - lo, w.weight})
		}
	}
	for column, fault := range f.Faults {
		if lo <= fault.Row && fault.Row < hi {
			out.Fail(fault.Row-lo, column, fault.Err)
		}
	}
	return out
}
