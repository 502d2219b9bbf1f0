package pipeline

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// mergeCopies gives the first of each set of identical training rows their whole weight and their mean
// target. A ridge fit stays the same, and leave-one-out can no longer predict a row from its own copy.
func (p *Problem) mergeCopies(ctx context.Context, s *stage, x points.Set) error {
	all, merged := p.weightsOf(s.train), slices.Clone(p.weightsOf(nil))
	rows := weighted(all)
	trained, err := job.Copy(ctx, x, rows)
	if err != nil {
		return err
	}
	twin, count, err := points.Twins(ctx, trained)
	if err != nil || count == len(rows) {
		return err
	}
	given, total := s.targets, floats.Sum(all)
	s.targets = slices.Clone(s.targets)
	for t, z := range s.furtherTargets {
		s.furtherTargets[t] = slices.Clone(z)
	}
	targets := s.allTargets()
	var firsts []int // of each twin, which are numbered as they occur
	for k, i := range rows {
		if twin[k] == len(firsts) {
			firsts = append(firsts, i)
			continue
		}
		first := firsts[twin[k]]
		merged[first], merged[i] = merged[first]+all[i], 0
		for _, z := range targets {
			z[first] += (z[i] - z[first]) * all[i] / merged[first]
		}
	}
	for k, i := range rows {
		away := given[i] - s.targets[firsts[twin[k]]]
		s.scatter += all[i] / total * away * away
	}
	s.x = dataset.WithWeights(x, merged)
	return nil
}

// weighted returns the rows whose weight is not zero.
func weighted(weights []float64) []int {
	return slices.DeleteFunc(points.Range(0, len(weights)), func(i int) bool { return weights[i] == 0 })
}

// lambdas returns the values that leave-one-out chooses from. They follow the trace Σ wᵢ·k(xᵢ, xᵢ),
// which bounds the eigenvalues that λ is added to, and which a sample of the training rows shows.
func (p *Problem) lambdas(ctx context.Context, s *stage, k kernels.Kernel) ([]float64, error) {
	// Four to a decade. Below the least, rounding would cost each value a factorisation of its own.
	const sampled, least, most, count = 32, 1e-8, 1e2, 41
	weights, o := p.weightsOf(s.train), p.recipe.Options
	rows := weighted(weights)
	var sample []int
	for run := range slices.Chunk(rows, len(rows)/sampled+1) {
		sample = append(sample, run[0])
	}
	valid, err := points.From(s.x)
	if err != nil || sample == nil {
		return nil, err // the fit says what is wrong with no rows
	}
	gram, err := accel.Gram(ctx, k, points.Subset(valid.Set, sample), accel.Options{Backend: o.Backend, Threads: o.Threads})
	if err != nil {
		return nil, err
	}
	trace := 0.0
	for j, i := range sample {
		trace += weights[i] * math.Abs(gram.At(j, j)) * float64(len(rows)) / float64(len(sample))
	}
	if trace = math.Pow(10, math.Round(math.Log10(trace))); !(trace > 0) {
		trace = 1
	}
	return solvers.LogSpace(least*trace, most*trace, count), nil
}

// chooseLambda returns the λ that a fold's training rows choose.
func (p *Problem) chooseLambda(ctx context.Context, fold solvers.Fold) (float64, error) {
	s, err := p.prepare(ctx, fold.Train)
	if err != nil {
		return 0, err
	}
	m, err := s.fit(ctx)
	if failed(err) {
		return 0, err
	}
	return lambdaOf(m), nil
}

// lambdaOf returns the λ of a KRR's or a spline's model.
func lambdaOf(m solvers.Model) float64 { return m.(interface{ Lambda() float64 }).Lambda() }
