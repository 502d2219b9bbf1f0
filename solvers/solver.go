package solvers

import (
	"context"
	"slices"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers/internal/svm"
)

// Solver is the settings of a supervised solver, such as an SVC or a KRR, as
// cross-validation and searches take them. Only this package implements it.
type Solver[Y Target] interface {
	// fit is Fit. Its model is used only if the error is nil or ErrNotConverged.
	fit(ctx context.Context, x dataset.Points, y []Y) (Predictor[Y], error)
	// edit returns a copy of the solver after change has seen or set its fields.
	edit(change func(settings)) Solver[Y]
}

// settings points into a solver.
type settings struct {
	kernel  *kernels.Kernel // nil if it has none
	options *Options
	// numbers are what a search may vary, named as their fields are, in lower case.
	numbers map[string]*float64
	// classWeights is nil if it has no such field.
	classWeights *map[int]float64
	// probability is nil unless it has such a field, and fits more than its labels need when that is set.
	probability *bool
	// path is the number along which a pathSolver goes.
	path string
}

// pathSolver is a Solver that can share work between folds and along its regularisation path.
type pathSolver[Y Target] interface {
	// fitPath returns, at [v][f], what a fit to folds[f].Train with the path's
	// number set to values[v] predicts for folds[f].Test. values ascend. data
	// and folds are valid, but the solver's settings and y are unchecked.
	//
	// It returns errNoPath to have each model fitted in the plain way, which also tells
	// which value and fold a user's mistake belongs to. It must do so only for causes that it
	// expects: any other error fails the trials, so that a fault here cannot pass unseen.
	fitPath(ctx context.Context, data points.Annotated, y []Y, folds []Fold, values []float64) ([][]heldOut[Y], error)
}

// A pathSolver is found by a type assertion, which would miss a wrong signature without a word.
var (
	_ = []pathSolver[int]{SVC{}, NuSVC{}, Logistic{}}
	_ = []pathSolver[float64]{SVR{}, NuSVR{}, KRR{}}
)

var errNoPath = svm.ErrNoPath

// heldOut is what one model predicts for one fold, or why it could not.
type heldOut[Y Target] struct {
	Predictions[Y]
	converged bool
	err       error
}

func newPathResults[Y Target](values, folds int) [][]heldOut[Y] {
	return slices.Collect(slices.Chunk(make([]heldOut[Y], values*folds), folds))
}
