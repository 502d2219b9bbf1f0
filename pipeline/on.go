package pipeline

import (
	"slices"
	"strconv"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// A user gives a kernels.On the columns of a file, and a solver needs it to have encoded features. Which
// those are depends on the categories that a fold trains on, so a problem keeps names and each encoder numbers them.

// nameColumns rewrites the recipe's kernel with the columns of each On by their exact names,
// and returns those columns. A format without columns keeps its numbers.
func (p *Problem) nameColumns(d *dataset.Data) (named []int, err error) {
	l := p.layout
	if !lower.Uses[kernels.On](p.recipe.Kernel) {
		return nil, nil
	}
	if l.takesStrings() || l.precomputed || l.format == dataset.GraphFolder {
		return nil, badSetting("kernel", "on(…) chooses among the features of vectors, and the rows are strings, graphs or kernel values (--kernel)")
	}
	p.recipe.Kernel, err = lower.MapOn(p.recipe.Kernel, func(on kernels.On) (kernels.On, error) {
		if l.format != dataset.Table {
			return on, checkFeatureNumbers(on, d)
		}
		on, columns, err := l.nameOn(d, on, nil)
		named = append(named, columns...)
		return on, err
	})
	return named, err
}

func checkFeatureNumbers(on kernels.On, d *dataset.Data) error {
	switch _, width := d.Points.Dims(); {
	case len(on.Names) > 0:
		return badSetting("kernel", "on(…) names %.40q, and the features of %s have no names: number them from 1 to %d (--kernel)", on.Names[0], formatNames[d.Reading.Format], width)
	case slices.Max(on.Columns) >= width:
		return badSetting("kernel", "on(…) takes feature %d, and the features are numbered from 1 to %d (--kernel)", slices.Max(on.Columns)+1, width)
	}
	return nil
}

// nameOn is nameColumns for one On of a table. outer has the columns of the On around it, within which its numbers count, or is nil.
func (l *layout) nameOn(d *dataset.Data, on kernels.On, outer []int) (_ kernels.On, columns []int, err error) {
	allowed, given := outer, on.Names
	if outer == nil {
		allowed = l.having(isFeature)
	}
	for _, k := range on.Columns {
		switch {
		case outer == nil:
			given = append(given, strconv.Itoa(k+1))
		case k < len(outer):
			given = append(given, l.names[outer[k]])
		default:
			return on, nil, badSetting("kernel", "an inner on(…) takes column %d, and counts within those around it (--kernel): %s", k+1, listed(points.Take(l.names, outer)))
		}
	}
	for _, name := range spellOut(d, given) {
		j, err := d.Column(name)
		var fault string
		switch {
		case err != nil:
			fault = "is not a column"
		case l.roles[j] == targetRole:
			fault = "is the target"
		case !isFeature(l.roles[j]):
			fault = "is ignored or has another use"
		case !slices.Contains(allowed, j):
			fault = "is not among the columns of the on(…) around it"
		case slices.Contains(columns, j):
			fault = "is a column that it already has"
		default:
			columns = append(columns, j)
			continue
		}
		return on, nil, badSetting("kernel", "on(…) takes %.40q, which %s (--kernel): the features are %s", name, fault, listed(points.Take(l.names, allowed)))
	}
	on.Columns, on.Names = nil, points.Take(l.names, columns)
	on.Kernel, err = lower.MapOn(on.Kernel, func(inner kernels.On) (kernels.On, error) {
		inner, _, err := l.nameOn(d, inner, columns)
		return inner, err
	})
	return on, columns, err
}

// owners returns the name of the feature that each encoded one comes from, or nil if the points are not a table's.
func (e *encoder) owners() (names []string) {
	for _, f := range e.features {
		names = append(names, slices.Repeat([]string{f.name}, f.width())...)
	}
	return names
}

// numberColumns returns k with the names in each On replaced by the places where owners has them.
func numberColumns(k kernels.Kernel, owners []string) (kernels.Kernel, error) {
	if owners == nil || !lower.Uses[kernels.On](k) {
		return k, nil
	}
	return lower.MapOn(k, func(on kernels.On) (_ kernels.On, err error) {
		for _, name := range on.Names {
			for j := slices.Index(owners, name); j < len(owners) && owners[j] == name; j++ {
				on.Columns = append(on.Columns, j)
			}
		}
		on.Names = nil
		on.Kernel, err = numberColumns(on.Kernel, points.Take(owners, on.Columns))
		return on, err
	})
}

// withNames undoes numberColumns. It leaves as it is a kernel that does not suit the owners.
func withNames(k kernels.Kernel, owners []string) kernels.Kernel {
	if owners == nil || !lower.Uses[kernels.On](k) {
		return k
	}
	named, err := lower.MapOn(k, func(on kernels.On) (kernels.On, error) {
		if _, err := kernels.Resolve(on, len(owners)); err != nil {
			return on, err
		}
		own := points.Take(owners, on.Columns)
		return kernels.On{Kernel: withNames(on.Kernel, own), Names: slices.Compact(slices.Clone(own))}, nil
	})
	if err != nil {
		return k
	}
	return named
}

// markUsed sets used[j] for each of the given features of the points that some part of k looks at.
func markUsed(k kernels.Kernel, features []int, used []bool) {
	switch k := k.(type) {
	case kernels.Constant:
	case kernels.On:
		markUsed(k.Kernel, points.Take(features, k.Columns), used)
	case kernels.Scaled:
		markUsed(k.Kernel, features, used)
	case kernels.Normalized:
		markUsed(k.Kernel, features, used)
	case kernels.Product:
		markUsed(kernels.Sum(k), features, used)
	case kernels.Sum:
		for _, part := range k {
			markUsed(part, features, used)
		}
	default:
		for _, j := range features {
			used[j] = true
		}
	}
}

// describeUnused says which features no part of the kernel looks at.
func (p *Problem) describeUnused(note func(format string, args ...any)) {
	owners := (&encoder{features: p.features}).owners()
	k, err := numberColumns(p.recipe.Kernel, owners)
	if err != nil || !lower.Uses[kernels.On](k) {
		return
	}
	const mostListed = 1 << 16 // features; a sparse file may number billions
	width := max(len(owners), p.layout.width)
	if width > mostListed {
		return
	}
	used := make([]bool, width)
	markUsed(k, points.Range(0, width), used)
	var unused []string
	for j := range used {
		if !used[j] && owners != nil {
			unused = append(unused, owners[j])
		} else if !used[j] {
			unused = append(unused, strconv.Itoa(j+1))
		}
	}
	if unused != nil {
		note("no part of the kernel uses %s", listed(slices.Compact(unused)))
	}
}
