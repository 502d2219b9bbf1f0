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
	"github.com/mercer-go/mercer/internal/cluster"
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

// sparsestIDs is the least part of their range that numbers must fill for that alone to show an ID.
const sparsestIDs = 0.2

// wholeNumbers describes a rank's part of a column that may be an ID.
type wholeNumbers struct {
	Unfit             bool // it has a fraction, or too many repeats
	Present, Distinct int
	Low, High         float64
}

// mostRepeats returns how many of n rows of an ID may have been entered twice.
func mostRepeats(n int) int { return n / 5 }

// describeWhole returns the description of column j, of which all the ranks together have n rows. NaN is a missing value.
func describeWhole(x *points.Dense, j, n int) (w wholeNumbers) {
	seen := map[float64]bool{}
	w.Low, w.High = math.Inf(1), math.Inf(-1)
	for i := 0; i < x.Rows && !w.Unfit; i++ {
		if v := x.Row(i)[j]; !math.IsNaN(v) {
			seen[v] = true
			w = wholeNumbers{Present: w.Present + 1, Distinct: len(seen), Low: min(w.Low, v), High: max(w.High, v)}
			w.Unfit = v != math.Trunc(v) || w.Present-w.Distinct > mostRepeats(n)
		}
	}
	return w
}

// isNumericID reports whether a column of n rows is an ID, given each rank's part of it. column gathers
// its numbers, where those parts do not decide. follows says whether the target follows it, given the rows in its order.
func isNumericID(name string, n int, parts []wholeNumbers, column func() []float64, follows func(rows []int) bool) bool {
	all, apart := wholeNumbers{Low: math.Inf(1), High: math.Inf(-1)}, true
	for _, w := range parts {
		apart = apart && (w.Low > all.High || w.High < all.Low)
		all = wholeNumbers{all.Unfit || w.Unfit, all.Present + w.Present, all.Distinct + w.Distinct, min(all.Low, w.Low), max(all.High, w.High)}
	}
	words := asWords(name)
	named, hinted := idName.MatchString(words), idHint.MatchString(words) || name == "X" // as R calls its row names
	const firstYear, lastYear = 1700, 2100
	switch mostDistinct := min(float64(all.Distinct), all.High-all.Low+1); {
	case all.Unfit || float64(all.Present)-mostDistinct > float64(mostRepeats(n)):
		return false
	case named && apart:
		return all.Distinct > 2
	case !named && (timeName.MatchString(words) || !hinted && (measureName.MatchString(words) || all.Low >= firstYear && all.High <= lastYear)):
		return false
	case !named && !hinted && mostDistinct < sparsestIDs*(all.High-all.Low+1):
		return false
	}
	numbers := column()
	rows := slices.DeleteFunc(points.Range(0, len(numbers)), func(i int) bool { return math.IsNaN(numbers[i]) })
	rising := func(i, j int) int { return cmp.Compare(numbers[i], numbers[j]) }
	ordered := slices.IsSortedFunc(rows, rising) || slices.IsSortedFunc(rows, func(i, j int) int { return rising(j, i) })
	slices.SortFunc(rows, rising)
	switch values := slices.Compact(points.Take(numbers, rows)); {
	case len(rows)-len(values) > mostRepeats(n):
		return false
	case named:
		return len(values) > 2
	default:
		return len(values) >= fewestIDs && (hinted && ordered || fillsRange(values, ordered, len(rows))) && !follows(rows)
	}
}

