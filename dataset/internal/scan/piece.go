package scan

import (
	"bufio"
	"bytes"
	"context"
	"io"
)

// Resume returns the text of r, which is a piece of a plain file of UTF-8, and begins with the given line.
func Resume(r io.Reader, file string, line int) *Source { return &Source{File: file, r: r, line: line} }

// IsPlain reports whether the input can be read from the middle: it is a regular file, neither compressed nor in UTF-16.
func (in *Input) IsPlain() bool {
	return in.Stored != nil && !bytes.HasPrefix(in.Magic, []byte("\xff\xfe")) && !bytes.HasPrefix(in.Magic, []byte("\xfe\xff"))
}

// Count consumes the text, and returns its number of lines and whether it ends with a whole record.
func (s *Source) Count(ctx context.Context, cut Cut) (lines int, whole bool, err error) {
	first := s.line
	var c Chunk
	for whole = true; ctx.Err() == nil; {
		if c, err = s.next(cut, c.Text); err != nil || len(c.Text) == 0 {
			return s.line - first, whole, err
		}
		whole = !s.ended || cut(c.Text) == len(c.Text)
	}
	return 0, false, ctx.Err()
}

// Boundary returns the start of a line soon after offset, or false if it finds none. The line
// before it is neither blank nor a comment, since what those mean depends on the lines that follow.
func Boundary(file *io.SectionReader, offset int64) (int64, bool) {
	r := bufio.NewReader(io.NewSectionReader(file, offset, min(MaxLine, file.Size()-offset)))
	for partial := true; ; partial = false {
		line, err := r.ReadBytes('\n')
		if offset += int64(len(line)); err != nil {
			return 0, false
		}
		if line = bytes.TrimLeft(line, " \t"); !partial && line[0] != '#' && bytes.ContainsFunc(line, isAlphanumeric) {
			return offset, true
		}
	}
}

func isAlphanumeric(r rune) bool { return '0' <= r && r <= '9' || 'a' <= r|' ' && r|' ' <= 'z' }
