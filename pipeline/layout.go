package pipeline

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/datafile"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
)

// role is what a column is to a model. The letters are stored in model files.
type role = byte

const (
	unusedRole   role = '-'
	numberRole   role = 'n'
	dateRole     role = 'd'
	categoryRole role = 'c'
	sequenceRole role = 's'
	targetRole   role = 't'
	noiseRole    role = 'v'
)

// layout is the shape of a training file, by which other files are understood.
type layout struct {
	format      dataset.Format
	header      bool
	names       []string
	roles       []role                      // for each name
	precomputed bool                        // the rows are kernel values
	width       int                         // the length of the vectors of a file that is not a table
	verbatim    []int                       // the columns that the user asked for as text, whose every spelling is a value of its own
	upper       bool                        // sequences are folded to capitals
	dateFormats map[int]datafile.DateFormat // by column
	targetOrder []int                       // the columns of several targets, as they were named; nil for one
	// reading holds what bears on other files: Missing, NotMissing, ZeroBased, the
	// image size, and a table's Separator, Decimal and RowNames.
	reading dataset.ReadOptions
}

// inputs are the features of some rows as the file has them.
type inputs struct {
	numbers    *points.Dense // a table's numeric features, with dates as days; NaN where missing
	categories [][]string    // its others, by column; "" where missing, once that is decided
	set        points.Set    // in place of those two, points that need no encoding
	dates      []DateColumn  // as written
}

func isFeature(r role) bool { return r != unusedRole && r != targetRole && r != noiseRole }

func isNumeric(r role) bool { return r == numberRole || r == dateRole }

// target returns the name of the first target column, or "".
func (l *layout) target() string {
	if columns := l.targetColumns(); len(columns) > 0 {
		return l.names[columns[0]]
	}
	return ""
}

// having returns the columns whose role passes the test.
func (l *layout) having(test func(role) bool) []int {
	return slices.DeleteFunc(points.Range(0, len(l.roles)), func(j int) bool { return !test(l.roles[j]) })
}

func (l *layout) takesStrings() bool {
	return l.format == dataset.FASTA || slices.Contains(l.roles, sequenceRole)
}

func (l *layout) isVerbatim(j int) bool { return slices.Contains(l.verbatim, j) }

func (l *layout) targetIsVerbatim() bool { return l.isVerbatim(slices.Index(l.roles, targetRole)) }

// otherColumns says where a file has what is not a feature.
type otherColumns struct {
	targets []int // in the order of the answers; −1 for one that is absent
	noise   int   // or −1
}

// extract returns the features of d, and where its other columns are. Where a table
// fits in several ways, contradicts rules some out; it is nil for the training file.
func (l *layout) extract(d *dataset.Data, contradicts func(placement) bool) (in inputs, others otherColumns, err error) {
	switch {
	case d.Format == dataset.Table && l.format != dataset.GraphFolder:
		table, err := l.asTable(d.Names()[:len(d.Names())-d.Apart])
		if err != nil {
			return in, others, fmt.Errorf("%s: %w", d.Where(0), err)
		}
		return table.extractTable(d, contradicts)
	case d.Format == dataset.LIBSVM && d.Reading.Format != dataset.LIBSVM && l.format == dataset.Table && !l.precomputed:
		return l.extractSparse(d)
	case d.Format != l.format && (d.Format != dataset.FASTA || !l.takesStrings()):
		return in, others, fmt.Errorf("%s: the model was fitted to %s, and this is %s", d.Where(0), formatNames[l.format], formatNames[d.Reading.Format])
	}
	x := d.Points
	if l.precomputed {
		if x, err = d.Precomputed(nil); err != nil {
			return in, others, err
		}
	}
	valid, err := points.From(x)
	return inputs{set: valid.Set}, otherColumns{[]int{0}, -1}, err
}

// extractSparse is extract for a sparse matrix that has the features of a table, in order.
func (l *layout) extractSparse(d *dataset.Data) (in inputs, others otherColumns, err error) {
	x := d.Points.(*points.Sparse)
	features := l.having(isFeature)
	if x.Cols != len(features) || slices.ContainsFunc(features, func(j int) bool { return l.roles[j] != numberRole }) {
		return in, others, fmt.Errorf("%s: the sparse matrix has %d columns, and the model takes the %d features of a table, which must all be numbers", d.Where(0), x.Cols, len(features))
	}
	others = otherColumns{slices.Repeat([]int{-1}, len(l.targetColumns())), -1}
	if len(others.targets) == 1 {
		others.targets[0] = 0
	}
	in.numbers, err = points.Expand(x)
	return in, others, err
}

var formatNames = map[dataset.Format]string{
	dataset.Table: "a table", dataset.LIBSVM: "a LIBSVM file", dataset.FASTA: "a FASTA file",
	dataset.GraphFolder: "a folder of graphs", dataset.ImageFolder: "a folder of images",
	dataset.ARFF: "an ARFF file", dataset.NPY: "a NumPy array", dataset.NPZ: "a NumPy archive", dataset.Parquet: "a Parquet file",
}

