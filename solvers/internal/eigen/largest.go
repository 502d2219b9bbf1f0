// Package eigen finds eigenvalues and eigenvectors of symmetric matrices.
package eigen

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/parallel"
	"github.com/mercer-go/mercer/internal/points"
)

// Problem asks for the Count largest eigenvalues of a symmetric n×n matrix A.
type Problem struct {
	N, Count int // Count is from 1 to N
	// Apply sets each row of dst to A times that row of src.
	Apply func(ctx context.Context, dst, src *points.Dense) error
	// Allowed returns the residual ‖Av − λv‖ to accept for λ, given an estimate of ‖A‖.
	Allowed func(value, norm float64) float64

	Backend  compute.Backend // holds the basis
	Team     parallel.Team
	Random   *rand.Rand
	Progress func(iteration int, residual float64) // may be nil
}

// Result is the eigenpairs of a Problem, largest first.
type Result struct {
	Values     []float64
	Vectors    *points.Dense // orthonormal rows
	Norm       float64       // a lower bound on ‖A‖
	Residual   float64       // the largest ‖Av − λv‖/Norm
	Iterations int           // calls of Apply
	Converged  bool
}

const (
	// spareVectors follow the wanted ones, so that a near tie at the last of those costs little.
	spareVectors = 6
	// spareTolerance is the relative residual at which they have done that job. On RBF
	// kernels it saves a quarter of the products, and a looser one adds iterations.
	spareTolerance = 0.01
	// The basis restarts at this many blocks, or at minBasis vectors if that is more.
	basisBlocks   = 4
	minBasis      = 128
	maxIterations = 500
	// narrowBlock is the fewest vectors with which a product with A is not bound by memory.
	narrowBlock = 16
)

func (p Problem) block() int { return min(p.Count+spareVectors, p.N) }

func (p Problem) capacity() int { return min(max(basisBlocks*p.block(), minBasis), p.N) }

// Bytes returns the memory that Largest needs, and that Apply needs for three blocks.
func (p Problem) Bytes() float64 {
	n, b, m := float64(p.N), float64(p.block()), float64(p.capacity())
	return 8 * (n*(2.5*m+7*b) + 6*m*m)
}

// Largest solves p by block Lanczos with thick restarts. Working on a block reads A once
// for many vectors, and finds an eigenvalue that is repeated up to as often as the block is wide.
//
// For many eigenvalues a narrow block takes far fewer products, since it reaches a higher degree
// with as many vectors. One as wide as all of them follows only if it may have missed a copy.
func Largest(ctx context.Context, p Problem) (Result, error) {
	if p.block() > 2*narrowBlock {
		r, err := p.iterate(ctx, narrowBlock)
		if err != nil || r.Converged && !p.mayLackCopies(r) {
			return r, err
		}
	}
	return p.iterate(ctx, p.block())
}

// mayLackCopies reports whether half a narrow block of r's values are nearly equal, and larger than the last.
func (p Problem) mayLackCopies(r Result) bool {
	const near = 1000 // times the residual allowed
	for i := 0; i+narrowBlock/2 < len(r.Values); i++ {
		allowed := p.Allowed(r.Values[i], r.Norm)
		if r.Values[i]-r.Values[i+narrowBlock/2] <= near*allowed && r.Values[i]-r.Values[p.Count-1] > allowed {
			return true
		}
	}
	return false
}

