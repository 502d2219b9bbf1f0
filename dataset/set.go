package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"os"

	"github.com/mercer-go/mercer/dataset/internal/parse"
	"github.com/mercer-go/mercer/dataset/internal/scan"
	"github.com/mercer-go/mercer/internal/datafile"
)

// fileSet is one or more files that are read as one, with what the first of them settles for the others.
type fileSet struct {
	options       *ReadOptions // whose Format becomes that of the files
	given         Format
	path          string
	files, labels []string

	table *parse.Table // the layout of delimited text
	first *parse.Frame // the columns of the first file that has rows, without the rows
}

// list finds the files that path stands for.
func (o *ReadOptions) list(path string) (s *fileSet, err error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	s = &fileSet{options: o, given: o.Format, path: path, files: []string{path}}
	if o.Input == nil && o.Format != GraphFolder && o.Format != ImageFolder {
		if s.files, err = datafile.Set(path); err != nil {
			return nil, err
		}
	}
	for i := 0; i < len(s.files) && len(s.files) > 1; i++ {
		if info, err := os.Stat(s.files[i]); err == nil && !info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s: only files can be read together, and this is a folder or a pipe: narrow the pattern %s", s.files[i], path)
		}
	}
	if s.labels = make([]string, len(s.files)); o.Labels != "" {
		if s.labels, err = datafile.Set(o.Labels); err == nil && len(s.labels) != len(s.files) {
			err = fmt.Errorf("each file of data needs its own file of labels (--labels), and %s has %d where %s has %d", o.Labels, len(s.labels), path, len(s.files))
		}
	}
	return s, err
}

// notes says which files are read, if there are several.
func (s *fileSet) notes() []string {
	n, o := len(s.files), s.options
	if n == 1 {
		return nil
	}
	note := fmt.Sprintf("the rows are those of %d files in order of name, from %s to %s", n, s.files[0], s.files[n-1])
	if o.Skip > 0 || o.Footer != nil && *o.Footer > 0 {
		note += ", and --skip and --footer apply to each"
	}
	return []string{note}
}

// eachFrame calls use with each frame that has rows and the notes that are new with it, having set o.Format.
func (o *ReadOptions) eachFrame(ctx context.Context, path string, use func(*parse.Frame, []string) error) error {
	s, err := o.list(path)
	if err != nil {
		return err
	}
	return s.eachFrame(ctx, use)
}

func (s *fileSet) eachFrame(ctx context.Context, use func(*parse.Frame, []string) error) error {
	notes, noted := s.notes(), map[string]bool{}
	for k := range s.files {
		if err := s.read(ctx, wholeFile(k), func(f *parse.Frame, more []string) error {
			if notes = append(notes, unseen(more, noted)...); f.Rows == 0 {
				return nil
			}
			more, notes = notes, nil
			return use(f, more)
		}); err != nil {
			return err
		}
	}
	if s.first == nil {
		return parse.NoRows(s.path)
	}
	return nil
}

// unseen returns the notes that are not yet in seen, and adds them to it.
func unseen(notes []string, seen map[string]bool) (fresh []string) {
	for _, note := range notes {
		if !seen[note] {
			seen[note], fresh = true, append(fresh, note)
		}
	}
	return fresh
}

// piece is the rows of a file that begin on its lines lo to hi, counted from 0 and the end excluded. A binary file has a line for each row.
type piece struct {
	file, lo, hi int
	// If end is not 0, those lines are bytes start to end of plain text, and nothing else is read. Summaries are then left among the rows.
	start, end int64
}

func wholeFile(k int) piece { return piece{file: k, hi: math.MaxInt} }

func (p piece) endsFile() bool { return p.hi == math.MaxInt }

// reader returns the reader of a piece.
func (s *fileSet) reader(p piece) *reader {
	r := &reader{ReadOptions: *s.options, piece: p, set: s}
	r.Format, r.Labels = s.given, s.labels[p.file]
	return r
}

// read calls use with each frame of a piece, which may have no rows, and with its notes. A file without rows is no error.
func (s *fileSet) read(ctx context.Context, p piece, use func(*parse.Frame, []string) error) error {
	r := s.reader(p)
	err := r.read(ctx, func(f *parse.Frame, notes []string) error {
		switch {
		case f.Rows == 0:
		case s.first == nil && (r.Format == GraphFolder || r.Format == ImageFolder):
			s.first, s.options.Format = f, r.Format
		case s.first == nil:
			s.first, s.options.Format = f.Slice(0, 0), r.Format
		case f.File != s.first.File:
			if err := cmp.Or(s.checkFormat(r), f.Follows(s.first)); err != nil {
				return err
			}
		}
		return use(f, notes)
	})
	switch {
	case err == nil, errors.Is(err, parse.ErrNoRows):
		return nil
	case errors.Is(err, os.ErrClosed):
		return cmp.Or(ctx.Err(), err)
	}
	return cmp.Or(s.checkFormat(r), err)
}

// checkFormat refuses a file that has proved to be in another format than the first.
func (s *fileSet) checkFormat(r *reader) error {
	if s.first == nil || r.Format == "" || r.Format == s.options.Format {
		return nil
	}
	return fmt.Errorf("%s is in the %s format, and %s in the %s format: files that are read together need the same one, so narrow the pattern %s",
		s.files[r.file], r.Format, s.first.File, s.options.Format, s.path)
}

// tablesAfter yields the text of each table after file k. What is wrong with any other file shows when that is read.
func (s *fileSet) tablesAfter(ctx context.Context, k int) iter.Seq[*scan.Source] {
	return func(yield func(*scan.Source) bool) {
		for wanted := true; wanted && k+1 < len(s.files); k++ {
			r := s.reader(wholeFile(k + 1))
			_ = r.open(ctx, func(in *scan.Input) error {
				source, _, err := r.text(ctx, in)
				if err == nil && r.Format == Table && binaryFormat(in) == "" {
					wanted = yield(source)
				}
				return err
			})
		}
	}
}
