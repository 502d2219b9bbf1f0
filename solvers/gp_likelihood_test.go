package solvers_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/tool/realdata"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// gradientIs compares each derivative of the likelihood with a finite difference.
func gradientIs(t *testing.T, s solvers.GP, x dataset.Points, y []float64) {
	got := must(s.Likelihood(t.Context(), x, y))(t)
	params := append(kernels.Params(s.Kernel), kernels.Param{Name: "noise", Value: s.Noise})
	if len(got.Gradient) != len(params) {
		t.Fatalf("the gradient is %v, want one by %v", got.Gradient, params)
	}
	for i, p := range params {
		want := fd.Derivative(func(v float64) float64 {
			moved := s
			if p.Name == "noise" {
				moved.Noise = v
			} else {
				moved.Kernel = must(kernels.WithParams(s.Kernel, kernels.Param{Name: p.Name, Value: v}))(t)
			}
			likelihood, _ := must(moved.Fit(t.Context(), x, y))(t).LogLikelihood()
			return likelihood
		}, p.Value, &fd.Settings{Formula: fd.Central, Step: 1e-4 * math.Abs(p.Value)})
		near(t, p.Name, got.Gradient[i].Value, want, 1e-5*max(math.Abs(want), 1))
		if got.Gradient[i].Name != p.Name {
			t.Errorf("derivative %d is by %s, want %s", i, got.Gradient[i].Name, p.Name)
		}
	}
	fitted, _ := must(s.Fit(t.Context(), x, y))(t).LogLikelihood()
	near(t, "value", got.Value, fitted, 1e-9*math.Abs(fitted))
}

func TestGPGradientForEveryKernel(t *testing.T) {
	const n = 37
	x, y := dataset.Regression(n, 4, 0.2, 1)
	x.SetRow(1, x.RawRowView(0)) // where a Matérn kernel has no slope by the distance
	x.Apply(func(_, _ int, v float64) float64 { return math.Abs(v) }, x)
	random, words := rand.New(rand.NewPCG(1, 1)), make([]string, n)
	for i := range 12 * n {
		words[i%n] += string("ACGT"[random.IntN(4)])
	}
	for data, texts := range map[*dataset.Points][]string{
		new(dataset.Points(x)): {
			"2*linear", "poly(degree=3,gamma=0.3,coef0=0.7)", "0.1*sigmoid(gamma=0.05,coef0=0.5) + rbf(gamma=2)",
			"rbf(gamma=0.4)", "rbf(lengthscale=1.3)", "rbf(lengthscale=[1,2,0.7,3])", "laplacian(gamma=0.4)",
			"matern(nu=0.5,lengthscale=1.3)", "matern(nu=1.5,lengthscale=1.3)", "matern(nu=2.5,lengthscale=1.3)",
			"matern(nu=0.5,lengthscale=[1,2,0.7,3])", "matern(nu=2.5,lengthscale=[1,2,0.7,3])",
			"rq(alpha=0.8,lengthscale=1.3)", "rq(alpha=3,lengthscale=[1,2,0.7,3])", "periodic(period=2.3,lengthscale=1.5)",
			"chi2(gamma=0.5)", "2*intersection", "2*hellinger", "2*additive_chi2", "0.1*spline",
			"1.5 + 2*rbf(gamma=0.4)*periodic(period=2.3,lengthscale=1.5) + 0.3*linear*matern(nu=1.5,lengthscale=2)",
			"(rbf(gamma=0.4) + 0.5*laplacian(gamma=0.2))*(2 + poly(degree=2,gamma=0.3,coef0=0.7))",
			"2*normalize(poly(degree=2,gamma=0.3,coef0=0.7) + rbf(gamma=0.4))",
		},
		new(dataset.Strings(words)):                     {"0.2*spectrum(length=2)", "2*normalize(gapweight(length=2,lambda=0.6))"},
		new(bellForms(t, x, x)["sparse"].x):             {"rbf(lengthscale=[1,2,0.7,3]) + 0.3*linear", "laplacian(gamma=0.4)"},
		new(dataset.Precomputed(bellMatrix(x, x), nil)): {"precomputed"},
	} {
		for _, text := range texts {
			t.Run(text, func(t *testing.T) {
				onBackends(t, func(t *testing.T, o solvers.Options) {
					s := solvers.GP{Kernel: must(kernels.Parse(text))(t), Noise: 0.3, Options: o}
					noisy := dataset.WithNoise(*data, cycle(n, 0, 0.2))
					gradientIs(t, s, noisy, y)
					s.Method, s.Centers = solvers.Nystrom, 4
					gradientIs(t, s, noisy, y)
				})
			})
		}
	}
}

func TestGPGradientOverSeveralBlocks(t *testing.T) {
	x, y := dataset.Regression(1100, 2, 0.2, 1)
	onBackends(t, func(t *testing.T, o solvers.Options) {
		s := solvers.GP{Kernel: must(kernels.Parse("2*matern(nu=2.5,lengthscale=[1,2])"))(t), Noise: 0.3, Options: o}
		gradientIs(t, s, rowRange(x, 0, 300), y[:300])
		s.Method, s.Centers = solvers.Nystrom, 25
		gradientIs(t, s, x, y)
	})
}

