// Package hyper chooses a Gaussian process's hyperparameters. It turns them into the
// bounded variables of an optimiser, and searches those for the greatest evidence.
package hyper

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/param"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// Noise is the name of the last hyperparameter, which is not the kernel's.
const Noise = "noise"

// defaultRange is the factor by which a value without bounds may move beyond both its start and the data's scale.
const defaultRange = 1e6

// Prior is the logarithm of a density over a hyperparameter's logarithm, but for a constant, with its derivative.
type Prior func(logValue float64) (logDensity, slope float64)

// Settings are the starting values, with 0 for those to take from the data, and
// the limits on them by name.
type Settings struct {
	Kernel kernels.Kernel
	Noise  float64
	Fixed  []string
	Bounds map[string][2]float64
	Priors map[string]Prior
	// Noiseless says that the targets are not normal values, so that the noise is 0 and has no name.
	// OwnNoise says that they have further noises, which no hyperparameter multiplies.
	Noiseless, OwnNoise bool
	// MostVariance, if not 0, is the default upper bound of a variance that was left at zero, and has no prior.
	MostVariance float64
}

// Box has a variable for each hyperparameter that is not fixed: its logarithm,
// or for one that may be zero or negative its inverse hyperbolic sine.
type Box struct {
	Start, Lower, Upper []float64

	kernel kernels.Kernel
	params []param.Info // at the start, with the noise last
	free   []variable
	// amplitudes are variables that multiply the kernel and the noise as a whole when they all move alike, or nil.
	amplitudes []int
}

// variable is a hyperparameter that is not fixed.
type variable struct {
	param.Info
	index   int        // in the box's params
	bounds  [2]float64 // on its value
	bounded bool       // by the user
	scale   float64    // its value at the data's scale
	prior   Prior      // or nil
	// restsAtBound says that its default bound is a proper place for it to end.
	restsAtBound bool
}

// New returns the box for a fit to the validated points x of all the ranks of g, and targets of this mean square.
func New(ctx context.Context, g *cluster.Group, s Settings, x points.Set, meanSquare float64) (*Box, error) {
	noise := param.Info{Name: Noise, Value: s.Noise, Kind: param.Noise}
	given := append(kernels.Describe(s.Kernel), noise)
	if len(given) == 1 { // perhaps because the kernel is nil
		if err := kernels.Validate(s.Kernel); err != nil {
			return nil, err
		}
	}
	named := given
	if s.Noiseless {
		named = given[:len(given)-1]
	}
	if err := checkNames(named, slices.Concat(s.Fixed, slices.Sorted(maps.Keys(s.Bounds)), slices.Sorted(maps.Keys(s.Priors)))); err != nil {
		return nil, err
	}
	fixed := func(p param.Info) bool {
		return slices.ContainsFunc(s.Fixed, p.HasName) || s.Noiseless && p.Kind == param.Noise
	}
	scales, err := measure(ctx, g, x, meanSquare)
	if err != nil {
		return nil, err
	}
	var start []kernels.Param
	for _, p := range given {
		if _, isScale := p.Kernel.(kernels.Scaled); p.Value == 0 && (isScale || !fixed(p)) { // a scale has no default of its own
			p.Value = scales.guess(p)
		}
		start = append(start, kernels.Param{Name: p.Name, Value: p.Value})
	}
	k, err := kernels.WithParams(s.Kernel, start[:len(start)-1]...)
	if err != nil {
		return nil, err
	}
	if k, err = lower.ResolveShare(ctx, g, k, x, nil); err != nil {
		return nil, err
	}
	noise.Value = start[len(start)-1].Value
	box := &Box{kernel: k, params: append(kernels.Describe(k), noise)}
	for i, p := range box.params {
		if fixed(p) {
			continue
		}
		v := variable{Info: p, index: i, scale: cmp.Or(scales.guess(p), p.Value)}
		v.prior, _ = param.Lookup(s.Priors, p)
		if v.bounds, v.bounded = param.Lookup(s.Bounds, p); !v.bounded {
			v.bounds = defaultBounds(p, v.scale)
			v.restsAtBound = p.Kind == param.Offset || p.Kind == param.Noise && s.OwnNoise
			if s.MostVariance > 0 && p.Kind == param.Variance && given[i].Value == 0 && v.prior == nil {
				v.bounds[1], v.restsAtBound = s.MostVariance, true
			}
		}
		if err := box.add(v); err != nil {
			return nil, err
		}
	}
	if !s.Noiseless && !s.OwnNoise {
		box.findAmplitudes()
	}
	return box, nil
}

