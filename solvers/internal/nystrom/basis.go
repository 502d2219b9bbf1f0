// Package nystrom fits functions in the span of the kernel at m centres, to
// data that it streams in blocks.
//
// With K_mm = L·Lᵀ, a point has the features φ(x) = L⁻¹·k(centres, x). A function
// with weights w on them has the coefficients β = L⁻ᵀ·w on the centres, and norm ‖w‖.
// Everything is in float64, since K_mm is close to singular.
//
// The rows may be shared out over ranks, which all have the centres. A [Basis] then sums
// over all their rows, its methods are collective, and they give every rank the same bits.
package nystrom

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/ridge"
)

const (
	// featureRows is the number of points whose features are stored at once.
	featureRows = 1024
	// streamValues bounds the numbers in the points of one block of a fused product.
	streamValues = 1 << 19
)

// Bytes returns the memory for work on m centres like the points of d that holds
// this many m×m matrices. A Basis holds one, and a Preconditioner another.
func Bytes(d job.Data, m, matrices int) float64 {
	size := float64(m)
	streamed := min(8*size*featureRows, job.Data{Values: streamValues}.QueryBytes(1))
	d.N = m
	return 8*size*(float64(matrices)*size+2*featureRows) + d.Bytes() + d.QueryBytes(featureRows) + streamed
}

// Task states the needs of work on the centres that d describes. It holds this many m×m matrices,
// and passes over some rows in all, with this many further operations for each kernel value.
func Task(d job.Data, matrices int, rows, flops float64) job.Task {
	const setUp = 20 // times m³, for the basis and a preconditioner
	m := float64(d.N)
	cost := job.Cost{Entries: rows * m, Flops: rows*m*flops + setUp*m*m*m, RoundTrips: rows / featureRows}
	return job.Task{
		What: fmt.Sprintf("a fit on %d centers", d.N), Remedy: "use fewer centers",
		Methods: []job.Method{{Name: "nystrom", Cost: cost, Work: compute.MatrixWork, Bytes: Bytes(d, d.N, matrices)}},
	}
}

// Basis is a set of centres on a backend, with the factor of their Gram matrix.
type Basis struct {
	job.Resident
	Factor *ridge.Factor
	Ranks  *cluster.Group // that share the rows
}

// Jitters returns the jitters that a basis is to try, on a diagonal of this typical size.
type Jitters func(typical float64) []float64

// SlightJitter always adds a little, since the Gram matrix is close to singular.
func SlightJitter(typical float64) []float64 { return ridge.Jitters(compute.Float64, typical)[1:] }

// SmoothJitter is for a variational bound, whose rounding errors grow as the
// jitter falls. It adds enough for an optimiser to find the bound smooth.
func SmoothJitter(typical float64) []float64 { return ridge.Jitters(compute.Float64, typical)[2:] }

// NewBasis loads a job's points as centres. Their Gram matrix takes the first of the jitters that works.
func NewBasis(ctx context.Context, g *cluster.Group, j *job.Job, choose Jitters) (*Basis, error) {
	system, b := &ridge.System{Job: j, Shift: make([]float64, j.Data.N)}, &Basis{Ranks: g}
	typical, err := system.MeanDiagonal(ctx, compute.Float64)
	if err == nil && g.Rank() == 0 {
		b.Factor, err = system.Factor(ctx, compute.Float64, choose(typical)...)
	} else if err == nil {
		b.Factor, err = blankFactor(j.Backend, j.Data.N)
	}
	if err != nil {
		system.Free()
		return nil, err
	}
	if b.Resident, err = system.Resident(ctx, compute.Float64); err != nil {
		return nil, err
	}
	if err := broadcastFactor(g, b.Factor); err != nil {
		b.Free()
		return nil, err
	}
	return b, nil
}

// Free releases the basis.
func (b *Basis) Free() {
	b.Points.Free()
	b.Factor.Free()
}

