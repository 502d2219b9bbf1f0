package ridge

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/dispatch"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

func onBackends(t *testing.T, test func(t *testing.T, backend string)) {
	for _, name := range dispatch.Names() {
		if dispatch.Probe(name) == nil {
			t.Run(name, func(t *testing.T) { test(t, name) })
		}
	}
}

func normal(rows, cols int) *points.Dense {
	m, random := points.NewDense(rows, cols), rand.New(rand.NewPCG(uint64(rows), uint64(cols)))
	for i := range m.Data {
		m.Data[i] = random.NormFloat64()
	}
	return m
}

// rbfSystem returns exp(−γ‖xᵢ − xⱼ‖²) + shift·I on n standard normal points of d features.
func rbfSystem(t *testing.T, backend string, n, d int, gamma, shift float64) *System {
	j, err := job.Request{Backend: backend, Memory: 1 << 30}.StartOn(t.Context(), kernels.RBF{Gamma: gamma}, normal(n, d), func(job.Data) job.Task {
		return job.Task{Methods: []job.Method{{}}}
	})
	if err != nil {
		t.Fatal(err)
	}
	s := &System{Job: j, Shift: slices.Repeat([]float64{shift}, n)}
	t.Cleanup(s.Free)
	return s
}

// rebudget has the job of s choose among the methods of a family, within a budget.
func rebudget(s *System, family Family, sides int, budget int64) error {
	s.Job.Request.Memory = budget
	return s.Job.Reconsider(job.Task{Methods: Methods(s.Job.Data, family, compute.Float64, true, sides)})
}

// matrixOf returns the A of an rbfSystem.
func matrixOf(s *System) *mat.SymDense {
	x, a := s.Job.Binding.Source().Vectors.(*points.Dense), mat.NewSymDense(len(s.Shift), nil)
	for i, shift := range s.Shift {
		for j := range i {
			r := floats.Distance(x.Row(i), x.Row(j), 2)
			a.SetSym(i, j, math.Exp(-s.Job.Binding.Source().Program.Factors[0].Gamma*r*r))
		}
		a.SetSym(i, i, 1+shift)
	}
	return a
}

// solves requires an answer whose true residual is within the tolerance, and is the one reported.
func solves(t *testing.T, a *mat.SymDense, b *points.Dense, tolerance float64, solution Solution, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	worst := 0.0
	for i := range b.Rows {
		var product mat.VecDense
		product.MulVec(a, mat.NewVecDense(b.Cols, solution.X.Row(i)))
		floats.AddScaled(product.RawVector().Data, solution.Jitter, solution.X.Row(i))
		worst = max(worst, floats.Distance(product.RawVector().Data, b.Row(i), 2)/floats.Norm(b.Row(i), 2))
	}
	if !solution.Converged || !(worst <= 1.01*tolerance) || math.Abs(worst-solution.Residual) > tolerance/10 {
		t.Errorf("%s: the residual is %g, and reported as %+v", solution.Method, worst, solution.Result)
	}
}

func TestEveryMethodSolves(t *testing.T) {
	const n, wide, narrow = 400, compute.Float64, compute.Float32
	b := normal(3, n)
	onBackends(t, func(t *testing.T, backend string) {
		s := rbfSystem(t, backend, n, 4, 0.25, 0.05)
		for i := range n / 3 {
			s.Shift[3*i] = 50
		}
		a := matrixOf(s)
		attempts := map[string]attempt{"direct": s.directAttempt(b), "mixed": s.mixedAttempt(b)}
		for _, it := range []iteration{
			{precision: wide, product: wide}, {precision: wide, product: wide, stored: true},
			{precision: narrow, product: narrow}, {precision: narrow, product: narrow, stored: true}, {precision: narrow, product: wide, stored: true},
		} {
			it.costs, it.maxRank, it.deadline = s.costs(b.Rows), n/4, math.Inf(1)
			attempts[fmt.Sprint(it.precision, it.product, it.stored)] = attempt{run: func(context.Context) (Solution, error) { return s.iterate(t.Context(), it, b) }}
		}
		for name, try := range attempts {
			t.Run(name, func(t *testing.T) {
				solution, err := try.run(t.Context())
				solves(t, a, b, 1e-10, solution, err)
			})
		}
	})
}

