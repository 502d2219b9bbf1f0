package lower

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// entries is a kernel matrix k(Z,X) that Go code evaluates, as [compute.Host] describes.
type entries struct {
	block func(ctx context.Context, dst *points.Dense, rows, cols []int, gapRow compute.GapRow)
	self  func(ctx context.Context, i int) float64
}

// host is entries as backends take them.
type host struct {
	entries
	m, n   int
	gapRow compute.GapRow
}

func (h host) Dims() (m, n int)                        { return h.m, h.n }
func (h host) Self(ctx context.Context, i int) float64 { return h.self(ctx, i) }

func (h host) Block(ctx context.Context, dst *points.Dense, rows, cols []int) {
	h.block(ctx, dst, rows, cols, h.gapRow)
}

func (h host) WithGapRow(gapRow compute.GapRow) compute.Host {
	h.gapRow = gapRow
	return h
}

// hostKernel is a kernel bound to X for evaluation on the host.
type hostKernel struct {
	gram     entries
	query    func(ctx context.Context, z points.Set) (entries, error)
	features float64 // as an embedding's
}

func bind(ctx context.Context, k kernels.Kernel, x points.Set) (hostKernel, error) {
	if after := afterEmbedding(k); after != nil {
		if e, err := embed(ctx, k, x); err != nil {
			return hostKernel{}, err
		} else if e != nil {
			return bindEmbedded(after, e)
		}
	}
	switch k := k.(type) {
	case kernels.Sum:
		return bindAll(ctx, k, x, floats.Add, func(a, b float64) float64 { return a + b })
	case kernels.Product:
		return bindAll(ctx, k, x, floats.Mul, func(a, b float64) float64 { return a * b })
	case kernels.Scaled:
		return bind(ctx, kernels.Product{k.Kernel, kernels.Constant{Value: k.Scale}}, x)
	case kernels.Normalized:
		return bindNormalized(ctx, k.Kernel, x)
	case kernels.On:
		return bindOn(ctx, k, x)
	case kernels.Constant:
		e := pairwise(func(_, _ int) float64 { return k.Value }, func(int) float64 { return k.Value })
		return hostKernel{gram: e, query: func(context.Context, points.Set) (entries, error) { return e, nil }}, nil
	case kernels.Precomputed:
		return bindPrecomputed(ctx, x)
	case kernels.GapWeighted:
		return bindGapped(ctx, k, x)
	case kernels.WeightedDegree:
		return bindAligned(ctx, k, x)
	case function:
		return bindFunction(k, x)
	}
	return bindVectors(k, x)
}

// valuesPerPoll is how many values are computed between looks at the context. A caller's
// function may take a tenth of a second, and a precomputed value takes no longer than the look.
const valuesPerPoll = 8

// pairwise returns the entries k(zᵢ,xⱼ) = at(i,j).
func pairwise(at func(i, j int) float64, self func(i int) float64) entries {
	return entries{func(ctx context.Context, dst *points.Dense, rows, cols []int, _ compute.GapRow) {
		for r, i := range rows {
			out := dst.Row(r)
			for c, j := range cols {
				if c%valuesPerPoll == 0 && ctx.Err() != nil {
					return
				}
				out[c] = at(i, j)
			}
		}
	}, func(_ context.Context, i int) float64 { return self(i) }}
}

// bindAll combines kernels by an operation, given for rows and for numbers.
func bindAll(ctx context.Context, parts []kernels.Kernel, x points.Set, rowOp func(dst, s []float64), op func(a, b float64) float64) (hostKernel, error) {
	combine := func(a, b entries) entries {
		return entries{func(ctx context.Context, dst *points.Dense, rows, cols []int, gapRow compute.GapRow) {
			other := points.NewDense(len(rows), len(cols))
			a.block(ctx, dst, rows, cols, gapRow)
			b.block(ctx, other, rows, cols, gapRow)
			for r := range rows {
				rowOp(dst.Row(r), other.Row(r))
			}
		}, func(ctx context.Context, i int) float64 { return op(a.self(ctx, i), b.self(ctx, i)) }}
	}
	left, err := bind(ctx, parts[0], x)
	if err != nil || len(parts) == 1 {
		return left, err
	}
	right, err := bindAll(ctx, parts[1:], x, rowOp, op)
	if err != nil {
		return hostKernel{}, err
	}
	return hostKernel{combine(left.gram, right.gram), func(ctx context.Context, z points.Set) (entries, error) {
		a, err := left.query(ctx, z)
		if err != nil {
			return entries{}, err
		}
		b, err := right.query(ctx, z)
		return combine(a, b), err
	}, left.features + right.features}, nil
}

func bindNormalized(ctx context.Context, k kernels.Kernel, x points.Set) (hostKernel, error) {
	inner, err := bind(ctx, k, x)
	if err != nil {
		return hostKernel{}, err
	}
	xScales, err := inverseNorms(ctx, k, inner.gram, points.Len(x))
	if err != nil {
		return hostKernel{}, err
	}
	scaled := func(e entries, zScales []float64) entries {
		return entries{func(ctx context.Context, dst *points.Dense, rows, cols []int, gapRow compute.GapRow) {
			e.block(ctx, dst, rows, cols, gapRow)
			for r, i := range rows {
				out := dst.Row(r)
				for c, j := range cols {
					out[c] = out[c] * zScales[i] * xScales[j]
				}
			}
		}, func(_ context.Context, i int) float64 {
			if zScales[i] == 0 {
				return 0
			}
			return 1
		}}
	}
	return hostKernel{scaled(inner.gram, xScales), func(ctx context.Context, z points.Set) (entries, error) {
		e, err := inner.query(ctx, z)
		if err != nil {
			return entries{}, err
		}
		zScales, err := inverseNorms(ctx, k, e, points.Len(z))
		return scaled(e, zScales), err
	}, inner.features}, nil
}

// inverseNorms returns 1/√k(zᵢ,zᵢ) for n points, or 0 where k(zᵢ,zᵢ) is.
func inverseNorms(ctx context.Context, k kernels.Kernel, e entries, n int) ([]float64, error) {
	scales := make([]float64, n)
	for i := range scales {
		switch self := e.self(ctx, i); {
		case ctx.Err() != nil:
			return nil, ctx.Err()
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
