package pipeline

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/datafile"
	"github.com/mercer-go/mercer/internal/points"
)

// A list, such as an embedding, is a column for each of its items: name[0], name[1], ….

// spellOut returns the names with that of each of d's lists replaced by those of its items.
func spellOut(d *dataset.Data, names []string) (all []string) {
	for _, name := range names {
		if columns, _ := d.Columns(name); len(columns) > 1 || len(columns) == 1 && isItem(d.Names()[columns[0]]) {
			all = append(all, points.Take(d.Names(), columns)...)
		} else {
			all = append(all, name)
		}
	}
	return all
}

func isItem(name string) bool {
	_, _, ok := datafile.Item(name)
	return ok
}

// listOf returns the places of the items of the one list among the names that has n, or nil.
func listOf(names []string, n int) []int {
	lists := slices.DeleteFunc(slices.Collect(maps.Values(datafile.Lists(names))), func(items []int) bool { return len(items) != n })
	if len(lists) != 1 {
		return nil
	}
	return lists[0]
}

// checkLists refuses a list of features that has another length in d, whose first items would otherwise match by name.
func (l *layout) checkLists(d *dataset.Data) error {
	if d.Reading.Format == dataset.Table { // whose columns only look like a list
		return nil
	}
	lists, trained := datafile.Lists(d.Names()), datafile.Lists(l.names)
	for _, name := range slices.Sorted(maps.Keys(lists)) {
		if own := trained[name]; own != nil && len(own) != len(lists[name]) && slices.ContainsFunc(points.Take(l.roles, own), isFeature) {
			return fmt.Errorf("%q has %d items in each row, and had %d in training", name, len(lists[name]), len(own))
		}
	}
	return nil
}

// placeList completes p where the features that it lacks are a list in only one of the two files, and reports whether it could.
// A list's items have no names of their own, so they go in order. A list never stands in for one of another name.
func (l *layout) placeList(p placement, names []string) bool {
	absent := slices.DeleteFunc(l.having(isFeature), func(j int) bool { return p[j] >= 0 })
	spare := slices.Clone(names) // with "" for those that p has taken
	for _, k := range p {
		if k >= 0 {
			spare[k] = ""
		}
	}
	found := listOf(spare, len(absent))
	if wanted := points.Take(l.names, absent); l.header && slices.ContainsFunc(wanted, isItem) {
		if listOf(wanted, len(wanted)) == nil || slices.ContainsFunc(spare, isItem) {
			return false
		}
		found = slices.DeleteFunc(points.Range(0, len(spare)), func(k int) bool { return spare[k] == "" })
	}
	if len(absent) < 2 || len(found) != len(absent) {
		return false
	}
	for i, j := range absent {
		p[j], spare[found[i]] = found[i], ""
	}
	if targets := l.targetColumns(); !l.header && len(targets) == 1 {
		alone := len(names) == len(found)+1
		p[targets[0]] = slices.IndexFunc(spare, func(name string) bool {
			return name != "" && (name == l.target() || datafile.IsTargetName(name) || alone && !idName.MatchString(asWords(name)))
		})
	}
	return true
}

// spreadLists returns r with the items of each of the model's lists under their own names.
func (m *Model) spreadLists(r Record) (Record, error) {
	spread := maps.Clone(r)
	for name, columns := range m.lists {
		value, ok := r[name]
		if _, isColumn := m.columns[canonical(name)]; !ok || isColumn {
			continue
		}
		delete(spread, name)
		items := reflect.ValueOf(value)
		if kind := items.Kind(); value != nil && (kind != reflect.Slice && kind != reflect.Array || items.Len() != len(columns)) {
			return nil, fmt.Errorf("%q must be a list of %d numbers", name, len(columns))
		}
		for k := range columns {
			if spread[datafile.ItemName(name, k)] = nil; value != nil {
				spread[datafile.ItemName(name, k)] = items.Index(k).Interface()
			}
		}
	}
	return spread, nil
}
