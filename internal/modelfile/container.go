// Package modelfile reads and writes the model file: a versioned, checksummed
// list of named, typed sections. docs/model-file.md gives the layout.
package modelfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
)

// Magic starts every model file. A transfer that rewrites line ends changes it.
const Magic = "MERCER\r\n"

// Version is the format that this package writes, and the newest that it reads.
const Version = 1

// ErrFormat is wrapped by the error for a file that is damaged, newer or not a model.
var ErrFormat = errors.New("unreadable model file")

var (
	order      = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// header follows Magic.
type header struct {
	Version, Sections uint32
}

// sectionHeader precedes a section's name and payload.
type sectionHeader struct {
	Type         element
	NameBytes    uint8
	PayloadBytes uint64
}

// Write writes the file to w, unless an earlier call on f failed.
func (f *File) Write(w io.Writer) error {
	if f.err != nil {
		return f.err
	}
	sum := crc32.New(castagnoli)
	parts := []any{[]byte(Magic), header{Version, uint32(len(f.sections))}}
	for _, s := range f.sections {
		parts = append(parts, sectionHeader{s.element, uint8(len(s.name)), uint64(len(s.payload))}, []byte(s.name), s.payload)
	}
	for _, part := range parts {
		if err := binary.Write(io.MultiWriter(w, sum), order, part); err != nil {
			return err
		}
	}
	return binary.Write(w, order, sum.Sum32())
}

// Read reads one file from r, and nothing after it. Memory grows with the bytes
// that arrive, never with a length that the file claims.
func Read(r io.Reader) (*File, error) {
	f, err := read(r)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, fmt.Errorf("%w: it ends early, so it was cut short or is damaged", ErrFormat)
	}
	return f, err
}

func read(source io.Reader) (*File, error) {
	sum := crc32.New(castagnoli)
	r := io.TeeReader(source, sum)

	magic, err := readBytes(r, uint64(len(Magic)))
	if !bytes.HasPrefix([]byte(Magic), magic) {
		return nil, fmt.Errorf("%w: it does not start as a Mercer model does", ErrFormat)
	}
	if err != nil {
		return nil, err
	}
	var h header
	if err := binary.Read(r, order, &h); err != nil {
		return nil, err
	}
	if h.Version != Version {
		return nil, fmt.Errorf("%w: it has format %d and this release reads format %d; use a newer Mercer", ErrFormat, h.Version, Version)
	}

	f := New()
	for range h.Sections {
		s, err := readSection(r)
		if err != nil {
			return nil, err
		}
		if f.Has(s.name) {
			return nil, fmt.Errorf("%w: it is damaged: section %q comes twice", ErrFormat, s.name)
		}
		f.add(s)
	}
	var stored uint32
	if err := binary.Read(source, order, &stored); err != nil {
		return nil, err
	}
	if stored != sum.Sum32() {
		return nil, fmt.Errorf("%w: it is damaged: the checksum does not match", ErrFormat)
	}
	return f, nil
}

func readSection(r io.Reader) (*section, error) {
	var h sectionHeader
	if err := binary.Read(r, order, &h); err != nil {
		return nil, err
	}
	name, err := readBytes(r, uint64(h.NameBytes))
	if err != nil {
		return nil, err
	}
	payload, err := readBytes(r, h.PayloadBytes)
	return &section{name: string(name), element: h.Type, payload: payload}, err
}

// readBytes reads n bytes, or returns those that came with the error.
func readBytes(r io.Reader, n uint64) ([]byte, error) {
	b, err := io.ReadAll(io.LimitReader(r, int64(min(n, math.MaxInt64))))
	if err == nil && uint64(len(b)) < n {
		err = io.ErrUnexpectedEOF
	}
	return b, err
}
