package solvers

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers/internal/calibrate"
	"github.com/mercer-go/mercer/solvers/internal/multiclass"
	"github.com/mercer-go/mercer/solvers/internal/smo"
	"github.com/mercer-go/mercer/solvers/internal/svm"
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
	// Probability also fits the model's [OneClassModel.Probabilities], which needs
	// five points on each side of the boundary.
	Probability bool

	// Tolerance and MaxIterations are those of [SVC]. Where ρ is below 1, the tolerance
	// is a share of it. The boundary moves out by that much, to hold the points that lie on it.
	Tolerance     float64
	MaxIterations int
	Options       Options
}

// Fit trains on the points x.
func (s OneClass) Fit(ctx context.Context, x dataset.Points) (*OneClassModel, error) {
	return enter(ctx, s, &s.Options, byWork, examples{x: x}, func(ctx context.Context, at site, data examples) (*OneClassModel, error) {
		return finishAt(ctx, at, &s.Options, func(ctx context.Context) (*OneClassModel, error) { return s.train(ctx, at, data.x) })
	})
}

func (s OneClass) train(ctx context.Context, at site, x dataset.Points) (*OneClassModel, error) {
	nu, err := checkNu(s.Nu)
	if err != nil {
		return nil, err
	}
	data, err := trainingSet(x, unsupervised)
	if err != nil {
		return nil, err
	}
	rows, weights := svm.Weighted(points.Range(0, points.Len(data.Set)), data.Weights)
	var marks *calibrate.Marks
	base, err := smoSettings{s.Kernel, s.Tolerance, s.MaxIterations, s.Options}.fitOne(ctx, at, data, rows, nu, svm.Task{
		Variables: len(rows),
		State:     func(nu float64) (smo.Problem, error) { return smo.OneClass(rows, weights, nu), nil },
		Keep: func(m *smo.Machine) (r svm.Result, _ error) {
			if s.Probability {
				r.Decisions = m.LastDecisions(len(rows))
			}
			return r, nil
		},
		Use: func(_ int, r svm.Result) (err error) {
			if s.Probability {
				marks, err = calibrate.FitMarks(r.Decisions)
			}
			return err
		},
	})
	if base == nil {
		return nil, err
	}
	base.report.Warning = diagnoseKernel(ctx, base.Kernel(), data, s.Options)
	return &OneClassModel{base, marks}, err
}

// OneClassModel is a fitted [OneClass].
type OneClassModel struct {
	*svmModel
	marks *calibrate.Marks // or nil
}

// Predict returns +1 for each point inside the region, where f(x) > 0, and −1 for each outlier.
func (m *OneClassModel) Predict(ctx context.Context, x dataset.Points) ([]int, error) {
	if err := checkModel(m); err != nil {
		return nil, err
	}
	return m.label(ctx, x, multiclass.Rule{Labels: []int{+1, -1}})
}

// Decision returns one column of f(x), which is the lower the more unusual the point.
func (m *OneClassModel) Decision(ctx context.Context, x dataset.Points) (*mat.Dense, error) {
	if err := checkModel(m); err != nil {
		return nil, err
	}
	return m.MachineValues(ctx, x)
}

// HasProbabilities reports whether the model was fitted with Probability set.
func (m *OneClassModel) HasProbabilities() bool { return m.marks != nil }

// Probabilities returns two columns, for −1 and +1, as LIBSVM defines them. The
// second ranks f(x) among the training points on its side of the boundary, in
// steps of a tenth from 0.001 to 0.999, and is ½ at the boundary. With no outliers
// to learn from, it is a score and not a calibrated frequency.
func (m *OneClassModel) Probabilities(ctx context.Context, x dataset.Points) (*mat.Dense, error) {
	if err := checkModel(m); err != nil {
		return nil, err
	}
	if !m.HasProbabilities() {
		return nil, errNoProbabilities
	}
	return m.exact.table(ctx, x, 2, func(dst, f *points.Dense) {
		for j, value := range f.Row(0) {
			inlier := m.marks.At(value)
			dst.Row(j)[0], dst.Row(j)[1] = 1-inlier, inlier
		}
	})
}

func (m *OneClassModel) moved(o Options) Model { return &OneClassModel{m.with(o), m.marks} }
