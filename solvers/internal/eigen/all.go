package eigen

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/gonum"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/parallel"
	"github.com/mercer-go/mercer/internal/points"
)

// allFlops times n³ is the operations of a matrix product that take as long as [All].
const allFlops = 40

// All returns the eigenvalues of a, descending, and an eigenvector in each row. It reduces a to
// tridiagonal form and then takes QL steps, as gonum does, but along rows and on many threads.
func All(ctx context.Context, team parallel.Team, a mat.Symmetric) ([]float64, *points.Dense, error) {
	n := a.SymmetricDim()
	own := points.NewDense(n, n)
	for i := range n {
		for j := range i + 1 {
			own.Row(i)[j] = a.At(i, j)
		}
	}
	if points.FirstNonFinite(own.Data) >= 0 {
		return nil, nil, compute.ErrOverflow
	}
	_, exponent := math.Frexp(floats.Norm(own.Data, math.Inf(1))) // squares then stay in range
	for i, v := range own.Data {
		own.Data[i] = math.Ldexp(v, -exponent)
	}
	t, err := reduce(ctx, team, own)
	if err == nil {
		err = t.diagonalise(ctx, team)
	}
	if err != nil {
		return nil, nil, err
	}
	order := points.Range(0, n)
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(t.diagonal[j], t.diagonal[i]) })
	values := make([]float64, n)
	for i, from := range order {
		values[i] = math.Ldexp(t.diagonal[from], exponent)
		copy(own.Row(i), t.basis.Row(from))
	}
	return values, own, nil
}

// tridiagonal is a symmetric matrix in the basis that makes it so.
type tridiagonal struct {
	diagonal, off []float64 // off[i] couples i and i+1
	basis         *points.Dense
}

// reduce clears the lower triangle of a by Householder's reflections, from the last row up. It overwrites a.
func reduce(ctx context.Context, team parallel.Team, a *points.Dense) (*tridiagonal, error) {
	n := a.Rows
	t := &tridiagonal{make([]float64, n), make([]float64, n), points.NewDense(n, n)}
	// Reflection i is I − tau[i]·v·vᵀ, and its v takes the place of the i entries that it clears.
	tau, work := make([]float64, n), make([]float64, n)
	for i := n - 1; i > 0; i-- {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		v, w := a.Row(i)[:i], work[:i]
		t.off[i-1], tau[i] = gonum.Implementation{}.Dlarfg(i, v[i-1], v, 1)
		v[i-1] = 1
		clear(w)
		for r := range v {
			row := a.Row(r)[:r+1]
			w[r] = floats.Dot(row, v[:r+1])
			floats.AddScaled(w[:r], v[r], row[:r])
		}
		floats.Scale(tau[i], w)
		floats.AddScaled(w, -tau[i]/2*floats.Dot(w, v), v)
		for r := range v {
			floats.AddScaled(a.Row(r)[:r+1], -v[r], w[:r+1])
			floats.AddScaled(a.Row(r)[:r+1], -w[r], v[:r+1])
		}
	}
	const together = 16 // rows that meet each reflection while it is in the cache
	return t, team.Each(ctx, (n+together-1)/together, allFlops/4*math.Pow(float64(n), 3), func(task int) {
		lo, hi := task*together, min((task+1)*together, n)
		for r := lo; r < hi; r++ {
			t.diagonal[r], t.basis.Row(r)[r] = a.Row(r)[r], 1
		}
		for i := lo + 1; i < n; i++ {
			for r, v := lo, a.Row(i)[:i]; r < min(hi, i); r++ {
				row := t.basis.Row(r)[:i]
				floats.AddScaled(row, -tau[i]*floats.Dot(row, v), v)
			}
		}
	})
}

// rotation mixes rows i and i+1.
type rotation struct {
	i        int
	cos, sin float64
}

// diagonalise takes implicit QL steps with Wilkinson's shift until nothing is left off the diagonal.
func (t *tridiagonal) diagonalise(ctx context.Context, team parallel.Team) error {
	const mostSteps, sweepsAtOnce = 60, 32
	n := len(t.diagonal)
	negligible := compute.Float64.Roundoff() * max(floats.Norm(t.diagonal, math.Inf(1)), floats.Norm(t.off, math.Inf(1)))
	var pending []rotation
	for lo, steps := 0, 0; lo < n; steps++ {
		hi := lo
		for math.Abs(t.off[hi]) > negligible {
			hi++
		}
		switch {
		case hi == lo:
			lo, steps = lo+1, 0
		case steps > mostSteps:
			return errors.New("the eigendecomposition did not converge")
		default:
			pending = t.step(pending, lo, hi)
		}
		if lo == n || len(pending) >= sweepsAtOnce*n {
			if err := rotate(ctx, team, t.basis, pending); err != nil {
				return err
			}
			pending = pending[:0]
		}
	}
	return nil
}

// step chases a bulge from row hi up to row lo, and appends the rotations that do so.
func (t *tridiagonal) step(rotations []rotation, lo, hi int) []rotation {
	d, e := t.diagonal, t.off
	half := (d[lo+1] - d[lo]) / 2
	shift := d[lo] - e[lo]*e[lo]/(half+math.Copysign(math.Hypot(half, e[lo]), half))
	kept, bulge := d[hi]-shift, e[hi-1]
	for i := hi - 1; i >= lo; i-- {
		c, s, length := 1.0, 0.0, math.Hypot(kept, bulge)
		if length > 0 {
			c, s = kept/length, bulge/length
		}
		if i < hi-1 {
			e[i+1] = length
		}
		// The rotation leaves the trace of its two rows as it is.
		moved := s * (s*(d[i+1]-d[i]) - 2*c*e[i])
		d[i], d[i+1], e[i] = d[i]+moved, d[i+1]-moved, c*s*(d[i]-d[i+1])+(c*c-s*s)*e[i]
		if i > lo {
			kept, bulge, e[i-1] = e[i], s*e[i-1], c*e[i-1]
		}
		rotations = append(rotations, rotation{i, c, s})
	}
	return rotations
}

// rotate applies the rotations in order, to strips of columns that stay in the cache.
func rotate(ctx context.Context, team parallel.Team, m *points.Dense, rotations []rotation) error {
	const width = 32
	return team.Each(ctx, (m.Cols+width-1)/width, allFlops*float64(len(rotations))*float64(m.Cols), func(task int) {
		lo, hi := task*width, min((task+1)*width, m.Cols)
		for _, g := range rotations {
			upper := m.Data[g.i*m.Stride+lo : g.i*m.Stride+hi]
			lower := m.Data[(g.i+1)*m.Stride+lo:][:len(upper)]
			for j, x := range upper {
				upper[j], lower[j] = g.cos*x-g.sin*lower[j], g.sin*x+g.cos*lower[j]
			}
		}
	})
}
