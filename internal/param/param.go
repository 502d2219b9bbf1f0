// Package param describes hyperparameters to the code that starts, bounds, searches
// and rescales them, and measures the data that they must suit.
package param

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/points"
)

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
	Noise                   // the variance of a Gaussian process's noise, which belongs to no kernel
)

// Info is one hyperparameter. The examples are for "rbf2.lengthscale[3]".
type Info struct {
	Name  string
	Value float64 // 0 if it is left to its default
	Kind  Kind

	Kernel     fmt.Stringer // the part of the kernel that has it: a kernels.RBF
	Owner, Key string       // the names of that part and of its setting: "rbf2" and "lengthscale"
	PerFeature bool         // the setting has a value for each feature,
	Feature    int          // and this is the value for feature 3, or inside a kernels.On for Columns[3]
	Columns    []int        // the features of the points that Kernel sees, or nil for all
}

// IsLength reports whether p is in the units of the features.
func (p Info) IsLength() bool { return p.Kind == LengthScale || p.Kind == Period }

// HasName reports whether a name that a user gave stands for p. One without an
// index, such as "rbf.lengthscale", stands for the values of all features.
func (p Info) HasName(name string) bool {
	return name == p.Name || p.PerFeature && name == p.Owner+"."+p.Key
}

// Lookup returns the setting for p among some by name. One for "a[1]" overrides one for "a".
func Lookup[T any](settings map[string]T, p Info) (setting T, ok bool) {
	if setting, ok = settings[p.Name]; !ok && p.PerFeature {
		setting, ok = settings[p.Owner+"."+p.Key]
	}
	return setting, ok
}

// HasGridName is HasName for a search's grid, which may also leave out the owner, as in "gamma".
func (p Info) HasGridName(name string) bool { return p.HasName(name) || p.HasName(p.Owner+"."+name) }

// Variances returns the variance of each feature of x that is ever stored, and their sum, which is half
// the mean squared distance between points. Starts and grids for γ and length scales follow them.
func Variances(ctx context.Context, x points.Set) (variances map[int]float64, total float64, err error) {
	columns := map[int][]float64{} // the stored values
	variances = map[int]float64{}
	switch x := x.(type) {
	case *points.Dense:
		column := make([]float64, x.Rows)
		for j := range x.Cols {
			if err := points.Walk(ctx, x, x.Rows, func(i int) { column[i] = x.Row(i)[j] }); err != nil {
				return nil, 0, err
			}
			variances[j] = variance(column, x.Rows)
		}
	case *points.Sparse:
		if err := points.Walk(ctx, x, points.Len(x), func(i int) {
			index, value := x.Row(i)
			for k, j := range index {
				columns[int(j)] = append(columns[int(j)], value[k])
			}
		}); err != nil {
			return nil, 0, err
		}
		for j, column := range columns {
			variances[j] = variance(column, points.Len(x))
		}
	}
	for _, j := range slices.Sorted(maps.Keys(variances)) { // in a fixed order, so that rounding repeats
		total += variances[j]
	}
	return variances, total, nil
}

// variance returns the variance of n values, which are the stored ones and zeros.
func variance(stored []float64, n int) float64 {
	if len(stored) == n && slices.Min(stored) == slices.Max(stored) {
		return 0 // rounding in the mean would leave a spurious scale
	}
	mean := floats.Sum(stored) / float64(n)
	sum := float64(n-len(stored)) * mean * mean
	for _, v := range stored {
		sum += (v - mean) * (v - mean)
	}
	return sum / float64(n)
}
