package solvers_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// training is what any solver may be given.
type training struct {
	kernel  kernels.Kernel
	x       dataset.Points
	y       []float64 // 0, 1 or 2: a label, or a number
	options solvers.Options
}

func (d training) labels() []int {
	labels := make([]int, len(d.y))
	for i, v := range d.y {
		labels[i] = int(v)
	}
	return labels
}

// anySolver is a solver behind one signature.
type anySolver struct {
	name    string
	targets string // "numbers", "labels" or ""
	fit     func(ctx context.Context, d training) (solvers.Model, error)
}

func asModel[M interface {
	solvers.Model
	comparable
}](m M, err error) (solvers.Model, error) {
	if m == *new(M) {
		return nil, err
	}
	return m, err
}

// everySolver lists the solvers that take a kernel, with each method that has a fit of its own.
var everySolver = []anySolver{
	{"svc", "labels", func(ctx context.Context, d training) (solvers.Model, error) {
		return asModel(solvers.SVC{Kernel: d.kernel, Tolerance: 1e-9, Options: d.options}.Fit(ctx, d.x, d.labels()))
	}},
	{"svc-probability", "labels", func(ctx context.Context, d training) (solvers.Model, error) {
		return asModel(solvers.SVC{Kernel: d.kernel, Probability: true, Tolerance: 1e-9, Options: d.options}.Fit(ctx, d.x, d.labels()))
	}},
	{"nu-svc", "labels", func(ctx context.Context, d training) (solvers.Model, error) {
		return asModel(solvers.NuSVC{Kernel: d.kernel, Multiclass: solvers.OneVsAll, Tolerance: 1e-9, Options: d.options}.Fit(ctx, d.x, d.labels()))
	}},
	{"svr", "numbers", func(ctx context.Context, d training) (solvers.Model, error) {
		return asModel(solvers.SVR{Kernel: d.kernel, Epsilon: 0.1, Probability: true, Tolerance: 1e-9, Options: d.options}.Fit(ctx, d.x, d.y))
	}},
	{"nu-svr", "numbers", func(ctx context.Context, d training) (solvers.Model, error) {
		return asModel(solvers.NuSVR{Kernel: d.kernel, Tolerance: 1e-9, Options: d.options}.Fit(ctx, d.x, d.y))
	}},
	{"one-class", "", func(ctx context.Context, d training) (solvers.Model, error) {
		return asModel(solvers.OneClass{Kernel: d.kernel, Nu: 0.45, Tolerance: 1e-9, Options: d.options}.Fit(ctx, d.x))
	}},
	{"krr", "numbers", func(ctx context.Context, d training) (solvers.Model, error) {
		return asModel(solvers.KRR{Kernel: d.kernel, Lambda: 0.1, Intercept: true, Options: d.options}.Fit(ctx, d.x, d.y))
	}},
	{"krr-cg", "numbers", func(ctx context.Context, d training) (solvers.Model, error) {
		return asModel(solvers.KRR{Kernel: d.kernel, Lambda: 0.1, Method: solvers.CG, Options: d.options}.Fit(ctx, d.x, d.y))
	}},
	{"krr-nystrom", "numbers", func(ctx context.Context, d training) (solvers.Model, error) {
		return asModel(solvers.KRR{Kernel: d.kernel, Lambda: 0.1, Method: solvers.Nystrom, Centers: 8, Options: d.options}.Fit(ctx, d.x, d.y))
	}},
	{"gp", "numbers", func(ctx context.Context, d training) (solvers.Model, error) {
		return asModel(solvers.GP{Kernel: d.kernel, Noise: 0.1, Center: true, Options: d.options}.Fit(ctx, d.x, d.y))
	}},
	{"gp-cg", "numbers", func(ctx context.Context, d training) (solvers.Model, error) {
		return asModel(solvers.GP{Kernel: d.kernel, Noise: 0.1, Method: solvers.CG, Options: d.options}.Fit(ctx, d.x, d.y))
	}},
	{"gp-nystrom", "numbers", func(ctx context.Context, d training) (solvers.Model, error) {
		return asModel(solvers.GP{Kernel: d.kernel, Noise: 0.1, Method: solvers.Nystrom, Centers: 8, Options: d.options}.Fit(ctx, d.x, d.y))
	}},
	{"gp-approx", "numbers", func(ctx context.Context, d training) (solvers.Model, error) {
		return asModel(solvers.GP{Kernel: d.kernel, Noise: 0.1, Method: solvers.Approx, Centers: 8, Options: d.options}.Fit(ctx, d.x, d.y))
	}},
	{"gpc", "labels", func(ctx context.Context, d training) (solvers.Model, error) {
		return asModel(solvers.GPC{Kernel: d.kernel, Options: d.options}.Fit(ctx, d.x, d.labels()))
	}},
	{"gpc-approx", "labels", func(ctx context.Context, d training) (solvers.Model, error) {
		return asModel(solvers.GPC{Kernel: d.kernel, Method: solvers.Approx, Centers: 8, Options: d.options}.Fit(ctx, d.x, d.labels()))
	}},
	{"pca", "", func(ctx context.Context, d training) (solvers.Model, error) {
		return asModel(solvers.PCA{Kernel: d.kernel, Components: 2, Options: d.options}.Fit(ctx, d.x))
	}},
	{"logistic", "labels", func(ctx context.Context, d training) (solvers.Model, error) {
		return asModel(solvers.Logistic{Kernel: d.kernel, Lambda: 0.01, Tolerance: 1e-13, Options: d.options}.Fit(ctx, d.x, d.labels()))
	}},
	{"logistic-nystrom", "labels", func(ctx context.Context, d training) (solvers.Model, error) {
		return asModel(solvers.Logistic{Kernel: d.kernel, Method: solvers.Nystrom, Centers: 8, Tolerance: 1e-13, Options: d.options}.Fit(ctx, d.x, d.labels()))
	}},
}

