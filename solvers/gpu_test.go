package solvers_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/dispatch"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// mockGPU is a CPU backend that poses as a GPU, and breaks for good after some calls.
// Package cuda has the tests of how a real one fails.
type mockGPU struct {
	compute.Backend
	rates           compute.Rates
	callsLeft, free *atomic.Int64
}

var errBroken = errors.New("it fell off the bus")

// insertGPU has auto consider a GPU of these speeds, which costs nothing to start.
func insertGPU(t *testing.T, float64Flops, profileFlops float64) mockGPU {
	t.Setenv(dispatch.Variable, "")
	rates := compute.Rates{Flops: [2]float64{float64Flops, 1e18}, Bandwidth: 1e18, ProfileFlops: profileFlops}
	g := mockGPU{must(dispatch.Open("auto", 0))(t), rates, new(atomic.Int64), new(atomic.Int64)}
	g.free.Store(1 << 32)
	g.callsLeft.Store(math.MaxInt64)
	t.Cleanup(dispatch.ReplaceGPU(dispatch.Entry{
		Name:    "cuda",
		Open:    func(int) (compute.Backend, error) { return g, nil },
		Preview: func(int) (compute.Traits, error) { return g.Traits(), nil },
	}))
	return g
}

func (mockGPU) Name() string                                  { return "cuda" }
func (mockGPU) Prepare(compute.Work, compute.Precision) error { return nil }
func (mockGPU) Traffic() compute.Traffic                      { return compute.Traffic{} }
func (g mockGPU) Within(compute.Limits) compute.Backend       { return g }

func (g mockGPU) Traits() compute.Traits {
	traits := g.Backend.Traits()
	traits.Rates, traits.Device, traits.Free = g.rates, true, g.free.Load()
	traits.Scratch = func(compute.Work, int, compute.Precision) float64 { return 0 }
	return traits
}

func unlessBroken[T any](g mockGPU, call func() (T, error)) (none T, _ error) {
	if g.callsLeft.Add(-1) < 0 {
		return none, &compute.DeviceError{Err: errBroken}
	}
	return call()
}

func (g mockGPU) NewMatrix(rows, cols int, p compute.Precision) (compute.Matrix, error) {
	return unlessBroken(g, func() (compute.Matrix, error) { return g.Backend.NewMatrix(rows, cols, p) })
}

func (g mockGPU) Upload(src *points.Dense, p compute.Precision) (compute.Matrix, error) {
	return unlessBroken(g, func() (compute.Matrix, error) { return g.Backend.Upload(src, p) })
}

func (g mockGPU) Load(ctx context.Context, src compute.Source, p compute.Precision) (compute.Points, error) {
	return unlessBroken(g, func() (compute.Points, error) {
		x, err := g.Backend.Load(ctx, src, p)
		return mockPoints{x, g}, err
	})
}

type mockPoints struct {
	compute.Points
	gpu mockGPU
}

func (x mockPoints) Query(ctx context.Context, z compute.Source) (compute.Operator, error) {
	return unlessBroken(x.gpu, func() (compute.Operator, error) { return x.Points.Query(ctx, z) })
}

func (x mockPoints) NewBatch(cacheBytes int64) (compute.Batch, error) {
	return unlessBroken(x.gpu, func() (compute.Batch, error) { return x.Points.NewBatch(cacheBytes) })
}

// survives breaks the GPU at many points of some work, which must give the same numbers each time.
func (g mockGPU) survives(t *testing.T, work func() ([]float64, error)) {
	t.Helper()
	g.callsLeft.Store(math.MaxInt64)
	want := must(work())(t)
	calls := math.MaxInt64 - g.callsLeft.Load()
	if calls == 0 {
		t.Fatal("the GPU was not used")
	}
	for n := calls - 1; n >= 0; n -= 1 + min(n, calls-n)/4 { // densely at both ends
		g.callsLeft.Store(n)
		if got, err := work(); err != nil || !floats.EqualApprox(got, want, 1e-6) {
			t.Fatalf("broken after %d of %d calls: got %v (%v), want %v", n, calls, got, err, want)
		}
	}
}

