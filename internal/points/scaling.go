package points

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/memory"
)

// Scaling is dataset.Scaling, for points that have passed From and callers that have a context.
type Scaling struct {
	Center, Scale []float64
}

// Ranks are the processes that each have a part of the points: a cluster.Group, which this package cannot import.
type Ranks interface {
	Size() int
	Sum(v []float64) error
	Max(v []float64) error
}

// Alone is the Ranks of a process that has all the points.
var Alone Ranks = alone{}

type alone struct{}

func (alone) Size() int           { return 1 }
func (alone) Sum([]float64) error { return nil }
func (alone) Max([]float64) error { return nil }

// StandardScaling returns the scaling that gives each feature of the ranks' points weighted mean 0 and variance 1.
func StandardScaling(ctx context.Context, ranks Ranks, x Annotated) (Scaling, error) {
	m, weights, s, err := midranges(ctx, ranks, x)
	if err != nil {
		return Scaling{}, err
	}
	// Moments are taken of the features scaled to [−1, 1], where no square overflows.
	mean, squares := make([]float64, m.Cols), make([]float64, m.Cols)
	total := 0.0
	if err := Walk(ctx, m, m.Rows, func(i int) {
		w := weights[i]
		if total += w; w == 0 {
			return
		}
		share := w / total
		for j, v := range m.Row(i) {
			u := (v - s.Center[j]) / s.Scale[j]
			step := u - mean[j]
			mean[j] += step * share
			squares[j] += w * step * (u - mean[j])
		}
	}); err != nil {
		return Scaling{}, err
	}
	if ranks.Size() > 1 {
		if total, err = poolMoments(ranks, total, mean, squares); err != nil {
			return Scaling{}, err
		}
	}
	for j := range mean {
		s.Center[j] += mean[j] * s.Scale[j]
		s.Scale[j] = unit(s.Scale[j]*math.Sqrt(squares[j]/total), s.Center[j])
	}
	return s, nil
}

// poolMoments overwrites a rank's means, and its sums of squares about them, with those of all the ranks, and returns their total weight.
func poolMoments(ranks Ranks, weight float64, mean, squares []float64) (total float64, err error) {
	sums := append(floats.ScaleTo(make([]float64, len(mean)), weight, mean), weight)
	if err := ranks.Sum(sums); err != nil {
		return 0, err
	}
	total = sums[len(mean)]
	for j, own := range mean {
		mean[j] = sums[j] / total
		squares[j] += weight * (own - mean[j]) * (own - mean[j])
	}
	return total, ranks.Sum(squares)
}

// RangeScaling returns the scaling that takes each feature of the ranks' points onto [−1, 1].
func RangeScaling(ctx context.Context, ranks Ranks, x Annotated) (Scaling, error) {
	_, _, s, err := midranges(ctx, ranks, x)
	return s, err
}

// midranges returns x as a matrix, its weights, and the range scaling of its rows of positive weight.
func midranges(ctx context.Context, ranks Ranks, x Annotated) (m *Dense, weights []float64, s Scaling, err error) {
	if m, err = Expand(x.Set); err != nil {
		return nil, nil, s, err
	}
	if weights = x.Weights; weights == nil {
		weights = slices.Repeat([]float64{1}, m.Rows)
	}
	total := []float64{floats.Sum(weights)}
	if err := ranks.Sum(total); err != nil {
		return nil, nil, s, err
	} else if total[0] == 0 {
		return nil, nil, s, errors.New("there are no points of positive weight to fit a scaling to")
	}
	low, high := slices.Repeat([]float64{math.Inf(1)}, m.Cols), slices.Repeat([]float64{math.Inf(-1)}, m.Cols)
	if err := Walk(ctx, m, m.Rows, func(i int) {
		if weights[i] == 0 {
			return
		}
		for j, v := range m.Row(i) {
			low[j], high[j] = min(low[j], v), max(high[j], v)
		}
	}); err != nil {
		return nil, nil, s, err
	}
	floats.Scale(-1, low)
	if err := cmp.Or(ranks.Max(low), ranks.Max(high)); err != nil {
		return nil, nil, s, err
	}
	floats.Scale(-1, low)
	s = Scaling{Center: make([]float64, m.Cols), Scale: make([]float64, m.Cols)}
	for j := range low {
		half := high[j]/2 - low[j]/2
		s.Center[j] = low[j] + half
		s.Scale[j] = unit(half, s.Center[j])
	}
	return m, weights, s, nil
}

// unit returns a feature's spread, or 1 if that is a few roundings of its
// centre, as between 0.1+0.2 and 0.3, which are not worth magnifying.
func unit(spread, center float64) float64 {
	if spread > 0x1p-51*math.Abs(center) {
		return spread
	}
	return 1
}

// Apply returns a scaled copy of x. A sparse x loses any features that s lacks.
func (s Scaling) Apply(ctx context.Context, x Set) (*Dense, error) {
	d := len(s.Center)
	if len(s.Scale) != d {
		return nil, fmt.Errorf("the scaling has %d centres but %d scales", d, len(s.Scale))
	}
	sparse, fresh := x.(*Sparse)
	if fresh {
		x = firstColumns(sparse, d)
	}
	m, err := Expand(x)
	if err != nil {
		return nil, err
	}
	if m.Cols != d && m.Rows > 0 {
		return nil, fmt.Errorf("the points have %d features but the scaling has %d", m.Cols, d)
	}
	out := m
	if !fresh {
		if err := memory.Require(8 * float64(m.Rows) * float64(d)); err != nil {
			return nil, fmt.Errorf("a scaled copy of the %d points %w: use fewer points", m.Rows, err)
		}
		out = NewDense(m.Rows, d)
	}
	return out, Walk(ctx, m, m.Rows, func(i int) {
		row := out.Row(i)
		for j, v := range m.Row(i) {
			row[j] = (v - s.Center[j]) / s.Scale[j]
		}
	})
}

func firstColumns(x *Sparse, d int) *Sparse {
	out := NewSparse(d, Len(x), 0)
	for i := range Len(x) {
		index, value := x.Row(i)
		n, _ := slices.BinarySearch(index, int32(d))
		out.Append(index[:n], value[:n])
	}
	return out
}
