package solvers_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/cluster/clustertest"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// exactOn fits s on each of some ranks. If mixed, the odd ones have another backend.
func exactOn(ctx context.Context, ranks int, mixed bool, s solvers.KRR, x dataset.Points, y []float64) ([]*solvers.KRRModel, []error) {
	return clustertest.Each(ranks, func(g *cluster.Group) (*solvers.KRRModel, error) {
		s := s
		if s.Options.Cluster = g; mixed && g.Rank()%2 == 1 {
			s.Options.Backend = accel.Generic
		}
		if g.Rank() > 0 {
			s.Options.Progress = nil
		}
		return s.Fit(ctx, x, y)
	})
}

func TestRanksDivideAnExactFit(t *testing.T) {
	x, y := dataset.Regression(500, 3, 0.1, 1)
	z, weights := dataset.Normal(20, 3, 2), cycle(len(y), 0, 1, 2)
	want := ridgeOracle(t, x, z, y, weights, 0.1, true)
	forms := bellForms(t, x, z)
	forms["dense"] = bellForm{bell, x, z}
	methods := map[string]bool{}
	for name, form := range forms {
		for i, ranks := range []int{2, 3, 4} {
			s := solvers.KRR{Kernel: form.kernel, Lambda: 0.1, Intercept: true, Method: solvers.CG}
			models, errs := exactOn(t.Context(), ranks, i == 1, s, dataset.WithWeights(form.x, weights), y)
			if err := errors.Join(errs...); err != nil {
				t.Fatalf("%s on %d ranks: %v", name, ranks, err)
			}
			for _, m := range models {
				if methods[m.Report().Method] = true; !mat.Equal(m.Coefficients(), models[0].Coefficients()) || !strings.Contains(m.Report().Reason, fmt.Sprint(ranks, " ranks share")) {
					t.Errorf("%s on %d ranks: the models differ, or were not shared: %v", name, ranks, m.Report())
				}
			}
			allNear(t, name, must(models[ranks-1].Predict(t.Context(), form.z))(t), want, 1e-7)
		}
	}
	if !methods["cg"] || !methods["matrix-free cg"] {
		t.Errorf("of a stored K and none, only %v ran", methods)
	}
}

func TestRanksOutnumberThePoints(t *testing.T) {
	x, y := dataset.Regression(3, 2, 0.1, 1)
	for _, method := range []solvers.Method{solvers.Auto, solvers.Direct, solvers.CG} {
		models, errs := exactOn(t.Context(), 4, true, solvers.KRR{Kernel: bell, Lambda: 0.1, Method: method}, x, y)
		for r, m := range models {
			allNear(t, string(method), must(must(m, errs[r])(t).Predict(t.Context(), x))(t), ridgeOracle(t, x, x, y, nil, 0.1, false), 1e-8)
		}
	}
}

func TestRanksPoolTheirMemoryForK(t *testing.T) {
	x, y := dataset.Regression(4000, 100, 0.1, 1)
	s := solvers.KRR{Kernel: kernels.RBF{Gamma: 0.002}, Lambda: 1, Method: solvers.CG, Tolerance: 1e-4, Options: solvers.Options{Memory: 84 << 20}}
	for ranks, want := range map[int]string{1: "matrix-free cg", 4: "cg"} {
		if models, errs := exactOn(t.Context(), ranks, false, s, x, y); errs[0] != nil || models[0].Report().Method != want {
			t.Errorf("on %d ranks: %v, %v, want %s", ranks, errs[0], models[0].Report(), want)
		}
	}
}

func TestRanksFindAGaussianProcessMean(t *testing.T) {
	x, y := dataset.Regression(300, 3, 0.1, 1)
	z := dataset.Normal(5, 3, 2)
	for method, reason := range map[solvers.Method]string{solvers.CG: "3 ranks share", solvers.Auto: "each of 3 ranks"} {
		models, errs := clustertest.Each(3, func(g *cluster.Group) (*solvers.GPModel, error) {
			return solvers.GP{Kernel: bell, Noise: 0.1, Method: method, Options: solvers.Options{Cluster: g}}.Fit(t.Context(), x, y)
		})
		m := must(models[2], errs[2])(t)
		if allNear(t, "mean", must(m.Predict(t.Context(), z))(t), ridgeOracle(t, x, z, y, nil, 0.1, false), 1e-7); !strings.Contains(m.Report().Reason, reason) {
			t.Errorf("%s: %v", method, m.Report())
		}
	}
}

