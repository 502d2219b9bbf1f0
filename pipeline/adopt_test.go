package pipeline_test

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/pipeline"
	"github.com/mercer-go/mercer/solvers"
)

func standardised(values []float64, center, scale float64) (z []float64) {
	for _, v := range values {
		z = append(z, (v-center)/scale)
	}
	return z
}

func TestAdoptedModelTakesAndGivesRawValues(t *testing.T) {
	const meanCost = 3.5
	x := mat.NewDense(len(heat), 1, standardised(heat, 5, 2))
	fitted := must(solvers.GP{Kernel: kernels.RBF{LengthScale: 1}, Noise: 0.05}.Fit(t.Context(), x, standardised(cost, meanCost, 3)))
	origin := pipeline.Origin{
		Rows: len(heat), Features: []string{"heat"}, Centers: []float64{5}, Scales: []float64{2}, Fills: []float64{4},
		Targets: []string{"cost"}, TargetCenters: []float64{meanCost}, TargetScales: []float64{3},
	}
	mean, v := textbook{bell, heat, cost, nil}.at(4, bell)
	want := pipeline.Answer{Value: mean, Std: 3 * math.Sqrt(v), StdY: 3 * math.Sqrt(v+0.05)}
	for _, m := range []*pipeline.Model{must(pipeline.Adopt(fitted, origin)), must(pipeline.Load("testdata/format1-adopted.mercer"))} {
		fromFile := must(predictText(t, m, "other,heat\n1,4\n1,NA\n", pipeline.Std)).Answers
		for _, got := range append(fromFile, must(m.PredictPoints(t.Context(), mat.NewDense(2, 1, []float64{4, math.NaN()}), pipeline.Std))...) {
			wantAnswer(t, got, want)
		}
		_, err := m.PredictPoints(t.Context(), mat.NewDense(1, 2, nil))
		wantError(t, err, "2 features")
	}

	for cause, wrong := range map[string]pipeline.Origin{
		"differ in number": {Features: []string{"a", "b"}},
		"name of its own":  {Features: []string{""}},
		"scaling":          {Centers: []float64{0}, Scales: []float64{0}},
		"another's model":  {Solver: pipeline.SVC},
	} {
		_, err := pipeline.Adopt(fitted, wrong)
		wantError(t, err, cause)
	}
}

func TestAdoptedClassesKeepTheirNames(t *testing.T) {
	for _, classes := range [][]string{{"-1", "7"}, {"no", "yes"}, {"10", "2"}} {
		fitted := must(solvers.SVC{Kernel: kernels.Linear{}}.Fit(t.Context(), mat.NewDense(2, 1, []float64{-1, 1}), pipeline.Labels(classes)))
		m := must(pipeline.Adopt(fitted, pipeline.Origin{Classes: classes}))
		wantAnswers(t, m, "0 1:-2\n0 1:2\n", classes[0]+" "+classes[1])
		if got := m.Info().Classes; !slices.Equal(got, classes) {
			t.Errorf("the classes are %v, want %v", got, classes)
		}
	}
}

func TestABareModelOfStringsKeepsTheirCase(t *testing.T) {
	var file bytes.Buffer
	texts := dataset.Strings([]string{"abab", "cdcd"})
	must(0, solvers.Write(&file, must(solvers.SVC{Kernel: kernels.Spectrum{Length: 2}}.Fit(t.Context(), texts, []int{1, 2}))))
	m := must(pipeline.Read(&file))
	wantAnswers(t, m, "sequence\nabab\ncdcd\n", "1 2")
	if got := must(m.PredictPoints(t.Context(), texts)); got[0].Label != "1" || got[1].Label != "2" {
		t.Errorf("got %+v", got)
	}
}