// drawn returns noisy targets from a process whose second feature hardly matters.
func drawn(t *testing.T, n int) (*mat.Dense, []float64) {
	x, y := dataset.Normal(n, 2, 1), mat.Col(nil, 0, dataset.Normal(n, 1, 2))
	f := must(solvers.GP{Kernel: must(kernels.Parse("4*rbf(lengthscale=[0.5,20])"))(t)}.SamplePrior(t.Context(), x, 1, 3))(t)
	return x, floats.AddScaledTo(y, entries(f), 0.1, y)
}

func paramsOf(model *solvers.GPModel) map[string]float64 {
	params := map[string]float64{"noise": model.Noise()}
	for _, p := range kernels.Params(model.Kernel()) {
		params[p.Name] = p.Value
	}
	return params
}

func likelihoodOf(model *solvers.GPModel) float64 {
	likelihood, _ := model.LogLikelihood()
	return likelihood
}

var unitScales = kernels.Scaled{Scale: 1, Kernel: kernels.RBF{LengthScales: []float64{1, 1}}}

func TestGPOptimizeFindsTheProcess(t *testing.T) {
	x, y := drawn(t, 150)
	for _, method := range []solvers.Method{solvers.Auto, solvers.Nystrom} { // every point is a centre
		found := paramsOf(must(solvers.GP{Kernel: unitScales, Optimize: true, Method: method}.Fit(t.Context(), x, y))(t))
		near(t, "noise", found["noise"], 0.01, 0.004)
		near(t, "first length scale", found["rbf.lengthscale[0]"], 0.5, 0.15)
		if found["rbf.lengthscale[1]"] < 5 {
			t.Errorf("the second length scale is %v, want a long one", found["rbf.lengthscale[1]"])
		}
	}
}

func TestGPOptimizeEndsWhereThereIsNoSlope(t *testing.T) {
	x, y := drawn(t, 150)
	onBackends(t, func(t *testing.T, o solvers.Options) {
		for _, s := range []solvers.GP{{}, {Method: solvers.Nystrom, Centers: 50}} {
			s.Kernel, s.Optimize, s.Options = unitScales, true, o
			model := must(s.Fit(t.Context(), x, y))(t)
			s.Kernel, s.Noise, s.Local = model.Kernel(), model.Noise(), true
			for _, slope := range must(s.Likelihood(t.Context(), x, y))(t).Gradient {
				near(t, "slope by log "+slope.Name, slope.Value*paramsOf(model)[slope.Name], 0, 0.01)
			}
			if again := must(s.Fit(t.Context(), x, y))(t).Report(); again.Iterations > 3 {
				t.Errorf("from the optimum: %v", again)
			}
		}
	})
}

// Centres much closer than the length scale make their Gram matrix singular.
func TestGPBoundIsSmoothOnCrowdedCentres(t *testing.T) {
	x, y := drawn(t, 150)
	onBackends(t, func(t *testing.T, o solvers.Options) {
		at := func(lengthScale float64) solvers.Likelihood {
			k := kernels.Scaled{Scale: 3.65, Kernel: kernels.RBF{LengthScales: []float64{lengthScale, 1e6}}}
			return must(solvers.GP{Kernel: k, Noise: 0.0135, Method: solvers.Nystrom, Centers: 50, Options: o}.Likelihood(t.Context(), x, y))(t)
		}
		want := at(0.68)
		for _, nudge := range []float64{1e-13, 2e-13, 3e-13} {
			got := at(0.68 + nudge)
			near(t, "bound", got.Value, want.Value, 1e-6)
			for i, slope := range got.Gradient {
				near(t, slope.Name, slope.Value, want.Gradient[i].Value, 2e-3)
			}
		}
	})
}

func TestGPOptimizeStartsFromTheData(t *testing.T) {
	x, y := drawn(t, 80)
	s := solvers.GP{Kernel: kernels.Product{kernels.Constant{}, kernels.Matern{Nu: 2.5}}, Optimize: true}
	want := must(must(s.Fit(t.Context(), x, y))(t).Predict(t.Context(), x))(t)
	x.Scale(1e8, x)
	floats.Scale(1e-8, y)
	got := must(must(s.Fit(t.Context(), x, y))(t).Predict(t.Context(), x))(t)
	floats.Scale(1e8, got)
	allNear(t, "in other units", got, want, 1e-4)
}

func TestGPOptimizeLeavesAStartInOtherUnits(t *testing.T) {
	s := solvers.GP{Kernel: kernels.Scaled{Scale: 1, Kernel: kernels.Matern{Nu: 2.5}}, Optimize: true}
	x, y := drawn(t, 80)
	want := must(must(s.Fit(t.Context(), x, y))(t).Predict(t.Context(), x))(t)
	for _, unit := range []float64{1e-6, 1e6} {
		got := must(must(s.Fit(t.Context(), x, floats.ScaleTo(make([]float64, len(y)), unit, y)))(t).Predict(t.Context(), x))(t)
		floats.Scale(1/unit, got)
		allNear(t, "in other units", got, want, 1e-3)
	}
}

