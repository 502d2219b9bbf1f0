package pipeline_test

import (
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/internal/tool/realdata"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/pipeline"
	"github.com/mercer-go/mercer/solvers"
)

// twoScales has features in very different units.
func twoScales() string {
	text := "metres,grams,y\n"
	for i := range 40 {
		a, b := float64(i*7%40), float64(i*11%37)
		text += fmt.Sprintf("%v,%v,%v\n", 100*a, b/1000, 50*math.Sin(a/6)+math.Cos(b/5)+0.1*math.Sin(float64(i*i)))
	}
	return text
}

func hyperparameters(m *pipeline.Model) map[string]float64 {
	values := map[string]float64{"noise": m.Info().Settings["noise"]}
	for _, p := range kernels.Params(m.Info().Kernel) {
		values[p.Name] = p.Value
	}
	return values
}

func TestBoundsAndPriorsAreInTheFilesUnits(t *testing.T) {
	found := hyperparameters(fitText(t, pipeline.Recipe{
		Solver: pipeline.GP, Bounds: map[string][2]float64{"rbf.lengthscale[0]": {10, 300}, "noise": {4, 9}},
		Priors: map[string]solvers.Prior{"rbf.lengthscale[1]": solvers.LogNormalPrior{Median: 0.5, Sigma: 1e-4}},
	}, twoScales()))
	for name, want := range map[string]float64{"rbf.lengthscale[0]": 300, "rbf.lengthscale[1]": 0.5, "noise": 4} {
		wantNear(t, name, found[name], want, 1e-4)
	}

	// One bound for a length scale that both features share.
	shared := pipeline.Recipe{Solver: pipeline.GP, Kernel: kernels.Matern{}, Bounds: map[string][2]float64{"matern.lengthscale": {10, 300}}}
	wantNear(t, "the shared length scale", hyperparameters(fitText(t, shared, twoScales()))["matern.lengthscale"], 300, 1e-9)
}

func TestEachTermGetsAVariance(t *testing.T) {
	k, fixed, err := kernels.ParseFixed("on([metres],rbf()) + fixed(3)*on([grams],rbf())")
	found := hyperparameters(fitText(t, pipeline.Recipe{Solver: pipeline.GP, Kernel: must(k, err), Fixed: fixed}, twoScales()))
	if found["scale1"] < 500 || found["scale2"] != 3 {
		t.Errorf("the hyperparameters are %v, want a large first variance and the second still 3", found)
	}
}

func TestAClassifiersAddedVariance(t *testing.T) {
	r := pipeline.Recipe{Solver: pipeline.GPC, Features: []string{"petal_mm"}, Local: true, Fixed: []string{"scale"}}
	wantNear(t, "fixed", hyperparameters(fitFlowers(t, r))["scale"], 4, 0)
	r.Fixed, r.Priors = nil, map[string]solvers.Prior{"scale": solvers.LogNormalPrior{Median: 300, Sigma: 0.01}}
	wantNear(t, "under a prior", hyperparameters(fitFlowers(t, r))["scale"], 300, 0.01)
}

func TestWarningsAndNotesNameColumns(t *testing.T) {
	m := fitText(t, pipeline.Recipe{Solver: pipeline.GP, Bounds: map[string][2]float64{"rbf.lengthscale[0]": {10, 300}}}, twoScales())
	if got := m.Info().Warning; !strings.Contains(got, `rbf.lengthscale[0] ("metres")`) {
		t.Errorf("the warning is %q", got)
	}
	notes := must(read(t, pipeline.Recipe{Solver: pipeline.GP}, "sold,price,y\n20210131,20210132,1\n20210201,20210201,2\n")).Notes()
	if got := strings.Join(notes, "\n"); strings.Count(got, "--date-format") != 1 || !strings.Contains(got, `"sold" is read as numbers`) {
		t.Errorf("the notes are %q", got)
	}
}

func TestBadSearchSettings(t *testing.T) {
	bounds := func(name string, low, high float64) map[string][2]float64 {
		return map[string][2]float64{name: {low, high}}
	}
	for cause, r := range map[string]pipeline.Recipe{
		"leaves no value":                     {Solver: pipeline.GP, Bounds: bounds("noise", 2, 1)},
		`no hyperparameter "size" (--bounds)`: {Solver: pipeline.GP, Bounds: bounds("size", 1, 2)},
		"as in rbf(lengthscale=1)":            {Solver: pipeline.GP, Kernel: kernels.RBF{}, Bounds: bounds("rbf.lengthscale", 1, 2)},
		"noise is fixed":                      {Solver: pipeline.GP, Fixed: []string{"noise"}, Bounds: bounds("noise", 1, 2)},
		"rbf.lengthscale is fixed":            {Solver: pipeline.GP, Fixed: []string{"rbf.lengthscale"}, Bounds: bounds("rbf.lengthscale", 1, 2)},
		"in two ways":                         {Solver: pipeline.GP, Kernel: must(kernels.Parse("rbf()+2*matern()")), Fixed: []string{"scale", "scale2"}},
		"--no-optimize turns off":             {Solver: pipeline.GP, NoOptimize: true, Restarts: 2},
		"krr does not take --restarts":        {Solver: pipeline.KRR, Restarts: 2},
		"approx is for gp and gpc":            {Solver: pipeline.KRR, Method: solvers.Approx},
		"gpc has no --method nystrom":         {Solver: pipeline.GPC, Method: solvers.Nystrom},
	} {
		p, err := read(t, r, twoScales())
		if err == nil {
			_, err = p.Fit(t.Context())
		}
		wantError(t, err, cause)
	}
}

// The right answers are the best of scikit-learn's five starts. Poorer optima lie at −735.27, −760.83 and 172.34.
func TestAirlineWithNoStartingValues(t *testing.T) {
	text := string(must(os.ReadFile(realdata.Path(t, "tables/airline.csv"))))
	k, fixed, err := kernels.ParseFixed("rbf()+rbf()*periodic(period=fixed(365.25))")
	for seed := range uint64(3) {
		o := solvers.Options{Seed: seed}
		m := fitText(t, pipeline.Recipe{Solver: pipeline.GP, Options: o}, text)
		wantNear(t, "the likelihood", *m.Info().LogLikelihood, -715.85, 0.005/715)
		wantNear(t, "the length scale", hyperparameters(m)["rbf.lengthscale"], 78.9, 0.05/78)

		seasonal := pipeline.Recipe{Solver: pipeline.GP, Kernel: must(k, err), Fixed: fixed, LogTarget: true, Options: o}
		m = fitText(t, seasonal, strings.Join(strings.SplitAfter(text, "\n")[:121], ""))
		wantNear(t, "the likelihood of the logs", *m.Info().LogLikelihood, 197.14, 0.005/197)
	}
}
