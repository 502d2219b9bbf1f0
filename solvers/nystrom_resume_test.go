package solvers_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mercer-go/mercer/internal/checkpoint"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// saveAtEveryStep has checkpoints ignore the clock until the test ends.
func saveAtEveryStep(t *testing.T) {
	checkpoint.Always = true
	t.Cleanup(func() { checkpoint.Always = false })
}

func nystromFolder(t *testing.T) solvers.Options {
	saveAtEveryStep(t)
	return solvers.Options{Checkpoint: t.TempDir()}
}

// resumes stops the fit on one cut once half its reports of progress are made, and finishes it on another.
func (fit nystromFit) resumes(t *testing.T, n int, stopped, resumed []int) {
	t.Helper()
	var reports atomic.Int64
	count := func(solvers.Progress) { reports.Add(1) }
	want := must(fit(t.Context(), solvers.Options{Progress: count}, 0, n))(t)
	whole, o := reports.Swap(0), nystromFolder(t)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	o.Progress = func(solvers.Progress) {
		if reports.Add(1) >= whole*int64(len(stopped)-1)/2 {
			cancel()
		}
	}
	if _, errs := fit.across(ctx, o, n, stopped); !errors.Is(errs[0], context.Canceled) {
		t.Fatalf("the first run ended with %v", errs)
	}
	o.Progress = count
	for _, most := range []int64{whole*2/3 + 1, 1} { // the second time, all is done
		reports.Store(0)
		all, errs := fit.across(t.Context(), o, n, resumed)
		if err := errors.Join(errs...); err != nil {
			t.Fatal(err)
		}
		allNear(t, "the answers", all[0].answers, want.answers, 1e-5)
		if got := reports.Load() / int64(len(all)); got > most {
			t.Errorf("the resumed fit took %d of %d steps, want at most %d", got, whole, most)
		}
	}
}

func TestNystromIterationsResume(t *testing.T) {
	const n = 600
	r, alone := newNystromRows(n), []int{0, 10}
	krr := r.krr(solvers.KRR{Kernel: kernels.RBF{}, Lambda: 1e-3, Intercept: true, Centers: 30, Tolerance: 1e-6}, r.x)
	krr.resumes(t, n, nystromCuts[1], alone)
	krr.resumes(t, n, alone, nystromCuts[0])

	s := solvers.Logistic{Kernel: kernels.RBF{}, Lambda: 0.01, Method: solvers.Nystrom, Centers: 30, Tolerance: 1e-12}
	r.logistic(s, r.x).resumes(t, n, nystromCuts[0], nystromCuts[1])
	r, s.Method, s.Centers = newNystromRows(100), solvers.Auto, 0
	r.logistic(s, r.x).resumes(t, 100, alone, alone)
}

// nystromCounting returns a kernel that counts its values, and calls stop once they reach a limit.
func nystromCounting(count *atomic.Int64, limit int64, stop func()) kernels.Kernel {
	return kernels.Func("counting", func(x, y []float64) float64 {
		if count.Add(1) == limit {
			stop()
		}
		return 1 + x[0]*y[0] + x[1]*y[1]
	})
}

func TestNystromKeepsItsPreconditioner(t *testing.T) {
	const n, m = 1200, 140 // which make two panels, and a sample of nearly every row
	var count atomic.Int64
	r, o := newNystromRows(n), nystromFolder(t)
	fit := r.krr(solvers.KRR{Kernel: kernels.Sum{nystromCounting(&count, 0, nil), kernels.RBF{}}, Lambda: 0.1, Centers: m}, r.x)
	want := must(fit(t.Context(), o, 0, n))(t)
	resume := func() int64 {
		count.Store(0)
		allNear(t, "the answers", fit.agreed(t, o, n, nystromCuts[0]).answers, want.answers, 1e-6)
		return count.Load()
	}
	kept := resume()
	if err := os.Remove(filepath.Join(o.Checkpoint, "preconditioner-1.checkpoint")); err != nil {
		t.Fatal(err)
	}
	if remade := resume(); remade-kept < 8*m*m || resume() != kept {
		t.Errorf("the fit took %d kernel values with its preconditioner, and %d without a part of it", kept, remade)
	}
}

