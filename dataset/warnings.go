package dataset

import (
	"fmt"
	"math"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/mercer-go/mercer/internal/scan"
)

// isNines reports whether v is one of the values that instruments and surveys write for "missing".
func isNines(v float64) bool {
	switch math.Abs(v) {
	case 99, 99.9, 99.99, 999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 999999, 9999999:
		return true
	}
	return v == -9.99 || v == -32768
}

// standIns warns of each numeric column in which such a value lies far outside the others.
func (d *Data) standIns() []string {
	type summary struct {
		low, high    float64 // of the other values
		suspect      float64
		first, count int
	}
	f := d.frame
	columns := make([]summary, f.Numeric)
	for j := range columns {
		columns[j].low, columns[j].high = math.Inf(1), math.Inf(-1)
	}
	for i := range f.Rows {
		for j, v := range f.Numbers[i*f.Numeric:][:f.Numeric] {
			switch s := &columns[j]; {
			case !(v < s.low || v > s.high):
			case !isNines(v):
				s.low, s.high = min(s.low, v), max(s.high, v)
			case v == s.suspect:
				s.count++
			case s.count == 0 || s.low <= s.suspect && s.suspect <= s.high:
				s.suspect, s.first, s.count = v, i, 1
			}
		}
	}
	var notes []string
	for j, c := range f.Columns {
		if c.Text {
			continue
		}
		s := columns[c.Slot]
		gap := max(s.low-s.suspect, s.suspect-s.high)
		if s.count > 0 && s.low <= s.high && (gap > (s.high-s.low)/2 || s.suspect < 0 && s.low >= 0) {
			notes = append(notes, fmt.Sprintf("%v: %v occurs %d× in column %s, whose other values run from %v to %v: if it stands for a missing value, say so (--na=%[2]v)",
				f.CellPosition(s.first, j), s.suspect, s.count, scan.Quote(c.Name), s.low, s.high))
		}
	}
	return notes
}

// respellings warns of each column of categories in which two values differ
// only in case, width, blanks or a final stop, as typed ones do.
func (d *Data) respellings() []string {
	const many = 1000 // values, past which a column is not one of categories
	var notes []string
	for j, c := range d.frame.Columns {
		if !c.Text {
			continue
		}
		seen, spelling := map[string]bool{"": true}, map[string]string{}
		for i := 0; i < d.frame.Rows && len(seen) < many; i++ {
			cell := d.frame.Texts[c.Slot].At(i)
			if seen[string(cell)] {
				continue
			}
			value := string(cell)
			plain := strings.ToLower(strings.Join(strings.Fields(strings.TrimSuffix(norm.NFKC.String(value), ".")), " "))
			if other, ok := spelling[plain]; ok && norm.NFC.String(other) != norm.NFC.String(value) {
				notes = append(notes, fmt.Sprintf("%v: %s and %s in column %s count as different values: if they are one, spell them alike",
					d.frame.CellPosition(i, j), scan.Quote(value), scan.Quote(other), scan.Quote(c.Name)))
				break
			}
			seen[value], spelling[plain] = true, value
		}
	}
	return notes
}