// fillsRange reports whether distinct, ascending whole numbers lie too densely to be measurements, which at that
// density would have repeated by chance. Settings on a regular grid do not repeat either, so they count only in steps of 1.
func fillsRange(values []float64, ordered bool, rows int) bool {
	const sortedTies, shuffledTies = 8, 20
	count, span := float64(len(values)), values[len(values)-1]-values[0]+1
	ties, regular := count*count/span, true // n values drawn from a span repeat about n²/(2·span) times
	for i, v := range values[1:] {
		regular = regular && v-values[i] == values[1]-values[0]
	}
	return span == count || !regular && len(values) == rows && count/span >= sparsestIDs && (ties >= shuffledTies || ordered && ties >= sortedTies)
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
		counts := points.Tally(labels)
		classes := slices.Sorted(maps.Keys(counts))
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
func isPrefixedID(g *cluster.Group, name string, cells []string) (bool, error) {
	cells = slices.DeleteFunc(slices.Clone(cells), func(cell string) bool { return cell == "" })
	firsts, err := cluster.ConcatAny(g, cells[:min(len(cells), 1)])
	first := numbered.FindStringSubmatch(cmp.Or(firsts...))
	if err != nil || first == nil {
		return false, err
	}
	// Digests stand in for the cells, which would take several times the memory on every rank.
	digests, unfit := map[points.Hash]bool{}, false
	for i := 0; i < len(cells) && !unfit; i++ {
		rest, ok := strings.CutPrefix(cells[i], first[1])
		digests[points.Hash(0).Text(rest)] = true
		unfit = !ok || strings.Trim(rest, "0123456789") != "" || len(digests) <= i
	}
	if unfit, err = g.Any(unfit); unfit || err != nil {
		return false, err
	}
	all, err := cluster.Concat(g, slices.Collect(maps.Keys(digests)))
	slices.Sort(all)
	n := len(all)
	return len(slices.Compact(all)) == n && n >= 3 && (n >= fewestIDs || idName.MatchString(asWords(name))), err
}

// leaveOutIDs takes the ID columns from the features of a table, unless they are all that it has. It reports whether there were any.
func (p *Problem) leaveOutIDs(d *dataset.Data, named []int) (bool, error) {
	ids, err := p.numericIDs(d)
	l := p.layout
	for k, j := range l.having(func(r role) bool { return r == categoryRole }) {
		var isID bool
		if err == nil && !l.isVerbatim(j) {
			isID, err = isPrefixedID(p.share.Group, l.names[j], p.in.categories[k])
		}
		if isID {
			ids = append(ids, j)
		}
	}
	p.idColumns = l.leaveOut(ids, named)
	return p.idColumns != nil, err
}

// numericIDs returns the columns of numbers that are IDs.
func (p *Problem) numericIDs(d *dataset.Data) (ids []int, err error) {
	l, x, g := p.layout, p.in.numbers, p.share.Group
	follows := func(rows []int) bool {
		var numbers []float64
		var labels []string
		if target := slices.Index(l.roles, targetRole); p.recipe.Solver.regresses() {
			numbers, _ = d.Numbers(target) // a fault there is reported later
			err = cmp.Or(err, gather(g, &numbers))
		} else if p.recipe.Solver.classifies() {
			labels, _ = d.Text(target)
			labels, err = cluster.ConcatAny(g, labels)
		}
		return err == nil && targetFollows(points.Take(numbers, rows), points.Take(labels, rows))
	}
	columns := l.having(isNumeric)
	own := make([]wholeNumbers, len(columns))
	for k, j := range columns {
		if own[k].Unfit = l.roles[j] == dateRole; !own[k].Unfit {
			own[k] = describeWhole(x, k, p.share.Len)
		}
	}
	all, err := cluster.Gather(g, own)
	for k := 0; k < len(columns) && err == nil; k++ {
		var parts []wholeNumbers
		for _, ofRank := range all {
			parts = append(parts, ofRank[k])
		}
		column := func() []float64 {
			numbers := make([]float64, x.Rows)
			for i := range numbers {
				numbers[i] = x.Row(i)[k]
			}
			err = gather(g, &numbers)
			return numbers
		}
		if isNumericID(l.names[columns[k]], p.share.Len, parts, column, follows) {
			ids = append(ids, columns[k])
		}
	}
	return ids, err
}
