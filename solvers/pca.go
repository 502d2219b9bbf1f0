package solvers

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers/internal/eigen"
)

// PCA is kernel principal component analysis (Schölkopf, Smola and Müller 1998).
// It finds the directions in the kernel's feature space along which the points
// vary most, from the largest eigenvalues λ of the centred Gram matrix K̃. A weight
// from [dataset.WithWeights] counts a point that many times.
//
// The Gram matrix is stored if the memory budget allows. Otherwise each
// iteration evaluates it again, which gives the same answer.
type PCA struct {
	Kernel kernels.Kernel
	// Components is how many to find, 2 by default. The model has fewer if fewer
	// eigenvalues are positive: see [PCAModel.Dropped].
	Components int
	// Tolerance bounds ‖K̃v − λv‖/λ for each unit eigenvector v, as far as rounding
	// allows. By default it is 10⁻⁸, or 10⁻⁴ in float32.
	Tolerance float64
	Options   Options
}

// pcaAccuracy holds, by precision, the default tolerance, and the part of ‖K‖
// below which a residual or an eigenvalue may be rounding error.
var pcaAccuracy = [...]struct{ tolerance, noise float64 }{
	compute.Float64: {1e-8, 0x1p-45},
	compute.Float32: {1e-4, 0x1p-19},
}

// Fit finds the components of x.
func (s PCA) Fit(ctx context.Context, x dataset.Points) (*PCAModel, error) {
	return enter(ctx, s, &s.Options, undivided, examples{x: x}, func(ctx context.Context, _ site, data examples) (*PCAModel, error) {
		return finish(&s.Options, func() (*PCAModel, error) { return s.decompose(ctx, data.x) })
	})
}

func (s PCA) decompose(ctx context.Context, x dataset.Points) (*PCAModel, error) {
	if s.Components < 0 {
		return nil, fmt.Errorf("the number of components is %d: it must be positive, or 0 for 2", s.Components)
	}
	data, err := trainingSet(x, unsupervised)
	if err = cmp.Or(checkTolerance(s.Tolerance), err); err != nil {
		return nil, err
	}
	if data, err = job.Copy(ctx, data, weightedRows(data)); err != nil {
		return nil, err
	}
	if s.Kernel, err = lower.Resolve(ctx, s.Kernel, data.Set, data.Weights); err != nil {
		return nil, err
	}
	n, wanted := points.Len(data), cmp.Or(s.Components, 2)
	problem := eigen.Problem{N: n, Count: min(wanted, n), Random: s.Options.random()}

	j, err := s.Options.request().StartOn(ctx, s.Kernel, data.Set, func(d job.Data) job.Task { return s.task(d, problem) })
	if err != nil {
		return nil, err
	}
	r, err := j.Load(ctx)
	if err != nil {
		return nil, err
	}
	defer r.Points.Free()
	k, err := eigen.NewCentredGram(ctx, r, data.Weights, j.Chosen == 0)
	if err != nil {
		return nil, err
	}
	defer k.Free()

	accuracy := pcaAccuracy[j.Precision()]
	noise := func(norm float64) float64 { return accuracy.noise * max(norm, k.Norm) }
	problem.Backend, problem.Team, problem.Apply, problem.Progress = j.Backend, j.Team, k.Apply, s.Options.progress("lanczos")
	problem.Allowed = func(value, norm float64) float64 {
		return max(cmp.Or(s.Tolerance, accuracy.tolerance)*math.Abs(value), noise(norm))
	}
	found, err := eigen.Largest(ctx, problem)
	if err != nil {
		return nil, err
	}
	values := slices.DeleteFunc(found.Values, func(v float64) bool { return v <= noise(found.Norm) })
	if len(values) == 0 {
		return nil, fmt.Errorf("there are no components, since the kernel shows no variance among the points in %v: check that they differ, and centre and scale them or change the kernel", j.Precision())
	}

	coef, offset := k.Projections(values, found.Vectors)
	m := &PCAModel{
		fitted:      fitted{newReport(j, []string{"lanczos", "matrix-free lanczos"}[j.Chosen])},
		expansion:   newExpansion(j.Binding.Kernel(), data.Set, coef, offset, s.Options),
		eigenvalues: values, trace: max(k.Trace, floats.Sum(values)), dropped: wanted - len(values),
	}
	m.report.Iterations, m.report.Residual, m.report.Converged = found.Iterations, found.Residual, found.Converged
	m.report.Warning = diagnoseKernel(ctx, m.Kernel(), data, s.Options)
	if !found.Converged {
		return m, fmt.Errorf("%w: the residual is %.2g after %d iterations: raise the tolerance, or ask for fewer components", ErrNotConverged, found.Residual, found.Iterations)
	}
	return m, nil
}

// task states the needs of the Lanczos iteration: with K stored, and without.
func (s PCA) task(d job.Data, problem eigen.Problem) job.Task {
	const products, vectors = 20, 16 // in a typical fit
	entries, p := float64(d.N)*float64(d.N), compute.Precision(s.Options.Precision)
	fused := job.Method{
		Name: "a matrix-free fit", Precision: p, Work: compute.MatrixWork, Bytes: problem.Bytes() + d.Bytes(),
		Cost: job.Cost{Entries: entries / 2, RoundTrips: 1}.Times(products), Wide: job.Cost{Flops: 2 * vectors * entries * products},
	}
	stored := fused
	stored.Name, stored.Bytes = "storing K", fused.Bytes+entries*float64(p.Size())
	stored.Cost.Entries, stored.Cost.Flops, stored.Wide = entries/2, fused.Wide.Flops, job.Cost{}
	return job.Task{
		Methods: []job.Method{stored, fused},
		What:    fmt.Sprintf("finding %d components of %d points", problem.Count, d.N), Remedy: "ask for fewer components, or use fewer points",
	}
}
