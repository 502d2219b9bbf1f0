package solvers_test

import (
	"errors"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers"
)

// wantSplit requires f to list each of n rows once, ascending, with some on either side and no group on both.
func wantSplit(t *testing.T, f solvers.Fold, groups []int) {
	t.Helper()
	all := slices.Sorted(slices.Values(slices.Concat(f.Train, f.Test)))
	if len(f.Train) == 0 || len(f.Test) == 0 || !slices.IsSorted(f.Train) || !slices.IsSorted(f.Test) || !slices.Equal(all, points.Range(0, len(groups))) {
		t.Fatalf("%v is no split of %d rows", f, len(groups))
	}
	trained := points.Take(groups, f.Train)
	for _, i := range f.Test {
		if slices.Contains(trained, groups[i]) {
			t.Fatalf("group %d is on both sides of %v", groups[i], f)
		}
	}
}

// wantSetting requires an error that blames the named setting.
func wantSetting(t *testing.T, err error, name string) {
	t.Helper()
	if bad, ok := errors.AsType[*solvers.SettingError](err); !ok || bad.Name != name {
		t.Errorf("error %#v, want one of the setting %q", err, name)
	}
}

func TestHoldoutTakesItsShareOfEachClass(t *testing.T) {
	sizes := []int{61, 30, 7, 2, 1}
	var y []int
	for class, size := range sizes {
		y = append(y, slices.Repeat([]int{class}, size)...)
	}
	x := dataset.Normal(len(y), 2, 1)
	for _, share := range []float64{1e-9, 0.1, 0.25, 0.5, 0.999} {
		for seed := range uint64(5) {
			f := must(solvers.DistinctHoldout(t.Context(), x, y, share, seed))(t)
			wantSplit(t, f, points.Range(0, len(y)))
			tested := make([]int, len(sizes))
			for _, i := range f.Test {
				tested[y[i]]++
			}
			for class, size := range sizes {
				if tested[class] == size || math.Abs(float64(tested[class])-share*float64(size)) > 1 {
					t.Errorf("a share of %v tests %d of a class of %d", share, tested[class], size)
				}
			}
			same, other := must(solvers.DistinctHoldout(t.Context(), x, y, share, seed))(t), must(solvers.DistinctHoldout(t.Context(), x, y, share, seed+1))(t)
			if !reflect.DeepEqual(f, same) || share == 0.5 && reflect.DeepEqual(f, other) {
				t.Errorf("a share of %v does not follow seed %d", share, seed)
			}
		}
	}
}

func TestHoldoutKeepsCopiesAndGroupsTogether(t *testing.T) {
	var rows, groups []int
	for g := range 60 {
		rows = append(rows, slices.Repeat([]int{g}, 1+g%4)...)
		groups = append(groups, slices.Repeat([]int{-7 * g}, 1+g%4)...)
	}
	x := must(dataset.Subset(dataset.Normal(60, 2, 1), rows))(t)
	for seed := range uint64(10) {
		for _, f := range []solvers.Fold{
			must(solvers.DistinctHoldout(t.Context(), x, make([]float64, len(rows)), 0.3, seed))(t),
			must(solvers.GroupHoldout(groups, 0.3, seed))(t),
		} {
			wantSplit(t, f, groups)
			near(t, "tested rows", float64(len(f.Test)), 45, 2)
		}
		for _, share := range []float64{0.01, 0.99} {
			wantSplit(t, must(solvers.GroupHoldout([]int{4, 9, 4, 9, 4}, share, seed))(t), []int{4, 9, 4, 9, 4})
		}
	}
}

func TestTimeHoldoutTestsTheEnd(t *testing.T) {
	for share, start := range map[float64]int{0.001: 9, 0.3: 7, 0.999: 1} {
		if f := must(solvers.TimeHoldout(10, share))(t); !slices.Equal(f.Train, points.Range(0, start)) || !slices.Equal(f.Test, points.Range(start, 10)) {
			t.Errorf("a share of %v gives %v", share, f)
		}
	}
}

func TestBadHoldouts(t *testing.T) {
	x := dataset.Normal(3, 2, 1)
	for _, share := range []float64{0, 1, -0.2, 20, math.NaN()} {
		wantSetting(t, errorOf(solvers.DistinctHoldout(t.Context(), x, []int{0, 0, 1}, share, 0)), "holdout")
		wantSetting(t, errorOf(solvers.GroupHoldout([]int{0, 0, 1}, share, 0)), "holdout")
		wantSetting(t, errorOf(solvers.TimeHoldout(3, share)), "holdout")
	}
	refused(t, errorOf(solvers.DistinctHoldout(t.Context(), x, []int{0, 1}, 0.5, 0)), "3 points and 2 targets")
	refused(t, errorOf(solvers.DistinctHoldout(t.Context(), x, []int{0, 1, 2}, 0.5, 0)), "one distinct point")
	refused(t, errorOf(solvers.GroupHoldout([]int{5, 5}, 0.5, 0)), "too few groups (1)")
	refused(t, errorOf(solvers.TimeHoldout(-1, 0.5)), "too few rows")
}
