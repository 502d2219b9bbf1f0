package numpy

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/mercer-go/mercer/dataset/internal/parse"
	"github.com/mercer-go/mercer/dataset/internal/scan"
	"github.com/mercer-go/mercer/internal/datafile"
)

// array reads the rows of an array in order. A row is all that lies under one value of the first index.
type array struct {
	header
	in    *scan.Input
	width int // elements in a row
	done  int // rows

	columns *io.SectionReader // the values of an array in Fortran's order
	raw     []byte            // the last batch of rows, in C's order
}

// Array returns the rows of a .npy file. Its columns are its fields, or else the items
// of a list with the given name. Without a name, those of a matrix are numbered.
func Array(ctx context.Context, in *scan.Input, name string) (*parse.Part, error) {
	h, err := readHeader(in, in.File)
	if err != nil {
		return nil, err
	}
	a := &array{header: h, in: in}
	if in.Stored != nil {
		if err := a.checkSize(in.Stored.Size() - h.length); err != nil {
			return nil, err
		}
	}
	if len(h.shape) > 2 { // images or the like, whose last value is no target
		name = cmp.Or(name, "X")
	}
	return a.part(ctx, name)
}

// checkSize refuses an array whose values take another number of bytes than its header says.
func (a *array) checkSize(size int64) error {
	switch want := product(a.shape) * float64(a.size); {
	case float64(size) < want:
		return a.errorf("the file is truncated: an array of shape %v needs %.0f bytes, and there are %d", a.shape, want, size)
	case float64(size) > want:
		return a.errorf("%w", errSurplus)
	}
	return nil
}

var errSurplus = errors.New("more follows the array, as when several are saved to one open file: join them, or save them with numpy.savez")

func (a *array) errorf(format string, args ...any) error {
	return scan.Position{File: a.in.File}.Errorf(format, args...)
}

// start checks that the array is one of rows, and prepares to read them.
func (a *array) start(ctx context.Context) (err error) {
	if len(a.shape) == 0 {
		return a.errorf("the array is a single value, and has no rows")
	}
	switch width := product(a.shape[1:]); {
	case width > datafile.MaxColumns:
		return parse.TooWide(a.in.File)
	case width*float64(a.size) > scan.MaxLine:
		return a.errorf("%w", errLongRow)
	case width != 1 && a.structured:
		return a.errorf("a structured array must have one record for each row, and this has the shape %v", a.shape)
	case width == 0 || a.size == 0:
		return parse.NoRows(a.in.File)
	default:
		a.width = int(width)
	}
	if !a.fortran {
		return nil
	}
	if a.columns, err = a.in.Seekable(ctx); err != nil {
		return err
	}
	return a.checkSize(a.columns.Size())
}

func (a *array) part(ctx context.Context, name string) (*parse.Part, error) {
	if err := a.start(ctx); err != nil {
		return nil, err
	}
	p := &parse.Part{File: a.in.File, Rows: a.shape[0], Named: a.structured, Skip: a.skip, Next: a.next, End: a.end}
	for _, f := range a.fields {
		b := parse.Block{Name: f.name, Single: f.kind == 'f' && f.size == 4, Unreadable: f.unreadable()}
		if !a.structured {
			if b.Name, f.shape = name, a.shape[1:]; b.Unreadable != nil {
				return nil, a.errorf("the array %w", b.Unreadable)
			}
		}
		if items := int(product(f.shape)); items > 1 {
			b.Items = items
		}
		// A lone truth value is a category, as it is in a CSV file. A row of them is a vector of 0 and 1.
		b.Text, b.Size = f.isText() || f.kind == 'b' && b.Items == 0, f.size*b.Width()
		b.Read = func(v *parse.Values, _ int) error {
			a.decode(v, f, b.Size)
			return nil
		}
		p.Blocks = append(p.Blocks, b)
	}
	p.Blocks[0].Size = a.width * a.size // with any padding
	return p, nil
}

// skip passes over the first rows, without reading them if they lie in a plain file.
func (a *array) skip(rows int) error {
	size := int64(rows) * int64(a.width) * int64(a.size)
	switch a.done = rows; {
	case a.fortran:
	case a.in.Stored != nil:
		a.in.Reset(io.NewSectionReader(a.in.Stored, a.length+size, a.in.Stored.Size()-a.length-size))
	default:
		if _, err := io.CopyN(io.Discard, a.in, size); err != nil {
			return scan.Damaged(a.in.File, err)
		}
	}
	return nil
}

// next reads some more rows.
func (a *array) next(rows int) (err error) {
	if rows > a.shape[0]-a.done {
		return a.errorf("the array has only %d rows, and the data have more", a.shape[0])
	}
	size := rows * a.width * a.size
	if a.raw = slices.Grow(a.raw[:0], size)[:size]; a.fortran {
		err = a.gather(rows)
	} else {
		_, err = io.ReadFull(a.in, a.raw)
	}
	if a.done += rows; err != nil {
		return scan.Damaged(a.in.File, err)
	}
	return nil
}

// gather fills raw from an array in Fortran's order, where each column lies in one piece.
func (a *array) gather(rows int) error {
	column := make([]byte, rows*a.size)
	for j := range a.width {
		// j counts through the later axes with the last one fastest, and place with the first.
		place, rest := 0, j
		for _, length := range slices.Backward(a.shape[1:]) {
			place, rest = place*length+rest%length, rest/length
		}
		if _, err := a.columns.ReadAt(column, (int64(place)*int64(a.shape[0])+int64(a.done))*int64(a.size)); err != nil {
			return err
		}
		for i := range rows {
			copy(a.raw[(i*a.width+j)*a.size:], column[i*a.size:][:a.size])
		}
	}
	return nil
}

// decode adds to v a field of the batch, which takes size bytes of each row.
func (a *array) decode(v *parse.Values, f field, size int) {
	stride := a.width * a.size
	if size == stride {
		size, stride = len(a.raw), len(a.raw)
	}
	var cell []byte
	for at := f.offset; at < len(a.raw); at += stride {
		values := a.raw[at:][:size]
		if f.toLittleEndian(values); !v.AsText {
			v.Numbers = f.appendNumbers(v.Numbers, values)
			continue
		}
		for value := range slices.Chunk(values, f.size) {
			cell = f.appendText(cell[:0], value)
			v.Cells.Add(cell)
		}
	}
}

// end reads on to the end of the file, where a compressed one has its checksum.
func (a *array) end(rows int) error {
	if a.done < a.shape[0] {
		return a.errorf("the array has %d rows, and the data have %d", a.shape[0], rows)
	}
	if a.fortran {
		return nil
	}
	switch _, err := a.in.ReadByte(); {
	case err == nil:
		return a.errorf("%w", errSurplus)
	case !errors.Is(err, io.EOF):
		return scan.Damaged(a.in.File, err)
	}
	return nil
}
