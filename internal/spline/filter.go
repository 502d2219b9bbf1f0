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

// belief is what some of the data say about the value f and slope g at a knot,
// as the cost
//
//	weight·(f − lag·g − mean)² + slopeWeight·g² − 2·slopeMoment·g.
//
// The zero belief knows nothing.
type belief struct {
	weight, lag, mean        float64
	slopeWeight, slopeMoment float64
}

// advance returns the belief at a distance h further from its data, where the
// slope has wandered with variance q per unit of distance. b.weight is positive.
func (b belief) advance(h, q float64) belief {
	wander, reach := q*h, b.lag+h/2
	kept := 1 / (1 + b.slopeWeight*wander)
	return belief{
		weight:      b.weight / (1 + b.weight*wander*(h*h/12+reach*reach*kept)),
		lag:         h/2 + reach*kept,
		mean:        b.mean + wander*reach*kept*b.slopeMoment,
		slopeWeight: kept * b.slopeWeight,
		slopeMoment: kept * b.slopeMoment,
	}
}

// join returns the sum of two costs, of which at least one has weight.
func (b belief) join(c belief) belief {
	total := b.weight + c.weight
	inverse := 1 / total
	ofB, ofC := b.weight*inverse, c.weight*inverse
	tension, apart := b.weight*ofC, b.lag-c.lag
	return belief{
		weight:      total,
		lag:         ofB*b.lag + ofC*c.lag,
		mean:        ofB*b.mean + ofC*c.mean,
		slopeWeight: b.slopeWeight + c.slopeWeight + tension*apart*apart,
		slopeMoment: b.slopeMoment + c.slopeMoment + tension*apart*(c.mean-b.mean),
	}
}

// mirrored returns the belief with the direction of x reversed.
func (b belief) mirrored() belief {
	b.lag, b.slopeMoment = -b.lag, -b.slopeMoment
	return b
}

// best returns the value and slope of least cost. A slope that nothing bears on is 0.
func (b belief) best() (value, slope float64) {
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

func (k knot) belief() belief { return belief{weight: k.weight, mean: k.mean} }

// sweep calls visit for each knot, from the last, with what all the other knots say about it.
func (p *Problem) sweep(q float64, visit func(i int, others belief)) {
	if len(p.knots) == 1 {
		visit(0, belief{})
		return
	}
	var left, right belief
	for i, k := range p.knots {
		p.fromLeft[i] = left
		left = left.join(k.belief()).advance(k.gap, q)
	}
	for i := len(p.knots) - 1; i > 0; i-- {
		visit(i, p.fromLeft[i].join(right.mirrored()))
		right = right.join(p.knots[i].belief()).advance(p.knots[i-1].gap, q)
	}
	visit(0, right.mirrored())
}

// residual returns the knot's mean less the fitted value, and 1 less its leverage.
// Both come from the prediction without the knot, so neither cancels as λ tends to 0.
func (k knot) residual(others belief) (residual, freedom float64) {
	if others.slopeWeight == 0 {
		return 0, 0
	}
	predicted, _ := others.best()
	variance := 1/others.weight + others.lag*others.lag/others.slopeWeight
	freedom = 1 / (1 + k.weight*variance)
	return (k.mean - predicted) * freedom, freedom
}
