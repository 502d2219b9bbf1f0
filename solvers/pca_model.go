package solvers

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/modelfile"
)

// PCAModel is a fitted [PCA]. The Residual of its report is the largest
// ‖K̃v − λv‖ as a part of ‖K̃‖.
type PCAModel struct {
	fitted
	*expansion
	eigenvalues []float64
	trace       float64
	dropped     int
}

// Transform returns the coordinates of points, with a row for each point and a
// column for each component. Over the training points a column has mean 0, and
// its entry of the largest magnitude is positive.
func (m *PCAModel) Transform(ctx context.Context, x dataset.Points) (*mat.Dense, error) {
	if err := checkModel(m); err != nil {
		return nil, err
	}
	f, err := m.evaluate(ctx, x)
	if err != nil {
		return nil, err
	}
	return columns(f), nil
}

// Eigenvalues returns each component's λ, descending: the sum of the squared
// coordinates of the training points, or n times their variance.
func (m *PCAModel) Eigenvalues() []float64 { return slices.Clone(m.eigenvalues) }

// Coefficients returns the weights of the kernel values in each coordinate, with a row for each of SupportVectors
// and a column for each component. For points without weights, a column is a unit eigenvector divided by √λ.
func (m *PCAModel) Coefficients() *mat.Dense { return columns(m.coef) }

// ExplainedVariance returns each component's part of the total variance, λ/trace(K̃).
// Where negative eigenvalues leave the trace below the sum of the model's, the
// parts are of that sum.
func (m *PCAModel) ExplainedVariance() []float64 {
	parts := m.Eigenvalues()
	for i := range parts {
		parts[i] /= m.trace
	}
	return parts
}

// Dropped returns how many of the components asked for are missing, because their
// eigenvalues are negative or within rounding error of 0.
func (m *PCAModel) Dropped() int { return m.dropped }

func (m *PCAModel) moved(o Options) Model {
	moved := *m
	moved.expansion = m.with(o)
	return &moved
}

func (m *PCAModel) encode(f *modelfile.File) string {
	m.put(f)
	f.PutFloats("eigenvalues", m.eigenvalues)
	f.PutFloat("trace", m.trace)
	f.PutInt("dropped", m.dropped)
	return "pca"
}

func decodePCA(d *decoder) Model {
	m := &PCAModel{d.fitted, d.expansion(), d.Floats("eigenvalues"), d.Float("trace"), d.Int("dropped")}
	d.Require(len(m.eigenvalues) == m.coef.Rows && m.dropped >= 0, "its eigenvalues and components differ in number")
	for _, v := range m.eigenvalues {
		d.Require(checkPositive("", m.trace) == nil && 0 < v && v <= m.trace, "an eigenvalue is not between 0 and their total")
	}
	return m
}