func TestNystromPassResumes(t *testing.T) {
	const n, m = 30_000, 3
	var count atomic.Int64
	r := newNystromRows(n)
	fit := func(limit int64, stop func()) nystromFit {
		count.Store(0)
		return r.gp(solvers.GP{Kernel: nystromCounting(&count, limit, stop), Noise: 0.1, Center: true, Method: solvers.Nystrom, Centers: m}, r.x)
	}
	want := must(fit(0, nil)(t.Context(), solvers.Options{}, 0, n))(t)
	whole := count.Load()
	if saving := must(fit(0, nil)(t.Context(), nystromFolder(t), 0, n))(t); !slices.Equal(saving.numbers, want.numbers) {
		t.Error("saving changed the model")
	}

	o := nystromFolder(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, errs := fit(whole*2/3, cancel).across(ctx, o, n, nystromCuts[0]); !errors.Is(errs[0], context.Canceled) {
		t.Fatalf("the first run ended with %v", errs)
	}
	for _, most := range []int64{whole / 2, whole / 20} { // the second time, all is done
		got := fit(0, nil).agreed(t, o, n, nystromCuts[2])
		if allNear(t, "the answers", got.answers, want.answers, 1e-6); count.Load() > most {
			t.Errorf("the resumed fit took %d of %d kernel values, want at most %d", count.Load(), whole, most)
		}
	}
}

func TestNystromSearchResumes(t *testing.T) {
	const n = 60
	var count atomic.Int64
	r := newNystromRows(n)
	k := func() kernels.Kernel { return kernels.Sum{nystromCounting(&count, 0, nil), kernels.RBF{}} }
	s := solvers.GP{Kernel: k(), Center: true, Optimize: true, Local: true, Method: solvers.Nystrom, Centers: 10}
	exact := s
	exact.Method, exact.Centers = solvers.Auto, 0
	classifier := func(ctx context.Context, o solvers.Options, _, _ int) (nystromOutcome, error) {
		m, err := solvers.GPC{Kernel: k(), Optimize: true, Local: true, PerClass: true, Options: o}.Fit(ctx, points.Slice(r.x, 20, 50), r.labels[20:50])
		if err != nil {
			return nystromOutcome{}, err
		}
		return nystromOutcome{answers: []float64{m.LogLikelihood()}, report: m.Report()}, nil
	}
	for name, fit := range map[string]nystromFit{"nystrom": r.gp(s, r.x), "exact": r.gp(exact, r.x), "classifier": classifier} {
		evaluations, o := 0, nystromFolder(t)
		count.Store(0)
		want := must(fit(t.Context(), solvers.Options{Progress: func(p solvers.Progress) { evaluations = max(evaluations, p.Done) }}, 0, n))(t)
		whole, cut := count.Load(), []int{0, 10}
		if strings.HasPrefix(want.report.Method, "nystrom") {
			cut = nystromCuts[1]
		}
		ctx, cancel := context.WithCancel(t.Context())
		o.Progress = func(p solvers.Progress) {
			if p.Done > evaluations/2 {
				cancel()
			}
		}
		if _, errs := fit.across(ctx, o, n, cut); !errors.Is(errs[0], context.Canceled) {
			t.Fatalf("%s: the first run ended with %v", name, errs)
		}
		cancel()
		o.Progress = nil
		for _, most := range []int64{whole * 9 / 10, whole / 4} { // the second time, only the last fit is left
			count.Store(0)
			got := must(fit(t.Context(), o, 0, n))(t)
			if allNear(t, name, got.answers, want.answers, 1e-4); count.Load() > most {
				t.Errorf("%s: the resumed search took %d of %d kernel values, want at most %d", name, count.Load(), whole, most)
			}
		}
	}
}
