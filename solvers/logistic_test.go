package solvers

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// sectors labels noisy points of the plane by their angle, with labels 10, 20, ….
func sectors(n, classes int, seed uint64) (*mat.Dense, []int) {
	x, noise, y := dataset.Normal(n, 2, seed), dataset.Normal(n, 1, seed+1), make([]int, n)
	for i := range y {
		turn := math.Atan2(x.At(i, 1), x.At(i, 0))/(2*math.Pi) + 0.04*noise.At(i, 0) + 2
		y[i] = 10 + 10*(int(turn*float64(classes))%classes)
	}
	return x, y
}

// gaussianFeatures returns, for each row of z, its coordinates in an orthonormal
// basis of the span of exp(−‖·−c‖²) over the centres c, and then a 1.
func gaussianFeatures(z, centers *mat.Dense) *mat.Dense {
	m, _ := centers.Dims()
	cross := func(a *mat.Dense) *mat.Dense {
		k := mat.NewDense(a.RawMatrix().Rows, m, nil)
		k.Apply(func(i, j int, _ float64) float64 {
			return math.Exp(-math.Pow(floats.Distance(a.RawRowView(i), centers.RawRowView(j), 2), 2))
		}, k)
		return k
	}
	var eigen mat.EigenSym
	eigen.Factorize(mat.NewSymDense(m, cross(centers).RawMatrix().Data), true)
	var basis, features, withOne mat.Dense
	eigen.VectorsTo(&basis)
	values := eigen.Values(nil)
	basis.Apply(func(_, j int, v float64) float64 { return v / math.Sqrt(max(values[j], 1e-13)) }, &basis)
	features.Mul(cross(z), &basis)
	n, _ := z.Dims()
	withOne.Augment(&features, mat.NewVecDense(n, slices.Repeat([]float64{1}, n)))
	return &withOne
}

// linearLogistic is the oracle: a softmax regression on explicit features, by
// gonum's BFGS. It returns the minimum and the probabilities of the test rows.
func linearLogistic(train, test *mat.Dense, y []int, weights []float64, lambda float64) (float64, *mat.Dense) {
	labels := slices.Compact(slices.Sorted(slices.Values(y)))
	k, d := len(labels), train.RawMatrix().Cols
	if k == 2 {
		lambda *= 2 // two functions ±f/2 have half the squared norm of f
	}
	softmax := func(features *mat.Dense, w []float64) *mat.Dense {
		var p mat.Dense
		p.Mul(features, mat.NewDense(d, k, w))
		p.Apply(func(_, _ int, v float64) float64 { return math.Exp(v) }, &p)
		for i := range p.RawMatrix().Rows {
			floats.Scale(1/floats.Sum(p.RawRowView(i)), p.RawRowView(i))
		}
		return &p
	}
	evaluate := func(gradient, w []float64) float64 {
		p, penalised := softmax(train, w), w[:(d-1)*k]
		value := lambda / 2 * floats.Dot(penalised, penalised)
		for i, label := range y {
			row, c := p.RawRowView(i), slices.Index(labels, label)
			value -= weights[i] * math.Log(row[c])
			row[c]--
			floats.Scale(weights[i], row)
		}
		mat.NewDense(d, k, gradient).Mul(train.T(), p)
		floats.AddScaled(gradient[:len(penalised)], lambda, penalised)
		return value
	}
	// The search may end with an error once rounding stops it, at the minimum all the same.
	result, _ := optimize.Minimize(optimize.Problem{
		Func: func(w []float64) float64 { return evaluate(make([]float64, d*k), w) },
		Grad: func(gradient, w []float64) { evaluate(gradient, w) },
	}, make([]float64, d*k), &optimize.Settings{GradientThreshold: 1e-9, Converger: optimize.NeverTerminate{}}, &optimize.BFGS{})
	return result.F, softmax(test, result.X)
}

