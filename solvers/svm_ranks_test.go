package solvers_test

import (
	"context"
	"errors"
	"math"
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
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
	"github.com/mercer-go/mercer/solvers/internal/multiclass"
	"github.com/mercer-go/mercer/solvers/internal/smo"
	"github.com/mercer-go/mercer/solvers/internal/svm"
)

// svmFit is a fit that waits for its options.
type svmFit func(context.Context, solvers.Options) (svmModel, error)

func svcFit(s solvers.SVC, x dataset.Points, y []int) svmFit {
	return func(ctx context.Context, o solvers.Options) (svmModel, error) {
		own := s
		own.Options = o
		return own.Fit(ctx, x, y)
	}
}

// onRanks runs a fit on n ranks, of which the last takes the generic backend and so rounds unlike the others.
func (fit svmFit) onRanks(ctx context.Context, n int, o solvers.Options) ([]svmModel, []error) {
	return clustertest.Each(n, func(g *cluster.Group) (svmModel, error) {
		own := o
		if own.Cluster, own.Threads = g, 1; n > 1 && g.Rank() == n-1 {
			own.Backend = accel.Generic
		}
		return fit(ctx, own)
	})
}

// agreed returns the model that n ranks must all reach, for a reason that says this.
func (fit svmFit) agreed(t *testing.T, n int, o solvers.Options, reason string) svmModel {
	t.Helper()
	models, errs := fit.onRanks(t.Context(), n, o)
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
	for r, m := range models {
		if got := m.Report().Reason; !strings.Contains(got, reason) {
			t.Errorf("rank %d of %d says %q, want %q", r, n, got, reason)
		}
		if !slices.Equal(svmNumbers(m), svmNumbers(models[0])) {
			t.Errorf("rank %d of %d has another model than rank 0", r, n)
		}
	}
	return models[0]
}

func svmNumbers(model svmModel) []float64 {
	numbers := []float64{float64(model.Report().Iterations), model.Report().Gap}
	for _, m := range model.Machines() {
		numbers = append(append(numbers, m.Coefficients...), m.Intercept, m.Objective)
	}
	return numbers
}

// svmAlike requires two fits to be equal within the default tolerance.
func svmAlike(t *testing.T, got, want svmModel, x *mat.Dense) {
	t.Helper()
	for i, m := range want.Machines() {
		near(t, "the objective", got.Machines()[i].Objective, m.Objective, 1e-4*math.Abs(m.Objective))
	}
	_, d := x.Dims()
	allNear(t, "f", svmValues(t, got, x.Slice(0, 40, 0, d)), svmValues(t, want, x.Slice(0, 40, 0, d)), 5e-3)
}

func svmDivideFrom(t *testing.T, variables int) {
	old := svm.FewestDivided
	svm.FewestDivided = variables
	t.Cleanup(func() { svm.FewestDivided = old })
}

// svmSectors returns points in the plane, in overlapping classes by their angle.
func svmSectors(n, classes int) (*mat.Dense, []int) {
	x, noise, y := dataset.Normal(n, 2, 1), dataset.Normal(n, 1, 2), make([]int, n)
	for i := range y {
		y[i] = int(float64(classes)*(3+math.Atan2(x.At(i, 0), x.At(i, 1))/(2*math.Pi)+0.02*noise.At(i, 0))) % classes
	}
	return x, y
}

const svmDivided = "variables were divided among them"

var svmRBF = kernels.RBF{Gamma: 1}

