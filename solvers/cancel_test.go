package solvers_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// polled is a context that burns a fuse whenever it is asked whether it has ended.
type polled struct {
	context.Context
	*fuse
}

func (c polled) Err() error {
	c.burn()
	return c.Context.Err()
}

// cancelAt runs work with a context that ends at the given call of the fuse, and returns the calls made.
func (f *fuse) cancelAt(t *testing.T, at int64, work func(context.Context) error) (calls int64, err error) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f.set(at, cancel)
	err = work(ctx)
	return f.set(0, nil), err
}

// checkStops cancels work at some calls of the fuse, after which only so many more may follow. It returns the calls of a whole run.
func (f *fuse) checkStops(t *testing.T, most int64, work func(context.Context) error) int64 {
	t.Helper()
	total, err := f.cancelAt(t, 0, work)
	if err != nil {
		t.Fatal(err)
	}
	for _, at := range []int64{1, total/16 + 1, total/4 + 1, total/2 + 1} {
		if calls, err := f.cancelAt(t, at, work); !errors.Is(err, context.Canceled) || calls > at+most {
			t.Fatalf("cancelled at call %d of %d, it made %d more and returned %v", at, total, calls-at, err)
		}
	}
	return total
}

func TestEverySolverStopsCallingItsKernel(t *testing.T) {
	const most = 8
	for _, s := range everySolver {
		t.Run(s.name, func(t *testing.T) {
			f, z := new(fuse), randomRows(100, 140, 3)
			d := f.training(45)
			d.options.Threads = 1
			// The fit's context has ended by the time that the model is used.
			var m solvers.Model
			f.checkStops(t, most, func(ctx context.Context) error {
				fitted, err := s.fit(ctx, d)
				if err == nil {
					m = fitted
				} else if fitted == nil {
					return err
				}
				return ctx.Err() // a diagnosis that is cut short still leaves a model
			})
			want := must(allAnswers(t.Context(), must(s.fit(t.Context(), d))(t), z))(t)
			must(allAnswers(t.Context(), m, z))(t) // so that each later call does the same work
			f.checkStops(t, most, func(ctx context.Context) error { return errorOf(allAnswers(ctx, m, z)) })
			if got := must(allAnswers(t.Context(), m, z))(t); !slices.Equal(got, want) {
				t.Error("the model answers differently after a cancellation")
			}
		})
	}
}

// Each kernel has a few large points, so only a look at the context within the work on one reaches the count.
func TestFeaturesAndStringKernelsCanBeCancelled(t *testing.T) {
	text := strings.Repeat("ACGTTGCA", 50)
	ring := dataset.Graph{Labels: make([]int, 200)}
	for v := range ring.Labels {
		ring.Edges = append(ring.Edges, [2]int{v, (v + 1) % len(ring.Labels)})
	}
	var rare strings.Builder
	for symbol := range rune(400) {
		rare.WriteRune('一' + symbol)
	}
	o := accel.Options{Backend: accel.Generic, Threads: 1} // the counts of looks are a CPU's
	pair := func(s string) dataset.Points { return dataset.Strings([]string{s, s[:len(s)/2]}) }
	for _, c := range []struct {
		name, kernel string
		x            dataset.Points
		polls        int64
	}{
		{"words", "spectrum", pair(strings.Repeat(text, 100)), 50},
		{"explicit subsequences", "gapweight(length=2)", pair(strings.Repeat(text, 4)), 50},
		{"the dense programme", "gapweight(length=9)", pair(text), 30},
		{"the sparse programme", "normalize(gapweight)", pair(rare.String()), 50},
		{"aligned words", "weighted_degree", dataset.Strings(slices.Repeat([]string{text}, 20)), 60},
		{"subtrees", "wl(iterations=50)", dataset.Graphs([]dataset.Graph{ring}), 50},
		{"paths", "2*shortest_path + wl", dataset.Graphs([]dataset.Graph{ring}), 200},
		{"gradients", "pyramid", dataset.Normal(2, 40*40, 1), 80},
	} {
		t.Run(c.name, func(t *testing.T) {
			f, k := new(fuse), must(kernels.Parse(c.kernel))(t)
			const unwinding = 16 // the looks of the loops that it leaves
			gram := f.checkStops(t, unwinding, func(ctx context.Context) error {
				return errorOf(accel.Gram(polled{ctx, f}, k, c.x, o))
			})
			cross := f.checkStops(t, unwinding, func(ctx context.Context) error {
				return errorOf(accel.Cross(polled{ctx, f}, k, c.x, c.x, o))
			})
			if gram < c.polls || cross <= gram {
				t.Errorf("Gram looked at the context %d times and Cross %d, want at least %d and then more", gram, cross, c.polls)
			}
		})
	}
}

