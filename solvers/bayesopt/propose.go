package bayesopt

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/solvers/internal/lbfgs"
)

const (
	// The acquisition is scored at this many places over the cube, and as many near the leaders. The best few of each kind are climbed.
	draws, climbs = 512, 4
	// Places are the same if no variable differs by this much. One that is nearly the same as a trial under way would waste a batch.
	same, nearly = 1e-6, 1e-2
)

// candidate is an allowed point, with its place and its worth.
type candidate struct {
	x, u  []float64
	worth float64
}

// next returns the best point that is new. Where the box is too crowded for that it asks less, and in the end repeats a trial.
func (p *proposer) next(ctx context.Context) ([]float64, error) {
	candidates, err := p.rank(ctx, p.anywhere())
	if p.model != nil && err == nil {
		candidates, err = p.refine(ctx, candidates)
	}
	if err != nil {
		return nil, err
	}
	for _, apart := range [][2]float64{{same, nearly}, {same, same}, {0, same}} {
		if i := slices.IndexFunc(candidates, func(c candidate) bool { return c.isClear(p.tried, apart[0]) && c.isClear(p.pending, apart[1]) }); i >= 0 {
			return candidates[i].x, nil
		}
	}
	return candidates[0].x, nil
}

// isClear reports whether c differs from each of some places by this much in some variable.
func (c candidate) isClear(places [][]float64, distance float64) bool {
	return !slices.ContainsFunc(places, func(u []float64) bool { return floats.Distance(c.u, u, math.Inf(1)) < distance })
}

func (p *proposer) anywhere() (places [][]float64) {
	for range draws {
		u := make([]float64, len(p.box))
		for j := range u {
			u[j] = p.random.Float64()
		}
		places = append(places, u)
	}
	return places
}

// nearLeaders returns places at all distances from the leaders, where the acquisition's peaks are too narrow to be hit by chance.
func (p *proposer) nearLeaders() (places [][]float64) {
	const nearest, furthest = 1e-3, 0.3
	for i := 0; i < draws && p.leaders != nil; i++ {
		u, spread := slices.Clone(p.leaders[i%len(p.leaders)]), nearest*math.Pow(furthest/nearest, p.random.Float64())
		for j := range u {
			u[j] += spread * p.random.NormFloat64()
		}
		places = append(places, u)
	}
	return places
}

// rank moves each place to the nearest allowed point, and returns those with the most worth first.
func (p *proposer) rank(ctx context.Context, places [][]float64) ([]candidate, error) {
	candidates := make([]candidate, len(places))
	for i, u := range places {
		x := p.fromUnit(u)
		places[i] = p.toUnit(x)
		if candidates[i] = (candidate{x: x, u: places[i]}); p.model == nil {
			candidates[i].worth = p.clearance(places[i])
		}
	}
	if p.model != nil && places != nil {
		posterior, err := p.model.PredictStd(ctx, rows(places))
		if err != nil {
			return nil, err
		}
		for i := range candidates {
			candidates[i].worth, _, _ = p.acquisition.At(posterior.Mean[i], posterior.Std[i], p.best)
		}
	}
	sortCandidates(candidates)
	return candidates, ctx.Err()
}

func sortCandidates(candidates []candidate) {
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.worth, a.worth) })
}

// clearance returns the squared distance to the nearest trial, with the cube's opposite faces joined so that its corners have no advantage.
func (p *proposer) clearance(u []float64) float64 {
	least := math.Inf(1)
	for _, trials := range [][][]float64{p.tried, p.pending} {
		for _, other := range trials {
			squared := 0.0
			for j := range u {
				gap := u[j] - other[j]
				gap -= math.Round(gap)
				squared += gap * gap
			}
			least = min(least, squared)
		}
	}
	return least
}

// refine adds to some ranked candidates others near the leaders, and the peaks that the best of each kind lead to.
func (p *proposer) refine(ctx context.Context, far []candidate) ([]candidate, error) {
	near, err := p.rank(ctx, p.nearLeaders())
	if err != nil {
		return nil, err
	}
	var peaks [][]float64
	for _, c := range slices.Concat(far[:climbs], near[:min(climbs, len(near))]) {
		// Integers are climbed as if they were not, and then rounded and held while the rest settle.
		peak, err := p.climb(ctx, c.u, false)
		if err == nil && slices.ContainsFunc(p.box, func(v Variable) bool { return v.Integer }) {
			peak, err = p.climb(ctx, p.toUnit(p.fromUnit(peak)), true)
			peaks = append(peaks, p.neighbours(peak)...)
		}
		if err != nil {
			return nil, err
		}
		peaks = append(peaks, peak)
	}
	ranked, err := p.rank(ctx, peaks)
	ranked = slices.Concat(ranked, near, far)
	sortCandidates(ranked)
	return ranked, err
}

// neighbours returns the places at which one integer differs by 1.
func (p *proposer) neighbours(u []float64) (places [][]float64) {
	for j, v := range p.box {
		for _, step := range []float64{-1, 1} {
			x := p.fromUnit(u)
			if x[j] += step; v.Integer && v.Low <= x[j] && x[j] <= v.High {
				places = append(places, p.toUnit(x))
			}
		}
	}
	return places
}

// climb follows the acquisition's gradient from a place.
func (p *proposer) climb(ctx context.Context, from []float64, holdIntegers bool) ([]float64, error) {
	const iterations, longestStep, tolerance = 50, 0.2, 1e-6
	problem := lbfgs.Problem{
		Lower: make([]float64, len(from)), Upper: slices.Repeat([]float64{1}, len(from)), MaxStep: longestStep, Slope: tolerance, Gain: tolerance,
		Evaluate: func(u, gradient []float64) (float64, error) {
			g, err := p.model.PredictGradients(ctx, dataset.Row(u))
			if err != nil {
				return 0, err
			}
			worth, byMean, byStd := p.acquisition.At(g.Mean[0], g.Std[0], p.best)
			floats.ScaleTo(gradient, -byMean, g.MeanGradient.RawRowView(0))
			floats.AddScaled(gradient, -byStd, g.StdGradient.RawRowView(0))
			return -worth, nil
		},
	}
	for j, v := range p.box {
		if v.Integer && holdIntegers {
			problem.Lower[j], problem.Upper[j] = from[j], from[j]
		}
	}
	descent, err := lbfgs.Start(problem, from)
	if errors.Is(err, lbfgs.ErrStart) { // where the model is sure that there is nothing to gain
		return from, nil
	} else if err != nil {
		return nil, err
	}
	err = descent.Run(iterations, 0)
	return descent.X(), err
}
