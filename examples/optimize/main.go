// Optimize finds the deeper of two valleys in twelve trials, by Bayesian optimisation. It writes optimize.png.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"math"
	"os"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/tool/figure"
	"github.com/mercer-go/mercer/solvers"
	"github.com/mercer-go/mercer/solvers/bayesopt"
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

// objective stands for something that is costly to try. It is least at x = 0.757.
func objective(x float64) float64 { return (6*x - 2) * (6*x - 2) * math.Sin(12*x-4) }

func run(ctx context.Context, out io.Writer) error {
	const spread, trials = 5, 12
	o := bayesopt.Optimizer{Variables: []bayesopt.Variable{{Name: "x", Low: 0, High: 1}}, Initial: spread, Options: solvers.Options{Seed: 1}}
	tried := figure.Points{Classes: []string{"spread out", "chosen"}}
	var progress figure.Line
	for trial := range trials {
		batch, err := o.Ask(ctx, 1)
		if err != nil {
			return err
		}
		x := batch[0][0]
		y := objective(x)
		if err := o.Tell(batch[0], y); err != nil {
			return err
		}
		best, _ := o.Best()
		tried.X, tried.Y, tried.Class = append(tried.X, x), append(tried.Y, y), append(tried.Class, min(trial/spread, 1))
		progress.X, progress.Y = append(progress.X, float64(trial+1)), append(progress.Y, best.Y)
		if trial+1 == spread || trial+1 == trials {
			fmt.Fprintf(out, "after %2d trials the best is %.2f, at x = %.3f\n", trial+1, best.Y, best.X[0])
		}
	}

	truth := figure.Line{Name: "objective", X: floats.Span(make([]float64, 200), 0, 1)}
	for _, x := range truth.X {
		truth.Y = append(truth.Y, objective(x))
	}
	results := figure.Points{X: progress.X, Y: tried.Y, Class: tried.Class, Classes: tried.Classes}
	return figure.Save("optimize.png", 2,
		figure.Curve{Axes: figure.Axes{Title: "Where it tried", X: "x", Y: "objective"}, Points: tried, Lines: []figure.Line{truth}},
		figure.Curve{Axes: figure.Axes{Title: "The best so far", X: "trial", Y: "objective"}, Points: results, Lines: []figure.Line{progress}})
}