func TestEverySolverFinishesOnTheCPUIfItsGPUFails(t *testing.T) {
	gpu := insertGPU(t, 1e18, 0)
	d, _ := denseKind.training()
	for _, s := range everySolver {
		t.Run(s.name, func(t *testing.T) {
			gpu.survives(t, func() ([]float64, error) {
				m, err := s.fit(t.Context(), d)
				if err != nil {
					return nil, err
				}
				if r := m.Report(); (r.Backend == accel.CUDA) == strings.Contains(r.Reason, errBroken.Error()) {
					t.Errorf("the report is %v", r)
				}
				return allAnswers(t.Context(), m, denseKind.queries())
			})
			named := d
			named.options.Backend = accel.CUDA
			if _, err := s.fit(t.Context(), named); !errors.Is(err, errBroken) {
				t.Errorf("asked for by name, the broken GPU gives error %v", err)
			}
		})
	}
}

func TestOtherWorkFinishesOnTheCPUIfItsGPUFails(t *testing.T) {
	gpu, ctx := insertGPU(t, 1e18, 0), t.Context()
	d, _ := denseKind.training()
	z, wide := denseKind.queries(), dataset.Normal(20, 60, 1) // a GPU is not worth a narrow Gram matrix
	process, ridge := solvers.GP{Kernel: d.kernel, Noise: 0.1}, solvers.KRR{Kernel: d.kernel, Lambda: 0.1}
	folds := must(solvers.RandomFolds(len(d.y), 3, 1))(t)
	cells := func(m mat.Matrix, err error) ([]float64, error) {
		if err != nil {
			return nil, err
		}
		return mat.DenseCopyOf(m).RawMatrix().Data, nil
	}
	posterior := func(use func(*solvers.GPModel) ([]float64, error)) func() ([]float64, error) {
		return func() ([]float64, error) { return use(must(process.Fit(ctx, d.x, d.y))(t)) }
	}
	classify := func(s solvers.Solver[int]) func() ([]float64, error) {
		return func() ([]float64, error) {
			v, err := solvers.CrossValidate(ctx, s, d.x, d.labels(), folds)
			if err != nil {
				return nil, err
			}
			return cells(v.Predictions.Decision, nil)
		}
	}
	for name, work := range map[string]func() ([]float64, error){
		"Gram":  func() ([]float64, error) { return cells(accel.Gram(ctx, kernels.RBF{}, wide, accel.Options{})) },
		"Cross": func() ([]float64, error) { return cells(accel.Cross(ctx, kernels.RBF{}, wide, wide, accel.Options{})) },
		"Cholesky": func() ([]float64, error) {
			return cells(accel.Cholesky(ctx, mat.NewSymDense(2, []float64{2, 1, 1, 2}), accel.Options{}))
		},
		"CheckPSD": func() ([]float64, error) {
			found, err := solvers.CheckPSD(ctx, d.kernel, d.x, solvers.Options{})
			return []float64{found.Smallest}, err
		},
		"KRR.LeaveOneOut": func() ([]float64, error) { return ridge.LeaveOneOut(ctx, d.x, d.y) },
		"KRR's folds": func() ([]float64, error) {
			v, err := solvers.CrossValidate(ctx, ridge, d.x, d.y, folds)
			if err != nil {
				return nil, err
			}
			return v.Predictions.Values, nil
		},
		"SVC's folds":      classify(solvers.SVC{Kernel: d.kernel, Tolerance: 1e-9}),
		"Logistic's folds": classify(solvers.Logistic{Kernel: d.kernel, Tolerance: 1e-13}),
		"Likelihood": func() ([]float64, error) {
			l, err := process.Likelihood(ctx, d.x, d.y)
			return []float64{l.Value}, err
		},
		"Optimize": func() ([]float64, error) {
			m, err := solvers.GP{Kernel: d.kernel, Optimize: true}.Fit(ctx, d.x, d.y)
			if err != nil {
				return nil, err
			}
			return m.Predict(ctx, z)
		},
		"SamplePrior": func() ([]float64, error) { return cells(process.SamplePrior(ctx, z, 2, 1)) },
		"Sample":      posterior(func(m *solvers.GPModel) ([]float64, error) { return cells(m.Sample(ctx, z, 2, 1)) }),
		"Covariance":  posterior(func(m *solvers.GPModel) ([]float64, error) { return cells(m.Covariance(ctx, z)) }),
		"GPModel.LeaveOneOut": posterior(func(m *solvers.GPModel) ([]float64, error) {
			left, err := m.LeaveOneOut(ctx)
			return slices.Concat(left.Mean, left.Std), err
		}),
		"Add": posterior(func(m *solvers.GPModel) ([]float64, error) {
			added, err := m.Add(ctx, z, make([]float64, testRows))
			if err != nil {
				return nil, err
			}
			return allAnswers(ctx, added, z)
		}),
	} {
		t.Run(name, func(t *testing.T) { gpu.survives(t, work) })
	}
}

