package parse

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mercer-go/mercer/dataset/internal/scan"
	"github.com/mercer-go/mercer/internal/datafile"
)

// arffRow is the values that a line of an ARFF file gives, in the order of their attributes.
type arffRow []arffCell

type arffCell struct {
	index int    // of its attribute
	text  []byte // empty if it is missing
}

// split makes r the values on a line, which has so many attributes, and returns what follows them.
func (r *arffRow) split(line []byte, attributes int) (rest []byte, err error) {
	if *r = (*r)[:0]; line[0] == '{' {
		return r.splitSparse(line, attributes)
	}
	rest, ends, more := line, valueEnds(line), true
	for k := range attributes {
		if !more {
			return nil, fmt.Errorf("%s ends after %d of the %d values that the ARFF header declares: write ? for a missing one", scan.Quote(line), k, attributes)
		}
		if rest, err = r.cut(k, rest, ends); err != nil {
			return nil, err
		}
		more, rest = !endsLine(rest), afterComma(rest)
	}
	return rest, nil
}

// splitSparse is split for {index value, …}, whose indices count from 0.
func (r *arffRow) splitSparse(line []byte, attributes int) (rest []byte, err error) {
	for rest = skipBlanks(line[1:]); !bytes.HasPrefix(rest, []byte{'}'}); rest = afterComma(rest) {
		k, n := datafile.Natural(rest)
		switch {
		case endsLine(rest):
			return nil, errors.New("a sparse row has no closing brace")
		case n == 0 || n == len(rest) || !datafile.IsBlank(rest[n]):
			return nil, fmt.Errorf("%s is not an index and a value, as a sparse row has: {0 1.5, 3 red}", scan.Quote(rest))
		case k >= int64(attributes):
			return nil, fmt.Errorf("index %.20s is past the last attribute, which is %d, counting from 0", rest[:n], attributes-1)
		}
		if rest, err = r.cut(int(k), skipBlanks(rest[n:]), ",}"); err != nil {
			return nil, err
		}
	}
	cells := *r
	slices.SortFunc(cells, func(a, b arffCell) int { return cmp.Compare(a.index, b.index) })
	for i := 1; i < len(cells); i++ {
		if cells[i].index == cells[i-1].index {
			return nil, fmt.Errorf("index %d occurs twice", cells[i].index)
		}
	}
	return afterComma(skipBlanks(rest[1:])), nil
}

// cut adds the first value of text, as that of attribute k.
func (r *arffRow) cut(k int, text []byte, ends string) (rest []byte, err error) {
	value, rest, quoted, err := cutValue(text, ends)
	if !quoted && string(value) == "?" {
		value = nil
	}
	*r = append(*r, arffCell{k, value})
	return rest, err
}

// valueEnds returns what ends a value without quotes on a line. Blanks do so only where no comma does.
func valueEnds(line []byte) string {
	if bytes.IndexByte(line, ',') < 0 {
		return " \t}"
	}
	return ",\t}"
}

func afterComma(text []byte) []byte { return skipBlanks(bytes.TrimPrefix(text, []byte{','})) }

// cutValue cuts the first value from text. Without quotes it runs to a comment or to one of ends. Blanks around it do not count.
func cutValue(text []byte, ends string) (value, rest []byte, quoted bool, err error) {
	if len(text) > 0 && (text[0] == '\'' || text[0] == '"') {
		value, rest, err = unquote(text)
		return bytes.TrimSpace(value), skipBlanks(rest), true, err
	}
	end := 0
	for ; end < len(text); end++ {
		b := text[end]
		if '-' <= b && b <= 'z' { // which most bytes are, and none that ends a value is
			continue
		}
		if strings.IndexByte(ends, b) >= 0 || b == '%' && (end == 0 || datafile.IsBlank(text[end-1])) {
			break
		}
	}
	return bytes.TrimSpace(text[:end]), skipBlanks(text[end:]), false, nil
}

// unquote reads the quoted value at the start of text, in which a backslash escapes the next character.
func unquote(text []byte) (value, rest []byte, err error) {
	for i := 1; i < len(text); i++ {
		b := text[i]
		if b == text[0] {
			return value, text[i+1:], nil
		}
		if b == '\\' && i+1 < len(text) {
			i++
			b = text[i]
			if k := strings.IndexByte("nrt", b); k >= 0 {
				b = "\n\r\t"[k]
			}
		}
		value = append(value, b)
	}
	return nil, nil, errors.New(`a quoted value is never closed: write a quote within quotes as \'`)
}
