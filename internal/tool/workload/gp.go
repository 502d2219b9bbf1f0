package workload

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/compute/checks"
	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/tool/results"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

const (
	// differenceStep is the relative step of a central difference, which is then
	// good to slopeTolerance with two digits to spare.
	differenceStep = 1e-4
	slopeTolerance = 1e-5
)

// expectedLikelihood is a log likelihood, and its change along a small step.
type expectedLikelihood struct {
	value, change float64
	step          []float64 // in the kernel's parameters, and last in the noise
}

// startGP times one likelihood with its gradient, with λ as the noise.
func startGP(ctx context.Context, j *Job) (*trial, error) {
	s := solvers.GP{Kernel: scalePerFeature(j.Kernel, j.D), Noise: j.Lambda, Options: j.options()}
	var got solvers.Likelihood
	return &trial{
		flops: math.Pow(float64(j.N), 3), // a third for the factor, and the rest for the inverse
		run: func() (err error) {
			got, err = s.Likelihood(ctx, j.X, j.Y)
			return err
		},
		check: func(metrics map[string]float64) (_ float64, err error) {
			if j.likelihood == nil {
				if j.likelihood, err = j.expectLikelihood(ctx, s.Kernel); err != nil {
					return 0, err
				}
			}
			metrics[results.NLL] = -got.Value
			return j.likelihood.errorOf(got), nil
		},
	}, nil
}

// scalePerFeature gives an RBF kernel a length scale for each feature, all as they were.
func scalePerFeature(k kernels.Kernel, d int) kernels.Kernel {
	rbf, ok := k.(kernels.RBF)
	if !ok || rbf.LengthScales != nil {
		return k
	}
	if rbf.LengthScale == 0 {
		rbf.LengthScale = 1 / math.Sqrt(2*rbf.Gamma)
	}
	return kernels.RBF{LengthScales: slices.Repeat([]float64{rbf.LengthScale}, d)}
}

func (want *expectedLikelihood) errorOf(got solvers.Likelihood) float64 {
	var gradient []float64
	for _, p := range got.Gradient {
		gradient = append(gradient, p.Value)
	}
	change, size := dot(gradient, want.step)
	if !(math.Abs(change-want.change) <= slopeTolerance*size) {
		return noDigits
	}
	return math.Abs(got.Value-want.value) / max(math.Abs(want.value), 1)
}

// expectLikelihood evaluates the likelihood, and either side of it in a random direction.
func (j *Job) expectLikelihood(ctx context.Context, k kernels.Kernel) (*expectedLikelihood, error) {
	var at, step []float64
	for _, p := range kernels.Params(k) {
		at = append(at, p.Value)
	}
	at = append(at, j.Lambda)
	for _, v := range at {
		step = append(step, v*differenceStep*(2*j.rng.Float64()-1))
	}
	var values [3]float64
	for i := range values {
		p, last := floats.AddScaledTo(make([]float64, len(at)), at, float64(i-1), step), len(at)-1
		var err error
		if values[i], err = j.logLikelihood(ctx, lower.WithParams(k, p[:last]), p[last]); err != nil {
			return nil, err
		}
	}
	return &expectedLikelihood{value: values[1], change: (values[2] - values[0]) / 2, step: step}, nil
}

// logLikelihood returns −½‖L⁻¹y‖² − Σ log Lᵢᵢ − ½n·log 2π. Only a backend can make
// the factor L of a large matrix in good time, so the result is NaN unless L passes its check.
func (j *Job) logLikelihood(ctx context.Context, k kernels.Kernel, noise float64) (float64, error) {
	binding, err := lower.New(ctx, k, j.X)
	if err != nil {
		return 0, err
	}
	r, err := j.reside(ctx, binding)
	if err != nil {
		return 0, err
	}
	defer r.free()
	if err := r.shiftedGram(ctx, noise); err != nil {
		return 0, err
	}
	if err := r.matrix.Cholesky(ctx); err != nil {
		return 0, err
	}
	var value float64
	u := make([]float64, j.N)
	relative, err := r.checkFactor(ctx, noise, func(i int, row []float64) {
		u[i] = (j.Y[i] - floats.Dot(row[:i], u[:i])) / row[i]
		value -= u[i]*u[i]/2 + math.Log(row[i]) + math.Log(2*math.Pi)/2
	})
	if !(relative <= checks.Tolerance(compute.Float64)) {
		value = math.NaN()
	}
	return value, err
}
