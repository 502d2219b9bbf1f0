package ridge

import (
	"time"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/solvers/internal/cg"
)

// size is what the time and memory of a solve depend on.
type size struct {
	data     job.Data
	n, sides float64 // the order of A, and the number of right-hand sides
	block    int     // how many pivots a preconditioner draws at once
	ranks    float64 // that divide an iteration
}

func sizeOf(d job.Data, sides int) size {
	return size{d, float64(d.N), float64(sides), min(max(d.N/1024*16, 32), panelRows), 1}
}

func (s size) triangle() float64 { return s.n * s.n / 2 }

// baseBytes is what every method needs: the points, and vectors over them.
func (s size) baseBytes() float64 {
	const vectors = 8 // the shift, the diagonal, and the like
	return s.data.Bytes() + 8*s.n*vectors + s.sideBytes()
}

// sideBytes is the iteration's vectors, with b, x and the backend's copies of a product's operand and result.
func (s size) sideBytes() float64 { return 8 * s.n * (cg.Workspace + 6) * s.sides }

// factorBytes is the memory for an n×n matrix and the panels that work on it.
func (s size) factorBytes(p compute.Precision) float64 {
	return s.baseBytes() + float64(p.Size())*s.n*(s.n+min(s.n/3, 5*panelRows))
}

// iterationBytes is the memory for conjugate gradients with a preconditioner of this precision and rank, but for K.
func (s size) iterationBytes(p compute.Precision, rank int) float64 {
	r, block := float64(rank), float64(min(s.block, rank))
	bytes := s.baseBytes() + float64(p.Size())*((r+2*block)*s.n/s.ranks+r*r)
	if s.ranks > 1 { // the rank's own points, all of them as queries, and the sum of the preconditioner's core
		bytes += s.data.Bytes()/s.ranks + s.data.QueryBytes(s.data.N) + 8*r*r
	}
	return bytes
}

// leastBytes is the memory for the leanest iteration.
func (s size) leastBytes() float64 {
	return s.iterationBytes(compute.Float64, min(2*minRank, s.data.N))
}

// narrowChecks is the exact products that follow a solve in float32. Each gains about three digits.
const narrowChecks = 5

// checks is the work of n exact products, which are in float64.
func (s size) checks(n float64) job.Cost {
	return job.Cost{Entries: s.triangle(), Flops: 4 * s.triangle() * (s.sides - 1), RoundTrips: 1}.Times(n)
}

// FactorMethod states the needs of [System.Direct], and of what can be had from its factor.
func FactorMethod(d job.Data, p compute.Precision, sides int) job.Method {
	s := sizeOf(d, sides)
	m := job.Method{
		Name: "a factor in " + p.String(), Precision: p, Work: compute.InverseWork,
		Cost: job.Cost{Entries: s.triangle(), Flops: s.n * s.n * s.n / 3}, Wide: s.checks(1), Bytes: s.factorBytes(p),
	}
	if p == compute.Float32 {
		m.Wide = s.checks(narrowChecks)
	}
	return m
}

// Methods states the needs of [System.Solve], for an answer of some precision. shifted says that
// no entry of the shift is 0. Each method stands for the most robust attempt that its memory allows.
func Methods(d job.Data, family Family, answer compute.Precision, shifted bool, sides int) []job.Method {
	const (
		typicalProducts = 100
		// patience is the longest that a matrix-free solve may be expected to take, unless the caller asked for one.
		patience = 2 * time.Hour
	)
	s := sizeOf(d, sides)
	wide, narrow := FactorMethod(d, compute.Float64, sides), FactorMethod(d, compute.Float32, sides)
	wide.Work, narrow.Work = compute.MatrixWork, compute.MatrixWork
	iterative := job.Method{Name: "cg", Work: compute.MatrixWork, Bytes: s.leastBytes(), Cost: s.checks(typicalProducts)}
	var methods []job.Method
	switch {
	case family == Iterative:
		methods = []job.Method{iterative}
	case needsWideFactor(family, answer, shifted):
		return []job.Method{wide}
	case family == Factored:
		methods = []job.Method{wide, narrow}
	default:
		iterative.Patience = patience
		methods = []job.Method{wide, narrow, iterative}
	}
	// Float32 is tried first, whatever the answer's precision, and checked in float64.
	first := &methods[0]
	first.Precision, first.Cost, first.Narrow, first.Wide = answer, job.Cost{}, first.Cost, s.checks(narrowChecks)
	if family == Iterative { // a product's sums over several sides are in float64 too
		first.Narrow.Flops, first.Wide.Flops = 0, first.Wide.Flops+first.Narrow.Flops
	}
	most := max(wide.Bytes, 8*s.n*s.n+s.iterationBytes(compute.Float64, d.N/8))
	for i := range methods {
		methods[i].ExtraBytes = max(most-methods[i].Bytes, 0)
	}
	return methods
}