func TestLogisticAgreesWithAnIndependentSolve(t *testing.T) {
	const n = 50
	weights := LogSpace(0.3, 3, n)
	weights[0] = 0
	z := dataset.Normal(20, 2, 9)
	for _, classes := range []int{2, 3} {
		for _, s := range []Logistic{{Lambda: 1}, {Lambda: 1e-3}, {Lambda: 1e-3, Method: Nystrom, Centers: 15}} {
			t.Run(fmt.Sprint(classes, s.Lambda, s.Method), func(t *testing.T) {
				x, y := sectors(n, classes, 1)
				s.Kernel, s.Tolerance = kernels.RBF{Gamma: 1}, 1e-13
				m, err := s.Fit(t.Context(), dataset.WithWeights(x, weights), y)
				if err != nil {
					t.Fatal(err)
				}
				centers := x
				if s.Method == Nystrom {
					subset, _ := dataset.Subset(x, m.Support())
					centers = subset.(*mat.Dense)
				}
				objective, want := linearLogistic(gaussianFeatures(x, centers), gaussianFeatures(z, centers), y, weights, s.Lambda)
				got, err := m.Probabilities(t.Context(), z)
				if err != nil || !mat.EqualApprox(got, want, 1e-5) || math.Abs(m.Objective()/objective-1) > 1e-6 {
					t.Errorf("the objective is %v, want %v; probabilities %v (%v), want %v", m.Objective(), objective, got, err, want)
				}
				predicted, _ := m.Predict(t.Context(), z)
				for i, label := range predicted {
					if label != 10+10*floats.MaxIdx(want.RawRowView(i)) {
						t.Errorf("point %d has label %d and probabilities %v", i, label, want.RawRowView(i))
					}
				}
			})
		}
	}
}

func TestLogisticObjectiveIsItsLossesAndNorms(t *testing.T) {
	for _, classes := range []int{2, 4} {
		x, y := sectors(80, classes, 2)
		m, err := Logistic{Kernel: kernels.RBF{}, Lambda: 0.1}.Fit(t.Context(), x, y)
		if err != nil {
			t.Fatal(err)
		}
		p, _ := PredictAll(t.Context(), m, x)
		loss, _ := LogisticLoss(y, p)
		norms, _ := Norms(t.Context(), m)
		if want := floats.Sum(loss) + 0.05*floats.Dot(norms, norms); math.Abs(m.Objective()/want-1) > 1e-12 {
			t.Errorf("%d classes: the objective is %v, want %v", classes, m.Objective(), want)
		}
	}
}

func TestLogisticClassWeightsArePointWeights(t *testing.T) {
	x, y := sectors(60, 3, 3)
	counts, weights := map[int]float64{}, make([]float64, len(y))
	for _, label := range y {
		counts[label]++
	}
	for i, label := range y {
		weights[i] = 20 / counts[label] * (1 + 4*indicator(label == 20))
	}
	byClass, err := Logistic{Kernel: kernels.RBF{Gamma: 0.5}, Balanced: true, ClassWeights: map[int]float64{20: 5}}.Fit(t.Context(), x, y)
	if err != nil {
		t.Fatal(err)
	}
	byPoint, _ := Logistic{Kernel: kernels.RBF{Gamma: 0.5}}.Fit(t.Context(), dataset.WithWeights(x, weights), y)
	if math.Abs(byClass.Objective()/byPoint.Objective()-1) > 1e-9 {
		t.Errorf("the objectives are %v and %v", byClass.Objective(), byPoint.Objective())
	}
}

func TestLogisticWithinABudget(t *testing.T) {
	x, y := sectors(600, 3, 4)
	const oneSharedPreconditioner = 3300 << 10 // the least that is accepted, to 30 KiB: a second block takes 78
	for _, c := range []struct {
		solver Logistic
		budget int64
		method string
	}{
		{Logistic{Lambda: 1e-2}, 2 << 20, "matrix-free newton-cg"},
		{Logistic{Lambda: 1}, 300 << 10, "matrix-free newton-cg"}, // no room for a preconditioner
		{Logistic{Lambda: 1e-2, Method: Nystrom, Centers: 100, Tolerance: 1e-9}, oneSharedPreconditioner, "nystrom"},
	} {
		s := c.solver
		s.Kernel = kernels.RBF{Gamma: 1}
		want, err := s.Fit(t.Context(), x, y)
		if err != nil {
			t.Fatal(err)
		}
		s.Options.Memory = c.budget
		got, err := s.Fit(t.Context(), x, y)
		if err != nil {
			t.Fatal(err)
		}
		const stored = "at the centres are stored"
		if c.method == "nystrom" && (!strings.Contains(want.Report().Reason, stored) || strings.Contains(got.Report().Reason, stored)) {
			t.Errorf("with room: %s; without: %s", want.Report().Reason, got.Report().Reason)
		}
		if got.Report().Method != c.method || math.Abs(got.Objective()/want.Objective()-1) > 2e-9 {
			t.Errorf("%v reaches %v, and %v reaches %v", got.Report(), got.Objective(), want.Report(), want.Objective())
		}
		s.Options.Memory = 100 << 10
		if _, err := s.Fit(t.Context(), x, y); !errors.Is(err, ErrMemory) {
			t.Errorf("in too little memory: %v", err)
		}
	}
}