func TestRanksGatherSharesForAnExactFit(t *testing.T) {
	x, y := dataset.Regression(60, 3, 0.1, 1)
	bounds := []int{0, 0, 50, 60}
	models, errs := clustertest.Each(3, func(g *cluster.Group) (*solvers.KRRModel, error) {
		lo, hi := bounds[g.Rank()], bounds[g.Rank()+1]
		own := must(dataset.Flat(x.RawMatrix().Data[3*lo:3*hi], 3))(t)
		return solvers.KRR{Kernel: bell, Lambda: 0.1, Options: solvers.Options{Cluster: g}}.Fit(t.Context(), dataset.Share(own), y[lo:hi])
	})
	allNear(t, "f", must(must(models[0], errs[0])(t).Predict(t.Context(), x))(t), ridgeOracle(t, x, x, y, nil, 0.1, false), 1e-8)
}

func TestRanksMustHaveOneJob(t *testing.T) {
	x, y := dataset.Regression(20, 3, 0.1, 1)
	for cause, change := range map[string]func(s *solvers.KRR, y []float64){
		"different data":              func(_ *solvers.KRR, y []float64) { y[7]++ },
		"its lambda is 2 and not 0.1": func(s *solvers.KRR, _ []float64) { s.Lambda = 2 },
		"unknown backend":             func(s *solvers.KRR, _ []float64) { s.Options.Backend = "abacus" },
	} {
		_, errs := clustertest.Each(3, func(g *cluster.Group) (*solvers.KRRModel, error) {
			s, y := solvers.KRR{Kernel: bell, Lambda: 0.1, Options: solvers.Options{Cluster: g}}, slices.Clone(y)
			if g.Rank() == 2 {
				change(&s, y)
			}
			return s.Fit(t.Context(), x, y)
		})
		for _, err := range errs {
			refused(t, err, cause)
		}
	}
}

func TestAnExactFitResumes(t *testing.T) {
	saveAtEveryStep(t)
	x, y := dataset.Regression(400, 6, 0.1, 1)
	s := solvers.KRR{Kernel: bell, Lambda: 0.1, Method: solvers.CG}
	whole := must(s.Fit(t.Context(), x, y))(t)
	total := whole.Report().Iterations
	for _, ranks := range [][2]int{{1, 1}, {3, 1}, {1, 2}} {
		ctx, kill := context.WithCancel(t.Context())
		s.Options.Checkpoint = t.TempDir()
		s.Options.Progress = func(p solvers.Progress) {
			if p.Done == total/2 {
				kill()
			}
		}
		if _, errs := exactOn(ctx, ranks[0], false, s, x, y); !errors.Is(errs[0], context.Canceled) {
			t.Fatalf("the first run ended with %v", errs[0])
		}
		kill()
		steps := 0
		s.Options.Progress = func(solvers.Progress) { steps++ }
		models, errs := exactOn(t.Context(), ranks[1], false, s, x, y)
		m := must(models[0], errs[0])(t)
		if steps == 0 || steps > 3*total/4 || ranks == [2]int{1, 1} && !mat.Equal(m.Coefficients(), whole.Coefficients()) {
			t.Errorf("from %d ranks to %d: %d steps of %d were left, or the bits differ", ranks[0], ranks[1], steps, total)
		}
		allNear(t, "f", must(m.Predict(t.Context(), x))(t), ridgeOracle(t, x, x, y, nil, 0.1, false), 1e-7)
	}
}

func TestACheckpointKnowsAMeanFunctionAndPriors(t *testing.T) {
	x, y := dataset.Regression(30, 2, 0.1, 1)
	s := solvers.GP{Kernel: bell, Noise: 0.1, Method: solvers.Nystrom, Options: solvers.Options{Checkpoint: t.TempDir()}}
	s.Mean, s.Priors = func(x []float64) float64 { return x[0] }, map[string]solvers.Prior{"noise": solvers.GammaPrior{Shape: 2, Rate: 3}}
	must(s.Fit(t.Context(), x, y))(t)
	must(s.Fit(t.Context(), x, y))(t)
	other := s
	other.Mean = func(x []float64) float64 { return x[1] }
	refused(t, errorOf(other.Fit(t.Context(), x, y)), "on other data")
	other = s
	other.Priors = map[string]solvers.Prior{"noise": solvers.LogNormalPrior{Median: 2, Sigma: 3}}
	refused(t, errorOf(other.Fit(t.Context(), x, y)), "priors of noise is solvers.GammaPrior")
}

