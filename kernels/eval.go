package kernels

import (
	"fmt"
	"math"
	"slices"
)

// Eval returns k(x,y) for two points: vectors as []float64, strings, graphs as
// dataset.Graph, or whatever a [Func] takes. For many pairs, accel.Gram is far faster.
func Eval[T any](k Kernel, x, y T) (float64, error) {
	vector, _ := any(x).([]float64)
	k, err := Resolve(k, len(vector))
	if err != nil {
		return 0, err
	}
	v, err := eval(k, x, y)
	if err == nil && !finite(v) {
		return 0, fmt.Errorf("kernel %v gives %v on these points: scale them, or change its settings", k, v)
	}
	return v, err
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

// over is a kernel on points of type T.
type over[T any] interface {
	Kernel
	at(x, y T) float64
}

func eval(k Kernel, x, y any) (float64, error) {
	switch k := k.(type) {
	case Sum:
		return fold(k, x, y, 0, func(a, b float64) float64 { return a + b })
	case Product:
		return fold(k, x, y, 1, func(a, b float64) float64 { return a * b })
	case Scaled:
		v, err := eval(k.Kernel, x, y)
		return k.Scale * v, err
	case Normalized:
		return evalNormalized(k.Kernel, x, y)
	case Constant:
		return k.Value, nil
	case over[[]float64]:
		if err := checkVectors(k, x, y); err != nil {
			return 0, err
		}
		return evalOver(k, x, y)
	}
	return 0, fmt.Errorf("kernel %v has no formula to evaluate", k)
}

func evalOver[T any](k over[T], x, y any) (float64, error) {
	a, okX := x.(T)
	b, okY := y.(T)
	if !okX || !okY {
		return 0, fmt.Errorf("kernel %v takes points of type %T, not %T and %T", k, a, x, y)
	}
	return k.at(a, b), nil
}

func fold(parts []Kernel, x, y any, total float64, op func(a, b float64) float64) (float64, error) {
	for _, k := range parts {
		v, err := eval(k, x, y)
		if err != nil {
			return 0, err
		}
		total = op(total, v)
	}
	return total, nil
}

func evalNormalized(k Kernel, x, y any) (float64, error) {
	v, err := eval(k, x, y)
	if err != nil {
		return 0, err
	}
	for _, p := range []any{x, y} {
		switch self, err := eval(k, p, p); {
		case err != nil || self == 0:
			return 0, err
		case self < 0 || !finite(self):
			return 0, fmt.Errorf("kernel %v cannot be normalised: k(x,x) is %v", k, self)
		default:
			v /= math.Sqrt(self)
		}
	}
	return v, nil
}

// checkVectors reports vectors that k is not defined on. It leaves other types to evalOver.
func checkVectors(k Kernel, x, y any) error {
	a, _ := x.([]float64)
	b, _ := y.([]float64)
	if len(a) != len(b) {
		return fmt.Errorf("vectors have %d and %d features, but must have the same number", len(a), len(b))
	}
	_, counts := k.(histogram)
	for _, v := range slices.Concat(a, b) {
		if !finite(v) || counts && v < 0 {
			return fmt.Errorf("kernel %v cannot take the feature value %v", k, v)
		}
	}
	return nil
}
