package solvers

import (
	"context"
	"errors"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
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
	// path is the number along which a sweeper goes.
	path string
}

// sweeper is a Solver that can share work between folds and along its path.
type sweeper[Y Target] interface {
	// sweep returns, at [v][f], what a fit to folds[f].Train with the path's
	// number set to values[v] predicts for folds[f].Test. values ascend. data
	// and folds are valid, but the solver's settings and y are unchecked. A fit
	// that does not converge is marked, and is not an error.
	//
	// It returns errNoSweep to have each model fitted in the plain way.
	sweep(ctx context.Context, data points.Annotated, y []Y, folds []Fold, values []float64) ([][]heldOut[Y], error)
}

// A sweeper is found by a type assertion, which would miss a wrong signature without a word.
var (
	_ = []sweeper[int]{SVC{}, NuSVC{}, Logistic{}}
	_ = []sweeper[float64]{SVR{}, NuSVR{}, KRR{}}
)

var errNoSweep = errors.New("no fast path for these settings")

// heldOut is what one model predicts for one fold.
type heldOut[Y Target] struct {
	Predictions[Y]
	converged bool
}