func TestLogisticOnHardProblems(t *testing.T) {
	moons, labels := dataset.Moons(200, 0.02, 5)
	blurred, sides := sectors(300, 2, 6)
	var wide mat.Dense
	wide.Scale(100, blurred)
	rare := append(make([]int, 199), 1)
	for name, c := range map[string]struct {
		solver Logistic
		x      dataset.Points
		y      []int
	}{
		"separable, tiny lambda":      {Logistic{Kernel: kernels.RBF{Gamma: 2}, Lambda: 1e-10}, moons, labels},
		"overlapping, tiny lambda":    {Logistic{Kernel: kernels.RBF{Gamma: 2}, Lambda: 1e-6}, blurred, sides},
		"huge lambda":                 {Logistic{Kernel: kernels.RBF{}, Lambda: 1e12}, moons, labels},
		"singular and unscaled":       {Logistic{Kernel: kernels.Linear{}, Lambda: 0.01}, &wide, sides},
		"singular centres":            {Logistic{Kernel: kernels.Linear{}, Lambda: 0.01, Method: Nystrom, Centers: 30}, &wide, sides},
		"one point of a class":        {Logistic{Kernel: kernels.RBF{}}, moons, rare},
		"one point twice":             {Logistic{Kernel: kernels.RBF{}}, mat.NewDense(2, 1, nil), []int{0, 1}},
		"a kernel that is all zeroes": {Logistic{Kernel: kernels.Linear{}}, mat.NewDense(3, 1, nil), []int{0, 1, 1}},
		"float32":                     {Logistic{Kernel: kernels.RBF{}, Options: Options{Precision: accel.Float32}}, moons, labels},
	} {
		m, err := c.solver.Fit(t.Context(), c.x, c.y)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		// With a free intercept, the probabilities add up to the classes' counts.
		p, _ := m.Probabilities(t.Context(), c.x)
		var count float64
		for _, label := range c.y {
			count += indicator(label == m.Classes()[1])
		}
		if sum := mat.Sum(p.ColView(1)); !(math.Abs(sum/count-1) < 3e-3) {
			t.Errorf("%s: the probabilities of %v points add up to %v", name, count, sum)
		}
	}
}

// A singular Gram matrix of points off the origin once sent the coefficients to 10¹⁷.
func TestLogisticOnUncentredFeatures(t *testing.T) {
	for _, classes := range []int{2, 3} {
		x, y := sectors(120, classes, 6)
		// The intercept absorbs a shift, so a linear fit does not depend on it.
		want, err := Logistic{Kernel: kernels.Linear{}, Lambda: 0.01}.Fit(t.Context(), x, y)
		if err != nil {
			t.Fatal(err)
		}
		for _, shift := range []float64{3, 30, 300} {
			var shifted mat.Dense
			shifted.Apply(func(_, _ int, v float64) float64 { return v + shift }, x)
			m, err := Logistic{Kernel: kernels.Linear{}, Lambda: 0.01}.Fit(t.Context(), &shifted, y)
			if err != nil {
				t.Fatalf("%d classes shifted by %v: %v", classes, shift, err)
			}
			rough, err := Logistic{Kernel: kernels.Linear{}, Lambda: 0.01, Method: Nystrom}.Fit(t.Context(), &shifted, y)
			if err != nil || math.Abs(rough.Objective()/want.Objective()-1) > 1e-4 {
				t.Errorf("%d classes shifted by %v: the objective on centres is %v (%v), want %v", classes, shift, rough.Objective(), err, want.Objective())
			}
			p, _ := m.Probabilities(t.Context(), &shifted)
			q, _ := want.Probabilities(t.Context(), x)
			if math.Abs(m.Objective()/want.Objective()-1) > 1e-8 || !mat.EqualApprox(p, q, 1e-4) {
				t.Errorf("%d classes shifted by %v: the objective is %v, want %v and the same probabilities", classes, shift, m.Objective(), want.Objective())
			}
		}
		// Beside a timestamp, the other features are lost in the kernel's rounding.
		timed := mat.NewDense(len(y), 3, slices.Repeat([]float64{1.7e9}, 3*len(y)))
		timed.Copy(x)
		m, err := Logistic{Kernel: kernels.Linear{}, Lambda: 0.01}.Fit(t.Context(), timed, y)
		if err != nil || math.Abs(m.Objective()/want.Objective()-1) > 1e-8 {
			t.Fatalf("%d classes with a timestamp: %v", classes, err)
		}
		p, _ := m.Probabilities(t.Context(), timed)
		if q, _ := want.Probabilities(t.Context(), x); !mat.EqualApprox(p, q, 1e-4) {
			t.Errorf("%d classes with a timestamp have other probabilities", classes)
		}
		if _, err := (Logistic{Kernel: kernels.Polynomial{Degree: 1, Gamma: 1}}).Fit(t.Context(), timed, y); !errors.Is(err, ErrNotConverged) {
			t.Errorf("%d classes with a timestamp and no way round the kernel: %v", classes, err)
		}
	}
}

