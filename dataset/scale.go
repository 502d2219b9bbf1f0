package dataset

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/internal/points"
)

// Scaling maps feature j from x to (x − Center[j]) / Scale[j]. Fit it to the
// training points and apply it to those and to all later ones.
type Scaling struct {
	Center, Scale []float64
}

// StandardScaling returns the scaling that gives each feature of x mean 0 and
// variance 1, by the weights of x if it has them. A constant feature becomes 0
// and keeps its unit.
func StandardScaling(x Points) (Scaling, error) { return fitScaling(x, points.StandardScaling) }

// RangeScaling returns the scaling that takes each feature of x onto [−1, 1],
// as LIBSVM's svm-scale does. A constant feature becomes 0 and keeps its unit.
func RangeScaling(x Points) (Scaling, error) { return fitScaling(x, points.RangeScaling) }

func fitScaling(x Points, fit func(context.Context, points.Ranks, points.Annotated) (points.Scaling, error)) (Scaling, error) {
	a, err := points.From(x)
	if err != nil {
		return Scaling{}, err
	}
	s, err := fit(context.Background(), points.Alone, a)
	return Scaling(s), err
}

// Apply returns a scaled copy of x, without its weights. A sparse x may have
// more features than s, and loses them, as it does under svm-scale.
func (s Scaling) Apply(x Points) (*mat.Dense, error) {
	a, err := points.From(x)
	if err != nil {
		return nil, err
	}
	scaled, err := points.Scaling(s).Apply(context.Background(), a.Set)
	if err != nil {
		return nil, err
	}
	return matrix(scaled), nil
}
