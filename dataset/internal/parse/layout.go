package parse

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mercer-go/mercer/dataset/internal/scan"
	"github.com/mercer-go/mercer/internal/datafile"
)

// layout is what is known of a table while its first lines are studied.
type layout struct {
	TableOptions
	datafile.Syntax
	head    []byte
	start   scan.Position // of head
	joints  []joint
	sep     separator
	hashes  bool // lines that begin with "#" are rows
	width   int
	records []record // in the end, only rows of data
	header  *record
	notes   []string
}

// joint is where the lines of a later file have been added to the head.
type joint struct {
	offset int
	at     scan.Position
}

const judgedRecords = 1000

// newLayout splits the records of the table that begins with head.
func newLayout(head []byte, start scan.Position, o TableOptions) *layout {
	l := &layout{TableOptions: o, Syntax: datafile.NewSyntax(o.Missing), head: head, start: start, sep: separator(o.Separator)}
	l.hashes = o.NoComments || !o.Comments && hashBeginsRows(head)
	if l.sep == 0 {
		l.sep = l.guessSeparator()
	}
	l.records = sample(head, l.sep, l.hashes, judgedRecords)
	return l
}

// findRows finds the width and the header, and leaves only the rows of data in l.records.
func (l *layout) findRows() error {
	if len(l.records) == 0 {
		return NoRows(l.start.File)
	}
	if err := l.findWidth(); err != nil {
		return err
	}
	return l.findHeader()
}

// firstRow returns the offset at which t takes over. The sample passed over
// blank rows and all that begins with "#", which t can judge better.
func (l *layout) firstRow(t *table) int {
	if l.header != nil {
		// Dashes just below the names rule them off, or are the units of columns that have none.
		if below := l.head[l.header.end:]; l.width > 1 && l.sep.blank(below) && bytes.Contains(firstLine(below), []byte("-")) {
			if t.couldBeRow(below) {
				t.notes = append(t.notes, "the dashes below the header are skipped: write NA there if they are a row")
			}
			return len(l.head) - len(afterLine(below))
		}
		return l.header.end
	}
	start := l.records[0].offset
	for at := start; at > 0; {
		line := l.head[scan.WholeLines(l.head[:at-1]):at]
		isHashRow, isEmptyRow := line[0] == '#' && t.judgeHash(line) != hashComment, t.sep.blank(line) && t.couldBeRow(line)
		if !isHashRow && !isEmptyRow {
			break
		}
		// Empty rows below a title only set it apart.
		if at -= len(line); isHashRow || at == 0 {
			start = at
		}
	}
	return start
}

// NoRows returns the error for a file without data.
func NoRows(file string) error { return fmt.Errorf("%s: %w", file, ErrNoRows) }

// ErrNoRows is wrapped by the error of [NoRows].
var ErrNoRows = errors.New("there are no rows of data")

// at returns the position of a record's cell, counted from 1, or of the whole record for 0.
func (l *layout) at(r record, column int) scan.Position {
	from := joint{0, l.start}
	for _, j := range l.joints {
		if j.offset <= r.offset {
			from = j
		}
	}
	return scan.Position{File: from.at.File, Line: from.at.Line + scan.CountLines(l.head[from.offset:r.offset]), Column: column}
}

func (l *layout) notef(format string, args ...any) {
	l.notes = append(l.notes, fmt.Sprintf(format, args...))
}

// findWidth finds the number of columns, less those that only a trailing separator makes.
func (l *layout) findWidth() error {
	if last := l.records[len(l.records)-1]; len(last.cells) > datafile.MaxColumns {
		return l.at(last, 0).Errorf("the row has more than the limit of %d columns: use the LIBSVM format for data so wide", datafile.MaxColumns)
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

// countClasses counts, in each column of the well-formed records, the cells of each class.
func (l *layout) countClasses(records []record) [][3]int {
	counts := make([][3]int, l.width)
	for _, r := range records {
		if l.isRow(r) {
			for j := range counts {
				counts[j][classify(&l.Syntax, r.cells[j])]++
			}
		}
	}
	return counts
}

func mostlyNumbers(count [3]int) bool { return count[numeric] > 0 && count[numeric] >= count[word] }

// table names and types the columns.
func (l *layout) table() (*table, error) {
	if n := len(l.Names) + count(l.RowNames); l.Names != nil && n != l.width {
		return nil, l.at(l.records[0], 0).Errorf("the rows have %d cells, and %d columns are named (--columns)", l.width, n)
	}
	t := &table{
		Schema: &Schema{File: l.start.File, Header: l.header != nil || l.Names != nil, Separator: byte(l.sep), Syntax: l.Syntax},
		sep:    l.sep, fields: make([]field, l.width), comments: l.Comments, noComments: l.NoComments,
		isValue: l.Precedent.IsValue, spaced: l.isSpaced(), firsts: map[string]bool{},
	}
	if l.sep == '\t' {
		t.tabs = learnTabRows(l.head)
	}
	counts := l.countClasses(l.records)
	taken := map[string]bool{}
	for k := range t.fields {
		name := l.name(k)
		unnamed := t.Header && name == ""
		if k == 0 && l.width > 1 && (l.RowNames || unnamed || name == "Unnamed: 0") {
			l.notef("column 1 is taken for row names and left out")
			t.RowNames = true
			continue
		}
		if unnamed && counts[k][numeric]+counts[k][word] == 0 {
			l.notef("column %d has no name and begins empty, so it is left out", k+1)
			continue
		}
		if name == "" {
			name = strconv.Itoa(len(t.Columns) + 1)
		}
		names := *cmp.Or(l.header, &l.records[0])
		if !utf8.ValidString(name) {
			return nil, notUTF8(l.at(names, k+1), []byte(name))
		}
		if taken[name] {
			return nil, l.at(names, k+1).Errorf("two columns are named %s: rename one, or say that there is no header (--no-header)", scan.Quote(name))
		}
		taken[name] = true
		t.Columns = append(t.Columns, Column{Name: name, Field: k, Text: !mostlyNumbers(counts[k]) || l.holdsDates(name, k)})
	}
	if len(t.Columns) == 0 {
		return nil, NoRows(t.File)
	}
	t.chooseText(l.TableOptions)
	for j, c := range t.Columns {
		t.fields[c.Field] = field{store: asNumber, column: j}
		if c.Text {
			t.fields[c.Field] = field{store: asText, column: j, share: l.share(c.Field)}
		}
	}
	for _, r := range l.records {
		if l.isRow(r) {
			t.firsts[string(r.cells[0])] = true
		}
	}
	return t, nil
}

// isSpaced reports whether a blank line follows every row, so that it stands for no missing value.
func (l *layout) isSpaced() bool {
	const fewest = 3 // records, counting a header
	records := l.records
	if l.header != nil {
		records = append([]record{*l.header}, records...)
	}
	for i, r := range records[1:] {
		if r.offset == records[i].end {
			return false
		}
	}
	return len(records) >= fewest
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
	if l.Names != nil {
		if k -= count(l.RowNames); k < 0 {
			return ""
		}
		return strings.TrimSpace(l.Names[k])
	}
	if l.header == nil {
		return ""
	}
	if k -= max(l.width-len(l.header.cells), 0); k < 0 {
		return ""
	}
	return string(l.header.cells[k])
}

// TitleNote says that the data were taken to begin on the given line.
func TitleNote(line int) string {
	return fmt.Sprintf("the text above line %d is taken for a title and skipped", line)
}
