package parse

import (
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/mercer-go/mercer/internal/scan"
)

// Watch follows the frames of a file, in order, for lines that may not be what they were taken for.
type Watch struct {
	blank                          int // the line of the first Frame.Blank
	saidBlank, saidHash, saidTotal bool

	rows          int
	sums, largest []float64 // of each numeric column so far; largest is in magnitude
}

// Next returns what is newly in doubt, or an error for a row that is surely not data.
func (w *Watch) Next(f *Frame) (notes []string, err error) {
	if w.blank == 0 {
		w.blank = f.Blank
	}
	if f.Rows == 0 {
		return nil, nil
	}
	note := func(said *bool, line int, text string) {
		if !*said {
			*said, notes = true, append(notes, fmt.Sprintf("%v: %s", scan.Position{File: f.File, Line: line}, text))
		}
	}
	// Blank rows at the end move no other row.
	if 0 < w.blank && w.blank < f.Position(f.Rows-1).Line {
		note(&w.saidBlank, w.blank, "a row with no values is skipped, like any later one: write NA in it if it counts")
	}
	if f.Hash > 0 {
		note(&w.saidHash, f.Hash, "this line begins with # and is read as a row, like any later one: delete it if it is a comment")
	}
	if w.sums == nil {
		w.sums, w.largest = make([]float64, f.Numeric), make([]float64, f.Numeric)
	}
	// Numbers alone can add up by chance, so they count only near an end and with more evidence.
	const nearEnd, fewRows, manyRows = 3, 3, 10
	for i := range f.Rows {
		row := f.Numbers[i*f.Numeric:][:f.Numeric]
		switch sums := w.add(row); {
		case sums == 0:
		case saysTotal(f, i):
			return nil, f.Position(i).Errorf("this row holds the totals of those above it, and is not data: delete it")
		case i >= f.Rows-nearEnd && 2*sums > countPresent(row) && (sums > 1 && w.rows > fewRows || w.rows > manyRows):
			note(&w.saidTotal, f.Position(i).Line, "this row's numbers are the sums of those above it: delete it if it holds totals")
		}
	}
	return notes, nil
}

// add takes in a row, and returns how many of its numbers sum several of those above.
func (w *Watch) add(row []float64) (matches int) {
	const (
		rounding = 0.005 // of a total that is saved as it was displayed
		several  = 1.2   // times the largest term
	)
	sums, largest := w.sums[:len(row)], w.largest[:len(row)]
	for j, v := range row {
		if size := math.Abs(v); size > largest[j] {
			matches += count(size > several*largest[j] && math.Abs(v-sums[j]) <= rounding*size)
			largest[j] = size
		}
		if !math.IsNaN(v) {
			sums[j] += v
		}
	}
	w.rows++
	return matches
}

var totalWord = regexp.MustCompile(`^(?i)(grand |sub-?)?(totals?|sum):?$`)

func saysTotal(f *Frame, row int) bool {
	return slices.ContainsFunc(f.Texts, func(c Cells) bool { return totalWord.Match(c.At(row)) })
}

func countPresent(row []float64) (n int) {
	for _, v := range row {
		n += count(!math.IsNaN(v))
	}
	return n
}
