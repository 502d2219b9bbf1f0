package solvers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
)

// defaultFolds is the number of folds used where the caller gives none.
const defaultFolds = 5

// Fold is one split of the rows, numbered from 0. Neither list has a row twice,
// and they share none.
type Fold struct {
	Train, Test []int
}

// RandomFolds deals n rows at random into k test sets of nearly equal size.
// Each fold trains on the other rows.
func RandomFolds(n, k int, seed uint64) ([]Fold, error) {
	return StratifiedFolds(make([]int, max(n, 0)), k, seed)
}

// StratifiedFolds is [RandomFolds] with each class spread evenly over the test sets.
func StratifiedFolds(labels []int, k int, seed uint64) ([]Fold, error) {
	if err := checkFoldCount(k, len(labels), "rows"); err != nil {
		return nil, err
	}
	return partition(deal(labels, k, seed), k), nil
}

// deal returns which of k folds tests each row, with each label spread evenly over them.
func deal(labels []int, k int, seed uint64) []int {
	// The labels take their turns in ascending order, and each deals its rows in a random one.
	turn, taken := points.Tally(labels), 0
	for _, label := range slices.Sorted(maps.Keys(turn)) {
		turn[label], taken = taken, taken+turn[label]
	}
	tested := make([]int, len(labels))
	for _, i := range (Options{Seed: seed}).random().Perm(len(labels)) {
		tested[i] = turn[labels[i]] % k
		turn[labels[i]]++
	}
	return tested
}

// DistinctFolds returns the default folds: k random ones, stratified if y holds
// labels, in which copies of a point share a test set, so that no model is scored on
// a point that it was fitted to. There are fewer if fewer than k points differ.
//
// Equal points are not copies where the features allow so few combinations, as a few
// categories do, that the rows cover them twice over: new data repeats those too.
// Nor are they where they are all of one of two classes, without which no fold could be fitted.
func DistinctFolds[Y Target](ctx context.Context, x dataset.Points, y []Y, k int, seed uint64) ([]Fold, error) {
	data, err := validSet(x, len(y))
	if err != nil {
		return nil, err
	}
	return distinctFolds(ctx, data.Set, y, k, seed)
}

func distinctFolds[Y Target](ctx context.Context, x points.Set, y []Y, k int, seed uint64) ([]Fold, error) {
	if err := checkFoldCount(k, len(y), "rows"); err != nil {
		return nil, err
	}
	twin, strata, err := distinctPoints(ctx, x, y)
	if err != nil {
		return nil, err
	}
	k = min(k, len(strata))
	return partition(points.Take(deal(strata, k, seed), twin), k), nil
}

// distinctFoldsWithin returns the folds of some of the rows, which they number from 0.
func distinctFoldsWithin[Y Target](ctx context.Context, x points.Set, y []Y, rows []int, k int, seed uint64) ([]Fold, error) {
	x, err := job.Copy(ctx, x, rows)
	if err != nil {
		return nil, err
	}
	return distinctFolds(ctx, x, points.Take(y, rows), k, seed)
}

// distinctPoints numbers the rows from 0, giving copies of a point one number. strata
// has the label of each number, or zeros if y holds no labels.
func distinctPoints[Y Target](ctx context.Context, x points.Set, y []Y) (twin, strata []int, err error) {
	twin, count, err := points.Twins(ctx, x)
	if err != nil {
		return nil, nil, err
	}
	labels, _ := any(y).([]int)
	if classes := points.Distinct(labels); len(classes) == 2 {
		for _, class := range classes {
			count = separateLoneTwins(twin, count, labels, class)
		}
	}
	strata = make([]int, count)
	for i, label := range labels {
		strata[twin[i]] = label
	}
	return twin, strata, nil
}

// separateLoneTwins marks the rows of a class as distinct if all are copies of one point, so that
// folds can split them. It returns the new count of distinct points.
func separateLoneTwins(twin []int, count int, labels []int, class int) int {
	rows := slices.DeleteFunc(points.Range(0, len(labels)), func(i int) bool { return labels[i] != class })
	if slices.ContainsFunc(rows, func(i int) bool { return twin[i] != twin[rows[0]] }) {
		return count
	}
	for _, i := range rows[1:] {
		twin[i], count = count, count+1
	}
	return count
}

