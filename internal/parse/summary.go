package parse

import (
	"bytes"
	"fmt"
	"iter"
	"math"
	"slices"
)

// summaryWords mark a row that sums up the others. Those that are false are
// also common as data, and count only beside a row that proves to be a summary.
var summaryWords = map[string]bool{
	"total": true, "totals": true, "grand total": true, "subtotal": true, "sub-total": true, "sum": true, "overall": true,
	"mean": true, "average": true, "avg": true, "median": true, "stdev": true, "std dev": true, "gesamt": true, "summe": true, "mittelwert": true,
	"min": false, "max": false, "minimum": false, "maximum": false, "count": false, "std": false, "sd": false, "all": false,
}

// marked is a row with one of the summaryWords.
type marked struct {
	row  int
	word string
}

// mark notes that the row being parsed has a cell that is one of the summaryWords.
func (f *Frame) mark(cell []byte) {
	var lower [12]byte
	if len(cell) < 2 || len(cell) > len(lower) || cell[0] < 'A' {
		return
	}
	for i, b := range cell {
		lower[i] = b | 0x20
	}
	word := bytes.TrimRight(lower[:len(cell)], ":.")
	if _, ok := summaryWords[string(word)]; ok && (f.labelled == nil || f.labelled[len(f.labelled)-1].row < f.Rows) {
		f.labelled = append(f.labelled, marked{f.Rows, string(word)})
	}
}

// dropSummaries keeps a table's totals and averages from being taken for data. Those
// that end the table and say what they are are left out, and any other is an error.
func dropSummaries(frames iter.Seq2[*Frame, error]) iter.Seq2[*Frame, error] {
	const longestFooter = 16 // rows
	return func(yield func(*Frame, error) bool) {
		var (
			s    = summaries{seen: map[string]int{}}
			held []*Frame // until enough rows follow to show that they do not end the table
			rows int      // in held
		)
		for f, err := range frames {
			if err != nil {
				yield(nil, err)
				return
			}
			for _, m := range f.labelled {
				s.seen[m.word]++
			}
			for held, rows = append(held, f), rows+f.Rows; rows-held[0].Rows >= longestFooter; held = held[1:] {
				rows -= held[0].Rows
				if err := s.addRows(held[0], held[0].Rows, 0); !yield(held[0], err) || err != nil {
					return
				}
				held[0] = nil
			}
		}
		if held != nil {
			last := Join(held)
			yield(last, s.finish(last))
		}
	}
}

// summaries follows the rows of a table, in order.
type summaries struct {
	rows    int
	columns []moments
	seen    map[string]int // how often each of the summaryWords occurs
	// A marked first row is kept aside until the rows below it are known.
	top   []float64
	atTop error
}

// moments describe a column. Its sums are taken from its first number, so that they do not cancel.
type moments struct{ n, origin, sum, squares, largest float64 }

func (m *moments) add(v float64) {
	if math.IsNaN(v) {
		return
	}
	if m.n++; m.n == 1 {
		m.origin = v
	}
	d := v - m.origin
	m.sum, m.squares = m.sum+d, m.squares+d*d
	if size := math.Abs(v); size > m.largest {
		m.largest = size
	}
}

// isTotal reports whether v is the sum of the column, and well above any one term.
func (m *moments) isTotal(v float64) bool {
	const (
		exact, rounded = 1e-9, 0.005 // a total may be saved as it was displayed
		// A series that doubles is close to its own running total.
		aboveExact, aboveRounded = 1.2, 2.1
	)
	miss, size := math.Abs(v-m.sum-m.n*m.origin), math.Abs(v)
	return miss <= exact*size && size > aboveExact*m.largest || miss <= rounded*size && size > aboveRounded*m.largest
}

// isMean reports whether v is within the given number of deviations of the mean of a column that varies.
func (m *moments) isMean(v, within float64) bool {
	mean := m.sum / m.n
	return math.Abs(v-m.origin-mean) < within*math.Sqrt(m.squares/m.n-mean*mean)
}

