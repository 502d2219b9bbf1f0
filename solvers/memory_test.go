package solvers_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

const mib = 1 << 20

type budgeted func(context.Context, solvers.Options) error

// leastBudget returns, to within 3%, the least budget from floor up that run accepts.
// It cancels each try, so run must weigh its budget before any long pass, such as that for a default γ.
func leastBudget(ctx context.Context, floor int64, run budgeted) int64 {
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	o := solvers.Options{Memory: floor}
	for errors.Is(run(cancelled, o), solvers.ErrMemory) {
		o.Memory += o.Memory / 32
	}
	return o.Memory
}

// addedMiB returns how far run raises the resident memory, garbage included. The runtime
// collects none meanwhile of its own accord, as it would not in a heap that held much data.
func addedMiB(t *testing.T, run budgeted, o solvers.Options) float64 {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	runtime.GC() // with the next collection, this empties the pool of scratch space
	before := resetPeak(t)
	if err := run(t.Context(), o); err != nil {
		t.Fatal(err)
	}
	return float64(peakResident(t)-before) / mib
}

func skipWithoutResidentMemory(t *testing.T) {
	if runtime.GOOS != "linux" || testing.Short() {
		t.Skip("it reads the resident memory from Linux, and must run in a plain build")
	}
}

// leastAddedMiB is addedMiB, tried again while it is over a limit: the runtime now and then adds a few MiB of its own.
func leastAddedMiB(t *testing.T, run budgeted, o solvers.Options, limit float64) float64 {
	used := math.Inf(1)
	for try := 0; try < 5 && used > limit; try++ {
		used = addedMiB(t, run, o)
	}
	return used
}

// Each of these jobs passes several times its budget through memory, a block or a round at a time.
func TestGarbageStaysWithinTheBudget(t *testing.T) {
	skipWithoutResidentMemory(t)
	const n, centers, budget = 80_000, 8, 16
	x, y := dataset.Regression(n, 32, 0.1, 1)
	two, many := make([]int, n), make([]int, n)
	for i, v := range y {
		two[i], many[i] = int(math.Copysign(1, v)), i%12
	}
	k, few, o := kernels.RBF{Gamma: 0.01}, rowRange(x, 0, 36), solvers.Options{Memory: budget * mib, Threads: 2}
	gp := must(solvers.GP{Kernel: k, Noise: 1, Options: o}.Fit(t.Context(), few, y[:36]))(t)
	svc := must(solvers.SVC{Kernel: k, Options: o}.Fit(t.Context(), few, two[:36]))(t)
	logistic := must(solvers.Logistic{Kernel: k, Options: o}.Fit(t.Context(), few, many[:36]))(t)
	for name, run := range map[string]budgeted{
		"nystrom": func(ctx context.Context, o solvers.Options) error {
			return errorOf(solvers.KRR{Kernel: k, Lambda: 1, Method: solvers.Nystrom, Centers: centers, Tolerance: 0.1, Options: o}.Fit(ctx, x, y))
		},
		"inducing": func(ctx context.Context, o solvers.Options) error {
			return errorOf(solvers.GP{Kernel: k, Noise: 1, Method: solvers.Nystrom, Centers: centers, Options: o}.Fit(ctx, x, y))
		},
		"nystrom logistic": func(ctx context.Context, o solvers.Options) error {
			o.Memory = o.Memory * 3 / 4 // which leaves no room for the kernel values
			return errorOf(solvers.Logistic{Kernel: k, Method: solvers.Nystrom, Centers: centers, Tolerance: 0.9, Lambda: 100, Options: o}.Fit(ctx, x, two))
		},
		"many machines": func(ctx context.Context, o solvers.Options) error {
			return errorOf(solvers.SVC{Kernel: k, Options: o}.Fit(ctx, rowRange(x, 0, 2500), many[:2500]))
		},
		"variances":       func(ctx context.Context, _ solvers.Options) error { return errorOf(gp.PredictStd(ctx, x)) },
		"svm labels":      func(ctx context.Context, _ solvers.Options) error { return errorOf(svc.Predict(ctx, x)) },
		"logistic labels": func(ctx context.Context, _ solvers.Options) error { return errorOf(logistic.Predict(ctx, x)) },
	} {
		t.Run(name, func(t *testing.T) {
			used := leastAddedMiB(t, run, o, budget)
			if t.Logf("uses %.1f MiB", used); used > budget {
				t.Errorf("want at most its budget of %d MiB", budget)
			}
		})
	}

	t.Run("vectors are counted", func(t *testing.T) {
		tall, zeros, o := mat.NewDense(4*n, 1, nil), make([]float64, 4*n), solvers.Options{Memory: 4 * mib}
		for _, err := range []error{
			errorOf(solvers.KRR{Kernel: k, Lambda: 1, Method: solvers.Nystrom, Centers: centers, Options: o}.Fit(t.Context(), tall, zeros)),
			errorOf(solvers.GP{Kernel: k, Noise: 1, Method: solvers.Nystrom, Centers: centers, Options: o}.Fit(t.Context(), tall, zeros)),
		} {
			if !errors.Is(err, solvers.ErrMemory) {
				t.Errorf("error %v, want ErrMemory", err)
			}
		}
	})
	t.Run("blocks do not change the answers", func(t *testing.T) {
		z := rowRange(x, 0, 2000)
		whole, blocks := solvers.Move(logistic, solvers.Options{}), solvers.Move(logistic, solvers.Options{Memory: mib})
		if !slices.Equal(must(whole.Predict(t.Context(), z))(t), must(blocks.Predict(t.Context(), z))(t)) {
			t.Error("the labels differ")
		}
		if !mat.EqualApprox(must(whole.Probabilities(t.Context(), z))(t), must(blocks.Probabilities(t.Context(), z))(t), 1e-14) {
			t.Error("the probabilities differ")
		}
	})
}

