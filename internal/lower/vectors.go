package lower

import (
	"context"
	"sync"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// bindVectors binds an elementary vector kernel.
func bindVectors(k kernels.Kernel, x points.Set) (hostKernel, error) {
	var factors []factor
	if f, ok := factorOf(k); ok {
		factors = append(factors, f)
	}
	d, err := newDomain(x, factors...)
	if err != nil {
		return hostKernel{}, err
	}
	at, err := kernels.Formula[[]float64](k, d.width)
	if err != nil {
		return hostKernel{}, err
	}
	return d.embedding().bind(func(z points.Vectors) entries { return d.formulaEntries(at, z) }), nil
}

// bindEmbedded binds the vector kernel k to e's vectors.
func bindEmbedded(k kernels.Kernel, e *embedding) (hostKernel, error) {
	if x, ok := e.x.(*points.Sparse); ok && x.Cols <= len(x.Index) {
		pool := &sync.Pool{New: func() any { return new(make([]float64, x.Cols)) }}
		return e.bind(func(z points.Vectors) entries { return sparseProducts(z, x, pool) }), nil
	}
	_, width := e.x.Dims()
	at, err := kernels.Formula[[]float64](k, width)
	return e.bind(func(z points.Vectors) entries { return domain{x: e.x}.formulaEntries(at, z) }), err
}

// bind returns the binding whose entries against gives for the embedded points.
func (e *embedding) bind(against func(z points.Vectors) entries) hostKernel {
	return hostKernel{against(e.x), func(ctx context.Context, z points.Set) (entries, error) {
		v, err := e.apply(ctx, z)
		if err != nil {
			return entries{}, err
		}
		return against(v), nil
	}, e.features}
}

// formulaEntries returns at(zᵢ,xⱼ).
func (d domain) formulaEntries(at func(x, y []float64) float64, z points.Vectors) entries {
	return entries{func(ctx context.Context, dst *points.Dense, rows, cols []int, gapRow compute.GapRow) {
		var p pair
		pairwise(func(i, j int) float64 { return at(p.align(d, rowOf(z, i), rowOf(d.x, j))) }, nil).block(ctx, dst, rows, cols, gapRow)
	}, func(_ context.Context, i int) float64 { return at(new(pair).align(d, rowOf(z, i), rowOf(z, i))) }}
}

// pair is room for two vectors.
type pair struct{ a, b []float64 }

// align returns u and v as slices of one length. Unless the domain tells features
// apart, it drops those that neither stores, which no kernel depends on.
func (p *pair) align(d domain, u, v vector) (a, b []float64) {
	switch {
	case u.dense && v.dense && !d.perFeature:
		return u.value, v.value
	case d.perFeature:
		if p.a == nil {
			p.a, p.b = make([]float64, d.width), make([]float64, d.width)
		}
		return u.scatter(p.a), v.scatter(p.b)
	}
	p.a, p.b = p.a[:0], p.b[:0]
	for i, j := 0, 0; i < len(u.value) || j < len(v.value); {
		takeU := j == len(v.value) || i < len(u.value) && u.feature(i) <= v.feature(j)
		takeV := i == len(u.value) || j < len(v.value) && v.feature(j) <= u.feature(i)
		var x, y float64
		if takeU {
			x, i = u.value[i], i+1
		}
		if takeV {
			y, j = v.value[j], j+1
		}
		p.a, p.b = append(p.a, x), append(p.b, y)
	}
	return p.a, p.b
}

// sparseProducts returns zᵢ·xⱼ. pool holds zeroed vectors as wide as x.
func sparseProducts(z points.Vectors, x *points.Sparse, pool *sync.Pool) entries {
	return entries{func(ctx context.Context, dst *points.Dense, rows, cols []int, _ compute.GapRow) {
		held := pool.Get().(*[]float64)
		defer pool.Put(held)
		spread := *held
		for r, i := range rows {
			if ctx.Err() != nil {
				return
			}
			u, out := rowOf(z, i), dst.Row(r)
			for k, v := range u.value {
				if f := u.feature(k); f < len(spread) {
					spread[f] = v
				}
			}
			for c, j := range cols {
				index, value := x.Row(j)
				sum := 0.0
				for k, f := range index {
					sum += spread[f] * value[k]
				}
				out[c] = sum
			}
			for k := range u.value {
				spread[min(u.feature(k), len(spread)-1)] = 0
			}
		}
	}, func(_ context.Context, i int) (sum float64) {
		for _, v := range rowOf(z, i).value {
			sum += v * v
		}
		return sum
	}}
}