func TestLogisticNamesWhatIsWrong(t *testing.T) {
	x, y := sectors(40, 2, 7)
	rbf := kernels.RBF{}
	for cause, s := range map[string]Logistic{
		"lambda is -1":               {Kernel: rbf, Lambda: -1},
		"no method direct":           {Kernel: rbf, Method: Direct},
		"MaxIterations is -1":        {Kernel: rbf, MaxIterations: -1},
		"class 3 has a weight":       {Kernel: rbf, ClassWeights: map[int]float64{3: 1}},
		"not positive semi-definite": {Kernel: kernels.Sigmoid{Gamma: 3, Offset: -1}, Lambda: 1e-3},
		"overflowed":                 {Kernel: kernels.Polynomial{Degree: 100, Gamma: 1e6}},
	} {
		if _, err := s.Fit(t.Context(), x, y); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got error %v, want %q", err, cause)
		}
	}
	m, err := Logistic{Kernel: rbf, MaxIterations: 2}.Fit(t.Context(), x, y)
	if !errors.Is(err, ErrNotConverged) || m.Report().Converged || m.Report().Iterations != 2 {
		t.Errorf("a fit that stops short gives %v", err)
	}
}

func TestLogisticStartsEachLambdaFromTheLast(t *testing.T) {
	x, y := sectors(200, 3, 8)
	iterations := make([]int, 2)
	err := Logistic{Kernel: kernels.RBF{}}.fitEach(t.Context(), site{}, points.Annotated{Set: points.FromMatrix(x)}, y, []float64{0.01, 0.01}, func(v int, m *LogisticModel) error {
		iterations[v] = m.report.Iterations
		return nil
	})
	if err != nil || iterations[0] > iterations[1]/4 {
		t.Errorf("one λ takes %d iterations, and %d again; the error is %v", iterations[1], iterations[0], err)
	}
}

func TestLogisticPathAgreesWithPlainFits(t *testing.T) {
	x, y := sectors(90, 3, 8)
	e, _ := newExperiment(t.Context(), x, y, nil, 0)
	s, lambdas := Logistic{Kernel: kernels.RBF{}, Tolerance: 1e-13}, []float64{1e-3, 0.1, 10}
	shared, err := s.fitPath(t.Context(), points.Annotated{Set: points.FromMatrix(x)}, y, e.folds, lambdas)
	if err != nil {
		t.Fatal(err)
	}
	for v := range lambdas {
		s.Lambda = lambdas[v]
		if got, want := pool(shared[v], e.place), pool(e.fitFolds(t.Context(), s).folds, e.place); !mat.EqualApprox(got.Probabilities, want.Probabilities, 1e-5) {
			t.Errorf("the probabilities differ at λ = %v", s.Lambda)
		}
	}
}

func BenchmarkLogistic(b *testing.B) {
	for _, c := range []struct {
		n      int
		lambda float64
		method Method
	}{{4096, 1, Auto}, {4096, 1e-3, Auto}, {100_000, 0.1, Nystrom}} {
		b.Run(fmt.Sprintf("n=%d/lambda=%v/method=%s", c.n, c.lambda, c.method), func(b *testing.B) {
			x, y := dataset.Classification(c.n, 16, 0.1, 1)
			s := Logistic{Kernel: kernels.RBF{Gamma: 0.02}, Lambda: c.lambda, Method: c.method}
			for b.Loop() {
				m, err := s.Fit(b.Context(), x, y)
				if err != nil {
					b.Fatal(err)
				}
				b.ReportMetric(float64(m.Report().Iterations), "iterations")
			}
		})
	}
}
