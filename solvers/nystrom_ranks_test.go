package solvers_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/cluster/clustertest"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// nystromRows are points whose first feature and scale drift with the row, so that no share is like the whole.
type nystromRows struct {
	x       *points.Dense
	y       []float64
	labels  []int
	weights []float64
}

func newNystromRows(n int) nystromRows {
	random, r := rand.New(rand.NewPCG(19, 0)), nystromRows{x: points.NewDense(n, 3)}
	for i := range n {
		row, drift := r.x.Row(i), float64(i)/float64(n)
		row[0], row[1], row[2] = 3*drift+random.Float64(), (1+drift)*random.NormFloat64(), 5
		y := 2 + row[0] + math.Sin(2*row[1]) + 0.3*random.NormFloat64()
		r.y, r.labels, r.weights = append(r.y, y), append(r.labels, 10*min(max(int(y)-2, 0), 2)), append(r.weights, float64(random.IntN(4))*(1+drift))
	}
	return r
}

// nystromCuts are ways to share out the rows, in tenths: evenly, unevenly, and with none for some ranks.
var nystromCuts = [][]int{{0, 5, 10}, {0, 0, 9, 10}, {0, 1, 4, 4, 10}}

// nystromOutcome is what a test compares between fits. All ranks must have the same bits in the first two.
type nystromOutcome struct {
	numbers []float64
	support []int
	answers []float64
	report  solvers.Report
	traffic cluster.Traffic
}

// nystromFit fits the rows from lo to hi.
type nystromFit func(ctx context.Context, o solvers.Options, lo, hi int) (nystromOutcome, error)

// across runs the fit on a rank for each part of n rows. The odd ranks have the generic backend.
func (fit nystromFit) across(ctx context.Context, o solvers.Options, n int, cut []int) ([]nystromOutcome, []error) {
	return clustertest.Each(len(cut)-1, func(g *cluster.Group) (nystromOutcome, error) {
		o := o
		if o.Cluster, o.Threads = g, 1; g.Rank()%2 == 1 {
			o.Backend = "generic"
		}
		outcome, err := fit(ctx, o, n*cut[g.Rank()]/10, n*cut[g.Rank()+1]/10)
		outcome.traffic = g.Traffic()
		return outcome, err
	})
}

// agreed is across for a fit that must succeed, with one model for all.
func (fit nystromFit) agreed(t *testing.T, o solvers.Options, n int, cut []int) nystromOutcome {
	t.Helper()
	all, errs := fit.across(t.Context(), o, n, cut)
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
	for rank, got := range all {
		if !slices.Equal(got.numbers, all[0].numbers) || !slices.Equal(got.support, all[0].support) || got.report.Warning != all[0].report.Warning {
			t.Errorf("rank %d of the cut %v has another model than rank 0", rank, cut)
		}
		if want := fmt.Sprintf("%d ranks share the work", len(all)); len(all) > 1 && !strings.Contains(got.report.Reason, want) {
			t.Errorf("the reason is %q, want %q", got.report.Reason, want)
		}
	}
	return all[0]
}

// matchesOneMachine compares the fit on each cut with that of all the rows, which it returns.
func (fit nystromFit) matchesOneMachine(t *testing.T, n int, tolerance float64, cuts ...[]int) nystromOutcome {
	t.Helper()
	want := must(fit(t.Context(), solvers.Options{}, 0, n))(t)
	for _, cut := range cuts {
		got := fit.agreed(t, solvers.Options{}, n, cut)
		allNear(t, fmt.Sprint("the answers on the cut ", cut), got.answers, want.answers, tolerance)
		if !slices.Equal(got.support, want.support) || got.report.Warning != want.report.Warning || got.report.Method != want.report.Method {
			t.Errorf("the cut %v gives %v on the rows %v, want %v on %v", cut, got.report, got.support, want.report, want.support)
		}
	}
	return want
}

func nystromShare(x points.Set, lo, hi int) dataset.Points {
	return dataset.Share(points.Slice(x, lo, hi))
}

