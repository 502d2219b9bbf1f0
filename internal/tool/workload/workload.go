// Package workload defines the jobs that kbench and the peer benchmark time, and
// checks each timed result against formulas that share no code with the backends.
package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/internal/cluster"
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
	Seed       uint64 // of synthetic points, of a solver's own choices, and of the rows that are checked
	// Ranks, if not nil, share the work of an operation that is [Divided]. Each has all the points, and makes the same calls.
	Ranks *cluster.Group
}

// Defaults, and settings that do not vary.
const (
	DefaultD          = 16
	DefaultC          = 1.0
	DefaultLambda     = 0.1
	DefaultCenters    = 1000
	DefaultEpsilon    = 0.1
	DefaultComponents = 10
	DefaultSeed       = 1

	DualTolerance = 1e-3 // of every SVM fit
	Nu            = 0.5  // of those that have one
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
	primitive   // one operation of the contract, where the others are whole jobs
	ignoresD    // the time does not depend on the points
	divided     // the ranks of a cluster share it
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
		{"Gram", 2048, primitive, rounding, startGram},
		{"Fill", 2048, primitive, rounding, startFill},
		{"Apply", 2048, primitive | needsQueries, rounding, startApply},
		{"Cholesky", 2048, primitive | takesLambda | ignoresD, rounding, startCholesky},
		{"SMO", 2048, primitive | svc | takesC, rounding, startSMO},
		{"KRR", 2048, ridge | divided, residual, startKRR},
		{"CG", 2048, ridge | divided, residual, startCG},
		{"Nystrom", 8192, ridge | takesCenters | divided, [2]float64{1e-3, 1e-3}, startNystrom},
		{"GP", 1024, ridge&^needsQueries | onlyFloat64, [2]float64{1e-9, 1e-9}, startGP},
		{"SVM", 2048, svc | takesC | divided, optimality, startSVM},
		{"Predict", 2048, svc | takesC | needsQueries, rounding, startPredict},
		{"Search", 256, svc | needsRange | needsQueries | divided, optimality, startSearch},
		{"PCA", 2048, takesMemory | takesComponents, [2]float64{1e-7, 1e-3}, startPCA},
		{"SVR", 2048, svr | divided, optimality, startSVR},
		{"Regress", 2048, svr | needsQueries, rounding, startRegress},
		{"NuSVC", 2048, svc | divided, optimality, startNuSVC},
		{"NuSVR", 2048, svr&^takesEpsilon | divided, optimality, startNuSVR},
		{"OneClass", 2048, takesMemory | divided, optimality, startOneClass},
		{"Logistic", 4096, svc | takesLambda | takesCenters | onlyFloat64 | divided, [2]float64{1e-3, 1e-3}, startLogistic},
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

// Solvers returns the titles of the operations that are whole jobs.
func Solvers() []string {
	var titles []string
	for _, o := range ops() {
		if !o.has(primitive) {
			titles = append(titles, o.title)
		}
	}
	return titles
}

// Divided returns the names of the operations that ranks can share.
func Divided() []string {
	return slices.DeleteFunc(Ops(), func(name string) bool { o, _ := findOp(name); return !o.has(divided) })
}

// OnlyFloat64 reports whether an operation runs in float64 whatever precision is asked for.
func OnlyFloat64(name string) bool {
	o, _ := findOp(name)
	return o.has(onlyFloat64)
}

func findOp(name string) (op, bool) {
	i := slices.Index(Ops(), strings.ToLower(name))
	if i < 0 {
		return op{}, false
	}
	return ops()[i], true
}

// Limit returns the largest relative error that passes for a sample's operation
// and precision. For other benchmarks, it must only leave a digit right.
func Limit(s results.Sample) float64 {
	var p accel.Precision
	if o, ok := findOp(s.Op()); ok && p.UnmarshalText([]byte(s.Setting("precision"))) == nil {
		return o.limit[p]
	}
	return math.Nextafter(noDigits, 0)
}

// Verdict returns an error if a sample is a failure, or its relative error is past its [Limit].
func Verdict(s results.Sample) error {
	if s.Failure != "" {
		return fmt.Errorf("%s did not run: %s", s.FullName(), s.Failure)
	}
	if e := s.Metrics[results.Error]; !(e <= Limit(s)) {
		return fmt.Errorf("%s failed its check: the relative error is %.2g, and the limit is %.2g", s.FullName(), e, Limit(s))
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
	w := s.workload(o)
	if err := w.load(ctx); err != nil {
		return nil, err
	}
	w.Name = w.name()
	return w, w.fillDefaults(ctx)
}

func (s Spec) workload(o op) *Workload {
	if o.has(onlyFloat64) {
		s.Precision = accel.Float64
	}
	if s.Data == "" {
		s.N, s.D = cmp.Or(s.N, o.n), cmp.Or(s.D, DefaultD)
	}
	s.Seed = cmp.Or(s.Seed, DefaultSeed)
	return &Workload{Spec: s, op: o}
}

// Name returns the name of a workload that [New] has refused. It lacks the sizes that only its file could give.
func (s Spec) Name() string {
	o, _ := findOp(s.Op)
	return s.workload(o).name()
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
	add(w.N > 0, "n", w.N)
	add(w.D > 0 && !w.op.has(ignoresD), "d", w.D)
	add(w.Kernel != nil, "kernel", w.Kernel)
	add(w.C != 0 && w.op.has(takesC), "c", w.C)
	add(w.Lambda != 0 && w.op.has(takesLambda), "lambda", w.Lambda)
	add(w.Epsilon != 0 && w.op.has(takesEpsilon), "epsilon", w.Epsilon)
	add(w.Centers != 0 && w.op.has(takesCenters), "centers", w.Centers)
	add(w.Components != 0 && w.op.has(takesComponents), "components", w.Components)
	add(w.Memory != 0 && w.op.has(takesMemory), "memory", fmt.Sprint(float64(w.Memory)/(1<<20), "MiB"))
	add(w.Seed != DefaultSeed, "seed", w.Seed)
	add(w.Ranks != nil, "ranks", w.Ranks.Size())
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
