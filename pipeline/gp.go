package pipeline

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/mercer-go/mercer/internal/param"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

const (
	// maxLengthScales is the most features for which a GP's default kernel has a length scale each.
	maxLengthScales = 32
	// latentVariance is the default size of a classifier's kernel: its probabilities then range from about 0.02 to 0.98.
	latentVariance = 4
)

func (s Solver) gaussian() bool { return s == GP || s == GPC }

// optimizes reports whether a fit searches for a Gaussian process's hyperparameters.
func (r Recipe) optimizes() bool { return r.Solver.gaussian() && !r.NoOptimize }

// limits reports whether the recipe has bounds or a prior for q.
func (r Recipe) limits(q param.Info) bool {
	_, bounded := param.Lookup(r.Bounds, q)
	_, believed := param.Lookup(r.Priors, q)
	return bounded || believed
}

// withVariances gives a variance to each term of a Gaussian process's kernel k that has none, where that is
// to be optimised or k is the default. It also returns k's own hyperparameters, under their names in the result.
func (p *Problem) withVariances(s *stage, k kernels.Kernel) (kernels.Kernel, []param.Info) {
	r, variance := p.recipe, s.spread*s.spread
	if r.Solver == GPC && r.NoOptimize {
		variance = latentVariance
	} else if r.Solver == GPC {
		variance = 0 // which leaves it to the solver
	}
	if !r.Solver.gaussian() || r.Kernel != nil && (r.NoOptimize || p.textbook) {
		return k, kernels.Describe(k)
	}
	const added = -1 // which no valid variance is
	own := slices.DeleteFunc(kernels.Describe(scaleTerms(k, added)), func(q param.Info) bool { return q.Kind == param.Variance && q.Value == added })
	return scaleTerms(k, variance), own
}

// scaleTerms multiplies by a scale each term of k's sum that has no variance in it.
func scaleTerms(k kernels.Kernel, scale float64) kernels.Kernel {
	switch k := k.(type) {
	case kernels.Sum:
		k = slices.Clone(k)
		for i := range k {
			k[i] = scaleTerms(k[i], scale)
		}
		return k
	case kernels.On:
		if _, ok := k.Kernel.(kernels.Sum); ok {
			k.Kernel = scaleTerms(k.Kernel, scale)
			return k
		}
	}
	if slices.ContainsFunc(kernels.Describe(k), func(q param.Info) bool { return q.Kind == param.Variance }) {
		return k
	}
	return kernels.Scaled{Scale: scale, Kernel: k}
}

// defaultGPKernel has a length scale for each feature, if those are few and will be optimised.
func (p *Problem) defaultGPKernel(s *stage) kernels.Kernel {
	if _, d := s.x.Dims(); p.recipe.optimizes() && s.encoder.scales() && d <= maxLengthScales {
		return kernels.RBF{LengthScales: slices.Repeat([]float64{math.Sqrt(float64(d) / 2)}, d)} // γ = 1/d
	}
	return kernels.RBF{}
}

