package solvers_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// These inputs have each broken another SVM library.

func TestSVMOnPointsFarFromTheOrigin(t *testing.T) {
	everywhere(t, func(t *testing.T, o solvers.Options) {
		x, y := dataset.Moons(600, 0.2, 1)
		for i := range y { // two clusters that no centring brings near 0
			x.Set(i, 0, x.At(i, 0)+[]float64{10000, -20001}[i/2%2])
		}
		model := must(solvers.SVC{Kernel: kernels.RBF{Gamma: 1}, Options: o}.Fit(t.Context(), x, y))(t)
		near(t, "gap", svmOracle{x, 1}.gap(model.Machines()[0], y, 1), 0, 1e-3)
	})
}

func TestSVMOnAHugeCommonFeature(t *testing.T) {
	everywhere(t, func(t *testing.T, o solvers.Options) {
		x, y := mat.NewDense(2, 2, []float64{1, 99999, 2, 99999}), []int{0, 1}
		model, err := solvers.SVC{Kernel: kernels.Polynomial{Degree: 2}, Options: o}.Fit(t.Context(), x, y)
		if err != nil {
			refused(t, err, "scale the features")
		}
		if model != nil && model.Report().Iterations > 1000 {
			t.Errorf("two points took %v", model.Report())
		}
	})
}

func TestSVMOnNearlyEqualPoints(t *testing.T) {
	everywhere(t, func(t *testing.T, o solvers.Options) {
		x, y := dataset.Normal(30, 1, 2), slices.Repeat([]int{0, 1, 1}, 10)
		x.Apply(func(_, _ int, v float64) float64 { return 10 + 1e-4*v }, x)
		last := 0.0
		for _, limit := range []int{1, 2, 5, 10, 20, 100, 0} {
			s := solvers.SVC{Kernel: kernels.Polynomial{Degree: 4, Gamma: 1}, C: 100, MaxIterations: limit, Options: o}
			model, err := s.Fit(t.Context(), x, y)
			if err != nil && !errors.Is(err, solvers.ErrNotConverged) {
				t.Fatal(err)
			}
			objective := model.Machines()[0].Objective
			if !(objective <= last) {
				t.Errorf("the objective rose from %v to %v by %v", last, objective, model.Report())
			}
			last = objective
		}
	})
}

func TestSVMOnOverflowingKernels(t *testing.T) {
	everywhere(t, func(t *testing.T, o solvers.Options) {
		x, y := mat.NewDense(2, 1, []float64{100, 200}), []int{0, 1}
		_, err := solvers.SVC{Kernel: kernels.Polynomial{Degree: 300}, Options: o}.Fit(t.Context(), x, y)
		refused(t, err, "overflow")
		model := must(solvers.SVC{Kernel: kernels.Polynomial{Degree: 30}, Options: o}.Fit(t.Context(), x, y))(t)
		if labels, err := model.Predict(t.Context(), x); !slices.Equal(labels, y) {
			t.Errorf("labels %v and error %v, want %v", labels, err, y)
		}
	})
}

func TestSVMWithHugeCAndTinyGamma(t *testing.T) {
	everywhere(t, func(t *testing.T, o solvers.Options) {
		for _, s := range []struct {
			n int
			c float64
		}{{200, 1e5}, {600, 1500}} { // the second is small enough for float32 to be tried
			const gamma = 1e-3
			x, y := svmBlobs(s.n, 2, 1.5, 3)
			model := must(solvers.SVC{Kernel: kernels.RBF{Gamma: gamma}, C: s.c, Options: o}.Fit(t.Context(), x, y))(t)
			near(t, "gap", svmOracle{x, gamma}.gap(model.Machines()[0], y, s.c), 0, 1e-3)
		}
	})
}

func TestSVRWithoutSupportVectors(t *testing.T) {
	everywhere(t, func(t *testing.T, o solvers.Options) {
		x := dataset.Normal(4, 2, 4)
		model := must(solvers.SVR{Kernel: kernels.RBF{}, Epsilon: 0.1, Options: o}.Fit(t.Context(), x, []float64{0.04, 0.04, 0.10, 0.16}))(t)
		for _, m := range []*solvers.SVRModel{model, reloaded(t, model), svmThroughLIBSVM(t, model)} {
			allNear(t, "prediction", must(m.Predict(t.Context(), x))(t), []float64{0.1, 0.1, 0.1, 0.1}, 1e-15)
			if n, _ := m.SupportVectors().Dims(); n != 0 {
				t.Errorf("%d support vectors, want none", n)
			}
			_, err := m.Distances(t.Context(), x)
			refused(t, err, "is constant")
		}
	})
}

