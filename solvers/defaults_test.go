package solvers_test

import (
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

func TestUnsetGammaFollowsThePoints(t *testing.T) {
	// The entries 0, 0, 0, 8 have mean 2 and variance 12, and d = 2.
	dense, y := mat.NewDense(2, 2, []float64{0, 0, 0, 8}), []int{0, 1}
	sparse := must(dataset.Sparse([]dataset.SparseVector{{}, {Index: []int{1}, Value: []float64{8}}}))(t)
	for text, want := range map[string]float64{
		"rbf()": 1. / 24, "rbf(gamma=scale)": 1. / 24, "poly()": 1. / 24, "rbf(gamma=auto)": 1. / 2, "laplacian()": 1 / (2 * math.Sqrt(12)), "chi2()": 1. / 4,
	} {
		for _, x := range []dataset.Points{dense, sparse} {
			model := reloaded(t, must(solvers.SVC{Kernel: must(kernels.Parse(text))(t)}.Fit(t.Context(), x, y))(t))
			near(t, text, kernels.Params(model.Kernel())[0].Value, want, 1e-15)
		}
	}
}

func TestOneClassLeavesAtMostNuOutside(t *testing.T) {
	const n = 600
	spread, tied := dataset.Normal(n, 3, 1), dataset.Normal(n, 3, 1)
	tied.Apply(func(_, _ int, v float64) float64 { return math.Round(v / 2) }, tied)
	everywhere(t, func(t *testing.T, o solvers.Options) {
		for _, x := range []*mat.Dense{spread, tied} {
			for _, nu := range []float64{1e-6, 0.01, 0.1, 0.5} {
				model := must(solvers.OneClass{Kernel: kernels.RBF{}, Nu: nu, Probability: x == spread, Options: o}.Fit(t.Context(), x))(t)
				labels := must(model.Predict(t.Context(), x))(t)
				if outside := len(slices.DeleteFunc(labels, func(label int) bool { return label == 1 })); float64(outside) > nu*n {
					t.Errorf("with ν = %v, %d of %d points are outside", nu, outside, n)
				}
				if far := must(model.Predict(t.Context(), mat.NewDense(1, 3, []float64{9, 9, 9})))(t); far[0] != -1 {
					t.Errorf("with ν = %v, a far point is inside", nu)
				}
			}
		}
	})
}

func TestLogisticConvergesOnLargeKernelValues(t *testing.T) {
	// With one binary feature and next to no penalty, the probabilities are the shares of each side.
	var values []float64
	var y []int
	for i := range 40 {
		values, y = append(values, 1e6*float64(1+i/20)), append(y, min(i%20/(5+10*(i/20)), 1))
	}
	model := must(solvers.Logistic{Kernel: kernels.Linear{}}.Fit(t.Context(), mat.NewDense(40, 1, values), y))(t)
	p := must(model.Probabilities(t.Context(), mat.NewDense(2, 1, []float64{1e6, 2e6})))(t)
	allNear(t, "the probabilities", mat.Col(nil, 1, p), []float64{0.75, 0.25}, 1e-6)
	if method := model.Report().Method; method != "newton" {
		t.Errorf("the method is %s", method)
	}
}

func TestUselessModelsAreReported(t *testing.T) {
	x, y := dataset.Moons(100, 0.2, 1)
	copy(y[:20], slices.Repeat([]int{slices.Max(y)}, 20))
	for want, s := range map[string]solvers.SVC{
		"identity": {Kernel: kernels.RBF{Gamma: 1e6}}, "same answer": {Kernel: kernels.RBF{}, C: 1e-6}, "": {Kernel: kernels.RBF{}},
	} {
		if got := reloaded(t, must(s.Fit(t.Context(), x, y))(t)).Report().Warning; !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("got the warning %q, want %q", got, want)
		}
	}
}

func TestCopiesShareAFold(t *testing.T) {
	const n = 30
	rows := make([]int, 3*n)
	for i := range rows {
		rows[i] = i % n
	}
	x := must(dataset.Subset(dataset.Normal(n, 2, 1), rows))(t)
	for _, fold := range must(solvers.DistinctFolds(t.Context(), x, make([]float64, len(rows)), 5, 1))(t) {
		for _, i := range fold.Test {
			if len(fold.Test) != 18 || slices.Contains(fold.Train, (i+n)%len(rows)) {
				t.Fatalf("the test set is %v", fold.Test)
			}
		}
	}
}

func TestAClassOfCopiesCanBeScored(t *testing.T) {
	x, y := dataset.Normal(40, 2, 1), make([]int, 40)
	for i := range 10 {
		x.SetRow(i, []float64{9, 9})
		y[i] = 1
	}
	near(t, "the accuracy", must(solvers.CrossValidate(t.Context(), solvers.SVC{Kernel: kernels.RBF{}}, x, y, nil))(t).Scores.Accuracy, 1, 0)
}

func TestBaseline(t *testing.T) {
	classes := must(solvers.Baseline([]int{1, 1, 1, 2}, nil))(t)
	allNear(t, "the scores of classes", []float64{classes.Accuracy, classes.BalancedAccuracy, classes.AUC, classes.F1, classes.LogLoss},
		[]float64{0.75, 0.5, 0.5, 0.4, -0.75*math.Log(0.75) - 0.25*math.Log(0.25)}, 1e-15)
	numbers := must(solvers.Baseline([]float64{1, 2, 3, 4, 10}, nil))(t)
	allNear(t, "the scores of numbers", []float64{numbers.RMSE, numbers.MAE, numbers.R2}, []float64{math.Sqrt(10), 2.2, 0}, 1e-15)
}

func TestSaveLosesAndExposesNothing(t *testing.T) {
	x, y := dataset.Moons(20, 0.2, 1)
	model := must(solvers.SVC{Kernel: kernels.RBF{}}.Fit(t.Context(), x, y))(t)
	path := filepath.Join(t.TempDir(), "file")
	must(0, solvers.Save(path, model))(t)
	if mode := must(os.Stat(path))(t).Mode(); mode&0o077 != 0 && runtime.GOOS != "windows" {
		t.Errorf("the mode is %v", mode)
	}
	must(0, os.WriteFile(path, []byte("a,b\n"), 0o600))(t)
	if err := solvers.Save(path, model); err == nil || string(must(os.ReadFile(path))(t)) != "a,b\n" {
		t.Errorf("over a table: %v", err)
	}
}