// asTable returns the layout that the training file would have had as a table like that with these columns.
func (l *layout) asTable(names []string) (*layout, error) {
	switch n := len(names); {
	case l.format == dataset.Table:
		return l, nil
	case l.format == dataset.FASTA:
		return &layout{header: true, names: []string{sequenceName, "label"}, roles: []role{sequenceRole, targetRole}, upper: true}, nil
	case l.precomputed && l.width == 0:
		return nil, errors.New("the model's kernel is precomputed: give each row as LIBSVM does, label 0:i 1:k(z,x₁) 2:k(z,x₂) …")
	case n != l.width && n-1 != l.width && listOf(names, l.width) == nil:
		return nil, fmt.Errorf("there are %d columns, and the model takes %d features, which a target may follow", n, l.width)
	}
	roles := append(slices.Repeat([]role{numberRole}, l.width), targetRole)
	return &layout{names: make([]string, len(roles)), roles: roles, precomputed: l.precomputed}, nil
}

// sequenceName stands for the strings of a FASTA file in a table or a record.
const sequenceName = "sequence"

func (l *layout) extractTable(d *dataset.Data, contradicts func(placement) bool) (in inputs, others otherColumns, err error) {
	place, err := l.match(d, contradicts)
	if err != nil {
		return in, others, err
	}
	others = otherColumns{points.Take(place, l.targetColumns()), -1}
	var numeric []int
	truths := map[int][]float64{}
	for j, r := range l.roles {
		switch r {
		case numberRole:
			// A model from a data frame may have had True and False as 1 and 0. Only a name can show that a column is that one.
			if l.header && d.Header && !l.precomputed && d.IsText(place[j]) {
				truths[j] = truthValues(d, place[j])
			}
			if truths[j] == nil {
				numeric = append(numeric, place[j])
			}
		case noiseRole:
			others.noise = place[j]
		case dateRole:
			cells, _ := d.Cells(place[j]) // a fault shows when they are read as dates
			in.dates = append(in.dates, DateColumn{l.names[j], cells})
		case categoryRole, sequenceRole:
			cells, err := d.Cells(place[j])
			if err != nil {
				return in, others, err
			}
			if r == sequenceRole {
				in.set = l.sequences(cells, d.Reading.Missing)
			} else {
				in.categories = append(in.categories, cells)
			}
		}
	}
	if in.set != nil {
		return in, others, nil
	}
	if l.precomputed {
		k, err := d.Precomputed(numeric)
		return inputs{set: k}, others, err
	}
	in.numbers, err = l.numbers(d, place, numeric, truths, contradicts != nil)
	return in, others, err
}

// numbers returns the numeric features of d, given the columns of those that are plain numbers, and the values of those that are truths.
func (l *layout) numbers(d *dataset.Data, place placement, plain []int, truths map[int][]float64, isNew bool) (*points.Dense, error) {
	x := &points.Dense{Rows: d.Len()}
	if plain != nil {
		m, err := d.Matrix(plain)
		if err != nil {
			return nil, err
		}
		if x = points.FromMatrix(m); d.Len() == 0 { // gonum's empty matrix has no width
			x = points.NewDense(0, len(plain))
		}
	}
	columns := l.having(isNumeric)
	if len(columns) == len(plain) {
		return x, nil
	}
	decoded, faults := make([][]float64, len(columns)), make([]error, len(columns))
	for k, j := range columns {
		if decoded[k] = truths[j]; l.roles[j] == dateRole {
			decoded[k], faults[k] = l.readDates(d, j, place[j], isNew)
		}
	}
	if err := datafile.JoinErrors(faults); err != nil {
		return nil, err
	}
	all := points.NewDense(x.Rows, len(columns))
	for i := range all.Rows {
		rest := x.Row(i)
		for k := range columns {
			if decoded[k] != nil {
				all.Row(i)[k] = decoded[k][i]
			} else {
				all.Row(i)[k], rest = rest[0], rest[1:]
			}
		}
	}
	return all, nil
}

// truthValues returns a column of true and false, in any case, as 1 and 0, or nil if it has other words.
func truthValues(d *dataset.Data, column int) []float64 {
	cells, _ := d.Cells(column) // a fault shows when it is read as numbers
	meanings := map[string]float64{"false": 0, "true": 1, "": math.NaN()}
	var values []float64
	for _, cell := range cells {
		value, ok := meanings[strings.ToLower(cell)]
		if !ok {
			return nil
		}
		values = append(values, value)
	}
	return values
}

// listed quotes the first few names, for a message.
func listed(names []string) string {
	const shown = 12
	var quoted []string
	for _, name := range names[:min(len(names), shown)] {
		quoted = append(quoted, fmt.Sprintf("%.40q", name))
	}
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(names)-shown)
	}
	return strings.Join(quoted, ", ")
}

func (in inputs) subset(ctx context.Context, rows []int) (out inputs, err error) {
	if in.set != nil {
		out.set, err = job.Copy(ctx, in.set, rows)
		return out, err
	}
	for _, cells := range in.categories {
		out.categories = append(out.categories, points.Take(cells, rows))
	}
	out.numbers, err = job.Copy(ctx, in.numbers, rows)
	return out, err
}
