// Package scan opens a stream of bytes, cuts text into chunks of whole lines, and parses them on all cores.
package scan

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/mercer-go/mercer/internal/datafile"
	"github.com/mercer-go/mercer/internal/memory"
)

const (
	// MaxLine bounds a line or a record of several lines, in bytes.
	MaxLine = 64 << 20
	// ChunkSize keeps a chunk and what is parsed from it within a core's cache.
	ChunkSize = 256 << 10
	// headLines is how many lines Head tries to show.
	headLines = 64
)

// Source is decompressed text whose lines all end in "\n".
type Source struct {
	File string
	// Footer is how many lines to leave off the end, blank ones aside. Set it before reading.
	Footer int
	// MostLines, if it is not 0, bounds the lines of a chunk. It suits only records of one line.
	MostLines int
	r         io.Reader
	pending   []byte // read, and not yet handed out
	held      []byte // read after pending, and so far within the footer
	line      int    // of pending[0]
	afterCR   bool   // the last byte read was "\r"
	step      int    // the least to read at a time, which starts small for small files
	ended     bool
}

// refused lists the signatures of files that are often mistaken for readable data.
var refused = []struct{ magic, advice string }{
	{"PK\x03\x04", "a zip archive or a spreadsheet workbook: unpack it, or save the sheet as CSV"},
	{"\xd0\xcf\x11\xe0", "a spreadsheet workbook: save the sheet as CSV"},
	{"\xfd7zXZ", "compressed with xz: decompress it first, since only gzip and bzip2 are read"},
	{"\x28\xb5\x2f\xfd", "compressed with zstd: decompress it first, since only gzip and bzip2 are read"},
	{"\x89PNG", "an image: name the folder that holds it"},
	{"\xff\xd8\xff", "an image: name the folder that holds it"},
	{"\x80\x04\x95", pickled},
	{"\x80\x05\x95", pickled},
	{"ARROW1\x00", "in Arrow's Feather format: save it as Parquet"},
	{"\x89HDF", "in the HDF5 format: save its arrays with numpy.savez"},
	{"svm_type ", "a LIBSVM model, not data"},
	{`{"`, "JSON: save it as CSV"},
	{`[{`, "JSON: save it as CSV"},
	{`[[`, "JSON: save it as CSV"},
}

const pickled = "a Python pickle, which is never loaded, since that can run code: save the data with numpy.save, or as Parquet or CSV"

// New returns the text of r, which may be compressed and may begin with a byte order mark.
func New(r io.Reader, file string) (*Source, error) {
	in, err := Open(r, file)
	if err != nil {
		return nil, err
	}
	return in.Text()
}

// Text returns the input as text, which may begin with a byte order mark.
func (in *Input) Text() (*Source, error) {
	for _, kind := range refused {
		if bytes.HasPrefix(in.Magic, []byte(kind.magic)) {
			return nil, Position{File: in.File}.Errorf("the file is %s", kind.advice)
		}
	}
	return &Source{File: in.File, r: datafile.Decode(in), line: 1}, nil
}

// Head returns the first lines without consuming them: at least a chunk's worth.
func (s *Source) Head() ([]byte, error) { return s.HeadUntil(func([]byte) bool { return true }) }

// HeadUntil is Head, grown until it is enough, or is the whole text, or is past MaxLine.
func (s *Source) HeadUntil(enough func(head []byte) bool) ([]byte, error) {
	for {
		head := s.pending[:WholeLines(s.pending)]
		if i := bytes.IndexByte(s.pending, 0); i >= 0 {
			return nil, s.at(i).Errorf("a NUL byte: the file is not text, or must be saved as UTF-8")
		}
		if s.ended || len(head) > MaxLine || len(s.pending) >= ChunkSize && CountLines(head) >= headLines && enough(head) {
			return head, nil
		}
		if err := s.fill(len(head)); err != nil {
			return nil, err
		}
	}
}

// Skip consumes the first n bytes of Head.
func (s *Source) Skip(n int) {
	s.line += CountLines(s.pending[:n])
	s.pending = s.pending[n:]
}

