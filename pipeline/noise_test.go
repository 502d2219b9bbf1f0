package pipeline_test

import (
	"math"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/pipeline"
)

// These are testdata/visits.csv and its columns.
var (
	visits   = string(must(os.ReadFile("testdata/visits.csv")))
	heat     = []float64{3, 7, 5, 2, 8}
	variance = []float64{0.1, 0.4, 0.2, 0.3, 0.5}
	count    = []float64{10, 20, 40, 70, 90}
	cost     = []float64{2.5, 1.5, 4, 6.5, 3}
)

// costByHeat is the recipe whose kernel is bell.
var costByHeat = pipeline.Recipe{
	Solver: pipeline.GP, Target: "cost", Features: []string{"heat"}, Kernel: kernels.RBF{LengthScale: 2}, Noise: new(0.05), NoOptimize: true,
}

func bell(a, b float64) float64 { return math.Exp(-(a - b) * (a - b) / 8) }

// textbook is a GP on centred targets, with the noise 0.05 and any of each row's own.
type textbook struct {
	k         func(a, b float64) float64
	x, y, own []float64
}

func (g textbook) factor() (*mat.Cholesky, *mat.VecDense) {
	n := len(g.x)
	gram, centred := mat.NewSymDense(n, nil), mat.NewVecDense(n, nil)
	for i := range n {
		for j := range n {
			gram.SetSym(i, j, g.k(g.x[i], g.x[j]))
		}
		centred.SetVec(i, g.y[i]-stat.Mean(g.y, nil))
	}
	for i := range n {
		if gram.SetSym(i, i, gram.At(i, i)+0.05); g.own != nil {
			gram.SetSym(i, i, gram.At(i, i)+g.own[i])
		}
	}
	var c mat.Cholesky
	c.Factorize(gram)
	return &c, centred
}

// at returns the posterior mean, with that of the targets, and the variance at z of the part of f whose kernel is term.
func (g textbook) at(z float64, term func(a, b float64) float64) (mean, variance float64) {
	c, centred := g.factor()
	var solved mat.VecDense
	cross := mat.NewVecDense(len(g.x), nil)
	for i, x := range g.x {
		cross.SetVec(i, term(z, x))
	}
	must(0, c.SolveVecTo(&solved, cross))
	return stat.Mean(g.y, nil) + mat.Dot(&solved, centred), term(z, z) - mat.Dot(&solved, cross)
}

// without returns the GP that has not seen row i.
func (g textbook) without(i int) textbook {
	for _, v := range []*[]float64{&g.x, &g.y, &g.own} {
		if *v != nil {
			*v = slices.Delete(slices.Clone(*v), i, i+1)
		}
	}
	return g
}

func TestNoiseColumn(t *testing.T) {
	r, g := costByHeat, textbook{bell, heat, cost, variance}
	r.NoiseColumn = "variance"
	mean, v := g.at(4, bell)
	want := func(own float64) pipeline.Answer {
		return pipeline.Answer{Value: mean, Std: math.Sqrt(v), StdY: math.Sqrt(v + 0.05 + own)}
	}
	for _, m := range []*pipeline.Model{fitText(t, r, visits), must(pipeline.Load("testdata/format1-noise.mercer"))} {
		for text, own := range map[string]float64{"heat,variance\n4,2\n": 2, "heat,variance\n4,\n": 0.3, "heat\n4\n": 0.3, "4,2,0\n": 2} {
			wantAnswer(t, must(predictText(t, m, text, pipeline.Std)).Answers[0], want(own))
		}
		wantAnswer(t, must(m.Predict(t.Context(), pipeline.Record{"heat": 4, "variance": 2}, pipeline.Std)), want(2))
		wantAnswer(t, must(m.Predict(t.Context(), pipeline.Record{"heat": 4}, pipeline.Std)), want(0.3))
		wantRefused(t, m, "heat,variance\n4,1\n4,-2\n", "line 3: the noise variance")
		wantRefused(t, m, "4,2\n", "more than one way")
	}
	for i, a := range must(must(read(t, r, visits)).CrossValidate(t.Context(), pipeline.Folds{})).Answers {
		_, v := g.without(i).at(heat[i], bell)
		wantNear(t, "a held-out deviation", a.StdY, math.Sqrt(v+0.05+variance[i]), 1e-9)
	}

	r.Features = nil
	if features := fitText(t, r, "heat,variance,cost\n1,1,1\n2,1,3\n3,,\n").Info().Features; len(features) != 1 {
		t.Errorf("the features are %v", features)
	}
	for cell, want := range map[string]string{"": "is missing", "-0.5": "is -0.5"} {
		_, err := read(t, r, "heat,variance,cost\n1,1,1\n2,"+cell+",3\n")
		wantError(t, err, `line 3: the noise variance in column "variance" `+want)
	}
	r.Solver, r.Noise, r.NoOptimize = pipeline.KRR, nil, false
	wantError(t, r.Validate(), "does not take --noise-column")
}
