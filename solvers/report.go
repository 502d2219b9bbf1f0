package solvers

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/internal/job"
)

// Report says how a model was fitted. A number that does not apply is 0.
type Report struct {
	Backend    accel.Backend
	Precision  accel.Precision
	Method     string // such as "cholesky", "cg" or "smo"
	Iterations int
	Converged  bool
	Gap        float64 // the final violation of an SVM's or logistic regression's optimality conditions
	Residual   float64 // the final relative residual of the equations solved
	Jitter     float64 // what was added to the diagonal to make it positive definite
	Time       time.Duration
	// Warning is empty unless the settings gave a model that is of no use: one whose
	// answer is constant, or whose kernel finds no two points alike. It says what to try.
	// For a Gaussian process it also names the hyperparameters that ended at a bound.
	Warning string
	// Reason says why the fit had its backend, method, precision and threads. It speaks
	// of the machine that made the fit, and a model file does not keep it.
	Reason string
}

// newReport returns the report of a job that converged now, for the solver to complete.
func newReport(j *job.Job, method string) Report {
	return Report{
		Backend: accel.Backend(j.Backend.Name()), Precision: accel.Precision(j.Request.Precision),
		Method: method, Converged: true, Time: time.Since(j.Started), Reason: j.Reason(),
	}
}

// clauses joins the parts of a reason or a warning that are not empty.
func clauses(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}

// String returns the report as one line.
func (r Report) String() string {
	var b strings.Builder
	if r.Backend == "" { // fitted by another program
		return r.Method
	}
	fmt.Fprintf(&b, "%s on %s (%v)", r.Method, r.Backend, r.Precision)
	if r.Iterations != 0 {
		fmt.Fprintf(&b, ", %d iterations", r.Iterations)
	}
	for _, field := range []struct {
		name  string
		value float64
	}{{"gap", r.Gap}, {"residual", r.Residual}, {"jitter", r.Jitter}} {
		if field.value != 0 {
			fmt.Fprintf(&b, ", %s %.2g", field.name, field.value)
		}
	}
	fmt.Fprintf(&b, ", %v", r.Time.Round(time.Microsecond))
	if !r.Converged {
		b.WriteString(", NOT CONVERGED")
	}
	if r.Warning != "" {
		b.WriteString(", WARNING: " + r.Warning)
	}
	if r.Reason != "" {
		b.WriteString(" [" + r.Reason + "]")
	}
	return b.String()
}
