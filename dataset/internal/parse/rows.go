package parse

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mercer-go/mercer/dataset/internal/scan"
	"github.com/mercer-go/mercer/internal/datafile"
)

// Rows returns the frame of a table that is already cut into cells, so that nothing of its
// layout is guessed. Every column is stored as text, and read as numbers when they are asked for.
func Rows(ctx context.Context, names []string, rows [][]string, o TableOptions) (*Frame, error) {
	s := &Schema{File: "the records", Header: true, Separator: ',', Syntax: datafile.NewSyntax(o.Missing)}
	s.Grouping = true
	taken := map[string]bool{"": true}
	for j, name := range names {
		if taken[name] || name != strings.TrimSpace(name) || !utf8.ValidString(name) {
			return nil, fmt.Errorf("%s cannot name column %d: each needs a name of its own, in UTF-8 and without blanks around it", scan.Quote(name), j+1)
		}
		taken[name], s.Columns = true, append(s.Columns, Column{Name: name, Field: j, Text: true, Slot: j})
	}
	if len(names) == 0 || len(rows) == 0 {
		return nil, NoRows(s.File)
	}
	s.Choose(o.Text)
	f := &Frame{Schema: s, Rows: len(rows), Texts: make([]Cells, len(names))}
	for i, row := range rows {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		f.files = append(f.files, "record "+strconv.Itoa(i+1))
		if len(row) != len(names) {
			return nil, f.Position(i).Errorf("there are %d cells for %d columns", len(row), len(names))
		}
		for j, cell := range row {
			if !utf8.ValidString(cell) {
				return nil, f.Position(i).Errorf("%s is not valid UTF-8", scan.Quote(cell))
			}
			f.Texts[j].Add([]byte(strings.TrimSpace(cell)))
		}
	}
	return f, nil
}
