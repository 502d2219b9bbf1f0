package spline

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/mercer-go/mercer/internal/points"
)

// Problem is data sorted and merged into knots. Its x span 1 and its weights and
// targets are at most 1, so that their own units cannot overflow or change the search for λ.
type Problem struct {
	x      []float64
	knots  []knot
	others []belief // for each knot, from the last smoothing
	rows   int      // of positive weight
	within float64  // the weighted sum of squares about the means of tied rows

	xUnit, yUnit, weightUnit float64
	yOrigin                  float64
}

var errRange = errors.New("the range of x, y or the weights is too wide or too narrow for float64: rescale them")

// New returns the problem for finite data of which some weight is positive. weights may be nil.
func New(ctx context.Context, x, y, weights []float64) (*Problem, error) {
	type row struct{ x, y, weight float64 }
	rows := make([]row, 0, len(x))
	p := &Problem{}
	low, high := math.Inf(1), math.Inf(-1)
	for i := range x {
		r := row{x[i], y[i], 1}
		if weights != nil {
			r.weight = weights[i]
		}
		if r.weight > 0 {
			rows = append(rows, r)
			low, high, p.weightUnit = min(low, r.y), max(high, r.y), max(p.weightUnit, r.weight)
		}
	}
	if err := points.Sort(ctx, slices.SortFunc, rows, func(a, b row) int { return cmp.Compare(a.x, b.x) }); err != nil {
		return nil, err
	}
	half := high/2 - low/2
	p.rows, p.yOrigin, p.yUnit = len(rows), low+half, cmp.Or(half, 1)
	if p.xUnit = cmp.Or(rows[len(rows)-1].x-rows[0].x, 1); math.IsInf(p.xUnit, 0) {
		return nil, errRange
	}
	p.x, p.knots = make([]float64, 0, len(rows)), make([]knot, 0, len(rows))
	for i, r := range rows {
		if i == 0 || r.x != rows[i-1].x {
			if i > 0 {
				p.knots[len(p.knots)-1].gap = (r.x - rows[i-1].x) / p.xUnit
			}
			p.x, p.knots = append(p.x, r.x), append(p.knots, knot{})
		}
		k, weight := &p.knots[len(p.knots)-1], r.weight/p.weightUnit
		step := (r.y-p.yOrigin)/p.yUnit - k.mean
		share := weight / (k.weight + weight)
		p.within += k.weight * share * step * step
		k.weight, k.mean = k.weight+weight, k.mean+share*step
	}
	p.others = make([]belief, len(p.knots))
	return p, nil
}

// Fit is a curve and how it was smoothed.
type Fit struct {
	Curve
	Lambda  float64
	Freedom float64 // the trace of the smoother matrix A
	GCV     float64 // n·Σ wᵢrᵢ² / (n − tr A)², or 0 where n = tr A
}

// maxIntensity bounds 1/λ in a Problem's units, far into interpolation and far from overflow.
const maxIntensity = 1e100

// Solve returns the fit for a positive λ.
func (p *Problem) Solve(ctx context.Context, lambda float64) (Fit, error) {
	return p.solve(ctx, min(p.xUnit/lambda*p.xUnit*p.xUnit*p.weightUnit, maxIntensity), lambda)
}

func (p *Problem) solve(ctx context.Context, q, lambda float64) (Fit, error) {
	c := Curve{X: p.x, Value: make([]float64, len(p.x)), Slope: make([]float64, len(p.x))}
	gcv, spare := p.score(ctx, q)
	if err := ctx.Err(); err != nil {
		return Fit{}, err
	}
	for i, k := range p.knots {
		all := &p.others[i]
		all.observe(k.weight, 0, k.mean)
		value, slope := all.best()
		c.Value[i], c.Slope[i] = p.yOrigin+value*p.yUnit, slope*p.yUnit/p.xUnit
	}
	if points.FirstNonFinite(c.Value) >= 0 || points.FirstNonFinite(c.Slope) >= 0 {
		return Fit{}, errRange
	}
	return Fit{c, lambda, float64(len(p.knots)) - spare, gcv * p.weightUnit * p.yUnit * p.yUnit}, nil
}

// score smooths at intensity q, and returns the GCV criterion and the number of knots less tr A.
func (p *Problem) score(ctx context.Context, q float64) (gcv, spare float64) {
	squares := p.within
	p.smooth(ctx, q)
	for i, k := range p.knots {
		residual, freedom := k.residual(&p.others[i])
		squares += k.weight * residual * residual
		spare += freedom
	}
	if left := float64(p.rows-len(p.knots)) + spare; left > 0 {
		gcv = float64(p.rows) * squares / (left * left)
	}
	return gcv, spare
}

// Tune returns the fit whose λ minimises generalised cross-validation (Craven
// and Wahba 1979), and how many values it tried. It calls progress after each.
//
// The criterion may have several minima, so λ falls a decade at a time from a
// straight line to near interpolation, and then golden sections refine the best.
func (p *Problem) Tune(ctx context.Context, progress func(tried int)) (fit Fit, tried int, err error) {
	const (
		straight     = 1e3  // λ over the total weight, at which the fit is a line to six digits
		mostDecades  = 80   // for knots in clusters, which are resolved late
		interpolates = 0.02 // the share of the degrees of freedom that is left
		tolerance    = 1e-3 // in decades
		golden       = 2 - math.Phi
	)
	total := 0.0
	for _, k := range p.knots {
		total += k.weight
	}
	intensity := func(decade float64) float64 { return math.Pow(10, decade) / (straight * total) }
	best, least := 0.0, math.Inf(1)
	try := func(decade float64) (spare float64) {
		gcv, spare := p.score(ctx, intensity(decade))
		if gcv < least {
			best, least = decade, gcv
		}
		tried++
		progress(tried)
		return spare
	}
	last := 0.0
	for ctx.Err() == nil && try(last) > interpolates*float64(len(p.knots)) && last < mostDecades {
		last++
	}
	for low, high := max(best-1, 0), min(best+1, last); high-low > tolerance && ctx.Err() == nil; {
		inner, outer := best+golden*(high-best), best
		if best-low > high-best {
			inner = best - golden*(best-low)
		}
		if try(inner); best != inner {
			outer = inner
		}
		if outer < best {
			low = outer
		} else {
			high = outer
		}
	}
	if err := ctx.Err(); err != nil {
		return Fit{}, tried, err
	}
	q := intensity(best)
	fit, err = p.solve(ctx, q, p.xUnit/q*p.xUnit*p.xUnit*p.weightUnit)
	return fit, tried, err
}
