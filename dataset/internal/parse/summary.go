package parse

import (
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/mercer-go/mercer/dataset/internal/scan"
)

// DropSummaries keeps a table's totals and averages from being taken for data. Those that end the file and
// say what they are are left out, and any other is an error. s has the sums of the file's rows above the frames, if any.
//
// Numbers can agree by chance, and a set may have thousands of files, so only the last is searched for summaries without a mark.
func DropSummaries(frames iter.Seq2[*Frame, error], s Sums, lastFile bool) iter.Seq2[*Frame, error] {
	const longestFooter = 16 // rows
	return func(yield func(*Frame, error) bool) {
		var (
			held []*Frame // until enough rows follow to show that they do not end the table
			rows int      // in held
		)
		for f, err := range frames {
			if err != nil {
				yield(nil, err)
				return
			}
			s.see(f)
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
			yield(last, s.finish(last, lastFile))
		}
	}
}

// Sums follows the rows of a file, in order. Its fields are exported so that it can travel between ranks.
type Sums struct {
	Rows    int
	Columns []moments
	Seen    map[string]int // how often each marking cell occurs
	// The first row is kept aside until those below it are known.
	Top     []float64
	TopMark summaryLabel
	TopAt   scan.Position
}

func (s *Sums) see(f *Frame) {
	if s.Seen == nil {
		s.Seen = map[string]int{}
	}
	for _, m := range f.labelled {
		s.Seen[m.Cell]++
	}
}

// keepTop sets aside the first row of f.
func (s *Sums) keepTop(f *Frame) {
	if s.Top, s.TopAt = slices.Clone(f.row(0)), f.Position(0); f.labelled != nil && f.labelled[0].row == 0 {
		s.TopMark = f.labelled[0]
	}
}

// agreement counts a row's numbers, and those of them that are each statistic of their columns.
type agreement struct{ present, totals, means, extremes int }

// compare sets a row beside its columns. A number counts as a mean if it is within the given number of standard
// deviations of it. In a row without a label it must also not be whole, as the centre point of an experiment often is.
func compare(columns []moments, row []float64, within float64) (a agreement) {
	for j, v := range row {
		m := &columns[j]
		a.present += count(!math.IsNaN(v))
		a.totals += count(m.isTotal(v))
		a.means += count(m.isMean(v, within) && (within > unmarkedWithin || v != math.Trunc(v)))
		a.extremes += count(m.Low < m.High && (v == m.Low || v == m.High))
	}
	return a
}

// A rounded mean may miss the true one by this many standard deviations, in a row with a label and in one without.
const markedWithin, unmarkedWithin = 0.1, 0.01

// addsUp reports whether a row's numbers alone show it to be totals or means. It asks for much, since they can agree by chance.
func (s *Sums) addsUp(columns []moments, row []float64) bool {
	const fewRows, manyRows = 3, 10
	a := compare(columns, row, unmarkedWithin)
	return 2*a.totals >= a.present && (a.totals > 1 && s.Rows >= fewRows || a.totals == 1 && s.Rows >= manyRows) ||
		a.means > 1 && a.means >= a.present-count(a.present > 3) && s.Rows >= manyRows
}

// confirms reports whether the numbers of a row are what its mark claims.
func (s *Sums) confirms(columns []moments, row []float64, m summaryLabel) bool {
	a, unique := compare(columns, row, markedWithin), s.Seen[m.Cell] == 1
	switch m.Of {
	case total:
		return a.totals > 0 && (unique && !m.Weak || 2*a.totals > a.present)
	case mean:
		return unique && (a.means > 1 && 2*a.means > a.present || a.present == 1 && compare(columns, row, unmarkedWithin).means == 1)
	case extreme:
		return unique && a.extremes > 2 && a.extremes == a.present
	}
	return false
}

// addRows takes in the first n rows of f as data, and refuses a summary among
// them. Only in the last few, which end the table, is one found without a mark.
func (s *Sums) addRows(f *Frame, n, last int) error {
	if s.Columns == nil {
		s.Columns = make([]moments, f.Numeric)
	}
	marks := f.labelled
	for i := range n {
		var m summaryLabel
		if len(marks) > 0 && marks[0].row == i {
			m, marks = marks[0], marks[1:]
		}
		row := f.row(i)
		switch {
		case s.Rows == 0:
			s.keepTop(f)
		case m.Of == total && s.confirms(s.withTop(), row, m), m.Of == mean && s.Seen[m.Cell] == 1 && s.addsUp(s.withTop(), row):
			return f.Position(i).Errorf("this row holds the totals or means of those above it: delete it, leave off the lines from here on (--footer), or say that it is data (--footer 0)")
		case i >= n-last && s.addsUp(s.withTop(), row):
			return ambiguousFooter(f, i, "holds the totals or means of those above it")
		default:
			for j, v := range row {
				s.Columns[j].add(v)
			}
		}
		s.Rows++
	}
	return nil
}

// withTop returns the moments of all the rows so far.
func (s *Sums) withTop() []moments {
	columns := slices.Clone(s.Columns)
	for j, v := range s.Top {
		columns[j].add(v)
	}
	return columns
}

// finish takes in the last rows of the table, and cuts its footer from them.
func (s *Sums) finish(f *Frame, unmarked bool) error {
	const nearEnd, manyRows = 3, 10
	end, first := f.Rows, len(f.labelled) // of the body, and of the footer's marks
	for end > 0 {
		if first > 0 && f.labelled[first-1].row == end-1 && s.Seen[f.labelled[first-1].Cell] == 1 {
			first--
		} else if end == f.Rows || !f.IsEmpty(end-1) {
			break
		}
		end--
	}
	if err := s.addRows(f, end, nearEnd*count(unmarked)); err != nil {
		return err
	}
	if s.confirms(s.Columns, s.Top, s.TopMark) && s.TopMark.Of != extreme || unmarked && s.Rows >= manyRows && compare(s.Columns, s.Top, 0).totals > 1 {
		return s.TopAt.Errorf("this row holds the totals or means of those below it: delete it, or say that it is data (--footer 0)")
	}
	footer, columns := f.labelled[first:], s.withTop()
	if len(footer) == 0 || s.Rows < 2 {
		return nil
	}
	proves := func(m summaryLabel) bool {
		a := compare(columns, f.row(m.row), 0)
		return s.confirms(columns, f.row(m.row), m) || len(footer) > 1 && m.Of == extreme && a.extremes == a.present
	}
	if slices.ContainsFunc(footer, proves) {
		f.Notes = append(f.Notes, fmt.Sprintf("%v: from here on the rows sum up those above, and are left out", f.Position(footer[0].row)))
		f.truncate(end)
	} else if k := slices.IndexFunc(footer, func(m summaryLabel) bool { return !m.Weak }); k >= 0 {
		return ambiguousFooter(f, footer[k].row, fmt.Sprintf("is marked %q", footer[k].Cell))
	}
	return nil
}

func ambiguousFooter(f *Frame, row int, sign string) error {
	lines := 0
	for i := row; i < f.Rows; i++ {
		lines += count(!f.IsEmpty(i))
	}
	return f.Position(row).Errorf("this row %s, so it could be a summary or data: leave it off (--footer %d), or keep it (--footer 0)", sign, lines)
}
