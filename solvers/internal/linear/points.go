// Package linear works with the kernel c·x·y through the weights w = c·Σ βᵢ·xᵢ, which
// stand for all the points at once.
package linear

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// flopsPerValue is the arithmetic that takes as long as one term of a sparse product.
const flopsPerValue = 100

// Points is vectors with a linear kernel, numbered so that a w is no longer than they are.
type Points struct {
	x     points.Vectors
	scale float64
	used  []int32 // the original numbers of the features, rising; nil if they are kept
}

// New returns the points of src, or nil unless their kernel is linear. It leaves
// out unused features if this many w would otherwise take more memory than the points.
func New(src compute.Source, weights int) *Points {
	scale, ok := src.Program.Linear()
	if !ok || points.Len(src.Vectors) == 0 {
		return nil
	}
	p := &Points{x: src.Vectors, scale: scale}
	sparse, ok := p.x.(*points.Sparse)
	if !ok || sparse.Cols <= points.Stored(sparse)/weights {
		return p
	}
	own := points.Clone(sparse).(*points.Sparse)
	p.used = append([]int32{}, slices.Compact(slices.Sorted(slices.Values(own.Index)))...)
	for k, original := range own.Index {
		j, _ := slices.BinarySearch(p.used, original)
		own.Index[k] = int32(j)
	}
	p.x, own.Cols = own, len(p.used)
	return p
}

func (p *Points) features() int {
	_, d := p.x.Dims()
	return d
}

// Self returns k(xᵢ,xᵢ).
func (p *Points) Self(i int) float64 {
	_, values := points.StoredValues(p.x, i)
	return p.scale * floats.Dot(values, values)
}

// vector is a point's entries. A dense one has no index.
type vector struct {
	index  []int32
	values []float64
}

func (p *Points) at(i int) vector {
	index, values := points.StoredValues(p.x, i)
	return vector{index, values}
}

func (x vector) dot(w []float64) float64 {
	if len(x.values) == len(w) {
		return floats.Dot(w, x.values)
	}
	var even, odd float64 // two chains, since an addition takes longer than a term
	index, values, k := x.index, x.values[:len(x.index)], len(x.index)%2
	if k == 1 {
		even = w[index[0]] * values[0]
	}
	for ; k+1 < len(index); k += 2 {
		even, odd = even+w[index[k]]*values[k], odd+w[index[k+1]]*values[k+1]
	}
	return even + odd
}

// addTo adds a multiple of x to w.
func (x vector) addTo(w []float64, multiple float64) {
	if len(x.values) == len(w) {
		floats.AddScaled(w, multiple, x.values)
		return
	}
	values := x.values[:len(x.index)]
	for k, j := range x.index {
		w[j] += multiple * values[k]
	}
}