// There are enough points for the ranks to shrink their shares.
func TestEveryKindOfSVMIsDivided(t *testing.T) {
	svmDivideFrom(t, 100)
	x, y := dataset.Moons(1500, 0.3, 1)
	xr, z := dataset.Regression(700, 2, 0.1, 1)
	weights := make([]float64, len(y))
	for i := range weights {
		weights[i] = float64(i % 3)
		x.SetRow(i, x.RawRowView(i%1400)) // so that some points are copies
	}
	for name, c := range map[string]struct {
		ranks int
		fit   svmFit
	}{
		"SVC":      {2, svcFit(solvers.SVC{Kernel: svmRBF}, x, y)},
		"weighted": {4, svcFit(solvers.SVC{Kernel: svmRBF}, dataset.WithWeights(x, weights), y)},
		"NuSVC": {3, func(ctx context.Context, o solvers.Options) (svmModel, error) {
			return solvers.NuSVC{Kernel: svmRBF, Options: o}.Fit(ctx, x, y)
		}},
		"OneClass": {2, func(ctx context.Context, o solvers.Options) (svmModel, error) {
			return solvers.OneClass{Kernel: svmRBF, Nu: 0.1, Options: o}.Fit(ctx, x)
		}},
		"SVR": {2, func(ctx context.Context, o solvers.Options) (svmModel, error) {
			return solvers.SVR{Kernel: svmRBF, Epsilon: 0.1, Options: o}.Fit(ctx, xr, z)
		}},
		"NuSVR": {3, func(ctx context.Context, o solvers.Options) (svmModel, error) {
			return solvers.NuSVR{Kernel: svmRBF, Nu: 0.2, Options: o}.Fit(ctx, xr, z)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			got := c.fit.agreed(t, c.ranks, solvers.Options{}, svmDivided)
			svmAlike(t, got, c.fit.agreed(t, 1, solvers.Options{}, ""), x)
			if name == "SVC" && !slices.Equal(svmNumbers(got), svmNumbers(c.fit.agreed(t, c.ranks, solvers.Options{}, svmDivided))) {
				t.Error("a second run gives another model")
			}
		})
	}
}

func TestDividedSVMTakesEmptySharesAndWidens(t *testing.T) {
	svmDivideFrom(t, 2)
	pair := mat.NewDense(2, 1, []float64{0, 1})
	m := svcFit(solvers.SVC{Kernel: svmRBF, C: math.Inf(1)}, pair, []int{0, 1}).agreed(t, 4, solvers.Options{}, svmDivided)
	allNear(t, "f", svmValues(t, m, pair), []float64{-1, 1}, 1e-9)

	x, y := dataset.Moons(520, 0.3, 1)
	fit := svcFit(solvers.SVC{Kernel: svmRBF, C: 10, Tolerance: 1e-5}, x, y)
	svmAlike(t, fit.agreed(t, 2, solvers.Options{}, "float64, since float32 would blur the gradient"), fit.agreed(t, 1, solvers.Options{}, ""), x)
}

func TestManySVMProblemsAreDealtOut(t *testing.T) {
	svmDivideFrom(t, 400)
	x, y := svmSectors(300, 5)
	wide, three := svmSectors(600, 3)
	for name, c := range map[string]struct {
		ranks  int
		fit    svmFit
		reason string
	}{
		"pairs":      {3, svcFit(solvers.SVC{Kernel: svmRBF, Probability: true}, x, y), "of 60 problems, 0 were divided among them and 60 dealt"},
		"few":        {4, svcFit(solvers.SVC{Kernel: svmRBF, Multiclass: solvers.OneVsAll}, x, y), "0 were divided among them and 5 dealt"},
		"both":       {2, svcFit(solvers.SVC{Kernel: svmRBF, Multiclass: solvers.OneVsAll}, wide, three), "1 were divided among them and 2 dealt"},
		"linear":     {2, svcFit(solvers.SVC{Kernel: kernels.Linear{}, Multiclass: solvers.OneVsAll}, wide, three), "0 were divided among them and 3 dealt"},
		"one linear": {2, svcFit(solvers.SVC{Kernel: kernels.Linear{}}, wide, slices.Repeat([]int{0, 1, 1}, 200)), "linear kernel is not divided"},
		"one small": {2, func(ctx context.Context, o solvers.Options) (svmModel, error) {
			return solvers.OneClass{Kernel: svmRBF, Probability: true, Options: o}.Fit(ctx, x)
		}, "too few variables"},
		"no vectors": {2, func(ctx context.Context, o solvers.Options) (svmModel, error) {
			return solvers.SVR{Kernel: svmRBF, Epsilon: 100, Options: o}.Fit(ctx, x.Slice(0, 50, 0, 2), mat.Col(nil, 1, x)[:50])
		}, "too few variables"},
		"folds": {3, func(ctx context.Context, o solvers.Options) (svmModel, error) {
			return solvers.SVR{Kernel: svmRBF, Epsilon: 0.1, Probability: true, Options: o}.Fit(ctx, x.Slice(0, 150, 0, 1), mat.Col(nil, 1, x)[:150])
		}, "6 dealt"},
	} {
		t.Run(name, func(t *testing.T) {
			got, want := c.fit.agreed(t, c.ranks, solvers.Options{}, c.reason), c.fit.agreed(t, 1, solvers.Options{}, "")
			switch name {
			case "folds":
				allNear(t, "answers", svmAnswers(t, got, x.Slice(0, 9, 0, 1)), svmAnswers(t, want, x.Slice(0, 9, 0, 1)), 5e-3)
			case "pairs", "one small":
				allNear(t, "answers", svmAnswers(t, got, x), svmAnswers(t, want, x), 5e-3)
			default:
				svmAlike(t, reloaded(t, got), want, x)
			}
		})
	}
}

