package solvers

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/internal/points"
)

// wantPartition requires every one of n rows to be tested once, and trained on by the other folds.
func wantPartition(t *testing.T, folds []Fold, n, k int) {
	t.Helper()
	var tested []int
	for _, f := range folds {
		tested = append(tested, f.Test...)
		if rows := slices.Sorted(slices.Values(slices.Concat(f.Train, f.Test))); len(f.Test) == 0 || !slices.Equal(rows, points.Range(0, n)) {
			t.Fatalf("fold %v does not split %d rows", f, n)
		}
	}
	if slices.Sort(tested); len(folds) != k || !slices.Equal(tested, points.Range(0, n)) {
		t.Fatalf("%d folds test rows %v", len(folds), tested)
	}
}

// unevenness returns how far the folds differ in their numbers of test rows that count.
func unevenness(folds []Fold, counts func(row int) bool) int {
	sizes := make([]int, len(folds))
	for f, fold := range folds {
		for _, row := range fold.Test {
			sizes[f] += int(indicator(counts(row)))
		}
	}
	return slices.Max(sizes) - slices.Min(sizes)
}

func TestStratifiedAndGroupFolds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for seed := range uint64(200) {
		k := 2 + random.IntN(5)
		labels := points.Range(-1, k-1) // at least k groups
		for range random.IntN(60) {
			labels = append(labels, random.IntN(1+random.IntN(9)))
		}
		stratified, err := StratifiedFolds(labels, k, seed)
		if err != nil {
			t.Fatal(err)
		}
		grouped, err := GroupFolds(labels, k, seed)
		if err != nil {
			t.Fatal(err)
		}
		wantPartition(t, stratified, len(labels), k)
		wantPartition(t, grouped, len(labels), k)
		largest := 0
		for _, label := range points.Distinct(labels) {
			has := func(row int) bool { return labels[row] == label }
			if unevenness(stratified, has) > 1 {
				t.Fatalf("class %d of %v is spread unevenly over %v", label, labels, stratified)
			}
			for _, f := range grouped {
				if slices.ContainsFunc(f.Train, has) && slices.ContainsFunc(f.Test, has) {
					t.Fatalf("group %d of %v is on both sides of %v", label, labels, f)
				}
			}
			largest = max(largest, unevenness(grouped, has))
		}
		if all := func(int) bool { return true }; unevenness(stratified, all) > 1 || unevenness(grouped, all) > largest {
			t.Fatalf("the folds of %v differ in size: %v and %v", labels, stratified, grouped)
		}
	}
}

func TestFoldsFollowTheSeed(t *testing.T) {
	for name, split := range map[string]func(seed uint64) ([]Fold, error){
		"random":  func(seed uint64) ([]Fold, error) { return RandomFolds(30, 3, seed) },
		"grouped": func(seed uint64) ([]Fold, error) { return GroupFolds(points.Range(0, 30), 3, seed) },
	} {
		first, _ := split(1)
		again, _ := split(1)
		other, _ := split(2)
		if !reflect.DeepEqual(first, again) || reflect.DeepEqual(first, other) {
			t.Errorf("%s folds are %v, then %v, and with another seed %v", name, first, again, other)
		}
	}
}

func TestTimeFoldsTrainOnThePast(t *testing.T) {
	got, err := TimeFolds(8, 2)
	want := []Fold{{[]int{0, 1, 2, 3}, []int{4, 5}}, {[]int{0, 1, 2, 3, 4, 5}, []int{6, 7}}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v and %v, want %v", got, err, want)
	}
}

func TestBadFoldsNameTheCause(t *testing.T) {
	errorOf := func(_ []Fold, err error) error { return err }
	for cause, err := range map[string]error{
		"more folds (4) than rows (3)":   errorOf(RandomFolds(3, 4, 0)),
		"than rows (0)":                  errorOf(RandomFolds(-1, 2, 0)),
		"at least 2":                     errorOf(StratifiedFolds([]int{1, 2}, 1, 0)),
		"more folds (3) than groups (2)": errorOf(GroupFolds([]int{1, 2, 1, 2}, 3, 0)),
		"rows after the first (2)":       errorOf(TimeFolds(3, 3)),
		"too many to list":               errorOf(RandomFolds(100_000, 100_000, 0)),
		"is empty":                       checkFolds([]Fold{}, 3),
		"0 test rows":                    checkFolds([]Fold{{Train: []int{0}}}, 3),
		"fold 0 names row 3":             checkFolds([]Fold{{[]int{0}, []int{3}}}, 3),
		"fold 1 names row 1 twice":       checkFolds([]Fold{{[]int{0}, []int{1}}, {[]int{0, 1}, []int{1}}}, 3),
	} {
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got error %v, want %q", err, cause)
		}
	}
}
