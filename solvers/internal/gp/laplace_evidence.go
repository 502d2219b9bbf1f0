package gp

import (
	"cmp"
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers/internal/hyper"
	"github.com/mercer-go/mercer/solvers/internal/ridge"
)

// LaplaceEvidence is the approximate marginal likelihood of some rows of signs, each with a function
// of its own under one kernel. It is a [hyper.Evidence] that takes no notice of the noise.
type LaplaceEvidence struct {
	Job   *job.Job
	Signs *points.Dense
}

// How far the last Newton step may move f. The error of the likelihood is in proportion.
const scoreMove, gradientMove = 0.05, 1e-6

// eachMode visits the mode of each row under k. earlier holds the coefficients to start from, and gets the new ones.
func (e LaplaceEvidence) eachMode(ctx context.Context, k kernels.Kernel, earlier [][]float64, tolerance float64, visit func(*ridge.System, Mode) error) error {
	j, err := e.Job.Rebind(ctx, k, e.Job.Binding.Points())
	if err != nil {
		return err
	}
	system := &ridge.System{Job: j}
	defer system.Free()
	for t := range e.Signs.Rows {
		mode, err := ExactMode(ctx, system, e.Signs.Row(t), earlier[t], tolerance)
		if err != nil {
			return err
		}
		if earlier[t] = mode.Coefficients; mode.Converged {
			err = visit(system, mode)
		} else { // only huge kernel values stall Newton's method, and a search steps back from this error
			err = compute.ErrOverflow
		}
		if mode.Factor.Free(); err != nil {
			return err
		}
	}
	return nil
}

// Score returns the log likelihood roughly.
func (e LaplaceEvidence) Score(ctx context.Context, k kernels.Kernel, _ float64) (s hyper.Score, err error) {
	err = e.eachMode(ctx, k, make([][]float64, e.Signs.Rows), scoreMove, func(_ *ridge.System, mode Mode) error {
		s.Value += mode.LogLikelihood
		return nil
	})
	return s, err
}

// Path starts each search for a mode from the last.
func (e LaplaceEvidence) Path() hyper.Gradient {
	earlier := make([][]float64, e.Signs.Rows)
	return func(ctx context.Context, k kernels.Kernel, _ float64) (value float64, gradient []float64, err error) {
		gradient = make([]float64, len(kernels.Params(k))+1)
		err = e.eachMode(ctx, k, earlier, gradientMove, func(system *ridge.System, mode Mode) error {
			part, err := mode.gradient(ctx, system)
			floats.Add(gradient[:len(part)], part)
			value += mode.LogLikelihood
			return err
		})
		return value, gradient, err
	}
}

// gradient differentiates an exact mode's likelihood by the kernel's parameters, and overwrites its factor.
//
// With R = (K + Noise)⁻¹ and the coefficients a, the derivative by K is ½(aaᵀ − R) while the mode stays put.
// Its move changes log|B| by sᵢ = −½(1 − Rᵢᵢ/Wᵢ)(1 − 2σ(fᵢ)) for each fᵢ, and adds ½(uaᵀ + auᵀ) for u = R·W⁻¹·s.
func (m Mode) gradient(ctx context.Context, system *ridge.System) ([]float64, error) {
	n, byK, backend := len(m.f), m.Factor.L, m.Factor.Backend
	s, u := make([]float64, n), points.NewDense(1, n)
	if err := cmp.Or(byK.Invert(ctx), byK.Diagonal(s)); err != nil {
		return nil, err
	}
	for i, noise := range m.Noise {
		s[i] = -(1 - s[i]*noise) * (1 - 2*sigmoid(m.f[i])) / 2 * noise
	}
	if err := compute.Transform(backend, compute.Float64, u, points.RowVector(s), func(out, in compute.Matrix) error { return out.MulSymmetric(ctx, in, byK) }); err != nil {
		return nil, err
	}
	// aaᵀ + uaᵀ + auᵀ is (a + u)(a + u)ᵀ − uuᵀ.
	if err := ridge.AddOuter(ctx, backend, compute.Float64, byK, -0.5, u, -0.5); err != nil {
		return nil, err
	}
	if err := ridge.AddOuter(ctx, backend, compute.Float64, byK, 0.5, points.RowVector(floats.AddTo(s, m.Coefficients, u.Data)), 1); err != nil {
		return nil, err
	}
	loaded, err := system.Points(ctx, compute.Float64)
	if err != nil {
		return nil, err
	}
	return system.Job.Binding.Gradient(ctx, loaded, byK)
}