// compare counts a row's numbers, and those that are their column's total or mean.
func (s *summaries) compare(row []float64, within float64) (present, totals, means int) {
	for j, v := range row {
		present += count(!math.IsNaN(v))
		totals += count(s.columns[j].isTotal(v))
		means += count(s.columns[j].isMean(v, within))
	}
	return present, totals, means
}

// A mean is this many deviations from its true value, at most, in a row that says what it is and in any other.
const markedWithin, unmarkedWithin = 0.1, 0.01

// looksLikeSummary judges a row by its numbers alone, which can add up by chance.
func (s *summaries) looksLikeSummary(row []float64) bool {
	const fewRows, manyRows = 3, 10
	present, totals, means := s.compare(row, unmarkedWithin)
	hasFraction := slices.ContainsFunc(row, func(v float64) bool { return math.Abs(v-math.Trunc(v)) > 0 })
	return 2*totals >= present && (totals > 1 && s.rows >= fewRows || totals == 1 && s.rows >= manyRows) ||
		means > 1 && means >= present-count(present > 3) && s.rows >= manyRows && hasFraction
}

// addRows takes in the first n rows of f as data, and refuses a summary among
// them. Only in the last few, which end the table, is one found without a mark.
func (s *summaries) addRows(f *Frame, n, last int) error {
	if s.columns == nil {
		s.columns = make([]moments, f.Numeric)
	}
	marks := f.labelled
	for i := range n {
		row := f.row(i)
		if len(marks) > 0 && marks[0].row == i {
			word := marks[0].word
			marks = marks[1:]
			if s.rows == 0 && s.top == nil {
				s.top, s.atTop = slices.Clone(row), f.Position(i).Errorf("this row holds the totals or means of those below it, and is not data: delete it")
				continue
			}
			_, totals, _ := s.compare(row, 0)
			if totals > 0 && summaryWords[word] || s.seen[word] == 1 && s.looksLikeSummary(row) {
				return f.Position(i).Errorf("this row holds the totals or means of those above it, and is not data: delete it, or leave off the lines from here on (--footer)")
			}
		}
		if i >= n-last && s.looksLikeSummary(row) {
			return footerDoubt(f, i, "holds the totals or means of those above it")
		}
		for j, v := range row {
			s.columns[j].add(v)
		}
		s.rows++
	}
	return nil
}

// finish takes in the last rows of the table, and cuts its footer from them.
func (s *summaries) finish(f *Frame) error {
	const nearEnd = 3
	end, first := f.Rows, len(f.labelled) // of the body, and of the footer's marks
	for end > 0 {
		if first > 0 && f.labelled[first-1].row == end-1 && s.seen[f.labelled[first-1].word] == 1 {
			first--
		} else if end == f.Rows || !f.IsEmpty(end-1) {
			break
		}
		end--
	}
	if err := s.addRows(f, end, nearEnd); err != nil {
		return err
	}
	if _, totals, _ := s.compare(s.top, 0); totals > 0 || s.looksLikeSummary(s.top) {
		return s.atTop
	}
	footer := f.labelled[first:]
	if len(footer) == 0 || s.rows < 2 {
		return nil
	}
	if slices.ContainsFunc(footer, func(m marked) bool {
		present, totals, means := s.compare(f.row(m.row), markedWithin)
		return totals > 0 || summaryWords[m.word] && means > 0 && 2*means >= present
	}) {
		f.Notes = append(f.Notes, fmt.Sprintf("%v: from here on the rows sum up those above, and are left out", f.Position(footer[0].row)))
		f.truncate(end)
	} else if slices.ContainsFunc(footer, func(m marked) bool { return summaryWords[m.word] }) {
		return footerDoubt(f, footer[0].row, fmt.Sprintf("is marked %q", footer[0].word))
	}
	return nil
}

func footerDoubt(f *Frame, row int, sign string) error {
	lines := 0
	for i := row; i < f.Rows; i++ {
		lines += count(!f.IsEmpty(i))
	}
	return f.Position(row).Errorf("this row %s, so it could be a summary or data: leave it off (--footer %d), or keep it (--footer 0)", sign, lines)
}
