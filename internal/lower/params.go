package lower

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// WithParams returns k with a value for each of its [kernels.Params]. If a value is not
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
// no such form, so there they are an error. Inside an On, only its columns' factors count.
func Rescale(k kernels.Kernel, factors []float64) (kernels.Kernel, error) {
	k, err := kernels.WithParams(k)
	if err != nil || len(factors) == 0 {
		return k, err
	}
	_, err = MapOn(k, func(on kernels.On) (kernels.On, error) {
		_, err := kernels.Resolve(on, len(factors)) // refuses names, and columns that have no factor
		return on, err
	})
	if err != nil {
		return nil, err
	}
	k = mapLeaves(k, nil, func(leaf kernels.Kernel, columns []int) kernels.Kernel {
		own := factors
		if columns != nil {
			own = points.Take(factors, columns)
		}
		leaf, failure := rescaleLeaf(leaf, own)
		err = cmp.Or(err, failure)
		return leaf
	})
	if err != nil {
		return nil, err
	}
	return k, nil
}

// rescaleLeaf is Rescale for an elementary kernel, and the factors of the features that it sees.
func rescaleLeaf(leaf kernels.Kernel, factors []float64) (_ kernels.Kernel, err error) {
	equal := slices.Min(factors) == slices.Max(factors)
	if k, ok := leaf.(kernels.Periodic); ok {
		if k.Period != 0 && !equal {
			err = fmt.Errorf("kernel %v has one period for all features: scale them all alike or not at all, or choose its column with on(…)", k)
		}
		k.Period *= factors[0]
		return k, err
	}
	leaf = mapLengthScales(leaf, func(all float64, each []float64) (float64, []float64) {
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
	})
	return leaf, err
}

// ShareLengthScales writes as one the length scales that are equal for all features. It overwrites k's slices.
func ShareLengthScales(k kernels.Kernel) kernels.Kernel {
	share := func(all float64, each []float64) (float64, []float64) {
		if len(each) > 0 && slices.Min(each) == slices.Max(each) {
			return each[0], nil
		}
		return all, each
	}
	return mapLeaves(k, nil, func(leaf kernels.Kernel, _ []int) kernels.Kernel { return mapLengthScales(leaf, share) })
}

// mapLengthScales replaces the LengthScale and LengthScales of an elementary kernel, if it has them, by f of them.
func mapLengthScales(leaf kernels.Kernel, f func(all float64, each []float64) (float64, []float64)) kernels.Kernel {
	switch k := leaf.(type) {
	case kernels.RBF:
		k.LengthScale, k.LengthScales = f(k.LengthScale, k.LengthScales)
		return k
	case kernels.Matern:
		k.LengthScale, k.LengthScales = f(k.LengthScale, k.LengthScales)
		return k
	case kernels.RationalQuadratic:
		k.LengthScale, k.LengthScales = f(k.LengthScale, k.LengthScales)
		return k
	}
	return leaf
}

// Uses reports whether k is, or is built from, a kernel of type K.
func Uses[K kernels.Kernel](k kernels.Kernel) bool {
	_, ok := find[K](k)
	return ok
}
