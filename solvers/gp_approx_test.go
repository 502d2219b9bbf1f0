package solvers_test

import (
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/tool/realdata"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// bandScores returns a model's RMSE, and the share of the targets in its 95% band.
func bandScores(tb testing.TB, model *solvers.GPModel, z dataset.Points, truth []float64) (rmse, coverage float64) {
	band := must(model.PredictStd(tb.Context(), z))(tb)
	for i, y := range truth {
		if math.Abs(y-band.Mean[i]) <= 1.96*band.NoisyStd[i] {
			coverage += 1 / float64(len(truth))
		}
	}
	return rootMeanSquare(band.Mean, truth), coverage
}

func approxGP(d int) solvers.GP {
	return solvers.GP{Kernel: kernels.Scaled{Kernel: kernels.RBF{LengthScales: filled(2, d)}}, Center: true, Optimize: true, Method: solvers.Approx}
}

// A tiny noise rules out the normal equations, and the report says when they were not used.
func TestGPApproxMatchesGonumByEitherRoute(t *testing.T) {
	x, y := dataset.Regression(200, 4, 0.2, 1)
	z := dataset.Normal(20, 4, 2)
	onBackends(t, func(t *testing.T, o solvers.Options) {
		for _, noise := range []float64{0.05, 1e-6} {
			model := must(solvers.GP{Kernel: bell, Noise: noise, Method: solvers.Approx, Centers: 20, Options: o}.Fit(t.Context(), x, y))(t)
			want := inducingOracle(t, x, must(dataset.Dense(model.SupportVectors()))(t), z, y, filled(noise, len(y)))
			posteriorIs(t, model, z, want, 1e-6)
			posteriorIs(t, reloaded(t, model), z, want, 1e-6)
			if slow := strings.Contains(model.Report().Reason, "normal equations"); slow != (noise < 0.01) {
				t.Errorf("with the noise %v: %v", noise, model.Report())
			}
		}
	})
}

func TestGPApproxIsExactOnFewPoints(t *testing.T) {
	x, y := dataset.Regression(50, 2, 0.2, 1)
	model := must(solvers.GP{Kernel: bell, Noise: 0.1, Method: solvers.Approx}.Fit(t.Context(), x, y))(t)
	posteriorIs(t, model, x, gpOracle(t, x, x, y, filled(0.1, len(y))), 1e-9)
	if r := model.Report(); r.Method != "cholesky" || !strings.Contains(r.Reason, "too few") || model.Approximation() != (solvers.Approximation{}) {
		t.Errorf("the report is %v", r)
	}
	refused(t, errorOf(solvers.KRR{Kernel: bell, Method: solvers.Approx}.Fit(t.Context(), x, y)), "use nystrom")
}

func TestGPApproxCalibratesItsBands(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes a second")
	}
	const n = 4000
	all, y := dataset.Regression(2*n, 3, 0.05, 1)
	x, z := rowRange(all, 0, n), rowRange(all, n, 2*n)
	s := approxGP(3)
	s.Centers, s.Options.Memory = 25, 8*mib // too few, so that the bands need it, and too little for the usual sample
	model := reloaded(t, must(s.Fit(t.Context(), x, y[:n]))(t))
	_, coverage := bandScores(t, model, z, y[n:])
	near(t, "coverage", coverage, 0.95, 0.02)
	if a := model.Approximation(); a.Centers != 25 || a.Subset < 100 || a.Subset > 1000 || math.Abs(math.Log(a.Calibration)) < 0.1 {
		t.Errorf("it chose %+v", a)
	}

	// The calibrated model is the one that its kernel, noise and centres give.
	few, centers := rowRange(z, 0, 5), must(dataset.Dense(model.SupportVectors()))(t)
	gram := func(a, b *mat.Dense) *mat.Dense {
		return must(accel.Cross(t.Context(), model.Kernel(), a, b, accel.Options{}))(t)
	}
	cross, precision := gram(x, centers), gram(centers, centers)
	precision.Scale(model.Noise(), precision)
	precision.Add(precision, times(cross.T(), cross))
	mean := stat.Mean(y[:n], nil)
	floats.AddConst(-mean, y)
	want := entries(times(gram(few, centers), solved(t, precision, times(cross.T(), column(y[:n])))))
	floats.AddConst(mean, want)
	allNear(t, "mean", must(model.Predict(t.Context(), few))(t), want, 1e-3)
}

func TestGPApproxTakesTheCentersThatItNeeds(t *testing.T) {
	const n, usual = 2600, 560
	x, y := sampled(n, 0.1, math.Sin)
	s := solvers.GP{Kernel: bell, Noise: 0.01, Method: solvers.Approx}
	if got := must(s.Fit(t.Context(), x, y))(t).Approximation().Centers; got != usual/4 {
		t.Errorf("a smooth curve has %d centres, want only the first quarter", got)
	}

	x, y = sampled(n, 0.1, func(x float64) float64 { return math.Sin(1500 * x) })
	s.Kernel = kernels.RBF{LengthScale: 0.0012}
	model := must(s.Fit(t.Context(), x, y))(t)
	if rmse := rootMeanSquare(must(model.Predict(t.Context(), x))(t), y); model.Approximation().Centers <= usual || rmse > 0.1 {
		t.Errorf("a fast wave has %+v, and an RMSE of %v", model.Approximation(), rmse)
	}
	wantWarning(t, model, "")
	s.Centers = 200
	wantWarning(t, must(s.Fit(t.Context(), x, y))(t), "200 centres are too few")

	// Few points are fitted exactly only if there is room.
	s.Centers, s.Options.Memory = 0, 8*mib
	if r := must(s.Fit(t.Context(), rowRange(x, 0, 2000), y[:2000]))(t).Report(); r.Method != "approx" {
		t.Errorf("under a small budget the report is %v", r)
	}
}

// Two targets in a hundred are 1 and the rest 0, so a band with no width would hold 95% of them.
func TestGPApproxKeepsTheNoiseOfRareSpikes(t *testing.T) {
	x, y := dataset.Normal(2600, 1, 1), make([]float64, 2600)
	for i := 0; i < len(y); i += 50 {
		y[i] = 1
	}
	s := approxGP(1)
	s.Centers, s.Local, s.Options.Memory = 10, true, 4*mib
	near(t, "noise", must(s.Fit(t.Context(), x, y))(t).Noise(), 0.016, 0.011)
}

func TestGPApproxOnKin40k(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes several seconds")
	}
	x, y := realdata.Kin40k(t, 0, 40000)
	rmse, coverage := bandScores(t, must(approxGP(8).Fit(t.Context(), rowRange(x, 0, 36000), y[:36000]))(t), rowRange(x, 36000, 40000), y[36000:])
	if near(t, "coverage", coverage, 0.95, 0.02); rmse > 0.15 {
		t.Errorf("the RMSE is %v, want at most 0.15", rmse)
	}
}
