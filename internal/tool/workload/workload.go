// Package workload defines the jobs that kbench and the peer benchmark time, and
// checks each timed result against formulas that share no code with the backends.
package workload

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/compute/checks"
	"github.com/mercer-go/mercer/internal/tool/results"
	"github.com/mercer-go/mercer/kernels"
)

// Spec describes a workload. A zero field takes its default.
type Spec struct {
	Op         string
	Data, Test string // files of training and test points; synthetic points if Data is empty
	N, D       int    // with Data, N is a number of leading rows
	Kernel     kernels.Kernel
	C, Lambda  float64
	Epsilon    float64 // of an SVR
	Centers    int
	Components int // of kernel PCA
	Memory     int64
	Precision  accel.Precision
}

// Defaults, and settings that do not vary.
const (
	DefaultD          = 16
	DefaultC          = 1.0
	DefaultLambda     = 0.1
	DefaultCenters    = 1000
	DefaultEpsilon    = 0.1
	DefaultComponents = 10

	DualTolerance = 1e-3 // of every SVM fit
	Folds         = 5    // of a search
)

// trait is something that an operation needs or takes.
type trait int

const (
	takesC trait = 1 << iota
	takesLambda
	takesEpsilon
	takesCenters
	takesComponents
	takesMemory
	needsTargets
	needsLabels
	needsQueries
	needsRange  // features are scaled to [−1, 1]
	onlyFloat64 // the precision asked for makes no difference
	ignoresD    // the time does not depend on the points
)

// op is a kind of workload.
type op struct {
	title  string // in benchmark names; in lower case it is the Spec's Op
	n      int    // the default size, at which the generic backend takes about a second or less
	traits trait
	limit  [2]float64 // of the relative error, by precision
	start  func(context.Context, *Job) (*trial, error)
}

func (o op) has(t trait) bool { return o.traits&t != 0 }

func ops() []op {
	rounding := [2]float64{checks.Tolerance(compute.Float64), checks.Tolerance(compute.Float32)}
	// A residual estimated from a sample of rows gets ten times the solver's tolerance or more.
	residual := [2]float64{1e-9, 1e-3}
	optimality := [2]float64{DualTolerance, DualTolerance}
	const ridge, svc = takesLambda | takesMemory | needsTargets | needsQueries, takesMemory | needsLabels
	const svr = takesMemory | takesC | takesEpsilon | needsTargets
	return []op{
		{"Gram", 2048, 0, rounding, startGram},
		{"Fill", 2048, 0, rounding, startFill},
		{"Apply", 2048, needsQueries, rounding, startApply},
		{"Cholesky", 2048, takesLambda | ignoresD, rounding, startCholesky},
		{"SMO", 2048, svc | takesC, rounding, startSMO},
		{"KRR", 2048, ridge, residual, startKRR},
		{"CG", 2048, ridge, residual, startCG},
		{"Nystrom", 8192, ridge | takesCenters, [2]float64{1e-3, 1e-3}, startNystrom},
		{"GP", 1024, ridge&^needsQueries | onlyFloat64, [2]float64{1e-9, 1e-9}, startGP},
		{"SVM", 2048, svc | takesC, optimality, startSVM},
		{"Predict", 2048, svc | takesC | needsQueries, rounding, startPredict},
		{"Search", 256, svc | needsRange | needsQueries, optimality, startSearch},
		{"PCA", 2048, takesMemory | takesComponents, [2]float64{1e-7, 1e-3}, startPCA},
		{"SVR", 2048, svr, optimality, startSVR},
		{"Regress", 2048, svr | needsQueries, rounding, startRegress},
		{"Logistic", 4096, svc | takesLambda | takesCenters | onlyFloat64, [2]float64{1e-3, 1e-3}, startLogistic},
		{"Path", 512, ridge&^(takesLambda|needsQueries) | onlyFloat64, [2]float64{1e-6, 1e-6}, startPath},
	}
}

// Ops returns the name of every operation.
func Ops() []string {
	var names []string
	for _, o := range ops() {
		names = append(names, strings.ToLower(o.title))
	}
	return names
}

func findOp(name string) (op, bool) {
	i := slices.Index(Ops(), strings.ToLower(name))
	if i < 0 {
		return op{}, false
	}
	return ops()[i], true
}

// Verdict returns an error if a sample's relative error is past the limit for its
// operation and precision. For other benchmarks, it must only leave a digit right.
func Verdict(s results.Sample) error {
	limit := math.Nextafter(noDigits, 0)
	var p accel.Precision
	if o, ok := findOp(s.Op()); ok && p.UnmarshalText([]byte(s.Setting("precision"))) == nil {
		limit = o.limit[p]
	}
	if e := s.Metrics[results.Error]; !(e <= limit) {
		return fmt.Errorf("%s failed its check: the relative error is %.2g, and the limit is %.2g", s.FullName(), e, limit)
	}
	return nil
}

// Workload is a Spec with its defaults filled in and its points in memory.
type Workload struct {
	Spec
	Input
	// Name is that of the benchmark, up to the backend. Of the settings beyond
	// size and precision, it has those that were given and that matter.
	Name string

	op         op
	likelihood *expectedLikelihood // kept, since it costs more than the job that it checks
}

// New reads or draws the points of a workload.
func New(ctx context.Context, s Spec) (*Workload, error) {
	o, ok := findOp(s.Op)
	if !ok {
		return nil, fmt.Errorf("unknown operation %q: use one of %s", s.Op, strings.Join(Ops(), ", "))
	}
	if s.Test != "" && s.Data == "" {
		return nil, errors.New("test points need a file of training points")
	}
	if o.has(onlyFloat64) {
		s.Precision = accel.Float64
	}
	w := &Workload{Spec: s, op: o}
	if err := w.load(ctx); err != nil {
		return nil, err
	}
	w.Name = w.name()
	return w, w.fillDefaults()
}

func (w *Workload) name() string {
	name := w.op.title
	add := func(when bool, key string, value any) {
		if when {
			name += "/" + key + "=" + strings.Map(nameRune, fmt.Sprint(value))
		}
	}
	add(w.Data != "", "data", stem(w.Data))
	add(w.Test != "" && w.op.has(needsQueries), "test", stem(w.Test))
	add(true, "n", w.N)
	add(w.D > 0 && !w.op.has(ignoresD), "d", w.D)
	add(w.Kernel != nil, "kernel", w.Kernel)
	add(w.C != 0 && w.op.has(takesC), "c", w.C)
	add(w.Lambda != 0 && w.op.has(takesLambda), "lambda", w.Lambda)
	add(w.Epsilon != 0 && w.op.has(takesEpsilon), "epsilon", w.Epsilon)
	add(w.Centers != 0 && w.op.has(takesCenters), "centers", w.Centers)
	add(w.Components != 0 && w.op.has(takesComponents), "components", w.Components)
	add(w.Memory != 0 && w.op.has(takesMemory), "memory", fmt.Sprint(float64(w.Memory)/(1<<20), "MiB"))
	add(true, "precision", w.Precision)
	return name
}

// nameRune drops or replaces what would end a part of a benchmark's name.
func nameRune(r rune) rune {
	switch {
	case unicode.IsSpace(r):
		return -1
	case r == '/' || !unicode.IsPrint(r):
		return '_'
	}
	return r
}
