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

// All returns the eigenvalues of a, descending, and an eigenvector in each row.
func All(ctx context.Context, team parallel.Team, a mat.Symmetric) ([]float64, *points.Dense, error) {
	s, err := decompose(ctx, a)
	if err != nil {
		return nil, nil, err
	}
	vectors, err := s.vectors(ctx, team, points.Range(0, len(s.values)))
	return s.values, vectors, err
}

// spectrum is the eigenvalues of a symmetric matrix, with the steps that made it diagonal. Undoing
// those gives eigenvectors, at a cost in proportion to how many are wanted.
type spectrum struct {
	values []float64 // descending
	places []int     // of each on the diagonal
	*tridiagonal
}

// decompose reduces a to tridiagonal form, and then takes QL steps.
func decompose(ctx context.Context, a mat.Symmetric) (*spectrum, error) {
	n := a.SymmetricDim()
	own, largest := points.NewDense(n, n), 0.0
	for i := 0; i < n && ctx.Err() == nil; i++ {
		for j := range i + 1 {
			own.Row(i)[j] = a.At(i, j)
			largest = max(largest, math.Abs(own.Row(i)[j]))
		}
	}
	if !(largest <= math.MaxFloat64) {
		return nil, compute.ErrOverflow
	}
	_, exponent := math.Frexp(largest) // squares then stay in range
	for i := 0; i < n && ctx.Err() == nil; i++ {
		for j, v := range own.Row(i)[:i+1] {
			own.Row(i)[j] = math.Ldexp(v, -exponent)
		}
	}
	t, err := reduce(ctx, own)
	if err == nil {
		err = t.diagonalise(ctx)
	}
	if err != nil {
		return nil, err
	}
	s := &spectrum{make([]float64, n), points.Range(0, n), t}
	slices.SortStableFunc(s.places, func(i, j int) int { return cmp.Compare(t.diagonal[j], t.diagonal[i]) })
	for i, place := range s.places {
		s.values[i] = math.Ldexp(t.diagonal[place], exponent)
	}
	return s, nil
}

// vectors returns in each row the eigenvector of a chosen value.
func (s *spectrum) vectors(ctx context.Context, team parallel.Team, chosen []int) (*points.Dense, error) {
	n := len(s.values)
	out, flops := points.NewDense(len(chosen), n), allFlops*float64(n)*float64(n)*float64(len(chosen))
	return out, team.Each(ctx, (len(chosen)+together-1)/together, flops, func(task int) {
		lo, hi := task*together, min((task+1)*together, len(chosen))
		entries := make([][together]float64, n)
		for r := lo; r < hi; r++ {
			entries[s.places[chosen[r]]][r-lo] = 1
		}
		for _, sweep := range slices.Backward(s.sweeps) {
			if ctx.Err() != nil {
				return
			}
			sweep.undo(entries)
		}
		for r := lo; r < hi; r++ {
			for i := range entries {
				out.Row(r)[i] = entries[i][r-lo]
			}
		}
		for i := 1; i < n && ctx.Err() == nil; i++ {
			for r, v := lo, s.reflections.Row(i)[:i]; r < hi; r++ {
				row := out.Row(r)[:i]
				floats.AddScaled(row, -s.tau[i]*floats.Dot(row, v), v)
			}
		}
	})
}

// together is how many vectors meet each rotation and reflection while it is in the cache.
const together = 16

// tridiagonal is a symmetric matrix in the basis that makes it so.
type tridiagonal struct {
	diagonal, off []float64 // off[i] couples i and i+1
	// Reflection i is I − tau[i]·v·vᵀ, and its v is the first i entries of row i.
	reflections *points.Dense
	tau         []float64
	sweeps      []sweep
}

// reduce clears the lower triangle of a by Householder's reflections, from the last row up. It overwrites a.
func reduce(ctx context.Context, a *points.Dense) (*tridiagonal, error) {
	n := a.Rows
	tau, work := make([]float64, n), make([]float64, n)
	t := &tridiagonal{diagonal: make([]float64, n), off: make([]float64, n), reflections: a, tau: tau}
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
	for i := range n {
		t.diagonal[i] = a.Row(i)[i]
	}
	return t, nil
}

// sweep is the rotations of one QL step. The k-th mixes coordinates first + k and the next, and the last was made first.
type sweep struct {
	first     int
	rotations []struct{ cos, sin float64 }
}

// undo applies the sweep's inverse to some vectors, of which entries[i] holds coordinate i.
func (w sweep) undo(entries [][together]float64) {
	for k, g := range w.rotations {
		upper, lower := &entries[w.first+k], &entries[w.first+k+1]
		for j := 0; j < together; j += 2 { // in pairs, which halves the loop's own cost
			x0, y0, x1, y1 := upper[j], lower[j], upper[j+1], lower[j+1]
			upper[j], lower[j] = g.cos*x0+g.sin*y0, g.cos*y0-g.sin*x0
			upper[j+1], lower[j+1] = g.cos*x1+g.sin*y1, g.cos*y1-g.sin*x1
		}
	}
}

// diagonalise takes implicit QL steps with Wilkinson's shift until nothing is left off the diagonal.
func (t *tridiagonal) diagonalise(ctx context.Context) error {
	const mostSteps = 60
	n := len(t.diagonal)
	negligible := compute.Float64.Roundoff() * max(floats.Norm(t.diagonal, math.Inf(1)), floats.Norm(t.off, math.Inf(1)))
	for lo, steps := 0, 0; lo < n && ctx.Err() == nil; steps++ {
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
			t.step(lo, hi)
		}
	}
	return ctx.Err()
}

// step chases a bulge from row hi up to row lo.
func (t *tridiagonal) step(lo, hi int) {
	w := sweep{lo, make([]struct{ cos, sin float64 }, hi-lo)}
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
		w.rotations[i-lo].cos, w.rotations[i-lo].sin = c, s
	}
	t.sweeps = append(t.sweeps, w)
}
