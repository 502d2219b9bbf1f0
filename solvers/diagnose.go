package solvers

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// The checks behind Report.Warning look at a few training points, and at more only
// while those look bad, so a sound fit pays almost nothing for them. A check that
// cannot be made finds nothing: the fit itself has succeeded.

// fewestToJudge is the size below which points may well be unlike each other.
const fewestToJudge = 10

// diagnose returns the warning for a model of the targets y, or "". remedy says how to loosen the solver.
func diagnose[Y Target](ctx context.Context, m interface {
	Predictor[Y]
	Kernel() kernels.Kernel
}, data points.Annotated, y []Y, o Options, remedy string) string {
	warning := diagnoseKernel(ctx, m.Kernel(), data, o)
	if warning == "" && isConstant(ctx, m.moved(o).(Predictor[Y]), data, y) { // a copy, so that m caches nothing
		warning = "the model gives nearly the same answer for every training point: " + remedy + ", scale the features, or tune the kernel"
	}
	return warning
}

// isConstant reports whether m gives one label, or numbers that hardly differ, where the targets y differ.
func isConstant[Y Target](ctx context.Context, m Predictor[Y], data points.Annotated, y []Y) bool {
	const flat = 0.02 // of the targets' range
	rows := weightedRows(data)
	low := slices.MinFunc(rows, func(i, j int) int { return cmp.Compare(y[i], y[j]) })
	high := slices.MaxFunc(rows, func(i, j int) int { return cmp.Compare(y[i], y[j]) })
	if y[low] == y[high] {
		return false
	}
	allowed := 0.0
	if _, numbers := any(y).([]float64); numbers {
		allowed = flat * float64(y[high]-y[low])
	}
	for _, size := range []int{8, 128, 4096} {
		answers, err := m.Predict(ctx, points.Subset(data.Set, append(spaced(rows, size), low, high)))
		if err != nil || math.Abs(float64(slices.Max(answers)-slices.Min(answers))) > allowed {
			return false
		}
	}
	return true
}

// diagnoseKernel returns the warning for a Gram matrix that is nearly the identity, or "".
func diagnoseKernel(ctx context.Context, k kernels.Kernel, data points.Annotated, o Options) string {
	const (
		probes   = 16
		isolated = 0.05 // the most that a point's likeness to all the others adds up to
	)
	rows := weightedRows(data)
	if len(rows) < fewestToJudge {
		return ""
	}
	probed := spaced(rows, probes)
	for _, size := range []int{probes, 512, 32768} {
		others := probed
		if size > probes {
			others = points.Distinct(append(spaced(rows, size), probed...))
		}
		cross, err := accel.Cross(ctx, k, points.Subset(data.Set, probed), points.Subset(data.Set, others), accel.Options{Backend: o.Backend, Threads: o.Threads})
		if err != nil {
			return ""
		}
		connected := 0
		for p, row := range probed {
			values := cross.RawRowView(p)
			self := values[slices.Index(others, row)]
			values = slices.DeleteFunc(values, func(v float64) bool { return math.Abs(v-self) <= 1e-9*self }) // the point, and its copies
			if len(values) == 0 || floats.Norm(values, 1) >= isolated*self {
				connected++
			}
		}
		if connected > len(probed)/8 {
			return ""
		}
	}
	remedy := "use shorter words, fewer iterations or another kernel"
	if len(kernels.Params(k)) > 0 {
		remedy = "lower gamma, lengthen the length scale, or leave them to their defaults"
	}
	return "the kernel matrix is nearly the identity, so the model can only recall its training points: " + remedy
}

// spaced returns at most n of the rows, evenly spread.
func spaced(rows []int, n int) []int {
	picked := make([]int, min(n, len(rows)))
	for k := range picked {
		picked[k] = rows[int64(k)*int64(len(rows))/int64(len(picked))]
	}
	return picked
}