func nystromKRR(s solvers.KRR, share func(lo, hi int) dataset.Points, y []float64, z dataset.Points) nystromFit {
	return func(ctx context.Context, o solvers.Options, lo, hi int) (nystromOutcome, error) {
		s := s
		s.Method, s.Options = solvers.Nystrom, o
		m, err := s.Fit(ctx, share(lo, hi), y[lo:hi])
		if err != nil {
			return nystromOutcome{}, err
		}
		answers, err := m.Predict(ctx, z)
		return nystromOutcome{numbers: append(m.Coefficients().RawMatrix().Data, m.Intercepts()...), support: m.Support(), answers: answers, report: m.Report()}, err
	}
}

func (r nystromRows) krr(s solvers.KRR, x points.Set) nystromFit {
	return nystromKRR(s, func(lo, hi int) dataset.Points { return nystromShare(x, lo, hi) }, r.y, r.queries())
}

func (r nystromRows) queries() dataset.Points { return newNystromRows(20).x }

func (r nystromRows) logistic(s solvers.Logistic, x points.Set) nystromFit {
	return func(ctx context.Context, o solvers.Options, lo, hi int) (nystromOutcome, error) {
		s := s
		s.Options = o
		m, err := s.Fit(ctx, nystromShare(x, lo, hi), r.labels[lo:hi])
		if err != nil {
			return nystromOutcome{}, err
		}
		p, err := m.Probabilities(ctx, points.Slice(x, 0, 20))
		if err != nil {
			return nystromOutcome{}, err
		}
		return nystromOutcome{numbers: append(m.Coefficients().RawMatrix().Data, m.Intercepts()...), support: m.Support(), answers: p.RawMatrix().Data, report: m.Report()}, nil
	}
}

// gp answers with the likelihood for each row, the hyperparameters, and some means and deviations.
func (r nystromRows) gp(s solvers.GP, x points.Set) nystromFit {
	return func(ctx context.Context, o solvers.Options, lo, hi int) (nystromOutcome, error) {
		s := s
		s.Options = o
		m, err := s.Fit(ctx, nystromShare(x, lo, hi), r.y[lo:hi])
		if err != nil {
			return nystromOutcome{}, err
		}
		at, err := m.PredictStd(ctx, points.Slice(x, 0, 20))
		likelihood, _ := m.LogLikelihood()
		numbers := []float64{likelihood / float64(len(r.y)), m.Noise()}
		for _, p := range kernels.Params(m.Kernel()) {
			numbers = append(numbers, math.Log(p.Value))
		}
		return nystromOutcome{numbers: append(m.Coefficients().RawMatrix().Data, numbers...), answers: slices.Concat(numbers, at.Mean, at.Std), report: m.Report()}, err
	}
}

func TestNystromKRRAcrossRanks(t *testing.T) {
	const n = 600
	r, s := newNystromRows(n), solvers.KRR{Kernel: kernels.RBF{}, Lambda: 0.1, Centers: 40, Tolerance: 1e-7}
	r.krr(s, r.x).matchesOneMachine(t, n, 1e-6, nystromCuts[0])
	s.Intercept = true
	fit := r.krr(s, dataset.WithWeights(r.x, r.weights))
	fit.matchesOneMachine(t, n, 1e-6, nystromCuts...)
	if first := fit.agreed(t, solvers.Options{}, n, nystromCuts[2]); !slices.Equal(first.numbers, fit.agreed(t, solvers.Options{}, n, nystromCuts[2]).numbers) {
		t.Error("the same ranks gave another model the second time")
	}

	s.Kernel = kernels.RBF{Gamma: 1e6}
	if got := r.krr(s, r.x).matchesOneMachine(t, n, 1e-6, nystromCuts[1]); !strings.Contains(got.report.Warning, "nearly the identity") {
		t.Errorf("the warning is %q", got.report.Warning)
	}
	s.Kernel, s.Lambda = kernels.RBF{}, 1e9
	if got := r.krr(s, r.x).matchesOneMachine(t, n, 1e-6, nystromCuts[1]); !strings.Contains(got.report.Warning, "same answer") {
		t.Errorf("the warning is %q", got.report.Warning)
	}
}

