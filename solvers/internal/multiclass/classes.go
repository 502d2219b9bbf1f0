// Package multiclass numbers and weighs the classes of a training set, and
// combines the values of binary machines into a choice among them.
package multiclass

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/points"
)

// ErrClass marks the errors that name classes by their labels.
var ErrClass = errors.New("a class is at fault")

type classError struct{ error }

func (e classError) Unwrap() []error { return []error{e.error, ErrClass} }

// Errorf is [fmt.Errorf] for a message that names classes by their labels.
func Errorf(format string, args ...any) error { return classError{fmt.Errorf(format, args...)} }

// Index returns the distinct labels in ascending order, of which there must
// be two or more, and the place of each point's label among them.
func Index(y []int) (labels, class []int, err error) {
	labels = points.Distinct(y)
	if len(labels) < 2 {
		return nil, nil, fmt.Errorf("the labels are %v: a classifier needs at least two classes", labels)
	}
	class = make([]int, len(y))
	for i, label := range y {
		class[i], _ = slices.BinarySearch(labels, label)
	}
	return labels, class, nil
}

// Columns returns the width of the decision values for this many classes: two share one column.
func Columns(classes int) int {
	if classes == 2 {
		return 1
	}
	return classes
}

// Weighting is a classifier's ClassWeights and Balanced.
type Weighting struct {
	Given    map[int]float64 // by label
	Balanced bool
}

// Check requires each given weight to be positive, and to belong to one of the ascending labels.
func (w Weighting) Check(labels []int) error {
	for _, label := range slices.Sorted(maps.Keys(w.Given)) {
		if _, found := slices.BinarySearch(labels, label); !found {
			return Errorf("class %d has a weight, but no point has that label", label)
		}
		if weight := w.Given[label]; !(weight > 0) || math.IsInf(weight, 1) {
			return Errorf("the weight of class %d is %v: it must be positive and finite", label, weight)
		}
	}
	return nil
}

// Factors returns what multiplies the weight of each class's points, given their totals.
func (w Weighting) Factors(labels []int, totals []float64) ([]float64, error) {
	even := floats.Sum(totals) / float64(len(totals))
	factors := make([]float64, len(labels))
	for class, label := range labels {
		if totals[class] == 0 {
			return nil, Errorf("every point of class %d has weight zero: give one a weight, or remove the class", label)
		}
		factors[class] = 1
		if w.Balanced {
			factors[class] = even / totals[class]
		}
		if weight, ok := w.Given[label]; ok {
			factors[class] *= weight
		}
	}
	return factors, nil
}