func checkNames(params []param.Info, names []string) error {
	for _, name := range names {
		if !slices.ContainsFunc(params, func(p param.Info) bool { return p.HasName(name) }) {
			var known []string
			for _, p := range params {
				known = append(known, p.Name)
			}
			return fmt.Errorf("there is no hyperparameter %q to fix, bound or give a prior: there are %q", name, known)
		}
	}
	return nil
}

func defaultBounds(p param.Info, scale float64) [2]float64 {
	switch p.Kind {
	case param.Offset: // a negative one can make a kernel indefinite
		return [2]float64{min(p.Value, 0), max(p.Value, 1) * defaultRange}
	case param.Decay:
		return [2]float64{p.Value / defaultRange, 1}
	}
	return [2]float64{min(p.Value, scale) / defaultRange, max(p.Value, scale) * defaultRange}
}

// add gives the box a variable. A start outside its bounds moves to the nearer.
func (b *Box) add(v variable) error {
	given := v.bounds
	if v.Kind == param.Decay {
		v.bounds[1] = min(v.bounds[1], 1)
	}
	least, most := v.bounds[0], v.bounds[1]
	switch {
	case !(least <= most) || v.Kind != param.Offset && least < 0 || math.IsInf(v.from(v.Value), 0):
		return fmt.Errorf("the bounds of %s are %v and %v: give the least value first, and values that it can take", v.Name, given[0], given[1])
	case v.prior != nil && v.Kind == param.Offset:
		return fmt.Errorf("%s may be zero or negative, and priors are for positive values: bound it instead", v.Name)
	}
	b.free = append(b.free, v)
	b.Start, b.Lower, b.Upper = append(b.Start, v.from(v.Value)), append(b.Lower, v.from(least)), append(b.Upper, v.from(most))
	return nil
}

// periodStretch multiplies the logarithm of a period. An error in a period adds up over the cycles, so the likelihood is far steeper by it.
const periodStretch = 50

// from returns the variable for a value, moved inside the bounds.
func (v variable) from(value float64) float64 {
	switch value = v.clamp(value); v.Kind {
	case param.Offset:
		return math.Asinh(value)
	case param.Period:
		return periodStretch * math.Log(value)
	}
	return math.Log(value)
}

// value undoes from, and returns the derivative too.
func (v variable) value(at float64) (value, derivative float64) {
	switch v.Kind {
	case param.Offset:
		return v.clamp(math.Sinh(at)), math.Cosh(at)
	case param.Period:
		return v.clamp(math.Exp(at / periodStretch)), math.Exp(at/periodStretch) / periodStretch
	}
	return v.clamp(math.Exp(at)), math.Exp(at)
}

func (v variable) clamp(value float64) float64 { return min(max(value, v.bounds[0]), v.bounds[1]) }

// At returns the hyperparameters at a point. The kernel is nil if one overflowed.
func (b *Box) At(point []float64) (k kernels.Kernel, noise float64) {
	params := make([]kernels.Param, len(b.params))
	for i, p := range b.params {
		params[i] = kernels.Param{Name: p.Name, Value: p.Value}
	}
	for j, v := range b.free {
		params[v.index].Value, _ = v.value(point[j])
	}
	last := len(params) - 1
	k, _ = kernels.WithParams(b.kernel, params[:last]...)
	return k, params[last].Value
}

// chain sets dst to the gradient by the variables, given the one by all the hyperparameters.
func (b *Box) chain(dst, point, gradient []float64) {
	for j, v := range b.free {
		_, derivative := v.value(point[j])
		dst[j] = derivative * gradient[v.index]
	}
}

// logPrior returns the sum of the priors at a point, and adds its gradient to dst unless that is nil.
func (b *Box) logPrior(dst, point []float64) (sum float64) {
	for j, v := range b.free {
		if v.prior == nil {
			continue
		}
		value, derivative := v.value(point[j])
		logDensity, slope := v.prior(math.Log(value))
		if sum += logDensity; dst != nil {
			dst[j] += slope * derivative / value
		}
	}
	return sum
}

// FitsNoise reports whether the noise is a variable.
func (b *Box) FitsNoise() bool { return len(b.free) > 0 && b.free[len(b.free)-1].Kind == param.Noise }
