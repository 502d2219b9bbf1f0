package numpy

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/mercer-go/mercer/dataset/internal/parse"
	"github.com/mercer-go/mercer/dataset/internal/scan"
)

// dtype is the type of one value.
type dtype struct {
	descr     string // as the header spells it, such as <f4
	kind      byte   // NumPy's letter: b, i, u, f, S and U for text, M for dates, …
	size      int    // in bytes
	bigEndian bool
	unit      string // of a date
}

var descrSyntax = regexp.MustCompile(`^([<>|=]?)([A-Za-z])(\d{0,8})(?:\[(\w+)\])?$`)

func parseDtype(descr string) (dtype, error) {
	m := descrSyntax.FindStringSubmatch(descr)
	if m == nil {
		return dtype{}, fmt.Errorf("%s is not one of NumPy's types", scan.Quote(descr))
	}
	t := dtype{descr: descr, kind: m[2][0], bigEndian: m[1] == ">", unit: m[4]}
	if t.size, _ = strconv.Atoi(m[3]); t.kind == 'U' {
		t.size *= 4 // the bytes of a character
	}
	if t.kind == 'O' {
		return t, errPickled
	}
	return t, nil
}

// ticks has the units of dates, other than years and months.
var ticks = map[string]time.Duration{
	"W": 7 * 24 * time.Hour, "D": 24 * time.Hour, "h": time.Hour, "m": time.Minute, "s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond,
}

func (t dtype) isInteger() bool {
	return (t.kind == 'i' || t.kind == 'u') && slices.Contains([]int{1, 2, 4, 8}, t.size)
}

func (t dtype) isNumber() bool {
	return t.isInteger() || t.kind == 'b' && t.size == 1 || t.kind == 'f' && slices.Contains([]int{2, 4, 8}, t.size)
}

func (t dtype) isText() bool {
	return (t.kind == 'S' || t.kind == 'U') && t.size > 0 || t.kind == 'M' && t.size == 8 && (ticks[t.unit] != 0 || t.unit == "Y" || t.unit == "M")
}

// unreadable says what is wrong with a type that is neither a number nor text, or returns nil.
func (t dtype) unreadable() error {
	if t.isNumber() || t.isText() {
		return nil
	}
	name := map[byte]string{'c': "complex numbers", 'f': "long doubles", 'm': "durations", 'V': "raw bytes"}[t.kind]
	return fmt.Errorf("holds %s (NumPy's %s), which are not read", cmp.Or(name, "values of an unusual type"), t.descr)
}

var le = binary.LittleEndian

// toLittleEndian reorders the bytes of some values in place.
func (t dtype) toLittleEndian(raw []byte) {
	if !t.bigEndian || t.kind == 'S' {
		return
	}
	word := t.size
	if t.kind == 'U' {
		word = 4
	}
	for value := range slices.Chunk(raw, word) {
		slices.Reverse(value)
	}
}

// appendNumbers appends the values in raw, which is little-endian.
func (t dtype) appendNumbers(numbers []float64, raw []byte) []float64 {
	n := len(raw) / t.size
	numbers = slices.Grow(numbers, n)[:len(numbers)+n]
	out := numbers[len(numbers)-n:]
	switch {
	case t.kind == 'f' && t.size == 8:
		for i := range out {
			out[i] = math.Float64frombits(le.Uint64(raw[8*i:]))
		}
	case t.kind == 'f' && t.size == 4:
		for i := range out {
			out[i] = float64(math.Float32frombits(le.Uint32(raw[4*i:])))
		}
	case t.kind == 'f':
		for i := range out {
			out[i] = parse.Float16(le.Uint16(raw[2*i:]))
		}
	case t.kind == 'i':
		for i := range out {
			out[i] = float64(signed(raw[t.size*i:][:t.size]))
		}
	default:
		for i := range out {
			out[i] = float64(unsigned(raw[t.size*i:][:t.size]))
		}
	}
	return numbers
}

func unsigned(value []byte) uint64 {
	switch len(value) {
	case 1:
		return uint64(value[0])
	case 2:
		return uint64(le.Uint16(value))
	case 4:
		return uint64(le.Uint32(value))
	}
	return le.Uint64(value)
}

func signed(value []byte) int64 {
	spare := 64 - 8*len(value)
	return int64(unsigned(value)) << spare >> spare
}

// appendText appends the spelling of one value, which is little-endian.
func (t dtype) appendText(cell, value []byte) []byte {
	switch t.kind {
	case 'S':
		return append(cell, bytes.TrimRight(value, "\x00")...)
	case 'U':
		for character := range slices.Chunk(value, 4) {
			if r := rune(le.Uint32(character)); r != 0 {
				cell = utf8.AppendRune(cell, r)
			}
		}
		return cell
	case 'M':
		return t.appendDate(cell, signed(value))
	case 'b':
		return parse.AppendBool(cell, value[0] != 0)
	case 'i':
		return strconv.AppendInt(cell, signed(value), 10)
	case 'u':
		return strconv.AppendUint(cell, unsigned(value), 10)
	}
	return parse.AppendNumber(cell, t.appendNumbers(make([]float64, 0, 1), value)[0])
}

// appendDate appends the date that lies n units after the start of 1970.
func (t dtype) appendDate(cell []byte, n int64) []byte {
	const notATime = math.MinInt64
	switch {
	case n == notATime:
		return cell
	case t.unit == "Y":
		n *= 12
	case t.unit != "M":
		return parse.AppendTime(cell, n, ticks[t.unit])
	}
	return time.Unix(0, 0).UTC().AddDate(0, int(n), 0).AppendFormat(cell, time.DateOnly)
}
