package parse

import (
	"context"
	"io"
	"math"
	"strconv"
	"time"

	"github.com/mercer-go/mercer/dataset/internal/scan"
	"github.com/mercer-go/mercer/internal/datafile"
)

// A Part is some columns of a binary table that are stored together: an array, a Parquet file, or a file of labels.
type Part struct {
	File   string
	Rows   int // or UnknownRows
	Blocks []Block
	Named  bool // the blocks' names serve as a header
	Apart  bool // it lies beside the features, as a target does
	Notes  []string
	// Skip passes over the first rows, before any is read.
	Skip func(rows int) error
	// Next, if not nil, is called before the blocks read each batch of rows.
	Next func(rows int) error
	// End is called after the last batch with the number of rows, and refuses whatever is left over.
	End func(rows int) error
}

// UnknownRows is the length of a Part that only reading it will show.
const UnknownRows = -1

// checkRows refuses a part that is known not to have so many rows.
func (p *Part) checkRows(rows int) error {
	if p.Rows != UnknownRows && p.Rows != rows {
		return scan.Position{File: p.File}.Errorf("there are %d rows here, and the features have %d", p.Rows, rows)
	}
	return nil
}

func (p *Part) next(rows int) error {
	if p.Next == nil {
		return nil
	}
	return p.Next(rows)
}

// A Block is a column, or the adjacent ones that a list or an array has for each row.
type Block struct {
	Name    string
	Items   int  // of a list; 0 for a plain column
	Size    int  // about how many bytes of the file a row takes
	Text    bool // its cells are words or dates
	Nominal bool // the file declares them to be categories
	Single  bool // its numbers are float32s
	// Unreadable, if not nil, says what is wrong with its type. It is an error only if the column is used.
	Unreadable error
	// Read adds the next rows to v.
	Read func(v *Values, rows int) error
}

// Width returns the number of columns.
func (b *Block) Width() int { return max(b.Items, 1) }

// Values is a batch of one block's cells, row by row.
type Values struct {
	// AsText asks for the cells as text. A block of Text is always asked for them that way.
	AsText  bool
	Numbers []float64 // NaN where missing
	Cells   Cells     // empty where missing
	// Fault, if it is set, is the first row that cannot be taken as the block's columns.
	Fault Fault
}

// AppendNumber appends the cell that spells v exactly, which is empty for NaN.
func AppendNumber(cell []byte, v float64) []byte {
	if math.IsNaN(v) {
		return cell
	}
	return strconv.AppendFloat(cell, v, 'f', -1, 64)
}

// AppendBool appends a truth value as pandas writes it in a CSV file.
func AppendBool(cell []byte, b bool) []byte {
	if b {
		return append(cell, "True"...)
	}
	return append(cell, "False"...)
}

// AppendTime appends the ISO date of a number of ticks since 1970. A tick is a whole number of seconds, or divides one.
func AppendTime(cell []byte, ticks int64, tick time.Duration) []byte {
	t := time.Unix(ticks*int64(tick/time.Second), 0)
	if perSecond := int64(time.Second / tick); perSecond > 1 {
		t = time.Unix(ticks/perSecond, ticks%perSecond*int64(tick))
	}
	return append(cell, datafile.FormatTime(t.UTC())...)
}

// Float16 returns the value of an IEEE 754 number of half precision.
func Float16(bits uint16) float64 {
	const exponent = 0x7c00
	// The same sign, exponent and fraction in a float32 differ only by the exponent's bias: 127, not 15.
	single := uint32(bits&0x8000)<<16 | uint32(bits&0x7fff)<<13
	if bits&exponent == exponent {
		single |= 0xff << 23 // an infinity or NaN
	}
	return float64(math.Float32frombits(single)) * 0x1p112
}

// OpenParquet is set by package dataset/parquet, so that only the programs which import it link its code.
var OpenParquet func(ctx context.Context, file string, r *io.SectionReader) (*Part, error)

// TooWide returns the error for a file with more than [datafile.MaxColumns].
func TooWide(file string) error {
	return scan.Position{File: file}.Errorf("a row has more than the limit of %d columns: use the LIBSVM format or a sparse matrix for data so wide", datafile.MaxColumns)
}
