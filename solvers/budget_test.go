package solvers_test

import (
	"errors"
	"math"
	"sync/atomic"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/tool/realdata"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// tenthOfItsRows is a tenth of the bytes that hold every float32 kernel row of n points.
func tenthOfItsRows(n int) int64 { return 4 * int64(n) * int64(n) / 10 }

func TestSVMUnderATenthOfItsMemory(t *testing.T) {
	const n = 2200
	x, y := dataset.Classification(n, 3, 0.1, 11)
	x.Apply(func(_, _ int, v float64) float64 { return (1 + math.Tanh(v)) / 2 }, x)
	// A CPU backend recomputes the first kernel's rows, and caches the second's.
	for _, k := range []kernels.Kernel{kernels.RBF{Gamma: 2}, kernels.Normalized{Kernel: kernels.Spline{}}} {
		onBackends(t, func(t *testing.T, o solvers.Options) {
			s := solvers.SVC{Kernel: k, Options: o}
			want := must(s.Fit(t.Context(), x, y))(t).Machines()[0].Objective
			s.Options.Memory = tenthOfItsRows(n)
			near(t, "objective", must(s.Fit(t.Context(), x, y))(t).Machines()[0].Objective, want, -1e-6*want)
			s.Options.Memory = 10_000
			if _, err := s.Fit(t.Context(), x, y); !errors.Is(err, solvers.ErrMemory) {
				t.Errorf("error %v, want ErrMemory", err)
			}
		})
	}
}

func TestASmallCacheCostsKernelValuesAndNotAccuracy(t *testing.T) {
	x, y := dataset.Classification(1200, 3, 0.3, 11)
	var calls atomic.Int64
	k := kernels.Func("counted", func(a, b []float64) float64 {
		calls.Add(1)
		return math.Exp(-floats.Distance(a, b, 1))
	})
	fit := func(cache int64) (objective float64, values int64) {
		m := must(solvers.SVC{Kernel: k, C: 10, Options: solvers.Options{Cache: cache}}.Fit(t.Context(), x, y))(t)
		return m.Machines()[0].Objective, calls.Swap(0)
	}
	want, few := fit(0)
	got, many := fit(1000)
	if near(t, "objective", got, want, -1e-6*want); many < 3*few/2 {
		t.Errorf("a fit computed %d kernel values without a cache, and %d with one", many, few)
	}
}

// measureWithin is measure for a job that may add budget bytes to what is resident.
func measureWithin(b *testing.B, budget int64, job func() solvers.Report) {
	before := resetPeak(b)
	added := measure(b, job) - before
	b.ReportMetric(float64(added)/float64(budget), "of-budget")
	if added > budget {
		b.Errorf("%d bytes were added under a budget of %d", added, budget)
	}
}

// BenchmarkSVCWithinABudget gives a fit a tenth of what its kernel rows would take.
// The loaded points of reuters need more than that, so it has about the least it accepts.
func BenchmarkSVCWithinABudget(b *testing.B) {
	within := func(b *testing.B, s solvers.SVC, x dataset.Points, y []int, objective float64) {
		measureWithin(b, s.Options.Memory, func() solvers.Report {
			model := must(s.Fit(b.Context(), x, y))(b)
			if got := model.Machines()[0].Objective; objective != 0 && math.Abs(got/objective-1) > 1e-4 {
				b.Errorf("objective %v, want %v", got, objective)
			}
			return model.Report()
		})
	}
	for _, w := range svmWorkloads {
		b.Run("data="+w.name, func(b *testing.B) {
			x, y := realdata.Classes(b, "libsvm/"+w.file)
			s := solvers.SVC{Kernel: kernels.RBF{Gamma: w.gamma}, C: w.c, Options: solvers.Options{Memory: tenthOfItsRows(len(y))}}
			if w.name == "reuters" {
				s.Options.Memory = 176 << 20
			}
			within(b, s, x, y, w.objective)
		})
	}
	b.Run("data=wide", func(b *testing.B) { // whose rows cost enough to fill a cache
		x, y := dataset.Classification(10_000, 200, 0.1, 1)
		s := solvers.SVC{Kernel: kernels.RBF{}}
		objective := must(s.Fit(b.Context(), x, y))(b).Machines()[0].Objective
		s.Options.Memory = 160 << 20
		within(b, s, x, y, objective)
	})
}

func BenchmarkLogisticWithinABudget(b *testing.B) {
	const budget = 64 << 20
	for _, c := range []struct {
		method solvers.Method
		n      int
	}{{solvers.Auto, 6000}, {solvers.Nystrom, 20_000}} {
		b.Run("method="+string(c.method), func(b *testing.B) {
			x, y := dataset.Classification(c.n, 16, 0.1, 1)
			s := solvers.Logistic{Kernel: kernels.RBF{Gamma: 0.02}, Lambda: 0.1, Method: c.method, Options: solvers.Options{Memory: budget}}
			measureWithin(b, budget, func() solvers.Report { return must(s.Fit(b.Context(), x, y))(b).Report() })
		})
	}
}
