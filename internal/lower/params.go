package lower

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mercer-go/mercer/kernels"
)

// Param is a hyperparameter, with what an optimiser needs to know of it.
type Param struct {
	kernels.Param
	Kind Kind
}

// Kind says what a hyperparameter measures. All kinds but Offset are positive.
type Kind int

// The kinds.
const (
	Shape       Kind = iota // has no unit: α, or the length scale of a periodic kernel
	Variance                // multiplies the kernel: a scale or a constant
	Gamma                   // multiplies a distance or a dot product
	LengthScale             // in the units of the features
	Period                  // in the units of the features
	Offset                  // may be zero or negative
	Decay                   // at most 1
)

// Params returns the hyperparameters of k, in the order that WithParams and
// Gradient use. Those left to their default are 0 unless k is from [Space.Kernel].
func Params(k kernels.Kernel) []Param {
	var params []Param
	for _, p := range kernels.Params(k) {
		params = append(params, Param{p, kindOf(p.Name)})
	}
	return params
}

// Refers reports whether name stands for the hyperparameter called param. A name
// without an index, such as "rbf.lengthscale", stands for those of all features.
func Refers(name, param string) bool { return param == name || strings.HasPrefix(param, name+"[") }

func kindOf(name string) Kind {
	owner, key, _ := strings.Cut(name, ".")
	key, _, _ = strings.Cut(key, "[")
	if key == "lengthscale" && strings.HasPrefix(owner, "periodic") {
		return Shape
	}
	return kinds[key]
}

var kinds = map[string]Kind{
	"": Variance, "value": Variance, "gamma": Gamma, "lengthscale": LengthScale,
	"period": Period, "coef0": Offset, "lambda": Decay,
}

// WithParams returns k with a value for each of its Params. If a value is not
// allowed it returns nil, which New refuses.
func WithParams(k kernels.Kernel, values []float64) kernels.Kernel {
	params := kernels.Params(k)
	for i := range params {
		params[i].Value = values[i]
	}
	k, _ = kernels.WithParams(k, params...)
	return k
}

// Rescale rewrites k for data whose feature j has been multiplied by
// factors[j], so that its length scales and periods mean what they did. The
// reciprocal factors convert back. Other settings, and those left to their
// default, stay as they are.
//
// Unequal factors turn one length scale into one for each feature. A period has
// no such form, so there they are an error.
func Rescale(k kernels.Kernel, factors []float64) (kernels.Kernel, error) {
	k, err := kernels.WithParams(k)
	if err != nil || len(factors) == 0 {
		return k, err
	}
	equal := slices.Min(factors) == slices.Max(factors)
	lengths := func(all float64, each []float64) (float64, []float64) {
		switch {
		case len(each) == 0 && (equal || all == 0):
			return all * factors[0], nil
		case len(each) == 0:
			each = slices.Repeat([]float64{all}, len(factors))
		case len(each) != len(factors):
			err = fmt.Errorf("kernel has %d length scales for %d features: give one for each, or one for all", len(each), len(factors))
			return all, each
		}
		for j := range each {
			each[j] *= factors[j]
		}
		return 0, each
	}
	k = mapLeaves(k, func(leaf kernels.Kernel) kernels.Kernel {
		switch k := leaf.(type) {
		case kernels.RBF:
			k.LengthScale, k.LengthScales = lengths(k.LengthScale, k.LengthScales)
			return k
		case kernels.Matern:
			k.LengthScale, k.LengthScales = lengths(k.LengthScale, k.LengthScales)
			return k
		case kernels.RationalQuadratic:
			k.LengthScale, k.LengthScales = lengths(k.LengthScale, k.LengthScales)
			return k
		case kernels.Periodic:
			if k.Period != 0 && !equal {
				err = fmt.Errorf("kernel %v has one period for all features: scale them all alike, or not at all", k)
			}
			k.Period *= factors[0]
			return k
		}
		return leaf
	})
	if err != nil {
		return nil, err
	}
	return k, nil
}

// mapLeaves replaces each elementary kernel in k by f of it. It overwrites k's slices.
func mapLeaves(k kernels.Kernel, f func(kernels.Kernel) kernels.Kernel) kernels.Kernel {
	var parts []kernels.Kernel
	switch k := k.(type) {
	case kernels.Sum:
		parts = k
	case kernels.Product:
		parts = k
	case kernels.Scaled:
		return kernels.Scaled{Scale: k.Scale, Kernel: mapLeaves(k.Kernel, f)}
	case kernels.Normalized:
		return kernels.Normalized{Kernel: mapLeaves(k.Kernel, f)}
	default:
		return f(k)
	}
	for i := range parts {
		parts[i] = mapLeaves(parts[i], f)
	}
	return k
}
