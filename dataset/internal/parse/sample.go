package parse

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"slices"

	"github.com/mercer-go/mercer/dataset/internal/scan"
	"github.com/mercer-go/mercer/internal/datafile"
)

// record is one of the first rows of a table.
type record struct {
	cells   [][]byte
	offset  int    // in the head of the file
	end     int    // likewise
	comment []byte // the comment line just above it, if any
	err     error  // why it could not be split in full
}

// sample splits the start of head, passing over blank rows and, unless hashes begin
// rows, comments. It stops after the given number of records, or sooner if they are very wide.
func sample(head []byte, sep separator, hashes bool, limit int) []record {
	const (
		fewest     = 4
		cellsEach  = 64 // on average, past which fewer records are taken
		mostFaults = 8
	)
	var (
		records       []record
		comment       []byte
		tabs          tabRows
		faults, total int
	)
	if sep == '\t' {
		tabs = learnTabRows(head)
	}
	for text := head; len(text) > 0 && len(records) < limit && faults < mostFaults && (len(records) < fewest || total < limit*cellsEach); {
		offset, line := len(head)-len(text), sep.skipPadding(firstLine(text))
		if sep.blank(text) || offset == 0 && bytes.HasPrefix(text, []byte("sep=")) {
			text = afterLine(text)
			continue
		}
		if line[0] == '#' && !hashes && !isSpreadsheetError(line) || sep == ' ' && len(records) == 0 && otherComment.Match(line) {
			comment, text = line, afterLine(text)
			continue
		}
		cells, rest, err := sep.split(text)
		if sep == '\t' {
			if literal, _ := tabs.isLiteral(text); literal {
				cells, _, err = sep.split(requote(line))
				rest = afterLine(text)
			}
		}
		records, total = append(records, record{cells, offset, len(head) - len(rest), comment, err}), total+len(cells)
		if len(cells) > datafile.MaxColumns || errors.Is(err, errOpenQuote) && len(records) > fewest {
			break
		}
		if err != nil {
			rest = afterLine(text)
			faults++
		}
		text, comment = rest, nil
	}
	return records
}

// showsLayout reports whether head has enough records to judge by, which it may not if it ends within a long quoted cell.
func showsLayout(head []byte) bool {
	const enough = 64 // records
	return !slices.ContainsFunc([]separator{'\t', ';', '|', ','}, func(sep separator) bool {
		return slices.ContainsFunc(sample(head, sep, false, enough), func(r record) bool { return errors.Is(r.err, errOpenQuote) })
	})
}

// otherComment matches the comments of MATLAB and C, whose words could pass for a row between blanks.
var otherComment = regexp.MustCompile(`^(%+|//)\s`)

// hashBeginsRows reports whether every line after the first begins with "#", which then marks no comment.
func hashBeginsRows(head []byte) bool {
	return bytes.Count(head, []byte("\n#")) == scan.CountLines(head)-1 && !bytes.Contains(head, []byte("# "))
}

func isSpreadsheetError(text []byte) bool {
	return slices.ContainsFunc([]string{"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"},
		func(e string) bool { return bytes.HasPrefix(text, []byte(e)) })
}

// usualWidth returns the commonest number of cells, the later on a tie, and how many records have it.
func usualWidth(records []record) (width, count int) {
	counts := map[int]int{}
	for _, r := range records {
		if r.err != nil {
			continue
		}
		if counts[len(r.cells)]++; counts[len(r.cells)] >= count {
			width, count = len(r.cells), counts[len(r.cells)]
		}
	}
	return width, count
}

// guessSeparator returns the separator that gives rows of one width and cells
// that are numbers. If none splits most rows, the table has one column.
func (l *layout) guessSeparator() separator {
	const judged = 100 // records
	head, decimal := l.head, l.Decimal
	if p := l.Precedent; decimal == 0 && p.Decimal == ',' && p.Width == 1 && commaColumn.Match(head) {
		decimal = ','
	}
	best, bestScore := separator(cmp.Or(l.Precedent.Separator, ',')), 0.0
	if decimal == ',' || best == ' ' {
		best = ';'
	}
	if l.Precedent.Width == 1 && l.isDateColumn(sample(head, ';', l.hashes, judged)) {
		return ';'
	}
	for _, sep := range []separator{'\t', ';', '|', ',', ' '} {
		records := sample(head, sep, l.hashes, judged)
		width, count := usualWidth(records)
		share := float64(count) / float64(max(len(records), 1))
		if width < 2 || byte(sep) == decimal && !bytes.Contains(head, []byte(`",`)) {
			continue
		}
		numbers := numericShare(records, width)
		// Blanks split any sentence, so they need more evidence than the others.
		if sep == ' ' && (numbers == 0 && share < 1 || bestScore > 0 && occursWithinWords(records, best)) {
			continue
		}
		score := share + numbers/2
		// The lines within a quoted cell may look like a better table to a separator that does not see its quotes.
		if sep != ' ' && share > 0.5 && slices.ContainsFunc(records, func(r record) bool { return r.err == nil && scan.CountLines(head[r.offset:r.end]) > 1 }) {
			score++
		}
		if l.keepsDatesWhole(records, width) {
			score++
		}
		if score > bestScore {
			best, bestScore = sep, score
		}
	}
	return best
}

// commaColumn matches one column of numbers with decimal commas, which may have a name.
var commaColumn = regexp.MustCompile(`^([^,\n]*\n)?([-+]?[\d.]*(,\d+)?\n)*$`)

// occursWithinWords reports whether most records have sep inside a word, as "5 mm,3" has when blanks split it.
func occursWithinWords(records []record, sep separator) bool {
	n := 0
	for _, r := range records {
		n += count(slices.ContainsFunc(r.cells, func(c []byte) bool { return bytes.IndexByte(c, byte(sep)) > 0 && !datafile.IsNumber(c) }))
	}
	return 2*n > len(records)
}

func numericShare(records []record, width int) float64 {
	numbers, cells := 0, 0
	for _, r := range records {
		if len(r.cells) != width {
			continue
		}
		numbers, cells = numbers+countCells(r.cells, datafile.IsNumber), cells+filled(r.cells)
	}
	return float64(numbers) / float64(max(cells, 1))
}

// fits reports whether cells are a row of the given width, but for empty ones at the end.
func fits(cells [][]byte, width int) bool { return len(cells) >= width && extent(cells) <= width }

// extent returns the number of cells up to the last that is not empty.
func extent(cells [][]byte) int {
	n := len(cells)
	for n > 0 && len(cells[n-1]) == 0 {
		n--
	}
	return n
}

func countCells(cells [][]byte, is func([]byte) bool) int {
	n := 0
	for _, cell := range cells {
		n += count(is(cell))
	}
	return n
}

func filled(cells [][]byte) int { return countCells(cells, func(c []byte) bool { return len(c) > 0 }) }

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}
