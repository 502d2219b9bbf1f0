package solvers_test

import (
	"context"
	"errors"
	"math"
	"strings"
	"sync/atomic"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// countingKernel is bell in Go. It calls then, if any, with its count of calls.
type countingKernel struct {
	calls atomic.Int64
	then  func(calls int64)
}

func (c *countingKernel) kernel() kernels.Kernel {
	return kernels.Func("counting", func(a, b []float64) float64 {
		if calls := c.calls.Add(1); c.then != nil {
			c.then(calls)
		}
		r := floats.Distance(a, b, 2)
		return math.Exp(-bell.Gamma * r * r)
	})
}

// The budget falls until nothing fits, past every change of method.
func TestEveryBudgetGivesTheSameAnswer(t *testing.T) {
	x, y := dataset.Regression(500, 3, 0.2, 1)
	z := dataset.Normal(3, 3, 2)
	want := gpOracle(t, x, z, y, filled(0.1, len(y)))
	onBackends(t, func(t *testing.T, o solvers.Options) {
		methods, least := map[string]bool{}, int64(0)
		for o.Memory = 3 << 20; ; o.Memory = o.Memory * 2 / 3 {
			model, err := solvers.KRR{Kernel: bell, Lambda: 0.1, Options: o}.Fit(t.Context(), x, y)
			if errors.Is(err, solvers.ErrMemory) {
				break
			}
			r := must(model, err)(t).Report()
			methods[r.Method], least = true, o.Memory
			near(t, r.Method+"'s residual", r.Residual, 0, 1e-10)
			allNear(t, r.Method, must(model.Predict(t.Context(), z))(t), want.mean, 1e-8)
			posteriorIs(t, must(solvers.GP{Kernel: bell, Noise: 0.1, Options: o}.Fit(t.Context(), x, y))(t), z, want, 1e-8)
		}
		if len(methods) < 2 || !methods["matrix-free cg"] || least >= 4*500*500 {
			t.Errorf("the methods were %v, down to %d bytes: want one in less than a float32 matrix", methods, least)
		}
	})
}

func TestBudgetErrorsSayWhatToDo(t *testing.T) {
	x, y := dataset.Regression(2000, 2, 0.2, 1)
	million, targets := column(make([]float64, 3e6)), make([]float64, 3e6)
	ctx, o := t.Context(), solvers.Options{Memory: 4 << 20}
	gp := solvers.GP{Kernel: bell, Noise: 0.1, Options: o}
	iterated := must(gp.Fit(ctx, x, y))(t)
	for remedy, err := range map[string]error{
		"use the method auto":         errorOf(solvers.KRR{Kernel: bell, Lambda: 1, Method: solvers.Direct, Options: o}.Fit(ctx, x, y)),
		"need not store":              errorOf(solvers.GP{Kernel: bell, Noise: 1, Method: solvers.Direct, Options: o}.Fit(ctx, x, y)),
		"make the lambda positive":    errorOf(solvers.KRR{Kernel: bell, Options: o}.Fit(ctx, x, y)),
		"leave-one-out on 2000":       errorOf(solvers.KRR{Kernel: bell, Lambdas: []float64{1}, Options: o}.Fit(ctx, x, y)),
		"use fewer centers":           errorOf(solvers.KRR{Kernel: bell, Lambda: 1, Method: solvers.Nystrom, Options: o}.Fit(ctx, x, y)),
		"nystrom, which approximates": errorOf(solvers.KRR{Kernel: bell, Lambda: 1, Options: solvers.Options{Memory: 1000}}.Fit(ctx, x, y)),
		"use the method approx":       errorOf(gp.Likelihood(ctx, x, y)),
		"cross-validate instead":      errorOf(iterated.LeaveOneOut(ctx)),
		"take fewer points":           errorOf(iterated.Covariance(ctx, x)),
		"or cg, which fits but would take": errorOf(solvers.KRR{Kernel: bell, Lambda: 1,
			Options: solvers.Options{Memory: 16 << 30, Threads: 1, Backend: "generic"}}.Fit(ctx, million, targets)),
	} {
		refused(t, err, remedy)
		if !errors.Is(err, solvers.ErrMemory) || !strings.Contains(err.Error(), "iB and the budget is") {
			t.Errorf("error %v, want ErrMemory with the memory needed", err)
		}
	}
}

// Each budget gives every point an answer, or says that it is too small.
func TestLeaveOneOutOfAMovedGPUnderEveryBudget(t *testing.T) {
	x, y := dataset.Regression(100, 40, 0.2, 1)
	model := must(solvers.GP{Kernel: kernels.RBF{}, Noise: 0.1}.Fit(t.Context(), x, y))(t)
	var answers, refusals int
	for budget := int64(100 << 10); budget < 1<<20; budget += budget / 32 {
		got, err := solvers.Move(model, solvers.Options{Memory: budget}).LeaveOneOut(t.Context())
		if err == nil && len(got.Mean) == len(y) {
			answers++
		} else if refusals++; !errors.Is(err, solvers.ErrMemory) || !strings.Contains(err.Error(), "leave-one-out on 100 points needs") {
			t.Fatalf("%d bytes give %d means and error %v", budget, len(got.Mean), err)
		}
	}
	if answers == 0 || refusals == 0 {
		t.Errorf("%d budgets were enough, and %d were not", answers, refusals)
	}
}

// Each job is cancelled at several points of its course, by its own kernel.
func TestCancellingStopsKRRAndGP(t *testing.T) {
	x, y := dataset.Regression(120, 2, 0.2, 1)
	type job func(ctx context.Context, k kernels.Kernel) error
	krr := func(s solvers.KRR) job {
		return func(ctx context.Context, k kernels.Kernel) error {
			s.Kernel = k
			return errorOf(s.Fit(ctx, x, y))
		}
	}
	gp := func(s solvers.GP) job {
		return func(ctx context.Context, k kernels.Kernel) error {
			s.Kernel, s.Noise = k, 0.1
			model, err := s.Fit(ctx, x, y)
			if err != nil {
				return err
			}
			return errorOf(model.Sample(ctx, x, 2, 1))
		}
	}
	for name, run := range map[string]job{
		"direct":        krr(solvers.KRR{Lambda: 0.1, Method: solvers.Direct}),
		"cg":            krr(solvers.KRR{Lambda: 0.1, Method: solvers.CG}),
		"nystrom":       krr(solvers.KRR{Lambda: 0.1, Method: solvers.Nystrom, Centers: 10}),
		"leave-one-out": krr(solvers.KRR{Lambdas: []float64{0.1, 1}}),
		"optimize":      gp(solvers.GP{Optimize: true}),
		"gp by cg":      gp(solvers.GP{Method: solvers.CG}),
		"inducing":      gp(solvers.GP{Optimize: true, Method: solvers.Nystrom, Centers: 10}),
	} {
		whole := &countingKernel{}
		if err := run(t.Context(), whole.kernel()); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		total := whole.calls.Load()
		for _, at := range []int64{1, total / 8, total / 4, total / 2} {
			ctx, cancel := context.WithCancel(t.Context())
			counter := &countingKernel{then: func(calls int64) {
				if calls >= at { // and not only at, since that thread may be held up
					cancel()
				}
			}}
			err := run(ctx, counter.kernel())
			cancel()
			if after := counter.calls.Load() - at; !errors.Is(err, context.Canceled) || after > 120*120 {
				t.Errorf("%s, cancelled at call %d of %d: error %v after %d more", name, at, total, err, after)
			}
		}
	}
}
