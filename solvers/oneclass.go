package solvers

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/internal/smo"
	"github.com/mercer-go/mercer/kernels"
)

// OneClass is the one-class SVM (Schölkopf et al. 2001), which finds a region that
// holds most of the points, so as to tell outliers from them. It minimises
//
//	½‖w‖² − ν·ρ·Σᵢ sᵢ + Σᵢ sᵢ·max(0, −f(xᵢ)), where f(x) = w·φ(x) − ρ
//
// and sᵢ is the point's weight, from [dataset.WithWeights].
type OneClass struct {
	Kernel kernels.Kernel
	// Nu is ν, at most 1, and 0.5 by default. It is an upper bound on the share of
	// points left outside, and a lower bound on the share that are support vectors.
	Nu float64

	// Tolerance and MaxIterations are those of [SVC].
	Tolerance     float64
	MaxIterations int
	Options       Options
}

// Fit trains on the points x.
func (s OneClass) Fit(ctx context.Context, x dataset.Points) (*OneClassModel, error) {
	nu, err := checkNu(s.Nu)
	if err != nil {
		return nil, err
	}
	data, err := trainingSet(x, unsupervised)
	if err != nil {
		return nil, err
	}
	rows, weights := weighted(points.Range(0, points.Len(data.Set)), data.Weights)
	base, err := smoSettings{s.Kernel, s.Tolerance, s.MaxIterations, s.Options}.fitOne(ctx, data.Set, rows, smo.OneClass(rows, weights, nu))
	if base == nil {
		return nil, err
	}
	return &OneClassModel{svm: base}, err
}

// OneClassModel is a fitted [OneClass].
type OneClassModel struct{ *svm }

// Predict returns +1 for each point inside the region, where f(x) > 0, and −1 for each outlier.
func (m *OneClassModel) Predict(ctx context.Context, x dataset.Points) ([]int, error) {
	return m.label(ctx, x, election{labels: []int{+1, -1}})
}

// Decision returns one column of f(x), which is the lower the more unusual the point.
func (m *OneClassModel) Decision(ctx context.Context, x dataset.Points) (*mat.Dense, error) {
	return m.Values(ctx, x)
}

func (m *OneClassModel) moved(o Options) Model { return &OneClassModel{m.with(o)} }
