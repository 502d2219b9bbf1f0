package dataset

import (
	"math"
	"strings"

	"github.com/mercer-go/mercer/dataset/internal/parse"
)

// ParseNumber reads one cell as [Data.Numbers] does in a table with decimal
// points. A missing value is NaN, and ok is false for anything else that is not a number.
func (o ReadOptions) ParseNumber(cell string) (v float64, ok bool) {
	syntax, text := parse.NewSyntax(o.Missing), []byte(strings.TrimSpace(cell))
	if syntax.Absent(text) {
		return math.NaN(), true
	}
	return syntax.Number(text)
}

// ParseText reads one cell as [Data.Text] does: trimmed, and "" if it is missing.
func (o ReadOptions) ParseText(cell string) string {
	syntax := parse.NewSyntax(o.Missing)
	if cell = strings.TrimSpace(cell); syntax.AbsentText([]byte(cell)) {
		return ""
	}
	return cell
}
