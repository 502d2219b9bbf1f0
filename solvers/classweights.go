package solvers

import (
	"fmt"
	"maps"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// checkClassWeights requires a positive weight for each of some of the ascending labels.
func checkClassWeights(weights map[int]float64, labels []int) error {
	for _, label := range slices.Sorted(maps.Keys(weights)) {
		if _, found := slices.BinarySearch(labels, label); !found {
			return fmt.Errorf("class %d has a weight, but no point has that label", label)
		}
		if err := checkPositive(fmt.Sprint("the weight of class ", label), weights[label]); err != nil {
			return err
		}
	}
	return nil
}

// classFactors returns what multiplies the weight of each class's points, given
// their totals and a classifier's ClassWeights and Balanced.
func classFactors(labels []int, totals []float64, weights map[int]float64, balanced bool) ([]float64, error) {
	even := floats.Sum(totals) / float64(len(totals))
	factors := make([]float64, len(labels))
	for class, label := range labels {
		if totals[class] == 0 {
			return nil, fmt.Errorf("every point of class %d has weight zero: give one a weight, or remove the class", label)
		}
		factors[class] = 1
		if balanced {
			factors[class] = even / totals[class]
		}
		if weight, ok := weights[label]; ok {
			factors[class] *= weight
		}
	}
	return factors, nil
}

// weighOnly returns s without the weights of classes that are among all the labels
// but not among a fold's, which its Fit would take for a mistake.
func weighOnly[Y Target](s Solver[Y], fold, all []Y) Solver[Y] {
	return s.edit(func(s settings) {
		if s.classWeights != nil {
			*s.classWeights = maps.Clone(*s.classWeights)
			maps.DeleteFunc(*s.classWeights, func(label int, _ float64) bool {
				return !slices.Contains(fold, Y(label)) && slices.Contains(all, Y(label))
			})
		}
	})
}
