// Package hyper turns a Gaussian process's hyperparameters into the bounded
// variables of an optimiser.
package hyper

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/param"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// Noise is the name of the last hyperparameter, which is not the kernel's.
const Noise = "noise"

const (
	// defaultRange is the factor by which a value without bounds may move beyond both
	// its start and the data's scale.
	defaultRange = 1e6
	// drawRange is the factor by which a restart may lie beyond both the start and the data's scale.
	drawRange = 30
)

// Settings are the starting values, with 0 for those to take from the data, and
// the limits on them by name.
type Settings struct {
	Kernel kernels.Kernel
	Noise  float64
	Fixed  []string
	Bounds map[string][2]float64
}

// Box has a variable for each hyperparameter that is not fixed: its logarithm,
// or for one that may be zero or negative its inverse hyperbolic sine.
type Box struct {
	Start, Lower, Upper []float64
	// Scales is the point at the data's scale.
	Scales []float64

	kernel kernels.Kernel
	params []param.Info // at the start
	free   []int        // the index in params of each variable
	bounds [][2]float64 // on its value
}

// New returns the box for a fit to the validated points x and the targets y.
func New(ctx context.Context, s Settings, x points.Set, y []float64) (*Box, error) {
	noise := param.Info{Name: Noise, Value: s.Noise, Kind: param.Noise}
	given := append(kernels.Describe(s.Kernel), noise)
	if len(given) == 1 { // perhaps because the kernel is nil
		if err := kernels.Validate(s.Kernel); err != nil {
			return nil, err
		}
	}
	bounded := slices.Sorted(maps.Keys(s.Bounds))
	if err := checkNames(given, slices.Concat(s.Fixed, bounded)); err != nil {
		return nil, err
	}
	fixed := func(p param.Info) bool {
		return slices.ContainsFunc(s.Fixed, p.HasName)
	}
	scales, err := measure(ctx, x, y)
	if err != nil {
		return nil, err
	}
	var start []kernels.Param
	for _, p := range given {
		if p.Value == 0 && !fixed(p) {
			p.Value = scales.guess(p)
		}
		start = append(start, kernels.Param{Name: p.Name, Value: p.Value})
	}
	k, err := kernels.WithParams(s.Kernel, start[:len(start)-1]...)
	if err != nil {
		return nil, err
	}
	if k, err = lower.Resolve(ctx, k, x, nil); err != nil {
		return nil, err
	}
	noise.Value = start[len(start)-1].Value
	box := &Box{kernel: k, params: append(kernels.Describe(k), noise)}
	for i, p := range box.params {
		if fixed(p) {
			continue
		}
		scale := cmp.Or(scales.guess(p), p.Value)
		bounds := defaultBounds(p, scale)
		for _, name := range bounded { // sorted, so "a[1]" overrides "a"
			if p.HasName(name) {
				bounds = s.Bounds[name]
			}
		}
		if err := box.add(i, bounds, scale); err != nil {
			return nil, err
		}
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
			return fmt.Errorf("there is no hyperparameter %q to fix or bound: there are %q", name, known)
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

// add makes hyperparameter i a variable. A start outside its bounds moves to the nearer.
func (s *Box) add(i int, bounds [2]float64, scale float64) error {
	p, least, most := s.params[i], bounds[0], bounds[1]
	if p.Kind == param.Decay {
		most = min(most, 1)
	}
	start := toVariable(p, min(max(p.Value, least), most))
	if !(least <= most) || p.Kind != param.Offset && least < 0 || math.IsInf(start, 0) {
		return fmt.Errorf("the bounds of %s are %v and %v: give the least value first, and values that it can take", p.Name, bounds[0], bounds[1])
	}
	s.free, s.bounds = append(s.free, i), append(s.bounds, [2]float64{least, most})
	s.Scales = append(s.Scales, toVariable(p, min(max(scale, least), most)))
	s.Start, s.Lower, s.Upper = append(s.Start, start), append(s.Lower, toVariable(p, least)), append(s.Upper, toVariable(p, most))
	return nil
}

func toVariable(p param.Info, value float64) float64 {
	if p.Kind == param.Offset {
		return math.Asinh(value)
	}
	return math.Log(value)
}

// fromVariable returns p's value, and its derivative by the variable.
func fromVariable(p param.Info, v float64) (value, derivative float64) {
	if p.Kind == param.Offset {
		return math.Sinh(v), math.Cosh(v)
	}
	return math.Exp(v), math.Exp(v)
}

// At returns the hyperparameters at a point. The kernel is nil if one overflowed.
func (s *Box) At(variables []float64) (k kernels.Kernel, noise float64) {
	values := make([]float64, len(s.params))
	for i, p := range s.params {
		values[i] = p.Value
	}
	for j, i := range s.free {
		value, _ := fromVariable(s.params[i], variables[j])
		values[i] = min(max(value, s.bounds[j][0]), s.bounds[j][1]) // against rounding
	}
	last := len(values) - 1
	return lower.WithParams(s.kernel, values[:last]), values[last]
}

// Chain sets dst to the gradient by the variables, given the one by all the hyperparameters.
func (s *Box) Chain(dst, variables []float64, gradient []kernels.Param) {
	for j, i := range s.free {
		_, derivative := fromVariable(s.params[i], variables[j])
		dst[j] = derivative * gradient[i].Value
	}
}

// Draw returns a random point within the bounds, about the start and the data's scale.
func (s *Box) Draw(random *rand.Rand) []float64 {
	point := make([]float64, len(s.Start))
	for j, start := range s.Start {
		least := max(min(start, s.Scales[j])-math.Log(drawRange), s.Lower[j])
		most := min(max(start, s.Scales[j])+math.Log(drawRange), s.Upper[j])
		point[j] = least + random.Float64()*(most-least)
	}
	return point
}