func TestASearchEndsIfOneRankLacksItsBackend(t *testing.T) {
	x, y := dataset.Moons(40, 0.1, 1)
	folder := t.TempDir()
	search := func(g *cluster.Group, backend accel.Backend) (*solvers.SearchResult[int], error) {
		s := solvers.SVC{Kernel: bell, Options: solvers.Options{Cluster: g, Backend: backend, Checkpoint: folder}}
		return solvers.Search[int]{Solver: s, Grid: solvers.Grid{"gamma": solvers.LogSpace(0.1, 10, 16), "c": {1}}}.Run(t.Context(), x, y)
	}
	_, errs := clustertest.Each(2, func(g *cluster.Group) (*solvers.SearchResult[int], error) {
		return search(g, []accel.Backend{accel.Generic, "abacus"}[g.Rank()])
	})
	refused(t, errs[0], "unknown backend")
	for _, trial := range must(search(nil, accel.Generic))(t).Trials {
		if trial.Err != nil {
			t.Errorf("afterwards a trial has the error %v", trial.Err)
		}
	}
}

func TestACheckpointOfAnotherJobIsRefused(t *testing.T) {
	x, y := dataset.Regression(50, 3, 0.1, 1)
	folder := filepath.Join(t.TempDir(), "new", "folder")
	s := solvers.KRR{Kernel: bell, Lambda: 0.1, Method: solvers.CG, Options: solvers.Options{Checkpoint: folder}}
	must(s.Fit(t.Context(), x, y))(t)
	elsewhere := s
	elsewhere.Options.Threads, elsewhere.Options.Memory, elsewhere.Options.Backend = 1, 1<<30, accel.Generic
	must(elsewhere.Fit(t.Context(), x, y))(t)

	other := s
	other.Lambda = 0.2
	refused(t, errorOf(other.Fit(t.Context(), x, y)), "whose lambda is 0.1 and not 0.2")
	other = s
	other.Options.Seed = 1
	refused(t, errorOf(other.Fit(t.Context(), x, y)), "seed is the default and not 1")
	refused(t, errorOf(solvers.GP{Kernel: bell, Noise: 0.1, Options: s.Options}.Fit(t.Context(), x, y)), "kind is KRR and not GP")
	refused(t, errorOf(s.Fit(t.Context(), dataset.WithWeights(x, filled(2, 50)), y)), "on other data")
	swapped := slices.Clone(y)
	swapped[0], swapped[1] = y[1], y[0]
	refused(t, errorOf(s.Fit(t.Context(), x, swapped)), "on other data")

	state := must(filepath.Glob(filepath.Join(folder, "*cg.checkpoint")))(t)[0]
	content := must(os.ReadFile(state))(t)
	content[len(content)/2]++
	if err := os.WriteFile(state, content, 0o600); err != nil {
		t.Fatal(err)
	}
	refused(t, errorOf(s.Fit(t.Context(), x, y)), "is damaged")
	if err := os.Remove(filepath.Join(folder, "job.checkpoint")); err != nil {
		t.Fatal(err)
	}
	refused(t, errorOf(s.Fit(t.Context(), x, y)), "whose they are")
}

func TestRanksFitSeveralTargetsWithAnEmptyShare(t *testing.T) {
	x, y := dataset.Regression(40, 3, 0.1, 1)
	both := mat.NewDense(40, 2, nil)
	both.SetCol(1, y)
	for _, method := range []solvers.Method{solvers.CG, solvers.Nystrom} {
		fit := func(empty mat.Matrix) ([]*solvers.KRRModel, []error) {
			return clustertest.Each(2, func(g *cluster.Group) (*solvers.KRRModel, error) {
				s := solvers.KRR{Kernel: bell, Lambda: 0.1, Method: method, Tolerance: 1e-9, Options: solvers.Options{Cluster: g}}
				if g.Rank() == 0 {
					return s.FitMulti(t.Context(), dataset.Share(&mat.Dense{}), empty)
				}
				return s.FitMulti(t.Context(), dataset.Share(x), both)
			})
		}
		models, errs := fit(&mat.Dense{})
		allNear(t, string(method), mat.Col(nil, 1, must(must(models[0], errs[0])(t).PredictMulti(t.Context(), x))(t)), ridgeOracle(t, x, x, y, nil, 0.1, false), 1e-6)
		_, errs = fit(nil)
		refused(t, errs[1], "targets: the points are nil")
	}
}