// splineSolver fits only the input kind "line".
var splineSolver = anySolver{"spline", "numbers", func(ctx context.Context, d training) (solvers.Model, error) {
	return asModel(solvers.Spline{Options: d.options}.Fit(ctx, d.x, d.y))
}}

// allAnswers returns every number that m gives for the points z.
func allAnswers(ctx context.Context, m solvers.Model, z dataset.Points) ([]float64, error) {
	cells := func(m *mat.Dense) []float64 {
		if m == nil {
			return nil
		}
		return m.RawMatrix().Data
	}
	switch m := m.(type) {
	case *solvers.OneClassModel:
		f, err := m.Decision(ctx, z)
		return cells(f), err
	case *solvers.PCAModel:
		f, err := m.Transform(ctx, z)
		return cells(f), err
	case solvers.Regressor:
		p, err := solvers.PredictAll(ctx, m, z)
		return slices.Concat(p.Values, p.Std), err
	case solvers.Classifier:
		p, err := solvers.PredictAll[int](ctx, m, z)
		all := slices.Concat(cells(p.Decision), cells(p.Probabilities))
		for _, label := range p.Values {
			all = append(all, float64(label))
		}
		return all, err
	}
	return nil, fmt.Errorf("a %T has no known answers", m)
}

// The rows of every kind of input. The golden files depend on them, and on their values.
const trainRows, testRows = 24, 4

// anyInput is a kind of points.
type anyInput struct {
	name   string
	kernel kernels.Kernel
	// build returns points i0 to i1 in new memory, and a function that overwrites it.
	build func(i0, i1 int) (x dataset.Points, spoil func())
}

func (in anyInput) training() (d training, spoil func()) {
	d.kernel = in.kernel
	d.x, spoil = in.build(0, trainRows)
	for i := range trainRows {
		d.y = append(d.y, float64(i%3))
	}
	return d, spoil
}

func (in anyInput) queries() dataset.Points {
	z, _ := in.build(trainRows, trainRows+testRows)
	return z
}

// randomRows returns rows i0 to i1 of a table of numbers that are not negative,
// and lean towards the row's class, i mod 3.
func randomRows(i0, i1, d int) *mat.Dense {
	x := mat.NewDense(i1-i0, d, nil)
	for i := i0; i < i1; i++ {
		random := rand.NewPCG(uint64(i), 7)
		for j := range d {
			sixtyFourths := random.Uint64() >> 58
			if j%3 == i%3 {
				sixtyFourths += 48
			} else if sixtyFourths < 16 {
				sixtyFourths = 0
			}
			x.Set(i-i0, j, float64(sixtyFourths)/64)
		}
	}
	return x
}

