// Package cpu is the blocked, threaded engine behind every CPU backend. As in
// BLIS, it holds the loops, the packing and the threads, and takes the
// instructions from a [Table].
//
// Work is cut into tasks by the problem's size alone, and partial sums are added
// in a fixed order, so results do not depend on the number of threads.
package cpu

import (
	"context"
	"sync"
	"time"
	"unsafe"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/parallel"
	"github.com/mercer-go/mercer/internal/points"
)

// Backend runs a pair of tables.
type Backend struct {
	name   string
	rates  compute.Rates
	double *engine[float64]
	single *engine[float32]
}

// engine is a table with the limits to run it under.
type engine[T Float] struct {
	*Table[T]
	team     parallel.Team
	maxBytes int64            // the job's budget, or 0 for what is available
	double   *engine[float64] // for work that float32 would spoil
}

// New returns a backend on the given number of threads, or on GOMAXPROCS for 0.
// The rates are those of one thread that runs the tables.
func New(name string, rates compute.Rates, f64 *Table[float64], f32 *Table[float32], threads int) *Backend {
	return newBackend(name, rates, f64, f32, compute.Limits{Team: parallel.NewTeam(threads)})
}

func newBackend(name string, rates compute.Rates, f64 *Table[float64], f32 *Table[float32], limits compute.Limits) *Backend {
	double := &engine[float64]{Table: f64, team: limits.Team, maxBytes: limits.Bytes}
	double.double = double
	return &Backend{name, rates, double, &engine[float32]{f32, limits.Team, limits.Bytes, double}}
}

// Name implements [compute.Backend].
func (b *Backend) Name() string { return b.name }

// Traits implements [compute.Backend].
func (b *Backend) Traits() compute.Traits {
	return compute.Traits{Rates: b.rates, Threads: b.double.team.Size(), Scratch: scratchBytes, SparseWidth: sparseWidth}
}

// sparseWidth counts the common features, which meet dense panels, and the matches in the inverted index.
func sparseWidth(s compute.Sparsity) float64 {
	const scatter, scalarSlowdown = 40, 64 // fitted to products on six sparse sets, which it prices to within a factor of 2
	return scatter + s.Common + scalarSlowdown*s.Shared
}

// Within implements [compute.Backend].
func (b *Backend) Within(limits compute.Limits) compute.Backend {
	return newBackend(b.name, b.rates, b.double.Table, b.single.Table, limits)
}

// Load implements [compute.Backend].
func (b *Backend) Load(ctx context.Context, src compute.Source, p compute.Precision) (compute.Points, error) {
	if p == compute.Float32 {
		return b.single.load(ctx, src)
	}
	return b.double.load(ctx, src)
}

// NewMatrix implements [compute.Backend].
func (b *Backend) NewMatrix(rows, cols int, p compute.Precision) (compute.Matrix, error) {
	if p == compute.Float32 {
		return b.single.newMatrix(rows, cols)
	}
	return b.double.newMatrix(rows, cols)
}

// Upload implements [compute.Backend].
func (b *Backend) Upload(src *points.Dense, p compute.Precision) (compute.Matrix, error) {
	if p == compute.Float64 {
		preferHugePages(src.Data)
		return &matrix[float64]{engine: b.double, view: viewOf(src)}, nil
	}
	m, err := b.single.newMatrix(src.Rows, src.Cols)
	if err != nil {
		return nil, err
	}
	return m, m.Write(src)
}

// Peak measures the operations per second of multiply-adds on all threads.
func (b *Backend) Peak(p compute.Precision) float64 {
	if p == compute.Float32 {
		return b.single.peak()
	}
	return b.double.peak()
}

func (e *engine[T]) peak() (best float64) {
	const trials, turns = 20, 1 << 20 // a trial takes a few milliseconds
	for range trials {
		var spinners sync.WaitGroup
		start := time.Now()
		for range e.team.Size() {
			spinners.Go(func() { e.Spin(turns) })
		}
		spinners.Wait()
		best = max(best, float64(e.team.Size())*turns*float64(e.SpinFlops)/time.Since(start).Seconds())
	}
	return best
}

// PrecisionOf returns the precision whose element type is T.
func PrecisionOf[T Float]() compute.Precision {
	if sizeOf[T]() == 4 {
		return compute.Float32
	}
	return compute.Float64
}

func sizeOf[T any]() int {
	var v T
	return int(unsafe.Sizeof(v))
}
