package solvers_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/tool/realdata"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// laplaceOracle iterates f = (I + K·W)⁻¹·K·(W·f + g) for one class against the rest, and integrates each probability by Gauss-Legendre.
func laplaceOracle(t *testing.T, gram, cross *mat.Dense, prior float64, y []int, class int) (latent solvers.Marginals, p []float64, likelihood float64) {
	n := len(y)
	f, slope, w := make([]float64, n), make([]float64, n), make([]float64, n)
	var b *mat.Dense
	for range 30 {
		likelihood = 0
		for i := range f {
			p := 1 / (1 + math.Exp(-f[i]))
			if slope[i], w[i] = -p, p*(1-p); y[i] == class {
				slope[i]++
			}
			likelihood += math.Log(1-math.Abs(slope[i])) - slope[i]*f[i]/2
		}
		b = times(gram, mat.NewDiagDense(n, w))
		b.Add(b, mat.NewDiagDense(n, filled(1, n)))
		floats.Mul(f, w)
		f = entries(solved(t, b, times(gram, column(floats.AddTo(f, f, slope)))))
	}
	logDet, _ := mat.LogDet(b)
	explained := times(cross, times(mat.NewDiagDense(n, w), solved(t, b, cross.T())))
	latent.Mean = entries(times(cross, column(slope)))
	for i, mean := range latent.Mean {
		normal := distuv.Normal{Mu: mean, Sigma: math.Sqrt(prior - explained.At(i, i))}
		latent.Std = append(latent.Std, normal.Sigma)
		p = append(p, quad.Fixed(func(f float64) float64 { return normal.Prob(f) / (1 + math.Exp(-f)) }, mean-10*normal.Sigma, mean+10*normal.Sigma, 300, nil, 0))
	}
	return latent, p, likelihood - logDet/2
}

func TestGPCMatchesGonum(t *testing.T) {
	const n, variance = 45, 6
	x, z := randomRows(0, n, 3), dataset.Normal(8, 3, 1)
	z.SetRow(0, x.RawRowView(0)) // so that some deviations are below 1, and some above
	scaled := func(m *mat.Dense) *mat.Dense { m.Scale(variance, m); return m }
	gram, cross := scaled(bellMatrix(x, x)), scaled(bellMatrix(z, x))
	for _, classes := range [][]int{{-3, 7}, {1, 2, 5}} {
		y, want, likelihood := make([]int, n), mat.NewDense(8, len(classes), nil), 0.0
		for i := range y {
			y[i] = classes[i%3%len(classes)]
		}
		var latent []solvers.Marginals
		for c, class := range classes {
			f, p, l := laplaceOracle(t, gram, cross, variance, y, class)
			if want.SetCol(c, p); len(classes) > 2 || c == 1 {
				latent, likelihood = append(latent, f), likelihood+l
			}
		}
		var labels []int
		for i := range 8 {
			row := want.RawRowView(i)
			floats.Scale(1/floats.Sum(row), row)
			labels = append(labels, classes[floats.MaxIdx(row)])
		}
		onBackends(t, func(t *testing.T, o solvers.Options) {
			s := solvers.GPC{Kernel: kernels.Scaled{Scale: variance, Kernel: bell}, Options: o}
			exact := must(s.Fit(t.Context(), x, y))(t)
			s.Method, s.Centers = solvers.Approx, n-1 // which span nearly all that the points do
			for tolerance, model := range map[float64]*solvers.GPCModel{1e-8: exact, 2e-8: reloaded(t, exact), 2e-3: reloaded(t, must(s.Fit(t.Context(), x, y))(t))} {
				near(t, "likelihood", model.LogLikelihood(), likelihood, 10*tolerance)
				for k, f := range must(model.Latent(t.Context(), z))(t) {
					allNear(t, "latent", slices.Concat(f.Mean, f.Std), slices.Concat(latent[k].Mean, latent[k].Std), 10*tolerance)
				}
				allNear(t, "probabilities", entries(must(model.Probabilities(t.Context(), z))(t)), entries(want), tolerance)
				if got := must(model.Predict(t.Context(), z))(t); !slices.Equal(got, labels) {
					t.Errorf("the labels are %v, want %v", got, labels)
				}
			}
		})
	}
}

func TestGPCOptimizeEndsAtAPeak(t *testing.T) {
	x, y := dataset.Moons(60, 0.4, 1)
	y[0], y[1], y[2] = 2, 2, 2
	onBackends(t, func(t *testing.T, o solvers.Options) {
		model := must(solvers.GPC{Kernel: unitScales, Optimize: true, Options: o}.Fit(t.Context(), x, y))(t)
		for _, p := range kernels.Params(model.Kernel()) {
			for _, factor := range []float64{0.98, 1.02} {
				k := must(kernels.WithParams(model.Kernel(), kernels.Param{Name: p.Name, Value: factor * p.Value}))(t)
				if beside := must(solvers.GPC{Kernel: k}.Fit(t.Context(), x, y))(t).LogLikelihood(); beside > model.LogLikelihood() {
					t.Errorf("%v has %v, and %v has more: %v", model.Kernel(), model.LogLikelihood(), k, beside)
				}
			}
		}
	})
}