// needsWideFactor reports whether nothing but a float64 factor will do.
func needsWideFactor(family Family, answer compute.Precision, shifted bool) bool {
	return !shifted || family == Factored && answer == compute.Float64
}

// costs asks a job for the seconds that the parts of a solve take.
type costs struct {
	size
	job   *job.Job
	alike bool // as the system's ranks are
}

func (s *System) costs(sides int) costs {
	c := costs{sizeOf(s.Job.Data, sides), s.Job, s.alike}
	c.ranks = float64(s.Ranks.Size())
	_, onDevice := s.Job.Backend.(compute.Device)
	if s.Ranks == nil && onDevice || s.Ranks != nil && !s.alike { // a device is waited for twice in each block
		c.block = max(c.block, panelRows/2)
	}
	return c
}

func (c costs) fits(bytes float64) bool { return bytes <= c.job.Budget() }

// roundTrip is the time that an iteration spends outside its products.
func (c costs) roundTrip() float64 { return c.job.Seconds(compute.Float64, job.Cost{RoundTrips: 1}) }

// pass is the time to stream this many stored entries past the right-hand
// sides, using each of them twice.
func (c costs) pass(p compute.Precision, entries float64) float64 {
	return c.job.Seconds(p, job.Cost{Flops: 4 * entries * c.sides, Traffic: entries * float64(p.Size())})
}

// gram is the time to store K, with the page faults of fresh memory.
func (c costs) gram(p compute.Precision) float64 {
	return c.job.Seconds(p, job.Cost{Entries: c.triangle(), Traffic: 2 * c.triangle() * float64(p.Size())})
}

// fused is the time for a product that evaluates K. Its sums are in float64.
func (c costs) fused(p compute.Precision) float64 {
	return c.job.Seconds(p, job.Cost{Entries: c.triangle()}) + c.job.Seconds(compute.Float64, job.Cost{Flops: 4 * c.triangle() * (c.sides - 1)})
}

// dividedFused is the time for the ranks to make such a product between them.
func (c costs) dividedFused(p compute.Precision) float64 {
	if c.alike {
		return c.fused(p) / c.ranks
	}
	return c.fused(p) * c.storedEntries() / c.triangle()
}

// storedEntries is how much of a stored K a rank reads: the lower triangle if it is alone, and otherwise its whole rows.
func (c costs) storedEntries() float64 { return c.n * c.n / max(c.ranks, 2) }

// direct is the time to solve with a factor, and to check the answer.
func (c costs) direct(p compute.Precision) float64 {
	checks := 1.0
	if p == compute.Float32 {
		checks = narrowChecks
	}
	check := c.fused(compute.Float64) + 2*c.pass(p, c.triangle()) + c.roundTrip()
	return c.gram(p) + c.job.Seconds(p, job.Cost{Flops: c.n * c.n * c.n / 3}) + checks*check
}

// Sides returns how many right-hand sides to iterate on at once, from 1 to most.
// They leave three quarters of the budget to K and the preconditioner.
func (s *System) Sides(most int) int {
	for sides := most; sides > 1; sides-- {
		if c := s.costs(sides); c.fits(4*c.sideBytes()) && c.fits(c.leastBytes()) {
			return sides
		}
	}
	return 1
}
