package bayesopt

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// proposer chooses the points of one batch. Its places are in the unit cube.
type proposer struct {
	box
	acquisition Acquisition
	random      *rand.Rand

	tried, pending [][]float64
	// model is the posterior of the standardised losses, or nil while trials are just spread out.
	model *solvers.GPModel
	// leaders are the few trials in the box with the least posterior mean, and best is that of the first.
	// The least result would do as well without noise, and with noise it is mostly luck.
	leaders [][]float64
	best    float64
}

// fit models the losses of the places tried, which it overwrites.
func (p *proposer) fit(ctx context.Context, losses []float64, o solvers.Options) (err error) {
	floats.Div(losses, slices.Repeat([]float64{floats.Norm(losses, math.Inf(1))}, len(losses))) // so that no square overflows
	mean, std := stat.PopMeanStdDev(losses, nil)
	floats.AddConst(-mean, losses)
	floats.Scale(1/std, losses)
	// Points in a cube lie about √d apart, and length scales that grow alike keep a
	// model of many variables from taking everything for unexplored (Hvarfner et al. 2024).
	d := len(p.box)
	length := 0.25 * math.Sqrt(float64(d))
	x := rows(p.tried)
	o.Cluster, o.Checkpoint = nil, ""
	p.model, err = solvers.GP{
		Kernel: kernels.Scaled{Scale: 1, Kernel: kernels.Matern{Nu: 2.5, LengthScales: slices.Repeat([]float64{length}, d)}},
		Noise:  1e-4, Optimize: true, Options: o,
		Priors: map[string]solvers.Prior{
			"scale":              solvers.LogNormalPrior{Median: 1, Sigma: 2},
			"matern.lengthscale": solvers.LogNormalPrior{Median: length, Sigma: 1},
			"noise":              solvers.LogNormalPrior{Median: 1e-4, Sigma: 4},
		},
		Bounds: map[string][2]float64{"noise": {1e-10, 10}},
	}.Fit(ctx, x, losses)
	if err != nil && !errors.Is(err, solvers.ErrNotConverged) { // a rough model still gives a fair proposal
		return err
	}
	means, err := p.model.Predict(ctx, x)
	if err != nil {
		return err
	}
	const leaders = 3
	order := make([]int, len(means))
	floats.ArgsortStable(means, order)
	p.best = means[len(means)-1] // in case no trial is in the box
	for k, i := range order {
		if u := p.tried[i]; len(p.leaders) < leaders && slices.Min(u) >= 0 && slices.Max(u) <= 1 {
			p.leaders, p.best = append(p.leaders, u), min(p.best, means[k])
		}
	}
	return nil
}

// expect takes the trial at x to turn out as the model expects, so that later proposals look elsewhere.
func (p *proposer) expect(ctx context.Context, x []float64) error {
	u := p.toUnit(x)
	if p.pending = append(p.pending, u); p.model == nil {
		return nil
	}
	mean, err := p.model.Predict(ctx, dataset.Row(u))
	if err != nil {
		return err
	}
	p.best = min(p.best, mean[0])
	if p.model, err = p.model.Add(ctx, dataset.Row(u), mean); errors.Is(err, solvers.ErrNotConverged) {
		return nil
	}
	return err
}

func rows(places [][]float64) *mat.Dense {
	return mat.NewDense(len(places), len(places[0]), slices.Concat(places...))
}
