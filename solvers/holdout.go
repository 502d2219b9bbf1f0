package solvers

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
)

// DistinctHoldout sets aside a share of the rows for testing, at random. As in
// [DistinctFolds], each class gives its share and copies of a point stay together.
// Every class keeps a point to train on.
func DistinctHoldout[Y Target](ctx context.Context, x dataset.Points, y []Y, share float64, seed uint64) (Fold, error) {
	data, err := validSet(x, len(y))
	if err != nil {
		return Fold{}, err
	}
	if err := checkHoldout(share, len(y), "rows"); err != nil {
		return Fold{}, err
	}
	twin, strata, err := distinctPoints(ctx, data.Set, y)
	if err != nil {
		return Fold{}, err
	}
	return holdOut(twin, strata, share, seed)
}

// GroupHoldout sets aside whole groups for testing, at random, with about a share of
// the rows between them. groups has a value for each row.
func GroupHoldout(groups []int, share float64, seed uint64) (Fold, error) {
	names := points.Distinct(groups)
	if err := checkHoldout(share, len(names), "groups"); err != nil {
		return Fold{}, err
	}
	numbers := make([]int, len(groups))
	for i, g := range groups {
		numbers[i], _ = slices.BinarySearch(names, g)
	}
	return holdOut(numbers, make([]int, len(names)), share, seed)
}

// TimeHoldout sets aside the last share of n rows, which are in order of time, for testing.
func TimeHoldout(n int, share float64) (Fold, error) {
	if err := checkHoldout(share, n, "rows"); err != nil {
		return Fold{}, err
	}
	start := n - min(max(int(math.Round(share*float64(n))), 1), n-1)
	return Fold{Train: points.Range(0, start), Test: points.Range(start, n)}, nil
}

func checkHoldout(share float64, n int, what string) error {
	switch {
	case !(share > 0 && share < 1):
		return badSetting("holdout", "the share to hold out is %v: it must lie between 0 and 1, such as 0.2", share)
	case n < 2:
		return fmt.Errorf("there are too few %s (%d) to hold some out: it takes at least 2", what, n)
	}
	return nil
}

// holdOut tests a share of the rows of each stratum. Row i is in group[i], which is
// tested whole or not at all, and group g is in strata[g].
func holdOut(group, strata []int, share float64, seed uint64) (Fold, error) {
	sizes, members := make([]int, len(strata)), map[int][]int{}
	for _, g := range group {
		sizes[g]++
	}
	for _, g := range (Options{Seed: seed}).random().Perm(len(strata)) {
		members[strata[g]] = append(members[strata[g]], g)
	}
	tested, smallest := make([]bool, len(strata)), -1
	var owed float64 // rows; it carries over between strata, so that their rounding does not add up
	for _, stratum := range points.Distinct(strata) {
		left := len(members[stratum])
		if left < 2 {
			continue
		}
		for _, g := range members[stratum] {
			owed += share * float64(sizes[g])
			if smallest < 0 || sizes[g] < sizes[smallest] {
				smallest = g
			}
		}
		for _, g := range members[stratum] {
			if size := float64(sizes[g]); left > 1 && size <= 2*owed { // which brings the count nearer to the share
				tested[g], owed, left = true, owed-size, left-1
			}
		}
		owed = min(max(owed, -0.5), 0.5) // more than rounding would skew the next stratum
	}
	if smallest < 0 {
		return Fold{}, fmt.Errorf("each of the %d classes has one distinct point, so none can be held out", len(strata))
	}
	if !slices.Contains(tested, true) {
		tested[smallest] = true
	}
	return splitBy(len(group), func(i int) bool { return tested[group[i]] }), nil
}
