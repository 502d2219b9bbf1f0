// Package reference computes what backends compute, slowly and by the textbook
// formulas in float64. It shares no code with them.
package reference

import (
	"context"
	"math"
	"slices"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// Kernel is the matrix k(Z,X), evaluated one entry at a time. It is a [compute.Host].
type Kernel struct {
	program compute.Program
	z, x    []vector
}

// vector is a point as its rising feature numbers and their values.
type vector struct {
	index []int32
	value []float64
}

// NewKernel returns the matrix k(Z,X) of a program.
func NewKernel(program compute.Program, z, x points.Vectors) *Kernel {
	return &Kernel{program, vectors(z), vectors(x)}
}

func vectors(x points.Vectors) []vector {
	out := make([]vector, points.Len(x))
	switch x := x.(type) {
	case *points.Sparse:
		for i := range out {
			out[i].index, out[i].value = x.Row(i)
		}
	case *points.Dense:
		every := make([]int32, x.Cols)
		for j := range every {
			every[j] = int32(j)
		}
		for i := range out {
			out[i] = vector{every, x.Row(i)}
		}
	}
	return out
}

// Dims returns the number of points in Z and in X.
func (k *Kernel) Dims() (m, n int) { return len(k.z), len(k.x) }

// At returns k(zᵢ, xⱼ).
func (k *Kernel) At(i, j int) float64 { return evaluate(k.program, k.z[i], k.x[j]) }

// Self returns k(zᵢ, zᵢ).
func (k *Kernel) Self(_ context.Context, i int) float64 { return evaluate(k.program, k.z[i], k.z[i]) }

// Block sets row r of dst to k(z_rows[r], x_cols[·]).
func (k *Kernel) Block(_ context.Context, dst *points.Dense, rows, cols []int) {
	for r, i := range rows {
		for c, j := range cols {
			dst.Row(r)[c] = k.At(i, j)
		}
	}
}

// Matrix returns every entry.
func (k *Kernel) Matrix() *points.Dense {
	m := points.NewDense(k.Dims())
	k.Block(context.Background(), m, points.Range(0, m.Rows), points.Range(0, m.Cols))
	return m
}

// Dot returns Σⱼ k(zᵢ, xⱼ)·wⱼ, and the sum of its terms' sizes, which its rounding errors follow.
func (k *Kernel) Dot(i int, w []float64) (sum, size float64) {
	for j, wj := range w {
		if wj != 0 {
			term := wj * k.At(i, j)
			sum, size = sum+term, size+math.Abs(term)
		}
	}
	return sum, size
}

func evaluate(p compute.Program, x, y vector) float64 {
	var sum float64
	for _, t := range p.Terms {
		product := t.Scale
		for _, i := range t.Factors {
			f := &p.Factors[i]
			product *= profile(f, f.Gamma*reduce(f, x, y)+f.Offset)
		}
		sum += product
	}
	return sum
}

// reduce sums over those of f's features that either vector has. The others add 0.
func reduce(f *compute.Factor, x, y vector) float64 {
	var sum float64
	for i, j := 0, 0; i < len(x.index) || j < len(y.index); {
		var a, b float64
		var feature int32
		inX := j == len(y.index) || i < len(x.index) && x.index[i] <= y.index[j]
		inY := i == len(x.index) || j < len(y.index) && y.index[j] <= x.index[i]
		if inX {
			a, feature, i = x.value[i], x.index[i], i+1
		}
		if inY {
			b, feature, j = y.value[j], y.index[j], j+1
		}
		place, seen := int(feature), true
		if f.Columns != nil {
			place, seen = slices.BinarySearch(f.Columns, place)
		}
		if !seen {
			continue
		}
		term := summand(f, a, b)
		if place < len(f.Scales) {
			term *= f.Scales[place] * f.Scales[place]
		}
		sum += term
	}
	return sum
}

func summand(f *compute.Factor, a, b float64) float64 {
	if a == 0 && b == 0 {
		return 0
	}
	switch f.Reduction {
	case compute.Dot:
		return a * b
	case compute.SquaredDistance:
		return (a - b) * (a - b)
	case compute.Manhattan:
		return math.Abs(a - b)
	case compute.Periodic:
		s := math.Sin(math.Pi * (a - b) / f.Period)
		return s * s
	case compute.ChiSquared:
		return (a - b) * (a - b) / (a + b)
	case compute.Harmonic:
		return 2 * a * b / (a + b)
	case compute.Intersection:
		return min(a, b)
	case compute.Hellinger:
		return math.Sqrt(a * b)
	}
	panic("reference: unknown reduction")
}

func profile(f *compute.Factor, u float64) float64 {
	switch f.Profile {
	case compute.Identity:
		return u
	case compute.Polynomial:
		return math.Pow(u, f.Power)
	case compute.Tanh:
		return math.Tanh(u)
	case compute.Exponential:
		return math.Exp(-u)
	case compute.Matern12:
		return math.Exp(-math.Sqrt(u))
	case compute.Matern32:
		return (1 + math.Sqrt(u)) * math.Exp(-math.Sqrt(u))
	case compute.Matern52:
		return (1 + math.Sqrt(u) + u/3) * math.Exp(-math.Sqrt(u))
	case compute.RationalQuadratic:
		return math.Pow(1+u, -f.Power)
	}
	panic("reference: unknown profile")
}
