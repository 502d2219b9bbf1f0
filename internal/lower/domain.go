package lower

import (
	"context"
	"fmt"
	"slices"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// domain is the vectors that some factors accept, once trained on x.
type domain struct {
	x           points.Vectors
	width       int
	nonNegative bool  // in every feature
	counts      []int // or only in these, which rise
	perFeature  bool
}

func newDomain(x points.Set, factors ...factor) (domain, error) {
	var d domain
	_, d.width = x.Dims()
	for _, f := range factors {
		if !f.representable() {
			return d, fmt.Errorf("a kernel setting is too large or too small to compute with: keep length scales between 1e-150 and 1e150")
		}
		if f.Reduction >= compute.ChiSquared {
			d.nonNegative, d.counts = d.nonNegative || f.Columns == nil, append(d.counts, f.Columns...)
		}
		d.perFeature = d.perFeature || f.Scales != nil && f.Columns == nil
	}
	slices.Sort(d.counts)
	var err error
	if d.x, err = as[points.Vectors](x, "vectors"); err == nil {
		_, err = d.admit(x)
	}
	return d, err
}

// embedding returns the embedding that leaves vectors in the domain as they are.
func (d domain) embedding() *embedding {
	return &embedding{x: d.x, apply: func(_ context.Context, z points.Set) (points.Vectors, error) { return d.admit(z) }}
}

// admit returns z as vectors, or says why it is outside the domain.
func (d domain) admit(z points.Set) (points.Vectors, error) {
	v, err := as[points.Vectors](z, "vectors")
	if err != nil {
		return nil, err
	}
	want := d.width
	n, got := v.Dims()
	_, denseX := d.x.(*points.Dense)
	_, denseZ := v.(*points.Dense)
	if got != want && denseX && denseZ && n > 0 || got > want && d.perFeature {
		return nil, fmt.Errorf("points have %d features, but the training points had %d", got, want)
	}
	for i := 0; i < n && (d.nonNegative || d.counts != nil); i++ {
		row := rowOf(v, i)
		if j := d.firstNegative(row); j >= 0 {
			return nil, fmt.Errorf("row %d, feature %d (counting from 0) is %v, but a histogram kernel takes no negative values: leave the features unscaled, or use another kernel", i, row.feature(j), row.value[j])
		}
	}
	return v, nil
}

// firstNegative returns the place in row.value of the first that is negative and must not be, or −1.
func (d domain) firstNegative(row vector) int {
	for j, v := range row.value {
		if v < 0 {
			if _, counted := slices.BinarySearch(d.counts, row.feature(j)); counted || d.nonNegative {
				return j
			}
		}
	}
	return -1
}

// as returns s as the type of set that a kernel takes.
func as[T points.Set](s points.Set, want string) (T, error) {
	t, ok := s.(T)
	if !ok {
		return t, fmt.Errorf("the kernel takes %s, but the points are %s", want, points.Describe(s))
	}
	return t, nil
}

// vector is one row of a set of vectors.
type vector struct {
	dense bool
	index []int32 // unless dense
	value []float64
}

func rowOf(v points.Vectors, i int) vector {
	if m, ok := v.(*points.Dense); ok {
		return vector{dense: true, value: m.Row(i)}
	}
	index, value := v.(*points.Sparse).Row(i)
	return vector{index: index, value: value}
}

// feature returns the feature that value[i] belongs to.
func (v vector) feature(i int) int {
	if v.dense {
		return i
	}
	return int(v.index[i])
}

// scatter returns v in dense form, as long as room, which it may use.
func (v vector) scatter(room []float64) []float64 {
	if v.dense && len(v.value) == len(room) {
		return v.value
	}
	clear(room)
	for i, value := range v.value {
		room[v.feature(i)] = value
	}
	return room
}
