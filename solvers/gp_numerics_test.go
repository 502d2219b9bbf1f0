package solvers_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// These inputs have each broken another library's Gaussian process.

func TestGPOnARepeatedPointWithoutNoise(t *testing.T) {
	x, y := column([]float64{0, 0, 1}), []float64{1, 1, 2}
	everywhere(t, func(t *testing.T, o solvers.Options) {
		s := solvers.GP{Kernel: bell, Options: o}
		distinct := must(s.Fit(t.Context(), rowRange(x, 1, 3), y[1:]))(t)
		near(t, "jitter without the repeat", distinct.Report().Jitter, 0, 0)
		whole := must(s.Fit(t.Context(), x, y))(t)
		for _, model := range []*solvers.GPModel{whole, reloaded(t, whole), must(distinct.Add(t.Context(), rowRange(x, 0, 1), y[:1]))(t)} {
			got := must(model.PredictStd(t.Context(), x))(t)
			allNear(t, "mean", got.Mean, y, accuracyOf(o))
			allNear(t, "std", got.Std, make([]float64, 3), 10*math.Sqrt(model.Report().Jitter))
			if jitter := model.Report().Jitter; jitter == 0 || jitter > 1e-4 {
				t.Errorf("the jitter is %v, want a little", jitter)
			}
		}
		torn := must(s.Fit(t.Context(), x, []float64{0, 2, 2}))(t)
		allNear(t, "between two targets", must(torn.Predict(t.Context(), x))(t), y, 1e-3)
	})
}

func TestGPOnConstantData(t *testing.T) {
	varied := dataset.Normal(30, 2, 1)
	varied.SetCol(1, filled(0.1, 30))
	everywhere(t, func(t *testing.T, o solvers.Options) {
		for name, x := range map[string]*mat.Dense{"a constant column": varied, "one point": rowsOf(varied, 0), "equal points": rowsOf(varied, 0, 0, 0)} {
			for _, optimize := range []bool{false, true} {
				k := kernels.Scaled{Scale: 1, Kernel: kernels.RBF{LengthScales: []float64{1, 1}}}
				model := must(solvers.GP{Kernel: k, Center: true, Optimize: optimize, Options: o}.Fit(t.Context(), x, filled(0.1, x.RawMatrix().Rows)))(t)
				got := must(model.PredictStd(t.Context(), dataset.Normal(4, 2, 2)))(t)
				allNear(t, name, got.Mean, filled(0.1, 4), 1e-10)
				if floats.HasNaN(got.Std) {
					t.Errorf("%s: the deviations are %v", name, got.Std)
				}
			}
		}
	})
}

func TestGPDeviationsWithAlmostNoNoise(t *testing.T) {
	const prior = 4
	grid := floats.Span(make([]float64, 60), -3, 3)
	y := make([]float64, len(grid))
	for i, v := range grid {
		y[i] = math.Sin(v)
	}
	z := column(slices.Concat(grid, []float64{0.01, 4, 1e3}))
	everywhere(t, func(t *testing.T, o solvers.Options) {
		model := must(solvers.GP{Kernel: kernels.Scaled{Scale: prior, Kernel: bell}, Noise: 1e-12, Options: o}.Fit(t.Context(), column(grid), y))(t)
		got, covariance := must(model.PredictStd(t.Context(), z))(t), must(model.Covariance(t.Context(), z))(t)
		for i, std := range got.Std {
			near(t, "variance", std*std, covariance.At(i, i), accuracyOf(o)*accuracyOf(o)*100)
			near(t, "std, between 0 and the prior's", std, 1, 1)
		}
		allNear(t, "mean", got.Mean[:len(y)], y, 1e-2)
		near(t, "std far away", got.Std[len(y)+2], 2, 0)
	})
}

func TestGPFarFromTheOrigin(t *testing.T) {
	x, y := column([]float64{0, 1, 2.5, 4}), []float64{1, 2, 0, -1}
	want := gpOracle(t, x, x, y, filled(0.1, 4))
	far := column([]float64{1e9, 1e9 + 1, 1e9 + 2.5, 1e9 + 4})
	everywhere(t, func(t *testing.T, o solvers.Options) {
		posteriorIs(t, must(solvers.GP{Kernel: bell, Noise: 0.1, Options: o}.Fit(t.Context(), far, y))(t), far, want, accuracyOf(o))
	})
}

func TestGPJitterIsRelativeToTheKernel(t *testing.T) {
	x := column([]float64{0, 0, 1})
	for _, scale := range []float64{1e-20, 1e20} {
		y := floats.ScaleTo(make([]float64, 3), math.Sqrt(scale), []float64{1, 1, 2})
		model := must(solvers.GP{Kernel: kernels.Scaled{Scale: scale, Kernel: bell}}.Fit(t.Context(), x, y))(t)
		near(t, "jitter", model.Report().Jitter/scale, 1e-10, 1e-20)
		allNear(t, "mean", must(model.Predict(t.Context(), x))(t), y, 1e-8*y[0])
	}
}

func TestEveryGPMethodKeepsItsBandInFloat32OnUnscaledFeatures(t *testing.T) {
	const n = 200
	for _, c := range []struct {
		kernel         kernels.Kernel
		offset, spread float64
	}{
		{kernels.Linear{}, 10000, 1},
		{kernels.Linear{}, 0, 3000},
		{kernels.Polynomial{Degree: 2, Gamma: 1, Offset: 1}, 70, 10},
		{kernels.Polynomial{Degree: 3, Gamma: 1, Offset: 1}, 20, 1},
		{kernels.Scaled{Scale: 1e7, Kernel: kernels.RBF{Gamma: 0.01}}, 0, 1},
	} {
		x, y := dataset.Regression(n+4, 3, 0.1, 1)
		for i := range y {
			x.Set(i, 0, c.offset+c.spread*x.At(i, 0))
		}
		onBackends(t, func(t *testing.T, o solvers.Options) {
			for _, method := range []solvers.Method{solvers.Direct, solvers.CG, solvers.Nystrom} {
				var bands [2]solvers.Marginals
				for i, precision := range []accel.Precision{accel.Float64, accel.Float32} {
					o.Precision = precision
					s := solvers.GP{Kernel: c.kernel, Noise: 0.1, Method: method, Options: o}
					bands[i] = must(must(s.Fit(t.Context(), rowRange(x, 0, n), y[:n]))(t).PredictStd(t.Context(), rowRange(x, n, n+4)))(t)
				}
				if !floats.EqualApprox(bands[0].Mean, bands[1].Mean, 1e-2) || !floats.EqualApprox(bands[0].Std, bands[1].Std, 1e-3) {
					t.Errorf("%s on %v gives %.4g in float64, and %.4g in float32", method, c, bands[0], bands[1])
				}
			}
		})
	}
}
