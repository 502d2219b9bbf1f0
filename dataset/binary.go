package dataset

import (
	"context"
	"fmt"
	"iter"
	"os"

	"github.com/mercer-go/mercer/dataset/internal/numpy"
	"github.com/mercer-go/mercer/dataset/internal/parse"
	"github.com/mercer-go/mercer/dataset/internal/scan"
	"github.com/mercer-go/mercer/internal/datafile"
)

// binaryFormat returns the format that the first bytes of a file show, or "" for text.
func binaryFormat(in *scan.Input) Format {
	switch magic := in.Magic; {
	case datafile.IsNPY(magic):
		return NPY
	case datafile.IsNPZ(magic):
		return NPZ
	case datafile.IsParquet(magic):
		return Parquet
	}
	return ""
}

// readBinary is read for a file in one of the binary formats.
func (r *reader) readBinary(ctx context.Context, in *scan.Input, use func(*parse.Frame, []string) error) error {
	var (
		parts  = make([]*parse.Part, 1)
		sparse iter.Seq2[*parse.Frame, error]
		err    error
	)
	switch r.Format {
	case NPY:
		parts[0], err = numpy.Array(ctx, in, "")
	case Parquet:
		parts[0], err = openParquet(ctx, in)
	default:
		var archive *numpy.Archive
		if archive, err = numpy.OpenArchive(ctx, in); err != nil {
			return err
		}
		defer archive.Close()
		if archive.IsSparse() {
			sparse, err = archive.Sparse(ctx)
		} else {
			parts, err = archive.Parts(ctx, r.Arrays, r.Labels != "")
		}
	}
	if err != nil {
		return err
	}
	return r.withLabels(ctx, "rows", func(labels *parse.Part) error {
		if sparse != nil {
			return drain(r.ownRows(parse.Relabel(sparse, labels)), nil, use)
		}
		if labels != nil {
			labels.Apart, parts = true, append(parts, labels)
		}
		options, err := r.tableOptions()
		if err != nil {
			return err
		}
		frames, notes, err := parse.Binary(ctx, in.File, parts, r.lo, r.hi, options)
		if err != nil {
			return err
		}
		return drain(frames, notes, use)
	})
}

func openParquet(ctx context.Context, in *scan.Input) (*parse.Part, error) {
	if parse.OpenParquet == nil {
		return nil, fmt.Errorf(`%s: the file is in the Parquet format, which a program reads only if it has import _ "github.com/mercer-go/mercer/dataset/parquet"`, in.File)
	}
	r, err := in.Seekable(ctx)
	if err != nil {
		return nil, err
	}
	return parse.OpenParquet(ctx, in.File, r)
}

// withLabels calls read with the file that o.Labels names, or with nil. noun is what its messages call the rows.
func (o *ReadOptions) withLabels(ctx context.Context, noun string, read func(labels *parse.Part) error) error {
	if o.Labels == "" {
		return read(nil)
	}
	file, err := os.Open(o.Labels)
	if err != nil {
		return err
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { _ = file.Close() })()
	in, err := scan.Open(file, o.Labels)
	if err != nil {
		return err
	}
	defer in.Close()
	switch format := binaryFormat(in); format {
	case NPY:
		labels, err := numpy.Array(ctx, in, parse.LabelName)
		if err != nil {
			return err
		}
		return read(labels)
	case NPZ, Parquet:
		return fmt.Errorf("%s: labels come in a .npy file or on lines of text (--labels), and this is in the %s format", o.Labels, format)
	}
	text, err := in.Text()
	if err != nil {
		return err
	}
	labels, stop := parse.LabelLines(ctx, text, noun)
	defer stop()
	return read(labels)
}
