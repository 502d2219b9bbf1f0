package pipeline

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/datafile"
	"github.com/mercer-go/mercer/internal/points"
)

// A placement says where in another table each column of a layout is, or −1. Every feature is there.
type placement []int

// match returns the one placement that fits d.
func (l *layout) match(d *dataset.Data, contradicts func(placement) bool) (placement, error) {
	fitting, err := l.placementsIn(d)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", d.Where(0), err)
	}
	if len(fitting) > 1 && contradicts != nil {
		if likely := slices.DeleteFunc(slices.Clone(fitting), contradicts); len(likely) > 0 {
			fitting = likely
		}
	}
	if len(fitting) == 1 {
		return fitting[0], nil
	}
	var readings []string
	for _, p := range fitting {
		names := slices.Repeat([]string{"row-name"}, len(d.Names()))
		for j, k := range p {
			if k >= 0 {
				names[k] = l.names[j]
			}
		}
		flag := fmt.Sprintf("--columns %.200q", strings.Join(names, ","))
		if !slices.Contains(p, 0) {
			flag = "--row-names"
		}
		readings = append(readings, flag)
	}
	return nil, fmt.Errorf("%s: without a header in both files, %d columns fit the training file in more than one way: say which (%s)",
		d.Where(0), len(d.Names()), strings.Join(readings, ", or "))
}

// placementsIn is placements for a table that may show where its target is, whatever the order of training's
// columns: it lies apart from the features, or comes first under its own name.
func (l *layout) placementsIn(d *dataset.Data) ([]placement, error) {
	if err := l.checkLists(d); err != nil {
		return nil, err
	}
	names, targets := d.Names(), l.targetColumns()
	first, end := 0, len(names)-d.Apart // of the columns that are left to be placed
	pinned := placement(slices.Repeat([]int{-1}, len(l.names)))
	if _, isNumber := wordValue(names[0]); d.Header && !l.header && names[0] == l.target() && !isNumber && end > 1 {
		pinned[targets[0]], first = 0, 1
	}
	own := indexOf(l.names)
	for k := end; k < len(names); k++ {
		if j, ok := own[canonical(names[k])]; ok {
			pinned[j] = k
		}
	}
	if last := len(names) - len(targets); last >= end && datafile.IsTargetName(names[len(names)-1]) && !slices.ContainsFunc(pinned, func(k int) bool { return k >= last }) {
		for t, j := range targets {
			pinned[j] = last + t
		}
	}
	free := slices.DeleteFunc(points.Range(0, len(pinned)), func(j int) bool { return pinned[j] >= 0 })
	rest := &layout{header: l.header, names: points.Take(l.names, free), roles: points.Take(l.roles, free), reading: l.reading}
	fitting, err := rest.placements(names[first:end], d.Header, d.Reading.RowNames)
	for i, p := range fitting {
		fitting[i] = slices.Clone(pinned)
		for j, k := range p {
			if k >= 0 {
				fitting[i][free[j]] = first + k
			}
		}
	}
	return fitting, err
}

// placements returns the ways to find the features among the columns of a table, from which row names may have been dropped.
//
// Columns go by name where both files have names. Otherwise they go by place, and the
// table has the training file's columns or only those that were used, with or without the target.
func (l *layout) placements(names []string, header, rowNames bool) ([]placement, error) {
	if header && (l.header || !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(l.names, name) })) {
		p, absent := l.byName(names)
		if absent != "" && !l.placeList(p, names) {
			return nil, fmt.Errorf("the model needs a column %q, and the header has %s: add the column, or say if that row is no header (--no-header)", absent, listed(names))
		}
		return []placement{p}, nil
	}
	if p := placement(slices.Repeat([]int{-1}, len(l.names))); header && l.placeList(p, names) {
		return []placement{p}, nil
	}
	// Placements differ only if they give other answers, which the noise has a part in.
	features, inputs := l.having(isFeature), l.having(func(r role) bool { return isFeature(r) || r == noiseRole })
	var fitting []placement
	try := func(first int, columns []int) {
		if first+len(columns) != len(names) {
			return
		}
		p := placement(slices.Repeat([]int{-1}, len(l.names)))
		for k, j := range columns {
			p[j] = first + k
		}
		if !slices.ContainsFunc(fitting, func(q placement) bool { return slices.Equal(points.Take(p, inputs), points.Take(q, inputs)) }) {
			fitting = append(fitting, p)
		}
	}
	all, untargeted := points.Range(0, len(l.names)), l.having(func(r role) bool { return r != targetRole })
	used, noiseless := l.having(func(r role) bool { return r != unusedRole }), l.having(func(r role) bool { return isFeature(r) || r == targetRole })
	for _, columns := range [][]int{all, untargeted, features, used, inputs, noiseless} {
		try(0, columns)
	}
	if l.reading.RowNames && !rowNames {
		try(1, all)
		try(1, untargeted)
	}
	if fitting == nil {
		return nil, fmt.Errorf("there are %d columns, and the training file had %d, of which %d were features: without a header in both, columns go by place unless they are named (--columns)",
			len(names), len(l.names), len(features))
	}
	return fitting, nil
}

// byName returns the placement among the names, and the first feature that is absent, if any is.
// A name that is not there as it was spelt matches one that differs only in case or spacing.
func (l *layout) byName(names []string) (p placement, absent string) {
	loosely := func(name string) string { return folded(strings.ReplaceAll(name, "_", " ")) }
	exact, own := indexOf(names), indexOf(l.names)
	loose := uniqueIndex(names, func(name string) string {
		if _, taken := own[canonical(name)]; taken {
			return ""
		}
		return loosely(name)
	})
	for j, name := range l.names {
		k, ok := exact[canonical(name)]
		if !ok {
			key := loosely(name)
			if k, ok = loose[key]; ok {
				delete(loose, key)
			} else if k = -1; isFeature(l.roles[j]) && absent == "" {
				absent = name
			}
		}
		p = append(p, k)
	}
	return p, absent
}

// contradicts reports whether p finds words where training had numbers, numbers
// where it had words, anything else where it had dates, or a column that lies wholly far from a feature's range.
func (m *Model) contradicts(d *dataset.Data, p placement) bool {
	const far = 10 // widths of the range
	numbersOf := func(j int) []float64 {
		numbers, _ := d.Numbers(p[j])
		return slices.DeleteFunc(numbers, math.IsNaN)
	}
	for _, f := range m.encoder.features {
		j := m.columns[canonical(f.name)]
		if f.date {
			if _, err := m.layout.readDates(d, j, p[j], true); err != nil {
				return true
			}
			continue
		}
		numbers := numbersOf(j)
		isNear := func(v float64) bool { return max(f.low-v, v-f.high) <= far*(f.high-f.low) }
		if f.categories.isWordy() && len(numbers) > 0 ||
			!f.categorical() && len(numbers) > 0 && f.low < f.high && !slices.ContainsFunc(numbers, isNear) {
			return true
		}
	}
	for j, r := range m.layout.roles {
		if r == numberRole && d.IsText(p[j]) || r == targetRole && p[j] >= 0 && m.classes.isWordy() && len(numbersOf(j)) > 0 {
			return true
		}
	}
	return false
}