func denseInput(d int) func(i0, i1 int) (dataset.Points, func()) {
	return func(i0, i1 int) (dataset.Points, func()) {
		x := randomRows(i0, i1, d)
		return x, x.Zero
	}
}

// fromRows makes a value of each of the random rows i0 to i1.
func fromRows[T any](i0, i1, d int, convert func(row []float64) T) []T {
	x, values := randomRows(i0, i1, d), make([]T, i1-i0)
	for i := range values {
		values[i] = convert(x.RawRowView(i))
	}
	return values
}

func sparseInput(i0, i1 int) (dataset.Points, func()) {
	x, _ := dataset.Sparse(fromRows(i0, i1, 3, func(row []float64) (v dataset.SparseVector) {
		for j, value := range row {
			if value != 0 {
				v.Index, v.Value = append(v.Index, j*1_000_000), append(v.Value, value)
			}
		}
		return v
	}))
	return x, func() {}
}

func stringInput(i0, i1 int) (dataset.Points, func()) {
	texts := fromRows(i0, i1, 12, func(row []float64) (text string) {
		for j, v := range row {
			text += []string{"A", "C", "é", "G", "T", "語"}[j%3+3*int(v)]
		}
		return text
	})
	return dataset.Strings(texts), func() { clear(texts) }
}

func graphInput(i0, i1 int) (dataset.Points, func()) {
	graphs := fromRows(i0, i1, 7, func(row []float64) (g dataset.Graph) {
		for j, v := range row {
			g.Labels = append(g.Labels, j%3+3*int(v))
			if j > 0 && v > 0 {
				g.Edges = append(g.Edges, [2]int{int(64*v) % j, j})
			}
		}
		return g
	})
	return dataset.Graphs(graphs), func() {
		for _, g := range graphs {
			clear(g.Labels)
		}
	}
}

func gaussian(a, b []float64) float64 { return math.Exp(-math.Pow(floats.Distance(a, b, 2), 2)) }

func precomputedInput(i0, i1 int) (dataset.Points, func()) {
	x, z := randomRows(0, trainRows, 3), randomRows(i0, i1, 3)
	k, diagonal := mat.NewDense(i1-i0, trainRows, nil), slices.Repeat([]float64{1}, i1-i0)
	k.Apply(func(i, j int, _ float64) float64 { return gaussian(z.RawRowView(i), x.RawRowView(j)) }, k)
	return dataset.Precomputed(k, diagonal), func() { k.Zero(); clear(diagonal) }
}

type colour struct{ R, G, B float64 }

var colourKernel = kernels.Func("colour", func(a, b colour) float64 {
	return gaussian([]float64{a.R, a.G, a.B}, []float64{b.R, b.G, b.B})
})

func itemInput(i0, i1 int) (dataset.Points, func()) {
	colours := fromRows(i0, i1, 3, func(row []float64) colour { return colour{row[0], row[1], row[2]} })
	return dataset.Items(colours), func() { clear(colours) }
}

// The first four kinds are the same points under the same kernel.
var (
	denseKind       = anyInput{"dense", kernels.RBF{Gamma: 1}, denseInput(3)}
	sparseKind      = anyInput{"sparse", kernels.RBF{Gamma: 1}, sparseInput}
	precomputedKind = anyInput{"precomputed", kernels.Precomputed{}, precomputedInput}
	itemKind        = anyInput{"items", colourKernel, itemInput}
	lineKind        = anyInput{"line", nil, denseInput(1)}

	everyInput = []anyInput{
		denseKind, sparseKind, precomputedKind, itemKind,
		{"strings", kernels.Normalized{Kernel: kernels.Spectrum{Length: 2}}, stringInput},
		{"graphs", kernels.WeisfeilerLehman{Iterations: 1}, graphInput},
	}
)

// everyCase visits each solver with each kind of input that it takes.
func everyCase(yield func(anySolver, anyInput) bool) {
	for _, s := range everySolver {
		for _, in := range everyInput {
			if !yield(s, in) {
				return
			}
		}
	}
	yield(splineSolver, lineKind)
}
