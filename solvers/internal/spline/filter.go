// Package spline fits cubic smoothing splines in O(n).
//
// The curve that minimises Σ wᵢ(yᵢ − f(xᵢ))² + λ∫f″² is the posterior mean of
// an integrated Wiener process of intensity 1/λ (Wahba 1978), whose state at a
// knot is its value and slope. An information filter runs from each end, and the
// two meet at each knot to predict it from all the others, which gives the fit
// and its leverage at once.
//
// The filters keep their information matrices factored as LDLᵀ, and every update
// of D adds or divides positive numbers. Nothing is divided by a gap between
// knots, so close knots and a large λ, which defeat the banded normal equations,
// cost no accuracy.
package spline

import "context"

// knotsPerPoll is how many knots the filter passes between looks at the context.
const knotsPerPoll = 1 << 10

// belief is what some of the data say about the value f and slope g at a knot,
// as the cost
//
//	weight·(f − lag·g − mean)² + slopeWeight·g² − 2·slopeMoment·g.
//
// The zero belief knows nothing. Updates are in place, since Go would copy a
// struct of five words through memory at every step.
type belief struct {
	weight, lag, mean        float64
	slopeWeight, slopeMoment float64
}

// advance moves the belief a distance h further from its data, over which the
// slope wanders with variance q per unit of distance. b.weight is positive.
func (b *belief) advance(h, q float64) {
	wander, reach := q*h, b.lag+h/2
	kept := 1 / (1 + b.slopeWeight*wander)
	b.weight /= 1 + b.weight*wander*(h*h/12+reach*reach*kept)
	b.lag = h/2 + reach*kept
	b.mean += wander * reach * kept * b.slopeMoment
	b.slopeWeight *= kept
	b.slopeMoment *= kept
}

// observe adds the cost weight·(f − lag·g − mean)². It or b has weight.
func (b *belief) observe(weight, lag, mean float64) {
	total := b.weight + weight
	inverse := 1 / total
	old, fresh := b.weight*inverse, weight*inverse
	tension, apart := b.weight*fresh, b.lag-lag
	b.slopeWeight += tension * apart * apart
	b.slopeMoment += tension * apart * (mean - b.mean)
	b.weight, b.lag, b.mean = total, old*b.lag+fresh*lag, old*b.mean+fresh*mean
}

// meet adds the cost of a belief that came the other way, for which x is reversed.
func (b *belief) meet(c *belief) {
	b.observe(c.weight, -c.lag, c.mean)
	b.slopeWeight += c.slopeWeight
	b.slopeMoment -= c.slopeMoment
}

// best returns the value and slope of least cost. A slope that nothing bears on is 0.
func (b *belief) best() (value, slope float64) {
	if b.slopeWeight > 0 {
		slope = b.slopeMoment / b.slopeWeight
	}
	return b.mean + b.lag*slope, slope
}

// knot is the data at one x, in the units of a Problem.
type knot struct {
	gap          float64 // to the next knot
	weight, mean float64
}

// smooth sets p.others to what all the other knots say about each.
func (p *Problem) smooth(ctx context.Context, q float64) {
	var left, right belief
	for i, k := range p.knots {
		if i%knotsPerPoll == 0 && ctx.Err() != nil {
			return
		}
		p.others[i] = left
		left.observe(k.weight, 0, k.mean)
		left.advance(k.gap, q)
	}
	for i := len(p.knots) - 1; i > 0; i-- {
		if i%knotsPerPoll == 0 && ctx.Err() != nil {
			return
		}
		right.observe(p.knots[i].weight, 0, p.knots[i].mean)
		right.advance(p.knots[i-1].gap, q)
		p.others[i-1].meet(&right)
	}
}

// residual returns the knot's mean less the fitted value, and 1 less its leverage.
// Both come from the prediction without the knot, so neither cancels as λ tends to 0.
func (k knot) residual(others *belief) (residual, freedom float64) {
	if others.slopeWeight == 0 {
		return 0, 0
	}
	predicted, _ := others.best()
	variance := 1/others.weight + others.lag*others.lag/others.slopeWeight
	freedom = 1 / (1 + k.weight*variance)
	return (k.mean - predicted) * freedom, freedom
}
