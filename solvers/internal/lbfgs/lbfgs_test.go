package lbfgs

import (
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize/functions"
)

func rosenbrock(n int, lower, upper float64) Problem {
	return Problem{
		Evaluate: func(x, gradient []float64) (float64, error) {
			functions.ExtendedRosenbrock{}.Grad(gradient, x)
			return functions.ExtendedRosenbrock{}.Func(x), nil
		},
		Lower: slices.Repeat([]float64{lower}, n), Upper: slices.Repeat([]float64{upper}, n),
		MaxStep: 5, Slope: 1e-8, Gain: 1e-15,
	}
}

func TestMinimize(t *testing.T) {
	inf := math.Inf(1)
	cliff := rosenbrock(2, -inf, inf)
	smooth := cliff.Evaluate
	cliff.Evaluate = func(x, gradient []float64) (float64, error) {
		if x[0] > 1.001 {
			return math.NaN(), nil
		}
		return smooth(x, gradient)
	}
	for name, c := range map[string]struct {
		problem     Problem
		start, want []float64
	}{
		"free":            {rosenbrock(2, -inf, inf), []float64{-1.2, 1}, []float64{1, 1}},
		"ten variables":   {rosenbrock(10, -2, 2), make([]float64, 10), slices.Repeat([]float64{1}, 10)},
		"upper bound":     {rosenbrock(2, -2, 0.5), []float64{-1.2, 9}, []float64{0.5, 0.25}},
		"lower bound":     {rosenbrock(2, 1.5, 9), []float64{8, 2}, []float64{1.5, 2.25}},
		"no room":         {rosenbrock(2, 3, 3), []float64{0, 0}, []float64{3, 3}},
		"undefined value": {cliff, []float64{0.5, 3}, []float64{1, 1}},
	} {
		got, err := Start(c.problem, c.start)
		for i := 0; i < 100 && err == nil; i++ { // a pause loses nothing
			err = got.Run(2, 0)
		}
		if err != nil || !got.Converged || !floats.EqualApprox(got.X(), c.want, 1e-6) {
			t.Errorf("%s: %+v, error %v; want %v", name, got, err, c.want)
		}
	}
}

func TestMinimizeSaysWhyItStopped(t *testing.T) {
	p := rosenbrock(2, -2, 2)
	got, _ := Start(p, []float64{-1.2, 1})
	if err := got.Run(3, 0); err != nil || got.Converged || got.Iterations != 3 {
		t.Errorf("at the limit: %+v, error %v", got, err)
	}
	if err := got.Run(200, 0.01); err != nil || got.Converged || got.Pace >= 0.01 {
		t.Errorf("at a slow pace: %+v, error %v", got, err)
	}
	failure := errors.New("failure")
	for returned, want := range map[error]error{nil: ErrStart, failure: failure} {
		p.Evaluate = func(_, _ []float64) (float64, error) { return math.NaN(), returned }
		if _, err := Start(p, []float64{0, 0}); !errors.Is(err, want) {
			t.Errorf("error %v, want %v", err, want)
		}
	}
}
