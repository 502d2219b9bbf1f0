package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/memory"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers"
)

// Fit trains on all the rows. A fit that stops short of its tolerance returns
// its model with an error that wraps [solvers.ErrNotConverged].
func (p *Problem) Fit(ctx context.Context) (*Model, error) {
	return resumable(ctx, p, "fit", nil, p.fit)
}

func (p *Problem) fit(ctx context.Context) (*Model, error) {
	threshold, unconverged := p.fitThreshold(ctx)
	if failed(unconverged) {
		return nil, unconverged
	}
	s, err := p.prepare(ctx, nil)
	if err != nil {
		return nil, err
	}
	fitted, err := s.fit(ctx)
	if err = p.explain(err); failed(err) {
		return nil, err
	}
	return p.model(s, fitted, threshold), cmp.Or(err, unconverged)
}

// explain adds to a solver's error what the solver does not know: why ν is small, and the names of the classes that it calls by their codes.
func (p *Problem) explain(err error) error {
	if failed(err) && p.recipe.Nu == 0 && p.defaultNu() < usualNu {
		err = fmt.Errorf("%w; the classes are so unequal that ν can be at most %.3g: even them out (--class-weight balanced), or use svc", err, p.maxNu())
	}
	if errors.Is(err, solvers.ErrClass) && p.recipe.Nu > p.maxNu() {
		err = badSetting("nu", "%w (--nu)", err)
	}
	if _, own := p.classes.codes(); own || !errors.Is(err, solvers.ErrClass) {
		return err
	}
	return fmt.Errorf("%w (the classes count from 0: %s)", err, listed(p.classes.words))
}

// failed reports whether err is one that comes without a usable result.
func failed(err error) bool { return err != nil && !errors.Is(err, solvers.ErrNotConverged) }

// stage is a problem made ready for its solver, by what some of its rows teach.
type stage struct {
	train          []int // those rows; nil for all
	encoder        *encoder
	x              dataset.Points // every row, with its weight
	scored         dataset.Points // the same, but where x has copies merged
	scatter        float64        // the mean squared distance of the training targets from their copies' mean
	targets        []float64      // under the encoder's transform
	furtherTargets [][]float64    // likewise, those after the first of several
	labels         []int
	// spread is the size of the targets, which defaults follow, or else 1.
	spread float64

	solver   any                                          // of package solvers
	fit      func(context.Context) (solvers.Model, error) // to the rows in train
	settings map[string]float64                           // the solver's numbers, by their flags
}

// rows returns how many of this rank's rows train.
func (s *stage) rows() int { return cmp.Or(len(s.train), points.Len(s.x)) }

// trained returns the points of those rows.
func (s *stage) trained(ctx context.Context) (points.Annotated, error) {
	all, err := points.From(s.x)
	if err != nil || s.train == nil {
		return all, err
	}
	return job.Copy(ctx, all, s.train)
}

// prepare learns from the given rows, or from all for nil.
func (p *Problem) prepare(ctx context.Context, train []int) (*stage, error) {
	e, x, err := p.encode(ctx, train)
	if err != nil {
		return nil, err
	}
	s := &stage{train: train, encoder: e, x: x, targets: p.targets, labels: p.labels, spread: 1}
	if p.weights != nil {
		s.x = dataset.WithWeights(x, p.weights)
	}
	if p.share.Group != nil {
		s.x = dataset.Share(s.x)
	}
	if p.noise != nil {
		s.x, e.meanNoise = dataset.WithNoise(s.x, p.noise), new(0.0)
		*e.meanNoise, _, err = moments(p.share.Group, p.noise, p.weightsOf(train))
	}
	if p.targets != nil && err == nil {
		err = p.transformTargets(s)
	}
	if err != nil {
		return nil, err
	}
	if s.scored = s.x; p.recipe.AutoLambda && p.recipe.Solver == KRR {
		if err := p.mergeCopies(ctx, s, x); err != nil {
			return nil, err
		}
	}
	if err = p.configure(ctx, s); len(s.furtherTargets) > 0 {
		s.fit = s.fitSeveral
	}
	return s, cmp.Or(err, ctx.Err())
}

// centres reports whether the targets lose their mean. The other solvers have an intercept of their own.
func (p *Problem) centres() bool {
	return !p.textbook && (p.recipe.Solver == KRR || p.recipe.Solver == GP)
}

// encode returns the encoder that the given rows teach, and every row under it.
func (p *Problem) encode(ctx context.Context, train []int) (*encoder, points.Set, error) {
	weights := p.weightsOf(train)
	features, err := learnFeatures(ctx, p.share.Group, p.layout, p.in, weights)
	if err != nil {
		return nil, nil, err
	}
	e := &encoder{features: features}
	x, err := e.expand(ctx, p.in, nil)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, nil, err
	}
	if _, vectors := x.(points.Vectors); !vectors {
		return e, x, nil
	}
	n, width := x.Dims()
	size := 8 * float64(n) * float64(width)
	if p.recipe.Scale == None {
		return e, x, nil
	}
	if err := memory.Require(size); err != nil {
		return nil, nil, fmt.Errorf("a scaled copy of the %d rows %w: use fewer rows, or leave them as they are (--scale none)", n, err)
	}
	if x != points.Set(p.in.numbers) { // an unscaled copy is about to be dropped
		defer memory.Release(int64(size))
	}
	kept, err := p.keptUnits(e, width)
	if err != nil {
		return nil, nil, err
	}
	if err := e.learnScaling(ctx, p.share.Group, x, weights, p.recipe.Scale, kept); err != nil {
		return nil, nil, err
	}
	x, err = e.scale(ctx, x)
	return e, x, cmp.Or(err, ctx.Err())
}

// unscaled returns the points for some inputs, with the categories and fills of all the rows.
func (p *Problem) unscaled(ctx context.Context, in inputs) (points.Set, error) {
	return (&encoder{features: p.features}).expand(ctx, in, nil)
}

// weightsOf returns a weight for every row, which is 0 outside train unless that is nil.
func (p *Problem) weightsOf(train []int) []float64 {
	all := p.weights
	if all == nil {
		all = slices.Repeat([]float64{1}, len(p.rows))
	}
	if train == nil {
		return all
	}
	weights := make([]float64, len(all))
	for _, i := range train {
		weights[i] = all[i]
	}
	return weights
}

func (p *Problem) model(s *stage, fitted solvers.Model, threshold *solvers.Threshold) *Model {
	m := &Model{
		solver: p.recipe.Solver, scale: p.recipe.Scale, settings: s.settings, rows: cmp.Or(len(s.train), p.share.Len), threshold: threshold,
		layout: p.layout, encoder: s.encoder, classes: p.classes, fitted: fitted, sources: p.sources,
	}
	if krr, ok := fitted.(*solvers.KRRModel); ok && len(krr.LeaveOneOutErrors()) > 0 && len(s.furtherTargets) == 0 {
		m.leaveOneOutRMSE = math.Sqrt(slices.Min(krr.LeaveOneOutErrors()) + s.scatter)
	}
	return m.indexed()
}

// exported returns x in a form that callers can use: dense vectors as a gonum matrix.
func exported(x points.Set) dataset.Points {
	if _, ok := x.(*points.Dense); ok {
		if m, err := dataset.Dense(x); err == nil {
			return m
		}
	}
	return x
}
