package pipeline_test

import (
	"bytes"
	"math"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/pipeline"
)

const flowers = "../examples/data/flowers.csv"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// read reads training data from text.
func read(tb testing.TB, r pipeline.Recipe, text string) (*pipeline.Problem, error) {
	r.Reading.Input = strings.NewReader(text)
	return r.Read(tb.Context(), "train")
}

func fitText(tb testing.TB, r pipeline.Recipe, text string) *pipeline.Model {
	return must(must(read(tb, r, text)).Fit(tb.Context()))
}

func fitFlowers(tb testing.TB, r pipeline.Recipe) *pipeline.Model {
	return must(must(r.Read(tb.Context(), flowers)).Fit(tb.Context()))
}

func predictText(tb testing.TB, m *pipeline.Model, text string, details ...pipeline.Detail) (*pipeline.Batch, error) {
	d, err := m.ReadOptions(dataset.ReadOptions{Input: strings.NewReader(text)}).Read(tb.Context(), "test")
	if err != nil {
		return nil, err
	}
	return m.PredictData(tb.Context(), d, details...)
}

func written(m *pipeline.Model) []byte {
	var file bytes.Buffer
	must(0, m.Write(&file))
	return file.Bytes()
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
}

func wantNear(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance*max(1, math.Abs(want))) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

// wantAnswer allows for the rounding in which one row and many may differ.
func wantAnswer(t *testing.T, got, want pipeline.Answer) {
	t.Helper()
	numbers := func(a pipeline.Answer) []float64 {
		return append(append(append([]float64{a.Value, a.Std, a.StdY}, a.Components...), a.Probabilities...), a.Decision...)
	}
	g, w := numbers(got), numbers(want)
	if got.Label != want.Label || len(g) != len(w) {
		t.Errorf("got %+v, want %+v", got, want)
		return
	}
	for i := range g {
		wantNear(t, "a number of the answer", g[i], w[i], 1e-9)
	}
}

// everySolver has a recipe for flowers.csv with the details that its model gives.
var everySolver = []struct {
	recipe  pipeline.Recipe
	details []pipeline.Detail
}{
	{pipeline.Recipe{Solver: pipeline.SVC, Probability: true}, []pipeline.Detail{pipeline.Probabilities, pipeline.Decision}},
	{pipeline.Recipe{Solver: pipeline.NuSVC}, []pipeline.Detail{pipeline.Decision}},
	{pipeline.Recipe{Solver: pipeline.Logistic}, []pipeline.Detail{pipeline.Probabilities, pipeline.Decision}},
	{pipeline.Recipe{Solver: pipeline.GPC, NoOptimize: true}, []pipeline.Detail{pipeline.Probabilities, pipeline.Decision, pipeline.Std}},
	{pipeline.Recipe{Solver: pipeline.SVR, Target: "bloom_days"}, nil},
	{pipeline.Recipe{Solver: pipeline.NuSVR, Target: "bloom_days"}, nil},
	{pipeline.Recipe{Solver: pipeline.KRR, Target: "bloom_days"}, nil},
	{pipeline.Recipe{Solver: pipeline.GP, Target: "bloom_days", NoOptimize: true}, []pipeline.Detail{pipeline.Std}},
	{pipeline.Recipe{Solver: pipeline.Spline, Target: "bloom_days", Features: []string{"petal_mm"}}, nil},
	{pipeline.Recipe{Solver: pipeline.OneClass, Probability: true}, []pipeline.Detail{pipeline.Probabilities, pipeline.Decision}},
	{pipeline.Recipe{Solver: pipeline.PCA, Target: "variety", Components: 3}, nil},
}
