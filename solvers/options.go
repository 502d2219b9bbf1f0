package solvers

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/modelfile"
)

// Errors to test for with [errors.Is].
var (
	// ErrNotConverged means that a fit stopped short of its tolerance. It is the
	// one error that comes with a usable result, whose [Report] says how far it got.
	ErrNotConverged = errors.New("did not converge")
	// ErrMemory means that a job does not fit in its memory budget.
	ErrMemory = compute.ErrMemory
	// ErrFormat means that a model file is damaged, from a newer release, or not a model.
	ErrFormat = modelfile.ErrFormat
)

// Options are the settings that all solvers share. The zero value suits most jobs.
// A model keeps its options for prediction, and [Move] changes them.
type Options struct {
	// Backend is where to compute. By default it is $MERCER_BACKEND, or else the
	// fastest for the job.
	Backend accel.Backend
	// Precision is the accuracy of the answer, float64 by default.
	Precision accel.Precision
	// Threads bounds the cores used. By default it is GOMAXPROCS.
	Threads int
	// Memory bounds the working memory in bytes, on the host and on a device. By
	// default it is four fifths of what is available, container limits included.
	Memory int64
	// Seed fixes every random choice: equal seeds give equal models.
	Seed uint64
	// Progress, if not nil, is called as a long fit advances, one call at a time.
	Progress func(Progress)
}

// Progress is the state of a running fit or search.
type Progress struct {
	Stage       string  // what is being done, such as "smo" or "search"
	Done, Total int     // steps of this stage; Total is 0 where it is not known
	Residual    float64 // the gap or residual that must fall to the tolerance, or 0
}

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
	Warning string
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
	return b.String()
}