func TestGPOptimizeKeepsToItsLimits(t *testing.T) {
	x, y := drawn(t, 80)
	s := solvers.GP{
		Kernel: must(kernels.Parse("3*rbf(lengthscale=[1,1])"))(t), Optimize: true, Restarts: 2, Fixed: []string{"scale"},
		Bounds: map[string][2]float64{"noise": {0.2, 1}, "rbf.lengthscale": {0.01, 2}, "rbf.lengthscale[0]": {1.5, 10}},
	}
	found := paramsOf(must(s.Fit(t.Context(), x, y))(t))
	for name, want := range map[string]float64{"scale": 3, "rbf.lengthscale[0]": 1.5, "rbf.lengthscale[1]": 2} {
		near(t, name, found[name], want, 1e-12)
	}
	near(t, "noise", found["noise"], 0.6, 0.4)

	s.Noise, s.Fixed = 0.5, []string{"scale", "rbf.lengthscale", "noise"}
	if model := must(s.Fit(t.Context(), x, y))(t); model.Kernel().String() != s.Kernel.String() || model.Noise() != s.Noise {
		t.Errorf("with everything fixed the result is %v and %v", model.Kernel(), model.Noise())
	}
}

func TestGPRestartsLeaveALocalOptimum(t *testing.T) {
	x := floats.Span(make([]float64, 60), 0, 6)
	y := make([]float64, len(x))
	for i, v := range x {
		y[i] = math.Sin(8*v) + 0.05*math.Sin(1e3*v*v)
	}
	// From a long length scale, it all looks like noise.
	s := solvers.GP{Kernel: kernels.RBF{LengthScale: 30}, Noise: 0.5, Optimize: true, Local: true}
	once := must(s.Fit(t.Context(), column(x), y))(t)
	s.Restarts = 8
	best := must(s.Fit(t.Context(), column(x), y))(t)
	if once.Noise() < 0.3 || best.Noise() > 0.01 || likelihoodOf(best) <= likelihoodOf(once) {
		t.Errorf("the noise is %v from one start and %v from nine", once.Noise(), best.Noise())
	}
	near(t, "with the same seed", likelihoodOf(must(s.Fit(t.Context(), column(x), y))(t)), likelihoodOf(best), 0)
}

// The expected values are scikit-learn's.
func TestGPOnKin40k(t *testing.T) {
	x, y := realdata.Kin40k(t, 0, 36001)
	onBackends(t, func(t *testing.T, o solvers.Options) {
		model := must(solvers.GP{Kernel: kernels.RBF{Gamma: 0.25}, Noise: 0.01, Options: o}.Fit(t.Context(), rowRange(x, 0, 4000), y[:4000]))(t)
		got := must(model.PredictStd(t.Context(), rowsOf(x, 36000)))(t)
		near(t, "likelihood", likelihoodOf(model), -759.35932092, 1e-7)
		near(t, "mean", got.Mean[0], -0.43301365, 1e-8)
		near(t, "std", got.Std[0], 0.24709048, 1e-8)
	})
}

// maunaLoa returns the months that have a measurement, centred, and the model of
// Rasmussen and Williams: a trend, a season, irregularities and correlated noise.
func maunaLoa(tb testing.TB) (s solvers.GP, x *mat.Dense, y []float64) {
	all, co2 := realdata.XY(tb, "tables/mauna.txt")
	var years []float64
	for i, v := range co2 {
		if v != -99.99 {
			years, y = append(years, all.(*mat.Dense).At(i, 0)), append(y, v)
		}
	}
	floats.AddConst(-stat.Mean(y, nil), y)
	k, fixed, err := kernels.ParseFixed(`2500*rbf(lengthscale=50) + 4*rbf(lengthscale=100)*periodic(period=fixed(1),lengthscale=1)
		+ 0.25*rq(alpha=1,lengthscale=1) + 0.01*rbf(lengthscale=0.1)`)
	if err != nil {
		tb.Fatal(err)
	}
	s = solvers.GP{Kernel: k, Noise: 0.01, Optimize: true, Fixed: fixed, Bounds: map[string][2]float64{"noise": {1e-5, 1e5}}}
	for _, p := range kernels.Params(k) {
		s.Bounds[p.Name] = s.Bounds["noise"]
	}
	return s, column(years), y
}

// The expected values are scikit-learn's.
func TestGPOnMaunaLoa(t *testing.T) {
	s, x, y := maunaLoa(t)
	onBackends(t, func(t *testing.T, o solvers.Options) {
		s := s
		s.Options = o
		near(t, "likelihood at the start", must(s.Likelihood(t.Context(), x, y))(t).Value, -452.739172, 452e-6)
	})
	if model := must(s.Fit(t.Context(), x, y))(t); likelihoodOf(model) < -131.055 {
		t.Errorf("the likelihood is %v at %v, want at least −131.05", likelihoodOf(model), model.Kernel())
	}
}
