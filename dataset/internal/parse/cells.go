package parse

import (
	"bytes"
	"errors"
	"regexp"

	"github.com/mercer-go/mercer/dataset/internal/scan"
	"github.com/mercer-go/mercer/internal/datafile"
)

// A separator splits lines into cells. A space stands for any run of blanks.
//
// Cells may be quoted as in RFC 4180, and blanks around them do not count.
// Every text given to its methods ends in "\n".
type separator byte

var (
	errOpenQuote  = errors.New("a quoted cell is never closed")
	errAfterQuote = errors.New(`text follows the closing quote of a cell: write a quote within quotes as ""`)
)

func (sep separator) pads(b byte) bool { return b == ' ' || b == '\t' && sep != '\t' }

func (sep separator) skipPadding(text []byte) []byte {
	for sep.pads(text[0]) {
		text = text[1:]
	}
	return text
}

// afterCell returns what follows the separator or line end at the start of
// text, and whether that was a line end. ok is false if neither is there.
func (sep separator) afterCell(text []byte) (rest []byte, last, ok bool) {
	rest = sep.skipPadding(text)
	if b := rest[0]; b == byte(sep) || b == '\n' {
		return rest[1:], b == '\n', true
	}
	return rest, false, sep == ' ' && len(rest) < len(text)
}

// cell cuts the first cell from text.
func (sep separator) cell(text []byte) (cell, rest []byte, last bool, err error) {
	text = sep.skipPadding(text)
	end := 0
	if text[0] == '"' {
		if end = closingQuote(text) + 1; end == 0 {
			return nil, nil, false, errOpenQuote
		}
		if cell = text[1 : end-1]; bytes.IndexByte(cell, '"') >= 0 {
			cell = bytes.ReplaceAll(cell, []byte(`""`), []byte(`"`))
		}
	} else {
		for b := text[0]; b != byte(sep) && b != '\n' && (b != '\t' || sep != ' '); b = text[end] {
			end++
		}
		cell = text[:end]
	}
	rest, last, ok := sep.afterCell(text[end:])
	if !ok {
		return nil, nil, false, errAfterQuote
	}
	return bytes.TrimSpace(cell), rest, last, nil
}

// closingQuote returns the index of the quote that closes the one at text[0], or -1.
func closingQuote(text []byte) int {
	for i := 1; ; i += 2 {
		k := bytes.IndexByte(text[i:], '"')
		if k < 0 {
			return -1
		}
		if i += k; i+1 == len(text) || text[i+1] != '"' {
			return i
		}
	}
}

// split cuts the first record from text, or as much of it as shows that it is past datafile.MaxColumns.
func (sep separator) split(text []byte) (cells [][]byte, rest []byte, err error) {
	for last := false; !last && len(cells) <= datafile.MaxColumns; {
		var cell []byte
		if cell, text, last, err = sep.cell(text); err != nil {
			return cells, nil, err
		}
		cells = append(cells, cell)
	}
	return cells, text, nil
}

// blank reports whether the first line of text has only empty cells, or dashes that rule it off.
func (sep separator) blank(text []byte) bool {
	quoted := false
	for i := 0; text[i] != '\n'; i++ {
		switch b := text[i]; {
		case b == '"':
			quoted = !quoted
		case b != byte(sep) && b != '-' && !datafile.IsBlank(b):
			return false
		}
	}
	return !quoted
}

// wholeRecords is the scan.Cut that keeps a quoted line break with its record.
// Its text may end anywhere.
func (sep separator) wholeRecords(text []byte) int {
	whole := 0
	for i := 0; ; {
		quote := i + bytes.IndexByte(text[i:], '"')
		if quote < i {
			quote = len(text)
		}
		if k := bytes.LastIndexByte(text[i:quote], '\n'); k >= 0 {
			whole = i + k + 1
		}
		if quote == len(text) {
			return whole
		}
		if i = quote + 1; sep.atCellStart(text[:quote]) {
			length := closingQuote(text[quote:])
			if length < 0 {
				return whole
			}
			i += length
		}
	}
}

// atCellStart reports whether a cell would begin just after text.
func (sep separator) atCellStart(text []byte) bool {
	i := len(text)
	for i > 0 && sep.pads(text[i-1]) {
		i--
	}
	return i == 0 || text[i-1] == byte(sep) || text[i-1] == '\n' || sep == ' ' && i < len(text)
}

func afterLine(text []byte) []byte { return text[bytes.IndexByte(text, '\n')+1:] }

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

func classify(s *datafile.Syntax, cell []byte) class {
	if s.Absent(cell) {
		return absent
	}
	if _, ok := s.Number(cell); ok || isQuantity(cell) {
		return numeric
	}
	return word
}

// judgedCells is how many of a column's cells show whether it holds words.
const judgedCells = 1000

// FirstWords says, of the first cells of a column of text that are not missing, which are words and not numbers.
func (s *Schema) FirstWords(c *Cells) (words []bool) {
	for i := 0; i < len(c.ends) && len(words) < judgedCells; i++ {
		if class := classify(&s.Syntax, c.At(i)); class != absent {
			words = append(words, class == word)
		}
	}
	return words
}

// MostlyWords reports whether a column has more words than numbers, given the FirstWords of its parts, one after another.
func MostlyWords(words []bool) bool {
	lead := 0
	for _, isWord := range words[:min(len(words), judgedCells)] {
		lead += 2*count(isWord) - 1
	}
	return lead > 0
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
