package svmtools

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// The values of -s.
const (
	cSVC = iota
	nuSVC
	oneClass
	epsilonSVR
	nuSVR
)

// The values of -t.
const (
	linear = iota
	polynomial
	rbf
	sigmoid
	precomputed
)

// noFolds stands for the absence of -v.
const noFolds = math.MinInt32

// settings are the flags of svm-train.
type settings struct {
	svmType, kernelType, degree   int
	gamma, coef0, c, nu, epsilon  float64
	cacheMiB, tolerance           float64
	shrinking, probability, folds int
	weights                       map[int]float64 // by label
}

// parseSettings returns the settings, with LIBSVM's defaults, and the files that follow them.
func parseSettings(args []string, c *console) (s settings, files []string, err error) {
	s = settings{
		svmType: cSVC, kernelType: rbf, degree: 3, c: 1, nu: 0.5, epsilon: 0.1,
		cacheMiB: 100, tolerance: 0.001, shrinking: 1, folds: noFolds, weights: map[int]float64{},
	}
	files, err = flags{
		's': &s.svmType, 't': &s.kernelType, 'd': &s.degree, 'g': &s.gamma, 'r': &s.coef0,
		'c': &s.c, 'n': &s.nu, 'p': &s.epsilon, 'm': &s.cacheMiB, 'e': &s.tolerance,
		'h': &s.shrinking, 'b': &s.probability, 'v': &s.folds,
		'w': func(label int, weight float64) { s.weights[label] = s.weight(label) * weight },
	}.parse(args, c, 1, 2)
	return s, files, cmp.Or(err, s.check())
}

// check refuses a value that is out of range, unless the type or the kernel has no use for it.
// The solvers cannot be left to do so, since they take 0 for a default.
func (s settings) check() error {
	require := func(ok bool, flag string, value any, rule string) error {
		if ok {
			return nil
		}
		return fmt.Errorf("%s is %v: it must be %s", flag, value, rule)
	}
	if s.folds != noFolds && s.folds < 2 {
		return fmt.Errorf("%w: -v is %d: there must be at least 2 folds", errUsage, s.folds)
	}
	return cmp.Or(
		require(cSVC <= s.svmType && s.svmType <= nuSVR, "-s", s.svmType, "from 0 to 4"),
		require(linear <= s.kernelType && s.kernelType <= precomputed, "-t", s.kernelType, "from 0 to 4"),
		require(s.gamma >= 0 || !s.hasGamma(), "-g", s.gamma, "positive, or 0 for the default"),
		require(s.degree >= 0 || s.kernelType != polynomial, "-d", s.degree, "0 or more"),
		require(s.cacheMiB > 0, "-m", s.cacheMiB, "positive"),
		require(s.tolerance > 0, "-e", s.tolerance, "positive"),
		require(s.c > 0 || s.svmType == nuSVC || s.svmType == oneClass, "-c", s.c, "positive"),
		require(0 < s.nu && s.nu <= 1 || s.svmType == cSVC || s.svmType == epsilonSVR, "-n", s.nu, "above 0 and at most 1"),
		require(s.epsilon >= 0 || s.svmType != epsilonSVR, "-p", s.epsilon, "0 or more"),
		require(s.shrinking == 0 || s.shrinking == 1, "-h", s.shrinking, "0 or 1"),
		require(s.probability == 0 || s.probability == 1, "-b", s.probability, "0 or 1"),
	)
}

// resolve returns s with its default γ, once it has checked that s suits the training file.
func (s settings) resolve(data examples, c *console) (settings, error) {
	if s.hasGamma() && s.gamma == 0 {
		if data.lastIndex == 0 {
			return s, fmt.Errorf("%s has no feature with an index above 0, so γ has no default: give -g", data.path)
		}
		s.gamma = 1 / float64(data.lastIndex)
	}
	if k, ok := data.x.(*points.Precomputed); ok && k.Column == nil {
		return s, fmt.Errorf("%s: each row must begin with 0:i, where i is its column of the kernel, from 1 to %d", data.path, k.K.Cols)
	}
	if !s.classifies() {
		return s, nil
	}
	if err := data.checkLabels(c); err != nil {
		return s, err
	}
	classes := groupClasses(data.y)
	for _, label := range slices.Sorted(maps.Keys(s.weights)) {
		if weight := s.weights[label]; !slices.Contains(classes.labels, label) {
			c.warnf("-w%d has no effect, since no row has that label", label)
		} else if s.svmType == cSVC && !(0 < weight && weight < math.Inf(1)) {
			return s, fmt.Errorf("-w%d is %v: it must be positive and finite", label, weight)
		}
	}
	if limit := classes.maxNu(); s.svmType == nuSVC && s.nu > limit {
		return s, fmt.Errorf("nu is infeasible: -n is %v, and the smallest and largest classes allow at most %.6g", s.nu, limit)
	}
	return s, nil
}

func (s settings) classifies() bool { return s.svmType == cSVC || s.svmType == nuSVC }
func (s settings) regresses() bool  { return s.svmType == epsilonSVR || s.svmType == nuSVR }
func (s settings) hasGamma() bool   { return s.kernelType != linear && s.kernelType != precomputed }

// weight returns what multiplies C for a class.
func (s settings) weight(label int) float64 {
	if weight, ok := s.weights[label]; ok {
		return weight
	}
	return 1
}

func (s settings) kernel() kernels.Kernel {
	switch s.kernelType {
	case linear:
		return kernels.Linear{}
	case polynomial:
		if s.degree == 0 { // which Polynomial would take for its default
			return kernels.Constant{Value: 1}
		}
		return kernels.Polynomial{Degree: s.degree, Gamma: s.gamma, Offset: s.coef0}
	case rbf:
		return kernels.RBF{Gamma: s.gamma}
	case sigmoid:
		return kernels.Sigmoid{Gamma: s.gamma, Offset: s.coef0}
	}
	return kernels.Precomputed{}
}