// Each method must ask for about the memory that it did when these figures were taken, and
// use about as much. Where a budget is set, it has more than the method needs, and 64 threads.
func TestMethodsKeepToTheirMemory(t *testing.T) {
	skipWithoutResidentMemory(t)
	x, y := dataset.Regression(12000, 4, 0.1, 1)
	labels := make([]int, len(y))
	for i, v := range y {
		if v > 0 {
			labels[i] = 1
		}
	}
	wideX, wideLabels := dataset.Classification(3000, 200, 0.1, 1)
	krr := func(s solvers.KRR, n int) budgeted {
		return func(ctx context.Context, o solvers.Options) error {
			s.Kernel, s.Options = bell, o
			return errorOf(s.Fit(ctx, rowRange(x, 0, n), y[:n]))
		}
	}
	gp := func(s solvers.GP, n int, likelihood bool) budgeted {
		return func(ctx context.Context, o solvers.Options) error {
			if s.Kernel, s.Noise, s.Options = bell, 1, o; likelihood {
				return errorOf(s.Likelihood(ctx, rowRange(x, 0, n), y[:n]))
			}
			m, err := s.Fit(ctx, rowRange(x, 0, n), y[:n])
			if err != nil {
				return err
			}
			return errorOf(m.PredictStd(ctx, rowRange(x, 0, 600)))
		}
	}
	logistic := func(s solvers.Logistic, n int) budgeted {
		return func(ctx context.Context, o solvers.Options) error {
			s.Kernel, s.Tolerance, s.Options = bell, 1e-2, o
			return errorOf(s.Fit(ctx, rowRange(x, 0, n), labels[:n]))
		}
	}
	gpc := func(s solvers.GPC, n int) budgeted {
		return func(ctx context.Context, o solvers.Options) error {
			s.Kernel, s.Options = kernels.Scaled{Scale: 0.01, Kernel: bell}, o
			return errorOf(s.Fit(ctx, rowRange(x, 0, n), labels[:n]))
		}
	}
	pca := func(n int) budgeted {
		return func(ctx context.Context, o solvers.Options) error {
			return errorOf(solvers.PCA{Kernel: bell, Components: 20, Tolerance: 0.01, Options: o}.Fit(ctx, rowRange(x, 0, n)))
		}
	}
	svc := func(ctx context.Context, o solvers.Options) error {
		return errorOf(solvers.SVC{Kernel: kernels.RBF{Gamma: 1. / 200}, Options: o}.Fit(ctx, wideX, wideLabels))
	}
	// Each machine packs all the points for itself.
	fewX, fewLabels := dataset.Normal(200, 3000, 1), make([]int, 200)
	for i := range fewLabels {
		fewLabels[i] = i % 10
	}
	againstAll := func(ctx context.Context, o solvers.Options) error {
		return errorOf(solvers.SVC{Kernel: kernels.Linear{}, Multiclass: solvers.OneVsAll, Options: o}.Fit(ctx, fewX, fewLabels))
	}
	spectrum := func(ctx context.Context, o solvers.Options) error {
		ctx = context.WithoutCancel(ctx) // the features, which come first, decide what it needs
		random, texts := rand.New(rand.NewPCG(1, 2)), make([]string, 1000)
		for i := range texts {
			for range 100 {
				texts[i] += string("ACGT"[random.IntN(4)])
			}
		}
		return errorOf(solvers.SVC{Kernel: kernels.Normalized{Kernel: kernels.Spectrum{Length: 5}}, Options: o}.Fit(ctx, dataset.Strings(texts), labels[:1000]))
	}
	samples := func(ctx context.Context, o solvers.Options) error {
		return errorOf(solvers.GP{Kernel: bell, Options: o}.SamplePrior(ctx, rowRange(x, 0, 1500), 1, 1))
	}
	narrow := func(run budgeted) budgeted {
		return func(ctx context.Context, o solvers.Options) error {
			o.Precision = accel.Float32
			return run(ctx, o)
		}
	}
	for _, c := range []struct {
		name               string
		run                budgeted
		asks, budget, uses float64 // in MiB
	}{
		{"direct", krr(solvers.KRR{Lambda: 1, Method: solvers.Direct}, 2200), 54, 0, 49},
		{"direct on many threads", krr(solvers.KRR{Lambda: 1, Method: solvers.Direct}, 2200), 54, 64, 50},
		{"direct in float32", narrow(krr(solvers.KRR{Lambda: 1, Method: solvers.Direct}, 2800)), 44, 0, 41},
		{"prior samples", samples, 48, 0, 41},
		{"leave-one-out", krr(solvers.KRR{Lambdas: []float64{1}}, 2000), 51, 0, 45},
		{"cg", krr(solvers.KRR{Lambda: 10, Method: solvers.CG, Tolerance: 0.01}, 12000), 24, 0, 17},
		{"cg with room", krr(solvers.KRR{Lambda: 1, Method: solvers.CG}, 3000), 5, 64, 46},
		{"nystrom", krr(solvers.KRR{Lambda: 1, Method: solvers.Nystrom, Centers: 1000}, 3000), 43, 0, 31},
		{"gp", gp(solvers.GP{Method: solvers.Direct}, 2000, false), 51, 0, 45},
		{"gp likelihood", gp(solvers.GP{}, 2000, true), 51, 0, 42},
		{"inducing", gp(solvers.GP{Method: solvers.Nystrom, Centers: 900}, 2000, false), 44, 0, 32},
		{"inducing bound", gp(solvers.GP{Method: solvers.Nystrom, Centers: 600}, 2000, true), 34, 0, 28},
		{"approx", gp(solvers.GP{Method: solvers.Approx, Centers: 900}, 2000, false), 45, 0, 36},
		{"gpc", gpc(solvers.GPC{}, 1800), 50, 0, 41},
		{"approx gpc", gpc(solvers.GPC{Method: solvers.Approx, Centers: 900}, 2000), 44, 0, 36},
		{"logistic", logistic(solvers.Logistic{}, 2000), 0.6, 64, 33},
		{"nystrom logistic", logistic(solvers.Logistic{Method: solvers.Nystrom, Centers: 800}, 2000), 33, 0, 10},
		{"pca", pca(6000), 29, 0, 22},
		{"stored pca", pca(2000), 12, 64, 41},
		{"svm", svc, 39, 0, 26},
		{"svm on strings", spectrum, 30, 0, 13},
		{"svm with a small cache", svc, 39, 58, 35},
		{"svm with a cache", svc, 39, 96, 55},
		{"svms side by side", againstAll, 38, 48, 22},
	} {
		t.Run(c.name, func(t *testing.T) {
			o := solvers.Options{Memory: leastBudget(t.Context(), int64(0.8*c.asks*mib), c.run), Threads: 64}
			asks := float64(o.Memory) / mib
			if c.budget > 0 {
				o.Memory = int64(c.budget * mib)
			}
			limit := min(1.25*c.uses, float64(o.Memory)/mib)
			used := leastAddedMiB(t, c.run, o, limit)
			t.Logf("asks for %.1f MiB, and uses %.1f of %.1f", asks, used, float64(o.Memory)/mib)
			if asks > 1.2*c.asks || used < 0.55*c.uses || used > limit {
				t.Errorf("want it to ask for about %v MiB and use about %v, within its budget", c.asks, c.uses)
			}
		})
	}
}
