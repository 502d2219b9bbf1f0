package svm

import (
	"cmp"
	"slices"

	"github.com/mercer-go/mercer/internal/points"
)

// FewestDivided is the number of variables from which a problem may be divided. With fewer, most of a round goes
// to the working set, which one rank solves alone: on 50 features, two ranks broke even at this size. Tests lower it.
var FewestDivided = 8192

// evenEnough is how many times its even share of the work a rank may be dealt. Dividing wastes about as much.
const evenEnough = 1.25

// These stand in place of the rank that has a task.
const (
	everyRank = -1 // for a problem that is divided
	noRank    = -2 // for one that needs no work
)

// deal returns the rank for each of some problems with these numbers of variables, of which 0 means no work.
// It deals out whole problems, since they need no messages, but first divides the largest until the rest come out even.
func deal(variables []int, ranks int, divisible bool) []int {
	owners, order := slices.Repeat([]int{noRank}, len(variables)), points.Range(0, len(variables))
	order = slices.DeleteFunc(order, func(i int) bool { return variables[i] == 0 })
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(variables[j], variables[i]) })
	for ; len(order) > 0; order = order[1:] {
		// Each goes to the rank with the least so far, the largest first (Graham 1969).
		loads, total := make([]float64, ranks), 0.0
		for _, i := range order {
			work := float64(variables[i]) * float64(variables[i])
			owners[i] = slices.Index(loads, slices.Min(loads))
			loads[owners[i]] += work
			total += work
		}
		if !divisible || variables[order[0]] < FewestDivided || slices.Max(loads) <= evenEnough*total/float64(ranks) {
			break
		}
		owners[order[0]] = everyRank
	}
	return owners
}
