package parse

import (
	"fmt"

	"github.com/mercer-go/mercer/dataset/internal/scan"
	"github.com/mercer-go/mercer/internal/points"
)

// SameColumns is the advice for files that cannot be read as one.
const SameColumns = "files that are read together need the same columns, in the same order"

// CompareNames says how the names of a file's columns differ from those of the first file of its set, if they do.
func CompareNames(names, first []string, firstFile string) error {
	for j := range min(len(names), len(first)) {
		if names[j] != first[j] {
			return fmt.Errorf("column %d is %s, and in %s it is %s: %s", j+1, scan.Quote(names[j]), firstFile, scan.Quote(first[j]), SameColumns)
		}
	}
	if len(names) != len(first) {
		return fmt.Errorf("there are %d columns, and %s has %d: %s", len(names), firstFile, len(first), SameColumns)
	}
	return nil
}

// Follows says why the rows of f cannot be joined to those of the first file of its set, if they cannot.
func (f *Frame) Follows(first *Frame) error {
	at := scan.Position{File: f.File}
	if (f.Points == nil) != (first.Points == nil) {
		return at.Errorf("of this file and %s, one is a table and the other has sparse vectors: %s", first.File, SameColumns)
	}
	if err := CompareNames(f.Names(), first.Names(), first.File); err != nil {
		return at.Errorf("%w", err)
	}
	holds := map[bool]string{false: "numbers", true: "text"}
	for j, c := range f.Columns {
		if other := first.Columns[j]; c.Text != other.Text {
			return at.Errorf("column %s holds %s, and in %s it holds %s: give it one type, or read it as text (--text)", scan.Quote(c.Name), holds[c.Text], first.File, holds[other.Text])
		}
	}
	if x, ok := f.Points.(*points.Sparse); ok && f.Width != first.Width {
		return at.Errorf("the vectors have %d values, and those of %s have %d: %s", x.Cols, first.File, first.Width, SameColumns)
	}
	return nil
}
