package solvers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/cluster/clustertest"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// searchWith returns s with its solver's options changed.
func searchWith[Y Target](s Search[Y], change func(*Options)) Search[Y] {
	s.Solver = s.Solver.edit(func(s settings) { change(s.options) })
	return s
}

// searchOnRanks runs s on some ranks, which must all get the same result, and returns that.
func searchOnRanks[Y Target](t *testing.T, ranks int, s Search[Y], x dataset.Points, y []Y) *SearchResult[Y] {
	t.Helper()
	results, err := clustertest.Run(t.Context(), ranks, func(ctx context.Context, g *cluster.Group) (*SearchResult[Y], error) {
		var last Progress
		own := searchWith(s, func(o *Options) { o.Cluster, o.Progress = g, func(p Progress) { last = p } })
		observed := map[int]bool{}
		own.Observe = func(trial int, _ []Predictions[Y]) { observed[trial] = true }
		result, err := own.Run(ctx, x, y)
		if err != nil {
			return nil, err
		}
		for i, trial := range result.Trials {
			if observed[i] == failed(trial.Err) || last.Done != len(result.Trials) {
				t.Errorf("rank %d ended at %+v, and observed trial %d: %v", g.Rank(), last, i, observed[i])
			}
		}
		return result, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, other := range results[1:] {
		searchesEqual(t, other, results[0])
	}
	return results[0]
}

func searchesEqual[Y Target](t *testing.T, got, want *SearchResult[Y]) {
	t.Helper()
	spell := func(r *SearchResult[Y]) (lines []string) {
		for _, trial := range append(r.Trials[:len(r.Trials):len(r.Trials)], r.Best) {
			lines = append(lines, fmt.Sprint(trial.Settings, trial.Scores, trial.Err, trial.Shared))
		}
		p := r.Validation.Predictions
		return append(lines, fmt.Sprint(r.Validation.FoldScores, p.Values, p.Std, p.Decision, p.Probabilities))
	}
	for i, line := range spell(want) {
		if other := spell(got)[i]; other != line {
			t.Fatalf("line %d is\n%.500s\nand not\n%.500s", i, other, line)
		}
	}
}

// searchCounting returns s with a Prepare that counts its calls, and gives the solver a cluster and a folder that it must not use.
func searchCounting[Y Target](s Search[Y], calls *atomic.Int64) Search[Y] {
	stray := searchWith(s, func(o *Options) { o.Checkpoint = filepath.Join(os.DevNull, "folder") }).Solver
	s.Prepare = func([]int) (Prepared[Y], error) {
		calls.Add(1)
		return Prepared[Y]{Solver: stray}, nil
	}
	return s
}

func searchIsDealt[Y Target](t *testing.T, s Search[Y], x dataset.Points, y []Y) {
	t.Helper()
	want := searchOnRanks(t, 1, s, x, y)
	for ranks := 2; ranks <= 4; ranks++ {
		searchesEqual(t, searchOnRanks(t, ranks, s, x, y), want)
	}
}

func TestRanksFindWhatOneMachineDoes(t *testing.T) {
	x, labels := dataset.Moons(50, 0.2, 1)
	z, y := dataset.Regression(40, 2, 0.1, 1)
	rbf, gammas := kernels.RBF{Gamma: 2}, []float64{0.5, 2, 8}
	svc := Search[int]{Solver: SVC{Kernel: rbf}, Grid: Grid{"c": {-1, 1, 10}, "gamma": gammas}}
	searchIsDealt(t, svc, x, labels)
	svc.Grid["c"] = svc.Grid["c"][1:]
	searchIsDealt(t, svc, x, labels)
	searchIsDealt(t, searchCounting(svc, new(atomic.Int64)), x, labels)
	searchIsDealt(t, Search[int]{Solver: SVC{Kernel: rbf, Probability: true}, Grid: Grid{"c": {1, 10}}}, x, labels)
	searchIsDealt(t, Search[int]{Solver: NuSVC{Kernel: rbf}, Grid: Grid{"nu": {0.3, 0.5}}, Threshold: &Threshold{Value: 0.2}}, x, labels)
	searchIsDealt(t, Search[int]{Solver: Logistic{Kernel: rbf}, Grid: Grid{"lambda": {0.1, 1}}}, x, labels)
	searchIsDealt(t, Search[float64]{Solver: KRR{Kernel: rbf}, Grid: Grid{"lambda": {0.1, 1}, "gamma": gammas}}, z, y)
	searchIsDealt(t, Search[float64]{Solver: GP{Kernel: rbf, Noise: 0.1}}, z, y)

	defer func(bytes int) { roundBytes = bytes }(roundBytes)
	roundBytes = 1
	searchIsDealt(t, svc, x, labels)
}

func TestRanksPrepareOnlyTheFoldsThatTheyFit(t *testing.T) {
	x, y := dataset.Moons(40, 0.2, 1)
	var calls atomic.Int64
	if searchOnRanks(t, 3, searchCounting(Search[int]{Solver: SVC{Kernel: kernels.RBF{}}}, &calls), x, y); calls.Load() != defaultFolds {
		t.Errorf("%d folds were prepared", calls.Load())
	}
}

func TestEveryFoldOfEveryLineIsDealtOnceAndEvenly(t *testing.T) {
	const folds = 5
	for _, c := range []struct {
		lines, width, ranks int
		shares              sharing
		units, most         int // of all the ranks, and the folds of the busiest
	}{
		{1, 2, 2, shareKernelValues, 2, 3},
		{7, 2, 1, shareKernelValues, 7, 35},
		{7, 2, 2, shareKernelValues, 14, 18},
		{7, 2, 3, shareNothing, 35, 12},
		{7, costlyValues, 2, shareKernelValues, 8, 18},
		{2 * manyLines, 2, 2, shareKernelValues, 2 * manyLines, folds * manyLines},
		{1, 2, 4, shareFactor, 1, folds},
	} {
		e := experiment[int]{data: points.Annotated{Set: points.NewDense(1, c.width)}, y: []int{0}}
		seen, units, most := map[[2]int]int{}, 0, 0
		for rank := range c.ranks {
			own := 0
			for _, u := range e.unitsOf(rank, c.ranks, slices.Repeat([][]int{points.Range(0, folds)}, c.lines), slices.Repeat([]sharing{c.shares}, c.lines)) {
				units, own = units+1, own+len(u.folds)
				for _, f := range u.folds {
					if seen[[2]int{u.line, f}]++; seen[[2]int{u.line, f}] > 1 {
						t.Errorf("%+v: fold %d of line %d is dealt twice", c, f, u.line)
					}
				}
			}
			most = max(most, own)
		}
		if len(seen) != folds*c.lines || units != c.units || most != c.most {
			t.Errorf("%+v: %d folds in %d units, and at most %d to a rank", c, len(seen), units, most)
		}
	}
}

func TestASearchOfSharesOnMixedBackendsEndsInOneModel(t *testing.T) {
	x, y := dataset.Regression(40, 2, 0.1, 1)
	s := Search[float64]{Solver: SVR{Kernel: kernels.RBF{}, Tolerance: 1e-9}, Grid: Grid{"c": {1, 10}, "gamma": {0.1, 1}}}
	alone, err := s.Fit(t.Context(), x, y)
	if err != nil {
		t.Fatal(err)
	}
	want, _ := alone.Model.Predict(t.Context(), x)
	bounds := []int{0, 0, 11, 40}
	results, err := clustertest.Run(t.Context(), 3, func(ctx context.Context, g *cluster.Group) (*SearchResult[float64], error) {
		lo, hi := bounds[g.Rank()], bounds[g.Rank()+1]
		own := searchWith(s, func(o *Options) { o.Cluster, o.Backend = g, []accel.Backend{accel.Auto, accel.Generic}[g.Rank()%2] })
		return own.Fit(ctx, dataset.Share(points.Slice(points.FromMatrix(x), lo, hi)), y[lo:hi])
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range results {
		searchesEqual(t, r, results[0])
		got, _ := r.Model.Predict(t.Context(), x)
		if !floats.EqualApprox(got, want, 1e-6) || !strings.Contains(r.Model.Report().Reason, "3 ranks") {
			t.Errorf("the model is %v, and predicts %v for %v", r.Model.Report(), got, want)
		}
	}
}

func TestASearchResumesOnOtherRanks(t *testing.T) {
	x, y := dataset.Moons(40, 0.2, 1)
	var calls atomic.Int64
	s := searchCounting(Search[int]{Solver: SVC{Kernel: kernels.RBF{}}, Grid: Grid{"c": {-1, 1, 10}, "gamma": {0.5, 2}}}, &calls)
	want, folder := searchOnRanks(t, 1, s, x, y), t.TempDir()
	s = searchWith(s, func(o *Options) { o.Checkpoint = folder })

	// Two lines of the first two folds are finished, and one of the third.
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	reports := 0
	stopped := searchWith(s, func(o *Options) {
		o.Threads, o.Memory, o.Progress = 1, 1<<30, func(Progress) {
			if reports++; reports > 5 {
				cancel()
			}
		}
	})
	if _, err := stopped.Run(ctx, x, y); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	for _, run := range []struct{ ranks, prepared int64 }{{3, 3}, {2, 0}, {1, 0}} {
		calls.Store(0)
		if searchesEqual(t, searchOnRanks(t, int(run.ranks), s, x, y), want); calls.Load() != run.prepared {
			t.Errorf("%d ranks prepared %d folds, want %d", run.ranks, calls.Load(), run.prepared)
		}
	}

	halves, _ := RandomFolds(len(y), 2, 1)
	for setting, change := range map[string]func(*Search[int]){
		"grid":      func(s *Search[int]) { s.Grid = Grid{"c": {1}} },
		"kernels":   func(s *Search[int]) { s.Kernels = []kernels.Kernel{kernels.Laplacian{}} },
		"folds":     func(s *Search[int]) { s.Folds = halves },
		"metric":    func(s *Search[int]) { s.Metric = ByAUC },
		"threshold": func(s *Search[int]) { s.Threshold = &Threshold{} },
		"solver":    func(s *Search[int]) { *s = searchWith(*s, func(o *Options) { o.Seed = 2 }) },
	} {
		other := s
		change(&other)
		if _, err := other.Run(t.Context(), x, y); err == nil || !strings.Contains(err.Error(), "whose "+setting) {
			t.Errorf("another %s gives %v", setting, err)
		}
	}
}

func TestACheckpointDoesNotKeepALackOfMemory(t *testing.T) {
	x, y := dataset.Regression(40, 2, 0.1, 1)
	s := Search[float64]{Solver: GP{Kernel: kernels.RBF{}, Noise: 0.1, Options: Options{Checkpoint: t.TempDir()}}}
	if _, err := searchWith(s, func(o *Options) { o.Memory = 1 }).Run(t.Context(), x, y); !errors.Is(err, ErrMemory) {
		t.Fatal(err)
	}
	searchOnRanks(t, 2, s, x, y)
}

func TestAFoldThatOneRankCannotPrepareStopsThemAll(t *testing.T) {
	x, y := dataset.Moons(40, 0.2, 1)
	_, errs := clustertest.Each(3, func(g *cluster.Group) (*SearchResult[int], error) {
		return Search[int]{Solver: SVC{Kernel: kernels.RBF{}, Options: Options{Cluster: g}}, Prepare: func([]int) (Prepared[int], error) {
			return Prepared[int]{}, []error{nil, nil, errFaulty}[g.Rank()]
		}}.Fit(t.Context(), x, y)
	})
	for rank, err := range errs {
		if !errors.Is(err, errFaulty) {
			t.Errorf("rank %d has the error %v", rank, err)
		}
	}
}

func TestANestedSearchIsDealtAndResumed(t *testing.T) {
	x, y := dataset.Moons(40, 0.2, 1)
	var calls atomic.Int64
	outer, _ := StratifiedFolds(y, 2, 1)
	s := searchCounting(Search[int]{Solver: SVC{Kernel: kernels.RBF{}, Tolerance: 1e-9}, Grid: Grid{"c": {1, 10}}, Folds: outer}, &calls)
	want, err := Nested[int]{Search: s}.Run(t.Context(), x, y)
	if err != nil {
		t.Fatal(err)
	}
	folder := t.TempDir()
	for _, run := range []struct{ ranks, innerFolds int }{{3, defaultFolds}, {2, 0}} {
		calls.Store(0)
		results, err := clustertest.Run(t.Context(), run.ranks, func(ctx context.Context, g *cluster.Group) (*NestedResult[int], error) {
			return Nested[int]{Search: searchWith(s, func(o *Options) { o.Cluster, o.Checkpoint = g, folder })}.Run(ctx, x, y)
		})
		if err != nil || int(calls.Load()) != len(outer)*(run.innerFolds+run.ranks) {
			t.Fatalf("%d ranks prepared %d folds: %v", run.ranks, calls.Load(), err)
		}
		for _, got := range results {
			for f := range outer {
				searchesEqual(t, got.Searches[f], want.Searches[f])
			}
			if !mat.EqualApprox(got.Validation.Predictions.Decision, want.Validation.Predictions.Decision, 1e-6) {
				t.Errorf("%d ranks score %+v, and one %+v", run.ranks, got.Validation.Scores, want.Validation.Scores)
			}
		}
	}
}
