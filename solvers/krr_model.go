package solvers

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/modelfile"
)

// KRRModel is a fitted [KRR].
type KRRModel struct {
	fitted
	*expansion
	lambda  float64
	support []int
	errors  []float64 // for each of Lambdas
}

// Predict returns f at each point, for a model of one target.
func (m *KRRModel) Predict(ctx context.Context, x dataset.Points) ([]float64, error) {
	if err := checkModel(m); err != nil {
		return nil, err
	}
	if m.coef.Rows > 1 {
		return nil, fmt.Errorf("the model has %d targets: use PredictMulti", m.coef.Rows)
	}
	f, err := m.evaluate(ctx, x)
	if err != nil {
		return nil, err
	}
	return f.Data, nil
}

// PredictMulti returns a row for each point and a column for each target.
func (m *KRRModel) PredictMulti(ctx context.Context, x dataset.Points) (*mat.Dense, error) {
	if err := checkModel(m); err != nil {
		return nil, err
	}
	f, err := m.evaluate(ctx, x)
	if err != nil {
		return nil, err
	}
	return columns(f), nil
}

// Lambda returns the λ of the fit.
func (m *KRRModel) Lambda() float64 { return m.lambda }

// LeaveOneOutErrors returns the mean squared leave-one-out error, weighted as the
// points are, for each of the Lambdas that the fit chose from.
func (m *KRRModel) LeaveOneOutErrors() []float64 { return slices.Clone(m.errors) }

// Support returns the training rows that f rests on, ascending: those whose
// weight is not zero, or the centres of a Nystrom fit.
func (m *KRRModel) Support() []int { return slices.Clone(m.support) }

// Coefficients returns α, with a row for each of Support and a column for each target.
func (m *KRRModel) Coefficients() *mat.Dense { return columns(m.coef) }

// Intercepts returns b for each target.
func (m *KRRModel) Intercepts() []float64 { return slices.Clone(m.offset) }

func (m *KRRModel) moved(o Options) Model {
	moved := *m
	moved.expansion = m.with(o)
	return &moved
}

func (m *KRRModel) encode(f *modelfile.File) string {
	m.put(f)
	f.PutFloat("lambda", m.lambda)
	f.PutInts("support", m.support)
	f.PutFloats("leave-one-out", m.errors)
	return "krr"
}

func decodeKRR(d *decoder) Model {
	m := &KRRModel{d.fitted, d.expansion(), d.Float("lambda"), d.Ints("support"), d.Floats("leave-one-out")}
	d.Require(len(m.support) == m.coef.Cols, "its support and coefficients differ in number")
	return m
}