// iterate grows a subspace by blocks of this width. A narrow one is the last block's product with A. A
// whole one is, in Davidson's form, the residuals of those approximations that are not yet good enough.
func (p Problem) iterate(ctx context.Context, width int) (r Result, err error) {
	b, err := newBasis(p.Backend, p.Team, p.capacity(), p.N)
	if err != nil {
		return r, err
	}
	defer b.free()
	vectors, images, directions := points.NewDense(p.block(), p.N), points.NewDense(p.block(), p.N), points.NewDense(p.block(), p.N)
	r.Vectors = vectors.Slice(0, p.Count, 0, p.N)
	narrow, unchecked, products := width < p.block(), 0, 0
	excess, needed := 0.0, math.Inf(1) // the last check's, and the further vectors that should end it
	next, err := p.fillUp(ctx, b, directions.Slice(0, width, 0, p.N), 0)
	for err == nil && next.Rows > 0 && !r.Converged && products < maxIterations*p.block() && (narrow || r.Iterations < maxIterations) {
		product := images.Slice(0, next.Rows, 0, p.N)
		if err := p.Apply(ctx, product, next); err != nil {
			return r, err
		}
		if points.FirstNonFinite(product.Data) >= 0 {
			return r, compute.ErrOverflow
		}
		if err := b.extend(ctx, next, product); err != nil {
			return r, err
		}
		r.Iterations, unchecked, products = r.Iterations+1, unchecked+next.Rows, products+next.Rows
		if narrow {
			if next, err = p.fillUp(ctx, b, directions.Slice(0, width, 0, p.N), copy(directions.Data, product.Data)/p.N); err != nil {
				return r, err
			}
			if next.Rows > 0 && b.size+next.Rows <= p.capacity() && float64(unchecked) < needed && !p.checkIsDue(b.size, unchecked) {
				continue
			}
		}
		if b.size < p.block() { // the directions have run out
			return r, nil
		}
		values, err := b.approximate(ctx, vectors, images)
		if err != nil {
			return r, err
		}
		r.Values, r.Norm = values[:p.Count], max(r.Norm, math.Abs(values[0]), math.Abs(values[len(values)-1]))
		residuals, left := p.assess(&r, values, vectors, images)
		if needed = math.Inf(1); left < excess { // at the rate since the last check
			needed = float64(unchecked) * math.Log(left) / math.Log(excess/left)
		}
		excess = left
		if unchecked = 0; p.Progress != nil {
			p.Progress(r.Iterations, r.Residual)
		}
		if r.Converged {
			break
		}
		if !narrow {
			next = residuals
		}
		if b.size+next.Rows > p.capacity() && p.capacity() < p.N {
			if err := b.restart(ctx, p.block(), p.capacity()/2); err != nil {
				return r, err
			}
		}
		if !narrow {
			copy(directions.Data, next.Data)
			if next, err = b.orthonormalize(ctx, directions.Slice(0, next.Rows, 0, p.N)); err != nil {
				return r, err
			}
		}
	}
	return r, err
}

// fillUp returns, in w's memory, orthonormal rows outside the subspace: what its first rows add to that, and then random ones.
func (p Problem) fillUp(ctx context.Context, b *basis, w *points.Dense, given int) (*points.Dense, error) {
	kept, err := b.orthonormalize(ctx, w.Slice(0, given, 0, p.N))
	if err != nil || kept.Rows == w.Rows {
		return kept, err
	}
	for i := kept.Rows * p.N; i < len(w.Data); i++ {
		w.Data[i] = p.Random.NormFloat64()
	}
	return b.orthonormalize(ctx, w)
}

// checkIsDue reports whether the vectors added since the last look at a subspace of this size have cost four times as much as another.
func (p Problem) checkIsDue(size, added int) bool {
	n, m := float64(p.N), float64(size)
	return size >= p.block() && float64(added)*n*(2*n+10*m) >= 4*m*(allFlops/2*m*m+4*n*float64(p.block()))
}

// assess records in r how good the vectors are, and returns in the
// images' memory the residuals that are still too large. excess is how many times too large the worst wanted one is.
func (p Problem) assess(r *Result, values []float64, vectors, images *points.Dense) (_ *points.Dense, excess float64) {
	r.Converged, r.Residual = true, 0
	open := 0
	for i := range vectors.Rows {
		size := floats.Norm(floats.AddScaledTo(images.Row(open), images.Row(i), -values[i], vectors.Row(i)), 2)
		allowed := p.Allowed(values[i], r.Norm)
		if i >= p.Count {
			allowed = max(allowed, spareTolerance*math.Abs(values[i]))
		} else if size > 0 {
			r.Converged, r.Residual = r.Converged && size <= allowed, max(r.Residual, size/max(r.Norm, size))
			excess = max(excess, size/allowed)
		}
		if size > allowed {
			open++
		}
	}
	return images.Slice(0, open, 0, p.N), excess
}
