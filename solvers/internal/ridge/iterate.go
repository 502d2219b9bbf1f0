package ridge

import (
	"context"
	"errors"
	"math"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/cg"
)

const (
	// An iteration count is about (base + slope·√gain) for each factor of e
	// that the residual must fall by. Fitted on 8,192 points of kin40k and of
	// normal data, at ranks 160 to 2,048, it is within a quarter.
	iterationsBase  = 0.3
	iterationsSlope = 0.62
	// Iterations fall as a power of the rank, which is taken to be between these.
	leastDecay, mostDecay = 0.5, 1.5
	// speculativeShare is the part of a factorisation's time that may go to a
	// preconditioner before it is known to pay.
	speculativeShare = 0.2
	// minRank is the least preconditioner worth having.
	minRank = 32
	// maxIterations ends a solve that has no other method to turn to.
	maxIterations = 5000
	// exactChecks is the number of exact products in a solve on rough ones.
	exactChecks = 3
)

// errSlow abandons an iteration that another method should beat.
var errSlow = errors.New("it would be slower than a factorisation")

// iteration is one way to run conjugate gradients.
type iteration struct {
	costs
	precision compute.Precision // of the preconditioner
	product   compute.Precision // of K between checks
	stored    bool              // whether K is stored in that precision
	maxRank   int
	deadline  float64 // the seconds that another method would take, or +Inf
}

// planIteration returns the fastest iteration in precision p within the budget.
// Its maxRank is 0 if there is none.
func (c costs) planIteration(p compute.Precision, deadline float64) iteration {
	const typicalCount = 50
	best, least := iteration{}, math.Inf(1)
	for _, it := range []iteration{{product: p}, {product: p, stored: true}, {product: compute.Float64, stored: true}} {
		it.costs, it.precision, it.deadline = c, p, deadline
		// The rank is at most n/4 in float32 and n/8 in float64. Building more would cost a third
		// of a factorisation, and together with K take over 15% more than one float64 matrix.
		limit := max(c.n/float64(p.Size()), min(c.n, minRank))
		for it.maxRank = int(limit); it.maxRank > 0; it.maxRank = it.maxRank * 15 / 16 {
			if c.fits(it.bytes(it.maxRank)) && it.build(it.maxRank) <= max(speculativeShare*deadline, it.build(minRank)) {
				break
			}
		}
		// A stored K must leave room for a preconditioner that works.
		cramped := !c.fits(it.bytes(min(int(limit), max(minRank, int(c.n/32)))))
		if it.maxRank < min(minRank, int(c.n)) || it.stored && cramped {
			continue
		}
		if seconds := it.setup() + typicalCount*it.step(0); seconds < least {
			best, least = it, seconds
		}
	}
	return best
}

// bytes is the memory for a solve with a preconditioner of this rank.
func (it iteration) bytes(rank int) float64 {
	bytes := it.iterationBytes(it.precision, rank)
	if it.stored {
		bytes += float64(it.product.Size()) * it.n * it.n / it.ranks
	}
	return bytes
}

// build is the time to make a preconditioner of this rank.
func (it iteration) build(rank int) float64 {
	r, block := float64(rank), float64(it.block)
	return it.job.Seconds(it.precision, job.Cost{Entries: r * it.n / it.ranks, Flops: 2*it.n*r*(r+block)/it.ranks + r*r*r/3})
}

// setup is the time for what does not depend on the count of iterations.
func (it iteration) setup() float64 {
	seconds := 0.0
	if it.stored {
		seconds = it.gram(it.product) * it.storedEntries() / it.triangle()
	}
	if it.product == compute.Float32 {
		seconds += exactChecks * it.dividedFused(compute.Float64)
	}
	return seconds
}

// step is the time for one iteration with a preconditioner of this rank.
func (it iteration) step(rank int) float64 {
	r := float64(rank)
	seconds := it.roundTrip() + 2*it.pass(it.precision, r*it.n/it.ranks+r*r/2)
	if it.stored {
		return seconds + it.pass(it.product, it.storedEntries())
	}
	return seconds + it.dividedFused(it.product)
}

// expectedIterations estimates how many iterations reach the tolerance.
func expectedIterations(gain, tolerance float64) float64 {
	return math.Max(1, (iterationsBase+iterationsSlope*math.Sqrt(gain))*-math.Log(tolerance))
}

