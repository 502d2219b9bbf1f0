package solvers

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/solvers/internal/gp"
	"github.com/mercer-go/mercer/solvers/internal/nystrom"
	"github.com/mercer-go/mercer/solvers/internal/ridge"
)

// posteriorCache builds a posterior once.
type posteriorCache struct {
	lock      lock
	posterior *gp.Posterior
	onCPU     *gp.Posterior // for calls at which the first, being on a GPU, has failed
}

func newPosteriorCache() *posteriorCache { return &posteriorCache{lock: newLock()} }

// posterior returns the fit's, or rebuilds it for a model that was loaded or moved.
func (m *GPModel) posterior(ctx context.Context) (*gp.Posterior, error) {
	if err := m.cache.lock.acquire(ctx); err != nil {
		return nil, err
	}
	defer m.cache.lock.release()
	slot := &m.cache.posterior
	if *slot != nil && m.options.gpuFailure != "" {
		if _, onGPU := (*slot).Backend.(compute.Device); onGPU {
			slot = &m.cache.onCPU
		}
	}
	if *slot != nil {
		return *slot, nil
	}
	build := m.rebuildExact
	if m.method.inducing() {
		build = m.rebuildInducing
	}
	p, err := build(ctx)
	if err == nil {
		*slot = p
	}
	return p, err
}

// finishOn is [finish] for work that uses the posterior of the model that it is given.
func finishOn[T any](m *GPModel, work func(*GPModel) (T, error)) (T, error) {
	o := m.options
	return finish(&o, func() (T, error) {
		if o.gpuFailure == m.options.gpuFailure {
			return work(m)
		}
		onCPU := *m
		onCPU.expansion = m.with(o)
		return work(&onCPU)
	})
}

// withPosterior returns the result of work on m's posterior.
func withPosterior[T any](ctx context.Context, m *GPModel, work func(*gp.Posterior) (T, error)) (T, error) {
	result, err := finishOn(m, func(m *GPModel) (none T, err error) {
		p, err := m.posterior(ctx)
		if err != nil {
			return none, err
		}
		return work(p)
	})
	return result, explain(err, "noise")
}

func (m *GPModel) rebuildExact(ctx context.Context) (_ *gp.Posterior, err error) {
	s := m.settings()
	system, err := s.system(ctx, m.observations(), CG, 1)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			system.Free()
		}
	}()
	if !s.keepsFactor(system.Job) {
		floats.AddConst(m.report.Jitter, system.Shift)
		return gp.NewExact(ctx, system, nil)
	}
	jitters, err := system.Jitters(ctx, system.Precision)
	if err != nil {
		return nil, err
	}
	// The first jitter to try is the fit's own. Another backend may need more.
	larger := slices.DeleteFunc(jitters, func(v float64) bool { return v <= m.report.Jitter })
	factor, err := system.Factor(ctx, system.Precision, slices.Insert(larger, 0, m.report.Jitter)...)
	if err != nil {
		return nil, err
	}
	return gp.NewExact(ctx, system, factor)
}

func (m *GPModel) rebuildInducing(ctx context.Context) (*gp.Posterior, error) {
	j, err := m.options.request().StartOn(ctx, m.kernel, m.x, func(d job.Data) job.Task { return nystrom.Task(d, nystrom.ConditionMatrices, 0, 0) })
	if err != nil {
		return nil, err
	}
	basis, err := nystrom.NewBasis(ctx, nil, j, func(float64) []float64 { return []float64{m.report.Jitter} })
	if err != nil {
		return nil, err
	}
	l, err := j.Backend.Upload(m.weightFactor, compute.Float64)
	if err != nil {
		basis.Free()
		return nil, err
	}
	return gp.NewInducing(j, basis, &ridge.Factor{Backend: j.Backend, L: l}), nil
}
