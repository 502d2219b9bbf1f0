package hyper

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/mercer-go/mercer/internal/checkpoint"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/parallel"
	"github.com/mercer-go/mercer/internal/param"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers/internal/lbfgs"
)

// Evidence is the marginal likelihood of some data, as a function of the hyperparameters. It is safe for concurrent use.
type Evidence interface {
	Score(ctx context.Context, k kernels.Kernel, noise float64) (Score, error)
	// Path returns a function for one climb, which may carry work over from one point to the next.
	Path() Gradient
}

// Gradient returns a log likelihood, with its derivatives by the kernel's parameters and last by the noise.
type Gradient func(ctx context.Context, k kernels.Kernel, noise float64) (value float64, gradient []float64, err error)

// Stage is the evidence of some of the data.
type Stage struct {
	Evidence Evidence
	X        points.Set
	Y        []float64     // a target for each point, in which to look for periods
	Flops    float64       // of one gradient, roughly
	Team     parallel.Team // for evaluations side by side
	// Shared, which only the last stage may be, says that X and Y are one rank's part, and that evaluations are collective.
	Shared bool

	survey survey
}

// Search looks for the greatest evidence in a box.
//
// The evidence has several peaks, and plateaus where everything is noise or a term has no effect. So the search
// scores many starts that suit the data, and races the best of them by L-BFGS. It then moves one variable at a time
// from the winner, and races again. All that is done on the first stage, which is small. Each later stage has more
// of the data, and climbs on from the peaks of the one before.
type Search struct {
	Box    *Box
	Stages []Stage
	// Local has it climb from the box's start, without looking elsewhere.
	Local bool
	// Restarts is the number of further climbs on the last stage, from random starts.
	Restarts int
	// Brief has it spend no more effort on many variables than on five. Rough has it stop near the peak, for data that is only a sample.
	Brief, Rough bool
	Random       *rand.Rand
	Progress     func(Progress)
	// Ranks all make the search at once, and get the same result. Only rank 0 reports progress.
	Ranks *cluster.Group
	// Store, if not nil, keeps the evaluations, and the search does not repeat those that it finds there.
	Store *checkpoint.Store
}

// Optimum is where a search ended.
type Optimum struct {
	Kernel     kernels.Kernel
	Noise      float64
	Value      float64 // the log likelihood of the last stage, without the priors
	Iterations int     // of all the climbs
	Converged  bool
	// Faults say which hyperparameters ended at a bound, and which terms have no effect.
	Faults []string
}

// LargestVariance returns the largest of the kernel's scales and constants, or 0.
func (o Optimum) LargestVariance() (largest float64) {
	for _, p := range kernels.Describe(o.Kernel) {
		if p.Kind == param.Variance {
			largest = max(largest, p.Value)
		}
	}
	return largest
}

// The effort of a search, for each variable up to the eighth. On the real series and small tables of
// bench/optimum, fewer runners or moves miss the highest peak more often, and more draws hardly help.
const (
	drawsEach, runnersEach, movesEach = 8, 1.5, 1.3
	mostVariables                     = 8
	moveRounds                        = 2
)

const (
	mostIterations = 1000
	// A runner rests once two iterations gain less than this, or this in a rough search.
	raceGain, roughGain = 0.05, 0.5
	// The last climb ends at this gain or, on so many points that an iteration is dear, at one that no test could tell from none.
	lastGain, manyPoints, manyPointsGain = 1e-5, 1000, 2e-3
)

// searcher is a search under way.
type searcher struct {
	Search
	clock
	stage  Stage
	climbs []*lbfgs.Descent // all that were started
}

// Maximize runs the search.
func (s Search) Maximize(ctx context.Context) (found Optimum, err error) {
	s.Stages = slices.Clone(s.Stages)
	for i, stage := range s.Stages {
		var ranks *cluster.Group
		if stage.Shared {
			ranks = s.Ranks
		}
		if s.Stages[i].survey, err = s.Box.survey(ranks, stage, i == 0); err != nil {
			return found, err
		}
	}
	last := &s.Stages[len(s.Stages)-1]
	shared := sharedEvidence{last.Evidence, s.Ranks}
	if s.Ranks.Rank() > 0 {
		return shared.serve(ctx, s.Box.kernel)
	}
	if last.Shared {
		last.Evidence, last.Team = shared, last.Team.AtMost(1)
	}
	if found, err = s.resume(ctx); err != nil {
		return found, err
	}
	return found, shared.finish(found)
}

