package svmtools

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers"
)

// answers are what a model says about some points.
type answers struct {
	values []float64
	// probabilities has a column for each of the model's labels, or for inliers and outliers. It may be nil.
	probabilities *points.Dense
}

// predict answers for the points x. With probabilities, a classifier gives the most probable class, and not the winner of the vote.
func (m model) predict(ctx context.Context, x points.Set, withProbabilities bool) (a answers, err error) {
	n := points.Len(x)
	switch fitted := m.machines.(type) {
	case *solvers.SVRModel:
		a.values, err = fitted.Predict(ctx, x)

	case *solvers.OneClassModel:
		signs, err := fitted.Predict(ctx, x)
		for _, sign := range signs {
			a.values = append(a.values, float64(sign))
		}
		if err != nil || !withProbabilities {
			return a, err
		}
		p, err := fitted.Probabilities(ctx, x)
		if err != nil {
			return a, err
		}
		a.probabilities = reorder(p, []int{-1, +1}, []int{+1, -1})

	case *solvers.SVCModel:
		if withProbabilities {
			p, err := fitted.Probabilities(ctx, x)
			if err != nil {
				return a, err
			}
			return m.mostProbable(reorder(p, fitted.Classes(), m.codes)), nil
		}
		codes, err := fitted.Predict(ctx, x)
		labels := m.labelsByCode()
		for _, code := range codes {
			a.values = append(a.values, float64(labels[code]))
		}
		return a, err

	default:
		a.values = slices.Repeat([]float64{float64(m.labels[0])}, n)
		if withProbabilities {
			a.probabilities = &points.Dense{Rows: n, Cols: 1, Stride: 1, Data: slices.Repeat([]float64{1}, n)}
		}
	}
	return a, err
}

// mostProbable returns the answers that have the probabilities p. A tie goes to the earliest class.
func (m model) mostProbable(p *points.Dense) answers {
	values := make([]float64, p.Rows)
	for i := range values {
		values[i] = float64(m.labels[floats.MaxIdx(p.Row(i))])
	}
	return answers{values, p}
}

// reorder returns p, which has a column for each class of from, with its columns in the order of to.
func reorder(p *mat.Dense, from, to []int) *points.Dense {
	columns := make([]int, len(to))
	for j, class := range to {
		columns[j] = slices.Index(from, class)
	}
	p.PermuteCols(columns, false)
	return points.FromMatrix(p)
}
