package modelfile

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
)

// File is a set of named sections, each an array of one type.
//
// Its methods keep the first error for Err, Finish and Write to return. A
// getter that fails returns an empty value, so check Err before indexing one.
type File struct {
	sections []*section
	byName   map[string]*section
	err      error
}

type section struct {
	name    string
	element element
	payload []byte
	used    bool
}

// element is the type of a section's values.
type element byte

const (
	bytesElement   element = 'b'
	int32Element   element = 'i'
	int64Element   element = 'l'
	float64Element element = 'd'
)

// New returns a file without sections.
func New() *File { return &File{byName: map[string]*section{}} }

// Has reports whether there is a section of this name.
func (f *File) Has(name string) bool { return f.byName[name] != nil }

// Err returns the first error.
func (f *File) Err() error { return f.err }

// Fail records err, unless it is nil or an error came before it.
func (f *File) Fail(err error) {
	if f.err == nil {
		f.err = err
	}
}

// Require records that the file is malformed unless ok holds. It reports whether
// the file is still free of errors.
func (f *File) Require(ok bool, format string, args ...any) bool {
	if !ok && f.err == nil {
		f.err = fmt.Errorf("%w: %s", ErrFormat, fmt.Sprintf(format, args...))
	}
	return f.err == nil
}

// Finish returns the first error, or one for a section that nothing asked for:
// to pass over a later release's section could change the model's answers.
func (f *File) Finish() error {
	for _, s := range f.sections {
		f.Require(s.used, "section %q is unknown to this release; use a newer Mercer", s.name)
	}
	return f.err
}

func (f *File) add(s *section) {
	f.sections = append(f.sections, s)
	f.byName[s.name] = s
}

type value interface{ byte | int32 | int64 | float64 }

func put[T value](f *File, name string, e element, values []T) {
	if f.Has(name) || len(name) > math.MaxUint8 {
		panic("modelfile: section name " + name + " is taken or too long")
	}
	payload, err := binary.Append(nil, order, values)
	f.Fail(err)
	f.add(&section{name: name, element: e, payload: payload})
}

// get returns a section's values, and nil if it has none.
func get[T value](f *File, name string, e element) []T {
	s, size := f.byName[name], binary.Size(T(0))
	if !f.Require(s != nil, "section %q is missing", name) ||
		!f.Require(s.element == e && len(s.payload)%size == 0, "section %q has the wrong type", name) {
		return nil
	}
	s.used = true
	if len(s.payload) == 0 {
		return nil
	}
	values := make([]T, len(s.payload)/size)
	_, err := binary.Decode(s.payload, order, values)
	f.Fail(err)
	return values
}

func single[T any](f *File, name string, values []T) (v T) {
	if f.Require(len(values) == 1, "section %q has %d values, not one", name, len(values)) {
		v = values[0]
	}
	return v
}

// PutBytes adds a section of bytes.
func (f *File) PutBytes(name string, v []byte) { put(f, name, bytesElement, v) }

// Bytes returns what PutBytes stored.
func (f *File) Bytes(name string) []byte { return get[byte](f, name, bytesElement) }

// PutText adds a section of text.
func (f *File) PutText(name, v string) { f.PutBytes(name, []byte(v)) }

// Text returns what PutText stored.
func (f *File) Text(name string) string { return string(f.Bytes(name)) }

// PutFloats adds a section of numbers.
func (f *File) PutFloats(name string, v []float64) { put(f, name, float64Element, v) }

// Floats returns what PutFloats stored, and nil for no values.
func (f *File) Floats(name string) []float64 { return get[float64](f, name, float64Element) }

// PutFloat adds a section of one number.
func (f *File) PutFloat(name string, v float64) { f.PutFloats(name, []float64{v}) }

// Float returns what PutFloat stored.
func (f *File) Float(name string) float64 { return single(f, name, f.Floats(name)) }

// PutInts adds a section of integers.
func (f *File) PutInts(name string, v []int) {
	wide := make([]int64, len(v))
	for i := range v {
		wide[i] = int64(v[i])
	}
	put(f, name, int64Element, wide)
}

// Ints returns what PutInts stored, and nil for no values.
func (f *File) Ints(name string) []int {
	wide := get[int64](f, name, int64Element)
	values := slices.Grow([]int(nil), len(wide))
	for _, v := range wide {
		if int64(int(v)) != v {
			f.Require(false, "section %q holds %d, which needs a 64-bit program", name, v)
			return nil
		}
		values = append(values, int(v))
	}
	return values
}

// PutInt adds a section of one integer.
func (f *File) PutInt(name string, v int) { f.PutInts(name, []int{v}) }

// Int returns what PutInt stored.
func (f *File) Int(name string) int { return single(f, name, f.Ints(name)) }

// PutBool adds a section of one byte, 1 for true and 0 for false.
func (f *File) PutBool(name string, v bool) {
	b := []byte{0}
	if v {
		b[0] = 1
	}
	f.PutBytes(name, b)
}

// Bool returns what PutBool stored.
func (f *File) Bool(name string) bool { return single(f, name, f.Bytes(name)) != 0 }

// PutStrings adds the strings end to end as name, and their lengths as name.lengths.
func (f *File) PutStrings(name string, v []string) {
	lengths := make([]int, len(v))
	for i, s := range v {
		lengths[i] = len(s)
	}
	f.PutText(name, strings.Join(v, ""))
	f.PutInts(name+".lengths", lengths)
}

// Strings returns what PutStrings stored.
func (f *File) Strings(name string) []string {
	var v []string
	for _, s := range split(f, name, f.Bytes(name)) {
		v = append(v, string(s))
	}
	return v
}

// split cuts the values of a section into pieces of the lengths in name.lengths.
func split[T any](f *File, name string, values []T) [][]T {
	var pieces [][]T
	for _, n := range f.Ints(name + ".lengths") {
		if n < 0 || n > len(values) {
			f.Require(false, "section %q is shorter than its lengths say", name)
			return nil
		}
		pieces, values = append(pieces, values[:n:n]), values[n:]
	}
	f.Require(len(values) == 0, "section %q is longer than its lengths say", name)
	return pieces
}