// Stream returns k(X, centres) in blocks that suit the operator's fused products. A device
// may use this many further bytes, for larger blocks and to keep them. The caller frees the stream.
func (b *Basis) Stream(x points.Set, room float64) *job.Stream {
	rows := featureRows
	if dense, ok := x.(*points.Dense); ok {
		rows = max(rows, min(streamValues/(dense.Cols+1), 16*b.Factor.Len()))
	}
	if _, ok := b.Backend.(compute.Device); ok { // which is waited for once in each block
		const inFlight = 2
		rowBytes := b.QueryBytes(x)
		rows = max(rows, int(min(job.Data{Values: streamValues}.QueryBytes(1), room/2/inFlight)/rowBytes))
		room -= inFlight * float64(min(rows, points.Len(x))) * rowBytes
	}
	return b.NewStream(x, rows, room)
}

// pass calls visit with a row of m numbers for each of the points i0 to i1 of x, which it may overwrite.
type pass func(ctx context.Context, x points.Set, rows int, visit func(k compute.Operator, v compute.Matrix, i0, i1 int) error) error

// features is the pass that yields the features φ.
func (b *Basis) features(ctx context.Context, x points.Set, rows int, visit func(k compute.Operator, phi compute.Matrix, i0, i1 int) error) error {
	return b.values(ctx, x, rows, func(k compute.Operator, v compute.Matrix, i0, i1 int) error {
		if err := v.Solve(ctx, b.Factor.L, compute.NoTrans); err != nil {
			return err
		}
		return visit(k, v, i0, i1)
	})
}

// values is the pass that yields the kernel's values at the centres.
func (b *Basis) values(ctx context.Context, x points.Set, rows int, visit func(k compute.Operator, v compute.Matrix, i0, i1 int) error) error {
	m := b.Factor.Len()
	buffer, err := b.newMatrix(min(rows, points.Len(x)), m)
	if err != nil {
		return err
	}
	defer buffer.Free()
	return b.EachBlock(ctx, x, rows, func(k compute.Operator, i0, i1 int) error {
		v := buffer.Slice(0, i1-i0, 0, m)
		if err := k.Fill(ctx, v, nil); err != nil {
			return err
		}
		return visit(k, v, i0, i1)
	})
}

// Evaluate returns, in a row for each row of coefficients, the values of its function at the points x.
func (b *Basis) Evaluate(ctx context.Context, coefficients *points.Dense, x points.Set) (*points.Dense, error) {
	f := points.NewDense(coefficients.Rows, points.Len(x))
	return f, b.EachBlock(ctx, x, featureRows, func(k compute.Operator, i0, i1 int) error {
		return k.Apply(ctx, f.Slice(0, f.Rows, i0, i1), coefficients)
	})
}

// moments adds Σ wᵢ·φᵢ·φᵢᵀ to the symmetric second and Σ wᵢ·yᵢ·φᵢ to a row of first for each
// row of y, for a block of features, which it overwrites.
func (b *Basis) moments(ctx context.Context, second, first, phi compute.Matrix, weights []float64, y *points.Dense) error {
	roots, scaled := make([]float64, y.Cols), points.NewDense(y.Dims())
	for i, w := range weights {
		roots[i] = math.Sqrt(w)
	}
	for t := range y.Rows {
		floats.MulTo(scaled.Row(t), roots, y.Row(t))
	}
	if err := phi.Scale(roots, nil); err != nil {
		return err
	}
	row, err := b.Backend.Upload(scaled, compute.Float64)
	if err != nil {
		return err
	}
	defer row.Free()
	if err := first.Mul(ctx, 1, row, compute.NoTrans, phi, compute.NoTrans, 1); err != nil {
		return err
	}
	return second.RankK(ctx, 1, phi, compute.Trans, 1)
}

func (b *Basis) newMatrix(rows, cols int) (compute.Matrix, error) {
	return b.Backend.NewMatrix(rows, cols, compute.Float64)
}

// zero clears a symmetric matrix.
func (b *Basis) zero(ctx context.Context, m compute.Matrix) error {
	n, _ := m.Dims()
	return b.addOuter(ctx, m, 1, make([]float64, n), 0)
}

// addOuter sets the symmetric m to alpha·v·vᵀ + beta·m.
func (b *Basis) addOuter(ctx context.Context, m compute.Matrix, alpha float64, v []float64, beta float64) error {
	return ridge.AddOuter(ctx, b.Backend, compute.Float64, m, alpha, points.RowVector(v), beta)
}

func repeat(v float64, n int) []float64 { return slices.Repeat([]float64{v}, n) }
