package solvers_test

import (
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/dispatch"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// fuse runs an event at a chosen call of a callback.
type fuse struct {
	calls, at atomic.Int64
	event     func()
}

func (f *fuse) burn() {
	if f.calls.Add(1) == f.at.Load() {
		f.event()
	}
}

// set starts the count anew, and returns the last one. No call is number 0.
func (f *fuse) set(at int64, event func()) (calls int64) {
	f.event = event
	f.at.Store(at)
	return f.calls.Swap(0)
}

// training returns n points whose kernel burns the fuse, for more threads than most test machines have.
func (f *fuse) training(n int) training {
	d := training{x: randomRows(0, n, 3), options: solvers.Options{Threads: 4}}
	d.kernel = kernels.Func("fused", func(x, y []float64) float64 {
		f.burn()
		return 1 / (1 + (x[0]-y[0])*(x[0]-y[0]) + (x[1]-y[1])*(x[1]-y[1]))
	})
	for i := range n {
		d.y = append(d.y, float64(i%3))
	}
	return d
}

var errCallback = errors.New("the callback has a bug")

func buggyCallback() { panic(errCallback) }

// checkFailures makes the fuse panic or exit early, midway and late in some work. Each must
// reach the work's goroutine, after which no callback may run and no goroutine may remain.
func (f *fuse) checkFailures(t *testing.T, work func() error) {
	t.Helper()
	f.set(0, nil)
	if err := work(); err != nil && !errors.Is(err, solvers.ErrNotConverged) {
		t.Fatal(err)
	}
	calls, goroutines := f.set(0, nil), runtime.NumGoroutine()
	for i, at := range []int64{1, calls/8 + 1, calls/4 + 1, calls/2 + 1} {
		exits := i == 2
		f.set(at, map[bool]func(){false: buggyCallback, true: runtime.Goexit}[exits])
		recovered, returned := make(chan any), false
		go func() {
			defer func() { recovered <- recover() }()
			_, returned = work(), true
		}()
		value := <-recovered
		after := f.calls.Load()
		if p, ok := value.(*accel.PanicError); ok && strings.Contains(string(p.Stack), "buggyCallback") {
			value = p.Value
		}
		if after < at && at > 1 { // machines that race to fill a cache make the count vary
			f.set(0, nil)
			continue
		}
		if returned || value != map[bool]any{false: errCallback}[exits] {
			t.Fatalf("at call %d of %d: returned is %v, and recovered %v", at, calls, returned, value)
		}
		for deadline := time.Now().Add(time.Minute); runtime.NumGoroutine() > goroutines; runtime.Gosched() {
			if time.Now().After(deadline) {
				t.Fatalf("%d goroutines remain", runtime.NumGoroutine()-goroutines)
			}
		}
		if late := f.set(0, nil) - after; late > 0 {
			t.Fatalf("%d callbacks ran after the failure had reached the caller", late)
		}
	}
}

func TestAKernelsPanicReachesTheCallerOfEverySolver(t *testing.T) {
	for _, s := range everySolver {
		t.Run(s.name, func(t *testing.T) {
			f, z := new(fuse), randomRows(100, 200, 3)
			d := f.training(60)
			var m solvers.Model
			f.checkFailures(t, func() error {
				fitted, err := s.fit(t.Context(), d)
				m = fitted
				return err
			})
			want := must(allAnswers(t.Context(), solvers.Move(m, d.options), z))(t)
			var moved solvers.Model // which has yet to load its points, and to build any posterior
			f.checkFailures(t, func() error {
				moved = solvers.Move(m, d.options)
				_, err := allAnswers(t.Context(), moved, z)
				return err
			})
			if got := must(allAnswers(t.Context(), moved, z))(t); !slices.Equal(got, want) {
				t.Error("the model answers differently after a panic")
			}
		})
	}
}

func TestAKernelsPanicReachesTheCallerOfEverythingElse(t *testing.T) {
	f, ctx := new(fuse), t.Context()
	d, z := f.training(60), randomRows(100, 160, 3)
	gp := solvers.GP{Kernel: d.kernel, Noise: 0.1, Options: d.options}
	m, o := must(gp.Fit(ctx, d.x, d.y))(t), accel.Options{Threads: 4}
	for name, work := range map[string]func() error{
		"Gram":        func() error { return errorOf(accel.Gram(ctx, kernels.Normalized{Kernel: d.kernel}, d.x, o)) },
		"Cross":       func() error { return errorOf(accel.Cross(ctx, d.kernel, z, d.x, o)) },
		"CheckPSD":    func() error { return errorOf(solvers.CheckPSD(ctx, d.kernel, d.x, d.options)) },
		"Norms":       func() error { return errorOf(solvers.Norms(ctx, m)) },
		"Likelihood":  func() error { return errorOf(gp.Likelihood(ctx, d.x, d.y)) },
		"SamplePrior": func() error { return errorOf(gp.SamplePrior(ctx, z, 2, 1)) },
		"Covariance":  func() error { return errorOf(m.Covariance(ctx, z)) },
		"Add":         func() error { return errorOf(m.Add(ctx, z, d.y)) },
		"CrossValidate": func() error {
			return errorOf(solvers.CrossValidate(ctx, solvers.KRR{Kernel: d.kernel, Lambda: 1, Options: d.options}, d.x, d.y, nil))
		},
		"Search": func() error { return errorOf(svcSearch(d).Fit(ctx, d.x, d.labels())) },
	} {
		t.Run(name, func(t *testing.T) { f.checkFailures(t, work) })
	}
}

func svcSearch(d training) solvers.Search[int] {
	return solvers.Search[int]{
		Solver: solvers.SVC{Options: d.options}, Grid: solvers.Grid{"c": {1, 10}},
		Kernels: []kernels.Kernel{d.kernel, kernels.Scaled{Kernel: d.kernel, Scale: 2}, kernels.RBF{}},
	}
}

// Pairs of blocks of a symmetric product wait for each other.
func TestAPanicEndsTheWaitsOfAProduct(t *testing.T) {
	f := new(fuse)
	d := f.training(1)
	in := must(job.Request{}.Bind(t.Context(), d.kernel, points.FromMatrix(randomRows(0, 400, 3))))(t)
	x := must(must(dispatch.Open("generic", 4))(t).Load(t.Context(), in.Binding.Source(), compute.Float64))(t)
	f.checkFailures(t, func() error { return x.Apply(t.Context(), points.NewDense(1, 400), points.NewDense(1, 400)) })
}

func TestAPanicInAnotherCallbackReachesTheCaller(t *testing.T) {
	f, ctx := new(fuse), t.Context()
	d := new(fuse).training(60)
	reporting := d
	reporting.options.Progress = func(solvers.Progress) { f.burn() }
	prepared := svcSearch(d)
	prepared.Prepare = func([]int) (solvers.Prepared[int], error) {
		f.burn()
		return solvers.Prepared[int]{X: d.x, Y: d.labels(), Solver: prepared.Solver, Restore: func(*solvers.Predictions[int]) { f.burn() }}, nil
	}
	gp := solvers.GP{Kernel: d.kernel, Noise: 0.1, Mean: func([]float64) float64 { f.burn(); return 0 }, Options: d.options}
	for name, work := range map[string]func() error{
		"the progress of machines": func() error {
			return errorOf(solvers.SVC{Kernel: d.kernel, C: 1000, Tolerance: 1e-9, Probability: true, Options: reporting.options}.Fit(ctx, d.x, d.labels()))
		},
		"the progress of a search": func() error { return errorOf(svcSearch(reporting).Run(ctx, d.x, d.labels())) },
		"Prepare and Restore":      func() error { return errorOf(prepared.Run(ctx, d.x, d.labels())) },
		"a mean function":          func() error { return errorOf(solvers.CrossValidate(ctx, gp, d.x, d.y, nil)) },
	} {
		t.Run(name, func(t *testing.T) { f.checkFailures(t, work) })
	}
}
