package solvers

import (
	"errors"
	"fmt"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/solvers/internal/cg"
	"github.com/mercer-go/mercer/solvers/internal/gp"
	"github.com/mercer-go/mercer/solvers/internal/ridge"
)

// Method says how a solver deals with the Gram matrix.
type Method string

// The methods. All but Nystrom and Approx give the same answer, to the solver's tolerance.
const (
	// Auto is the exact method that should be fastest within the memory budget.
	// It is the default, and never approximates.
	Auto Method = "auto"
	// Direct factors the n×n matrix.
	Direct Method = "direct"
	// CG iterates by preconditioned conjugate gradients, and stores the matrix
	// only if there is room.
	CG Method = "cg"
	// Nystrom approximates: the fitted function rests on a random sample of the
	// points, its centres. Time is linear in n, and memory is a few numbers for each point.
	Nystrom Method = "nystrom"
	// Approx is for a [GP] or [GPC] on more points than an exact fit can take. It finds the hyperparameters
	// on a sample, and chooses how many centres to have and where. Time is linear in n.
	Approx Method = "approx"
)

// defaultCenters is the number of centres for Nystrom where none is given.
const defaultCenters = 1000

// inducing reports whether the method's models rest on centres.
func (m Method) inducing() bool { return m == Nystrom || m == Approx }

// check validates a method, and the number of centres that goes with it, for any solver but a Gaussian process.
func (m Method) check(centers int) error {
	if m == Approx {
		return fmt.Errorf("the method %s is for Gaussian processes: use %s, which approximates too", Approx, Nystrom)
	}
	return m.checkGP(centers)
}

func (m Method) checkGP(centers int) error {
	switch {
	case m != "" && m != Auto && m != Direct && m != CG && !m.inducing():
		return fmt.Errorf("method %q is unknown: use %s, %s, %s, %s or, for a Gaussian process, %s", string(m), Auto, Direct, CG, Nystrom, Approx)
	case centers < 0:
		return fmt.Errorf("the number of centers is %d: it must be positive, or 0 for the default", centers)
	case centers > 0 && !m.inducing():
		return fmt.Errorf("centers are for the method %s, which approximates: choose it, or leave them out", Nystrom)
	}
	return nil
}

func (m Method) family() ridge.Family {
	switch m {
	case Direct:
		return ridge.Factored
	case CG:
		return ridge.Iterative
	}
	return ridge.Any
}

// checkTolerance requires a relative residual, or 0 for the default.
func checkTolerance(tolerance float64) error {
	if !(tolerance >= 0 && tolerance < 1) {
		return fmt.Errorf("the tolerance is %v: it must be between 0 and 1, or 0 for the default", tolerance)
	}
	return nil
}

// exactTask states a solve with K plus a diagonal. shift names that setting in errors, and shifted says that all of it is positive.
func (m Method) exactTask(d job.Data, answer compute.Precision, shift string, shifted bool, sides int) job.Task {
	t := job.Task{
		Methods: ridge.Methods(d, m.family(), answer, shifted, sides),
		What:    fmt.Sprintf("an exact solve on %d points", d.N), Remedy: fmt.Sprintf("use the method %s, which approximates", Nystrom),
	}
	if m == Direct {
		t.Remedy = fmt.Sprintf("use the method %s, which need not store the Gram matrix", Auto)
	} else if !shifted {
		t.Remedy = fmt.Sprintf("make the %s positive, so that the Gram matrix need not be stored", shift)
	}
	return t
}

// factorTask states work that needs a float64 factor, and costs this many factorisations. what and remedy are for its error.
func factorTask(d job.Data, sides int, factors float64, what, remedy string) job.Task {
	m := ridge.FactorMethod(d, compute.Float64, sides)
	m.Cost = m.Cost.Times(factors)
	return job.Task{Methods: []job.Method{m}, What: fmt.Sprintf("%s on %d points", what, d.N), Remedy: remedy}
}

// system returns K + diag(shift) for a job's points. The caller frees it.
func (o Options) system(j *job.Job, shift []float64, tolerance float64) *ridge.System {
	return &ridge.System{
		Job: j, Shift: shift, Precision: j.Request.Precision,
		Tolerance: tolerance, Seed: o.Seed, Progress: o.progress("cg"),
	}
}

// solveReport returns the report of a solve that ends now.
func solveReport(j *job.Job, method string, result cg.Result, jitter float64) Report {
	r := newReport(j, method)
	r.Iterations, r.Converged, r.Residual, r.Jitter = result.Iterations, result.Converged, result.Residual, jitter
	return r
}

// residualError is the error that goes with a solve's report, if any. shift is
// the setting that is added to the diagonal.
func residualError(r Report, shift string) error {
	if r.Converged {
		return nil
	}
	return fmt.Errorf("%w: the residual is %.2g after %d iterations: raise the %s or the tolerance", ErrNotConverged, r.Residual, r.Iterations, shift)
}

// explain restates the error of a solve in terms of the solver's settings.
func explain(err error, shift string) error {
	switch {
	case errors.Is(err, ridge.ErrNoShift):
		return fmt.Errorf("the method %s needs a positive %s", CG, shift)
	case errors.Is(err, gp.ErrNoNoise):
		return fmt.Errorf("the methods %s and %s need a positive noise", Nystrom, Approx)
	case ridge.Indefinite(err):
		return fmt.Errorf("%w, even with jitter: use a positive semi-definite kernel, or raise the %s", err, shift)
	}
	return err
}
