package dataset

import (
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/mercer-go/mercer/internal/memory"
	"github.com/mercer-go/mercer/internal/parse"
	"github.com/mercer-go/mercer/internal/points"
)

// Read reads a whole file or folder, of any Format, with the default options.
// A file may be compressed with gzip or bzip2.
func Read(ctx context.Context, path string) (*Data, error) { return ReadOptions{}.Read(ctx, path) }

// Read reads a whole file or folder, which must hold at least one row.
func (o ReadOptions) Read(ctx context.Context, path string) (*Data, error) {
	var frames []*parse.Frame
	var notes []string
	var size int64
	// Joining the frames doubles them for a moment. The system is slow to answer, so small files do not ask.
	const small = 4 << 20
	room := sync.OnceValue(func() int64 { return memory.Available() / 2 })
	err := o.eachFrame(ctx, path, func(f *parse.Frame, more []string) error {
		if size += f.Bytes(); size > small && size > room() {
			return f.Position(0).Errorf("the data up to here take %s, half of the free memory: read a part of the file", memory.Format(float64(size)))
		}
		frames, notes = append(frames, f), append(notes, more...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	d := o.newData(parse.Join(frames), notes)
	d.Notes = slices.Concat(d.Notes, d.standIns(), d.respellings())
	return d, nil
}

// Stream yields the rows of a file in order, a batch at a time, in memory that
// does not grow with the file. It ends at the first error. No note is given
// twice. A folder comes as one batch.
func (o ReadOptions) Stream(ctx context.Context, path string) iter.Seq2[*Data, error] {
	return func(yield func(*Data, error) bool) {
		o := o
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		given, wanted := o.ZeroBased != Detect, true
		err := o.eachFrame(ctx, path, func(f *parse.Frame, notes []string) error {
			if !given && o.ZeroBased == No && hasIndexZero(f) {
				return f.Position(0).Errorf("index 0 first occurs after this line: say whether indices count from 0 (--zero-based)")
			}
			d := o.newData(f, notes)
			o.ZeroBased = d.ZeroBased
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

func (o *ReadOptions) newData(f *parse.Frame, notes []string) *Data {
	d := &Data{Format: o.Format, Header: f.Header, Notes: notes, frame: f}
	d.ImageWidth, d.ImageHeight = f.ImageSize.X, f.ImageSize.Y
	if x, ok := f.Points.(*points.Sparse); ok {
		d.ZeroBased = o.ZeroBased
		if d.ZeroBased == Detect && hasIndexZero(f) {
			d.ZeroBased = Yes
			d.Notes = append(d.Notes, "index 0 occurs, so indices count from 0")
		}
		if d.ZeroBased != Yes {
			d.ZeroBased = No
			parse.CountFromOne(x)
		}
	}
	if f.Points != nil {
		d.Points = public(points.Annotated{Set: f.Points})
	}
	return d
}

func hasIndexZero(f *parse.Frame) bool {
	return slices.Contains(f.Points.(*points.Sparse).Index, 0)
}
