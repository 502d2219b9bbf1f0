package dataset

import (
	"context"

	"github.com/mercer-go/mercer/dataset/internal/parse"
)

// ReadCells reads a [Table] that is in memory, with a cell for each name in each row.
// Cells are read as a file's are, with a decimal point. Of the options, only
// Missing, NotMissing, Text and DateFormat apply. Errors count the rows as records, from 1.
func (o ReadOptions) ReadCells(ctx context.Context, names []string, rows [][]string) (*Data, error) {
	f, err := parse.Rows(ctx, names, rows, parse.TableOptions{Missing: o.Missing, Text: o.Text})
	if err != nil {
		return nil, err
	}
	o.Format = Table
	d, err := o.newData(f, allRows(f), nil)
	if err == nil {
		err = d.findCodes()
	}
	return d, err
}
