package pipeline

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/datafile"
	"github.com/mercer-go/mercer/internal/points"
)

// ReadOptions returns o with what the training file settled, such as the decimal mark
// and the spellings of a missing value. Read the data for [Model.PredictData] with them.
func (m *Model) ReadOptions(o dataset.ReadOptions) dataset.ReadOptions {
	l, trained := m.layout, m.layout.reading
	o.Missing, o.NotMissing = slices.Concat(o.Missing, trained.Missing), slices.Concat(o.NotMissing, trained.NotMissing)
	o.Precedent = &dataset.Precedent{Separator: trained.Separator, Decimal: trained.Decimal, Header: m.judgeHeader, IsValue: m.isValue, Text: m.textColumns}
	if l.format == dataset.Table {
		o.Precedent.Width, o.Dense = len(l.having(isFeature)), true
	} else if o.ZeroBased == dataset.Detect {
		if o.ZeroBased = trained.ZeroBased; !l.precomputed {
			o.Precedent.Width = l.width
		}
	}
	if o.ImageWidth == 0 && o.ImageHeight == 0 {
		o.ImageWidth, o.ImageHeight = trained.ImageWidth, trained.ImageHeight
	}
	return o
}

// textColumns returns the columns of a new table that may hold categories, classes, dates or sequences.
func (m *Model) textColumns(names []string, header, rowNames bool) (columns []int) {
	l, err := m.layout.asTable(names)
	if err != nil {
		return nil // PredictData will say why
	}
	fitting, _ := l.placements(names, header, rowNames)
	for _, p := range fitting {
		for j, r := range l.roles {
			if p[j] >= 0 && r != numberRole && r != noiseRole && r != unusedRole {
				columns = append(columns, p[j])
			}
		}
	}
	return columns
}

func (m *Model) isValue(cell string) bool { return m.classes.find(cell) >= 0 || m.isCategory(cell) }

func (m *Model) isCategory(cell string) bool {
	return cell != "" && slices.ContainsFunc(m.encoder.features, func(f feature) bool { return f.categories.find(cell) >= 0 })
}

var sequenceHeading = regexp.MustCompile(`^(?i)(seq|sequences?|strings?|texts?|dna|rna|protein|peptide|sentence|message|review|comment|description)$`)

// judgeHeader says whether the first row of a new table is a header, given what the reader made of it.
func (m *Model) judgeHeader(first []string, header, ambiguous bool) (isHeader, isAmbiguous bool) {
	l, features := m.layout, m.encoder.features
	if _, absent := l.byName(first); l.format == dataset.Table && l.header && absent == "" {
		return true, false
	}
	// The reader knows a header best by a word above numbers, which takes a numeric feature whose name is no number.
	readerCanTell := slices.ContainsFunc(features, func(f feature) bool {
		_, isNumber := wordValue(f.name)
		return !f.categorical() && !f.date && (!l.header || !isNumber)
	})
	isCategory := func(cell string) bool {
		_, isNumber := wordValue(cell)
		return (!isNumber || !readerCanTell) && m.isCategory(cell)
	}
	switch {
	case slices.ContainsFunc(first, isCategory), slices.ContainsFunc(first, l.isDateCell):
		return false, false
	case readerCanTell || l.format != dataset.Table && l.format != dataset.FASTA:
		return header, ambiguous
	case l.format == dataset.Table && l.header && !slices.ContainsFunc(features, func(f feature) bool { return f.categorical() }):
		return true, false // so that the error names the columns that the header lacks
	case l.precomputed:
		return header, ambiguous
	case !l.takesStrings():
		return false, true
	case slices.ContainsFunc(first, sequenceHeading.MatchString):
		return true, false
	}
	return false, header
}

// refuseCodes refuses a number that looks like a code for a missing value, beside the training data
// and the other rows. counts says which codes to look for.
func (m *Model) refuseCodes(in inputs, notMissing []float64, counts func(code float64) bool, where func(row int) string) error {
	if in.set != nil || m.encoder.features == nil {
		return nil
	}
	numeric := slices.DeleteFunc(slices.Clone(m.encoder.features), func(f feature) bool { return f.categorical() })
	spans := make([]datafile.Span, len(numeric))
	for k, f := range numeric {
		spans[k].Low, spans[k].High = f.low, f.high
	}
	for i := range in.numbers.Rows {
		for k, v := range in.numbers.Row(i) {
			spans[k].Add(i, v)
		}
	}
	var faults []error
	for k, f := range numeric {
		for _, c := range spans[k].Codes(m.rows, notMissing) {
			if !f.date && counts(c.Value) && !datafile.IsWidelyInRange(c.Value, spans) {
				faults = append(faults, spans[k].CodeError(c, where(c.Row), fmt.Sprintf("column %q", f.name)))
				break
			}
		}
	}
	return datafile.JoinErrors(faults)
}

// checkNodeLabels refuses graphs that lack the node labels that training had, or have some where it had none.
func (m *Model) checkNodeLabels(d *dataset.Data, x points.Set) error {
	labelled := func(x dataset.Points) bool {
		graphs, _ := x.(points.Graphs)
		return slices.ContainsFunc(graphs, func(g points.Graph) bool {
			return slices.ContainsFunc(g.Labels, func(label int) bool { return label != 0 })
		})
	}
	if d.Format != dataset.GraphFolder {
		return nil
	}
	switch trained := m.fitted.(interface{ SupportVectors() dataset.Points }).SupportVectors(); {
	case labelled(trained) && !d.NodeLabels:
		return fmt.Errorf("%s: the training graphs had node labels, and these have none: add NAME_node_labels.txt", d.Where(0))
	case !labelled(trained) && labelled(x):
		return fmt.Errorf("%s: these graphs have node labels, and the training graphs had none: move NAME_node_labels.txt away, or fit again with labels", d.Where(0))
	}
	return nil
}
