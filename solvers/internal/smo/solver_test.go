package smo

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
)

const tolerance = 1e-3

// watched is a backend that records the precision of each batch that is started on it.
type watched struct {
	compute.Backend
	batches []compute.Precision
}

type watchedPoints struct {
	compute.Points
	started func()
}

func (w *watched) Load(ctx context.Context, src compute.Source, p compute.Precision) (compute.Points, error) {
	x, err := w.Backend.Load(ctx, src, p)
	return watchedPoints{x, func() { w.batches = append(w.batches, p) }}, err
}

func (x watchedPoints) NewBatch(cacheBytes int64) (compute.Batch, error) {
	x.started()
	return x.Points.NewBatch(cacheBytes)
}

// newSolver returns a solver on the points x, whose kernel is the one factor.
func newSolver(t *testing.T, x *points.Dense, kernel compute.Factor) (*Solver, *watched, error) {
	t.Helper()
	j, err := job.Input{Request: job.Request{Backend: "generic"}}.Start(job.Task{Methods: []job.Method{{Precision: StartingPrecision(x.Rows, x.Rows)}}})
	if err != nil {
		t.Fatal(err)
	}
	backend := &watched{Backend: j.Backend}
	j.Backend = backend
	program := compute.Program{Terms: []compute.Term{{Scale: 1, Factors: []int{0}}}, Factors: []compute.Factor{kernel}}
	s, err := New(t.Context(), Config{Job: j, Source: compute.Source{Program: program, Vectors: x}, CacheBytes: 1 << 20, Tolerance: tolerance})
	if err == nil {
		t.Cleanup(s.Free)
	}
	return s, backend, err
}

// rbf is the kernel exp(−‖a − b‖²).
var rbf = compute.Factor{Reduction: compute.SquaredDistance, Profile: compute.Exponential, Gamma: 1}