func TestNystromTrafficDoesNotGrowWithTheRows(t *testing.T) {
	const m = 150 // which is two panels
	for _, n := range []int{2000, 8000} {
		r := newNystromRows(n)
		got := r.krr(solvers.KRR{Kernel: kernels.RBF{}, Lambda: 1, Centers: m}, r.x).agreed(t, solvers.Options{}, n, nystromCuts[0])
		if most := int64(8*(3*m*m+m*(got.report.Iterations+10)) + 8000); got.traffic.Bytes > most {
			t.Errorf("%d rows moved %d bytes, want at most %d", n, got.traffic.Bytes, most)
		}
	}
}

func TestNystromSharesOfAnyForm(t *testing.T) {
	const n = 100
	r, s := newNystromRows(n), solvers.KRR{Kernel: kernels.RBF{}, Lambda: 0.1, Centers: 30, Tolerance: 1e-9}
	rows := make([]dataset.SparseVector, n)
	for i := range rows {
		rows[i] = dataset.SparseVector{Index: []int{0, 1 + i/20}, Value: r.x.Row(i)[:2]}
	}
	// Each rank's points are as wide as its own rows need, and only the last has weights.
	nystromKRR(s, func(lo, hi int) dataset.Points {
		x, _ := dataset.Sparse(rows[lo:hi])
		if hi == n {
			x = dataset.WithWeights(x, slices.Concat(slices.Repeat([]float64{1}, n-5), r.weights[:5])[lo:])
		}
		return dataset.Share(x)
	}, r.y, r.queries()).matchesOneMachine(t, n, 1e-6, nystromCuts[2])

	nystromKRR(s, func(lo, hi int) dataset.Points {
		if lo == hi {
			return dataset.Share(&mat.Dense{})
		}
		return nystromShare(r.x, lo, hi)
	}, r.y, r.queries()).matchesOneMachine(t, n, 1e-6, nystromCuts[1])

	gram := points.NewDense(n, n)
	for i := range gram.Data {
		gram.Data[i] = math.Exp(-floats.Distance(r.x.Row(i/n), r.x.Row(i%n), 2))
	}
	s.Kernel = kernels.Precomputed{}
	nystromKRR(s, func(lo, hi int) dataset.Points {
		return dataset.Share(&points.Precomputed{K: gram.Slice(lo, hi, 0, n)})
	}, r.y, &points.Precomputed{K: gram}).matchesOneMachine(t, n, 1e-6, nystromCuts[2])
}

func TestNystromRanksRefuseBadRowsAlike(t *testing.T) {
	const n = 100
	r, s := newNystromRows(n), solvers.KRR{Kernel: kernels.RBF{}, Lambda: 1}
	bad, noise := r, slices.Repeat([]float64{1}, n)
	bad.y, bad.labels = slices.Clone(r.y), make([]int, n)
	bad.y[95], noise[95] = math.NaN(), 0
	for cause, fit := range map[string]nystromFit{
		"target 95 is NaN":     bad.krr(s, r.x),
		"every weight is zero": r.krr(s, dataset.WithWeights(r.x, make([]float64, n))),
		"at least two classes": bad.logistic(solvers.Logistic{Kernel: kernels.RBF{}, Method: solvers.Nystrom}, r.x),
		"positive noise":       r.gp(solvers.GP{Kernel: kernels.RBF{}, Method: solvers.Nystrom}, dataset.WithNoise(r.x, noise)),
		"semi-definite":        r.krr(solvers.KRR{Kernel: kernels.Sigmoid{Gamma: 0.1, Offset: -3}, Lambda: 1}, r.x),
		"vectors of length 2":  nystromKRR(s, func(lo, hi int) dataset.Points { return dataset.Share(r.x.Slice(lo, hi, 0, 3-hi/n)) }, r.y, nil),
		"no points": func(ctx context.Context, o solvers.Options, _, _ int) (nystromOutcome, error) {
			return r.krr(s, r.x)(ctx, o, 0, 0)
		},
	} {
		_, errs := fit.across(t.Context(), solvers.Options{}, n, nystromCuts[1])
		for _, err := range errs {
			refused(t, err, cause)
		}
	}
}

