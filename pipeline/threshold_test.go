package pipeline_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/internal/modelfile"
	"github.com/mercer-go/mercer/pipeline"
	"github.com/mercer-go/mercer/solvers"
)

// rareClass returns rows "x,class" in which a quarter are of class 1, and overlap the others.
func rareClass(n int) (rows []string) {
	random := rand.New(rand.NewPCG(3, 4))
	for i := range n {
		class := i % 4 / 3
		rows = append(rows, fmt.Sprintf("%v,%d\n", random.NormFloat64()+float64(class), class))
	}
	return rows
}

// confidence returns what a threshold acts on.
func confidence(a pipeline.Answer) float64 {
	values := slices.Concat(a.Decision, a.Probabilities)
	return values[len(values)-1]
}

func wantDecidedAt(t *testing.T, answers []pipeline.Answer, threshold float64) {
	t.Helper()
	above := 0
	for i, a := range answers {
		if confidence(a) >= threshold != (a.Label == "1") {
			t.Fatalf("row %d is %+v at the threshold %v", i, a, threshold)
		} else if a.Label == "1" {
			above++
		}
	}
	if above == 0 || above == len(answers) {
		t.Errorf("the threshold %v parts no rows", threshold)
	}
}

func TestGivenThresholdDecidesEverywhere(t *testing.T) {
	text := strings.Join(rareClass(40), "")
	for _, test := range []struct {
		recipe pipeline.Recipe
		detail pipeline.Detail
		value  float64
	}{
		{pipeline.Recipe{Solver: pipeline.SVC, C: 10, Balanced: true}, pipeline.Decision, -0.6},
		{pipeline.Recipe{Solver: pipeline.SVC, C: 10, Balanced: true, Probability: true}, pipeline.Probabilities, 0.25},
		{pipeline.Recipe{Solver: pipeline.Logistic}, pipeline.Probabilities, 0.25},
		{pipeline.Recipe{Solver: pipeline.OneClass, Target: "2"}, pipeline.Decision, -0.6},
	} {
		r := test.recipe
		later := must(fitText(t, r, text).WithThreshold(test.value))
		r.Threshold = &pipeline.Threshold{Value: test.value}
		for _, m := range []*pipeline.Model{later, must(pipeline.Read(bytes.NewReader(written(fitText(t, r, text)))))} {
			answers := must(predictText(t, m, text, test.detail)).Answers
			wantDecidedAt(t, answers, test.value)
			for i, a := range must(predictText(t, m, text)).Answers {
				wantAnswer(t, a, pipeline.Answer{Label: answers[i].Label})
			}
		}
		if r.Solver == pipeline.OneClass {
			continue
		}
		p := must(read(t, r, text))
		wantDecidedAt(t, must(p.CrossValidate(t.Context(), pipeline.Folds{Count: 2})).Answers, test.value)
		tuned := must(p.Tune(t.Context(), pipeline.Search{Grid: solvers.Grid{"gamma": {0.3, 1}}, Metric: solvers.ByF1, Folds: pipeline.Folds{Count: 2}}))
		wantDecidedAt(t, tuned.Validation.Answers, test.value)
		wantNear(t, "the tuned model's threshold", *tuned.Model.Info().Threshold, test.value, 0)
	}
}

func TestTunedThresholdIsTheBestOutOfFold(t *testing.T) {
	text, r, folds := strings.Join(rareClass(60), ""), pipeline.Recipe{Solver: pipeline.Logistic}, pipeline.Folds{Count: 3}
	v := must(must(read(t, r, text)).CrossValidate(t.Context(), folds))
	f1 := func(threshold float64) float64 {
		var hits, total float64
		for i, a := range v.Answers {
			for _, positive := range []bool{confidence(a) >= threshold, v.Truth[i].Label == "1"} {
				if positive {
					total++
				}
			}
			if confidence(a) >= threshold && v.Truth[i].Label == "1" {
				hits++
			}
		}
		return 2 * hits / total
	}
	best := 0.0
	for _, a := range v.Answers {
		best = max(best, f1(confidence(a)))
	}
	r.Threshold = &pipeline.Threshold{Metric: solvers.ByF1, Folds: folds}
	if got := f1(*fitText(t, r, text).Info().Threshold); got != best || got <= f1(0.5) {
		t.Errorf("F1 is %v; the best is %v, and at ½ it is %v", got, best, f1(0.5))
	}
}

func TestEachFoldTunesItsOwnThreshold(t *testing.T) {
	rows, folds := rareClass(72), pipeline.Folds{Count: 2, TimeOrdered: true}
	r := pipeline.Recipe{Solver: pipeline.Logistic, Threshold: &pipeline.Threshold{Metric: solvers.ByF1, Folds: folds}}
	v := must(must(read(t, r, strings.Join(rows, ""))).CrossValidate(t.Context(), folds))
	for f, first := range []int{24, 48} {
		want := *fitText(t, r, strings.Join(rows[:first], "")).Info().Threshold
		wantNear(t, "the threshold", v.Chosen[f]["threshold"], want, 1e-6)
		wantDecidedAt(t, v.Answers[first-24:first], want)
	}
}

// The decision values are those of TestFormat1.
func TestThresholdInAModelFile(t *testing.T) {
	m := must(pipeline.Load("testdata/format1-threshold.mercer"))
	wantAnswers(t, m, "area,town,rooms\n100,south,\n55,west,2\n55,,\n", "house flat house")
	_, _, err := m.LIBSVM()
	wantError(t, err, "threshold")

	// An older release refuses a section that it does not know, so only a model with a threshold may have one.
	plain := must(modelfile.Read(bytes.NewReader(written(must(pipeline.Load("testdata/format1-svc.mercer"))))))
	if plain.Has("threshold") {
		t.Error("a model without a threshold has the section")
	}
	for name, value := range map[string]float64{"svc": math.NaN(), "gp": 0} {
		f := must(modelfile.Read(bytes.NewReader(written(must(pipeline.Load("testdata/format1-" + name + ".mercer"))))))
		f.PutFloat("threshold", value)
		var file bytes.Buffer
		must(0, f.Write(&file))
		if _, err := pipeline.Read(&file); !errors.Is(err, solvers.ErrFormat) {
			t.Errorf("a threshold of %v in a %s gave %v", value, name, err)
		}
	}
}