func TestSVMFailuresReachEveryRank(t *testing.T) {
	svmDivideFrom(t, 200)
	x, y := svmSectors(240, 4)
	two := slices.Repeat([]int{0, 1}, 120)
	wide := kernels.RBF{Gamma: 1e-3}
	for name, c := range map[string]struct {
		fit  svmFit
		want []error
	}{
		"dealt, no margin":   {svcFit(solvers.SVC{Kernel: kernels.Linear{}, C: math.Inf(1)}, x, y), []error{smo.ErrNoMargin, multiclass.ErrClass}},
		"divided, no margin": {svcFit(solvers.SVC{Kernel: wide, C: math.Inf(1)}, x, two), []error{smo.ErrNoMargin}},
		"divided, overflow":  {svcFit(solvers.SVC{Kernel: kernels.Sigmoid{Gamma: 1}, C: math.MaxFloat64}, x, two), []error{smo.ErrOverflow}},
		"divided, limit":     {svcFit(solvers.SVC{Kernel: svmRBF, MaxIterations: 5}, x, two), []error{solvers.ErrNotConverged}},
		"dealt, limit":       {svcFit(solvers.SVC{Kernel: svmRBF, MaxIterations: 5}, x, y), []error{solvers.ErrNotConverged}},
	} {
		_, errs := c.fit.onRanks(t.Context(), 3, solvers.Options{})
		for r, err := range errs {
			for _, want := range c.want {
				if !errors.Is(err, want) || err.Error() != errs[0].Error() {
					t.Errorf("%s: rank %d has the error %v, want %v", name, r, err, want)
				}
			}
		}
	}
}

// The cache is too small for one rank's rows, and large enough for a quarter of each.
func TestDividedSVMCachesAddUp(t *testing.T) {
	svmDivideFrom(t, 100)
	x, y := dataset.Moons(1200, 0.3, 1)
	lastRanksValues := func(ranks int, cache int64) int64 {
		var values atomic.Int64
		svmFit(func(ctx context.Context, o solvers.Options) (svmModel, error) {
			k := kernels.Func("counted", func(a, b []float64) float64 {
				if o.Cluster.Rank() == ranks-1 {
					values.Add(1)
				}
				return math.Exp(-floats.Distance(a, b, 1))
			})
			return solvers.SVC{Kernel: k, Options: o}.Fit(ctx, x, y)
		}).agreed(t, ranks, solvers.Options{Cache: cache}, "")
		return values.Load()
	}
	const small = 1 << 20
	alone, shared := lastRanksValues(1, 0), lastRanksValues(4, 0)
	if lastRanksValues(1, small) <= alone || lastRanksValues(4, small) != shared || 3*shared > alone {
		t.Errorf("with room, one rank computes %d values and the last of four %d: only the first should need more without", alone, shared)
	}
}