func TestWorkThatProvesToNeedFloat64LeavesAGPUThatIsSlowAtIt(t *testing.T) {
	cpu := must(dispatch.Open("auto", 1))(t).Traits().Flops[compute.Float64]
	x, y := dataset.Moons(1000, 0.2, 1)
	targets, o := make([]float64, len(y)), solvers.Options{Threads: 1}
	for i, label := range y {
		targets[i] = float64(label)
	}
	for name, c := range map[string]struct {
		slowdown, profileFlops float64
		fit                    func(needsFloat64 bool) (solvers.Model, error)
	}{
		"krr": {4, 0, func(needsFloat64 bool) (solvers.Model, error) {
			return asModel(solvers.KRR{Kernel: kernels.RBF{Gamma: 1}, Lambda: map[bool]float64{false: 1, true: 1e-6}[needsFloat64], Options: o}.Fit(t.Context(), x, targets))
		}},
		"svc": {1, 1000, func(needsFloat64 bool) (solvers.Model, error) {
			return asModel(solvers.SVC{Kernel: kernels.RBF{Gamma: 1}, Tolerance: map[bool]float64{true: 1e-9}[needsFloat64], Options: o}.Fit(t.Context(), x, y))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			insertGPU(t, cpu/c.slowdown, c.profileFlops)
			if r := must(c.fit(false))(t).Report(); r.Backend != accel.CUDA {
				t.Errorf("in float32: %v", r)
			}
			if r := must(c.fit(true))(t).Report(); r.Backend == accel.CUDA || !strings.Contains(r.Reason, "it proved to need float64") {
				t.Errorf("in float64: %v", r)
			}
		})
	}
}

func TestASolveThatNeedsAFactorLeavesAGPUWithoutRoomForIt(t *testing.T) {
	const n = 1000
	x, y := dataset.Normal(n, 6, 1), dataset.Normal(1, n, 2).RawRowView(0)
	for name, c := range map[string]struct {
		free   int64
		solver solvers.KRR
	}{
		"room to iterate":           {4 * n * n, solvers.KRR{}},
		"room for a float32 factor": {9 * n * n, solvers.KRR{Method: solvers.Direct, Options: solvers.Options{Precision: accel.Float32}}},
	} {
		t.Run(name, func(t *testing.T) {
			insertGPU(t, 100*must(dispatch.Open("auto", 1))(t).Traits().Flops[compute.Float64], 0).free.Store(c.free)
			s := c.solver
			s.Kernel, s.Lambda, s.Options.Threads = kernels.RBF{Gamma: 0.1}, 10, 1
			if r := must(s.Fit(t.Context(), x, y))(t).Report(); r.Backend != accel.CUDA {
				t.Errorf("well conditioned: %v", r)
			}
			s.Lambda = 1e-8
			if r := must(s.Fit(t.Context(), x, y))(t).Report(); r.Backend == accel.CUDA || !strings.Contains(r.Reason, "for which the GPU has no room") {
				t.Errorf("ill conditioned: %v", r)
			}
		})
	}
}