// gaussianProcess returns the settings of a GP on the stage's scaled points, but for the noise. A GPC shares them.
func (p *Problem) gaussianProcess(s *stage) (solvers.GP, error) {
	r := p.recipe
	written, err := p.givenKernel(s)
	if err != nil {
		return solvers.GP{}, err
	}
	k, own := p.withVariances(s, written)
	gp := solvers.GP{
		Kernel: k, Optimize: !r.NoOptimize, Local: r.Local, Restarts: r.Restarts, Bounds: map[string][2]float64{}, Priors: map[string]solvers.Prior{},
		Method: r.Method, Centers: r.Centers, Tolerance: r.Tolerance, Options: r.Options,
	}
	if r.NoOptimize {
		return gp, nil
	}
	all := kernels.Describe(k)
	if r.Solver == GP {
		all = append(all, param.Info{Name: "noise", Kind: param.Noise})
	}
	// Added variances renumber the kernel's own. A name means what it did as the kernel was written, if it meant anything.
	renamed := map[string]string{}
	for i, q := range kernels.Describe(written) {
		renamed[q.Name] = own[i].Name
	}
	named := map[string]bool{}
	for _, name := range r.Fixed {
		named[name] = true
	}
	fixed, errFixed := resolveNames("fixed", named, renamed, all)
	bounds, errBounds := resolveNames("bounds", r.Bounds, renamed, all)
	priors, errPriors := resolveNames("prior", r.Priors, renamed, all)
	if err := cmp.Or(errFixed, errBounds, errPriors); err != nil {
		return gp, err
	}
	gp.Fixed = slices.Sorted(maps.Keys(fixed))
	for _, q := range all {
		factor := s.encoder.lengthFactor(q)
		if b, ok := param.Lookup(bounds, q); ok {
			gp.Bounds[q.Name] = [2]float64{factor * b[0], factor * b[1]}
		}
		if prior, ok := param.Lookup(priors, q); ok {
			gp.Priors[q.Name] = prior.Times(factor)
		}
	}
	for _, name := range gp.Fixed {
		if _, bounded := bounds[name]; bounded || priors[name] != nil {
			return gp, badSetting("fixed", "%s is fixed (--fixed), so it can have no bounds or prior", name)
		}
	}
	return gp, nil
}

// resolveNames returns a flag's settings under the names that they have among all the hyperparameters.
func resolveNames[T any](flag string, settings map[string]T, renamed map[string]string, all []param.Info) (map[string]T, error) {
	resolved := map[string]T{}
	for _, given := range slices.Sorted(maps.Keys(settings)) {
		name := cmp.Or(renamed[given], given)
		if _, twice := resolved[name]; twice {
			return nil, badSetting(flag, "--%s names one variance in two ways, of which one is %s: write a variance for every term of the kernel", flag, given)
		}
		if !slices.ContainsFunc(all, func(q param.Info) bool { return q.HasName(name) }) {
			return nil, unknownName(flag, name, all)
		}
		resolved[name] = settings[given]
	}
	return resolved, nil
}

func unknownName(flag, name string, all []param.Info) error {
	var known []string
	for _, q := range all {
		known = append(known, q.Name)
	}
	hint := ""
	if slices.Contains(known, strings.Replace(name, ".lengthscale", ".gamma", 1)) {
		hint = "; an rbf has a length scale once the kernel gives it one, as in rbf(lengthscale=1)"
	}
	return badSetting(flag, "there is no hyperparameter %q (--%s): there are %s%s", name, flag, listed(known), hint)
}

// withColumns follows each length scale that a warning about the kernel k names by the name of its column.
func (e *encoder) withColumns(warning string, k kernels.Kernel) string {
	var pairs []string
	owners := e.owners()
	for _, q := range kernels.Describe(k) {
		if q.PerFeature && q.Feature < len(owners) {
			pairs = append(pairs, q.Name, fmt.Sprintf("%s (%.40q)", q.Name, owners[q.Feature]))
		}
	}
	return strings.NewReplacer(pairs...).Replace(warning)
}

// checkSearch refuses settings of a Gaussian process's search that are wrong whatever the kernel.
func (r Recipe) checkSearch() error {
	given := r.given()
	for _, flag := range []string{"bounds", "prior", "restarts", "local"} {
		if given[flag] && r.NoOptimize {
			return badSetting(flag, "--%s guides the search for hyperparameters, which --no-optimize turns off", flag)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Bounds)) {
		if b := r.Bounds[name]; !(b[0] <= b[1]) || !strings.HasSuffix(name, "coef0") && (b[0] < 0 || b[1] == 0) || math.IsInf(b[0], 1) {
			return badSetting("bounds", "--bounds gives %s from %v to %v, which leaves no value: give the least first, and only values that it can take", name, b[0], b[1])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Priors)) {
		if r.Priors[name] == nil {
			return badSetting("prior", "the prior of %s is nil (--prior)", name)
		}
	}
	return nil
}
