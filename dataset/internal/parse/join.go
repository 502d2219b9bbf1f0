package parse

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/mercer-go/mercer/internal/memory"
	"github.com/mercer-go/mercer/internal/parallel"
	"github.com/mercer-go/mercer/internal/points"
)

// Join returns the rows of one or more frames of a file, or of a set of files.
func Join(frames []*Frame) *Frame {
	if len(frames) == 1 {
		return frames[0]
	}
	out := &Frame{Schema: frames[0].Schema}
	out.Numbers = gather(frames, func(f *Frame) []float64 { return f.Numbers })
	for slot := range frames[0].Texts {
		out.Texts = append(out.Texts, Cells{
			text: gather(frames, func(f *Frame) []byte { return f.Texts[slot].text }),
			ends: gatherEnds(frames, 0, func(f *Frame) []int { return f.Texts[slot].ends }),
		})
	}
	for _, f := range frames {
		for _, m := range f.lines {
			out.lines = append(out.lines, lineMark{out.Rows + m.row, m.line, cmp.Or(m.file, f.File)})
		}
		for _, w := range f.weights {
			out.weights = append(out.weights, rowWeight{out.Rows + w.row, w.weight})
		}
		for _, m := range f.labelled {
			m.row += out.Rows
			out.labelled = append(out.labelled, m)
		}
		for column, fault := range f.Faults {
			out.Fail(out.Rows+fault.Row, column, fault.Err)
		}
		out.Rows += f.Rows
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
	starts := make([]int, len(frames)+1)
	for i, f := range frames {
		starts[i+1] = starts[i] + len(part(f))
	}
	out := make([]E, starts[len(frames)])
	parallel.NewTeam(0).Ranges(len(frames), 1, points.FlopsPerValue*float64(len(out)), func(i, _ int) { copy(out[starts[i]:], part(frames[i])) })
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

// keepEmptyRows puts back the empty rows that end one chunk, once a later chunk
// shows that they do not end the file. frameOf returns the rows on those lines, which
// lie before the next frame, or nil if such lines are not rows there.
func keepEmptyRows(frames iter.Seq2[*Frame, error], frameOf func(lines []int, next *Frame) *Frame) iter.Seq2[*Frame, error] {
	return func(yield func(*Frame, error) bool) {
		var lines []int
		var held memory.Growth
		for f, err := range frames {
			if err != nil {
				yield(nil, err)
				return
			}
			if f.Rows > 0 && lines != nil {
				if empty := frameOf(lines, f); empty != nil && !yield(empty, nil) {
					return
				}
				lines, held = nil, memory.Growth{}
			}
			if err := held.Add(16 * int64(len(f.emptyTail))); err != nil { // with the room that append leaves behind
				yield(nil, fmt.Errorf("%s: %w: remove the empty rows", f.File, err))
				return
			}
			if lines = append(lines, f.emptyTail...); f.Rows > 0 && !yield(f, nil) {
				return
			}
		}
	}
}
