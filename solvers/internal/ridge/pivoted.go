package ridge

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// keepShare is the part of its residual that a pivot must still have after the
// earlier pivots of its block. Below it, the pivot repeats them.
const keepShare = 0.05

// lowRank is the approximation K ≈ Fᵀ·F of randomly pivoted Cholesky (Chen,
// Epperly, Tropp and Webber 2022), which draws each pivot in proportion to the
// diagonal of K − Fᵀ·F. Pivots come in blocks, so that the work is in matrix products.
// Each rank holds its own points' columns of F.
type lowRank struct {
	backend   compute.Backend
	precision compute.Precision
	own       cluster.Rows
	fill      func(ctx context.Context, dst compute.Matrix, rows []int) error // with rows of K, on those columns
	shift     []float64
	random    *rand.Rand

	f, block compute.Matrix // room for F, and for the rows of one block
	rank     int
	diagonal []float64 // of K
	residual []float64 // of K − Fᵀ·F
	// gain is what a pivot of the last block took from the residual's trace, in
	// units of the shift. Its expectation is tr(E²)/tr(E) for the residual E,
	// which follows E's largest eigenvalues.
	gain float64
}

func (s *System) newLowRank(ctx context.Context, p compute.Precision, maxRank, block int) (*lowRank, error) {
	lo, hi := s.share()
	a := &lowRank{backend: s.Job.Backend, precision: p, shift: s.Shift, random: rand.New(rand.NewPCG(s.Seed, 0))}
	a.own = cluster.Rows{Group: s.Ranks, Lo: lo, Hi: hi, Len: len(s.Shift)}
	a.fill = func(ctx context.Context, dst compute.Matrix, rows []int) error { return s.fillOwn(ctx, p, dst, rows) }
	var err error
	if a.diagonal, err = s.diagonal(ctx, p); err == nil {
		err = s.Ranks.Broadcast(a.diagonal)
	}
	if err != nil {
		return nil, err
	}
	a.residual = slices.Clone(a.diagonal)
	if a.f, err = s.Job.Backend.NewMatrix(maxRank, hi-lo, p); err != nil {
		return nil, err
	}
	if a.block, err = s.Job.Backend.NewMatrix(min(block, maxRank), hi-lo, p); err != nil {
		a.f.Free()
		return nil, err
	}
	return a, nil
}

func (a *lowRank) free() {
	a.f.Free()
	a.block.Free()
}

// grow adds a block of pivots, and reports whether there was room and need for any.
func (a *lowRank) grow(ctx context.Context) (bool, error) {
	maxRank, n := a.f.Dims()
	block, _ := a.block.Dims()
	pivots := a.draw(min(block, maxRank-a.rank))
	if len(pivots) == 0 {
		a.gain = min(a.gain, a.trace())
		return false, nil
	}
	rows := a.block.Slice(0, len(pivots), 0, n)
	if err := a.residualRows(ctx, rows, pivots); err != nil {
		return false, err
	}
	core, err := a.gatherColumns(rows, pivots)
	if err != nil {
		return false, err
	}
	elimination := a.eliminate(core, pivots)
	if elimination.Rows == 0 {
		return false, nil
	}
	added := a.f.Slice(a.rank, a.rank+elimination.Rows, 0, n)
	inverse, err := a.backend.Upload(elimination, a.precision)
	if err != nil {
		return false, err
	}
	defer inverse.Free()
	if err := added.Mul(ctx, 1, inverse, compute.NoTrans, rows, compute.NoTrans, 0); err != nil {
		return false, err
	}
	taken := make([]float64, n)
	if err := added.SquaredNorms(taken, compute.Trans); err != nil {
		return false, err
	}
	if taken, err = cluster.Concat(a.own.Group, taken); err != nil {
		return false, err
	}
	if points.FirstNonFinite(taken) >= 0 {
		return false, compute.ErrOverflow
	}
	a.rank += elimination.Rows
	a.gain = 0
	for i, v := range taken {
		a.gain += v / a.shift[i] / float64(elimination.Rows)
		if a.residual[i] -= v; a.residual[i] <= a.noise(i) {
			a.residual[i] = 0
		}
	}
	return true, nil
}

