package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"iter"
	"os"
	"strings"
	"unicode"

	"github.com/mercer-go/mercer/dataset/internal/parse"
	"github.com/mercer-go/mercer/dataset/internal/scan"
	"github.com/mercer-go/mercer/internal/datafile"
)

// reader reads a piece of one file. Its Format becomes that file's.
type reader struct {
	ReadOptions
	piece
	set *fileSet
}

// read calls use with each frame and the notes that come with it.
func (r *reader) read(ctx context.Context, use func(*parse.Frame, []string) error) error {
	path := r.set.files[r.file]
	if info, err := os.Stat(path); r.Input == nil && err == nil && info.IsDir() {
		f, err := r.readFolder(ctx, path)
		if err != nil {
			return err
		}
		return use(f, f.Notes)
	}
	return r.open(ctx, func(in *scan.Input) error {
		switch format := binaryFormat(in); {
		case len(in.Magic) == 0 && len(r.set.files) > 1:
			return parse.NoRows(path)
		case format == "" && r.Format != NPY && r.Format != NPZ && r.Format != Parquet:
			return r.readText(ctx, in, use)
		case format == "" || r.Format != "" && r.Format != Table && r.Format != format:
			return fmt.Errorf("%s: the file does not begin as one in the %s format does (--format)", path, r.Format)
		default:
			r.Format = format
			return r.readBinary(ctx, in, use)
		}
	})
}

// open calls use with the bytes of the file, or with those that the piece begins it with.
func (r *reader) open(ctx context.Context, use func(*scan.Input) error) error {
	path, input := r.set.files[r.file], r.Input
	if input == nil {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		// Closing ends a read that waits on a named pipe.
		defer context.AfterFunc(ctx, func() { _ = file.Close() })()
		if input = file; r.start == 0 && r.end > 0 {
			input = io.LimitReader(file, r.end)
		}
	}
	in, err := scan.Open(input, path)
	if err != nil {
		return err
	}
	defer in.Close()
	return use(in)
}

// text returns the piece's text, from where its rows or its header begin, and sets r.Format.
func (r *reader) text(ctx context.Context, in *scan.Input) (source *scan.Source, notes []string, err error) {
	if r.start > 0 {
		source, r.Format = scan.Resume(io.NewSectionReader(in.Stored, r.start, r.end-r.start), in.File, r.lo+1), r.set.options.Format
	} else if source, err = in.Text(); err != nil {
		return nil, nil, err
	}
	if r.Footer != nil && (r.end == 0 || r.endsFile()) {
		source.Footer = *r.Footer
	}
	if r.start == 0 {
		notes, err = r.findStart(ctx, source)
	}
	return source, notes, err
}

// readText is read for a file of text.
func (r *reader) readText(ctx context.Context, in *scan.Input, use func(*parse.Frame, []string) error) error {
	source, notes, err := r.text(ctx, in)
	if err != nil {
		return err
	}
	frames, assumed, err := r.parser(ctx, source)
	if err != nil {
		return err
	}
	if r.Labels != "" && r.Format != FASTA {
		return fmt.Errorf("%s: only FASTA, NumPy and Parquet files take their labels from a second file (--labels), and this is in the %s format", in.File, r.Format)
	}
	return r.withLabels(ctx, "sequences", func(labels *parse.Part) error {
		return drain(r.ownRows(parse.Relabel(frames, labels)), append(notes, assumed...), use)
	})
}

// ownRows leaves only the piece's rows, among frames that are read from the start of the file.
func (r *reader) ownRows(frames iter.Seq2[*parse.Frame, error]) iter.Seq2[*parse.Frame, error] {
	if r.end > 0 || r.piece == wholeFile(r.file) {
		return frames
	}
	return parse.Between(frames, r.lo, r.hi)
}

func drain(frames iter.Seq2[*parse.Frame, error], notes []string, use func(*parse.Frame, []string) error) error {
	for f, err := range frames {
		if err != nil {
			return err
		}
		if err := use(f, append(notes, f.Notes...)); err != nil {
			return err
		}
		notes = nil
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

func (r *reader) parser(ctx context.Context, source *scan.Source) (frames iter.Seq2[*parse.Frame, error], notes []string, err error) {
	switch r.Format {
	case FASTA:
		return parse.FASTA(ctx, source), nil, nil
	case LIBSVM:
		return parse.LIBSVM(ctx, source), nil, nil
	case Table, ARFF:
		options, err := r.tableOptions()
		if err != nil {
			return nil, nil, err
		}
		if r.Format == ARFF {
			return parse.ARFF(ctx, source, options)
		}
		return r.parseTable(ctx, source, options)
	}
	return nil, nil, fmt.Errorf("%s: a file is in the format %s, %s, %s, %s, %s, %s or %s, not %q", source.File, Table, LIBSVM, FASTA, ARFF, NPY, NPZ, Parquet, r.Format)
}

// parseTable is parser for delimited text, whose layout the first file of the set decides.
func (r *reader) parseTable(ctx context.Context, source *scan.Source, o parse.TableOptions) (frames iter.Seq2[*parse.Frame, error], notes []string, err error) {
	s := r.set
	if s.table == nil {
		s.table, err = parse.LearnTable(source, o, s.tablesAfter(ctx, r.file))
	}
	if err == nil && r.start == 0 {
		notes, err = s.table.Start(source)
	}
	if err != nil {
		return nil, nil, err
	}
	if frames = s.table.Rows(ctx, source); s.table.MaySumUp() && r.end == 0 {
		frames = parse.DropSummaries(frames, parse.Sums{}, r.file == len(s.files)-1)
	}
	return frames, notes, nil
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
