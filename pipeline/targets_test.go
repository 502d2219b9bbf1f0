package pipeline_test

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer-go/mercer/pipeline"
	"github.com/mercer-go/mercer/solvers"
)

func TestSeveralTargets(t *testing.T) {
	r := costByHeat
	r.Target, r.Targets = "", []string{"cost", "count"} // which is not the file's order
	for _, m := range []*pipeline.Model{fitText(t, r, visits+"10/03/2021,4,0.1,,1\n"), must(pipeline.Load("testdata/format1-targets.mercer"))} {
		b, likelihood := must(predictText(t, m, "heat,count\n4,33\n", pipeline.Std)), 0.0
		for k, y := range [][]float64{cost, count} {
			// Dividing a target by its spread s is fitting it with s² times the kernel and the noise.
			g, s := textbook{bell, heat, y, nil}, stat.PopStdDev(y, nil)
			mean, v := g.at(4, bell)
			wantAnswer(t, b.Target(k).Answers[0], pipeline.Answer{Value: mean, Std: s * math.Sqrt(v), StdY: s * math.Sqrt(v+0.05)})
			wantNear(t, "a value", must(m.Predict(t.Context(), pipeline.Record{"heat": 4})).Values[k], mean, 1e-9)
			c, centred := g.factor()
			var alpha mat.VecDense
			must(0, c.SolveVecTo(&alpha, centred))
			likelihood -= (mat.Dot(centred, &alpha)/(s*s) + c.LogDet() + 5*math.Log(2*math.Pi*s*s)) / 2
		}
		wantNear(t, "the likelihood", *m.Info().LogLikelihood, likelihood, 1e-9)
		if b.Target(0).Targets != nil || !slices.Equal(b.Target(1).Targets, []float64{33}) || !slices.Equal(m.Info().Targets, r.Targets) {
			t.Errorf("the targets %v have the values %v and %v", m.Info().Targets, b.Target(0).Targets, b.Target(1).Targets)
		}
	}
	v := must(must(read(t, r, visits)).CrossValidate(t.Context(), pipeline.Folds{}))
	for k, y := range [][]float64{cost, count} {
		squared := 0.0
		for i := range y {
			mean, _ := textbook{bell, heat, y, nil}.without(i).at(heat[i], bell)
			squared += (mean - y[i]) * (mean - y[i]) / 5
		}
		wantNear(t, "a target's RMSE", v.PerTarget[k].Scores.RMSE, math.Sqrt(squared), 1e-9)
	}
}

func TestSeveralTargetsOfKRR(t *testing.T) {
	const text = "x,a,b,w\n0,1,300,1\n1,2,100,2\n1,3,250,1\n2,5,50,1\n3,4,70,3\n4,9,10,1\n"
	for _, r := range []pipeline.Recipe{{Weights: "w"}, {LogTarget: true}, {Scale: pipeline.None}, {AutoLambda: true}} {
		r.Solver, r.Target, r.Features = pipeline.KRR, "a, b", []string{"x"}
		m := saved(t, r, text)
		values := must(m.Predict(t.Context(), pipeline.Record{"x": 1.5})).Values
		for k, name := range []string{"a", "b"} { // a ridge is linear in its target, so scaling that changes nothing
			r.Target, r.AutoLambda, r.Lambda = name, false, new(m.Info().Settings["lambda"])
			wantNear(t, name, values[k], must(fitText(t, r, text).Predict(t.Context(), pipeline.Record{"x": 1.5})).Value, 1e-7)
		}
	}
}

func TestSeveralTargetsAreRefused(t *testing.T) {
	for want, r := range map[string]pipeline.Recipe{
		"svr takes one target": {Solver: pipeline.SVR, Target: "cost,count"},
		"named twice":          {Solver: pipeline.KRR, Target: "cost,5"},
		`numbered "price"`:     {Solver: pipeline.KRR, Target: "cost,price"},
		"has no name":          {Solver: pipeline.KRR, Target: "cost,"},
		"not both":             {Solver: pipeline.KRR, Target: "cost", Targets: []string{"count"}},
		"--noise-column":       {Solver: pipeline.GP, Target: "cost,count", NoiseColumn: "variance"},
	} {
		_, err := read(t, r, strings.ReplaceAll(visits, "/03/2021", ""))
		wantError(t, err, want)
	}
	p := must(read(t, pipeline.Recipe{Solver: pipeline.KRR, Target: "cost,count", Ignore: []string{"day"}}, visits))
	_, err := p.Tune(t.Context(), pipeline.Search{})
	wantError(t, err, "one at a time")
	m := must(p.Fit(t.Context()))
	_, err = m.Importances(t.Context(), nil, solvers.Permutation{})
	wantError(t, err, "one at a time")
	var bare bytes.Buffer
	must(0, solvers.Write(&bare, m.Fitted()))
	_, err = pipeline.Read(&bare)
	wantError(t, err, "several targets")

	if info := fitText(t, pipeline.Recipe{Solver: pipeline.KRR, Target: "a,b"}, "a;b;a,b\n1;2;3\n2;1;4\n").Info(); info.Targets != nil || info.Target != "a,b" {
		t.Errorf("the targets are %q and %q", info.Target, info.Targets)
	}
}
