package pipeline

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/datafile"
	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// readOptions returns Reading with the columns whose spelling matters kept as text.
func (r Recipe) readOptions() dataset.ReadOptions {
	o := r.Reading
	o.Text, o.Dense = slices.Clone(o.Text), o.Dense || r.Features != nil || r.Ignore != nil
	for _, name := range []string{r.Sequence, r.Groups} {
		if name != "" {
			o.Text = append(o.Text, name)
		}
	}
	switch {
	case len(r.namedTargets()) > 0 && !r.Solver.regresses():
		o.Text = append(o.Text, r.namedTargets()...)
	case r.Solver.classifies():
		o.Text = append(o.Text, "-1")
	}
	return o
}

// layout gives each column of d its role.
func (r Recipe) layout(d *dataset.Data) (*layout, error) {
	l := &layout{
		format: d.Format, header: d.Header, names: d.Names(), precomputed: lower.Uses[kernels.Precomputed](r.Kernel),
		reading: dataset.ReadOptions{
			Missing: slices.Clone(d.Reading.Missing), NotMissing: slices.Clone(r.Reading.NotMissing),
			Separator: d.Reading.Separator, Decimal: d.Reading.Decimal, RowNames: r.Reading.RowNames,
			ZeroBased: d.ZeroBased, ImageWidth: d.ImageWidth, ImageHeight: d.ImageHeight,
		},
	}
	for _, name := range r.Reading.Text {
		if columns, err := d.Columns(name); err == nil {
			l.verbatim = append(l.verbatim, columns...)
		} else if d.Format == dataset.Table {
			return nil, badSetting("text", "%w (--text)", err)
		}
	}
	if d.Format == dataset.Table {
		return l, r.assignRoles(l, d)
	}
	if r.Features != nil || r.Ignore != nil || r.Sequence != "" || len(r.namedTargets()) > 0 && !slices.Equal(r.namedTargets(), l.names) {
		if d.Reading.Format == dataset.ARFF {
			return nil, badSetting("target", "so wide a file is read as sparse vectors, whose target is %q (--target): to choose other columns, read it as a table (--dense)", l.names[0])
		}
		return nil, badSetting("target", "%s has no columns to choose from (--target, --features, --ignore, --sequence)", formatNames[d.Reading.Format])
	}
	l.roles = []role{targetRole}
	return l, nil
}

func (r Recipe) assignRoles(l *layout, d *dataset.Data) error {
	targets := r.targetsIn(d)
	if err := r.checkTargets(targets); err != nil {
		return err
	}
	l.roles = make([]role, len(l.names))
	flags := make([]string, len(l.names)) // that chose each column
	for _, use := range []struct {
		flag  string
		role  role
		names []string
		side  bool // it may be a file
	}{
		{"target", targetRole, targets, false}, {"sequence", sequenceRole, []string{r.Sequence}, false}, {"features", numberRole, spellOut(d, r.Features), false},
		{"noise-column", noiseRole, []string{r.NoiseColumn}, true},
		{"weights", unusedRole, []string{r.Weights}, true}, {"groups", unusedRole, []string{r.Groups}, true}, {"ignore", unusedRole, spellOut(d, r.Ignore), false},
	} {
		for _, name := range use.names {
			if name == "" || use.side && isSideFile(d, name) {
				continue
			}
			j, err := d.Column(name)
			if err != nil {
				return badSetting(use.flag, "%w (--%s)", err, use.flag)
			}
			if flags[j] != "" && l.roles[j] != use.role {
				return badSetting(use.flag, "column %q cannot serve both --%s and --%s", l.names[j], flags[j], use.flag)
			}
			if use.role == targetRole && len(targets) > 1 {
				if l.targetOrder = append(l.targetOrder, j); flags[j] != "" {
					return badSetting("target", "column %q is named twice (--target)", l.names[j])
				}
			}
			l.roles[j], flags[j] = use.role, use.flag
		}
	}
	free := l.having(func(r role) bool { return r == 0 })
	if len(targets) == 0 && r.Solver.supervised() {
		if len(free) == 0 || flags[len(flags)-1] == "features" {
			return badSetting("target", "the last column has another use, so name the target (--target)")
		}
		if list, k, ok := datafile.Item(l.names[free[len(free)-1]]); ok && k > 0 && d.Reading.Format != dataset.Table {
			return badSetting("target", "the last column is the list %q, which is taken for features: name the target (--target), or give it in a file of its own (--labels)", list)
		}
		l.roles[free[len(free)-1]], free = targetRole, free[:len(free)-1]
	}
	for _, j := range free {
		l.roles[j] = numberRole
		if r.Features != nil || r.Sequence != "" || j >= len(l.names)-d.Apart {
			l.roles[j] = unusedRole
		}
	}
	if !l.precomputed {
		if err := l.findDates(d); err != nil {
			return err
		}
	}
	for j := range l.roles {
		if l.roles[j] == numberRole && d.IsText(j) && !l.precomputed {
			l.roles[j] = categoryRole
		}
	}
	if !slices.ContainsFunc(l.roles, isFeature) {
		return fmt.Errorf("%s: no column is left to be a feature: if there should be more columns, name the separator (--separator)", d.Where(0))
	}
	return nil
}

