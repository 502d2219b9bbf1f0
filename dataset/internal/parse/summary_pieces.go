package parse

import (
	"iter"
	"maps"
	"slices"
)

// Where ranks read a file in pieces, each first learns what the rows above its own add up to.

// SumsOf returns what some rows add up to, which are a piece of a file and may begin it.
func SumsOf(frames []*Frame, begins bool) Sums {
	s := Sums{Seen: map[string]int{}}
	for _, f := range frames {
		if s.Columns == nil {
			s.Columns = make([]moments, f.Numeric)
		}
		for _, m := range f.labelled {
			s.Seen[m.Cell]++
		}
		for i := range f.Rows {
			if s.Rows++; begins && s.Rows == 1 {
				s.keepTop(f)
				continue
			}
			for j, v := range f.row(i) {
				s.Columns[j].add(v)
			}
		}
	}
	return s
}

// Then returns the sums of the rows of s and of those that follow them.
func (s Sums) Then(next Sums) Sums {
	if s.Rows == 0 {
		return next
	}
	seen := map[string]int{}
	maps.Copy(seen, s.Seen)
	for cell, n := range next.Seen {
		seen[cell] += n
	}
	s.Rows, s.Seen, s.Columns = s.Rows+next.Rows, seen, slices.Clone(s.Columns)
	for j, m := range next.Columns {
		s.Columns[j].merge(m)
	}
	return s
}

// RefuseSummaries is [DropSummaries] for a piece that does not end its file, and so has no footer.
func (s Sums) RefuseSummaries(frames []*Frame) error {
	if !slices.ContainsFunc(frames, func(f *Frame) bool { return f.labelled != nil }) {
		return nil
	}
	for _, f := range frames {
		s.see(f)
		if err := s.addRows(f, f.Rows, 0); err != nil {
			return err
		}
	}
	return nil
}

// Each yields frames that are already in memory.
func Each(frames []*Frame) iter.Seq2[*Frame, error] {
	return func(yield func(*Frame, error) bool) {
		for _, f := range frames {
			if !yield(f, nil) {
				return
			}
		}
	}
}
