package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/datafile"
	"github.com/mercer-go/mercer/internal/points"
)

// PredictPoints answers for raw rows that are already in memory: strings, or vectors with the features in the order of
// training. For a model of a table, NaN in a matrix is a missing value. One with categories or dates needs [Model.PredictRecords].
func (m *Model) PredictPoints(ctx context.Context, x dataset.Points, details ...Detail) ([]Answer, error) {
	in, err := m.pointInputs(x)
	if err != nil {
		return nil, err
	}
	return m.answerAll(ctx, in, points.Len(x), nil, details)
}

func (m *Model) pointInputs(x dataset.Points) (in inputs, err error) {
	l := m.layout
	if matrix, ok := x.(mat.Matrix); ok {
		x = points.FromMatrix(matrix)
	}
	dense, isDense := x.(*points.Dense)
	if !isDense {
		valid, err := points.From(x)
		if err != nil {
			return in, err
		}
		x = valid.Set
	}
	sequences, isStrings := x.(points.Strings)
	_, width := x.Dims()
	switch features := m.encoder.features; {
	case l.precomputed && isDense:
		return inputs{set: &points.Precomputed{K: dense}}, nil
	case isStrings && l.takesStrings():
		return inputs{set: m.asTrained(slices.Clone(sequences))}, nil
	case features == nil:
		return inputs{set: x}, nil
	case slices.ContainsFunc(features, func(f feature) bool { return f.categorical() || f.date }):
		return in, errors.New("the model has columns of categories or dates: give the rows with the names of their columns")
	case width != len(features):
		return in, fmt.Errorf("the rows have %s, and the model takes %d", counted(width, "feature"), len(features))
	}
	if in.numbers, err = points.Expand(x); err != nil {
		return in, err
	}
	return in, m.refuseCodes(in, l.reading.NotMissing, datafile.IsLargeCode, recordPlace)
}