// readFeatures sets p.in to the features of every row of d, and returns where the other columns are.
// Its error has the fault of every column that is used.
func (p *Problem) readFeatures(d *dataset.Data) (others otherColumns, err error) {
	r, l := p.recipe, p.layout
	named, err := p.nameColumns(d)
	if err != nil {
		return others, err
	}
	p.in, others, err = l.extract(d, nil)
	for _, leaveOut := range []func(*dataset.Data, []int) (bool, error){p.leaveOutIDs, p.leaveOutConstantText} {
		if err != nil || p.in.set != nil || r.Features != nil {
			break
		}
		if some, failure := leaveOut(d, named); failure != nil {
			return others, failure
		} else if some {
			p.in, others, err = l.extract(d, nil)
		}
	}
	faults := []error{err}
	for j, role := range l.roles {
		var err error
		if role == categoryRole {
			_, err = d.Categories(j)
		} else if role == targetRole && r.Solver.regresses() && !d.IsText(j) {
			_, err = d.Numbers(j)
		}
		faults = append(faults, err)
	}
	if err := datafile.JoinErrors(faults); err != nil {
		return others, err
	}
	for k, j := range l.having(func(r role) bool { return r == categoryRole }) {
		if err := p.blankTraining(p.in.categories[k], l.isVerbatim(j)); err != nil {
			return others, err
		}
	}
	if j := slices.Index(l.roles, sequenceRole); j >= 0 && !l.isVerbatim(j) {
		if l.upper, err = areNucleotides(p.share.Group, p.in.set.(points.Strings)); l.upper {
			p.in.set = l.sequences(p.in.set.(points.Strings), nil)
		}
	}
	p.in.dates = nil // which only new rows give back
	return others, err
}

// leaveOutConstantText takes from the features the columns with one word in every row, which say
// nothing and would only shift the default γ, unless they are all. It reports whether there were any.
func (p *Problem) leaveOutConstantText(_ *dataset.Data, named []int) (bool, error) {
	l := p.layout
	var constant []int
	for k, j := range l.having(func(r role) bool { return r == categoryRole }) {
		cells := p.in.categories[k]
		var two []string // that differ, or else the only one
		if len(cells) > 0 {
			two = []string{cells[0], cells[max(0, slices.IndexFunc(cells, func(cell string) bool { return cell != cells[0] }))]}
		}
		all, err := cluster.ConcatAny(p.share.Group, two)
		if err != nil {
			return false, err
		}
		if !l.isVerbatim(j) && len(slices.Compact(all)) == 1 {
			constant = append(constant, j)
		}
	}
	return l.leaveOut(constant, named) != nil, nil
}

// leaveOut takes the columns from the features, unless they are all of them, and returns the names of those that it took.
// It keeps those that the kernel has named.
func (l *layout) leaveOut(columns, named []int) (names []string) {
	columns = slices.DeleteFunc(columns, func(j int) bool { return slices.Contains(named, j) })
	if len(columns) == len(l.having(isFeature)) {
		return nil
	}
	for _, j := range slices.Sorted(slices.Values(columns)) {
		l.roles[j], names = unusedRole, append(names, l.names[j])
	}
	return names
}

// areNucleotides reports whether the sequences are DNA or RNA, in which small letters only mark repeats.
func areNucleotides(g *cluster.Group, sequences []string) (bool, error) {
	const fewest = 20 // letters that are not words by chance
	var bases, ambiguous, others float64
	for i := 0; i < len(sequences) && others == 0; i++ {
		for _, symbol := range sequences[i] {
			switch {
			case strings.ContainsRune("ACGTUNacgtun-", symbol):
				bases++
			case strings.ContainsRune("RYKMSWBDHVrykmswbdhv", symbol):
				ambiguous++
			default:
				others++
			}
		}
	}
	all := []float64{bases, ambiguous, others}
	err := g.Sum(all)
	return all[0] >= max(fewest, 20*all[1]) && all[2] == 0, err
}
