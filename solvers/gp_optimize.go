package solvers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers/internal/gp"
	"github.com/mercer-go/mercer/solvers/internal/hyper"
	"github.com/mercer-go/mercer/solvers/internal/nystrom"
)

// The numbers of points that a search works on.
const (
	// Up to mostExplored points are explored whole. Of more, a sample is explored, and then samples that grow by this factor are climbed.
	mostExplored, exploredSample, sampleGrowth = 700, 512, 3
	// approxSample is where Approx stops. Hyperparameters from many more points would suit more centres than it has.
	approxSample = 1400
)

// conditionAtOptimum fits with the hyperparameters of the greatest likelihood.
func (s GP) conditionAtOptimum(ctx context.Context, at site, data gp.Observations) (*GPModel, error) {
	started := time.Now()
	meanSquare, err := data.MeanSquare()
	if err != nil {
		return nil, err
	}
	box, err := s.box(ctx, data, hyper.Settings{OwnNoise: data.OwnNoise != nil}, meanSquare)
	if err != nil {
		return nil, err
	}
	s.Kernel, _ = box.At(box.Start)
	data.Store = nil // which is for the last pass alone
	searched := data
	if box.FitsNoise() && data.OwnNoise == nil {
		if searched, err = data.WithoutCopies(ctx); err != nil {
			return nil, err
		}
	}
	data.Store = at.store
	if s.Method == Approx { // a budget that is too small should show before the search
		if _, err := s.startRegression(ctx, data); err != nil {
			return nil, err
		}
	}
	best, last, err := s.search(ctx, hyper.Search{Box: box, Brief: s.Method == Approx, Store: at.store}, searched, func(s GP, sample gp.Observations, evaluations int) (hyper.Evidence, *job.Job, error) {
		e, err := s.evidence(ctx, sample, evaluations)
		return e, e.Job, err
	})
	if err != nil {
		return nil, explain(err, "noise")
	}
	nothing, nothingErr := gp.NoiseOnly(last)
	constant, constantErr := data.Constant()
	if err := cmp.Or(nothingErr, constantErr); err != nil {
		return nil, err
	}
	s.Kernel, s.Noise = best.Kernel, best.Noise
	m, err := finishAt(ctx, at, &s.Options, func(ctx context.Context) (*GPModel, error) { return s.condition(ctx, at, data, box) }) // without searching again
	if m == nil {
		return nil, err
	}
	if s.Method == Approx {
		m.approximation.Subset = last.Len()
	}
	if copies := data.Total() - searched.Total(); copies > 0 {
		m.report.Reason = clauses(m.report.Reason, fmt.Sprintf("the search left out %d copies of other rows, which would have proved that there is no noise", copies))
	}
	if err = errors.Join(err, m.report.setOptimum(best, nothing, started)); constant {
		m.report.Warning = "the kernel explains nothing, since the target is the same at every point"
	}
	return m, err
}

// box completes some settings with s's own, and returns their box. scale is the variance that the kernel is likely to have.
func (s GP) box(ctx context.Context, data gp.Observations, settings hyper.Settings, scale float64) (_ *hyper.Box, err error) {
	const mostRestarts = 10_000
	if s.Restarts < 0 || s.Restarts > mostRestarts {
		return nil, badSetting("restarts", "the number of restarts is %d: it must be from 0 to %d", s.Restarts, mostRestarts)
	}
	settings.Kernel, settings.Noise, settings.Fixed, settings.Bounds = s.Kernel, s.Noise, s.Fixed, s.Bounds
	if settings.Priors, err = densities(s.Priors); err != nil {
		return nil, err
	}
	return hyper.New(ctx, data.Ranks, settings, data.X, scale)
}

// samples returns the sizes of the samples on which a search finds an exact likelihood, ascending.
func (s GP) samples(n int) []int {
	if s.Method == Approx {
		n = min(n, approxSample)
	}
	first := n
	if n > mostExplored {
		first = exploredSample
	}
	switch {
	case s.Method == Nystrom && s.Local:
		return nil
	case s.Method == Nystrom:
		return []int{first}
	case s.Local || first == n:
		return []int{n}
	}
	sizes := []int{n}
	for size := n / sampleGrowth; size > 2*first; size /= sampleGrowth {
		sizes = append(sizes, size)
	}
	sizes = append(sizes, first)
	slices.Reverse(sizes)
	return sizes
}