// Work is counted in kernel values, on all ranks together, and the first run is killed after two thirds of it.
func TestSVMResumesOnAnyRanks(t *testing.T) {
	svmDivideFrom(t, 1000)
	saveAtEveryStep(t)
	x, y := dataset.Moons(1500, 0.3, 1)
	sectors, classes := svmSectors(400, 5)
	for name, c := range map[string]struct {
		x             *mat.Dense
		y             []int
		before, after int
	}{
		"alone":      {x, y, 1, 1},
		"from ranks": {x, y, 2, 1},
		"to ranks":   {x, y, 1, 3},
		"dealt":      {sectors, classes, 3, 2},
	} {
		t.Run(name, func(t *testing.T) {
			var values atomic.Int64
			limit := int64(0)
			ctx, kill := context.WithCancel(t.Context())
			defer kill()
			fit := svcFit(solvers.SVC{Kernel: kernels.Func("counted", func(a, b []float64) float64 {
				if values.Add(1) == limit {
					kill()
				}
				return math.Exp(-(a[0]-b[0])*(a[0]-b[0]) - (a[1]-b[1])*(a[1]-b[1]))
			})}, c.x, c.y)
			want := fit.agreed(t, c.after, solvers.Options{}, "")
			whole := values.Swap(0)
			fit.agreed(t, c.before, solvers.Options{}, "")
			limit = 2 * values.Swap(0) / 3

			o := solvers.Options{Checkpoint: t.TempDir()}
			if _, errs := fit.onRanks(ctx, c.before, o); !errors.Is(errs[0], context.Canceled) {
				t.Fatalf("the first run ended with %v", errs)
			}
			values.Store(0)
			got := fit.agreed(t, c.after, o, "the checkpoint had")
			resumed := values.Swap(0)
			if resumed > whole*9/10 {
				t.Errorf("the resumed run took %d kernel values, and a whole one %d", resumed, whole)
			}
			again := fit.agreed(t, 4, o, "0 under way")
			if more := values.Load(); more > whole/10 || !slices.Equal(svmNumbers(again), svmNumbers(got)) { // the diagonal, and the checks for a warning
				t.Errorf("a finished fit took %d more values, or changed", more)
			}
			svmAlike(t, got, want, x)
			if files := must(os.ReadDir(o.Checkpoint))(t); len(files) > 1+4 {
				t.Errorf("the folder has %d files", len(files))
			}
		})
	}
}

func TestSavingDoesNotChangeAnSVM(t *testing.T) {
	svmDivideFrom(t, 100)
	saveAtEveryStep(t)
	x, y := dataset.Moons(900, 0.3, 1)
	fit := svcFit(solvers.SVC{Kernel: svmRBF}, x, y)
	for ranks := 1; ranks <= 2; ranks++ {
		saving := solvers.Options{Checkpoint: t.TempDir()}
		if !slices.Equal(svmNumbers(fit.agreed(t, ranks, saving, "")), svmNumbers(fit.agreed(t, ranks, solvers.Options{}, ""))) {
			t.Errorf("on %d ranks, a checkpoint changes the model", ranks)
		}
	}
}

func TestADealtSVMNeedsAFolderThatEveryRankSees(t *testing.T) {
	x, y := svmSectors(90, 3)
	folder := t.TempDir()
	_, errs := clustertest.Each(2, func(g *cluster.Group) (*solvers.SVCModel, error) {
		o := solvers.Options{Cluster: g, Checkpoint: []string{folder, filepath.Join(folder, "absent")}[g.Rank()]}
		return solvers.SVC{Kernel: svmRBF, Options: o}.Fit(t.Context(), x, y)
	})
	refused(t, errs[0], "rank 1 does not see the folder")
	fit := svcFit(solvers.SVC{Kernel: svmRBF}, x, y)
	fit.agreed(t, 2, solvers.Options{Checkpoint: folder}, "3 dealt")
	fit.agreed(t, 2, solvers.Options{Checkpoint: folder}, "3 of 3 problems solved")
}
