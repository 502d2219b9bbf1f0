package pipeline

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/mercer-go/mercer/dataset"
)

// A counter is a column that only numbers the rows. In a file that is or once was
// sorted by its target, it gives a fine score and a useless model.

var (
	idName = regexp.MustCompile(`(?i:^(#|i|n°|obs|observation|case|record|sample|serial|rowid|uid|rownames)$|(^|[^a-z])(id|idx|row|key)([^a-z]|$)|^(index|no|nr|num|number)\.?$)|[a-z](Id|ID)$`)
	// Times are often counts, and so are the variables of a formula.
	axisName = regexp.MustCompile(`^(?i)([a-z]\d?|.*(year|month|week|day|hour|minute|second|time|date|quarter|period|epoch|step|jahr|année|año).*|(.*[^a-z])?(yr|age|sec|min|ms)([^a-z].*)?)$`)
	numbered = regexp.MustCompile(`^(\D+)\d+$`)
)

// fewestCounted is the number of rows below which only a name shows a counter.
const fewestCounted = 10

// countsRows reports whether the n numbers of a column, of which NaN is a missing one, make it a counter.
func countsRows(name string, n int, at func(row int) float64) bool {
	var values []float64
	seen := map[float64]bool{}
	for i := range n {
		v := at(i)
		if math.IsNaN(v) {
			continue
		}
		if v != math.Trunc(v) || seen[v] {
			return false
		}
		seen[v], values = true, append(values, v)
	}
	const firstYear, lastYear = 1700, 2100
	switch n := len(values); {
	case idName.MatchString(name):
		return n > 2
	case n < fewestCounted || axisName.MatchString(name) || slices.Min(values) >= firstYear && slices.Max(values) <= lastYear:
		return false
	}
	// Measurements that fill their range so densely would have ties, with odds of about e^(ties/2) to one.
	// A design on a regular grid has none either, but steps by more than 1.
	const sortedTies, shuffledTies, sparsest = 8, 20, 0.05
	ordered := slices.IsSorted(values) || slices.IsSortedFunc(values, func(a, b float64) int { return int(math.Copysign(1, b-a)) })
	slices.Sort(values)
	count, span := float64(len(values)), values[len(values)-1]-values[0]+1
	ties, regular := count*count/span, true
	for i, v := range values[1:] {
		regular = regular && v-values[i] == values[1]-values[0]
	}
	return span == count || !regular && count/span >= sparsest && (ties >= shuffledTies || ordered && ties >= sortedTies)
}

// namesRows reports whether a column of text is a counter behind one prefix, such as S001, S002, ….
func namesRows(name string, cells []string) bool {
	spellings, counts := distinct(cells)
	if len(spellings) < len(cells)-counts[""] || len(spellings) < 3 || len(spellings) < fewestCounted && !idName.MatchString(name) {
		return false
	}
	first := numbered.FindStringSubmatch(spellings[0])
	return first != nil && !slices.ContainsFunc(spellings, func(cell string) bool {
		rest, ok := strings.CutPrefix(cell, first[1])
		return !ok || strings.Trim(rest, "0123456789") != ""
	})
}

// leaveOutCounters takes the counters from the features of a table, unless they are all
// that it has, and returns their names. in holds the features as they were.
func (l *layout) leaveOutCounters(d *dataset.Data, in inputs) (names []string) {
	var counters []int
	for k, j := range l.having(func(r role) bool { return r == numberRole }) {
		if countsRows(l.names[j], d.Len(), func(i int) float64 { return in.numbers.Row(i)[k] }) {
			counters = append(counters, j)
		}
	}
	for k, j := range l.having(func(r role) bool { return r == categoryRole }) {
		if !l.isVerbatim(j) && namesRows(l.names[j], in.categories[k]) {
			counters = append(counters, j)
		}
	}
	if len(counters) == len(l.having(isFeature)) {
		return nil
	}
	slices.Sort(counters)
	for _, j := range counters {
		l.roles[j], names = unusedRole, append(names, l.names[j])
	}
	return names
}