// SkipLines consumes n lines, or all that there are.
func (s *Source) SkipLines(ctx context.Context, n int) error {
	for n > 0 && ctx.Err() == nil {
		head, err := s.Head()
		if err != nil || len(head) == 0 {
			return err
		}
		head = firstLines(head, n)
		n -= CountLines(head)
		s.Skip(len(head))
	}
	return ctx.Err()
}

// firstLines returns up to n of the whole lines that text consists of.
func firstLines(text []byte, n int) []byte {
	length := 0
	for ; n > 0 && length < len(text); n-- {
		length += bytes.IndexByte(text[length:], '\n') + 1
	}
	return text[:length]
}

// Position returns the line that comes next.
func (s *Source) Position() Position { return s.at(0) }

// Chunk is some whole records.
type Chunk struct {
	Text  []byte
	Start Position
}

// A Cut returns how many of text's bytes are whole records.
type Cut func(text []byte) int

// WholeLines is the Cut for records of one line.
func WholeLines(text []byte) int { return bytes.LastIndexByte(text, '\n') + 1 }

// CountLines returns the number of line ends in text.
func CountLines(text []byte) int { return bytes.Count(text, []byte{'\n'}) }

// next returns the next chunk, which is empty at the end, and takes over spare's memory.
func (s *Source) next(cut Cut, spare []byte) (Chunk, error) {
	for {
		n := len(s.pending)
		if !s.ended {
			n = cut(s.pending)
		}
		if s.MostLines > 0 {
			n = len(firstLines(s.pending[:n], s.MostLines))
		}
		if n > 0 || s.ended {
			c := Chunk{Text: s.pending[:n], Start: s.at(0)}
			s.Skip(n)
			s.pending = append(spare[:0], s.pending...)
			return c, nil
		}
		if err := s.fill(0); err != nil {
			return Chunk{}, err
		}
	}
}

// fill reads more of the record that begins at s.pending[start]. It doubles
// what is pending, so that long lines cost linear time.
func (s *Source) fill(start int) error {
	s.pending = append(s.pending, s.held...)
	old := len(s.pending)
	if old-start > MaxLine {
		return s.at(start).Errorf("a line or record is longer than the limit of %d MiB: is a line end or a closing quote missing?", MaxLine>>20)
	}
	s.step = min(8*s.step+512, ChunkSize)
	want := max(s.step, min(old, MaxLine+1-(old-start)))
	const copies = 4 // the text, and what is parsed from it
	if err := memory.Require(copies * float64(old+want)); err != nil {
		return s.at(start).Errorf("reading lines this long %w: is a line end or a closing quote missing?", err)
	}
	text := slices.Grow(s.pending, want)[:old+want]
	n := old
	for n < len(text) && !s.ended {
		read, err := s.r.Read(text[n:])
		n += read
		if s.ended = errors.Is(err, io.EOF); err != nil && !s.ended {
			return Damaged(s.File, err)
		}
	}
	s.pending = text[:old+s.unifyLineEnds(text[old:n])]
	if s.ended && WholeLines(s.pending) < len(s.pending) {
		s.pending = append(s.pending, '\n')
	}
	if s.Footer > 0 {
		body := beforeFooter(s.pending, s.Footer)
		s.pending, s.held = s.pending[:body], append(s.held[:0], s.pending[body:]...)
	}
	return nil
}

// beforeFooter returns where the last n whole lines of text begin, not counting those that hold only separators.
func beforeFooter(text []byte, n int) int {
	end := WholeLines(text)
	for n > 0 && end > 0 {
		start := WholeLines(text[:end-1])
		if len(bytes.Trim(text[start:end], " \t,;|\n")) > 0 {
			n--
		}
		end = start
	}
	return end
}

// unifyLineEnds rewrites "\r\n" and "\r" as "\n" in place and returns the new length.
func (s *Source) unifyLineEnds(text []byte) int {
	n := 0
	for rest := text; len(rest) > 0; {
		if s.afterCR && rest[0] == '\n' {
			rest = rest[1:]
		}
		var line []byte
		line, rest, s.afterCR = bytes.Cut(rest, []byte{'\r'})
		n += copy(text[n:], line)
		if s.afterCR {
			text[n] = '\n'
			n++
		}
	}
	return n
}

func (s *Source) at(offset int) Position {
	return Position{File: s.File, Line: s.line + CountLines(s.pending[:offset])}
}