func TestGPCKeepsItsProbabilitiesSharpOnSeparableClasses(t *testing.T) {
	x, y := make([]float64, 80), make([]int, 80)
	for i := range x {
		y[i] = i % 2
		x[i] = float64(3*y[i]) + float64(i)/80
	}
	model := must(solvers.GPC{Kernel: scaledBell, Optimize: true}.Fit(t.Context(), column(x), y))(t)
	if p := must(model.Probabilities(t.Context(), column([]float64{3.5})))(t).At(0, 1); p < 0.95 {
		t.Errorf("amid its class a point has the probability %v", p)
	}
	wantWarning(t, model, "")
	free := kernels.Scaled{Scale: 1, Kernel: kernels.RBF{}}
	wantWarning(t, must(solvers.GPC{Kernel: free, Optimize: true}.Fit(t.Context(), column(x), y))(t), "too mild")

	for i := range y {
		y[i] = i / 2 % 2
	}
	wantWarning(t, must(solvers.GPC{Kernel: scaledBell, Optimize: true}.Fit(t.Context(), column(x), y))(t), "explains nothing")
}

func TestGPCRefusesBadInput(t *testing.T) {
	x, y := dataset.Moons(20, 0.1, 1)
	for cause, s := range map[string]solvers.GPC{
		"no method nystrom":         {Kernel: bell, Method: solvers.Nystrom},
		`no hyperparameter "noise"`: {Kernel: bell, Optimize: true, Fixed: []string{"noise"}},
		"positive semi-definite":    {Kernel: kernels.Scaled{Scale: 100, Kernel: kernels.Sigmoid{Gamma: 2, Offset: -1}}},
	} {
		refused(t, errorOf(s.Fit(t.Context(), x, y)), cause)
	}
	refused(t, errorOf(solvers.GPC{Kernel: bell}.Fit(t.Context(), x, make([]int, 20))), "two classes")
	refused(t, errorOf(solvers.GPC{Kernel: bell}.Fit(t.Context(), dataset.WithWeights(x, filled(1, 20)), y)), "no weights")
}

// The expected values are scikit-learn's.
func TestGPCOnHeart(t *testing.T) {
	x, y := realdata.Classes(t, "libsvm/heart_scale")
	s := solvers.GPC{Kernel: must(kernels.Parse("4*rbf(lengthscale=3)"))(t)}
	onBackends(t, func(t *testing.T, o solvers.Options) {
		s := s
		s.Options = o
		model := must(s.Fit(t.Context(), x, y))(t)
		f := must(model.Latent(t.Context(), x))(t)[0]
		allNear(t, "likelihood, mean and variance", []float64{model.LogLikelihood(), f.Mean[0], f.Std[0] * f.Std[0]}, []float64{-116.080181, 2.828309, 0.893539}, 1e-6)
	})
	s.Optimize = true
	near(t, "optimum", must(s.Fit(t.Context(), x, y))(t).LogLikelihood(), -113.18, 0.005)
}

func TestGPCPerClassIsAFitForEachClass(t *testing.T) {
	x, y := dataset.Moons(60, 0.3, 1)
	for i := range 20 {
		y[3*i] = 2 * (i % 2) // a class that is nearly noise, and so wants another kernel
	}
	s := solvers.GPC{Kernel: scaledBell, Optimize: true, PerClass: true}
	model := must(s.Fit(t.Context(), x, y))(t)
	saved := must(solvers.Load("testdata/format1-gpc-per-class.model"))(t).(*solvers.GPCModel)
	likelihood := 0.0
	for class := range 3 {
		signs := make([]int, len(y))
		for i := range y {
			if y[i] == class {
				signs[i] = 1
			}
		}
		alone := must(s.Fit(t.Context(), x, signs))(t)
		want := must(alone.Latent(t.Context(), x))(t)[0]
		for m, tolerance := range map[*solvers.GPCModel]float64{model: 1e-9, reloaded(t, model): 1e-9, saved: 1e-2} {
			got := must(m.Latent(t.Context(), x))(t)[class]
			allNear(t, "means and deviations", slices.Concat(got.Mean, got.Std), slices.Concat(want.Mean, want.Std), tolerance)
		}
		likelihood += alone.LogLikelihood()
	}
	near(t, "the likelihood", model.LogLikelihood(), likelihood, 1e-9)
	if k := model.Kernels(); k[0].String() == k[2].String() {
		t.Errorf("the classes share %v", k[0])
	}
	s.Method = solvers.Approx
	refused(t, errorOf(s.Fit(t.Context(), x, y)), "PerClass")
}
