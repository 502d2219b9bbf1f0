package parse

import (
	"bytes"
	"errors"
	"slices"
)

// Many programs write tab-separated text with no quoting at all, so that a quote may
// begin a cell and mean nothing, while others quote as in CSV. Each record is judged
// by itself, from its own lines and the number of tabs that a row has.

// tabCount is the number of tabs in a row of a tab-separated table.
type tabCount int

// usualTabs returns the commonest count among the lines of head, going by those without a quote if any has a tab.
func usualTabs(head []byte) tabCount {
	const judged = 200 // lines
	votes, usual, lines := map[int]int{}, 0, 0
	for line := range bytes.Lines(head) {
		if lines++; lines > judged {
			break
		}
		if n := bytes.Count(line, []byte{'\t'}); n > 0 && line[0] != '#' {
			if votes[n] += 1 + judged*count(bytes.IndexByte(line, '"') < 0); votes[n] > votes[usual] {
				usual = n
			}
		}
	}
	return tabCount(usual)
}

func firstLine(text []byte) []byte { return text[:bytes.IndexByte(text, '\n')+1] }

func (n tabCount) fits(line []byte) bool { return bytes.Count(line, []byte{'\t'}) == int(n) }

// isLiteral reports whether the first line of text is a whole row whose quotes are
// only text. If text ends too soon to tell, it says so, and sure is false.
func (n tabCount) isLiteral(text []byte) (literal, sure bool) {
	const tab separator = '\t'
	line := firstLine(text)
	if bytes.IndexByte(line, '"') < 0 || !n.fits(line) {
		return false, true
	}
	cells, _, err := tab.split(line)
	if !errors.Is(err, errOpenQuote) {
		return err != nil || len(cells) != int(n)+1, true
	}
	// A quoted cell may run over several lines, but not over other rows.
	for next := range bytes.Lines(text[len(line):]) {
		if n > 0 && n.fits(next) && areAlike(line, next) {
			return true, true
		}
		if bytes.Count(next, []byte{'"'})%2 == 1 {
			break
		}
	}
	_, _, err = tab.split(text)
	return err != nil, !errors.Is(err, errOpenQuote)
}

// areAlike reports whether two lines of one width have a number in the same place, or no numbers at all.
func areAlike(a, b []byte) bool {
	first, second := bytes.Split(a[:len(a)-1], []byte{'\t'}), bytes.Split(b[:len(b)-1], []byte{'\t'})
	for k := range first {
		if isNumber(first[k]) && isNumber(second[k]) {
			return true
		}
	}
	return !slices.ContainsFunc(first, isNumber) && !slices.ContainsFunc(second, isNumber)
}

// requote returns a line that isLiteral with proper quotes around each cell that lacks them.
func requote(line []byte) []byte {
	var out []byte
	for cell := range bytes.SplitSeq(line[:len(line)-1], []byte{'\t'}) {
		if cell = bytes.TrimSpace(cell); len(cell) > 0 && cell[0] == '"' && closingQuote(cell) != len(cell)-1 {
			cell = slices.Concat([]byte{'"'}, bytes.ReplaceAll(cell, []byte(`"`), []byte(`""`)), []byte{'"'})
		}
		out = append(append(out, cell...), '\t')
	}
	out[len(out)-1] = '\n'
	return out
}

// wholeRecords is the scan.Cut for tab-separated text.
func (n tabCount) wholeRecords(text []byte) int {
	const tab separator = '\t'
	text = text[:bytes.LastIndexByte(text, '\n')+1]
	for rest := text; ; {
		quote := bytes.IndexByte(rest, '"')
		if quote < 0 {
			return len(text)
		}
		rest = rest[bytes.LastIndexByte(rest[:quote], '\n')+1:]
		literal, sure := n.isLiteral(rest)
		after := afterLine(rest)
		if !literal {
			_, end, err := tab.split(rest)
			if sure = !errors.Is(err, errOpenQuote); err == nil {
				after = end
			}
		}
		if !sure {
			return len(text) - len(rest)
		}
		rest = after
	}
}
