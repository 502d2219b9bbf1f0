package solvers_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

var scaledBell = kernels.Scaled{Kernel: kernels.RBF{}}

// sampled returns f with noise of this deviation, at n even steps from 0 to 1.
func sampled(n int, noise float64, f func(x float64) float64) (*mat.Dense, []float64) {
	x, y, random := floats.Span(make([]float64, n), 0, 1), make([]float64, n), rand.New(rand.NewPCG(1, 2))
	for i, v := range x {
		y[i] = f(v) + noise*random.NormFloat64()
	}
	return column(x), y
}

func wantWarning(t *testing.T, m solvers.Model, part string) {
	t.Helper()
	if got := m.Report().Warning; !strings.Contains(got, part) || part == "" && got != "" {
		t.Errorf("the warning is %q, want %q", got, part)
	}
}

// One climb from the data's scale takes each of these waves for noise. The longest goes through growing samples.
func TestGPOptimizeFindsAFastWave(t *testing.T) {
	for _, n := range []int{100, 900} {
		x, y := sampled(n, 0.1, func(x float64) float64 { return math.Sin(0.6 * float64(n) * x) })
		s := solvers.GP{Kernel: scaledBell, Optimize: true}
		for s.Options.Seed = range uint64(1 + 400/n) {
			model := must(s.Fit(t.Context(), x, y))(t)
			near(t, "noise", model.Noise(), 0.01, 0.003)
			wantWarning(t, model, "")
		}
		if s.Local = true; n == 100 {
			wantWarning(t, must(s.Fit(t.Context(), x, y))(t), "explains nothing")
		}
	}
}

func TestGPOptimizeFindsAPeriodBesideATrend(t *testing.T) {
	const period = 0.087
	x, y := sampled(120, 0.02, func(x float64) float64 { return 5*x*x + 0.3*math.Exp(math.Sin(2*math.Pi*x/period)) })
	k := kernels.Sum{scaledBell, kernels.Scaled{Kernel: kernels.Periodic{}}}
	onBackends(t, func(t *testing.T, o solvers.Options) {
		found := paramsOf(must(solvers.GP{Kernel: k, Center: true, Optimize: true, Options: o}.Fit(t.Context(), x, y))(t))
		near(t, "period", found["periodic.period"], period, 1e-4)
		near(t, "noise", found["noise"], 4e-4, 1.5e-4)
	})
}

func TestGPOptimizeIsNotFooledByCopies(t *testing.T) {
	x, y := sampled(40, 0.3, func(x float64) float64 { return math.Sin(5 * x) })
	s := solvers.GP{Kernel: scaledBell, Optimize: true}
	want := paramsOf(must(s.Fit(t.Context(), x, y))(t))
	twice := column(slices.Repeat(x.RawMatrix().Data, 2))
	model := must(s.Fit(t.Context(), twice, slices.Repeat(y, 2)))(t)
	for name, got := range paramsOf(model) {
		near(t, name, got, want[name], 1e-2*want[name])
	}
	if !strings.Contains(model.Report().Reason, "40 copies") {
		t.Errorf("the report is %v", model.Report())
	}

}

// Ratings at a few doses repeat each other by chance. The fit must be that of the same ratings made slightly different.
func TestGPOptimizeCountsEveryRating(t *testing.T) {
	x, y := sampled(200, 0.5, func(x float64) float64 { return 3 + math.Sin(3*x) })
	x.Apply(func(_, _ int, v float64) float64 { return math.Round(9 * v) }, x)
	distinct := make([]float64, len(y))
	for i := range y {
		y[i] = math.Round(y[i])
		distinct[i] = y[i] + 1e-9*float64(i)
	}
	s := solvers.GP{Kernel: scaledBell, Center: true, Optimize: true}
	near(t, "likelihood", likelihoodOf(must(s.Fit(t.Context(), x, y))(t)), likelihoodOf(must(s.Fit(t.Context(), x, distinct))(t)), 1e-3)
}