// GroupFolds makes k test sets of nearly equal size that keep together the rows
// of each group, such as the samples from one patient. groups has a value for each row.
func GroupFolds(groups []int, k int, seed uint64) ([]Fold, error) {
	sizes := points.Tally(groups)
	if err := checkFoldCount(k, len(sizes), "groups"); err != nil {
		return nil, err
	}
	order := points.Take(slices.Sorted(maps.Keys(sizes)), Options{Seed: seed}.random().Perm(len(sizes)))
	slices.SortStableFunc(order, func(g, h int) int { return cmp.Compare(sizes[h], sizes[g]) })
	filled, foldOf := make([]int, k), map[int]int{}
	for _, g := range order {
		foldOf[g] = slices.Index(filled, slices.Min(filled))
		filled[foldOf[g]] += sizes[g]
	}
	tested := make([]int, len(groups))
	for i, g := range groups {
		tested[i] = foldOf[g]
	}
	return partition(tested, k), nil
}

// TimeFolds cuts n rows, which are in order of time, into k+1 runs. Each fold
// tests on one run and trains on all that come before it, so the first is never tested.
func TimeFolds(n, k int) ([]Fold, error) {
	if err := checkFoldCount(k, max(n-1, 0), "rows after the first"); err != nil {
		return nil, err
	}
	folds, run := make([]Fold, k), n/(k+1)
	for f := range folds {
		start := n - (k-f)*run
		folds[f] = Fold{Train: points.Range(0, start), Test: points.Range(start, start+run)}
	}
	return folds, nil
}

// maxFoldEntries bounds the row numbers that a set of folds lists: 2 GiB of them.
const maxFoldEntries = 1 << 28

func checkFoldCount(k, n int, what string) error {
	switch {
	case k < 2:
		return badSetting("folds", "there must be at least 2 folds, not %d", k)
	case k > n:
		return badSetting("folds", "there are more folds (%d) than %s (%d): use fewer folds", k, what, n)
	case k > maxFoldEntries/n:
		return badSetting("folds", "%d folds of %d %s are too many to list: use fewer folds", k, n, what)
	}
	return nil
}

// partition returns the k folds in which row i is tested by fold tested[i].
func partition(tested []int, k int) []Fold {
	folds := make([]Fold, k)
	for f := range folds {
		folds[f] = splitBy(len(tested), func(i int) bool { return tested[i] == f })
	}
	return folds
}

// splitBy returns the fold of n rows that tests some and trains on the rest.
func splitBy(n int, isTested func(row int) bool) Fold {
	tested := 0
	for i := range n {
		if isTested(i) {
			tested++
		}
	}
	f := Fold{Train: make([]int, 0, n-tested), Test: make([]int, 0, tested)}
	for i := range n {
		if isTested(i) {
			f.Test = append(f.Test, i)
		} else {
			f.Train = append(f.Train, i)
		}
	}
	return f
}

// foldsFor returns the caller's folds once checked, or the default ones for nil.
func foldsFor[Y Target](ctx context.Context, folds []Fold, x points.Set, y []Y, seed uint64) ([]Fold, error) {
	if folds != nil {
		return folds, checkFolds(folds, len(y))
	}
	return distinctFolds(ctx, x, y, defaultFolds, seed)
}

func checkFolds(folds []Fold, n int) error {
	if len(folds) == 0 {
		return errors.New("the list of folds is empty: give some, or nil for the default")
	}
	seenBy := make([]int, n) // the last fold to name each row, counting from 1
	for f, fold := range folds {
		if len(fold.Train) == 0 || len(fold.Test) == 0 {
			return fmt.Errorf("fold %d has %d training and %d test rows: it needs some of each", f, len(fold.Train), len(fold.Test))
		}
		for _, i := range slices.Concat(fold.Train, fold.Test) {
			if i < 0 || i >= n {
				return fmt.Errorf("fold %d names row %d: rows run from 0 to %d", f, i, n-1)
			}
			if seenBy[i] == f+1 {
				return fmt.Errorf("fold %d names row %d twice: a row is either trained on or tested, once", f, i)
			}
			seenBy[i] = f + 1
		}
	}
	return nil
}