// watchedMatrix burns a fuse at each entry that is read.
type watchedMatrix struct {
	*mat.SymDense
	*fuse
}

func (m watchedMatrix) At(i, j int) float64 {
	m.burn()
	return m.SymDense.At(i, j)
}

func TestCopiesOfAMatrixCanBeCancelled(t *testing.T) {
	const n = 100
	f := new(fuse)
	a := watchedMatrix{must(accel.Gram(t.Context(), kernels.RBF{Gamma: 5}, dataset.Normal(n, 5, 1), accel.Options{}))(t), f}
	f.checkStops(t, n, func(ctx context.Context) error { return errorOf(solvers.FeatureMap(ctx, a)) })
	f.checkStops(t, 16*n, func(ctx context.Context) error { return errorOf(accel.Cholesky(ctx, a, accel.Options{})) })
}

func TestLongPassesLookAtTheContext(t *testing.T) {
	x, y := dataset.Regression(20_000, 1, 0.1, 1)
	few := x.Slice(0, 320, 0, 1)
	gp := must(solvers.GP{Kernel: kernels.RBF{}, Noise: 0.1, Options: solvers.Options{Backend: accel.Generic, Threads: 1}}.Fit(t.Context(), x.Slice(0, 5, 0, 1), y[:5]))(t)
	for name, c := range map[string]struct {
		work  func(context.Context) error
		polls int64
	}{
		"a spline's sort and filter": {func(ctx context.Context) error { return errorOf(solvers.Spline{Lambda: 1}.Fit(ctx, x, y)) }, 300},
		"a covariance's mirror":      {func(ctx context.Context) error { return errorOf(gp.Covariance(ctx, few)) }, 2 * 320},
	} {
		t.Run(name, func(t *testing.T) {
			f := new(fuse)
			if polls := f.checkStops(t, 16, func(ctx context.Context) error { return c.work(polled{ctx, f}) }); polls < c.polls {
				t.Errorf("it looked %d times, want at least %d", polls, c.polls)
			}
		})
	}
}

// Each call has a fault that it finds only after a pass over all its points, so it returns the context's error only from within that pass.
func TestPassesOverManyPointsCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	x, y := dataset.Regression(3000, 200, 0.1, 1)
	k, tight := kernels.RBF{Gamma: 1}, solvers.Options{Memory: 1}
	search := solvers.Search[float64]{Solver: solvers.KRR{Kernel: k}, Grid: solvers.Grid{"unknown": {1}}}
	nested := solvers.Nested[float64]{Search: search}
	nested.Search.Folds = must(solvers.RandomFolds(len(y), 5, 1))(t)
	for name, work := range map[string]func(context.Context) error{
		"the default γ": func(ctx context.Context) error {
			return errorOf(solvers.KRR{Kernel: kernels.RBF{}, Method: solvers.Nystrom, Options: tight}.Fit(ctx, x, y))
		},
		"a copy": func(ctx context.Context) error { return errorOf(solvers.PCA{Kernel: k, Options: tight}.Fit(ctx, x)) },
		"a GP's start": func(ctx context.Context) error {
			return errorOf(solvers.GP{Kernel: k, Optimize: true, Options: tight}.Fit(ctx, x, y))
		},
		"an SVR's folds": func(ctx context.Context) error {
			return errorOf(solvers.SVR{Kernel: k, Probability: true, MaxIterations: -1}.Fit(ctx, x, y))
		},
		"default folds": func(ctx context.Context) error { return errorOf(search.Run(ctx, x, y)) },
		"inner folds":   func(ctx context.Context) error { return errorOf(nested.Run(ctx, x, y)) },
	} {
		t.Run(name, func(t *testing.T) {
			if err := work(t.Context()); err == nil {
				t.Fatal("the call has no fault to find")
			}
			if err := work(ctx); !errors.Is(err, context.Canceled) {
				t.Errorf("it went on to the error %v", err)
			}
		})
	}
}

func TestAPredictionNeedNotWaitForAnotherToBindTheModel(t *testing.T) {
	f := new(fuse)
	d := f.training(10)
	m := solvers.Move(must(solvers.KRR{Kernel: kernels.Normalized{Kernel: d.kernel}, Lambda: 1}.Fit(t.Context(), d.x, d.y))(t), solvers.Options{})
	f.set(1, func() { // in the midst of binding, which normalises the training points
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := m.Predict(ended, d.x); !errors.Is(err, context.Canceled) {
			t.Errorf("the second prediction gave the error %v", err)
		}
	})
	must(m.Predict(t.Context(), d.x))(t)
}
