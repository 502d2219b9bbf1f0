package parse

import (
	"context"
	"iter"

	"github.com/mercer-go/mercer/dataset/internal/scan"
	"github.com/mercer-go/mercer/internal/points"
)

// LabelName is the name of the column of labels, where the file gives it none.
const LabelName = "label"

// LabelLines returns the lines of s that are not blank, as labels for rows of the kind that noun names. Call stop when done.
func LabelLines(ctx context.Context, s *scan.Source, noun string) (p *Part, stop func()) {
	next, stop := iter.Pull2(lines(ctx, s))
	read := func(v *Values, rows int) error {
		for range rows {
			l, err, ok := next()
			if err != nil {
				return err
			}
			if !ok {
				return scan.Position{File: s.File}.Errorf("there are fewer labels than %s: give one to a line", noun)
			}
			v.Cells.Add(l.label())
		}
		return nil
	}
	end := func(rows int) error {
		extra, err, ok := next()
		if err == nil && ok {
			err = extra.at.Errorf("there are more labels than the %d %s: give one to a line, with no header", rows, noun)
		}
		return err
	}
	skip := func(rows int) (err error) {
		var v Values
		for ; rows > 0 && err == nil; rows-- {
			v.reset(true)
			err = read(&v, 1)
		}
		return err
	}
	return &Part{File: s.File, Rows: UnknownRows, Blocks: []Block{{Name: LabelName, Text: true, Read: read}}, Skip: skip, End: end}, stop
}

// Relabel returns frames of points with the given labels in place of their own, unless labels is nil.
func Relabel(frames iter.Seq2[*Frame, error], labels *Part) iter.Seq2[*Frame, error] {
	if labels == nil {
		return frames
	}
	return func(yield func(*Frame, error) bool) {
		rows := 0
		for f, err := range frames {
			if err == nil {
				err = labels.label(f)
				rows += f.Rows
			}
			if !yield(f, err) || err != nil {
				return
			}
		}
		if err := labels.End(rows); err != nil {
			yield(nil, err)
		}
	}
}

func (p *Part) label(f *Frame) error {
	b, v := p.Blocks[0], Values{AsText: true}
	switch at := (scan.Position{File: p.File}); {
	case len(p.Blocks) > 1 || b.Width() > 1:
		return at.Errorf("there are several labels for each row, and only a table can have several targets")
	case b.Unreadable != nil:
		return at.Errorf("its field %w", b.Unreadable)
	case f.Total > 0:
		if err := p.checkRows(f.Total); err != nil {
			return err
		}
	}
	if err := p.next(f.Rows); err != nil {
		return err
	}
	if err := b.Read(&v, f.Rows); err != nil {
		return err
	}
	f.Texts[0] = Cells{}
	return v.spell(&f.Texts[0], 0, 1, f.Position)
}

// Unlabelled returns the frame of some points of a binary file, from its row first on, of which there are total.
func Unlabelled(file string, x points.Set, first, total int) *Frame {
	f := &Frame{Schema: labelSchema(file), Rows: points.Len(x), Points: x, lines: []lineMark{{line: first + 1}}}
	_, f.Width = x.Dims()
	f.Binary, f.Total, f.Texts = true, total, []Cells{{ends: make([]int, f.Rows)}}
	return f
}
