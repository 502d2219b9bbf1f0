// Package kernels defines kernels as plain values.
//
// A kernel is a struct of settings, such as RBF{Gamma: 0.5}, or a [Sum],
// [Product], [Scaled], [Normalized] or [On] form of others. It holds no data, and
// one value serves every solver and backend. Kernels print in the notation that
// [Parse] reads.
//
// A setting left at zero takes its default only where zero is not a valid
// value. A Gamma left at zero follows the spread of the training points: see [ResolveFor].
package kernels

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"sync"
)

// Kernel is a symmetric function k(x,y) of two points. Only this package
// implements it.
type Kernel interface {
	fmt.Stringer
	form() form
}

// Limits on one kernel, which also stop a kernel that contains itself.
const (
	maxDepth = 32
	maxParts = 1024
)

var errTooLarge = fmt.Errorf("kernel is too large: the limits are %d parts and %d levels of nesting", maxParts, maxDepth)

// form is an editable copy of a kernel. Validation, printing, parsing and
// hyperparameters are each written once, against it.
type form struct {
	name     string
	settings []setting
	parts    []*Kernel
	kernel   Kernel // points to the copy that settings and parts edit
	columns  []int  // the features that the kernel sees, or nil for all; edit sets it
}

// value returns the kernel as edited.
func (f form) value() Kernel { return reflect.ValueOf(f.kernel).Elem().Interface().(Kernel) }

// edit returns a copy of k in which visit has seen every form, parents first
// and then left to right. The copy holds values where k held pointers.
func edit(k Kernel, visit func(form) error) (Kernel, error) {
	seen := 0
	var walk func(k Kernel, depth int, columns []int) (Kernel, error)
	walk = func(k Kernel, depth int, columns []int) (Kernel, error) {
		if v := reflect.ValueOf(k); k == nil || v.Kind() == reflect.Pointer && v.IsNil() {
			return nil, errors.New("a kernel is nil: set one, such as kernels.RBF{Gamma: 1}")
		}
		if seen++; seen > maxParts || depth > maxDepth {
			return nil, errTooLarge
		}
		f := k.form()
		f.columns = columns
		err := visit(f)
		if on, ok := f.kernel.(*On); ok {
			columns = on.features(columns)
		}
		for i := 0; i < len(f.parts) && err == nil; i++ {
			*f.parts[i], err = walk(*f.parts[i], depth+1, columns)
		}
		if err != nil {
			return nil, err
		}
		return f.value(), nil
	}
	return walk(k, 1, nil)
}

// Validate reports the first setting of k that is not allowed.
func Validate(k Kernel) error {
	_, err := edit(k, form.validate)
	return err
}

func (f form) validate() error {
	for _, s := range f.settings {
		if err := s.validate(); err != nil {
			return fmt.Errorf("kernel %s: %w", f.name, err)
		}
	}
	if k, ok := f.kernel.(interface{ check() error }); ok {
		if err := k.check(); err != nil {
			return fmt.Errorf("kernel %s: %w", f.name, err)
		}
	}
	if on, ok := f.kernel.(*On); ok {
		return on.checkWithin(f.columns)
	}
	return nil
}

// AutoGamma is the Gamma that asks for 1/d for points of d features, which is
// LIBSVM's default. It is written gamma=auto.
const AutoGamma = -math.MaxFloat64

// Resolve is [ResolveFor] where the points are not known. It takes them to have
// d features of unit size, so that a Gamma left at zero is 1/d.
func Resolve(k Kernel, d int) (Kernel, error) {
	return ResolveFor(k, d, func() (mean, variance float64) { return 1, 1 })
}

// ResolveFor validates k and returns a copy with its defaults filled in, for
// points X of d features. moments gives the mean and variance of all the entries
// of X, and is called only for a Gamma left at zero.
//
// Such a Gamma is 1/(d·Var X), which is scikit-learn's "scale". The distances of
// [Laplacian] and [ChiSquared] grow as X does and not as its square, so they get
// 1/(d·√Var X) and 1/(d·mean X).
//
// Inside an [On], d is the number of its columns. For their own moments too, use [ResolveByColumns].
func ResolveFor(k Kernel, d int, moments func() (mean, variance float64)) (Kernel, error) {
	moments = sync.OnceValues(moments)
	return ResolveByColumns(k, d, false, func([]int) (mean, variance float64) { return moments() })
}

// ResolveByColumns is [ResolveFor] where the kernels inside an [On] follow the moments of
// its columns. moments is given the features of X that a kernel sees, or nil for all.
// If X is sparse, an On may take columns past d, which are 0.
func ResolveByColumns(k Kernel, d int, sparse bool, moments func(columns []int) (mean, variance float64)) (Kernel, error) {
	overall := sync.OnceValues(func() (mean, variance float64) { return moments(nil) })
	return edit(k, func(f form) error {
		if err := f.validate(); err != nil {
			return err
		}
		d, own := d, overall
		if f.columns != nil {
			d, own = len(f.columns), func() (mean, variance float64) { return moments(f.columns) }
		}
		for _, s := range f.settings {
			s.resolve(d, func() float64 { return f.termSize(own()) })
			if n := len(s.list()); n > 0 && n != d {
				return fmt.Errorf("kernel %s has %d length scales for %d features: give one for each, or one for all", f.name, n, d)
			}
		}
		switch k := f.kernel.(type) {
		case *Pyramid:
			return k.fit(d)
		case *On:
			return k.fit(d, sparse)
		}
		return nil
	})
}

// termSize returns the typical size of each of the d terms whose sum γ multiplies.
func (f form) termSize(mean, variance float64) float64 {
	switch f.kernel.(type) {
	case *Laplacian:
		return math.Sqrt(variance)
	case *ChiSquared:
		return mean
	}
	return variance
}
