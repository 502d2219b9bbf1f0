// Package calibrate turns decision values into probabilities.
package calibrate

import (
	"context"
	"math"
)

// Sigmoid is Platt's model P(positive | f) = 1/(1 + exp(A·f + B)).
type Sigmoid struct{ A, B float64 }

// At returns the probability of the positive class at decision value f.
func (s Sigmoid) At(f float64) float64 { return 1 / (1 + math.Exp(s.A*f+s.B)) }

// Sample is the decision value of a point that its machine was not trained on.
type Sample struct {
	Decision float64
	Positive bool
	Weight   float64 // positive
}

const (
	// flattest is A where the decision values say nothing of the class, or the
	// wrong thing. The probability is then near the prior, yet still rises with f.
	flattest = -1e-3

	maxNewtonSteps = 100
	minStepLength  = 1e-10
	// decrementTolerance is the predicted fall in the mean loss at which to stop.
	decrementTolerance = 1e-14
	// ridge keeps the Hessian invertible when all decision values are equal.
	ridge = 1e-12
)

// FitSigmoid maximises the likelihood of the samples subject to A < 0. As in
// Platt (1999), the targets are (n₊ + 1)/(n₊ + 2) and 1/(n₋ + 2) in place of 1
// and 0, so that separated classes give a finite slope.
// Once ctx ends, the result may be anything.
func FitSigmoid(ctx context.Context, samples []Sample) Sigmoid {
	l := newLikelihood(samples)
	if s := l.minimise(ctx, Sigmoid{}, true); s.A <= flattest {
		return s
	}
	return l.minimise(ctx, Sigmoid{A: flattest}, false)
}

type likelihood struct {
	samples            []Sample
	positive, negative float64 // the targets
	weight             float64 // of all samples
}

func newLikelihood(samples []Sample) likelihood {
	l := likelihood{samples: samples}
	positives := 0.0
	for _, sample := range samples {
		l.weight += sample.Weight
		if sample.Positive {
			positives++
		}
	}
	l.positive, l.negative = (positives+1)/(positives+2), 1/(float64(len(samples))-positives+2)
	return l
}

// quadratic is the mean cross-entropy at a sigmoid, with its derivatives by A and B.
type quadratic struct{ loss, a, b, aa, ab, bb float64 }

func (l likelihood) at(s Sigmoid) quadratic {
	q := quadratic{aa: ridge, bb: ridge}
	for _, sample := range l.samples {
		f, w, target := sample.Decision, sample.Weight/l.weight, l.negative
		if sample.Positive {
			target = l.positive
		}
		u := s.A*f + s.B
		e := math.Exp(-math.Abs(u))
		p := 1 / (1 + e)
		if u > 0 {
			p *= e
		}
		slope, curvature := w*(target-p), w*e/((1+e)*(1+e))
		q.loss += w * (target*u + max(-u, 0) + math.Log1p(e))
		q.a, q.b = q.a+slope*f, q.b+slope
		q.aa, q.ab, q.bb = q.aa+curvature*f*f, q.ab+curvature*f, q.bb+curvature
	}
	return q
}

// minimise runs Newton's method with backtracking from s, on B alone unless freeA.
func (l likelihood) minimise(ctx context.Context, s Sigmoid, freeA bool) Sigmoid {
	q := l.at(s)
	for range maxNewtonSteps {
		da, db := 0.0, -q.b/q.bb
		if freeA {
			det := q.aa*q.bb - q.ab*q.ab
			da, db = (q.ab*q.b-q.bb*q.a)/det, (q.ab*q.a-q.aa*q.b)/det
		}
		if !(-(q.a*da + q.b*db) > decrementTolerance) {
			break
		}
		for length := 1.0; ; length /= 2 {
			if length < minStepLength || ctx.Err() != nil {
				return s
			}
			trial := Sigmoid{s.A + length*da, s.B + length*db}
			if next := l.at(trial); next.loss < q.loss {
				s, q = trial, next
				break
			}
		}
	}
	return s
}