// growWhileItPays raises a's rank, and returns the seconds of iterations to expect.
// Building costs rank². If iterations fall as rank^−decay, the total is least
// where building takes decay/2 of their time.
func (it iteration) growWhileItPays(ctx context.Context, a *lowRank, tolerance float64) (float64, error) {
	var counts []float64 // of iterations, after each block
	for {
		grew, err := a.grow(ctx)
		if err != nil {
			return 0, err
		}
		count := expectedIterations(a.gain, tolerance)
		counts = append(counts, count)
		atHalfTheRank := counts[(len(counts)-1)/2]
		decay := min(max(math.Log2(atHalfTheRank/count), leastDecay), mostDecay)
		if remaining := count * it.step(a.rank); !grew || it.build(a.rank) >= decay/2*remaining {
			return remaining, nil
		}
	}
}

// iterate solves by conjugate gradients, or returns errSlow.
func (s *System) iterate(ctx context.Context, it iteration, b *points.Dense) (Solution, error) {
	if err := s.checkPrice(it.precision); err != nil {
		return Solution{}, err
	}
	approximation, err := s.newLowRank(ctx, it.precision, it.maxRank, it.block)
	if err != nil {
		return Solution{}, err
	}
	defer approximation.free()
	remaining, err := it.growWhileItPays(ctx, approximation, s.tolerance())
	if err != nil {
		return Solution{}, err
	}
	if it.setup()+it.build(approximation.rank)/2+remaining > it.deadline {
		return Solution{}, errSlow
	}
	preconditioner, err := approximation.invert(ctx)
	if err != nil {
		return Solution{}, err
	}
	defer preconditioner.core.Free()

	problem := cg.Problem{
		Precondition: preconditioner.apply, Tolerance: s.tolerance(), Progress: s.Progress,
		MaxIterations: int(min(it.deadline/it.step(approximation.rank), maxIterations)),
		Impatient:     !math.IsInf(it.deadline, 1) || it.precision == compute.Float32,
		Ranks:         s.Ranks, Store: s.Store.Sub(it.precision.String()),
	}
	solution := Solution{X: points.NewDense(b.Rows, b.Cols), Method: "matrix-free cg"}
	if problem.Apply, err = s.dividedFused(ctx, it.product); err != nil {
		return Solution{}, err
	}
	if it.stored {
		k, err := s.store(ctx, it.product)
		if err != nil {
			return Solution{}, err
		}
		defer k.Free()
		problem.Apply, solution.Method = s.storedProduct(k, it.product), "cg"
	}
	if it.product == compute.Float32 {
		problem.Rough = problem.Apply
		if problem.Apply, err = s.dividedFused(ctx, compute.Float64); err != nil {
			return Solution{}, err
		}
	}
	solution.Result, err = cg.Solve(ctx, problem, solution.X, b)
	if err == nil && points.FirstNonFinite(solution.X.Data) >= 0 {
		err = compute.ErrOverflow
	}
	return solution, err
}

// store returns the lower triangle of K, or this rank's rows of it, which the caller frees.
func (s *System) store(ctx context.Context, p compute.Precision) (compute.Matrix, error) {
	loaded, err := s.Points(ctx, p)
	if err != nil {
		return nil, err
	}
	lo, hi := s.share()
	k, err := s.Job.Backend.NewMatrix(hi-lo, len(s.Shift), p)
	if err != nil {
		return nil, err
	}
	if s.Ranks == nil {
		err = loaded.Gram(ctx, k)
	} else {
		err = loaded.Fill(ctx, k, points.Range(lo, hi))
	}
	if err != nil {
		k.Free()
		return nil, err
	}
	return k, nil
}

// storedProduct returns the product with A that reads K from k.
func (s *System) storedProduct(k compute.Matrix, p compute.Precision) cg.Map {
	lo, hi := s.share()
	return s.summed(func(ctx context.Context, dst, src *points.Dense) error {
		return compute.Transform(s.Job.Backend, p, dst, src.Slice(0, src.Rows, lo, hi), func(out, in compute.Matrix) error {
			if s.Ranks == nil {
				return out.MulSymmetric(ctx, in, k)
			}
			return out.Mul(ctx, 1, in, compute.NoTrans, k, compute.NoTrans, 0)
		})
	})
}
