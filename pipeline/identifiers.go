package pipeline

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
)

// An ID column only numbers the rows. In a file that is or once was
// sorted by its target, it gives a fine score and a useless model.

// Names are matched as lower-case words, so that patientID, patient_id and "Patient Id" are alike.
var (
	wordStart = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
	// idName says that a column is an ID, and idHint that it may well be.
	idName = regexp.MustCompile(`^(#|n°|index|row|rownames|rowid|uid|key|(row )?(no|nr|num|number))$|\b(id|idx)\b`)
	idHint = regexp.MustCompile(`(id|\b(no|nr|num|number|code|index))$|^(i|n|obs|observation|case|record|sample|serial|subject|participant|patient|customer|user|student|ticket|invoice|order)$|^index\b`)
	// Times are often counts, as are the variables of a formula and the settings of an experiment.
	timeName    = regexp.MustCompile(`\b(years?|yr|months?|weeks?|days?|hours?|minutes?|seconds?|date|quarter|season|period|epoch|step|jahr|ann[eo]e?|mois|age|sec|ms|cycle|frame|tick|lag)\b|time|année|año`)
	measureName = regexp.MustCompile(`^[a-z]\d?$|\b(temp|temperature|dose|depth|height|width|length|wavelength|size|area|distance|angle|speed|weight|mass|pressure|frequency|price|score|level)\b`)
	numbered    = regexp.MustCompile(`^(\D+)\d+$`)
)

func asWords(name string) string {
	words := strings.FieldsFunc(wordStart.ReplaceAllString(name, "$1 $2"), func(r rune) bool { return strings.ContainsRune(" _-.()[]", r) })
	return strings.ToLower(strings.Join(words, " "))
}

// fewestIDs is the number of rows below which only a name shows an ID.
const fewestIDs = 10

// isNumericID reports whether the n numbers of a column, of which NaN is a missing one, make it an ID.
// follows says whether the target follows the column, given the rows in its order.
func isNumericID(name string, n int, at func(row int) float64, follows func(rows []int) bool) bool {
	var rows []int
	seen := map[float64]bool{}
	for i := range n {
		v := at(i)
		if math.IsNaN(v) {
			continue
		}
		// A few repeats are rows that were entered twice.
		if rows, seen[v] = append(rows, i), true; v != math.Trunc(v) || len(rows)-len(seen) > n/5 {
			return false
		}
	}
	words, values := asWords(name), slices.Sorted(maps.Keys(seen))
	hinted := idHint.MatchString(words) || name == "X" // as R calls its row names
	const firstYear, lastYear = 1700, 2100
	switch {
	case idName.MatchString(words):
		return len(values) > 2
	case len(values) < fewestIDs || timeName.MatchString(words) || !hinted && measureName.MatchString(words),
		!hinted && values[0] >= firstYear && values[len(values)-1] <= lastYear:
		return false
	}
	rising := func(i, j int) int { return cmp.Compare(at(i), at(j)) }
	ordered := slices.IsSortedFunc(rows, rising) || slices.IsSortedFunc(rows, func(i, j int) int { return rising(j, i) })
	slices.SortFunc(rows, rising)
	return (hinted && ordered || fillsRange(values, ordered, len(rows))) && !follows(rows)
}

// fillsRange reports whether distinct, ascending whole numbers lie too densely to be measurements, which at that
// density would have repeated by chance. Settings on a regular grid do not repeat either, so they count only in steps of 1.
func fillsRange(values []float64, ordered bool, rows int) bool {
	const sortedTies, shuffledTies, sparsest = 8, 20, 0.2
	count, span := float64(len(values)), values[len(values)-1]-values[0]+1
	ties, regular := count*count/span, true // n values drawn from a span repeat about n²/(2·span) times
	for i, v := range values[1:] {
		regular = regular && v-values[i] == values[1]-values[0]
	}
	return span == count || !regular && len(values) == rows && count/span >= sparsest && (ties >= shuffledTies || ordered && ties >= sortedTies)
}

// targetFollows reports whether a target, in the order of some column, drifts as it does with a
// real feature: more smoothly than by chance, and less perfectly than in a file that was sorted by it.
func targetFollows(numbers []float64, labels []string) bool {
	const significant = 3 // standard errors, each of which is about 1/√n
	numbers, labels = slices.DeleteFunc(numbers, math.IsNaN), slices.DeleteFunc(labels, func(label string) bool { return label == "" })
	// roughness is von Neumann's ratio: how much neighbours differ, over how much any two rows do.
	var roughness float64
	n := float64(len(numbers) + len(labels))
	switch {
	case len(numbers) > 1:
		if slices.IsSorted(numbers) || slices.IsSortedFunc(numbers, func(a, b float64) int { return cmp.Compare(b, a) }) {
			return false
		}
		step := floats.Distance(numbers[1:], numbers[:len(numbers)-1], 2)
		roughness = step * step / (n - 1) / (2 * stat.Variance(numbers, nil))
	case len(labels) > 1:
		classes, counts := distinct(labels)
		runs, unlike := len(slices.Compact(labels)), 1.0
		if runs <= 2*len(classes) {
			return false
		}
		for _, class := range classes {
			unlike -= math.Pow(float64(counts[class])/n, 2)
		}
		roughness = float64(runs-1) / (n - 1) / unlike
	default:
		return false
	}
	return roughness < 1-significant/math.Sqrt(n)
}

// isPrefixedID reports whether a column of text is a number behind one prefix, such as S001, S002, ….
func isPrefixedID(name string, cells []string) bool {
	spellings, counts := distinct(cells)
	if len(spellings) < len(cells)-counts[""] || len(spellings) < 3 || len(spellings) < fewestIDs && !idName.MatchString(asWords(name)) {
		return false
	}
	first := numbered.FindStringSubmatch(spellings[0])
	return first != nil && !slices.ContainsFunc(spellings, func(cell string) bool {
		rest, ok := strings.CutPrefix(cell, first[1])
		return !ok || strings.Trim(rest, "0123456789") != ""
	})
}

// leaveOutIDs takes the ID columns from the features of a table, unless they are all
// that it has, and returns their names. in holds the features as they were.
func (l *layout) leaveOutIDs(d *dataset.Data, in inputs, solver Solver, named []int) []string {
	follows := func(rows []int) bool {
		var numbers []float64
		var labels []string
		if target := slices.Index(l.roles, targetRole); solver.regresses() {
			numbers, _ = d.Numbers(target) // a fault there is reported later
		} else if solver.classifies() {
			labels, _ = d.Text(target)
		}
		return targetFollows(points.Take(numbers, rows), points.Take(labels, rows))
	}
	var ids []int
	for k, j := range l.having(isNumeric) {
		if l.roles[j] != dateRole && isNumericID(l.names[j], d.Len(), func(i int) float64 { return in.numbers.Row(i)[k] }, follows) {
			ids = append(ids, j)
		}
	}
	for k, j := range l.having(func(r role) bool { return r == categoryRole }) {
		if !l.isVerbatim(j) && isPrefixedID(l.names[j], in.categories[k]) {
			ids = append(ids, j)
		}
	}
	return l.leaveOut(ids, named)
}
