package parse

import "bytes"

// A statistic is what a row that sums up the others claims to hold.
type statistic int

const (
	total statistic = iota + 1
	mean
	extreme
	other // such as a median or a count, which is not checked
)

// summaryLabel is a row with a cell that names a statistic.
type summaryLabel struct {
	row  int
	Cell string // in small letters
	Claim
}

// Claim is the statistic that a label names. A weak label, such as "all", is also common as data, and counts only where the numbers confirm it.
type Claim struct {
	Of   statistic
	Weak bool
}

var claims = map[string]Claim{
	"total": {Of: total}, "totals": {Of: total}, "grand total": {Of: total}, "subtotal": {Of: total}, "sub-total": {Of: total},
	"sum": {Of: total}, "gesamt": {Of: total}, "summe": {Of: total}, "all": {total, true}, "overall": {total, true},
	"mean": {Of: mean}, "average": {Of: mean}, "avg": {Of: mean}, "mittelwert": {Of: mean},
	"min": {extreme, true}, "max": {extreme, true}, "minimum": {extreme, true}, "maximum": {extreme, true},
	"median": {Of: other}, "stdev": {Of: other}, "std dev": {Of: other}, "count": {other, true}, "std": {other, true}, "sd": {other, true},
}

// noteLabel notes that the row being parsed has a cell such as "Total" or "North total", unless the model knows it as a value.
func (p chunkParser) noteLabel(cell []byte) {
	var lower [32]byte
	f := p.frame
	if len(cell) < 2 || len(cell) > len(lower) || cell[0] < 'A' || f.labelled != nil && f.labelled[len(f.labelled)-1].row == f.Rows {
		return
	}
	for i, b := range cell {
		lower[i] = b | ('a' - 'A') // which leaves spaces, colons and stops as they are
	}
	words := bytes.TrimRight(lower[:len(cell)], ":.")
	c, ok := claims[string(words)]
	if first := bytes.IndexByte(words, ' '); !ok && first > 0 {
		if c, ok = claims[string(words[:first])]; !ok {
			c, ok = claims[string(words[bytes.LastIndexByte(words, ' ')+1:])]
		}
		c.Weak = true
	}
	if ok && (p.isValue == nil || !p.isValue(string(cell))) {
		f.labelled = append(f.labelled, summaryLabel{f.Rows, string(words), c})
	}
}
