package dataset

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/mercer-go/mercer/dataset/internal/parse"
	"github.com/mercer-go/mercer/dataset/internal/scan"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/memory"
	"github.com/mercer-go/mercer/internal/points"
)

// ErrNoRows is wrapped by the error for a file that is empty, or has only a header.
var ErrNoRows = parse.ErrNoRows

// Read reads a whole file or folder, of any Format, with the default options.
// A file may be compressed with gzip or bzip2.
//
// A pattern such as parts/*.csv, or a folder of Parquet files, is a set of files
// with the same format and columns. They are read as one, in the byte order of their names.
func Read(ctx context.Context, path string) (*Data, error) { return ReadOptions{}.Read(ctx, path) }

// Read reads a whole file, set of files or folder, which must hold at least one row.
func (o ReadOptions) Read(ctx context.Context, path string) (*Data, error) {
	var held heldFrames
	err := o.eachFrame(ctx, path, func(f *parse.Frame, notes []string) error {
		if held.frames == nil {
			if err := held.expect(f.File, f.Total, len(f.Columns)); err != nil {
				return err
			}
		}
		return held.add(f, notes)
	})
	if err != nil {
		return nil, err
	}
	f := held.join()
	d, err := o.newData(f, allRows(f), held.notes)
	if err == nil && o.Precedent == nil { // a model judges new rows by its training data
		err = d.findCodes()
	}
	return d, err
}

func allRows(f *parse.Frame) cluster.Rows { return cluster.Rows{Hi: f.Rows, Len: f.Rows} }

// heldFrames are frames that are to be joined, which doubles them for a moment.
type heldFrames struct {
	frames []*parse.Frame
	notes  []string
	growth memory.Growth
}

// expect refuses at once a file that states too large a size.
func (*heldFrames) expect(path string, rows, columns int) error {
	if err := memory.Require(2 * 8 * float64(rows) * float64(columns)); err != nil {
		return fmt.Errorf("%s: reading its %d rows whole %w: use fewer rows", path, rows, err)
	}
	return nil
}

// add keeps a frame that has just been read.
func (h *heldFrames) add(f *parse.Frame, notes []string) error {
	if err := h.growth.Add(f.Bytes()); err != nil {
		return f.Position(0).Errorf("%w: read a part of the file", err)
	}
	return h.keep(f, notes)
}

func (h *heldFrames) keep(f *parse.Frame, notes []string) error {
	if h.notes = append(h.notes, notes...); f.Rows > 0 {
		h.frames = append(h.frames, f)
	}
	return nil
}

func (h *heldFrames) join() *parse.Frame {
	whole := parse.Join(h.frames)
	if len(h.frames) > 1 {
		h.frames = nil
		memory.Release(h.growth.Bytes)
	}
	return whole
}

// Stream yields the rows of a file or a set of files in order, a batch at a time, in memory that
// does not grow with the file. It ends at the first error. No note is given
// twice. A folder comes as one batch. Codes for a missing value, which only a
// whole column shows, are not looked for.
func (o ReadOptions) Stream(ctx context.Context, path string) iter.Seq2[*Data, error] {
	return func(yield func(*Data, error) bool) {
		o := o
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		wanted := true
		err := o.eachFrame(ctx, path, func(f *parse.Frame, notes []string) error {
			d, err := o.newData(f, allRows(f), notes)
			if err != nil {
				return err
			}
			if wanted = yield(d, nil); !wanted {
				stop()
			}
			return ctx.Err()
		})
		if err != nil && wanted {
			yield(nil, err)
		}
	}
}

// newData also settles o.ZeroBased, for any later frames of the file.
func (o *ReadOptions) newData(f *parse.Frame, rows cluster.Rows, notes []string) (*Data, error) {
	d := &Data{Format: o.Format, Header: f.Header, Notes: notes, NodeLabels: f.NodeLabels, frame: f, rows: rows, coded: map[int]bool{}}
	d.ImageWidth, d.ImageHeight, d.Apart, d.Weights = f.ImageSize.X, f.ImageSize.Y, f.Apart, f.Weights()
	if weighted, err := rows.Any(d.Weights != nil); err != nil {
		return nil, err
	} else if weighted && d.Weights == nil {
		d.Weights = append([]float64{}, slices.Repeat([]float64{1}, f.Rows)...)
	}
	if f.Points == nil {
		d.Format = Table
	}
	if x, ok := f.Points.(*points.Sparse); ok {
		d.Format, d.ZeroBased = LIBSVM, No // other sparse vectors are like those of a file that counts from 1
		if o.Format == LIBSVM {
			if err := o.settleBase(d, x); err != nil {
				return nil, err
			}
			d.ZeroBased = o.ZeroBased
		}
		widths, err := cluster.Concat(rows.Group, []int{x.Cols})
		if err = cmp.Or(err, d.sparseCodes(x, o.NotMissing)); err != nil {
			return nil, err
		}
		x.Cols = slices.Max(widths)
		if o.Format == LIBSVM && o.ZeroBased == No {
			parse.CountFromOne(x)
		}
	}
	if f.Points != nil {
		labels := *f.Schema // which other frames share
		labels.Columns = slices.Clone(labels.Columns)
		labels.AddMissing(o.Missing...)
		labels.Choose(o.Text)
		f.Schema, d.Points = &labels, public(points.Annotated{Set: f.Points})
	}
	d.Reading = *o
	d.Reading.Input, d.Reading.Separator, d.Reading.Decimal, d.Reading.RowNames = nil, rune(f.Separator), rune(f.Mark()), f.RowNames
	return d, nil
}

// settleBase decides whether the indices of x, which are as written, count from 0,
// and refuses those that do not count as the training file or the first rows did.
func (o *ReadOptions) settleBase(d *Data, x *points.Sparse) error {
	where := func(entry int) scan.Position {
		row, _ := slices.BinarySearch(x.Start, entry+1)
		return d.frame.Position(row - 1)
	}
	zero := slices.Index(x.Index, 0)
	switch occurs, err := d.rows.Any(zero >= 0); {
	case err != nil:
		return err
	case o.ZeroBased == Detect && occurs:
		o.ZeroBased, d.Notes = Yes, append(d.Notes, "index 0 occurs, so indices count from 0")
		return nil
	case occurs && zero < 0: // on another rank
		return nil
	}
	switch p := o.Precedent; {
	case o.ZeroBased == Detect:
		o.ZeroBased = No
	case zero < 0 && o.ZeroBased == Yes && p != nil && 0 < p.Width && p.Width < x.Cols:
		return where(slices.Index(x.Index, int32(x.Cols-1))).Errorf(
			"the training file counted from 0 to %d, and this has index %d and no index 0: say whether it counts from 1 (--no-zero-based) or from 0 (--zero-based)", p.Width-1, x.Cols-1)
	case zero < 0:
	case o.ZeroBased == No:
		return where(zero).Errorf("index 0 occurs, and the training file, the earlier rows or a flag had indices count from 1: if this file counts from 0, say so (--zero-based)")
	case p != nil:
		o.Precedent = &Precedent{} // the base is now beyond doubt
	}
	return nil
}
