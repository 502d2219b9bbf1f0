package solvers

import (
	"cmp"
	"context"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers/internal/multiclass"
)

// SVC is the support vector classifier. For two classes, with yᵢ = +1 for the
// larger label and −1 for the smaller, it minimises
//
//	½‖w‖² + C·Σᵢ sᵢ·max(0, 1 − yᵢ·f(xᵢ)), where f(x) = w·φ(x) + b.
//
// sᵢ is the point's weight, from [dataset.WithWeights], times its class's weight.
// A search may vary "c", along which fits share their work.
type SVC struct {
	Kernel kernels.Kernel
	// C is the price of a point inside the margin, 1 by default. +Inf asks for a
	// hard margin: the fit fails if the classes cannot be separated.
	C float64

	// ClassWeights multiplies the weight of every point with a given label. A label
	// that is left out has weight 1, and one that no point has is an error.
	ClassWeights map[int]float64
	// Balanced first scales the weights so that every class has the same total.
	Balanced bool
	// Multiclass says how more than two classes are handled.
	Multiclass Multiclass
	// Probability also fits the model's [SVCModel.Probabilities], by a five-fold
	// cross-validation that Options.Seed fixes.
	Probability bool

	// Tolerance is the violation of the optimality conditions at which the fit
	// stops, 0.001 by default. It holds whatever Options.Precision is.
	Tolerance float64
	// MaxIterations bounds the steps for each machine. By default it is 100 for each
	// dual variable, and at least ten million.
	MaxIterations int
	Options       Options
}

// NuSVC is [SVC] with ν in place of C. ν is an upper bound on the share of points
// inside the margin, and a lower bound on the share that are support vectors, both
// by weight. f is scaled so that the margin lies at ±1. A search may vary "nu".
type NuSVC struct {
	Kernel kernels.Kernel
	// Nu is ν, 0.5 by default. It can be at most twice the share of the smaller side
	// of any machine, and must exceed the share by which the sides overlap.
	Nu float64

	// The remaining fields are those of [SVC].
	ClassWeights  map[int]float64
	Balanced      bool
	Multiclass    Multiclass
	Probability   bool
	Tolerance     float64
	MaxIterations int
	Options       Options
}

// Multiclass is a way to classify more than two classes with binary machines.
// Two classes always have one machine.
type Multiclass int

// The multi-class schemes.
const (
	// OneVsOne has a machine for each pair of classes. The class with the most wins
	// is predicted, and a tie goes to the smallest label.
	OneVsOne = Multiclass(multiclass.OneVsOne)
	// OneVsAll has a machine for each class against the rest. The class with the
	// largest signed distance f(x)/‖w‖ is predicted.
	OneVsAll = Multiclass(multiclass.OneVsAll)
	// OneVsAllValue is OneVsAll by the largest decision value f(x).
	OneVsAllValue = Multiclass(multiclass.OneVsAllValue)
)

// Fit trains on the points x with labels y, which may be any integers.
func (s SVC) Fit(ctx context.Context, x dataset.Points, y []int) (*SVCModel, error) {
	return enter(ctx, s, &s.Options, byWork, examples{x: x, labels: y}, func(ctx context.Context, at site, data examples) (*SVCModel, error) {
		return s.spec().fit(ctx, at, data.x, data.labels, s.C)
	})
}

// Fit trains on the points x with labels y, which may be any integers.
func (s NuSVC) Fit(ctx context.Context, x dataset.Points, y []int) (*SVCModel, error) {
	return enter(ctx, s, &s.Options, byWork, examples{x: x, labels: y}, func(ctx context.Context, at site, data examples) (*SVCModel, error) {
		return s.spec().fit(ctx, at, data.x, data.labels, s.Nu)
	})
}

// svcSpec is an SVC or a NuSVC, less its C or ν.
type svcSpec struct {
	smoSettings
	classWeights map[int]float64
	balanced     bool
	multiclass   Multiclass
	probability  bool
	nu           bool
}

func (s SVC) spec() svcSpec {
	return svcSpec{smoSettings{s.Kernel, s.Tolerance, s.MaxIterations, s.Options}, s.ClassWeights, s.Balanced, s.Multiclass, s.Probability, false}
}

func (s NuSVC) spec() svcSpec {
	return svcSpec{smoSettings{s.Kernel, s.Tolerance, s.MaxIterations, s.Options}, s.ClassWeights, s.Balanced, s.Multiclass, s.Probability, true}
}

// checkValue returns C or ν, or its default.
func (s svcSpec) checkValue(value float64) (float64, error) {
	if s.nu {
		return checkNu(value)
	}
	if !(value >= 0) {
		return 0, badSetting("c", "the price C is %v: it must be positive, or +Inf for a hard margin", value)
	}
	return cmp.Or(value, defaultC), nil
}

func (s SVC) fit(ctx context.Context, x dataset.Points, y []int) (Predictor[int], error) {
	return s.Fit(ctx, x, y)
}

func (s NuSVC) fit(ctx context.Context, x dataset.Points, y []int) (Predictor[int], error) {
	return s.Fit(ctx, x, y)
}

func (s SVC) edit(change func(settings)) Solver[int] {
	change(settings{kernel: &s.Kernel, options: &s.Options, classWeights: &s.ClassWeights, probability: &s.Probability, numbers: map[string]*float64{"c": &s.C}, path: "c"})
	return s
}

func (s NuSVC) edit(change func(settings)) Solver[int] {
	change(settings{kernel: &s.Kernel, options: &s.Options, classWeights: &s.ClassWeights, probability: &s.Probability, numbers: map[string]*float64{"nu": &s.Nu}, path: "nu"})
	return s
}
