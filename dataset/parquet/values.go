package parquet

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"

	"github.com/mercer-go/mercer/dataset/internal/parse"
	"github.com/mercer-go/mercer/internal/datafile"
)

// kind is what the values of a type can be read as.
type kind int

const (
	unknown kind = iota
	number
	text  // words, dates and times
	truth // a word by itself, as in a CSV file, and 0 or 1 in a list
)

func logicalType(t parquet.Type) format.LogicalTypeValue {
	if logical := t.LogicalType(); logical != nil {
		return logical.Value
	}
	return nil
}

func kindOf(t parquet.Type) kind {
	switch logical := logicalType(t).(type) {
	case *format.IntType, *format.Float16Type, *format.NullType:
		return number
	case *format.DecimalType:
		const mostDigits = 76 // as in Arrow's widest
		if 0 <= logical.Scale && logical.Scale <= mostDigits {
			return number
		}
	case *format.StringType, *format.EnumType, *format.JsonType, *format.UUIDType, *format.DateType, *format.TimeType, *format.TimestampType:
		return text
	case nil:
		return map[parquet.Kind]kind{
			parquet.Boolean: truth, parquet.Int32: number, parquet.Int64: number, parquet.Float: number, parquet.Double: number, parquet.Int96: text,
		}[t.Kind()]
	}
	return unknown
}

// values gives those of a page that are not null, by their place.
type values struct {
	count  int
	number func(k int) float64 // nil for text
	text   func(cell []byte, k int) []byte
}

// valuesOf returns the values of a page, which may be places in a dictionary. It panics if they are not of the type's kind.
func valuesOf(t parquet.Type, page parquet.Page) values {
	data := page.Data()
	dictionary := page.Dictionary()
	if dictionary == nil {
		return decode(t, data)
	}
	places, words := data.Int32(), decode(t, dictionary.Page().Data())
	for _, place := range places {
		if place < 0 || int(place) >= words.count {
			return values{}
		}
	}
	return values{
		count:  len(places),
		number: func(k int) float64 { return words.number(int(places[k])) },
		text:   func(cell []byte, k int) []byte { return words.text(cell, int(places[k])) },
	}
}

// decode returns no values if the logical type does not suit the stored one.
func decode(t parquet.Type, data encoding.Values) (v values) {
	switch logical := logicalType(t); t.Kind() {
	case parquet.Boolean:
		bits := data.Boolean()
		bit := func(k int) byte { return bits[k/8] >> (k % 8) & 1 }
		v = values{8 * len(bits), func(k int) float64 { return float64(bit(k)) }, func(cell []byte, k int) []byte { return parse.AppendBool(cell, bit(k) == 1) }}
	case parquet.Float:
		stored := data.Float()
		v = numbers(len(stored), func(k int) float64 { return float64(stored[k]) })
	case parquet.Double:
		stored := data.Double()
		v = numbers(len(stored), func(k int) float64 { return stored[k] })
	case parquet.Int32:
		v = integers(logical, data.Int32(), math.MaxUint32)
	case parquet.Int64:
		v = integers(logical, data.Int64(), math.MaxUint64)
	case parquet.Int96: // Spark's timestamp: the nanoseconds of a Julian day
		const julian1970 = 2440588
		stored := data.Int96()
		v = values{count: len(stored), text: func(cell []byte, k int) []byte {
			t := time.Unix(0, stored[k].Int64()).UTC().AddDate(0, 0, int(int32(stored[k][2]))-julian1970)
			return append(cell, datafile.FormatTime(t)...)
		}}
	case parquet.ByteArray:
		stored, offsets := data.ByteArray()
		if n := len(offsets) - 1; n > 0 && slices.IsSorted(offsets) && uint64(offsets[n]) <= uint64(len(stored)) {
			v = byteStrings(logical, n, func(k int) []byte { return stored[offsets[k]:offsets[k+1]] })
		}
	case parquet.FixedLenByteArray:
		stored, size := data.FixedLenByteArray()
		v = byteStrings(logical, len(stored)/size, func(k int) []byte { return stored[k*size:][:size] })
	}
	if v.number == nil && kindOf(t) != text {
		return values{}
	}
	return v
}

func numbers(count int, at func(k int) float64) values {
	return values{count, at, func(cell []byte, k int) []byte { return parse.AppendNumber(cell, at(k)) }}
}

// integers reads whole numbers and what is stored as them. mask has the bits of one.
func integers[I int32 | int64](logical format.LogicalTypeValue, stored []I, mask uint64) values {
	v := values{len(stored), func(k int) float64 { return float64(stored[k]) }, func(cell []byte, k int) []byte { return strconv.AppendInt(cell, int64(stored[k]), 10) }}
	times := func(tick time.Duration) {
		v.text = func(cell []byte, k int) []byte { return parse.AppendTime(cell, int64(stored[k]), tick) }
	}
	switch t := logical.(type) {
	case *format.IntType:
		if !t.IsSigned {
			v.number = func(k int) float64 { return float64(uint64(stored[k]) & mask) }
			v.text = func(cell []byte, k int) []byte { return strconv.AppendUint(cell, uint64(stored[k])&mask, 10) }
		}
	case *format.DecimalType:
		return decimals(len(stored), t.Scale, func(digits *big.Int, k int) { digits.SetInt64(int64(stored[k])) })
	case *format.DateType:
		times(24 * time.Hour)
	case *format.TimestampType:
		times(t.Unit.Value.Duration())
	case *format.TimeType:
		tick := t.Unit.Value.Duration()
		v.text = func(cell []byte, k int) []byte {
			return time.Time{}.Add(time.Duration(stored[k])*tick).AppendFormat(cell, "15:04:05.999999999")
		}
	}
	return v
}

// byteStrings reads text and what else is stored as bytes.
func byteStrings(logical format.LogicalTypeValue, count int, at func(k int) []byte) values {
	switch t := logical.(type) {
	case *format.Float16Type:
		if len(at(0)) != 2 {
			return values{}
		}
		return numbers(count, func(k int) float64 { return parse.Float16(binary.LittleEndian.Uint16(at(k))) })
	case *format.DecimalType:
		return decimals(count, t.Scale, func(digits *big.Int, k int) { // big-endian, in two's complement
			stored := at(k)
			if digits.SetBytes(stored); len(stored) > 0 && int8(stored[0]) < 0 {
				digits.Sub(digits, new(big.Int).Lsh(big.NewInt(1), uint(8*len(stored))))
			}
		})
	case *format.UUIDType:
		return values{count: count, text: func(cell []byte, k int) []byte { return hex.AppendEncode(cell, at(k)) }}
	}
	return values{count: count, text: func(cell []byte, k int) []byte { return append(cell, at(k)...) }}
}

// decimals gives the nearest float64 to digits × 10^−scale, as reading the number's text would.
func decimals(count int, scale int32, set func(digits *big.Int, k int)) values {
	const exactBits, exactPowers = 53, 22 // within which one division rounds correctly
	digits, power := new(big.Int), new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return numbers(count, func(k int) float64 {
		if set(digits, k); digits.BitLen() <= exactBits && scale <= exactPowers {
			return float64(digits.Int64()) / math.Pow10(int(scale))
		}
		v, _ := new(big.Rat).SetFrac(digits, power).Float64()
		return v
	})
}