func TestSVMOnOnePoint(t *testing.T) {
	x, k := mat.NewDense(1, 1, []float64{3}), kernels.RBF{}
	for _, model := range []*solvers.SVRModel{
		must(solvers.SVR{Kernel: k}.Fit(t.Context(), x, []float64{7}))(t),
		must(solvers.NuSVR{Kernel: k}.Fit(t.Context(), x, []float64{7}))(t),
	} {
		allNear(t, "prediction", must(model.Predict(t.Context(), x))(t), []float64{7}, 0)
	}
	// With ν < 1 the point must be inside, by the tolerance times ρ.
	for nu, want := range map[float64]float64{0.5: 0.0005, 1: 0} {
		allNear(t, "one-class value", svmValues(t, must(solvers.OneClass{Kernel: k, Nu: nu}.Fit(t.Context(), x))(t), x), []float64{want}, 1e-14)
	}
}

func TestSVCOnReversedRows(t *testing.T) {
	everywhere(t, func(t *testing.T, o solvers.Options) {
		for _, classes := range []int{2, 3} {
			x, y := svmBlobs(60, classes, 0.8, 5)
			order := points.Range(0, len(y))
			slices.Reverse(order)
			s := solvers.SVC{Kernel: kernels.RBF{Gamma: 1}, Probability: true, Tolerance: 1e-9, Options: o}
			forward := must(s.Fit(t.Context(), x, y))(t)
			backward := must(s.Fit(t.Context(), must(dataset.Subset(x, order))(t), points.Take(y, order)))(t)
			allNear(t, "answers", svmAnswers(t, backward, x), svmAnswers(t, forward, x), 1e-5)
		}
	})
}

// The whole of classes 27 and 30 has a margin at this ν, and one calibration fold has none.
func TestProbabilitiesSurviveAFoldWithoutAMargin(t *testing.T) {
	x, y := svmBlobs(60, 4, 0.5, 3)
	for i := range y {
		x.Set(i, 0, x.At(i, 0)+2)
	}
	slices.Reverse(y[:2])
	model := must(solvers.NuSVC{Kernel: kernels.Linear{}, Nu: 0.6, Tolerance: 1e-8, Probability: true}.Fit(t.Context(), x, y))(t)
	centre := mat.NewDense(1, 2, []float64{3, 0}) // of class 30, which is the last
	if p := must(model.Probabilities(t.Context(), centre))(t).RawRowView(0); !(p[3] > slices.Max(p[:3])) {
		t.Errorf("the probabilities are %v", p)
	}
}

func TestProbabilitiesFromFewPoints(t *testing.T) {
	everywhere(t, func(t *testing.T, o solvers.Options) {
		s := solvers.SVC{Kernel: kernels.RBF{Gamma: 0.5}, Probability: true, Options: o}
		pair := dataset.Normal(2, 1, 6)
		if p := must(must(s.Fit(t.Context(), pair, []int{0, 1}))(t).Probabilities(t.Context(), pair))(t); !(p.At(0, 0) > 0.5 && p.At(1, 1) > 0.5) {
			t.Errorf("a point of each class gives %v", p)
		}
		for _, n := range []int{4, 52} {
			x, y := dataset.Normal(n, 2, 6), make([]int, n)
			y[0], y[1] = 1, 1
			for _, model := range []*solvers.SVCModel{
				must(s.Fit(t.Context(), x, y))(t),
				must(solvers.NuSVC{Kernel: s.Kernel, Nu: 4 / float64(n), Probability: true, Options: o}.Fit(t.Context(), x, y))(t),
			} {
				f, p := svmValues(t, model, x), mat.Col(nil, 1, must(model.Probabilities(t.Context(), x))(t))
				for i := range f {
					for j := range f {
						if math.IsNaN(p[i]) || f[i] > f[j] && p[i] < p[j] {
							t.Fatalf("P is %v at f = %v, and %v at f = %v", p[i], f[i], p[j], f[j])
						}
					}
				}
			}
		}
	})
}
