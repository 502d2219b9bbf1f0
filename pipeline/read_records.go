package pipeline

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/outfile"
)

// ReadRecords is [Recipe.Read] for rows in memory. The problem is that of a CSV file of the
// same rows under the given columns, and other names in a record are ignored.
//
// A record has no order of its own. Without columns, they are all the names in any
// record, in Unicode order, and a solver that has a target needs Target to name it.
// Of Reading, only Missing, NotMissing, Text and DateFormat apply.
func (r Recipe) ReadRecords(ctx context.Context, records []Record, columns ...string) (*Problem, error) {
	if err := r.Validate(); err != nil {
		return nil, err
	}
	used := map[string]bool{}
	for _, record := range records {
		for name := range record {
			used[name] = true
		}
	}
	switch absent := slices.IndexFunc(columns, func(name string) bool { return !used[name] }); {
	case absent >= 0:
		return nil, fmt.Errorf("no record has the column %q", columns[absent])
	case len(columns) > 0:
	case len(r.namedTargets()) == 0 && r.Solver.supervised():
		return nil, badSetting("target", "records have no last column to be the target: name it (--target), or list the columns")
	default:
		columns = slices.Sorted(maps.Keys(used))
	}
	rows := make([][]string, len(records))
	for i, record := range records {
		err := ctx.Err()
		if err != nil {
			return nil, err
		}
		rows[i] = make([]string, len(columns))
		for j, name := range columns {
			if rows[i][j], err = cellOf(record[name]); err != nil {
				return nil, fmt.Errorf("record %d: %q: %w", i+1, name, err)
			}
		}
	}
	r.Reading = dataset.ReadOptions{Missing: r.Reading.Missing, NotMissing: r.Reading.NotMissing, Text: r.Reading.Text, DateFormat: r.Reading.DateFormat}
	d, err := r.readOptions().ReadCells(ctx, columns, rows)
	if err != nil {
		return nil, err
	}
	return r.problem(ctx, d, outfile.Unknown)
}
