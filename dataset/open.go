package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"iter"
	"os"
	"strings"
	"unicode"

	"github.com/mercer-go/mercer/dataset/internal/parse"
	"github.com/mercer-go/mercer/dataset/internal/scan"
	"github.com/mercer-go/mercer/internal/datafile"
)

// eachFrame calls use with each frame that has rows and the notes that are new with it, having set o.Format.
func (o *ReadOptions) eachFrame(ctx context.Context, path string, use func(*parse.Frame, []string) error) (err error) {
	defer func() {
		if errors.Is(err, os.ErrClosed) {
			err = cmp.Or(ctx.Err(), err)
		}
	}()
	if err := o.check(); err != nil {
		return err
	}
	input := o.Input
	if input == nil {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		if info, err := file.Stat(); err == nil && info.IsDir() {
			f, err := o.readFolder(ctx, path)
			if err != nil {
				return err
			}
			return use(f, f.Notes)
		}
		// Closing ends a read that waits on a named pipe.
		defer context.AfterFunc(ctx, func() { _ = file.Close() })()
		input = file
	}
	in, err := scan.Open(input, path)
	if err != nil {
		return err
	}
	defer in.Close()
	switch format := binaryFormat(in); {
	case format == "" && o.Format != NPY && o.Format != NPZ && o.Format != Parquet:
		return o.readText(ctx, in, use)
	case format == "" || o.Format != "" && o.Format != Table && o.Format != format:
		return fmt.Errorf("%s: the file does not begin as one in the %s format does (--format)", path, o.Format)
	default:
		o.Format = format
		return o.readBinary(ctx, in, use)
	}
}

// readText is eachFrame for a file of text.
func (o *ReadOptions) readText(ctx context.Context, in *scan.Input, use func(*parse.Frame, []string) error) error {
	source, err := in.Text()
	if err != nil {
		return err
	}
	if o.Footer != nil {
		source.Footer = *o.Footer
	}
	notes, err := o.findStart(ctx, source)
	if err != nil {
		return err
	}
	frames, assumed, err := o.parser(ctx, source)
	if err != nil {
		return err
	}
	if o.Labels != "" && o.Format != FASTA {
		return fmt.Errorf("%s: only FASTA, NumPy and Parquet files take their labels from a second file (--labels), and this is in the %s format", in.File, o.Format)
	}
	return o.withLabels(ctx, "sequences", func(labels *parse.Part) error {
		return drain(parse.Relabel(frames, labels), in.File, append(notes, assumed...), use)
	})
}

func drain(frames iter.Seq2[*parse.Frame, error], path string, notes []string, use func(*parse.Frame, []string) error) error {
	empty := true
	for f, err := range frames {
		if err != nil {
			return err
		}
		if notes = append(notes, f.Notes...); f.Rows == 0 {
			continue
		}
		if err := use(f, notes); err != nil {
			return err
		}
		empty, notes = false, nil
	}
	if empty {
		return parse.NoRows(path)
	}
	return nil
}

func (o *ReadOptions) check() error {
	switch sep := o.Separator; {
	case sep < 0 || sep > unicode.MaxASCII || unicode.IsLetter(sep) || unicode.IsDigit(sep) || strings.ContainsRune("\"\r\n.+-#", sep):
		return fmt.Errorf("%q cannot separate cells: use an ASCII character such as a comma, a semicolon, a tab or a space", sep)
	case o.Decimal != 0 && o.Decimal != '.' && o.Decimal != ',':
		return fmt.Errorf("the decimal mark is %q: it must be a point or a comma", o.Decimal)
	case o.Skip < 0 || o.Footer != nil && *o.Footer < 0:
		return errors.New("the number of lines to skip, at either end, must not be negative")
	}
	return nil
}

// findStart sets o.Format, and skips what lies above the rows of a file that is not a table.
func (o *ReadOptions) findStart(ctx context.Context, source *scan.Source) (notes []string, err error) {
	if err := source.SkipLines(ctx, o.Skip); err != nil {
		return nil, err
	}
	head, err := source.HeadUntil(func(head []byte) bool {
		_, sure := datafile.IsARFF(head)
		return sure
	})
	if err != nil {
		return nil, err
	}
	if isARFF, _ := datafile.IsARFF(head); o.Format == ARFF || o.Format == "" && isARFF {
		o.Format = ARFF
		return nil, nil
	}
	if n := datafile.Title(head); n > 0 && o.Format != Table && o.Separator == 0 {
		source.Skip(n)
		head, notes = head[n:], []string{parse.TitleNote(source.Position().Line)}
	}
	switch {
	case o.Format != "":
	case o.Separator == 0 && datafile.IsFASTA(head):
		o.Format = FASTA
	case o.Separator == 0 && datafile.IsLIBSVM(head):
		o.Format = LIBSVM
	default:
		o.Format = Table
	}
	return notes, nil
}

func (o *ReadOptions) parser(ctx context.Context, source *scan.Source) (frames iter.Seq2[*parse.Frame, error], notes []string, err error) {
	switch o.Format {
	case FASTA:
		return parse.FASTA(ctx, source), nil, nil
	case LIBSVM:
		return parse.LIBSVM(ctx, source), nil, nil
	case Table, ARFF:
		options, err := o.tableOptions()
		if err != nil {
			return nil, nil, err
		}
		if o.Format == ARFF {
			return parse.ARFF(ctx, source, options)
		}
		return parse.Table(ctx, source, options)
	}
	return nil, nil, fmt.Errorf("%s: a file is in the format %s, %s, %s, %s, %s, %s or %s, not %q", source.File, Table, LIBSVM, FASTA, ARFF, NPY, NPZ, Parquet, o.Format)
}

func (o *ReadOptions) tableOptions() (parse.TableOptions, error) {
	p := cmp.Or(o.Precedent, &Precedent{})
	dates, err := datafile.NewDateFormat(o.DateFormat)
	return parse.TableOptions{
		Separator: byte(o.Separator), Decimal: byte(o.Decimal),
		Header: o.Header == Yes, NoHeader: o.Header == No, Comments: o.Comments == Yes, NoComments: o.Comments == No,
		RowNames: o.RowNames, Dense: o.Dense, FooterGiven: o.Footer != nil, Names: o.Columns, Missing: o.Missing, Text: o.Text, Dates: dates,
		Precedent: parse.Precedent{Separator: byte(p.Separator), Decimal: byte(p.Decimal), Width: p.Width, Header: p.Header, IsValue: p.IsValue, Text: p.Text},
	}, err
}

func (o *ReadOptions) readFolder(ctx context.Context, path string) (f *parse.Frame, err error) {
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	if o.Format == "" && len(datafile.GraphSets(entries)) > 0 {
		o.Format = GraphFolder
	}
	switch o.Format = cmp.Or(o.Format, ImageFolder); o.Format {
	case GraphFolder:
		f, err = parse.Graphs(ctx, path, entries)
	case ImageFolder:
		f, err = parse.Images(ctx, path, entries, image.Pt(o.ImageWidth, o.ImageHeight))
	default:
		err = fmt.Errorf("%s: a folder is in the format %s or %s, not %q", path, GraphFolder, ImageFolder, o.Format)
	}
	if err == nil && f.Rows == 0 {
		err = parse.NoRows(path)
	}
	return f, err
}