// resume runs the search through the store's journal, if there is a store.
func (s Search) resume(ctx context.Context) (Optimum, error) {
	if s.Store == nil {
		return s.find(ctx)
	}
	journal, err := openJournal(s.Store, s.Stages)
	if err != nil {
		return Optimum{}, err
	}
	for i, stage := range s.Stages {
		s.Stages[i].Evidence = journaled{stage.Evidence, journal, i}
	}
	found, err := s.find(ctx)
	if err != nil {
		return found, err
	}
	return found, journal.save()
}

func (s Search) find(ctx context.Context) (Optimum, error) {
	r := &searcher{Search: s, stage: s.Stages[0]}
	r.plan(s)
	sampler := sampler{s.Box, r.stage.survey, s.Random}
	peaks, err := r.explore(ctx, sampler)
	for i := 1; i < len(s.Stages) && err == nil; i++ {
		peaks, err = r.advance(ctx, s.Stages[i], peaks)
	}
	if err != nil {
		return Optimum{}, err
	}
	restarted, err := r.begin(ctx, sampler.draw(s.Restarts))
	if err != nil {
		return Optimum{}, err
	}
	finalists, enough := append(peaks[:min(len(peaks), 1)], restarted...), lastGain
	if s.Rough {
		enough = roughGain
	} else if r.stage.survey.count > manyPoints {
		enough = manyPointsGain
	}
	if err := r.run(ctx, finalists, mostIterations, enough); err != nil {
		return Optimum{}, err
	}
	if len(finalists) == 0 {
		return Optimum{}, r.failure(ctx)
	}
	best := finalists[0]
	found := Optimum{Value: -best.Value() - s.Box.logPrior(nil, best.X()), Converged: best.Converged || best.Pace < enough}
	found.Kernel, found.Noise = s.Box.At(best.X())
	for _, c := range r.climbs {
		found.Iterations += c.Iterations
	}
	found.Faults, err = r.faults(ctx, best.X(), found.Value)
	return found, err
}

// failure returns why the box's start is of no use, for a search in which no point was.
func (r *searcher) failure(ctx context.Context) (err error) {
	if k, noise := r.Box.At(r.Box.Start); k != nil {
		_, err = r.stage.Evidence.Score(ctx, k, noise)
	}
	return cmp.Or(err, compute.ErrOverflow)
}

// explore returns climbs to the peaks of the first stage, best first.
func (r *searcher) explore(ctx context.Context, sampler sampler) ([]*lbfgs.Descent, error) {
	if r.Local || len(r.Box.free) == 0 {
		return r.race(ctx, []start{{point: r.Box.Start}}, nil)
	}
	effort := float64(min(len(r.Box.free), mostVariables))
	if r.Brief {
		effort = min(effort, 5)
	}
	drawn, err := r.rank(ctx, append(sampler.draw(int(drawsEach*effort)), start{point: r.Box.Start}))
	if err != nil {
		return nil, err
	}
	wiggly, err := r.rank(ctx, []start{sampler.wiggly(r.Box.Start)})
	if err != nil {
		return nil, err
	}
	peaks, err := r.race(ctx, append(r.Box.diverse(drawn, max(int(runnersEach*(effort-1)), 2)), wiggly...), nil)
	for round := 0; round < moveRounds && len(peaks) > 0 && err == nil; round++ {
		before := peaks[0].Value()
		var moved []start
		if moved, err = r.rank(ctx, sampler.moves(peaks[0].X(), int(2*effort))); err != nil {
			break
		}
		if peaks, err = r.race(ctx, r.Box.diverse(moved, int(movesEach*(effort-2))), peaks); before-peaks[0].Value() < roughGain/5 {
			break
		}
	}
	return peaks, err
}

// advance moves on to a stage with more data. That can change which peak is highest,
// or show finer detail, so it scores some rivals of the best peak so far.
func (r *searcher) advance(ctx context.Context, stage Stage, peaks []*lbfgs.Descent) ([]*lbfgs.Descent, error) {
	const rivals, runners = 4, 2
	var starts []start
	for _, c := range peaks {
		starts = append(starts, start{point: c.X(), from: c, growth: float64(stage.survey.count) / float64(r.stage.survey.count)})
	}
	starts = append(r.Box.diverse(starts, rivals), start{point: r.Box.Start})
	if !r.Local {
		starts = append(starts, sampler{r.Box, stage.survey, r.Random}.wiggly(starts[0].point))
	}
	r.stage = stage
	r.nextStage()
	starts, err := r.rank(ctx, starts)
	if err != nil {
		return nil, err
	}
	return r.race(ctx, r.Box.diverse(starts, runners), nil)
}

func sortClimbs(climbs []*lbfgs.Descent) {
	slices.SortStableFunc(climbs, func(a, b *lbfgs.Descent) int { return cmp.Compare(a.Value(), b.Value()) })
}
