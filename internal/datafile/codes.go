package datafile

import (
	"fmt"
	"math"
	"slices"
	"strconv"
)

// IsCode reports whether v is one of the values that instruments and surveys write for "missing".
func IsCode(v float64) bool {
	if size := math.Abs(v); size > 9 && float64(float32(v)) == v && (v != math.Trunc(v) || size > 1e19) {
		v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', -1, 32), 64) // a float32 holds −99.99 only nearly
	}
	switch math.Abs(v) {
	case 99, 99.9, 99.99, 99.999, 999, 999.9, 999.99, 999.999, 9999, 9999.9, 9999.99, 9999.999, 99999, 99999.9, 99999.99, 999999, 9999999, 99999999, 999999999,
		888, 998, 8888, 9998, 99998, 32767, 1e20, 9.99e20, 1e30, 1e31, 1e32, 1e33, 1e34, 1e35, 1e36, 1e37, 1e38:
		return true
	}
	switch v {
	case -9, -9.9, -9.99, -999.25, -777, -7777, -32768, -1e9, -1e10, 65535, math.MinInt32:
		return true
	}
	// The fill value of NetCDF, and the largest float32, to however many digits.
	size := math.Abs(v)
	return 9.96e36 <= size && size <= 9.97e36 || 3.4e38 <= size && size <= 3.403e38
}

// IsLargeCode reports whether a code lies where real prices, scores and counts seldom do. 99 and 999 do not.
func IsLargeCode(code float64) bool { return code <= -99 || code >= 9998 }

// Span is the range of a column's values, leaving out those that could be codes, which it lists apart.
type Span struct {
	Low, High float64
	Outside   []Code
}

// Code is a value that could stand for "missing".
type Code struct {
	Value      float64
	Row, Count int // where it first lay outside the span, and how often it has
}

// NewSpans returns n empty spans.
func NewSpans(n int) []Span { return slices.Repeat([]Span{{Low: math.Inf(1), High: math.Inf(-1)}}, n) }

// Add takes in the value of a row, unless it is NaN.
func (s *Span) Add(row int, v float64) {
	if v < s.Low || v > s.High {
		s.addOutside(row, v)
	}
}

func (s *Span) addOutside(row int, v float64) {
	if !IsCode(v) {
		s.Low, s.High = min(s.Low, v), max(s.High, v)
	} else if k := slices.IndexFunc(s.Outside, func(c Code) bool { return c.Value == v }); k >= 0 {
		s.Outside[k].Count++
	} else {
		s.Outside = append(s.Outside, Code{v, row, 1})
	}
}

// Merge takes in the span of some later rows.
func (s *Span) Merge(later Span) {
	s.Low, s.High = min(s.Low, later.Low), max(s.High, later.High)
	for _, c := range later.Outside {
		if k := slices.IndexFunc(s.Outside, func(own Code) bool { return own.Value == c.Value }); k >= 0 {
			s.Outside[k].Count += c.Count
		} else {
			s.Outside = append(s.Outside, c)
		}
	}
}

// Covers reports whether v lies within the span.
func (s *Span) Covers(v float64) bool { return s.Low <= v && v <= s.High }

// IsWidelyInRange reports whether there are many columns, and v lies within the range of a third of them.
// It is then no code, even where it stands out, as a bright pixel does in a corner that is nearly always black.
func IsWidelyInRange(v float64, spans []Span) bool {
	const many = 16
	covering := 0
	for j := range spans {
		if spans[j].Covers(v) {
			covering++
		}
	}
	return len(spans) >= many && 3*covering >= len(spans)
}

// Codes returns the listed values that lie too far outside the span to be measurements, less those
// that the user has said are not missing. rows is the length of the column.
func (s *Span) Codes(rows int, notMissing []float64) []Code {
	// The first three are the gap, in widths of the span, beyond which a value is suspect. A positive one
	// needs a wider gap, since a long tail can reach 99 or 999, unless it occurs spike times, as a tail's
	// values do not. Fewer than few rows say little of the true range, and need the widest.
	const negative, positive, amongFew, few, spike = 0.5, 1.5, 10, 8, 3
	return slices.DeleteFunc(slices.Clone(s.Outside), func(c Code) bool {
		gap, width := max(s.Low-c.Value, c.Value-s.High), s.High-s.Low
		switch { // true clears the value of suspicion
		case width < 0 || rows < few && c.Count == 1 && math.Abs(c.Value) <= 99 || slices.Contains(notMissing, c.Value):
			return true
		case c.Value < 0:
			return s.Low < 0 && (c.Value > -99 || gap <= negative*width)
		case rows < few:
			return gap <= amongFew*width || width == 0 || c.Value < 999
		}
		return gap <= positive*width && (c.Count < spike || gap <= negative*width)
	})
}

// CodeError asks the user what a code means. where is the file and line of its row, and of names its column.
func (s *Span) CodeError(c Code, where, of string) error {
	return fmt.Errorf("%s: %v lies far from the other values of %s, which run from %v to %v: say whether it stands for a missing value (--na=%[2]v) or is a real one (--not-na=%[2]v)",
		where, c.Value, of, s.Low, s.High)
}
