package cuda

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/accel/cuda/internal/kernel"
	"github.com/mercer-go/mercer/internal/compute"
)

// Gradient makes a pass over w for each factor of each term.
func (x *pointSet) Gradient(ctx context.Context, w compute.Matrix) (compute.Program, error) {
	k := x.evaluator.(*vectorKernel)
	gradient := compute.Program{Terms: make([]compute.Term, len(k.Terms)), Factors: make([]compute.Factor, len(k.Factors))}
	for i, f := range k.Factors {
		gradient.Factors[i] = compute.Factor{Reduction: f.Reduction, Profile: f.Profile, Scales: slices.Clone(f.Scales)}
		clear(gradient.Factors[i].Scales)
	}
	err := x.run(ctx, func(c *call) {
		for t, term := range k.Terms {
			var sums []float64
			if len(term.Factors) == 0 {
				sums = k.gradientSums(c, viewOf(w), -1, 0, 0)
			}
			for _, i := range term.Factors {
				f := k.Factors[i]
				sums = k.gradientSums(c, viewOf(w), i, factorBits(term)&^(1<<i), len(f.Scales))
				addDerivatives(&gradient.Factors[i], f, term.Scale, sums)
			}
			gradient.Terms[t] = compute.Term{Scale: sums[kernel.SumValue], Factors: slices.Clone(term.Factors)}
		}
	})
	return gradient, err
}

// addDerivatives adds to g the part that one term, of this scale, has in the
// derivatives by f's numbers. gradient.cu defines the sums.
func addDerivatives(g *compute.Factor, f compute.Factor, scale float64, sums []float64) {
	g.Gamma += scale * sums[kernel.SumGamma] / f.Gamma
	if f.Reduction == compute.Dot {
		g.Offset += scale * sums[kernel.SumOffset]
	}
	g.Power += scale * sums[kernel.SumPower]
	g.Period += scale * f.Gamma * sums[kernel.SumPeriod]
	for k, s := range f.Scales {
		g.Scales[k] += scale * f.Gamma * 2 * s * sums[kernel.SumFeature+k]
	}
}

// gradientSums returns the sums for factor f beside the factors in others.
func (k *vectorKernel) gradientSums(c *call, w view, f, others, features int) []float64 {
	const warps = kernel.Threads / kernel.Warp
	sums, n := make([]float64, kernel.SumFeature+features), w.rows
	c.inSteps(n, c.stripWidth(n), func(j0, j1 int) {
		grid, blocks := tilesFor(n-j0, j1-j0), min(c.blocks, c.rowsPerPanel(warps*len(sums)))
		grid.X = min(grid.X, blocks)
		grid.Y = min(grid.Y, blocks/grid.X)
		count := grid.X * grid.Y * warps
		partial := newView(c.scratch, 1, count*len(sums), compute.Float64)
		c.clear(partial)
		c.launch(compute.Float64, grid, &kernel.Gradient{
			Program: k.at, X: k.x.at, F: f, Others: others, W: w.at, LD: w.ld, FirstCol: j0, EndCol: j1,
			Partial: partial.at, SumCount: len(sums),
		})
		for part := range slices.Chunk(read(c, make([]float64, count*len(sums)), partial.at), len(sums)) {
			floats.Add(sums, part)
		}
	})
	return sums
}
