package solvers

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/internal/points"
)

// SettingError is an error that another value of one setting mends. Find it with [errors.As].
type SettingError struct {
	Name string // in lower case, such as "lambda", "metric", "grid" or "folds"
	Err  error
}

// Error returns the message of Err.
func (e *SettingError) Error() string { return e.Err.Error() }

// Unwrap returns Err.
func (e *SettingError) Unwrap() error { return e.Err }

func badSetting(name, format string, args ...any) error {
	return &SettingError{name, fmt.Errorf(format, args...)}
}

// unsupervised is the count of targets for a solver that takes none.
const unsupervised = -1

// trainingSet is validSet for the Fit of any solver but a GP.
func trainingSet(x points.Set, targets int) (points.Annotated, error) {
	data, err := validSet(x, targets)
	if err == nil && data.Noise != nil {
		err = errNoise
	}
	return data, err
}

var errNoise = errors.New("only a Gaussian process takes noise variances: give their reciprocals as weights")

// validSet validates points that have this many targets. The result may share
// the caller's memory, so a model keeps a copy.
func validSet(x points.Set, targets int) (points.Annotated, error) {
	data, err := points.From(x)
	if err != nil {
		return data, err
	}
	switch n := points.Len(data.Set); {
	case n == 0:
		return data, errors.New("there are no points to fit")
	case targets != unsupervised && targets != n:
		return data, errTargetCount(n, targets)
	case data.Weights != nil && slices.Max(data.Weights) == 0:
		return data, errors.New("every weight is zero: give some points a positive one")
	}
	return data, nil
}

func errTargetCount(n, targets int) error {
	return fmt.Errorf("there are %d points and %d targets: give one target per point", n, targets)
}

// checkTargets requires a regression's targets to be finite.
func checkTargets(y []float64) error {
	if i := points.FirstNonFinite(y); i >= 0 {
		return errTarget(i, y[i])
	}
	return nil
}

func errTarget(row int, value float64) error {
	return fmt.Errorf("target %d is %v: remove the row or give it a finite target", row, value)
}

// withTargets returns the examples whose targets are in the columns of y.
func withTargets(x points.Set, y mat.Matrix) examples {
	targets, err := points.From(y)
	if err != nil {
		return examples{fault: fmt.Errorf("targets: %w", err)}
	}
	if n, t := targets.Dims(); n == 0 && points.IsShare(x) {
		return examples{x: x, y: &points.Dense{}}
	} else if n == 0 || t == 0 {
		return examples{fault: errors.New("there are no targets to fit")}
	}
	return examples{x: x, y: points.FromMatrix(y.T())}
}

var errNoModel = errors.New("there is no model: use one that Fit or Load returned without an error")

// checkModel refuses the nil pointer that a failed Fit returns, and a model that no fit made.
func checkModel(m Model) error {
	if v := reflect.Indirect(reflect.ValueOf(m)); !v.IsValid() || v.IsZero() {
		return errNoModel
	}
	return nil
}

// isNil reports whether an interface is nil or holds a nil pointer.
func isNil(v any) bool { return !reflect.Indirect(reflect.ValueOf(v)).IsValid() }

// checkPositive requires a setting to be finite and above zero.
func checkPositive(name string, v float64) error {
	if !(v > 0) || math.IsInf(v, 1) {
		return badSetting(fieldIn(name), "%s is %v: it must be positive and finite", name, v)
	}
	return nil
}

// checkNonNegative requires a setting to be finite and at least zero.
func checkNonNegative(name string, v float64) error {
	if !(v >= 0) || math.IsInf(v, 1) {
		return badSetting(fieldIn(name), "%s is %v: it must be finite and not negative", name, v)
	}
	return nil
}

// fieldIn returns the name of the setting that ends a phrase, such as "the noise".
func fieldIn(phrase string) string {
	return strings.ToLower(phrase[strings.LastIndexByte(phrase, ' ')+1:])
}
