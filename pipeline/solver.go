package pipeline

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// Defaults. Those of a regression are multiplied by the stage's spread, as their units require.
const (
	usualNu           = 0.5
	defaultEpsilon    = 0.1
	defaultLambda     = 0.1 // of KRR
	defaultNoise      = 0.1
	defaultTolerance  = 1e-3 // of an SVM
	defaultWordLength = 5
)

// configure gives the stage its solver: the recipe's settings, with defaults for the rest.
func (p *Problem) configure(ctx context.Context, s *stage) error {
	r := p.recipe
	k, err := p.kernel(s)
	if err != nil {
		return err
	}
	s.settings = map[string]float64{}
	classWeights, err := p.classWeights(s)
	if err != nil {
		return err
	}
	number := func(name string, given *float64, fallback float64) float64 {
		s.settings[name] = *cmp.Or(given, &fallback)
		return s.settings[name]
	}
	c := func() float64 { return number("c", nil, cmp.Or(r.C, p.defaultC(s.spread))) }
	nu := func() float64 { return number("nu", nil, cmp.Or(r.Nu, p.defaultNu())) }
	tolerance := func() float64 { return number("tol", nil, cmp.Or(r.Tolerance, defaultTolerance*s.spread)) }

	switch r.Solver {
	case SVC:
		supervise(s, s.labels, solvers.SVC{Kernel: k, C: c(), ClassWeights: classWeights, Balanced: r.Balanced,
			Multiclass: r.Multiclass, Probability: r.Probability, Tolerance: tolerance(), Options: r.Options})
	case NuSVC:
		supervise(s, s.labels, solvers.NuSVC{Kernel: k, Nu: nu(), ClassWeights: classWeights, Balanced: r.Balanced,
			Multiclass: r.Multiclass, Probability: r.Probability, Tolerance: tolerance(), Options: r.Options})
	case SVR:
		supervise(s, s.targets, solvers.SVR{Kernel: k, C: c(), Epsilon: number("epsilon", r.Epsilon, defaultEpsilon*s.spread),
			Probability: r.Probability, Tolerance: tolerance(), Options: r.Options})
	case NuSVR:
		supervise(s, s.targets, solvers.NuSVR{Kernel: k, C: c(), Nu: nu(), Probability: r.Probability, Tolerance: tolerance(), Options: r.Options})
	case Logistic:
		supervise(s, s.labels, solvers.Logistic{Kernel: k, Lambda: number("lambda", r.Lambda, 1), ClassWeights: classWeights, Balanced: r.Balanced,
			Method: r.Method, Centers: r.Centers, Tolerance: r.Tolerance, Options: r.Options})
	case KRR:
		solver := solvers.KRR{Kernel: k, Method: r.Method, Centers: r.Centers, Tolerance: r.Tolerance, Options: r.Options}
		if !r.AutoLambda {
			solver.Lambda = number("lambda", r.Lambda, defaultLambda)
		} else if solver.Lambdas, err = p.lambdas(ctx, s, k); err != nil {
			return err
		}
		supervise(s, s.targets, solver)
	case GP:
		solver, err := p.gaussianProcess(s)
		if err != nil {
			return err
		}
		if solver.Noise = number("noise", r.Noise, defaultNoise*s.spread*s.spread); solver.Noise == 0 { // which a search would take for no starting value
			solver.Fixed = append(solver.Fixed, "noise")
		}
		supervise(s, s.targets, solver)
	case GPC:
		gp, err := p.gaussianProcess(s)
		if err != nil {
			return err
		}
		supervise(s, s.labels, solvers.GPC{Kernel: gp.Kernel, Optimize: gp.Optimize, Local: gp.Local, Fixed: gp.Fixed, Bounds: gp.Bounds, Priors: gp.Priors,
			Restarts: gp.Restarts, Method: gp.Method, Centers: gp.Centers, Options: gp.Options})
	case Spline:
		supervise(s, s.targets, solvers.Spline{Lambda: number("lambda", r.Lambda, 0), Options: r.Options})
	case OneClass:
		solver := solvers.OneClass{Kernel: k, Nu: nu(), Probability: r.Probability, Tolerance: tolerance(), Options: r.Options}
		s.fit = func(ctx context.Context) (solvers.Model, error) { return solver.Fit(ctx, s.x) }
	case PCA:
		solver := solvers.PCA{Kernel: k, Components: r.Components, Tolerance: r.Tolerance, Options: r.Options}
		s.fit = func(ctx context.Context) (solvers.Model, error) { return solver.Fit(ctx, s.x) }
	}
	return nil
}

