package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/alecthomas/kong"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/dataset"
	_ "github.com/mercer-go/mercer/dataset/parquet" // so that DATA may be in that format
	"github.com/mercer-go/mercer/internal/datafile"
	"github.com/mercer-go/mercer/internal/tool/command"
	"github.com/mercer-go/mercer/solvers"
)

// readFlags settle what a file leaves open.
type readFlags struct {
	Format     string     `enum:"auto,table,libsvm,fasta,arff,npy,npz,parquet,graphs,images" default:"auto" help:"What DATA is: ${enum}."`
	Separator  separator  `placeholder:"CHAR" help:"Between a table's cells: a character, tab or space."`
	Decimal    decimal    `placeholder:"MARK" help:"A table's decimal mark: . or ,"`
	Header     *bool      `negatable:"" help:"Whether a table's first row names its columns."`
	Columns    []string   `placeholder:"NAME" help:"Names for a table's columns, in order, in place of any header."`
	Comments   *bool      `negatable:"" help:"Whether a table's lines that begin with # are comments."`
	Footer     *lines     `placeholder:"LINES" help:"Leave off the last lines. With 0, no row is taken for a summary."`
	Skip       lines      `placeholder:"LINES" help:"Pass over the first lines."`
	RowNames   bool       `help:"A table's first column names its rows."`
	NA         spellings  `name:"na" placeholder:"TEXT" help:"More spellings of a missing value, such as -99.99."`
	NotNA      []finite   `name:"not-na" placeholder:"NUMBER" help:"Numbers, such as 999, that look like codes for a missing value and are real."`
	Text       []string   `placeholder:"COLUMN" help:"Columns to keep exactly as written, as categories."`
	DateFormat dateFormat `placeholder:"FORMAT" help:"How dates other than ISO's are spelt, such as %d/%m/%Y or %Y%m%d."`
	ZeroBased  *bool      `negatable:"" help:"Whether a LIBSVM file's indices count from 0."`
	Labels     string     `placeholder:"FILE" help:"The target of each row of a NumPy, Parquet or FASTA file: a .npy, or text with one to a line."`
	Arrays     []string   `placeholder:"NAME" help:"The arrays to read from a .npz: the features first, and any target last."`
	Dense      bool       `help:"Read an ARFF file as a table, even if it has sparse rows of thousands of numbers."`
	ImageSize  imageSize  `placeholder:"WxH" help:"Resample images to this size."`
}

// options returns how to read the data at path, and what to call it.
func (f readFlags) options(ctx context.Context, path string, streams command.Streams) (dataset.ReadOptions, string) {
	o := dataset.ReadOptions{
		Separator: rune(f.Separator), Decimal: rune(f.Decimal), Header: choice(f.Header), Skip: int(f.Skip), RowNames: f.RowNames,
		Columns: f.Columns, Comments: choice(f.Comments), Footer: (*int)(f.Footer), DateFormat: string(f.DateFormat),
		Missing: f.NA, Text: f.Text, ZeroBased: choice(f.ZeroBased), Labels: f.Labels, Arrays: f.Arrays, Dense: f.Dense,
		ImageWidth: f.ImageSize.width, ImageHeight: f.ImageSize.height,
	}
	for _, v := range f.NotNA {
		o.NotMissing = append(o.NotMissing, float64(v))
	}
	if f.Format != "auto" {
		o.Format = dataset.Format(f.Format)
	}
	if path == "-" {
		o.Input, path = interruptible(ctx, streams.In), "standard input"
	}
	return o, path
}

// interruptible returns a reader of r that stops waiting when ctx ends.
func interruptible(ctx context.Context, r io.Reader) io.Reader {
	out, in := io.Pipe()
	go func() {
		_, err := io.Copy(in, r)
		in.CloseWithError(err)
	}()
	context.AfterFunc(ctx, func() { in.CloseWithError(ctx.Err()) })
	return out
}

func choice(given *bool) dataset.Choice {
	switch {
	case given == nil:
		return dataset.Detect
	case *given:
		return dataset.Yes
	}
	return dataset.No
}

// computeFlags say where and how to compute.
type computeFlags struct {
	Backend   string           `enum:",auto,simd,generic,avx2,avx512,neon,cuda" default:"" placeholder:"NAME" help:"auto, simd, generic, avx2, avx512, neon or cuda. By default $MERCER_BACKEND, or auto."`
	Precision *accel.Precision `placeholder:"f64|f32" help:"The accuracy of the answer. By default f64, or the model's own."`
	Memory    command.Size     `placeholder:"SIZE" help:"The most working memory, such as 2GiB."`
	Threads   threads          `placeholder:"N" help:"The most cores to use."`
}

func (f computeFlags) options(precision accel.Precision) solvers.Options {
	if f.Precision != nil {
		precision = *f.Precision
	}
	return solvers.Options{Backend: accel.Backend(f.Backend), Precision: precision, Memory: int64(f.Memory), Threads: int(f.Threads)}
}

var flagName = regexp.MustCompile(`^--[a-z]`)

// Validate refuses what a script passes when a variable is unset: an empty value, or the next flag.
func (grammar) Validate(parsed *kong.Context) error {
	for _, step := range parsed.Path {
		if step.Flag == nil || step.Flag.Enum != "" || step.Flag.Name == "title" {
			continue
		}
		if value, ok := step.Flag.Target.Interface().(string); ok && (value == "" || flagName.MatchString(value)) {
			return fmt.Errorf("--%s needs a value, and got %q", step.Flag.Name, value)
		}
		if names, ok := step.Flag.Target.Interface().([]string); ok && len(names) == 0 {
			return fmt.Errorf("--%s needs a value, and got none", step.Flag.Name)
		} else if i := firstRepeat(names); i >= 0 && step.Flag.Name == "columns" {
			return fmt.Errorf("--columns names %q twice", names[i])
		}
	}
	return nil
}

