package parse

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/mercer-go/mercer/internal/scan"
)

// layout is what is known of a table while its first lines are studied.
type layout struct {
	TableOptions
	Syntax
	head    []byte
	start   scan.Position // of head
	sep     separator
	width   int
	records []record // in the end, only rows of data
	header  *record
	notes   []string
}

// learnLayout returns the parser for the table that begins with head, and how many bytes precede its rows.
func learnLayout(head []byte, start scan.Position, o TableOptions) (*table, int, error) {
	const judged = 1000 // records
	l := &layout{TableOptions: o, Syntax: newSyntax(o.Missing), head: head, start: start, sep: separator(o.Separator)}
	if l.sep == 0 {
		l.sep = guessSeparator(head, o.Decimal)
	}
	l.records = sample(head, l.sep, judged)
	for _, step := range []func() error{l.findWidth, l.findHeader, l.findDecimalMark} {
		if len(l.records) == 0 {
			break
		}
		if err := step(); err != nil {
			return nil, 0, err
		}
	}
	if len(l.records) == 0 {
		return nil, 0, NoRows(start.File)
	}
	t, err := l.table()
	if err != nil {
		return nil, 0, err
	}
	return t, l.firstRow(t), nil
}

// firstRow returns the offset at which t takes over. The sample passed over
// blank rows and all that begins with "#", which t can judge better.
func (l *layout) firstRow(t *table) int {
	if l.header != nil {
		return l.header.end
	}
	start := l.records[0].offset
	for start > 0 {
		above := bytes.LastIndexByte(l.head[:start-1], '\n') + 1
		if line := l.head[above:start]; line[0] != '#' || t.isComment(line) {
			break
		}
		start = above
	}
	return start
}

// NoRows returns the error for a file without data.
func NoRows(file string) error { return fmt.Errorf("%s: there are no rows of data", file) }

// at returns the position of a record's cell, counted from 1, or of the whole record for 0.
func (l *layout) at(r record, column int) scan.Position {
	return scan.Position{File: l.start.File, Line: l.start.Line + scan.CountLines(l.head[:r.offset]), Column: column}
}

func (l *layout) notef(format string, args ...any) {
	l.notes = append(l.notes, fmt.Sprintf(format, args...))
}

// findWidth finds the number of columns, less those that only a trailing separator makes.
func (l *layout) findWidth() error {
	if last := l.records[len(l.records)-1]; len(last.cells) > MaxColumns {
		return l.at(last, 0).Errorf("the row has more than the limit of %d columns: use the LIBSVM format for data so wide", MaxColumns)
	}
	usual, _ := usualWidth(l.records)
	if first := l.records[0]; usual == 0 {
		return l.at(first, len(first.cells)+1).Errorf("%w", first.err)
	}
	for _, r := range l.records {
		l.width = max(l.width, 1, min(extent(r.cells), usual))
	}
	if l.width < usual {
		l.notef("the empty cells after column %d are left out", l.width)
	}
	return nil
}

func (l *layout) isRow(r record) bool { return r.err == nil && fits(r.cells, l.width) }

// census counts, in each column of the well-formed records, the cells of each class.
func (l *layout) census(records []record) [][3]int {
	counts := make([][3]int, l.width)
	for _, r := range records {
		if l.isRow(r) {
			for j := range counts {
				counts[j][l.classify(r.cells[j])]++
			}
		}
	}
	return counts
}

func mostlyNumbers(count [3]int) bool { return count[numeric] > 0 && count[numeric] >= count[word] }

// findDecimalMark chooses the mark under which more cells are numbers.
func (l *layout) findDecimalMark() error {
	if l.Decimal != 0 {
		l.Point, l.grouping = l.Decimal, true
		return nil
	}
	var points, commas int
	var doubt error
	var dotted []byte
	for _, r := range l.records {
		for j, cell := range r.cells {
			if !bytes.ContainsAny(cell, ".,") || slices.Contains(l.Missing, string(cell)) {
				continue
			}
			_, byPoint := withPoint.Number(cell)
			_, byComma := withComma.Number(cell)
			points += count(byPoint && !byComma)
			commas += count(byComma && !byPoint)
			switch {
			case !byPoint || !byComma:
			case bytes.IndexByte(cell, ',') < 0:
				dotted = cell
			case doubt == nil:
				doubt = l.at(r, j+1).Errorf("the comma in %s could be a decimal mark or set thousands apart: name the decimal mark (--decimal)", scan.Quote(cell))
			}
		}
	}
	switch {
	case points == 0 && commas == 0 && doubt != nil && l.sep != ';':
		return doubt
	case commas > points || points == 0 && doubt != nil:
		l.Point = ','
		l.notef("numbers are read with a decimal comma")
	case points == 0 && dotted != nil && l.sep == ';':
		l.notef("%s is read with a decimal point: if it sets thousands apart, name the decimal mark (--decimal)", scan.Quote(dotted))
	}
	l.grouping = points+commas > 0
	return nil
}

// table names and types the columns.
func (l *layout) table() (*table, error) {
	t := &table{Schema: &Schema{File: l.start.File, Header: l.header != nil, Syntax: l.Syntax}, sep: l.sep, fields: make([]field, l.width)}
	counts := l.census(l.records)
	taken := map[string]bool{}
	for k := range t.fields {
		name := l.name(k)
		unnamed := t.Header && name == ""
		if k == 0 && l.width > 1 && (l.RowNames || unnamed || name == "Unnamed: 0") {
			l.notef("column 1 is taken for row names and left out")
			continue
		}
		if unnamed && counts[k][numeric]+counts[k][word] == 0 {
			l.notef("column %d has no name and begins empty, so it is left out", k+1)
			continue
		}
		if name == "" {
			name = strconv.Itoa(len(t.Columns) + 1)
		}
		if !utf8.ValidString(name) {
			return nil, notUTF8(l.at(*l.header, k+1), []byte(name))
		}
		if taken[name] {
			return nil, l.at(*l.header, k+1).Errorf("two columns are named %s: rename one, or say that there is no header (--no-header)", scan.Quote(name))
		}
		taken[name] = true
		t.Columns = append(t.Columns, Column{Name: name, Field: k, Text: !mostlyNumbers(counts[k])})
	}
	if len(t.Columns) == 0 {
		return nil, NoRows(t.File)
	}
	for _, name := range l.Text {
		if j := t.Find(name); j >= 0 {
			t.Columns[j].Text, t.Columns[j].Chosen = true, true
		}
	}
	for j := range t.Columns {
		if c := &t.Columns[j]; c.Text {
			c.Slot, t.fields[c.Field] = j-t.Numeric, field{asText, j, l.share(c.Field)}
		} else {
			c.Slot, t.fields[c.Field] = t.Numeric, field{store: asNumber, column: j}
			t.Numeric++
		}
	}
	t.Notes = l.notes
	return t, nil
}

// share returns the part of the sampled rows' bytes that field k takes.
func (l *layout) share(k int) float64 {
	last, size := len(l.records)-1, 0
	for _, r := range l.records[:last] {
		if k < len(r.cells) {
			size += len(r.cells[k])
		}
	}
	return float64(size) / float64(max(l.records[last].offset-l.records[0].offset, 1))
}

// name returns what the header calls field k. A header may leave out the row names.
func (l *layout) name(k int) string {
	if l.header == nil {
		return ""
	}
	if k -= max(l.width-len(l.header.cells), 0); k < 0 {
		return ""
	}
	return string(l.header.cells[k])
}