// defaultC returns the targets' spread, which is to C as 1 is for standardised targets. Where the
// data are taken in their own units it returns LIBSVM's 1, unless that is out of proportion.
func (p *Problem) defaultC(spread float64) float64 {
	const most = 100 // spreads, past which a fit is slow and follows the noise
	if p.layout.format == dataset.Table && !p.textbook {
		return spread
	}
	return max(spread, min(1, most*spread))
}

// defaultNu returns ½, or half of the most that ν-SVC can take where the classes are too unequal for that.
func (p *Problem) defaultNu() float64 {
	if limit := p.maxNu(); limit <= usualNu {
		return limit / 2
	}
	return usualNu
}

// maxNu returns the largest ν that is feasible for every set of rows that will be fitted:
// twice the share of the smaller side, in the most unequal of a ν-SVC's machines.
func (p *Problem) maxNu() float64 {
	r, limit := p.recipe, 1.0
	if r.Solver != NuSVC {
		return limit
	}
	codes, _ := p.classes.codes()
	folds := p.folds
	if folds == nil {
		folds = []solvers.Fold{{}}
	}
	for _, fold := range folds {
		totals := make([]float64, len(codes))
		for i, w := range p.weightsOf(fold.Train) {
			k, _ := slices.BinarySearch(codes, p.labels[i])
			totals[k] += w
		}
		for k := 0; k < len(totals) && r.Balanced; k++ {
			totals[k] = math.Ceil(min(totals[k], 1))
		}
		for label, weight := range r.ClassWeights {
			if k := p.classes.find(label); k >= 0 {
				totals[k] *= weight
			}
		}
		if totals = slices.DeleteFunc(totals, func(t float64) bool { return !(t > 0) }); len(totals) < 2 {
			continue
		}
		small, large := slices.Min(totals), slices.Max(totals)
		if r.Multiclass == solvers.OneVsAll {
			large = floats.Sum(totals) - small
		}
		limit = min(limit, 2*small/(small+large))
	}
	return limit
}

func supervise[Y solvers.Target, M solvers.Model](s *stage, y []Y, solver interface {
	Fit(context.Context, dataset.Points, []Y) (M, error)
}) {
	s.solver = solver
	s.fit = func(ctx context.Context) (solvers.Model, error) {
		if s.train == nil {
			return solver.Fit(ctx, s.x, y)
		}
		x, err := s.trained(ctx)
		if err != nil {
			return nil, err
		}
		return solver.Fit(ctx, x, points.Take(y, s.train))
	}
}

// kernel returns the kernel for the stage's scaled points.
func (p *Problem) kernel(s *stage) (kernels.Kernel, error) {
	k, err := p.givenKernel(s)
	if err == nil {
		k, _ = p.withVariances(s, k)
	}
	return k, err
}

// givenKernel is kernel without the variances that a Gaussian process adds.
func (p *Problem) givenKernel(s *stage) (kernels.Kernel, error) {
	if p.recipe.Kernel == nil {
		return p.defaultKernel(s), nil
	}
	k, err := s.encoder.scaledKernel(p.recipe.Kernel)
	if err != nil {
		return nil, badSetting("kernel", "%w (--kernel)", err)
	}
	return k, nil
}

func (p *Problem) defaultKernel(s *stage) kernels.Kernel {
	switch p.in.set.(type) {
	case points.Strings:
		return wordKernel(defaultWordLength)
	case points.Graphs:
		return graphKernel(0)
	}
	if p.recipe.Solver.gaussian() {
		return p.defaultGPKernel(s)
	}
	return kernels.RBF{}
}

func wordKernel(length int) kernels.Kernel {
	return kernels.Normalized{Kernel: kernels.Spectrum{Length: length}}
}

func graphKernel(iterations int) kernels.Kernel {
	return kernels.Normalized{Kernel: kernels.WeisfeilerLehman{Iterations: iterations}}
}

// classWeights returns the recipe's by their codes, and notes them in the settings.
func (p *Problem) classWeights(s *stage) (map[int]float64, error) {
	if p.recipe.ClassWeights == nil {
		return nil, nil
	}
	codes, _ := p.classes.codes()
	weights := map[int]float64{}
	for _, label := range slices.Sorted(maps.Keys(p.recipe.ClassWeights)) {
		k := p.classes.find(label)
		if k < 0 {
			return nil, badSetting("class-weight", "no class is called %q (--class-weight): the classes are %s", label, listed(p.classes.words))
		}
		weights[codes[k]] = p.recipe.ClassWeights[label]
		s.settings["class-weight "+p.classes.words[k]] = weights[codes[k]]
	}
	return weights, nil
}