func TestGPOptimizeSaysWhatIsWrong(t *testing.T) {
	wave, y := sampled(60, 0.1, func(x float64) float64 { return math.Sin(9 * x) })
	_, noise := sampled(60, 1, func(float64) float64 { return 0 })
	length := kernels.Scaled{Kernel: kernels.RBF{LengthScale: 1}}
	for part, c := range map[string]struct {
		solvers.GP
		y []float64
	}{
		"the same at every point":                  {solvers.GP{Kernel: length, Center: true}, filled(0.1, 60)},
		"explains nothing":                         {solvers.GP{Kernel: length}, noise},
		"noise ended at the lower bound":           {solvers.GP{Kernel: length, Bounds: map[string][2]float64{"noise": {0.1, 1}}}, y},
		"rbf.lengthscale ended at the upper bound": {solvers.GP{Kernel: length, Bounds: map[string][2]float64{"rbf.lengthscale": {0, 0.05}}}, y},
		"constant.value ended":                     {solvers.GP{Kernel: kernels.Sum{length, kernels.Constant{}}, Center: true}, y},
	} {
		c.Optimize = true
		wantWarning(t, reloaded(t, must(c.Fit(t.Context(), wave, c.y))(t)), part)
	}
	// Where the points' own noise is all there is, none should be shared.
	wantWarning(t, must(solvers.GP{Kernel: length, Optimize: true}.Fit(t.Context(), dataset.WithNoise(wave, filled(0.02, 60)), y))(t), "")
}

// At the maximum of the posterior, the likelihood's slope by a logarithm cancels the prior's.
func TestGPPriorsPullTheOptimum(t *testing.T) {
	x, y := sampled(30, 0.1, func(x float64) float64 { return math.Sin(9 * x) })
	s := solvers.GP{Kernel: kernels.Scaled{Scale: 1, Kernel: kernels.RBF{LengthScale: 1}}, Optimize: true, Priors: map[string]solvers.Prior{
		"rbf.lengthscale": solvers.LogNormalPrior{Median: 0.05, Sigma: 0.2}, "noise": solvers.GammaPrior{Shape: 20, Rate: 100},
	}}
	model := must(s.Fit(t.Context(), x, y))(t)
	found := paramsOf(model)
	want := map[string]float64{"rbf.lengthscale": math.Log(found["rbf.lengthscale"]/0.05) / 0.04, "noise": 100*found["noise"] - 20}
	s.Kernel, s.Noise = model.Kernel(), model.Noise()
	for _, slope := range must(s.Likelihood(t.Context(), x, y))(t).Gradient {
		near(t, slope.Name, slope.Value*found[slope.Name], want[slope.Name], 0.02)
	}
	for cause, priors := range map[string]map[string]solvers.Prior{
		"positive and finite":     {"noise": solvers.LogNormalPrior{Median: 1}},
		"the prior of noise is <": {"noise": nil},
		`no hyperparameter "x"`:   {"x": solvers.GammaPrior{Shape: 1, Rate: 1}},
	} {
		s.Priors = priors
		refused(t, errorOf(s.Fit(t.Context(), x, y)), cause)
	}
}

func TestGPOptimizeIsTheSameOnAnyThreads(t *testing.T) {
	x, y := dataset.Regression(50, 2, 0.2, 1)
	var found []string
	for _, threads := range []int{1, 5} {
		var told []solvers.Progress
		o := solvers.Options{Threads: threads, Progress: func(p solvers.Progress) { told = append(told, p) }}
		found = append(found, must(solvers.GP{Kernel: unitScales, Optimize: true, Restarts: 2, Options: o}.Fit(t.Context(), x, y))(t).Kernel().String())
		if p := told[9]; p.Stage != "optimize" || p.Done != 10 || p.Left <= 0 {
			t.Errorf("the tenth progress is %+v", p)
		}
	}
	if found[0] != found[1] {
		t.Errorf("the kernels differ: %q", found)
	}
}
