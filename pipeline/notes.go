package pipeline

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
)

// describe writes the notes.
func (p *Problem) describe(d *dataset.Data) {
	note := func(format string, args ...any) { p.notes = append(p.notes, fmt.Sprintf(format, args...)) }
	l := p.layout
	if p.in.set == nil {
		note("read %s and %s from a table", counted(d.Len(), "row"), counted(len(l.having(isFeature)), "feature"))
	} else if _, width := p.in.set.Dims(); width > 0 {
		note("read %s of %s from %s", counted(d.Len(), "row"), counted(width, "value"), formatNames[l.format])
	} else {
		note("read %d %s from %s", d.Len(), points.Describe(p.in.set), formatNames[l.format])
	}
	p.notes = append(p.notes, d.Notes...)
	if idle := idleFlags(p.recipe.Reading, l.format); idle != nil {
		note("of no effect on %s: %s", formatNames[l.format], strings.Join(idle, ", "))
	}
	if p.labels != nil {
		note("the target is %q, with %d classes: %s", l.target(), len(p.classes.words), listed(p.classes.words))
		p.describeLoneClasses(d, note)
	} else if p.targets != nil {
		note("the target is %q, from %v to %v", l.target(), slices.Min(p.targets), slices.Max(p.targets))
	}
	if dropped := d.Len() - len(p.rows); dropped > 0 {
		note("dropped %s without a target", counted(dropped, "row"))
	}
	if unused := points.Take(l.names, l.having(func(r role) bool { return r == unusedRole })); len(unused) > 0 {
		note("not features: %s", listed(unused))
	}
	p.describeFeatures(note)
	p.describeCounter(note)
	p.notes = append(p.notes, describeStrings(p.in, func(i int) string { return d.Where(p.rows[i]) })...)
}

// describeStrings points out strings that are likely to match nothing.
func describeStrings(in inputs, where func(row int) string) (notes []string) {
	all, _ := in.set.(points.Strings)
	if i := slices.Index(all, ""); i >= 0 {
		notes = append(notes, where(i)+": the sequence is missing, and counts as an empty one")
	}
	const shortest = 12 // letters that are not a word by chance
	if i := slices.IndexFunc(all, func(s string) bool {
		return len(s) >= shortest && strings.Trim(s, "ACGTUNacgtun") == "" && strings.ToUpper(s) != s
	}); i >= 0 {
		notes = append(notes, where(i)+": the sequence has small letters, which in a table differ from capitals: use one case in every file")
	}
	return notes
}

// idleFlags returns the options that are set in o and concern another format.
func idleFlags(o dataset.ReadOptions, format dataset.Format) (flags []string) {
	add := func(flag string, set bool, concerns dataset.Format) {
		if set && format != concerns {
			flags = append(flags, flag)
		}
	}
	add("--separator", o.Separator != 0, dataset.Table)
	add("--decimal", o.Decimal != 0, dataset.Table)
	add("--header", o.Header == dataset.Yes, dataset.Table)
	add("--row-names", o.RowNames, dataset.Table)
	add("--na", len(o.Missing) > 0, dataset.Table)
	add("--text", len(o.Text) > 0, dataset.Table)
	add("--zero-based", o.ZeroBased == dataset.Yes, dataset.LIBSVM)
	add("--image-size", o.ImageWidth != 0, dataset.ImageFolder)
	add("--labels", o.Labels != "", dataset.FASTA)
	return flags
}

// describeCounter points out a feature that only numbers the rows. In a file
// sorted by its target, that gives a fine score and a useless model.
func (p *Problem) describeCounter(note func(format string, args ...any)) {
	const fewest = 10 // rows
	l := p.layout
	if p.in.set != nil || len(p.rows) < fewest || len(l.having(isFeature)) < 2 || p.recipe.Features != nil {
		return
	}
	for k, j := range l.having(func(r role) bool { return r == numberRole }) {
		first, i := p.in.numbers.Row(0)[k]-float64(p.rows[0]), 1
		for i < len(p.rows) && p.in.numbers.Row(i)[k] == first+float64(p.rows[i]) {
			i++
		}
		if i == len(p.rows) {
			note("column %q counts the rows, and is used as a feature: if it is an identifier, leave it out (--ignore)", l.names[j])
		}
	}
}

// describeLoneClasses points out a class of one row among larger ones, as a slip
// of the pen or a row of totals makes.
func (p *Problem) describeLoneClasses(d *dataset.Data, note func(format string, args ...any)) {
	const usual = 5 // rows to a class, below which a lone one is no surprise
	sizes := map[int]int{}
	for _, label := range p.labels {
		sizes[label]++
	}
	codes, _ := p.classes.codes()
	for i, label := range p.labels {
		if sizes[label] == 1 && len(p.labels) >= usual*len(codes) {
			note("%s: this is the only row of class %.40q: check that it is meant as one", d.Where(p.rows[i]), p.classes.words[slices.Index(codes, label)])
		}
	}
}

func (p *Problem) describeFeatures(note func(format string, args ...any)) {
	var encoded, filled []string
	number, columns, cells := 0, p.in.categories, 0
	for _, f := range learnFeatures(p.layout, p.in, p.weightsOf(nil)) {
		missing := 0
		for i := range p.rows {
			if f.categorical() && columns[0][i] == "" || !f.categorical() && math.IsNaN(p.in.numbers.Row(i)[number]) {
				missing++
			}
		}
		if f.categorical() {
			encoded, columns = append(encoded, fmt.Sprintf("%q (%d)", f.name, f.width())), columns[1:]
		} else {
			number++
		}
		if cells += missing; missing > 0 {
			filled = append(filled, fmt.Sprintf("%q (%d)", f.name, missing))
		}
	}
	if encoded != nil {
		note("one-hot encoded the categories of %s", strings.Join(encoded, ", "))
	}
	if filled != nil {
		note("filled %s with the column's mean or commonest category: %s", counted(cells, "missing value"), strings.Join(filled, ", "))
	}
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
