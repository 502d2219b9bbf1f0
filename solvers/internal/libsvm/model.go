// Package libsvm reads and writes LIBSVM's model files.
package libsvm

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mercer-go/mercer/internal/points"
)

// The values of svm_type.
const (
	CSVC       = "c_svc"
	NuSVC      = "nu_svc"
	OneClass   = "one_class"
	EpsilonSVR = "epsilon_svr"
	NuSVR      = "nu_svr"
)

// The values of kernel_type.
const (
	Linear      = "linear"
	Polynomial  = "polynomial"
	RBF         = "rbf"
	Sigmoid     = "sigmoid"
	Precomputed = "precomputed"
)

// kernelSettings lists the keywords that each kernel needs.
var kernelSettings = map[string][]string{
	Linear:      nil,
	Polynomial:  {"degree", "gamma", "coef0"},
	RBF:         {"gamma"},
	Sigmoid:     {"gamma", "coef0"},
	Precomputed: nil,
}

// DensityMarks is the length of a one-class model's prob_density_marks.
const DensityMarks = 10

// Model is the content of a model file. A classifier of k classes has a machine
// for each pair (0,1), (0,2), …, (1,2), …, and the other types have one.
type Model struct {
	Type, Kernel string
	Degree       int
	Gamma, Coef0 float64

	Labels, Sizes []int     // of each class; nil but for a classifier
	Rho           []float64 // per machine
	ProbA, ProbB  []float64 // per machine, or nil; regression has only ProbA
	Marks         []float64 // of a one-class model, or nil

	// Coefficients has k − 1 rows, or one, and a column for each support vector.
	Coefficients *points.Dense
	// Vectors are the support vectors, grouped by class. With a precomputed kernel
	// each has one feature, 0, which is its row of the training set counted from 1.
	Vectors *points.Sparse
	// ZeroBased says that the file calls feature 0 by index 0, and not by 1.
	ZeroBased bool
}

// firstIndex returns the index of feature 0.
func (m *Model) firstIndex() int {
	if m.ZeroBased || m.Kernel == Precomputed {
		return 0
	}
	return 1
}

// IsClassifier reports whether the model has labels.
func (m *Model) IsClassifier() bool { return m.Type == CSVC || m.Type == NuSVC }

// checkHeader reports the first way in which the header contradicts itself.
func (m *Model) checkHeader(classes, vectors int) error {
	machines := int64(classes) * int64(classes-1) / 2
	switch {
	case !slices.Contains([]string{CSVC, NuSVC, OneClass, EpsilonSVR, NuSVR}, m.Type):
		return fmt.Errorf("svm_type %.40q is unknown", m.Type)
	case classes < 2:
		return fmt.Errorf("nr_class is %d: a model needs two classes or more", classes)
	case !m.IsClassifier() && (classes != 2 || m.Labels != nil || m.Sizes != nil || m.ProbB != nil):
		return fmt.Errorf("a model of type %s has nr_class 2, and no label, nr_sv or probB", m.Type)
	case vectors < 0:
		return fmt.Errorf("total_sv is %d", vectors)
	case int64(len(m.Rho)) != machines:
		return fmt.Errorf("rho has %d values, and %d classes need %d", len(m.Rho), classes, machines)
	case m.ProbA != nil && (len(m.ProbA) != len(m.Rho) || m.Type == OneClass):
		return fmt.Errorf("probA has %d values, which does not suit this %s model", len(m.ProbA), m.Type)
	case m.Marks != nil && (len(m.Marks) != DensityMarks || m.Type != OneClass):
		return fmt.Errorf("prob_density_marks must be %d values of a one_class model", DensityMarks)
	case m.IsClassifier():
		return m.checkClasses(classes, vectors)
	}
	return nil
}

func (m *Model) checkClasses(classes, vectors int) error {
	total := int64(0)
	for _, size := range m.Sizes {
		total += int64(size)
	}
	switch {
	case len(m.Labels) != classes || len(m.Sizes) != classes:
		return fmt.Errorf("label has %d values and nr_sv has %d, but nr_class is %d", len(m.Labels), len(m.Sizes), classes)
	case len(points.Tally(m.Labels)) != classes:
		return errors.New("a label is listed twice")
	case total != int64(vectors) || slices.Min(m.Sizes) < 0:
		return fmt.Errorf("nr_sv must be counts that add up to total_sv, which is %d", vectors)
	case len(m.ProbA) != len(m.ProbB):
		return fmt.Errorf("probA has %d values and probB has %d", len(m.ProbA), len(m.ProbB))
	}
	return nil
}
