package pipeline

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
)

// readOptions returns Reading with the columns whose spelling matters kept as text.
func (r Recipe) readOptions() dataset.ReadOptions {
	o := r.Reading
	o.Text = slices.Clone(o.Text)
	for _, name := range []string{r.Sequence, r.Groups} {
		if name != "" {
			o.Text = append(o.Text, name)
		}
	}
	switch {
	case r.Target != "" && !r.Solver.regresses():
		o.Text = append(o.Text, r.Target)
	case r.Solver.classifies():
		o.Text = append(o.Text, "-1")
	}
	return o
}

// layout gives each column of d its role.
func (r Recipe) layout(d *dataset.Data) (*layout, error) {
	l := &layout{
		format: d.Format, header: d.Header, names: d.Names(), precomputed: uses[kernels.Precomputed](r.Kernel),
		reading: dataset.ReadOptions{Missing: slices.Clone(r.Reading.Missing), ZeroBased: d.ZeroBased, ImageWidth: d.ImageWidth, ImageHeight: d.ImageHeight},
	}
	if d.Format == dataset.Table {
		return l, r.assignRoles(l, d)
	}
	if r.Features != nil || r.Ignore != nil || r.Sequence != "" || r.Target != "" && r.Target != l.names[0] {
		return nil, fmt.Errorf("%s has no columns to choose from (--target, --features, --ignore, --sequence)", formatNames[d.Format])
	}
	l.roles = []role{targetRole}
	return l, nil
}

func (r Recipe) assignRoles(l *layout, d *dataset.Data) error {
	for _, name := range r.Reading.Text {
		if _, err := d.Column(name); err != nil {
			return fmt.Errorf("%w (--text)", err)
		}
	}
	l.roles = make([]role, len(l.names))
	flags := make([]string, len(l.names)) // that chose each column
	for _, use := range []struct {
		flag  string
		role  role
		names []string
	}{
		{"target", targetRole, []string{r.Target}}, {"sequence", sequenceRole, []string{r.Sequence}}, {"features", numberRole, r.Features},
		{"weights", unusedRole, []string{r.Weights}}, {"groups", unusedRole, []string{r.Groups}}, {"ignore", unusedRole, r.Ignore},
	} {
		for _, name := range use.names {
			if name == "" {
				continue
			}
			j, err := d.Column(name)
			if err != nil {
				return fmt.Errorf("%w (--%s)", err, use.flag)
			}
			if flags[j] != "" && l.roles[j] != use.role {
				return fmt.Errorf("column %q cannot serve both --%s and --%s", l.names[j], flags[j], use.flag)
			}
			l.roles[j], flags[j] = use.role, use.flag
		}
	}
	free := l.having(func(r role) bool { return r == 0 })
	if r.Target == "" && r.Solver.supervised() {
		if len(free) == 0 || flags[len(flags)-1] == "features" {
			return errors.New("the last column has another use, so name the target (--target)")
		}
		l.roles[free[len(free)-1]], free = targetRole, free[:len(free)-1]
	}
	for _, j := range free {
		l.roles[j] = numberRole
		if r.Features != nil || r.Sequence != "" {
			l.roles[j] = unusedRole
		}
	}
	for j := range l.roles {
		if l.roles[j] == numberRole && d.IsText(j) && !l.precomputed {
			if _, err := d.Categories(j); err != nil {
				return err
			}
			l.roles[j] = categoryRole
		}
	}
	if !slices.ContainsFunc(l.roles, isFeature) {
		return fmt.Errorf("%s: no column is left to be a feature: if there should be more columns, name the separator (--separator)", d.Where(0))
	}
	return nil
}
