package pipeline

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/param"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// grid is what a search tries: each of the kernels, if any, with all the values.
type grid struct {
	values solvers.Grid
	// kernels differ in a whole number, such as a word's length, which no Grid can vary.
	kernels []kernels.Kernel
	name    string
	first   int
}

// solverNumbers are the names in a grid that are not the kernel's.
var solverNumbers = []string{"c", "nu", "epsilon", "lambda", "noise"}

// unitsOf returns the features, by ownerOf, in whose units g gives a hyperparameter of the stage's kernel, or nil if there are none.
func (p *Problem) unitsOf(s *stage, g solvers.Grid) (features map[string]bool) {
	k, _ := p.kernel(s) // which preparing s has checked
	names, owners := slices.Collect(maps.Keys(g)), s.encoder.owners()
	for _, q := range kernels.Describe(k) {
		if !q.IsLength() || !slices.ContainsFunc(names, q.HasGridName) || !s.encoder.scales() {
			continue
		}
		if features == nil {
			features = map[string]bool{}
		}
		for _, j := range columnsOf(q, len(s.encoder.scaling.Scale)) {
			features[ownerOf(j, owners)] = true
		}
	}
	return features
}

// defaultGrid returns the given values, with defaults from the stage's training rows for what they and the recipe leave open.
func (p *Problem) defaultGrid(ctx context.Context, s *stage, given solvers.Grid) (grid, error) {
	r, g := p.recipe, grid{values: solvers.Grid{}}
	optimises := r.optimizes()
	switch {
	case r.AutoLambda:
	case r.C == 0 && r.Solver == SVC:
		g.values["c"] = powersOfFour(1./8, 8)
	case r.C == 0 && (r.Solver == SVR || r.Solver == NuSVR):
		g.values["c"] = powersOfFour(powerOfTwo(s.spread)/4, 5)
	case r.Nu == 0 && r.Solver == NuSVC:
		g.values["nu"] = []float64{0.05, 0.1, 0.2, 0.35, 0.5, 0.7}
		if limit := p.maxNu(); limit <= slices.Max(g.values["nu"]) {
			feasible := slices.DeleteFunc(g.values["nu"], func(nu float64) bool { return nu >= limit/2 })
			g.values["nu"] = append(feasible, limit/2, 0.9*limit)
		}
	case r.Lambda == nil && (r.Solver == KRR || r.Solver == Logistic):
		g.values["lambda"] = []float64{1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1, 10}
	case r.Lambda == nil && r.Solver == Spline:
		variance, err := s.totalVariance(ctx, nil)
		if err != nil {
			return g, err
		}
		// A spline smooths over a width of (λ·σ/n)^¼ or so, which this takes from σ/n to σ.
		n, cube := float64(s.rows()), math.Pow(variance, 1.5)
		g.values["lambda"] = solvers.LogSpace(cube/(n*n*n), cube*n, 17)
	case r.Noise == nil && r.Solver == GP && !optimises:
		g.values["noise"] = powersOfFour(powerOfTwo(s.spread*s.spread)/4096, 7)
	}
	variesKernel := slices.ContainsFunc(slices.Collect(maps.Keys(given)), func(name string) bool { return !slices.Contains(solverNumbers, name) })
	if !variesKernel && !optimises && r.Solver != Spline {
		if err := p.varyKernel(ctx, s, &g); err != nil {
			return g, err
		}
	}
	maps.Copy(g.values, given)
	return g, nil
}

func (p *Problem) varyKernel(ctx context.Context, s *stage, g *grid) error {
	k, err := numberColumns(p.recipe.Kernel, s.encoder.owners())
	if err != nil {
		return err
	}
	vary := func(name string, first, last int, kernel func(int) kernels.Kernel) {
		for i := first; i <= last && k == nil && !p.recipe.Solver.gaussian(); i++ {
			g.name, g.first, g.kernels = name, first, append(g.kernels, kernel(i))
		}
	}
	switch p.in.set.(type) {
	case points.Strings:
		vary("length", 3, 8, wordKernel)
		return nil
	case points.Graphs:
		vary("iterations", 1, 5, graphKernel)
		return nil
	}
	if k == nil {
		k = kernels.RBF{}
	}
	unset := slices.DeleteFunc(kernels.Describe(k), func(q param.Info) bool {
		return q.Value != 0 || q.Kind != param.Gamma && q.Kind != param.LengthScale
	})
	if len(unset) != 1 {
		return nil
	}
	variance, err := s.totalVariance(ctx, unset[0].Columns)
	if err != nil {
		return err
	}
	name := unset[0].Name
	if len(kernels.Describe(k)) == 1 {
		name = unset[0].Key
	}
	switch {
	case unset[0].Kind == param.LengthScale:
		g.values[name] = solvers.LogSpace(powerOfTwo(math.Sqrt(variance))/8, powerOfTwo(math.Sqrt(variance))*8, 7)
	case lower.Uses[kernels.Polynomial](k) || lower.Uses[kernels.Sigmoid](k): // a large γ only slows these down
		g.values[name] = powersOfFour(powerOfTwo(1/variance)/16, 3)
	default:
		g.values[name] = powersOfFour(powerOfTwo(1/variance)/64, 7)
	}
	return nil
}

// describe returns the settings of the i-th of n trials.
func (g grid) describe(values map[string]float64, i, n int) map[string]float64 {
	values = maps.Clone(values)
	if g.kernels != nil {
		values[g.name] = float64(g.first + i*len(g.kernels)/n)
	}
	return values
}

// totalVariance returns the sum of the variances in training of the given features, or of all for nil, or 1 if that is 0 or overflows.
func (s *stage) totalVariance(ctx context.Context, features []int) (float64, error) {
	valid, err := s.trained(ctx)
	if err != nil {
		return 0, err
	}
	variances, total, err := param.Variances(ctx, valid.Set)
	if features != nil {
		total = 0
		for _, j := range features {
			total += variances[j]
		}
	}
	if total == 0 || math.IsNaN(total) || math.IsInf(total, 1) {
		return 1, err
	}
	return total, err
}

func powerOfTwo(near float64) float64 { return math.Exp2(math.Round(math.Log2(near))) }

func powersOfFour(first float64, n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = math.Ldexp(first, 2*i)
	}
	return values
}
