package dataset

import "io"

// Format is a kind of file or folder.
type Format string

// The formats that can be read.
const (
	Table       Format = "table"  // delimited text
	LIBSVM      Format = "libsvm" // also SVMlight
	FASTA       Format = "fasta"
	ARFF        Format = "arff"    // Weka's, dense or sparse
	NPY         Format = "npy"     // a NumPy array
	NPZ         Format = "npz"     // an archive of them, or a sparse matrix of SciPy's
	Parquet     Format = "parquet" // only in a program that imports package dataset/parquet
	GraphFolder Format = "graphs"  // the TU format
	ImageFolder Format = "images"  // a folder for each class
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
	Columns   []string // names for a table's columns, in place of any header (--columns)
	Comments  Choice   // whether a table's lines that begin with # are comments (--comments)
	Skip      int      // lines to pass over first (--skip)
	RowNames  bool     // a table's first column names its rows, and is dropped (--row-names)
	Missing   []string // more spellings of a missing value (--na)

	// DateFormat says how a table spells dates other than ISO's, in the style of strftime,
	// such as %d/%m/%Y or %Y%m%d. See [Data.DateFormat] (--date-format).
	DateFormat string

	// NotMissing lists numbers, such as 999, that look like codes for a missing value and are not (--not-na).
	NotMissing []float64

	// Footer is how many lines to leave off the end, blank ones aside. If it is nil,
	// a table's last rows are left out where they prove to be its totals or means (--footer).
	Footer *int

	// Text lists columns to keep exactly as they are written, NA included, in the
	// way of Data.Column. Those not in the file are ignored (--text).
	Text []string

	// ZeroBased says whether a LIBSVM file's indices count from 0, as they are
	// taken to if index 0 occurs. Read a test file with the Data.ZeroBased of its
	// training file, so that an index means the same in both (--zero-based).
	ZeroBased Choice

	// Labels names a file with a label for each row of a NumPy, Parquet or FASTA file:
	// a NumPy array, or text with one to a line (--labels).
	Labels string

	// Arrays names the arrays to read from an NPZ file: that of the features first,
	// and that of any target last. By default their names and shapes decide (--arrays).
	Arrays []string

	// Dense reads an ARFF file as a table even if it has sparse rows of thousands of numbers,
	// which otherwise give sparse vectors and a label (--dense).
	Dense bool

	// ImageWidth and ImageHeight give the size that images are resampled to.
	// If both are 0, the images must be of one size (--image-size).
	ImageWidth, ImageHeight int

	// Precedent is set for rows that a model is to answer for.
	Precedent *Precedent
}

// Precedent is what a training file showed. It decides what a file of new rows
// leaves open, and yields to that file's own evidence. Package pipeline fills it in.
type Precedent struct {
	Separator, Decimal rune // of a table; 0 if not known
	// Width is the number of a table's features, or the length of other vectors.
	Width int
	// Header, if not nil, corrects the reader's view of whether a table's first row is a header, or could be either.
	Header func(first []string, header, doubt bool) (isHeader, inDoubt bool)
	// IsValue, if not nil, reports whether a cell is a category or a class, so that one such as "average" marks no summary.
	IsValue func(cell string) bool
	// Text, if not nil, returns the columns whose spelling matters. Its arguments are
	// what Data.Names, Data.Header and Data.Reading.RowNames will be.
	Text func(names []string, header, rowNames bool) []int
}