// noise is the residual of point i that rounding alone can leave.
func (a *lowRank) noise(i int) float64 {
	return 8 * roundingUlps * a.precision.Roundoff() * math.Abs(a.diagonal[i])
}

// trace returns that of the residual, in units of the shift.
func (a *lowRank) trace() float64 {
	return floats.Sum(floats.DivTo(make([]float64, len(a.shift)), a.residual, a.shift))
}

// draw returns up to count distinct pivots, ascending.
func (a *lowRank) draw(count int) []int {
	cumulative, total := make([]float64, len(a.residual)), 0.0
	for i, r := range a.residual {
		total += max(r, 0) / a.shift[i]
		cumulative[i] = total
	}
	if total == 0 {
		return nil
	}
	pivots := make([]int, count)
	for k := range pivots {
		i, _ := slices.BinarySearch(cumulative, total*(1-a.random.Float64()))
		pivots[k] = min(i, len(cumulative)-1)
	}
	slices.Sort(pivots)
	return slices.Compact(pivots)
}

// residualRows sets dst to the given rows of K − Fᵀ·F.
func (a *lowRank) residualRows(ctx context.Context, dst compute.Matrix, rows []int) error {
	if err := a.fill(ctx, dst, rows); err != nil || a.rank == 0 {
		return err
	}
	f := a.factor()
	columns, err := a.backend.NewMatrix(len(rows), a.rank, a.precision)
	if err != nil {
		return err
	}
	defer columns.Free()
	if err := a.copyColumns(columns, f, rows); err != nil {
		return err
	}
	return dst.Mul(ctx, -1, columns, compute.NoTrans, f, compute.NoTrans, 1)
}

// factor returns this rank's columns of F.
func (a *lowRank) factor() compute.Matrix { return a.f.Slice(0, a.rank, 0, a.own.Hi-a.own.Lo) }

// gatherColumns returns, as rows, some ascending columns of a matrix of which each rank has its own.
func (a *lowRank) gatherColumns(src compute.Matrix, columns []int) (*points.Dense, error) {
	length, _ := src.Dims()
	own := a.own.Own(columns)
	part := points.NewDense(len(own), length)
	if err := compute.Overwrite(a.backend, a.precision, part, func(m compute.Matrix) error { return m.Columns(src, own) }); err != nil {
		return nil, err
	}
	all, err := cluster.Concat(a.own.Group, part.Data)
	return &points.Dense{Rows: len(columns), Cols: length, Stride: length, Data: all}, err
}

// copyColumns is gatherColumns into the backend's memory, which they need not leave where there is one rank.
func (a *lowRank) copyColumns(dst, src compute.Matrix, columns []int) error {
	if a.own.Group == nil {
		return dst.Columns(src, columns)
	}
	gathered, err := a.gatherColumns(src, columns)
	if err != nil {
		return err
	}
	return dst.Write(gathered)
}

// eliminate factors the residual among the pivots, core = C·Cᵀ, passing over
// those that repeat earlier ones. It returns C⁻¹, with a row for each pivot kept
// and a column for each one drawn.
func (a *lowRank) eliminate(core *points.Dense, pivots []int) *points.Dense {
	b := len(pivots)
	inverse, kept := points.NewDense(b, b), 0
	c := make([]float64, b) // the next row of C
	ends := make([]int, b)  // of the non-zeros in each row of the inverse
	for j, pivot := range pivots {
		for k := range kept {
			c[k] = floats.Dot(inverse.Row(k)[:ends[k]], core.Row(j)[:ends[k]])
		}
		left := core.Row(j)[j] - floats.Dot(c[:kept], c[:kept])
		if !(left > max(keepShare*core.Row(j)[j], a.noise(pivot))) {
			continue
		}
		row := inverse.Row(kept)[:j+1]
		row[j] = 1
		for k := range kept {
			floats.AddScaled(row[:ends[k]], -c[k], inverse.Row(k)[:ends[k]])
		}
		floats.Scale(1/math.Sqrt(left), row)
		ends[kept], kept = j+1, kept+1
	}
	return inverse.Slice(0, kept, 0, b)
}
