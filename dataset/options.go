package dataset

import "io"

// Format is a kind of file or folder.
type Format string

// The formats that can be read.
const (
	Table       Format = "table"  // delimited text
	LIBSVM      Format = "libsvm" // also SVMlight
	FASTA       Format = "fasta"
	GraphFolder Format = "graphs" // the TU format
	ImageFolder Format = "images" // a folder for each class
)

// Choice is an answer that the reader finds by itself unless it is given.
type Choice int

// The values of a Choice.
const (
	Detect Choice = iota
	Yes
	No
)

// ReadOptions settle what a file leaves open. The zero value reads nearly every
// file. An error that an option would settle names it in brackets, as the
// command-line flag that is given here beside each.
type ReadOptions struct {
	Format Format // told from the content if empty (--format)

	// Input, if not nil, is read in place of the named file, as for standard input.
	Input io.Reader

	Separator rune     // between a table's cells; ' ' means any run of blanks (--separator)
	Decimal   rune     // '.' or ',' (--decimal)
	Header    Choice   // whether a table's first row names its columns (--header)
	Skip      int      // lines to pass over first (--skip)
	RowNames  bool     // a table's first column names its rows, and is dropped (--row-names)
	Missing   []string // more spellings of a missing value (--na)

	// Text lists columns to keep as they are written, such as class labels and
	// categories, in the way of Data.Column. Those not in the file are ignored (--text).
	Text []string

	// ZeroBased says whether a LIBSVM file's indices count from 0, as they are
	// taken to if index 0 occurs. Read a test file with the Data.ZeroBased of its
	// training file, so that an index means the same in both (--zero-based).
	ZeroBased Choice

	// Labels names a file with a line for each FASTA record, to use in place of its header (--labels).
	Labels string

	// ImageWidth and ImageHeight give the size that images are resampled to.
	// If both are 0, the images must be of one size (--image-size).
	ImageWidth, ImageHeight int
}
