package scan

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"os"
)

// Input is the decompressed bytes of a file or a stream.
type Input struct {
	*bufio.Reader
	File  string
	Magic []byte // the first bytes, which tell one binary format from another
	// Stored is the same bytes where they lie uncompressed in a regular file, and otherwise nil.
	Stored *io.SectionReader
	copied *os.File // by Seekable
}

// Open returns the bytes of r, which may be compressed.
func Open(r io.Reader, file string) (*Input, error) {
	in := &Input{File: file, Stored: stored(r)}
	err := in.begin(r)
	switch {
	case err != nil:
	case bytes.HasPrefix(in.Magic, []byte("\x1f\x8b")):
		in.Stored = nil
		if r, err = gzip.NewReader(in.Reader); err == nil {
			err = in.begin(r)
		}
	case bytes.HasPrefix(in.Magic, []byte("BZh")) && bytes.Index(in.Magic, []byte("1AY&SY")) == len("BZh9"):
		in.Stored, err = nil, in.begin(bzip2.NewReader(in.Reader))
	}
	if err != nil {
		return nil, Damaged(file, err)
	}
	return in, nil
}

// begin makes r the source of the bytes, and looks at the first.
func (in *Input) begin(r io.Reader) error {
	const enough = 512 // for the name of a zip archive's first member
	in.Reader = bufio.NewReaderSize(r, 64<<10)
	magic, err := in.Peek(enough)
	if in.Magic = bytes.Clone(magic); errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// stored returns the rest of r if that is a regular file.
func stored(r io.Reader) *io.SectionReader {
	file, ok := r.(*os.File)
	if !ok {
		return nil
	}
	info, statErr := file.Stat()
	at, seekErr := file.Seek(0, io.SeekCurrent)
	if statErr != nil || seekErr != nil || !info.Mode().IsRegular() {
		return nil
	}
	return io.NewSectionReader(file, at, info.Size()-at)
}

// Seekable returns the bytes not yet read, for a format that is not read from front to back.
// Those of a stream go to a temporary file, so that they take no memory. It may be called once.
func (in *Input) Seekable(ctx context.Context) (_ *io.SectionReader, err error) {
	if in.Stored != nil {
		file, base, size := in.Stored.Outer()
		at, err := file.(io.Seeker).Seek(0, io.SeekCurrent)
		at -= int64(in.Buffered())
		return io.NewSectionReader(file, at, base+size-at), err
	}
	if in.copied, err = os.CreateTemp("", "mercer"); err != nil {
		return nil, Position{File: in.File}.Errorf("a stream in this format needs a temporary file: %w", err)
	}
	_ = os.Remove(in.copied.Name()) // so that even a killed process leaves nothing; Windows allows it only after Close
	const piece = 4 << 20
	for size := int64(0); ctx.Err() == nil; {
		n, err := io.CopyN(in.copied, in, piece)
		if size += n; errors.Is(err, io.EOF) {
			return io.NewSectionReader(in.copied, 0, size), nil
		} else if err != nil {
			return nil, Damaged(in.File, err)
		}
	}
	return nil, ctx.Err()
}

// Close removes any temporary file. It leaves open the reader that in was made from.
func (in *Input) Close() {
	if in.copied != nil {
		_ = in.copied.Close()
		_ = os.Remove(in.copied.Name())
	}
}

// Damaged returns the error for a file that failed to give its bytes.
func Damaged(file string, err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return Position{File: file}.Errorf("the file is damaged or truncated: %w", io.ErrUnexpectedEOF)
	}
	return Position{File: file}.Errorf("the file is damaged or cannot be read: %w", err)
}
