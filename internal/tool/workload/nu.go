package workload

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/compute/checks"
	"github.com/mercer-go/mercer/internal/tool/results"
	"github.com/mercer-go/mercer/solvers"
)

// startNuSVC times a ν-SVC fit. Its solution is that of C-SVC for some C, with Σα = ν·n·C.
func startNuSVC(ctx context.Context, j *Job) (*trial, error) {
	s, y := solvers.NuSVC{Kernel: j.Kernel, Nu: Nu, Tolerance: DualTolerance, Options: j.options()}, labels(j.Y)
	var model *solvers.SVCModel
	return &trial{
		run: func() (err error) {
			model, err = s.Fit(ctx, j.X, y)
			return forCheck(err)
		},
		check: func(map[string]float64) (float64, error) {
			return j.checkOptimality(ctx, model, func(m solvers.Machine, members int) float64 {
				// Where variables are at the bound, they give it without the sum's rounding.
				if largest := floats.Norm(m.Coefficients, math.Inf(1)); sumsTo(m.Coefficients, Nu*float64(members)*largest) {
					return largest
				}
				return floats.Norm(m.Coefficients, 1) / (Nu * float64(members))
			})
		},
	}, nil
}

// startNuSVR times a ν-SVR fit. Its solution is that of ε-SVR for the ε that it finds, with Σ|β| = ν·n·C unless that ε is 0.
func startNuSVR(ctx context.Context, j *Job) (*trial, error) {
	s := solvers.NuSVR{Kernel: j.Kernel, C: j.C, Nu: Nu, Tolerance: DualTolerance, Options: j.options()}
	var model *solvers.SVRModel
	return &trial{
		run: func() (err error) {
			model, err = s.Fit(ctx, j.X, j.Y)
			return forCheck(err)
		},
		check: func(metrics map[string]float64) (float64, error) {
			m := model.Machines()[0]
			metrics[results.Dual] = -m.Objective
			// Whatever ε the fit found, some ε must suit every point.
			narrowest, widest := j.tubes(m)
			spent := sumsTo(m.Coefficients, Nu*float64(j.N)*j.C)
			if !feasible(m.Coefficients, j.C) || !model.Report().Converged || !spent && narrowest > DualTolerance {
				return noDigits, nil
			}
			return max(0, narrowest-widest) / 2, nil
		},
	}, nil
}

// startOneClass times the fit of a one-class SVM.
func startOneClass(ctx context.Context, j *Job) (*trial, error) {
	s := solvers.OneClass{Kernel: j.Kernel, Nu: Nu, Tolerance: DualTolerance, Options: j.options()}
	var model *solvers.OneClassModel
	return &trial{
		run: func() (err error) {
			model, err = s.Fit(ctx, j.X)
			return forCheck(err)
		},
		check: func(map[string]float64) (float64, error) {
			m := model.Machines()[0]
			if slices.Min(m.Coefficients) < 0 || slices.Max(m.Coefficients) > 1 || !sumsTo(m.Coefficients, Nu*float64(j.N)) || !model.Report().Converged {
				return noDigits, nil
			}
			return j.checkBoundary(m), nil
		},
	}, nil
}

// checkBoundary returns how far some training points are from the KKT conditions: f(x) ≥ 0 where α < 1, and no less
// there than where α > 0. The second would be 0, had the fit not moved the boundary out by its tolerance and the rounding of ρ.
func (j *Job) checkBoundary(m solvers.Machine) float64 {
	k, lowest, highest := gramOracle(j.binding), math.Inf(1), math.Inf(-1)
	for _, i := range j.someRows(j.N, checkedRows) {
		f, _ := dot(k.entries(i, m.Support), m.Coefficients)
		alpha := coefficient(m, i)
		if f += m.Intercept; alpha < 1 {
			lowest = min(lowest, f)
		}
		if alpha > 0 {
			highest = max(highest, f)
		}
	}
	return max(0, -lowest, highest-lowest, (highest-2*DualTolerance)/max(1, -m.Intercept))
}

// sumsTo reports whether the sizes of some dual variables have a total.
func sumsTo(w []float64, total float64) bool {
	return math.Abs(floats.Norm(w, 1)-total) <= checks.Tolerance(compute.Float64)*total
}
