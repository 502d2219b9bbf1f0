package kernels

import (
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/mercer-go/mercer/internal/points"
)

// Eval returns k(x,y) for two points: vectors as []float64, strings, graphs as
// dataset.Graph, or whatever a [Func] takes. For many pairs, accel.Gram is far faster.
func Eval[T any](k Kernel, x, y T) (float64, error) {
	vector, _ := any(x).([]float64)
	f, err := Formula[T](k, len(vector))
	if err == nil {
		err = checkPoints(k, x, y)
	}
	if err != nil {
		return 0, err
	}
	v := f(x, y)
	if !finite(v) {
		return 0, fmt.Errorf("kernel %v gives %v on these points: scale them, or change its settings", k, v)
	}
	return v, nil
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

// Formula returns k as a plain function, for use inside a [Func]. d is the length
// of vectors, and is ignored for other points. Unlike [Eval], the function
// checks neither its arguments nor its result.
func Formula[T any](k Kernel, d int) (func(x, y T) float64, error) {
	k, err := Resolve(k, d)
	if err != nil {
		return nil, err
	}
	return formula[T](k)
}

// over is a kernel on points of type T.
type over[T any] interface{ at(x, y T) float64 }

func formula[T any](k Kernel) (func(x, y T) float64, error) {
	var parts []func(x, y T) float64
	for _, part := range k.form().parts {
		f, err := formula[T](*part)
		if err != nil {
			return nil, err
		}
		parts = append(parts, f)
	}
	point, graph := reflect.TypeFor[T](), reflect.TypeFor[points.Graph]()
	switch k := k.(type) {
	case Sum:
		return fold(parts, func(a, b float64) float64 { return a + b }), nil
	case Product:
		return fold(parts, func(a, b float64) float64 { return a * b }), nil
	case Scaled:
		return func(x, y T) float64 { return k.Scale * parts[0](x, y) }, nil
	case Normalized:
		return normalized(parts[0]), nil
	case On:
		if inner, ok := any(parts[0]).(func(x, y []float64) float64); ok {
			chosen := func(x, y []float64) float64 { return inner(points.Take(x, k.Columns), points.Take(y, k.Columns)) }
			return any(chosen).(func(x, y T) float64), nil
		}
	case Constant:
		return func(_, _ T) float64 { return k.Value }, nil
	case over[T]:
		return k.at, nil
	case over[points.Graph]:
		if point.ConvertibleTo(graph) {
			return func(x, y T) float64 { return k.at(asGraph(x), asGraph(y)) }, nil
		}
	case function:
		for _, f := range []any{k.formula.typed, k.formula.boxed} {
			if f, ok := f.(func(x, y T) float64); ok {
				return f, nil
			}
		}
	}
	return nil, fmt.Errorf("kernel %v has no formula for points of type %v", k, point)
}

func fold[T any](parts []func(x, y T) float64, op func(a, b float64) float64) func(x, y T) float64 {
	return func(x, y T) float64 {
		total := parts[0](x, y)
		for _, f := range parts[1:] {
			total = op(total, f(x, y))
		}
		return total
	}
}

func normalized[T any](f func(x, y T) float64) func(x, y T) float64 {
	return func(x, y T) float64 {
		xx, yy := f(x, x), f(y, y)
		switch {
		case !finite(xx) || !finite(yy):
			return math.NaN()
		case xx == 0 || yy == 0:
			return 0
		}
		return f(x, y) / math.Sqrt(xx) / math.Sqrt(yy)
	}
}

// asGraph converts a dataset.Graph, which this package cannot name.
func asGraph(x any) points.Graph {
	return reflect.ValueOf(x).Convert(reflect.TypeFor[points.Graph]()).Interface().(points.Graph)
}

// checkPoints reports points that a part of k is not defined on.
func checkPoints(k Kernel, x, y any) error {
	_, err := edit(k, func(f form) (err error) {
		switch k := f.value().(type) {
		case On:
			err = checkLengths(x.([]float64), y.([]float64))
		case over[[]float64]:
			err = checkVectors(f, x.([]float64), y.([]float64))
		case over[string]:
			_, err = points.From(points.Strings{x.(string), y.(string)})
		case over[points.Graph]:
			_, err = points.From(points.Graphs{asGraph(x), asGraph(y)})
		case function:
			if !points.Holds(k.point, x) || !points.Holds(k.point, y) {
				err = fmt.Errorf("kernel %v takes points of type %v, not %T and %T", k, k.point, x, y)
			}
		}
		return err
	})
	return err
}

func checkLengths(x, y []float64) error {
	if len(x) != len(y) {
		return fmt.Errorf("vectors have %d and %d features, but must have the same number", len(x), len(y))
	}
	return nil
}

func checkVectors(f form, x, y []float64) error {
	if err := checkLengths(x, y); err != nil {
		return err
	}
	if f.columns != nil {
		x, y = points.Take(x, f.columns), points.Take(y, f.columns)
	}
	k := f.value()
	_, counts := k.(histogram)
	for _, v := range slices.Concat(x, y) {
		if !finite(v) || counts && v < 0 {
			return fmt.Errorf("kernel %v cannot take the feature value %v", k, v)
		}
	}
	return nil
}
