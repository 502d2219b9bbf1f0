package pipeline

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/parse"
	"github.com/mercer-go/mercer/internal/points"
)

// role is what a column is to a model. The letters are stored in model files.
type role = byte

const (
	unusedRole   role = '-'
	numberRole   role = 'n'
	categoryRole role = 'c'
	sequenceRole role = 's'
	targetRole   role = 't'
)

// layout is the shape of a training file, by which other files are understood.
type layout struct {
	format      dataset.Format
	header      bool
	names       []string
	roles       []role // for each name
	precomputed bool   // the rows are kernel values
	width       int    // the length of the vectors of a file that is not a table
	// reading holds only what other files must share: Missing, ZeroBased and the image size.
	reading dataset.ReadOptions
}

// inputs are the features of some rows as the file has them.
type inputs struct {
	numbers    *points.Dense // a table's numeric features, NaN where missing
	categories [][]string    // its others, by column, "" where missing
	set        points.Set    // in place of those two, points that need no encoding
}

func isFeature(r role) bool { return r != unusedRole && r != targetRole }

// target returns the name of the target column, or "".
func (l *layout) target() string {
	if j := slices.Index(l.roles, targetRole); j >= 0 {
		return l.names[j]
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

// readOptions returns o with what the training file settled.
func (l *layout) readOptions(o dataset.ReadOptions) dataset.ReadOptions {
	o.Missing, o.Text = slices.Concat(o.Missing, l.reading.Missing), slices.Clone(o.Text)
	if o.ZeroBased == dataset.Detect {
		o.ZeroBased = l.reading.ZeroBased
	}
	if o.ImageWidth == 0 && o.ImageHeight == 0 {
		o.ImageWidth, o.ImageHeight = l.reading.ImageWidth, l.reading.ImageHeight
	}
	if o.Header == dataset.Detect && l.format == dataset.Table && !l.showsHeader() {
		if o.Header = dataset.No; l.header {
			o.Header = dataset.Yes
		}
	}
	target := slices.Index(l.roles, targetRole)
	for _, j := range l.having(func(r role) bool { return r != numberRole && r != unusedRole }) {
		name := l.names[j]
		if !l.header && 0 <= target && target < j {
			name = strconv.Itoa(j - len(l.names)) // counted from the end, as the target may be absent
		}
		o.Text = append(o.Text, name)
	}
	return o
}

// showsHeader reports whether the features alone tell a header from a row, by a
// word above numbers. If not, other files are taken to be as the training file was.
func (l *layout) showsHeader() bool {
	return slices.ContainsFunc(l.having(func(r role) bool { return r == numberRole }), func(j int) bool {
		_, isNumber := parse.NumberCell(l.names[j], l.reading.Missing)
		return !l.header || !isNumber
	})
}

// extract returns the features of d, and its target column or −1.
func (l *layout) extract(d *dataset.Data) (in inputs, target int, err error) {
	switch {
	case d.Format == dataset.Table && l.format != dataset.GraphFolder:
		table, err := l.asTable(d)
		if err != nil {
			return in, 0, err
		}
		in, target, err = table.extractTable(d)
		if sequences, ok := in.set.(points.Strings); ok && l.format == dataset.FASTA {
			for i, s := range sequences {
				sequences[i] = strings.ToUpper(s) // as training saw them
			}
		}
		return in, target, err
	case d.Format != l.format && (d.Format != dataset.FASTA || !l.takesStrings()):
		return in, 0, fmt.Errorf("%s: the model was fitted to %s, and this is %s", d.Where(0), formatNames[l.format], formatNames[d.Format])
	}
	x := d.Points
	if l.precomputed {
		if x, err = d.Precomputed(nil); err != nil {
			return in, 0, err
		}
	}
	valid, err := points.From(x)
	return inputs{set: valid.Set}, 0, err
}

var formatNames = map[dataset.Format]string{
	dataset.Table: "a table", dataset.LIBSVM: "a LIBSVM file", dataset.FASTA: "a FASTA file",
	dataset.GraphFolder: "a folder of graphs", dataset.ImageFolder: "a folder of images",
}

// asTable returns the layout that the training file would have had as a table like d.
func (l *layout) asTable(d *dataset.Data) (*layout, error) {
	switch n := len(d.Names()); {
	case l.format == dataset.Table:
		return l, nil
	case l.format == dataset.FASTA:
		return &layout{header: true, names: []string{sequenceName, "label"}, roles: []role{sequenceRole, targetRole}}, nil
	case n != l.width && n-1 != l.width:
		return nil, fmt.Errorf("%s: there are %d columns, and the model takes %d features, which a target may follow", d.Where(0), n, l.width)
	}
	roles := append(slices.Repeat([]role{numberRole}, l.width), targetRole)
	return &layout{names: make([]string, len(roles)), roles: roles, precomputed: l.precomputed}, nil
}

// sequenceName stands for the strings of a FASTA file in a table or a record.
const sequenceName = "sequence"

func (l *layout) extractTable(d *dataset.Data) (in inputs, target int, err error) {
	place, err := l.match(d)
	if err != nil {
		return in, 0, err
	}
	target = -1
	if j := slices.Index(l.roles, targetRole); j >= 0 {
		target = place[j]
	}
	var numeric []int
	for j, r := range l.roles {
		switch r {
		case numberRole:
			numeric = append(numeric, place[j])
		case categoryRole, sequenceRole:
			cells, err := d.Text(place[j])
			if err != nil || r == sequenceRole {
				return inputs{set: points.Strings(cells)}, target, err
			}
			in.categories = append(in.categories, cells)
		}
	}
	if l.precomputed {
		k, err := d.Precomputed(numeric)
		return inputs{set: k}, target, err
	}
	in.numbers = &points.Dense{Rows: d.Len()}
	if numeric != nil {
		m, err := d.Matrix(numeric)
		if err != nil {
			return in, 0, err
		}
		in.numbers = points.FromMatrix(m)
	}
	return in, target, nil
}

// match returns where in d each column of the layout is, or −1. Every feature is there.
//
// Columns go by name where both files have a header. Otherwise they go by place,
// and d has all the columns, all but the target, or only the features.
func (l *layout) match(d *dataset.Data) ([]int, error) {
	names, place := d.Names(), slices.Repeat([]int{-1}, len(l.names))
	if l.header && d.Header {
		index := indexOf(names)
		for j, name := range l.names {
			if k, ok := index[canonical(name)]; ok {
				place[j] = k
			} else if isFeature(l.roles[j]) {
				return nil, fmt.Errorf("%s: the model needs a column %q, and the header has %s: add the column, or say if that row is no header (--no-header)", d.Where(0), name, listed(names))
			}
		}
		return place, nil
	}
	features := l.having(isFeature)
	for _, columns := range [][]int{points.Range(0, len(place)), l.having(func(r role) bool { return r != targetRole }), features} {
		if len(columns) == len(names) {
			for k, j := range columns {
				place[j] = k
			}
			return place, nil
		}
	}
	return nil, fmt.Errorf("%s: there are %d columns, and the training file had %d, of which %d were features: without a header in both, columns go by place",
		d.Where(0), len(names), len(place), len(features))
}

// canonical gives one spelling to the ways in which Unicode can write an accent.
func canonical(text string) string { return norm.NFC.String(text) }

// indexOf returns the place of each name, by its canonical spelling.
func indexOf(names []string) map[string]int {
	index := make(map[string]int, len(names))
	for j, name := range names {
		index[canonical(name)] = j
	}
	return index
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

func (in inputs) subset(rows []int) inputs {
	if in.set != nil {
		return inputs{set: points.Subset(in.set, rows)}
	}
	out := inputs{numbers: points.Subset(in.numbers, rows).(*points.Dense)}
	for _, cells := range in.categories {
		out.categories = append(out.categories, points.Take(cells, rows))
	}
	return out
}
