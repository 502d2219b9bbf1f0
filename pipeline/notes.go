package pipeline

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/points"
)

// describe writes the notes, which are those of all the ranks' rows. If one of its collective calls fails, so does the job.
func (p *Problem) describe(d *dataset.Data) {
	note := func(format string, args ...any) { p.notes = append(p.notes, fmt.Sprintf(format, args...)) }
	_, rows, _ := d.Place()
	l, earlier, format := p.layout, p.notes, formatNames[d.Reading.Format]
	if p.notes = nil; p.in.set == nil {
		note("read %s and %s from %s", counted(rows, "row"), counted(len(l.having(isFeature)), "feature"), format)
	} else if _, width := p.in.set.Dims(); width > 0 {
		note("read %s of %s from %s", counted(rows, "row"), counted(width, "value"), format)
	} else {
		note("read %d %s from %s", rows, points.Describe(p.in.set), format)
	}
	p.notes = append(p.notes, d.Notes...)
	if idle := idleFlags(p.recipe.Reading, d); idle != nil {
		note("of no effect on %s: %s", format, strings.Join(idle, ", "))
	}
	if d.Reading.Format == dataset.NPY && !d.Header && d.Apart == 0 && p.recipe.Solver.supervised() && len(p.recipe.namedTargets()) == 0 {
		note("the array's last column is taken for the target: if the targets are in another file, name it (--labels)")
	}
	if p.labels != nil {
		note("the target is %q, with %d classes: %s", l.target(), len(p.classes.words), listed(p.classes.words))
		p.notes = append(p.notes, p.everyNote(p.describeLoneClasses(d))...)
	} else if p.targets != nil {
		p.describeTargets(note)
	}
	if p.recipe.LogTarget {
		note("fitting the target's logarithm: answers and scores are in its own units, and settings such as the noise are in the logarithm's")
	}
	if p.noise != nil {
		low, high := p.extremes(p.noise)
		note("each row has a noise variance of its own, from %v to %v", low, high)
	}
	if dropped := rows - p.share.Len; dropped > 0 && l.several() != nil {
		note("dropped %s in which some target is missing", counted(dropped, "row"))
	} else if dropped > 0 {
		note("dropped %s without a target", counted(dropped, "row"))
	}
	p.notes = append(p.notes, earlier...)
	if empty := len(slices.DeleteFunc(slices.Clone(p.rows), func(i int) bool { return !d.IsEmpty(i) })); empty > 0 {
		note("gave no weight to %s with nothing in any cell", counted(empty, "row"))
	}
	if p.idColumns != nil {
		note("left out %s, which only numbers the rows: to use it, name it with the other features (--features)", listed(p.idColumns))
	}
	if unused := points.Take(l.names, l.having(func(r role) bool { return r == unusedRole })); len(unused) > 0 {
		note("not features: %s", listed(unused))
	}
	p.describeFeatures(note)
	p.describeUnused(note)
	if first := cmp.Or(p.everyNote(describeStrings(p.in, func(i int) string { return d.Where(p.rows[i]) }))...); first != "" {
		note("%s", first)
	}
}

func (p *Problem) describeTargets(note func(format string, args ...any)) {
	names := p.layout.several()
	if names == nil {
		low, high := p.extremes(p.targets)
		note("the target is %q, from %v to %v", p.layout.target(), low, high)
		return
	}
	for t, y := range p.allTargets() {
		low, high := p.extremes(y)
		note("target %d is %q, from %v to %v", t+1, names[t], low, high)
	}
	if p.centres() {
		note("each target is divided by its spread for the fit, so that one kernel and noise suit them all")
	}
}

// describeStrings points out a sequence that is missing.
func describeStrings(in inputs, where func(row int) string) []string {
	all, _ := in.set.(points.Strings)
	if i := slices.Index(all, ""); i >= 0 {
		return []string{where(i) + ": the sequence is missing, and counts as an empty one"}
	}
	return nil
}

