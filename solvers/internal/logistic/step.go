package logistic

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
)

// advance takes one Newton step from a point with this gap. It renews the
// preconditioner once the iterations on the old one have cost as much as that does.
func (s *Solver) advance(ctx context.Context, gap float64) error {
	cost := s.Space.renewalCost()
	if s.lastStep >= costlyStep && float64(s.sinceRenewal) >= cost {
		if err := s.Space.renew(ctx, s.scratch[1], s.lambda); err != nil {
			return err
		}
		s.preconditioned, s.sinceRenewal = true, 0
	}
	limit := maxStepIterations
	if !s.preconditioned {
		limit = int(min(max(cost, costlyStep), maxStepIterations))
	}
	// A step is solved roughly while the model is poor, and no further than the tolerance needs.
	reduction := min(0.05, max(math.Sqrt(gap), 0.1*s.Tolerance/gap))
	before := s.iterations
	if err := s.findStep(ctx, reduction, min(limit, s.MaxIterations-before)); err != nil {
		return err
	}
	s.lastStep = s.iterations - before
	s.sinceRenewal += s.lastStep
	length, err := s.stepLength(ctx)
	s.at.add(1, length, s.step)
	return err
}

// findStep minimises the quadratic model by conjugate gradients, until its
// squared gradient has shrunk by the factor reduction, or for limit iterations.
func (s *Solver) findStep(ctx context.Context, reduction float64, limit int) error {
	g, z, d := s.gradient, s.trial, s.direction
	s.step.add(0, 0, s.at)
	var first, last float64
	for k := range limit {
		if err := s.descend(ctx); err != nil {
			return err
		}
		squared := s.inner(g, z) + floats.Dot(g.intercepts, g.intercepts)/s.interceptCurvature
		if k == 0 {
			first, last = squared, math.Inf(1)
		}
		if squared <= reduction*first {
			return nil
		}
		s.iterations++
		d.add(squared/last, -1, z)
		last = squared

		change, curved := s.total(d), s.scratch[1]
		s.loss.curve(curved, change)
		norm := s.inner(d, d)
		if s.indefinite(d, norm) {
			return ErrIndefinite
		}
		curvature, err := s.Ranks.Total(floats.Dot(curved.Data, change.Data))
		if curvature += s.lambda * norm; err != nil || !(curvature > 0) {
			return err
		}
		s.step.add(1, squared/curvature, d)
		if err := s.accumulate(ctx, squared/curvature, curved, d); err != nil {
			return err
		}
	}
	return nil
}

// descend sets the trial function to the preconditioned gradient.
func (s *Solver) descend(ctx context.Context) error {
	g, z := s.gradient, s.trial
	if !s.preconditioned {
		floats.ScaleTo(z.coef.Data, 1/s.lambda, g.coef.Data)
	} else if err := s.Space.precondition(ctx, z.coef, g.coef); err != nil {
		return err
	}
	floats.ScaleTo(z.intercepts, 1/s.interceptCurvature, g.intercepts)
	z.centre()
	if err := s.Space.values(ctx, z.values, z.coef); err != nil {
		return err
	}
	if s.Ranks.Rank() > 0 { // so that the sum counts them once
		clear(z.intercepts)
	}
	for t := range z.intercepts {
		z.intercepts[t] -= floats.Dot(s.shares.Data, z.values.Row(t))
	}
	return s.Ranks.Sum(z.intercepts)
}

// stepLength returns a multiple of the step at which the objective's slope has
// mostly gone. Slopes stay accurate where differences of the objective round to 0.
func (s *Solver) stepLength(ctx context.Context) (float64, error) {
	const (
		flattened = 0.1
		maxTrials = 40
	)
	along, squared := s.inner(s.step, s.at), s.inner(s.step, s.step)
	slope := func(length float64) (float64, error) {
		ofLoss, err := s.Ranks.Total(floats.Dot(s.loss.slope.Data, s.total(s.step).Data))
		return ofLoss + s.lambda*(along+length*squared), err
	}
	start, err := slope(0)
	if err != nil {
		return 0, err
	}
	short, long, length := 0.0, math.Inf(1), 1.0
	for trial := 0; start < 0 && trial < maxTrials; trial++ {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		s.trial.add(0, 1, s.at)
		s.trial.add(1, length, s.step)
		s.loss.expand(s.total(s.trial))
		switch now, err := slope(length); {
		case err != nil:
			return 0, err
		case math.Abs(now) <= -flattened*start:
			return length, nil
		case now < 0:
			short = length
		default:
			long = length
		}
		length = min(2*length, (short+long)/2)
	}
	return short, nil
}
