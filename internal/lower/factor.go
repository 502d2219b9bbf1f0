package lower

import (
	"math"
	"slices"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// factor is an elementary vector kernel as backends take it.
type factor struct {
	compute.Factor
	// chain turns derivatives by the Factor's numbers into derivatives by the
	// kernel's hyperparameters. It is nil where there are none.
	chain func(g compute.Factor) []float64
}

// factorOf returns k as a factor, if it is an elementary vector kernel.
func factorOf(k kernels.Kernel) (factor, bool) {
	plain := func(r compute.Reduction) factor { return factor{Factor: compute.Factor{Reduction: r, Gamma: 1}} }
	switch k := k.(type) {
	case kernels.Linear:
		return plain(compute.Dot), true
	case kernels.Intersection:
		return plain(compute.Intersection), true
	case kernels.Hellinger:
		return plain(compute.Hellinger), true
	case kernels.AdditiveChiSquared:
		return plain(compute.Harmonic), true
	case kernels.Polynomial:
		return affine(compute.Factor{Profile: compute.Polynomial, Gamma: k.Gamma, Offset: k.Offset, Power: float64(k.Degree)}), true
	case kernels.Sigmoid:
		return affine(compute.Factor{Profile: compute.Tanh, Gamma: k.Gamma, Offset: k.Offset}), true
	case kernels.Laplacian:
		return exponential(compute.Manhattan, k.Gamma), true
	case kernels.ChiSquared:
		return exponential(compute.ChiSquared, k.Gamma), true
	case kernels.RBF:
		if k.Gamma != 0 {
			return exponential(compute.SquaredDistance, k.Gamma), true
		}
		return radial(compute.Exponential, 0.5, k.LengthScale, k.LengthScales), true
	case kernels.Matern:
		return radial(compute.Matern12+compute.Profile(k.Nu), 2*k.Nu, k.LengthScale, k.LengthScales), true
	case kernels.RationalQuadratic:
		f := radial(compute.RationalQuadratic, 0.5/k.Alpha, k.LengthScale, k.LengthScales)
		f.Power = k.Alpha
		return factor{f.Factor, func(g compute.Factor) []float64 {
			return slices.Insert(f.chain(g), 0, g.Power-g.Gamma*f.Gamma/k.Alpha)
		}}, true
	case kernels.Periodic:
		f := radial(compute.Exponential, 2, k.LengthScale, nil)
		f.Reduction, f.Period = compute.Periodic, k.Period
		return factor{f.Factor, func(g compute.Factor) []float64 { return slices.Insert(f.chain(g), 0, g.Period) }}, true
	}
	return factor{}, false
}

func affine(f compute.Factor) factor {
	return factor{f, func(g compute.Factor) []float64 { return []float64{g.Gamma, g.Offset} }}
}

func exponential(r compute.Reduction, gamma float64) factor {
	return factor{
		compute.Factor{Reduction: r, Profile: compute.Exponential, Gamma: gamma},
		func(g compute.Factor) []float64 { return []float64{g.Gamma} },
	}
}

// radial returns the profile of c·Σⱼ ((xⱼ − yⱼ)/ℓⱼ)², where ℓⱼ is each[j] or else all.
func radial(p compute.Profile, c, all float64, each []float64) factor {
	f := compute.Factor{Reduction: compute.SquaredDistance, Profile: p, Gamma: c}
	if len(each) == 0 {
		f.Gamma = c / (all * all)
		return factor{f, func(g compute.Factor) []float64 { return []float64{-2 * g.Gamma * f.Gamma / all} }}
	}
	f.Scales = make([]float64, len(each))
	for j, l := range each {
		f.Scales[j] = 1 / l
	}
	return factor{f, func(g compute.Factor) []float64 {
		d := make([]float64, len(each))
		for j, l := range each {
			d[j] = -g.Scales[j] / l / l
		}
		return d
	}}
}

// on returns f for the given features of wider points, or as it is for nil. Backends
// take them rising, so its scales are sorted with them.
func (f factor) on(columns []int) factor {
	f.Columns = slices.Sorted(slices.Values(columns))
	if columns == nil || f.Scales == nil {
		return f
	}
	places, sorted := make([]int, len(columns)), make([]float64, len(columns))
	for j, column := range columns {
		places[j], _ = slices.BinarySearch(f.Columns, column)
		sorted[places[j]] = f.Scales[j]
	}
	chain := f.chain
	f.Scales, f.chain = sorted, func(g compute.Factor) []float64 {
		g.Scales = points.Take(g.Scales, places)
		return chain(g)
	}
	return f
}

// representable reports whether squaring the length scales stayed in float64's range.
func (f factor) representable() bool {
	overflows := func(s float64) bool { return math.IsInf(s*s, 0) }
	return f.Gamma > 0 && !math.IsInf(f.Gamma, 0) && !slices.ContainsFunc(f.Scales, overflows)
}
