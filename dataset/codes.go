package dataset

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/mercer-go/mercer/dataset/internal/scan"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/datafile"
	"github.com/mercer-go/mercer/internal/points"
)

// surelyMissing is the greatest code that needs no confirming: a value such as −99.99
// that recurs, far from all else in its columns, is no measurement.
const surelyMissing = -99

// findCodes deals with the numbers that could be codes for a missing value. Those
// that surely are become missing, and any other is a fault of its column.
func (d *Data) findCodes() error {
	f := d.frame
	spans, err := d.pool(d.spans())
	if err != nil {
		return err
	}
	codes, counts := make([][]datafile.Code, len(spans)), map[float64]int{}
	for j := range spans {
		codes[j] = spans[j].Codes(d.rows.Len, d.Reading.NotMissing)
		for _, c := range codes[j] {
			counts[c.Value] += c.Count
		}
	}
	for _, v := range slices.Sorted(maps.Keys(counts)) {
		if datafile.IsWidelyInRange(v, spans) {
			continue
		}
		if v <= surelyMissing && counts[v] > 1 && !slices.ContainsFunc(spans, func(s datafile.Span) bool { return s.Covers(v) }) {
			d.makeMissing(v, counts[v])
			continue
		}
		for j, column := range f.Columns {
			if k := slices.IndexFunc(codes[j], func(c datafile.Code) bool { return c.Value == v }); k >= 0 {
				// A rank that has not the row leaves it to the one that has.
				c, row := codes[j][k], codes[j][k].Row-d.rows.Lo
				var fault error
				if 0 <= row && row < f.Rows {
					fault = spans[j].CodeError(c, f.CellPosition(row, j).String(), "column "+scan.Quote(column.Name))
				}
				f.Fail(row, j, d.rows.FirstError(fault))
			}
		}
	}
	return nil
}

// pool returns the spans of all the ranks' rows.
func (d *Data) pool(own []datafile.Span) ([]datafile.Span, error) {
	all, err := cluster.Gather(d.rows.Group, own)
	if err != nil {
		return nil, err
	}
	for _, later := range all[1:] {
		for j, span := range later {
			all[0][j].Merge(span)
		}
	}
	return all[0], nil
}

// spans returns the span of each column, which is empty for one of text.
func (d *Data) spans() []datafile.Span {
	f := d.frame
	stored, spans := datafile.NewSpans(f.Numeric), datafile.NewSpans(len(f.Columns))
	for i := range f.Rows {
		for slot, v := range f.Numbers[i*f.Numeric:][:f.Numeric] {
			stored[slot].Add(d.rows.Lo+i, v)
		}
	}
	for j, c := range f.Columns {
		if !c.Text {
			spans[j] = stored[c.Slot]
		} else if !d.IsText(j) {
			values, _ := d.Numbers(j) // none, if it has another fault
			for i, v := range values {
				spans[j].Add(d.rows.Lo+i, v)
			}
		}
	}
	return spans
}

func (d *Data) makeMissing(code float64, count int) {
	spelling := strconv.FormatFloat(code, 'g', -1, 64)
	targets, _ := d.Numbers(len(d.frame.Columns) - 1)
	for i, v := range targets {
		if v == code {
			d.coded[i] = true
		}
	}
	d.frame.AddMissing(spelling)
	d.Reading.Missing = append(slices.Clip(d.Reading.Missing), spelling)
	d.Notes = append(d.Notes, fmt.Sprintf("%s occurs %d times, far from all other values, and is read as missing (--not-na keeps it)", spelling, count))
	for k, v := range d.frame.Numbers {
		if v == code {
			d.frame.Numbers[k] = math.NaN()
		}
	}
}

// sparseCodes refuses a large code among the features of a LIBSVM file, which has no way to leave a value out.
func (d *Data) sparseCodes(x *points.Sparse, notMissing []float64) error {
	suspects := map[int32]bool{}
	for k, v := range x.Value {
		if datafile.IsLargeCode(v) && datafile.IsCode(v) {
			suspects[x.Index[k]] = true
		}
	}
	features, err := cluster.Concat(d.rows.Group, slices.Collect(maps.Keys(suspects)))
	if err != nil || len(features) == 0 {
		return err
	}
	slices.Sort(features)
	features = slices.Compact(features)
	spans := make([]datafile.Span, len(features)) // which cover the zeros
	for i := range d.Len() {
		index, value := x.Row(i)
		for k, j := range index {
			if place, found := slices.BinarySearch(features, j); found {
				spans[place].Add(d.rows.Lo+i, value[k])
			}
		}
	}
	if spans, err = d.pool(spans); err != nil {
		return err
	}
	for place, span := range spans {
		for _, c := range span.Codes(d.rows.Len, notMissing) {
			if !datafile.IsLargeCode(c.Value) || c.Value >= 0 && span.Low >= span.High {
				continue
			}
			if d.rows.Lo <= c.Row && c.Row < d.rows.Hi {
				err = d.frame.Position(c.Row-d.rows.Lo).Errorf("%v lies far from the other values of feature %d: if it stands for a missing value, fill it in or use a table (--na), and if it is a real one, say so (--not-na=%[1]v)", c.Value, features[place])
			}
			return d.rows.FirstError(err)
		}
	}
	return nil
}
