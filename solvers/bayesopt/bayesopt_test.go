package bayesopt_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"

	"github.com/mercer-go/mercer/solvers/bayesopt"
)

func ExampleOptimizer() {
	o := bayesopt.Optimizer{Variables: []bayesopt.Variable{
		{Name: "rate", Low: 1e-6, High: 1, Log: true},
		{Name: "layers", Low: 1, High: 12, Integer: true},
	}}
	for range 10 {
		batch, err := o.Ask(context.Background(), 2)
		for _, x := range batch {
			loss := math.Pow(math.Log10(x[0])+3, 2) + (x[1]-4)*(x[1]-4)/4
			err = errors.Join(err, o.Tell(x, loss))
		}
		if err != nil {
			fmt.Println(err)
		}
	}
	best, _ := o.Best()
	fmt.Printf("rate %.3f, %v layers\n", best.X[0], best.X[1])
	// Output: rate 0.001, 4 layers
}

// With s = −z − t, h(z) is φ(z)·∫ s·exp(z·s − s²/2) ds over s > 0, which never underflows.
func TestLogEIMatchesItsIntegral(t *testing.T) {
	const std, best = 0.5, 1
	for _, z := range []float64{6, 1, 0, -1, -3.99, -4.01, -10, -40, -1e3, -1e6} {
		integral := quad.Fixed(func(s float64) float64 { return s * math.Exp(z*s-s*s/2) }, 0, 40/max(-z, 2), 200, nil, 0)
		want := math.Log(std*integral) - z*z/2 - math.Log(2*math.Pi)/2
		if got, _, _ := (bayesopt.LogEI{}).At(best-z*std, std, best); math.Abs(got-want) > 1e-11*max(1, math.Abs(want)) {
			t.Errorf("at z = %v it is %v, want %v", z, got, want)
		}
		for _, a := range []bayesopt.Acquisition{bayesopt.LogEI{}, bayesopt.UCB{}} {
			at := []float64{best - z*std, std}
			_, byMean, byStd := a.At(at[0], at[1], best)
			slopes := fd.Gradient(nil, func(at []float64) float64 { worth, _, _ := a.At(at[0], at[1], best); return worth }, at, &fd.Settings{Formula: fd.Central, Step: 1e-4})
			if !floats.EqualApprox([]float64{byMean, byStd}, slopes, 1e-5) {
				t.Errorf("%T at z = %v has the slopes %v and %v, want %v", a, z, byMean, byStd, slopes)
			}
		}
	}
}

func TestSearchFindsBraninsMinimum(t *testing.T) {
	const least = 5 / (4 * math.Pi)
	if got := search(t, bayesopt.Optimizer{Variables: braninBox}, branin, 40, 1); got.Y > least+0.01 {
		t.Errorf("by LogEI the best is %v", got)
	}
	// Neither the sign nor the size of the objective matters.
	o := bayesopt.Optimizer{Variables: braninBox, Maximize: true, Acquisition: bayesopt.UCB{}}
	if got := search(t, o, func(x []float64) float64 { return -1e200 * branin(x) }, 14, 3); -got.Y/1e200 > least+0.05 {
		t.Errorf("by UCB in batches the best is %v", got)
	}
}

func TestAskGivesNewPointsWhileThereAreAny(t *testing.T) {
	o := bayesopt.Optimizer{Variables: []bayesopt.Variable{{Low: -1, High: 2, Integer: true}, {Low: 1, High: 3, Integer: true, Log: true}}}
	seen := map[[2]float64]bool{}
	search(t, o, func(x []float64) float64 { seen[[2]float64(x)] = true; return x[0] * x[1] }, 4, 3)
	for a := -1.0; a <= 2; a++ {
		for b := 1.0; b <= 3; b++ {
			if !seen[[2]float64{a, b}] {
				t.Errorf("twelve trials of twelve points missed %v, %v", a, b)
			}
		}
	}
	if best := search(t, o, floats.Prod, 5, 3); best.Y != -3 {
		t.Errorf("with more trials than points the best is %v", best)
	}
}

func TestACrowdedBatchHasNoRepeats(t *testing.T) {
	o := bayesopt.Optimizer{Variables: []bayesopt.Variable{{Low: 1, High: 200, Integer: true}}}
	var err error
	for x := 10.0; x < 200; x += 30 {
		err = errors.Join(err, o.Tell([]float64{x}, 1e-310*x))
	}
	batch, errAsk := o.Ask(t.Context(), 80)
	if distinct := slices.Compact(slices.Sorted(slices.Values(slices.Concat(batch...)))); len(distinct) != 80 {
		t.Errorf("80 points have %d values, with the error %v", len(distinct), errors.Join(err, errAsk))
	}
}

func TestAskDependsOnlyOnTheTrials(t *testing.T) {
	first, resumed := bayesopt.Optimizer{Variables: braninBox}, bayesopt.Optimizer{Variables: braninBox}
	batch, err := first.Ask(t.Context(), 8)
	for i, x := range batch {
		y := branin(x)
		if i == 7 { // still under way
			y = math.NaN()
		}
		err = errors.Join(err, first.Tell(x, y), resumed.Tell(x, y))
	}
	a, errA := first.Ask(t.Context(), 2)
	b, errB := resumed.Ask(t.Context(), 2)
	if err = errors.Join(err, errA, errB); err != nil || !slices.EqualFunc(a, b, slices.Equal) {
		t.Errorf("they ask for %v and %v, with the error %v", a, b, err)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := first.Ask(cancelled, 1); !errors.Is(err, context.Canceled) {
		t.Errorf("once cancelled the error is %v", err)
	}
}

func TestBadInput(t *testing.T) {
	ask := func(n int, variables ...bayesopt.Variable) error {
		_, err := (&bayesopt.Optimizer{Variables: variables}).Ask(t.Context(), n)
		return err
	}
	o := bayesopt.Optimizer{Variables: []bayesopt.Variable{{Name: "rate", Low: 1, High: 2, Log: true}}}
	for cause, err := range map[string]error{
		"no variables":      ask(1),
		"nothing to search": ask(1, bayesopt.Variable{Low: 1, High: 1}),
		"must be finite":    ask(1, bayesopt.Variable{High: math.Inf(1)}),
		"must be positive":  ask(1, bayesopt.Variable{High: 1, Log: true}),
		"whole numbers":     ask(1, bayesopt.Variable{High: 1.5, Integer: true}),
		"0 points":          ask(0, o.Variables...),
		"NaN deviations":    (&bayesopt.Optimizer{Variables: o.Variables, Acquisition: &bayesopt.UCB{Deviations: math.NaN()}}).Validate(),
		"2 values":          o.Tell([]float64{1, 2}, 0),
		`"rate" is 0`:       o.Tell([]float64{0}, 0),
		"result is +Inf":    o.Tell([]float64{1}, math.Inf(1)),
	} {
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("error %v, want one that says %q", err, cause)
		}
	}
}