func rbfSolver(t *testing.T, x *points.Dense) *Solver {
	t.Helper()
	s, _, err := newSolver(t, x, rbf)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// solve returns the machine of a problem that must converge.
func solve(t *testing.T, s *Solver, p Problem) *Machine {
	t.Helper()
	machines, err := s.Solve(t.Context(), []Problem{p})
	if err != nil {
		t.Fatal(err)
	}
	m := &machines[0]
	if m.Err != nil || !m.Converged {
		t.Fatalf("stopped at gap %v after %d iterations, with error %v", m.Gap, m.Iterations, m.Err)
	}
	return m
}

func near(t *testing.T, what string, got, want, within float64) {
	t.Helper()
	if !(math.Abs(got-want) <= within) {
		t.Fatalf("%s is %.10g, want %.10g within %g", what, got, want, within)
	}
}

func onLine(x ...float64) *points.Dense {
	return &points.Dense{Rows: len(x), Cols: 1, Stride: 1, Data: x}
}

// sample is weighted points in the plane, each with a class and a regression target.
type sample struct {
	x    *points.Dense
	rows []int
	y    []int8
	z, s []float64
}

// draw returns two classes that fill unit discs whose centres are the given distance apart.
func draw(n int, apart float64) sample {
	rng := rand.New(rand.NewPCG(1, 2))
	d := sample{points.NewDense(n, 2), points.Range(0, n), make([]int8, n), make([]float64, n), make([]float64, n)}
	for i := range n {
		d.y[i], d.s[i] = int8(1-i%2*2), []float64{0.5, 1, 2}[i%3]
		sin, cos := math.Sincos(2 * math.Pi * rng.Float64())
		radius := math.Sqrt(rng.Float64())
		copy(d.x.Row(i), []float64{radius*cos + float64(d.y[i])*apart/2, radius * sin})
		d.z[i] = 3 + math.Sin(2*d.x.Row(i)[0]) + 0.2*rng.NormFloat64()
	}
	return d
}

// outputs returns m's coefficients, and the values of its f by the RBF formula.
func (d sample) outputs(m *Machine) (coefficients, f []float64) {
	for i := range d.rows {
		coefficients = append(coefficients, m.Coefficient(i))
	}
	for i := range d.rows {
		sum := m.Bias
		for j, c := range coefficients {
			r := floats.Distance(d.x.Row(i), d.x.Row(j), 2)
			sum += c * math.Exp(-r*r)
		}
		f = append(f, sum)
	}
	return coefficients, f
}

// conditions is the KKT conditions that all kinds share. Coefficient i lies between
// −c·sᵢ and c·sᵢ, on the side of signs[i] if there are signs, and all sum to total.
// Its residual targets[i] − f(xᵢ) is ε if it is positive and −ε if it is negative,
// and may go beyond that only where a bound, or 0, holds the coefficient back.
type conditions struct {
	targets           []float64
	signs             []int8
	c, epsilon, total float64
	slack             float64 // of a residual
}

func (d sample) classifier(c float64) conditions {
	want := conditions{signs: d.y, c: c, slack: tolerance}
	for _, y := range d.y {
		want.targets = append(want.targets, float64(y))
	}
	return want
}

func (d sample) requireOptimal(t *testing.T, m *Machine, want conditions) {
	t.Helper()
	const rounding = 1e-9
	coefficients, f := d.outputs(m)
	near(t, "the sum of the coefficients", floats.Sum(coefficients), want.total, rounding*floats.Norm(coefficients, 1))
	for i, c := range coefficients {
		near(t, fmt.Sprint("decision ", i), m.Decision(i), f[i], tolerance)
		var lower, upper float64
		if d.s[i] > 0 && (want.signs == nil || want.signs[i] < 0) {
			lower = -want.c * d.s[i]
		}
		if d.s[i] > 0 && (want.signs == nil || want.signs[i] > 0) {
			upper = want.c * d.s[i]
		}
		least, most := -want.epsilon, want.epsilon
		if c > 0 {
			least = want.epsilon
		} else if c < 0 {
			most = -want.epsilon
		}
		residual := want.targets[i] - f[i]
		switch {
		case !(lower*(1+rounding) <= c && c <= upper*(1+rounding)):
			t.Fatalf("coefficient %d is %v, outside %v to %v", i, c, lower, upper)
		case c < upper*(1-rounding) && !(residual <= most+want.slack):
			t.Fatalf("coefficient %d is %v and should be larger: its residual is %v", i, c, residual)
		case c > lower*(1-rounding) && !(residual >= least-want.slack):
			t.Fatalf("coefficient %d is %v and should be smaller: its residual is %v", i, c, residual)
		}
	}
}

// kinds solves each kind of problem on d, and returns the conditions for its optimum.
var kinds = map[string]func(t *testing.T, s *Solver, d sample) (*Machine, conditions){
	"C-SVC": func(t *testing.T, s *Solver, d sample) (*Machine, conditions) {
		return solve(t, s, Classification(d.rows, d.y, d.s, 2)), d.classifier(2)
	},
	"hard margin": func(t *testing.T, s *Solver, d sample) (*Machine, conditions) {
		return solve(t, s, Classification(d.rows, d.y, d.s, math.Inf(1))), d.classifier(math.Inf(1))
	},
	// ν-SVC is the C-SVC at which the coefficients take up the share ν of their bounds.
	"ν-SVC": func(t *testing.T, s *Solver, d sample) (*Machine, conditions) {
		m := solve(t, s, NuClassification(d.rows, d.y, d.s, 0.6))
		coefficients, _ := d.outputs(m)
		return m, d.classifier(floats.Norm(coefficients, 1) / (0.6 * floats.Sum(d.s)))
	},
	// The boundary is moved outwards by one more tolerance, to enclose the points on it.
	"one-class": func(t *testing.T, s *Solver, d sample) (*Machine, conditions) {
		n := len(d.rows)
		return solve(t, s, OneClass(d.rows, d.s, 0.2)), conditions{
			targets: make([]float64, n), signs: slices.Repeat([]int8{1}, n), c: 1, total: 0.2 * floats.Sum(d.s), slack: 2 * tolerance}
	},
	"ε-SVR": func(t *testing.T, s *Solver, d sample) (*Machine, conditions) {
		return solve(t, s, Regression(d.rows, d.z, d.s, 2, 0.1)), conditions{targets: d.z, c: 2, epsilon: 0.1, slack: tolerance}
	},
	// ν-SVR is the ε-SVR with the same property. Its ε is the residual of any free coefficient.
	"ν-SVR": func(t *testing.T, s *Solver, d sample) (*Machine, conditions) {
		m := solve(t, s, NuRegression(d.rows, d.z, d.s, 2, 0.4))
		coefficients, f := d.outputs(m)
		near(t, "ν", floats.Norm(coefficients, 1)/(2*floats.Sum(d.s)), 0.4, 1e-9)
		var residuals []float64
		for i, c := range coefficients {
			if c != 0 && math.Abs(c) < 2*d.s[i] {
				residuals = append(residuals, math.Abs(d.z[i]-f[i]))
			}
		}
		return m, conditions{targets: d.z, c: 2, epsilon: floats.Sum(residuals) / float64(len(residuals)), slack: tolerance}
	},
}

// eachKind runs a subtest for each kind, on classes that overlap unless it cannot take that.
func eachKind(t *testing.T, n int, test func(t *testing.T, kind string, d sample)) {
	for kind := range kinds {
		t.Run(fmt.Sprint(kind, "/", n), func(t *testing.T) {
			if kind == "hard margin" {
				test(t, kind, draw(n, 2.5))
			} else {
				test(t, kind, draw(n, 1))
			}
		})
	}
}

func TestEachKindMeetsItsOptimalityConditions(t *testing.T) {
	for _, n := range []int{60, minFloat32Points + 10} {
		eachKind(t, n, func(t *testing.T, kind string, d sample) {
			m, want := kinds[kind](t, rbfSolver(t, d.x), d)
			d.requireOptimal(t, m, want)
		})
	}
}

// With the points 0 and 1, whose kernel value is k, every dual has one unknown.
func TestTwoPointsHaveClosedForms(t *testing.T) {
	k := math.Exp(-1)
	rows, y, z, ones := []int{0, 1}, []int8{1, -1}, []float64{5, 1}, []float64{1, 1}
	for name, want := range map[string]struct {
		problem                      Problem
		coefficient, bias, objective float64
	}{
		"C-SVC":              {Classification(rows, y, ones, 10), 1 / (1 - k), 0, -1 / (1 - k)},
		"C-SVC at its bound": {Classification(rows, y, ones, 0.5), 0.5, 0, (1-k)/4 - 1},
		"hard margin":        {Classification(rows, y, ones, math.Inf(1)), 1 / (1 - k), 0, -1 / (1 - k)},
		"ν-SVC":              {NuClassification(rows, y, ones, 0.5), 1 / (1 - k), 0, 1 / (1 - k)},
		"one-class":          {OneClass(rows, ones, 0.5), 0.5, -(1 + k) / 2 * (1 - tolerance), (1 + k) / 4},
		"ε-SVR":              {Regression(rows, z, ones, 10, 0.5), 1.5 / (1 - k), 3, -2.25 / (1 - k)},
		"ν-SVR":              {NuRegression(rows, z, ones, 2, 0.5), 1, 3, 1 - k - 4},
	} {
		t.Run(name, func(t *testing.T) {
			m := solve(t, rbfSolver(t, onLine(0, 1)), want.problem)
			near(t, "the first coefficient", m.Coefficient(0), want.coefficient, 1e-9)
			near(t, "the bias", m.Bias, want.bias, 1e-9)
			near(t, "the objective", m.Objective, want.objective, 1e-9)
		})
	}
}

func TestOverlappingClassesHaveNoHardMargin(t *testing.T) {
	p := Classification([]int{0, 1, 2}, []int8{1, -1, -1}, []float64{1, 1, 1}, math.Inf(1))
	machines, err := rbfSolver(t, onLine(0, 0, 1)).Solve(t.Context(), []Problem{p})
	if err != nil || !errors.Is(machines[0].Err, ErrNoMargin) {
		t.Fatalf("got %+v and error %v, want ErrNoMargin", machines, err)
	}
}

func TestPointsOfWeightZeroAreHeldOut(t *testing.T) {
	const n, held = 80, 20
	eachKind(t, n, func(t *testing.T, kind string, d sample) {
		for i := n - held; i < n; i++ { // they would change the fit if they took part
			d.s[i], d.y[i], d.z[i] = 0, -d.y[i], 100
		}
		m, want := kinds[kind](t, rbfSolver(t, d.x), d)
		d.requireOptimal(t, m, want)
		_, f := d.outputs(m)
		if got := m.LastDecisions(held); !floats.EqualApprox(got, f[n-held:], 1e-9) {
			t.Errorf("the held-out decisions are %v, want %v", got, f[n-held:])
		}
	})
}

func TestWithCStartsFromTheLastSolution(t *testing.T) {
	// The first sample leaves most α at their bound, and the second leaves most free.
	for _, d := range []sample{draw(300, 1), draw(300, 2.5)} {
		s := rbfSolver(t, d.x)
		first := solve(t, s, Classification(d.rows, d.y, d.s, 4))
		for _, c := range []float64{3.5, 4, 4.5} {
			p, ok := first.WithC(c)
			if !ok {
				t.Fatalf("no warm start for C = %v", c)
			}
			warm, cold := solve(t, s, p), solve(t, s, Classification(d.rows, d.y, d.s, c))
			d.requireOptimal(t, warm, d.classifier(c))
			if warm.Iterations >= cold.Iterations || c == 4 && warm.Iterations > 0 {
				t.Errorf("C = %v took %d iterations from a warm start, and %d from a cold one", c, warm.Iterations, cold.Iterations)
			}
		}
	}
}

func TestWithCNeedsACToScale(t *testing.T) {
	eachKind(t, 40, func(t *testing.T, kind string, d sample) {
		m, _ := kinds[kind](t, rbfSolver(t, d.x), d)
		if _, ok := m.WithC(3); ok != slices.Contains([]string{"C-SVC", "ε-SVR", "ν-SVR"}, kind) {
			t.Errorf("WithC(3) returned %t", ok)
		}
		if _, ok := m.WithC(math.Inf(1)); ok {
			t.Error("WithC scaled α by infinity")
		}
	})
}

func TestRowsAreFloat32WhereThatIsHarmless(t *testing.T) {
	const n, f32, f64 = minFloat32Points, compute.Float32, compute.Float64
	for name, c := range map[string]struct {
		n        int
		c, shift float64
		want     []compute.Precision
	}{
		"benign":                   {n, 1, 0, []compute.Precision{f32}},
		"too few points to repay":  {n - 1, 1, 0, []compute.Precision{f64}},
		"a large C":                {n, 1e4, 0, []compute.Precision{f64}},
		"far from the origin":      {n, 1, 1e5, []compute.Precision{f64}},
		"rounding seen in the fit": {n, 550, 0, []compute.Precision{f32, f64}},
	} {
		t.Run(name, func(t *testing.T) {
			d := draw(c.n, 1)
			floats.AddConst(c.shift, d.x.Data)
			s, backend, err := newSolver(t, d.x, rbf)
			if err != nil {
				t.Fatal(err)
			}
			d.requireOptimal(t, solve(t, s, Classification(d.rows, d.y, d.s, c.c)), d.classifier(c.c))
			if !slices.Equal(backend.batches, c.want) || s.Job.Precision() != c.want[len(c.want)-1] {
				t.Errorf("the rows were in %v and are said to be in %v, want %v", backend.batches, s.Job.Precision(), c.want)
			}
		})
	}
}

func TestOverflowIsAnError(t *testing.T) {
	power := func(degree, offset float64) compute.Factor {
		return compute.Factor{Profile: compute.Polynomial, Power: degree, Gamma: 1, Offset: offset}
	}
	rows, y := []int{0, 1}, []int8{1, -1}
	for name, c := range map[string]struct {
		kernel compute.Factor
		weight float64
	}{
		"on the diagonal": {power(200, 0), 1},
		"in the gradient": {power(70, -1e4), 1e10}, // k(x,x) = 0, and k(x,−x) = 20000⁷⁰ ≈ 10³⁰¹
		"in the bounds":   {power(1, 0), 1e308},
	} {
		s, _, err := newSolver(t, onLine(100, -100), c.kernel)
		if err == nil {
			_, err = s.Solve(t.Context(), []Problem{Classification(rows, y, []float64{c.weight, c.weight}, 10)})
		}
		if !errors.Is(err, ErrOverflow) {
			t.Errorf("%s: got %v, want ErrOverflow", name, err)
		}
	}
}
