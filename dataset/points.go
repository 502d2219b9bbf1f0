// Package dataset builds the point sets that solvers take: from values in
// memory, from files, or from a seed.
//
// Any mat.Matrix is a set of points, one to a row, and [Rows], [Flat] and [Row] take
// vectors from slices. Constructors share memory with their arguments unless they say
// otherwise, and solvers copy what they keep.
package dataset

import (
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset/internal/parse"
	"github.com/mercer-go/mercer/internal/points"
)

// Points is a set of n points: a mat.Matrix with a point in each row, or a set
// made by this package. d is the number of features, or 0 where points are not vectors.
type Points interface {
	Dims() (n, d int)
}

// Strings returns a set of sequences, each UTF-8 text over any alphabet.
func Strings(s []string) Points { return points.Strings(s) }

// Items returns a set of values for a kernel made by kernels.Func.
func Items[T any](values []T) Points {
	items := make(points.Items, len(values))
	for i, v := range values {
		items[i] = v
	}
	return items
}

// Graph is an undirected graph whose nodes, numbered from 0, carry labels.
type Graph struct {
	Labels []int    // one per node; all equal for an unlabelled graph
	Edges  [][2]int // in either direction; a repeated edge counts once
}

// Graphs returns a set of graphs.
func Graphs(graphs []Graph) Points {
	set := make(points.Graphs, len(graphs))
	for i, g := range graphs {
		set[i] = points.Graph{Labels: g.Labels, Edges: parse.DistinctEdges(g.Edges)}
	}
	return set
}

// SparseVector is a vector given by its non-zeros, in any order.
type SparseVector struct {
	Index []int // counting from 0
	Value []float64
}

// Sparse returns a copy of rows as a set whose d is the largest index plus one.
// Sparse sets that differ in d can be used together: absent entries are zero.
func Sparse(rows []SparseVector) (Points, error) {
	s := points.NewSparse(0, len(rows), 0)
	for i, row := range rows {
		if len(row.Index) != len(row.Value) {
			return nil, fmt.Errorf("sparse row %d has %d indices but %d values", i, len(row.Index), len(row.Value))
		}
		for _, j := range row.Index {
			if j < 0 || j > parse.MaxIndex {
				return nil, fmt.Errorf("sparse row %d has index %d: indices run from 0 to %d", i, j, parse.MaxIndex)
			}
			s.Index = append(s.Index, int32(j))
			s.Cols = max(s.Cols, j+1)
		}
		s.Value = append(s.Value, row.Value...)
		s.Start = append(s.Start, len(s.Index))
		parse.SortEntries(s.Row(i))
	}
	if _, err := points.From(s); err != nil {
		return nil, err
	}
	return s, nil
}

// Precomputed returns points known only by their kernel values, for use with
// kernels.Precomputed. To train, k is the square Gram matrix. To predict, row i
// of k holds k(zᵢ, x) for every training point x, in the order of training.
// diagonal holds k(zᵢ, zᵢ), which only predictive variances need, and may be nil.
func Precomputed(k mat.Matrix, diagonal []float64) Points {
	if k == nil {
		return nil
	}
	return &points.Precomputed{K: points.FromMatrix(k), Self: diagonal}
}

// WithWeights returns x with a weight for each point, which follows the point
// into subsets and folds. A point of weight 2 counts as two.
func WithWeights(x Points, weights []float64) Points {
	return points.Annotated{Set: x, Weights: weights}
}

// Share marks x as one rank's part of the points, for a solver whose options name a cluster. The whole is
// rank 0's points, then rank 1's, and so on, and a rank may have none. Only a fit on centres leaves them where they are.
func Share(x Points) Points { return points.Annotated{Set: x, Share: true} }

// WithNoise returns x with a noise variance for each point's target, which
// follows the point into subsets and folds. Only a GP takes them.
func WithNoise(x Points, variances []float64) Points {
	return points.Annotated{Set: x, Noise: variances}
}

// Subset returns a copy of the given rows of x, in that order, with their
// weights and noise. A matrix that has neither gives a *mat.Dense.
func Subset(x Points, rows []int) (Points, error) {
	a, err := points.From(x)
	if err != nil {
		return nil, err
	}
	for _, i := range rows {
		if n := points.Len(a); i < 0 || i >= n {
			return nil, fmt.Errorf("row %d is not among the %d points, which count from 0", i, n)
		}
	}
	return public(points.Subset(a, rows).(points.Annotated)), nil
}

// public returns a in the form that is of most use to a caller.
func public(a points.Annotated) Points {
	if a.Weights != nil || a.Noise != nil {
		return a
	}
	if m, ok := a.Set.(*points.Dense); ok && m.Rows > 0 && m.Cols > 0 {
		return matrix(m)
	}
	return a.Set
}

// Dense returns dense or sparse vectors as a matrix, which shares the memory of dense ones.
func Dense(x Points) (*mat.Dense, error) {
	a, err := points.From(x)
	if err != nil {
		return nil, err
	}
	m, err := points.Expand(a.Set)
	if err != nil {
		return nil, err
	}
	return matrix(m), nil
}

// matrix returns the mat.Dense that shares m. Gonum has one empty matrix, 0×0.
func matrix(m *points.Dense) *mat.Dense {
	var out mat.Dense
	if m.Rows > 0 && m.Cols > 0 {
		raw := out.RawMatrix()
		raw.Rows, raw.Cols, raw.Stride, raw.Data = m.Rows, m.Cols, m.Stride, m.Data
		out.SetRawMatrix(raw)
	}
	return &out
}
