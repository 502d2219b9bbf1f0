package solvers

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// The checks behind Report.Warning look at a few training points, and at more only
// while those look bad, so a sound fit pays almost nothing for them. A check that
// cannot be made finds nothing: the fit itself has succeeded. Where ranks share
// the rows, they pool those points, and rank 0 judges for all.

// fewestToJudge is the size below which points may well be unlike each other.
const fewestToJudge = 10

// diagnosable is a model whose answers and kernel can be checked.
type diagnosable[Y Target] interface {
	Predictor[Y]
	Kernel() kernels.Kernel
}

// diagnose returns the warning for a model of the targets y, or "". remedy says how to loosen the solver.
func diagnose[Y Target](ctx context.Context, m diagnosable[Y], data points.Annotated, y []Y, o Options, remedy string) string {
	return diagnoseShare(ctx, nil, m, data, y, o, remedy)
}

// diagnoseShare is diagnose for one rank's part of the rows.
func diagnoseShare[Y Target](ctx context.Context, g *cluster.Group, m diagnosable[Y], data points.Annotated, y []Y, o Options, remedy string) string {
	w := newWeightedPoints(g, data)
	warning := w.diagnoseKernel(ctx, m.Kernel(), o)
	if warning == "" && isConstant(ctx, m.moved(o).(Predictor[Y]), w, y) { // a copy, so that m caches nothing
		warning = "the model gives nearly the same answer for every training point: " + remedy + ", scale the features, or tune the kernel"
	}
	return warning
}

// weightedPoints are the training points whose weight is not zero, numbered across all the ranks.
type weightedPoints struct {
	cluster.Rows
	x    points.Set
	rows []int // of x
}

func newWeightedPoints(g *cluster.Group, data points.Annotated) weightedPoints {
	w := weightedPoints{x: data.Set, rows: weightedRows(data)}
	w.Rows, _ = g.Rows(len(w.rows)) // a failure ends every later collective call too
	return w
}

// spaced returns the numbers of at most n of the points, evenly spread.
func (w weightedPoints) spaced(n int) []int { return spacedBelow(w.Len, n) }

// own returns the rows of x that have some ascending numbers.
func (w weightedPoints) own(numbers []int) []int { return points.Take(w.rows, w.Own(numbers)) }

// holds reports whether a test is true of the points at the rows that each rank names.
func (w weightedPoints) holds(rows []int, test func(points.Set) bool) bool {
	x, err := cluster.ConcatPoints(w.Group, points.Subset(w.x, rows))
	verdict, err := cluster.First(w.Group, err == nil && w.Rank() == 0 && test(x))
	return verdict && err == nil
}

// isConstant reports whether m gives one label, or numbers that hardly differ, where the targets y differ.
func isConstant[Y Target](ctx context.Context, m Predictor[Y], w weightedPoints, y []Y) bool {
	const flat = 0.02 // of the targets' range
	var extremes []int
	if byTarget := func(i, j int) int { return cmp.Compare(y[i], y[j]) }; len(w.rows) > 0 {
		extremes = []int{slices.MinFunc(w.rows, byTarget), slices.MaxFunc(w.rows, byTarget)}
	}
	targets, err := cluster.Concat(w.Group, points.Take(y, extremes))
	if err != nil || slices.Min(targets) == slices.Max(targets) {
		return false
	}
	allowed := 0.0
	if _, numbers := any(y).([]float64); numbers {
		allowed = flat * float64(slices.Max(targets)-slices.Min(targets))
	}
	for _, size := range []int{8, 128, 4096} {
		if !w.holds(append(w.own(w.spaced(size)), extremes...), func(x points.Set) bool {
			answers, err := m.Predict(ctx, x)
			return err == nil && math.Abs(float64(slices.Max(answers)-slices.Min(answers))) <= allowed
		}) {
			return false
		}
	}
	return true
}

// diagnoseKernel returns the warning for a Gram matrix that is nearly the identity, or "".
func diagnoseKernel(ctx context.Context, k kernels.Kernel, data points.Annotated, o Options) string {
	return newWeightedPoints(nil, data).diagnoseKernel(ctx, k, o)
}

func (w weightedPoints) diagnoseKernel(ctx context.Context, k kernels.Kernel, o Options) string {
	const (
		probes   = 16
		isolated = 0.05 // the most that a point's likeness to all the others adds up to
	)
	if w.Len < fewestToJudge {
		return ""
	}
	probed := w.spaced(probes)
	for _, size := range []int{probes, 512, 32768} {
		others := points.Distinct(append(w.spaced(size), probed...))
		places := make([]int, len(probed))
		for p, number := range probed {
			places[p] = slices.Index(others, number)
		}
		if !w.holds(w.own(others), func(x points.Set) bool {
			cross, err := accel.Cross(ctx, k, points.Subset(x, places), x, accel.Options{Backend: o.Backend, Threads: o.Threads})
			if err != nil {
				return false
			}
			connected := 0
			for p, place := range places {
				values := cross.RawRowView(p)
				self := values[place]
				values = slices.DeleteFunc(values, func(v float64) bool { return math.Abs(v-self) <= 1e-9*self }) // the point, and its copies
				if len(values) == 0 || floats.Norm(values, 1) >= isolated*self {
					connected++
				}
			}
			return connected <= len(probed)/8
		}) {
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
func spaced(rows []int, n int) []int { return points.Take(rows, spacedBelow(len(rows), n)) }

// spacedBelow returns at most n of the numbers below end, evenly spread.
func spacedBelow(end, n int) []int {
	picked := make([]int, min(n, end))
	for k := range picked {
		picked[k] = int(int64(k) * int64(end) / int64(len(picked)))
	}
	return picked
}