// search completes a search with s's settings, and runs it on the evidence that start returns for each sample. It also returns the last of those.
func (s GP) search(ctx context.Context, search hyper.Search, data gp.Observations,
	start func(s GP, sample gp.Observations, evaluations int) (hyper.Evidence, *job.Job, error)) (best hyper.Optimum, last gp.Observations, err error) {
	search.Local, search.Restarts, search.Rough, search.Random = s.Local, s.Restarts, s.Method == Approx, s.Options.random()
	search.Ranks, search.Store = data.Ranks, search.Store.Sub(string(cmp.Or(s.Method, Auto))) // since Approx may follow an exact search that ran out of memory
	search.Progress = func(p hyper.Progress) { s.Options.tell(Progress{Stage: "optimize", Done: p.Evaluations, Left: p.Left}) }
	stageOf := func(s GP, sample gp.Observations) (hyper.Stage, error) {
		evidence, j, err := start(s, sample, search.Box.Climbing()*(1+s.Restarts))
		if err != nil {
			return hyper.Stage{}, err
		}
		// Evaluations run side by side as far as the budget holds their matrices, and never on a device.
		atOnce := int(min(j.Budget()/(j.Budget()-j.Spare()), float64(j.Team.Size())))
		if _, onDevice := j.Backend.(compute.Device); onDevice || sample.Total() > mostExplored {
			atOnce = 1
		}
		const overhead = 1000 // operations for each kernel value, at the rate of a small factorisation
		n, m := float64(sample.Total()), float64(j.Data.N)
		return hyper.Stage{Evidence: evidence, X: sample.X, Y: sample.Y.Row(0), Flops: n * m * (m + overhead), Team: j.Team.AtMost(atOnce), Shared: sample.Ranks != nil}, nil
	}
	var stage hyper.Stage
	exact := s
	if s.Method.inducing() {
		exact.Method = Auto
	}
	sample := func(size int) error {
		return data.Ranks.Run(ctx, func(ctx context.Context) (err error) { // so that all shrink it if one has no room
			if last, err = data.Gather(ctx, nystrom.Draw(data.Total(), size, nil, search.Random)); err == nil {
				stage, err = stageOf(exact, last)
			}
			return err
		})
	}
	for _, size := range s.samples(data.Total()) {
		// Where only inducing points were budgeted for, a sample shrinks to fit.
		for err = sample(size); errors.Is(err, ErrMemory) && s.Method.inducing() && size > 1; err = sample(size) {
			size = size * 3 / 4
		}
		if err != nil {
			return best, last, err
		}
		search.Stages = append(search.Stages, stage)
	}
	if s.Method == Nystrom {
		if stage, err = stageOf(s, data); err != nil {
			return best, last, err
		}
		search.Stages, last = append(search.Stages, stage), data
	}
	best, err = search.Maximize(ctx)
	return best, last, err
}

// setOptimum adds a search to the report of the fit that followed it, and returns the error that goes
// with it, if any. nothing is the log likelihood of a model without a kernel.
func (r *Report) setOptimum(best hyper.Optimum, nothing float64, started time.Time) error {
	// Even on noise, each hyperparameter gains about ½, and the choice among peaks a little more.
	if chance := 2 + float64(len(kernels.Params(best.Kernel)))/2; best.Value < nothing+chance {
		r.Warning = clauses(r.Warning, "the kernel explains nothing, since the targets are about as likely to be noise alone: try other features, another kernel or more points")
	}
	r.Warning = clauses(append([]string{r.Warning}, best.Faults...)...)
	r.Iterations, r.Time = best.Iterations, time.Since(started)
	if best.Converged {
		return nil
	}
	r.Converged = false
	return fmt.Errorf("%w: the likelihood was still rising after %d iterations: fit again from this model's hyperparameters", ErrNotConverged, best.Iterations)
}
