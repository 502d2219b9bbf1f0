package parse

import (
	"math"
	"strings"
)

// NumberCell reads one value of a record as a cell among numbers with decimal
// points. A missing value is NaN, and ok is false for anything else that is not a number.
func NumberCell(cell string, missing []string) (v float64, ok bool) {
	syntax, text := newSyntax(missing), []byte(strings.TrimSpace(cell))
	if syntax.Absent(text) {
		return math.NaN(), true
	}
	return syntax.Number(text)
}

// TextCell reads one value of a record as a cell of text: trimmed, and "" if it is missing.
func TextCell(cell string, missing []string) string {
	syntax := newSyntax(missing)
	if cell = strings.TrimSpace(cell); syntax.AbsentText([]byte(cell)) {
		return ""
	}
	return cell
}
