package kernels

import (
	"errors"
	"fmt"
	"reflect"
)

// Func returns the kernel that f computes. f must be symmetric, must not change
// its arguments, and is called from many goroutines at once. Its panic reaches the
// goroutine that called this module, as accel.PanicError describes.
//
// Its points are those of dataset.Items, of any type T. For a T of []float64,
// string or dataset.Graph, they may also be the rows of a matrix, strings or graphs.
//
// A model file holds the name, and the points as JSON. To load it, pass a kernel
// of the same name.
func Func[T any](name string, f func(x, y T) float64) Kernel {
	k := function{name: name, point: reflect.TypeFor[T]()}
	if f != nil {
		k.formula = &formulas{f, func(x, y any) float64 { return f(x.(T), y.(T)) }}
	}
	return k
}

// function is a kernel made by Func. It is comparable, as most kernels are.
type function struct {
	name    string
	point   reflect.Type
	formula *formulas
}

// formulas is one function, over its own type of point and over any.
type formulas struct {
	typed any
	boxed func(x, y any) float64
}

func (k function) String() string { return format(k) }

func (k function) form() form { return form{name: "func", kernel: &k} }

func (k function) check() error {
	if k.name == "" {
		return errors.New("it has no name, which model files need")
	}
	if k.formula == nil {
		return fmt.Errorf("the function of %q is nil", k.name)
	}
	return nil
}

// PointType returns the T that was given to Func. It is how package lower knows such a kernel.
func (k function) PointType() reflect.Type { return k.point }
