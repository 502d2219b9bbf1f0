package pipeline_test

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/pipeline"
	"github.com/mercer-go/mercer/solvers"
)

func TestHoldoutIsATuningOfTheOtherRows(t *testing.T) {
	x, _, rows := noisyLine(24, 1)
	rows[23] = "900,5000\n" // which would change the scaling, the defaults and the grid
	for _, r := range []pipeline.Recipe{{Solver: pipeline.SVR}, {Solver: pipeline.SVR, Scale: pipeline.None}, {Solver: pipeline.Spline}} {
		search := pipeline.Search{Folds: pipeline.Folds{Count: 2, TimeOrdered: true}}
		want := must(must(read(t, r, strings.Join(rows[:18], ""))).Tune(t.Context(), search))
		search.Holdout = 0.25
		got := must(must(read(t, r, strings.Join(rows, ""))).Tune(t.Context(), search))
		if !slices.Equal(got.Test.Rows, []int{18, 19, 20, 21, 22, 23}) || want.Test != nil || got.Model.Info().Rows != 18 {
			t.Fatalf("the rows %v are tested, and %d fitted", got.Test.Rows, got.Model.Info().Rows)
		}
		for i, trial := range want.Trials {
			if r.Scale != pipeline.None { // where a plain search's folds share one default ε
				wantNear(t, "a trial's score", got.Trials[i].Score, trial.Score, 1e-9)
			}
			if !maps.Equal(got.Trials[i].Settings, trial.Settings) {
				t.Fatalf("%s tried %v, want %v", r.Solver, got.Trials[i], trial)
			}
		}
		at := pipeline.Record{"1": x[18]}
		wantAnswer(t, got.Test.Answers[0], must(want.Model.Predict(t.Context(), at)))
		wantAnswer(t, got.Test.Answers[0], must(got.Model.Predict(t.Context(), at)))
	}
}

func TestEachOuterFoldIsATuningOfItsOwn(t *testing.T) {
	rows := rareClass(72)
	r := pipeline.Recipe{Solver: pipeline.Logistic, Threshold: &pipeline.Threshold{Metric: solvers.ByBalancedAccuracy}}
	plain := pipeline.Search{Grid: solvers.Grid{"lambda": {0.01, 10}, "gamma": {0.1, 10}}, Folds: pipeline.Folds{Count: 2, TimeOrdered: true}}
	tune := func(n int, s pipeline.Search) *pipeline.Tuning {
		return must(must(read(t, r, strings.Join(rows[:n], ""))).Tune(t.Context(), s))
	}
	nested := plain
	nested.OuterFolds = 2
	got := tune(72, nested)
	if want := tune(72, plain); !reflect.DeepEqual(got.Model.Info(), want.Model.Info()) || got.Metric != solvers.ByAUC {
		t.Errorf("by %s, the model is %+v, want %+v", got.Metric, got.Model.Info(), want.Model.Info())
	}
	for f, first := range []int{24, 48} {
		want := tune(first, plain)
		for name, value := range want.Best.Settings {
			wantNear(t, name, got.Test.Chosen[f][name], value, 0)
		}
		answers := must(predictText(t, want.Model, strings.Join(rows[first:first+24], ""), pipeline.Decision, pipeline.Probabilities)).Answers
		for i, a := range answers {
			wantAnswer(t, got.Test.Answers[first-24+i], a)
		}
	}
}

func TestHoldoutKeepsGroupsAndCopiesTogether(t *testing.T) {
	// Row i is of patient i/3, whose rows have one x unless they are nudged apart.
	text := func(nudge float64) string {
		rows := "patient,x,class\n"
		for i := range 60 {
			rows += fmt.Sprintf("p%d,%v,%d\n", i/3, 1.5*float64(i/3)+nudge*float64(i%3), i/3%4/3)
		}
		return rows
	}
	for nudge, r := range map[float64]pipeline.Recipe{0: {Solver: pipeline.SVC, Ignore: []string{"patient"}}, 0.01: {Solver: pipeline.SVC, Groups: "patient"}} {
		search := pipeline.Search{Grid: solvers.Grid{"c": {1}, "gamma": {1}}, Folds: pipeline.Folds{Count: 2}, Holdout: 0.2}
		test := must(must(read(t, r, text(nudge))).Tune(t.Context(), search)).Test
		for k, row := range test.Rows {
			if row%3 != k%3 || len(test.Rows) != 12 {
				t.Fatalf("the rows %v are held out", test.Rows)
			}
		}
		if nudge == 0 && test.Baseline.Accuracy != 0.75 {
			t.Errorf("the larger class is %v of the held-out rows", test.Baseline.Accuracy)
		}
	}
}

func TestHoldoutCannotTakeAWholeClass(t *testing.T) {
	p := must(read(t, pipeline.Recipe{Solver: pipeline.SVC}, "x,y\n"+strings.Repeat("1,a\n2,b\n", 5)+"3,late\n3,late\n"))
	_, err := p.Tune(t.Context(), pipeline.Search{Folds: pipeline.Folds{Count: 2, TimeOrdered: true}, Holdout: 0.25})
	wantError(t, err, `every row of the class "late" is held out`)
}

func TestHeldOutClassesDoNotShapeTheGridOfNu(t *testing.T) {
	var trials []int
	for _, balanced := range []bool{true, false} {
		var rows string
		for i := range 100 {
			class := i % 2
			if i >= 24 && !balanced {
				class = 0
			}
			rows += fmt.Sprintf("%v,%d\n", math.Sin(float64(i))+float64(class), class)
		}
		p := must(read(t, pipeline.Recipe{Solver: pipeline.NuSVC, Kernel: kernels.RBF{Gamma: 1}}, rows))
		trials = append(trials, len(must(p.Tune(t.Context(), pipeline.Search{Holdout: 0.76, Folds: pipeline.Folds{Count: 2, TimeOrdered: true}})).Trials))
	}
	if trials[0] != trials[1] {
		t.Errorf("the same training rows had grids of %v values", trials)
	}
}