func TestEitherSideOfTheSizeThatIsJustFactored(t *testing.T) {
	onBackends(t, func(t *testing.T, backend string) {
		n := 1
		for ; ; n += n/50 + 1 {
			if rbfSystem(t, backend, n, 2, 0.5, 0.1).costs(1).direct(compute.Float64) >= smallSeconds {
				break
			}
		}
		if n > 2000 {
			t.Skipf("the size is %d, too large for the reference", n)
		}
		for n, factored := range map[int]bool{n - n/50 - 1: true, n: false} {
			s, b := rbfSystem(t, backend, n, 2, 0.5, 0.1), normal(1, n)
			solution, err := s.Solve(t.Context(), Any, b)
			solves(t, matrixOf(s), b, 1e-10, solution, err)
			if factored != (solution.Method == "cholesky") {
				t.Errorf("the method for %d points is %s", n, solution.Method)
			}
		}
	})
}

// The spectra run from nearly rank one to flat, and the condition numbers pass float32's limit.
func TestSolveCopesWithAnySpectrum(t *testing.T) {
	const n = 1200
	b := normal(1, n)
	for _, gamma := range []float64{1e-6, 0.02, 0.1, 100} {
		for _, shift := range []float64{1e-5, 1e-3, 1e3} {
			s := rbfSystem(t, "auto", n, 4, gamma, shift)
			s.Tolerance = 1e-6
			a := matrixOf(s)
			for _, budget := range []int64{1 << 30, 8 * n * n} {
				if err := rebudget(s, Any, 1, budget); err != nil {
					t.Fatal(err)
				}
				solution, err := s.Solve(t.Context(), Any, b)
				solves(t, a, b, s.Tolerance, solution, err)
			}
		}
	}
}

func TestPreconditionerCutsTheIterations(t *testing.T) {
	const n = 500
	onBackends(t, func(t *testing.T, backend string) {
		s := rbfSystem(t, backend, n, 3, 0.3, 0.01)
		var iterations []int
		for _, rank := range []int{1, n / 3} {
			it := iteration{costs: s.costs(1), stored: true, maxRank: rank, deadline: math.Inf(1)}
			solution, err := s.iterate(t.Context(), it, normal(1, n))
			if err != nil || !solution.Converged {
				t.Fatal(solution.Result, err)
			}
			iterations = append(iterations, solution.Iterations)
		}
		if iterations[1] > iterations[0]/8 {
			t.Errorf("%v iterations at ranks 1 and %d", iterations, n/3)
		}
	})
}

func TestPlannedIterationsKeepToTheBudget(t *testing.T) {
	onBackends(t, func(t *testing.T, backend string) {
		for _, n := range []int{1, 40, 3000, 100_000} {
			s := rbfSystem(t, backend, n, 2, 1, 1)
			for budget := int64(1); budget < 1<<40; budget *= 3 {
				if rebudget(s, Iterative, 1, budget) != nil {
					continue
				}
				for _, p := range []compute.Precision{compute.Float64, compute.Float32} {
					it := s.costs(1).planIteration(p, math.Inf(1))
					held := int64(p.Size()) * int64(it.maxRank) * int64(n+it.maxRank)
					if it.stored {
						held += int64(it.product.Size()) * int64(n) * int64(n)
					}
					if held > budget || it.maxRank > n {
						t.Errorf("%d points in %d bytes: %+v", n, budget, it)
					}
				}
			}
		}
	})
}

func TestTheLeastBudgetThatIsAcceptedWorks(t *testing.T) {
	const n = 300
	b := normal(2, n)
	onBackends(t, func(t *testing.T, backend string) {
		for _, family := range []Family{Any, Factored, Iterative} {
			s := rbfSystem(t, backend, n, 2, 0.5, 0.1)
			least := 1 + sort.Search(1<<30, func(i int) bool { return rebudget(s, family, b.Rows, int64(1+i)) == nil })
			if err := rebudget(s, family, b.Rows, int64(least)); err != nil {
				t.Fatal(err)
			}
			solution, err := s.Solve(t.Context(), family, b)
			solves(t, matrixOf(s), b, 1e-10, solution, err)
		}
	})
}

// A later attempt would hide a broken first one, but for the reason that it leaves.
func TestTheFirstAttemptServesAnOrdinarySystem(t *testing.T) {
	const n = 2500
	s := rbfSystem(t, "auto", n, 8, 0.05, 0.1)
	solution, err := s.Solve(t.Context(), Any, normal(1, n))
	if reason := s.Job.Reason(); err != nil || !strings.HasSuffix(solution.Method, "cg") || !strings.HasSuffix(reason, "allows work in f32") {
		t.Errorf("the method is %s (%s), and the error %v", solution.Method, reason, err)
	}
}
