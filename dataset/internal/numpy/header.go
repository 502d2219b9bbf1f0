// Package numpy reads NumPy's arrays (.npy), its archives of them (.npz), and SciPy's sparse matrices, a batch of rows at a time.
//
// It does not use codeberg.org/sbinet/npyio, which at v0.14 refuses version 3 of the format, allocates
// the length that a header claims, panics on a header without a line end, and reads numbers one call at a time.
package numpy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/charmap"

	"github.com/mercer-go/mercer/dataset/internal/scan"
)

// header describes an array.
type header struct {
	fields     []field // one, unless the array is structured
	structured bool
	fortran    bool // the first index varies fastest
	shape      []int
	size       int   // of an element, with all its fields, in bytes
	length     int64 // of the header itself
}

// field is a part of each element.
type field struct {
	dtype
	name   string
	shape  []int // of a field that is itself an array
	offset int
}

// maxHeader allows a structured array some hundred thousand fields.
const maxHeader = 4 << 20

// A header is a Python dictionary. These match its entries, and one (name, type, shape) of a structured type.
var (
	descrEntry = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([^'"]*)['"]|\[(.*)\])`)
	orderEntry = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	shapeEntry = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([\dL, ]*)\)`)
	fieldEntry = regexp.MustCompile(`^\s*\(u?(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"),\s*'([^']*)'(?:,\s*\(([\dL, ]*)\))?\),?`)
)

var (
	errHeader  = errors.New("the header of the NumPy array is damaged")
	errPickled = errors.New("the array holds pickled Python objects, which are never loaded, since that can run code: save it as numbers or text, with astype(float) or astype(str)")
)

// readHeader consumes the header of an array, in any version of the format.
func readHeader(r io.Reader, file string) (header, error) {
	const magic = "\x93NUMPY"
	at := scan.Position{File: file}
	var start [len(magic) + 2 + 4]byte // then the version, and the length of the dictionary
	used := len(start) - 2
	_, err := io.ReadFull(r, start[:used])
	version := start[len(magic)]
	switch {
	case err != nil:
	case string(start[:len(magic)]) != magic:
		return header{}, at.Errorf("this is not a NumPy array")
	case version < 1 || version > 3:
		return header{}, at.Errorf("the array is in version %d of NumPy's format, and only 1 to 3 are read", version)
	case version > 1:
		_, err = io.ReadFull(r, start[used:])
		used = len(start)
	}
	if err != nil {
		return header{}, scan.Damaged(file, err)
	}
	length := binary.LittleEndian.Uint32(start[len(magic)+2:])
	if length > maxHeader {
		return header{}, at.Errorf("the header of the NumPy array is longer than the limit of %d MiB", maxHeader>>20)
	}
	text := make([]byte, length)
	if _, err := io.ReadFull(r, text); err != nil {
		return header{}, scan.Damaged(file, err)
	}
	if version < 3 {
		text, _ = charmap.ISO8859_1.NewDecoder().Bytes(text) // in which every byte is a character
	}
	h := header{length: int64(used) + int64(length)}
	if err := h.parse(string(text)); err != nil {
		return h, at.Errorf("%w", err)
	}
	return h, nil
}

func (h *header) parse(text string) (err error) {
	descr, order, shape := descrEntry.FindStringSubmatch(text), orderEntry.FindStringSubmatch(text), shapeEntry.FindStringSubmatch(text)
	if descr == nil || order == nil || shape == nil {
		return errHeader
	}
	if h.shape, err = parseShape(shape[1]); err != nil {
		return err
	}
	h.fortran, h.structured = order[1] == "True" && len(h.shape) > 1, descr[2] != ""
	if !h.structured {
		return h.addField("", descr[1], "")
	}
	for rest := descr[2]; strings.TrimSpace(rest) != ""; {
		m := fieldEntry.FindStringSubmatch(rest)
		if m == nil {
			return errors.New("the structured array has fields within fields, or with titles: save it with plain ones")
		}
		if err := h.addField(m[1]+m[2], m[3], m[4]); err != nil {
			return err
		}
		rest = rest[len(m[0]):]
	}
	if h.fields == nil {
		return errHeader
	}
	return nil
}

func (h *header) addField(name, descr, shape string) (err error) {
	f := field{name: name, offset: h.size}
	if f.dtype, err = parseDtype(descr); err != nil {
		return err
	}
	if f.shape, err = parseShape(shape); err != nil {
		return err
	}
	size := float64(f.size) * product(f.shape)
	if size+float64(h.size) > scan.MaxLine {
		return errLongRow
	}
	if isPadding := h.structured && name == "" && f.kind == 'V'; !isPadding && product(f.shape) > 0 {
		h.fields = append(h.fields, f)
	}
	h.size += int(size)
	return nil
}

var errLongRow = fmt.Errorf("a row of the array is longer than the limit of %d MiB", scan.MaxLine>>20)

func parseShape(text string) (shape []int, err error) {
	const mostAxes = 64 // as in NumPy
	for size := range strings.FieldsFuncSeq(text, func(r rune) bool { return r < '0' || r > '9' }) {
		n, err := strconv.Atoi(size)
		if err != nil || len(shape) == mostAxes {
			return nil, fmt.Errorf("the shape (%.40s) is past the limit of %d axes, each of at most %d", text, mostAxes, math.MaxInt)
		}
		shape = append(shape, n)
	}
	return shape, nil
}

// product returns the number of elements in a shape, which may be past any int.
func product(shape []int) float64 {
	n := 1.0
	for _, size := range shape {
		if size == 0 {
			return 0
		}
		n *= float64(size)
	}
	return n
}