// firstRepeat returns the place of the first name that occurs again, or −1. Empty ones do not count.
func firstRepeat(names []string) int {
	for i, name := range names {
		if name != "" && slices.Contains(names[i+1:], name) {
			return i
		}
	}
	return -1
}

// spellings is a list whose items may begin with a minus, or have a decimal comma.
type spellings []string

var commaNumber = regexp.MustCompile(`^-?\d+,\d+$`)

func (s *spellings) UnmarshalText(text []byte) error {
	if flagName.Match(text) {
		return fmt.Errorf("expected a spelling of a missing value, and got the flag %s", text)
	}
	if commaNumber.Match(text) {
		*s = append(*s, string(text))
	} else {
		*s = append(*s, strings.Split(string(text), ",")...)
	}
	return nil
}

type dateFormat string

func (f *dateFormat) UnmarshalText(text []byte) error {
	if *f = dateFormat(text); len(text) == 0 {
		return errors.New("expected a format such as %d/%m/%Y")
	}
	_, err := datafile.NewDateFormat(string(text))
	return err
}

type separator rune

func (s *separator) UnmarshalText(text []byte) error {
	named := map[string]separator{"tab": '\t', `\t`: '\t', "space": ' ', "comma": ',', "semicolon": ';'}
	if *s = named[string(text)]; *s != 0 {
		return nil
	}
	r, size := utf8.DecodeRune(text)
	if *s = separator(r); size != len(text) || r == utf8.RuneError {
		return fmt.Errorf("%q is not one character, tab or space", text)
	}
	// The reader knows which characters can separate cells.
	_, err := dataset.ReadOptions{Separator: r, Input: strings.NewReader("1\n")}.Read(context.Background(), "")
	return err
}

type decimal rune

func (d *decimal) UnmarshalText(text []byte) error {
	if *d = map[string]decimal{".": '.', "point": '.', ",": ',', "comma": ','}[string(text)]; *d == 0 {
		return fmt.Errorf("%q is neither . nor ,", text)
	}
	return nil
}

type imageSize struct{ width, height int }

func (s *imageSize) UnmarshalText(text []byte) error {
	width, height, both := strings.Cut(string(text), "x")
	if !both {
		height = width
	}
	var errs [2]error
	s.width, errs[0] = strconv.Atoi(width)
	s.height, errs[1] = strconv.Atoi(height)
	if errors.Join(errs[:]...) != nil || s.width <= 0 || s.height <= 0 {
		return fmt.Errorf("%q is not a size such as 28x28", text)
	}
	_, err := dataset.Images(nil, s.width, s.height) // which knows the largest size
	return err
}

// positive is a number for which the library would take 0 to mean its default.
type positive float64

func (p *positive) UnmarshalText(text []byte) error {
	v, err := strconv.ParseFloat(string(text), 64)
	if *p = positive(v); err != nil || math.IsNaN(v) || v <= 0 {
		return fmt.Errorf("%q is not a positive number", text)
	}
	return nil
}

type nonNegative float64

func (p *nonNegative) UnmarshalText(text []byte) error {
	v, err := strconv.ParseFloat(string(text), 64)
	if *p = nonNegative(v); err != nil || math.IsNaN(v) || v < 0 {
		return fmt.Errorf("%q is not a number of at least 0", text)
	}
	return nil
}

type share float64

func (s *share) UnmarshalText(text []byte) error {
	v, err := strconv.ParseFloat(string(text), 64)
	if *s = share(v); err != nil || !(v > 0 && v < 1) {
		return fmt.Errorf("%q is not a share between 0 and 1, such as 0.2", text)
	}
	return nil
}

type finite float64

func (f *finite) UnmarshalText(text []byte) error {
	v, err := strconv.ParseFloat(string(text), 64)
	if *f = finite(v); err != nil || math.IsNaN(v) || math.IsInf(v, 0) {
		return fmt.Errorf("%q is not a finite number", text)
	}
	return nil
}

type threads uint16

func (n *threads) UnmarshalText(text []byte) error { return parseWhole(n, text, math.MaxUint16) }

type lines int

func (n *lines) UnmarshalText(text []byte) error { return parseWhole(n, text, math.MaxInt32) }

type restarts int

func (n *restarts) UnmarshalText(text []byte) error { return parseWhole(n, text, math.MaxInt32) }

type seed uint64

func (s *seed) UnmarshalText(text []byte) error { return parseWhole(s, text, math.MaxUint64) }

func parseWhole[N threads | lines | restarts | seed](n *N, text []byte, most uint64) error {
	v, err := strconv.ParseUint(string(text), 0, 64)
	if *n = N(v); err != nil || v > most {
		return fmt.Errorf("%q is not a whole number from 0 to %d", text, most)
	}
	return nil
}

// count is positive for a whole number.
type count int

func (c *count) UnmarshalText(text []byte) error {
	n, err := strconv.Atoi(string(text))
	if *c = count(n); err != nil || n <= 0 {
		return fmt.Errorf("%q is not a positive whole number", text)
	}
	return nil
}
