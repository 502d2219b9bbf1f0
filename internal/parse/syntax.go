package parse

import (
	"bytes"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/mercer-go/mercer/internal/scan"
)

// Syntax says how the cells of a file spell numbers and missing values.
type Syntax struct {
	Point          byte
	grouping       bool      // the mark is certain, so the other may set thousands apart
	missingText    []string  // the caller's own markers
	missingNumbers []float64 // those of them that are numbers
}

// NewSyntax returns the syntax with a decimal point and these further spellings of a missing value.
func NewSyntax(missing []string) Syntax {
	s := Syntax{Point: '.'}
	s.AddMissing(missing...)
	return s
}

// AddMissing adds spellings of a missing value.
func (s *Syntax) AddMissing(spellings ...string) {
	s.missingText = slices.Concat(s.missingText, spellings)
	for _, m := range spellings {
		if v, ok := (&Syntax{Point: '.'}).Number([]byte(strings.Replace(m, ",", ".", 1))); ok {
			s.missingNumbers = append(slices.Clip(s.missingNumbers), v)
		}
	}
}

// Mark returns the decimal mark, or 0 if nothing in the file shows it.
func (s *Syntax) Mark() byte {
	if s.grouping || s.Point == ',' {
		return s.Point
	}
	return 0
}

// AbsentText reports whether cell stands for a missing value in any column.
func (s *Syntax) AbsentText(cell []byte) bool {
	switch string(cell) {
	case "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", `\N`, "?":
		return true
	}
	return s.Declared(cell)
}

// Declared reports whether cell is empty, or is one of the caller's own spellings of a missing value.
func (s *Syntax) Declared(cell []byte) bool {
	if len(cell) == 0 {
		return true
	}
	for _, m := range s.missingText {
		if m == string(cell) {
			return true
		}
	}
	if len(s.missingNumbers) == 0 {
		return false
	}
	v, ok := s.Number(cell)
	return ok && slices.Contains(s.missingNumbers, v)
}

// Absent reports whether cell stands for a missing value among numbers,
// where words and marks that could name a category count too.
func (s *Syntax) Absent(cell []byte) bool {
	switch string(cell) {
	case "None", "none", "na", "NAN", "-nan", "-", "--", "–", "—", ".":
		return true
	}
	return s.AbsentText(cell)
}

// grouped matches a number whose thousands are set apart, by decimal mark.
var grouped = map[byte]*regexp.Regexp{
	'.': regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([,'’ \x{a0}\x{202f}]\d{3})+(\.\d*)?$`),
	',': regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([.'’ \x{a0}\x{202f}]\d{3})+(,\d*)?$`),
}

// fortran matches a number in double precision, whose exponent follows a D.
var fortran = regexp.MustCompile(`^[-+]?\d*\.\d*[dD][-+]?\d+$`)

// Value returns the number in a cell, or NaN for a missing value. ok is false for anything else.
func (s *Syntax) Value(cell []byte) (v float64, ok bool) {
	if s.Absent(cell) {
		return math.NaN(), true
	}
	return s.Number(cell)
}

// Number returns the value of a cell that holds one finite number.
func (s *Syntax) Number(cell []byte) (float64, bool) {
	if rest, ok := bytes.CutPrefix(cell, []byte("−")); ok {
		cell = append([]byte{'-'}, rest...)
	}
	v, n := scan.Number(cell, s.Point)
	if n > 0 && n < len(cell) && cell[n]|0x20 == 'd' && fortran.Match(cell) {
		cell = slices.Concat(cell[:n], []byte{'e'}, cell[n+1:])
		v, n = scan.Number(cell, s.Point)
	}
	if n > 0 && n < len(cell) && (s.grouping || cell[n] != ',' && cell[n] != '.') && grouped[s.Point].Match(cell) {
		cell = bytes.Map(func(r rune) rune {
			if r == '-' || r == rune(s.Point) || '0' <= r && r <= '9' {
				return r
			}
			return -1
		}, cell)
		v, n = scan.Number(cell, s.Point)
	}
	return v, n > 0 && n == len(cell)
}

var (
	quantity = regexp.MustCompile(`^(=?["'\[(])?[-+−]?(\p{Sc} ?-?)?([\d.,'’ \x{a0}\x{202f}]*\d([eE][-+]?\d+)?[ \x{a0}]?(%|\p{Sc}|[\pL°/²³]{1,3})?|(?i:inf|infinity))[-"'\])]?$`)
	// Ordinals such as 2nd and intervals such as (0, 5] name categories.
	numberedCategory = regexp.MustCompile(`^((?i)\d+(st|nd|rd|th)|\[.*,.*[\])]|\(.*,.*\])$`)
)

// isQuantity reports whether cell is meant as a number, in any notation: with a
// unit, a currency or a percent sign, in brackets or stray quotes, or infinite.
// Taking such a column for categories would be a silent misreading.
func isQuantity(cell []byte) bool {
	const longest = 40 // bytes
	return len(cell) < longest && quantity.Match(cell) && !numberedCategory.Match(cell)
}

// A class is what a cell looks like.
type class int

const (
	absent class = iota
	numeric
	word
)

func (s *Syntax) classify(cell []byte) class {
	if s.Absent(cell) {
		return absent
	}
	if _, ok := s.Number(cell); ok || isQuantity(cell) {
		return numeric
	}
	return word
}

// MostlyWords reports whether a column stored as text has more words than numbers.
func (s *Syntax) MostlyWords(c *Cells) bool {
	const enough = 1000 // cells to judge by
	var count [3]int
	for i := 0; i < len(c.ends) && count[word]+count[numeric] < enough; i++ {
		count[s.classify(c.At(i))]++
	}
	return count[word] > count[numeric]
}

// NotNumber returns the error for a cell that should have been a number.
func NotNumber(at scan.Position, column string, cell []byte) error {
	advice := "correct it, name it as a missing value (--na), or read the column as categories (--text)"
	if isQuantity(cell) {
		advice = "write a finite number without a unit or symbol, name the decimal mark (--decimal), or read the column as categories (--text)"
	}
	if len(cell) > 0 && cell[0] == '#' && !isSpreadsheetError(cell) {
		advice = "say that such lines are comments (--comments), or leave out the column (--ignore)"
	}
	return at.Errorf("%s in column %s is not a number: %s", scan.Quote(cell), scan.Quote(column), advice)
}
