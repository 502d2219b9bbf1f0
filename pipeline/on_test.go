package pipeline_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/pipeline"
	"github.com/mercer-go/mercer/solvers"
)

// plant has a column that numbers the rows, and a site that only one row has.
var plant = "id,site,day,load,heat,y\n" + rows(30, func(i int) string {
	site := []string{"north", "south", "east"}[i%2+2*(1-min(i, 1))]
	return fmt.Sprintf("%d,%s,2021-%02d-%02d,%d,%v,%v", 1+i*7%30, site, 1+i%12, 1+i%28, 100*(i*5%11), float64(i*3%7)/10, math.Sin(float64(i)))
})

func withKernel(r pipeline.Recipe, text string) pipeline.Recipe {
	r.Kernel = must(kernels.Parse(text))
	return r
}

func TestOnTakesTheFilesColumns(t *testing.T) {
	mean, v := textbook{bell, heat, cost, nil}.at(4, bell)
	models := []*pipeline.Model{must(pipeline.Load("testdata/format1-on.mercer"))}
	for _, columns := range []string{"heat", "HEAT", "2", `"2"`} {
		r := withKernel(costByHeat, "on(["+columns+"],rbf(lengthscale=2))")
		r.Features, r.Reading.Text = nil, []string{"day"} // whose five indicators come first
		models = append(models, saved(t, r, visits))
	}
	for _, m := range models {
		wantAnswer(t, must(m.Predict(t.Context(), pipeline.Record{"heat": 4, "count": 7}, pipeline.Std)), pipeline.Answer{Value: mean, Std: math.Sqrt(v), StdY: math.Sqrt(v + 0.05)})
		if got := m.Info().Kernel.String(); got != "on([heat],rbf(lengthscale=2))" {
			t.Errorf("the kernel is %s", got)
		}
	}
}

func TestOnACategoryTakesAllItsIndicators(t *testing.T) {
	p := must(read(t, withKernel(pipeline.Recipe{Solver: pipeline.KRR, Scale: pipeline.None}, "on([heat,site,id],on([site],linear())+on([3],linear()))"), plant))
	gram := must(accel.Gram(t.Context(), must(p.Kernel()), must(p.Points()), accel.Options{}))
	// Rows 1, 2 and 3 have the ids 8, 15 and 22, and the first and last of them share a site.
	wantNear(t, "k(x₁, x₂)", gram.At(1, 2), 8*15, 1e-12)
	wantNear(t, "k(x₁, x₃)", gram.At(1, 3), 1+8*22, 1e-12)
	if !slices.Contains(p.Notes(), `no part of the kernel uses "day", "load", "heat"`) || p.LeftOut() != nil {
		t.Errorf("%v is left out, and the notes are %q", p.LeftOut(), p.Notes())
	}
}

func TestOnInFoldsThatLackACategory(t *testing.T) {
	whole := pipeline.Recipe{Solver: pipeline.KRR, Features: []string{"site", "heat"}, Kernel: kernels.RBF{Gamma: 0.3}}
	chosen := withKernel(pipeline.Recipe{Solver: pipeline.KRR}, "on([heat,site],rbf(gamma=0.3))")
	rmse := func(r pipeline.Recipe) float64 {
		return must(must(read(t, r, plant)).CrossValidate(t.Context(), pipeline.Folds{Count: 3})).Scores.RMSE
	}
	whole.Groups, chosen.Groups = "id", "id" // so that both have the same folds
	wantNear(t, "the RMSE", rmse(chosen), rmse(whole), 1e-9)
}

