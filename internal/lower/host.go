package lower

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// entries is a kernel matrix k(Z,X) that Go code evaluates, as [compute.Host] describes.
type entries struct {
	block func(dst *points.Dense, rows, cols []int, gapRow compute.GapRow)
	self  func(i int) float64
}

// host is entries as backends take them.
type host struct {
	entries
	m, n   int
	gapRow compute.GapRow
}

func (h host) Dims() (m, n int)                          { return h.m, h.n }
func (h host) Block(dst *points.Dense, rows, cols []int) { h.block(dst, rows, cols, h.gapRow) }
func (h host) Self(i int) float64                        { return h.self(i) }

func (h host) WithGapRow(gapRow compute.GapRow) compute.Host {
	h.gapRow = gapRow
	return h
}

// hostKernel is a kernel bound to X for evaluation on the host.
type hostKernel struct {
	gram     entries
	query    func(z points.Set) (entries, error)
	features float64 // as an embedding's
}

func bind(k kernels.Kernel, x points.Set) (hostKernel, error) {
	if after := afterEmbedding(k); after != nil {
		if e, err := embed(k, x); err != nil {
			return hostKernel{}, err
		} else if e != nil {
			return bindEmbedded(after, e)
		}
	}
	switch k := k.(type) {
	case kernels.Sum:
		return bindAll(k, x, floats.Add, func(a, b float64) float64 { return a + b })
	case kernels.Product:
		return bindAll(k, x, floats.Mul, func(a, b float64) float64 { return a * b })
	case kernels.Scaled:
		return bind(kernels.Product{k.Kernel, kernels.Constant{Value: k.Scale}}, x)
	case kernels.Normalized:
		return bindNormalized(k.Kernel, x)
	case kernels.Constant:
		e := pairwise(func(_, _ int) float64 { return k.Value }, func(int) float64 { return k.Value })
		return hostKernel{gram: e, query: func(points.Set) (entries, error) { return e, nil }}, nil
	case kernels.Precomputed:
		return bindPrecomputed(x)
	case kernels.GapWeighted:
		return bindGapped(k, x)
	case kernels.WeightedDegree:
		return bindAligned(k, x)
	case function:
		return bindFunction(k, x)
	}
	return bindVectors(k, x)
}

// pairwise returns the entries k(zᵢ,xⱼ) = at(i,j).
func pairwise(at func(i, j int) float64, self func(i int) float64) entries {
	return entries{func(dst *points.Dense, rows, cols []int, _ compute.GapRow) {
		for r, i := range rows {
			out := dst.Row(r)
			for c, j := range cols {
				out[c] = at(i, j)
			}
		}
	}, self}
}

// bindAll combines kernels by an operation, given for rows and for numbers.
func bindAll(parts []kernels.Kernel, x points.Set, rowOp func(dst, s []float64), op func(a, b float64) float64) (hostKernel, error) {
	combine := func(a, b entries) entries {
		return entries{func(dst *points.Dense, rows, cols []int, gapRow compute.GapRow) {
			other := points.NewDense(len(rows), len(cols))
			a.block(dst, rows, cols, gapRow)
			b.block(other, rows, cols, gapRow)
			for r := range rows {
				rowOp(dst.Row(r), other.Row(r))
			}
		}, func(i int) float64 { return op(a.self(i), b.self(i)) }}
	}
	left, err := bind(parts[0], x)
	if err != nil || len(parts) == 1 {
		return left, err
	}
	right, err := bindAll(parts[1:], x, rowOp, op)
	if err != nil {
		return hostKernel{}, err
	}
	return hostKernel{combine(left.gram, right.gram), func(z points.Set) (entries, error) {
		a, err := left.query(z)
		if err != nil {
			return entries{}, err
		}
		b, err := right.query(z)
		return combine(a, b), err
	}, left.features + right.features}, nil
}

func bindNormalized(k kernels.Kernel, x points.Set) (hostKernel, error) {
	inner, err := bind(k, x)
	if err != nil {
		return hostKernel{}, err
	}
	xScales, err := inverseNorms(k, inner.gram, points.Len(x))
	if err != nil {
		return hostKernel{}, err
	}
	scaled := func(e entries, zScales []float64) entries {
		return entries{func(dst *points.Dense, rows, cols []int, gapRow compute.GapRow) {
			e.block(dst, rows, cols, gapRow)
			for r, i := range rows {
				out := dst.Row(r)
				for c, j := range cols {
					out[c] = out[c] * zScales[i] * xScales[j]
				}
			}
		}, func(i int) float64 {
			if zScales[i] == 0 {
				return 0
			}
			return 1
		}}
	}
	return hostKernel{scaled(inner.gram, xScales), func(z points.Set) (entries, error) {
		e, err := inner.query(z)
		if err != nil {
			return entries{}, err
		}
		zScales, err := inverseNorms(k, e, points.Len(z))
		return scaled(e, zScales), err
	}, inner.features}, nil
}

// inverseNorms returns 1/√k(zᵢ,zᵢ) for n points, or 0 where k(zᵢ,zᵢ) is.
func inverseNorms(k kernels.Kernel, e entries, n int) ([]float64, error) {
	scales := make([]float64, n)
	for i := range scales {
		switch self := e.self(i); {
		case self > 0 && !math.IsInf(self, 1):
			scales[i] = 1 / math.Sqrt(self)
		case self == 0:
		default:
			if _, ok := find[kernels.Precomputed](k); ok && math.IsNaN(self) {
				return nil, fmt.Errorf("normalising kernel %v needs k(z,z) for each new point: give the precomputed kernel its diagonal", k)
			}
			return nil, fmt.Errorf("kernel %v cannot be normalised: k(x,x) is %v for point %d (counting from 0)", k, self, i)
		}
	}
	return scales, nil
}
