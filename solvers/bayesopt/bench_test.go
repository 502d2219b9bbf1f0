package bayesopt_test

import (
	"math"
	"slices"
	"testing"

	"github.com/mercer-go/mercer/solvers"
	"github.com/mercer-go/mercer/solvers/bayesopt"
)

// branin has three minima, of 5/(4π).
func branin(x []float64) float64 {
	valley := x[1] - 5.1/(4*math.Pi*math.Pi)*x[0]*x[0] + 5/math.Pi*x[0] - 6
	return valley*valley + 10*(1-1/(8*math.Pi))*math.Cos(x[0]) + 10
}

var braninBox = []bayesopt.Variable{{Low: -5, High: 10}, {Low: 0, High: 15}}

// hartmann6 has the minimum −3.32237, and a rival of −3.2032.
func hartmann6(x []float64) (sum float64) {
	widths := [4][6]float64{{10, 3, 17, 3.5, 1.7, 8}, {0.05, 10, 17, 0.1, 8, 14}, {3, 3.5, 1.7, 10, 17, 8}, {17, 8, 0.05, 10, 0.1, 14}}
	centres := [4][6]float64{{1312, 1696, 5569, 124, 8283, 5886}, {2329, 4135, 8307, 3736, 1004, 9991}, {2348, 1451, 3522, 2883, 3047, 6650}, {4047, 8828, 8732, 5743, 1091, 381}}
	for i, depth := range []float64{1, 1.2, 3, 3.2} {
		exponent := 0.0
		for j, v := range x {
			gap := v - centres[i][j]/1e4
			exponent += widths[i][j] * gap * gap
		}
		sum -= depth * math.Exp(-exponent)
	}
	return sum
}

// search runs some batches of trials, and returns the best.
func search(tb testing.TB, o bayesopt.Optimizer, f func([]float64) float64, batches, size int) bayesopt.Trial {
	tb.Helper()
	for range batches {
		batch, err := o.Ask(tb.Context(), size)
		if err != nil {
			tb.Fatal(err)
		}
		for _, x := range batch {
			if err := o.Tell(x, f(x)); err != nil {
				tb.Fatal(err)
			}
		}
	}
	best, _ := o.Best()
	return best
}

// BenchmarkSearch reports the best value that ten seeds find, at the median and at worst.
func BenchmarkSearch(b *testing.B) {
	for _, c := range []struct {
		name          string
		box           []bayesopt.Variable
		f             func([]float64) float64
		batches, size int
	}{
		{"f=branin/trials=40", braninBox, branin, 40, 1},
		{"f=hartmann6/trials=100", slices.Repeat([]bayesopt.Variable{{High: 1}}, 6), hartmann6, 100, 1},
		{"f=hartmann6/trials=25x4", slices.Repeat([]bayesopt.Variable{{High: 1}}, 6), hartmann6, 25, 4},
	} {
		b.Run(c.name, func(b *testing.B) {
			found := make([]float64, 10)
			for b.Loop() {
				for seed := range found {
					found[seed] = search(b, bayesopt.Optimizer{Variables: c.box, Options: solvers.Options{Seed: uint64(seed)}}, c.f, c.batches, c.size).Y
				}
			}
			slices.Sort(found)
			b.ReportMetric((found[4]+found[5])/2, "median")
			b.ReportMetric(found[9], "worst")
		})
	}
}