func TestOnKeepsOnlySharedUnits(t *testing.T) {
	unscaled := func(m *pipeline.Model) (names []string) {
		for _, f := range m.Info().Features {
			if f.Categories == nil && f.Scale == 1 {
				names = append(names, f.Name)
			}
		}
		return names
	}
	for text, want := range map[string][]string{
		"on([day],periodic(period=365.25))+on([load,heat],rbf())":                 nil,
		"on([day],rbf(lengthscale=50))+on([load,heat],rbf(lengthscale=[300,.2]))": nil,
		"on([day],rbf(lengthscale=50))+on([load,heat],rbf(lengthscale=300))":      {"load", "heat"},
		"on([site],rbf())*periodic(period=400)":                                   {"day", "load", "heat"},
	} {
		m := fitText(t, withKernel(pipeline.Recipe{Solver: pipeline.GP}, text), plant)
		if got := unscaled(m); !slices.Equal(got, want) {
			t.Errorf("%s leaves %v unscaled, want %v", text, got, want)
		}
		pasted := withKernel(pipeline.Recipe{Solver: pipeline.GP, NoOptimize: true, Noise: new(m.Info().Settings["noise"])}, m.Info().Kernel.String())
		wantNear(t, "the likelihood of "+pasted.Kernel.String(), *fitText(t, pasted, plant).Info().LogLikelihood, *m.Info().LogLikelihood, 1e-7)
	}
	p := must(read(t, withKernel(pipeline.Recipe{Solver: pipeline.SVR, C: 1}, "on([day],matern(lengthscale=1))+on([load,heat],rbf(gamma=1))"), plant))
	m := must(p.Tune(t.Context(), pipeline.Search{Grid: solvers.Grid{"matern.lengthscale": {70}}})).Model
	if got := m.Info().Kernel.String(); !slices.Equal(unscaled(m), []string{"day"}) || !strings.Contains(got, "lengthscale=70") {
		t.Errorf("tuning gives %s, and leaves %v unscaled", got, unscaled(m))
	}
}

func TestOnWithEverySolver(t *testing.T) {
	for _, test := range everySolver {
		if r := withKernel(test.recipe, "on([stem_cm,soil],rbf(gamma=0.5))"); r.Solver != pipeline.Spline {
			record, plain := pipeline.Record{"stem_cm": 30, "soil": "loam"}, test.recipe
			plain.Features, plain.Kernel = []string{"stem_cm", "soil"}, kernels.RBF{Gamma: 0.5}
			if r.Probability, plain.Probability = false, false; r.Solver != pipeline.GPC {
				r.Tolerance, plain.Tolerance = 1e-9, 1e-9
			}
			got, want := must(fitFlowers(t, r).Predict(t.Context(), record)), must(fitFlowers(t, plain).Predict(t.Context(), record))
			if wantNear(t, string(r.Solver), got.Value, want.Value, 1e-6); got.Label != want.Label {
				t.Errorf("%s answers %s, want %s", r.Solver, got.Label, want.Label)
			}
		}
	}
}

func TestOnRefusesOtherColumns(t *testing.T) {
	const sparse = "1 1:1 3:2\n2 2:1\n"
	for _, test := range []struct{ kernel, text, want string }{
		{"on([lode],rbf())", plant, `"lode", which is not a column (--kernel): the features are "id", "day", "load", "heat"`},
		{"on([y],rbf())", plant, "is the target"},
		{"on([7],rbf())", plant, "is not a column"},
		{"on([site],rbf())", plant, "is ignored"},
		{"on([load,4],rbf())", plant, "already has"},
		{"on([load],on([heat],rbf()))", plant, "around it"},
		{"on([load],on([4],rbf()))", plant, "around it"},
		{"on([load],rbf())", sparse, "have no names"},
		{"on([4],rbf())", sparse, "from 1 to 3"},
		{"on([1],rbf())", ">a\nACGT\n", "strings"},
	} {
		r := withKernel(pipeline.Recipe{Solver: pipeline.KRR}, test.kernel)
		if test.text == plant {
			r.Ignore = []string{"site"}
		}
		_, err := read(t, r, test.text)
		wantError(t, err, test.want)
	}
	wantAnswers(t, saved(t, withKernel(pipeline.Recipe{Solver: pipeline.KRR, Scale: pipeline.None, Lambda: new(4.0)}, "on([3],linear())"), sparse), "0 1:9 3:4\n", "1")
}