// idleFlags returns the options that are set in o and concern another format than d's.
func idleFlags(o dataset.ReadOptions, d *dataset.Data) (flags []string) {
	add := func(flag string, set, concerns bool) {
		if set && !concerns {
			flags = append(flags, flag)
		}
	}
	format := d.Reading.Format
	isBinary := format == dataset.NPY || format == dataset.NPZ || format == dataset.Parquet
	add("--separator", o.Separator != 0, format == dataset.Table)
	add("--decimal", o.Decimal != 0, format == dataset.Table)
	add("--header", o.Header == dataset.Yes, d.Header)
	add("--row-names", o.RowNames, d.Format == dataset.Table)
	add("--columns", o.Columns != nil, d.Format == dataset.Table)
	add("--date-format", o.DateFormat != "", d.Format == dataset.Table)
	add("--comments", o.Comments != dataset.Detect, format == dataset.Table)
	add("--skip", o.Skip > 0, !isBinary)
	add("--footer", o.Footer != nil && *o.Footer > 0, !isBinary)
	add("--zero-based", o.ZeroBased == dataset.Yes, format == dataset.LIBSVM)
	add("--image-size", o.ImageWidth != 0, format == dataset.ImageFolder)
	add("--labels", o.Labels != "", isBinary || format == dataset.FASTA)
	add("--dense", o.Dense, format == dataset.ARFF)
	add("--arrays", o.Arrays != nil, format == dataset.NPZ)
	return flags
}

// respellings says that two spellings among the cells were taken for one word, if any were.
func respellings(column string, spellings []string, v vocabulary) []string {
	for _, spelling := range spellings {
		if _, isNumber := wordValue(spelling); !isNumber && !v.has(spelling) && v.find(spelling) >= 0 {
			return []string{fmt.Sprintf("spellings such as %.40q and %.40q in column %q count as one: --text keeps them apart", v.words[v.find(spelling)], spelling, column)}
		}
	}
	return nil
}

// describeLoneClasses points out a class of one row among larger ones, as a slip
// of the pen or a row of totals makes.
func (p *Problem) describeLoneClasses(d *dataset.Data) (notes []string) {
	const usual = 5 // rows to a class, below which a lone one is no surprise
	sizes := map[int]int{}
	tallies, _ := cluster.Gather(p.share.Group, points.Tally(p.labels))
	for _, tally := range tallies {
		for label, n := range tally {
			sizes[label] += n
		}
	}
	codes, _ := p.classes.codes()
	for i, label := range p.labels {
		if sizes[label] == 1 && p.share.Len >= usual*len(codes) {
			notes = append(notes, fmt.Sprintf("%s: this is the only row of class %.40q: check that it is meant as one", d.Where(p.rows[i]), p.classes.words[slices.Index(codes, label)]))
		}
	}
	return notes
}

func (p *Problem) describeFeatures(note func(format string, args ...any)) {
	if p.in.set != nil {
		return
	}
	p.describeDates(note)
	gaps, compact := make([]float64, p.in.numbers.Cols), p.compactDates()
	for i := range p.rows {
		for j, v := range p.in.numbers.Row(i) {
			if math.IsNaN(v) {
				gaps[j]++
			}
		}
	}
	_ = p.share.Sum(gaps)
	var encoded, filled []string
	number, columns, cells := 0, p.in.categories, 0
	for _, f := range p.features {
		if f.categorical() {
			census, _ := p.share.Census(columns[0])
			p.notes = append(p.notes, respellings(f.name, census.Spellings, f.categories)...)
			count := fmt.Sprint(f.width())
			if f.categories.has("") {
				count += ", one of them for missing cells"
			}
			encoded, columns = append(encoded, fmt.Sprintf("%q (%s)", f.name, count)), columns[1:]
			continue
		}
		if !f.date && compact[number] {
			note("%q is read as numbers, and looks like dates: if it is, give --date-format %%Y%%m%%d", f.name)
		}
		missing := int(gaps[number])
		if number, cells = number+1, cells+missing; missing > 0 {
			filled = append(filled, fmt.Sprintf("%q (%d)", f.name, missing))
		}
	}
	if encoded != nil {
		note("one-hot encoded the categories of %s", strings.Join(encoded, ", "))
	}
	if filled != nil {
		note("filled %s with the column's mean: %s", counted(cells, "missing value"), strings.Join(filled, ", "))
	}
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