func TestNystromLogisticAcrossRanks(t *testing.T) {
	const n = 400
	r := newNystromRows(n) // whose first tenth lacks a class
	s := solvers.Logistic{Kernel: kernels.RBF{}, Lambda: 0.01, Balanced: true, Method: solvers.Nystrom, Centers: 30, Tolerance: 1e-12}
	fit := r.logistic(s, dataset.WithWeights(r.x, r.weights))
	want := fit.matchesOneMachine(t, n, 1e-5, nystromCuts[1:]...)
	if got := fit.agreed(t, solvers.Options{}, n, nystromCuts[0]); got.report.Iterations > want.report.Iterations*5/4 {
		t.Errorf("two ranks took %d iterations and one %d: the preconditioner is not the whole data's", got.report.Iterations, want.report.Iterations)
	}

	for _, scales := range [][]float64{{1e4, 1e4, 1e4}, {1e5, 1, 1}} { // for pivoted features, and for the points' own
		x := points.Clone(r.x).(*points.Dense)
		for i := range n {
			floats.Mul(x.Row(i), scales)
		}
		s.Kernel = kernels.Linear{}
		if got := r.logistic(s, dataset.WithWeights(x, r.weights)).matchesOneMachine(t, n, 1e-5, nystromCuts[1:]...); got.report.Method != "newton" {
			t.Errorf("the method is %s, want explicit features", got.report.Method)
		}
	}
}

func TestNystromGPAcrossRanks(t *testing.T) {
	const n = 300
	r := newNystromRows(n)
	s := solvers.GP{Kernel: kernels.RBF{}, Noise: 0.1, Center: true, Method: solvers.Nystrom, Centers: 30, Mean: func(x []float64) float64 { return x[0] }}
	r.gp(s, dataset.WithNoise(r.x, r.weights)).matchesOneMachine(t, n, 1e-6, nystromCuts...)
}

func TestNystromGPSearchAcrossRanks(t *testing.T) {
	const n, copies = 100, 15
	r := newNystromRows(n)
	for i := range copies { // which other ranks have
		copy(r.x.Row(n-1-i), r.x.Row(i))
		r.y[n-1-i] = r.y[i]
	}
	r.y[n-1]++
	s := solvers.GP{Kernel: kernels.Scaled{Kernel: kernels.RBF{}}, Center: true, Optimize: true, Method: solvers.Nystrom, Centers: 25}
	for _, s.Local = range []bool{false, true} {
		fit := r.gp(s, r.x)
		fit.matchesOneMachine(t, n, 1e-4, nystromCuts[1])
		if reason := fit.agreed(t, solvers.Options{}, n, nystromCuts[2]).report.Reason; !strings.Contains(reason, "left out 14 copies") {
			t.Errorf("the reason is %q", reason)
		}
	}
}

func TestNystromApproxAcrossRanks(t *testing.T) {
	const n = 2000 // which is enough to calibrate the bands
	r := newNystromRows(n)
	s := solvers.GP{Kernel: kernels.Scaled{Kernel: kernels.RBF{}}, Center: true, Optimize: true, Local: true, Method: solvers.Approx, Centers: 40}
	r.gp(s, r.x).matchesOneMachine(t, n, 1e-4, nystromCuts[1])
	s.Kernel, s.Optimize, s.Noise = kernels.RBF{}, false, 0.1
	r.gp(s, r.x).matchesOneMachine(t, n, 1e-5, nystromCuts...)

	r, s.Centers = newNystromRows(200), 0 // which are fitted exactly
	want := must(r.gp(s, r.x)(t.Context(), solvers.Options{}, 0, 200))(t)
	all, errs := r.gp(s, r.x).across(t.Context(), solvers.Options{}, 200, nystromCuts[1])
	for rank := range all {
		allNear(t, "the exact answers", must(all[rank], errs[rank])(t).answers, want.answers, 1e-9)
	}
}
