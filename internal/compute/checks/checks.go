// Package checks is the list of cases that every backend must pass. It covers
// the whole of package compute against scalar formulas, gonum, finite
// differences and the KKT conditions. Package conformance runs the list as
// tests, and kbench runs it on a user's machine.
package checks

import (
	"context"
	"fmt"
	"hash"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"slices"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// Opener opens the backend under test. 0 threads means every core.
type Opener func(threads int) (compute.Backend, error)

// Case checks one operation in one precision, on many inputs.
type Case struct {
	Op        string
	Variant   string // the kernel, or what is special about the inputs
	Precision compute.Precision
	body      func(*trial)
}

// All returns every case, grouped by operation.
func All() []Case {
	return slices.Concat(operatorCases(), hardCases(), gradientCases(), storageCases(),
		productCases(), factorCases(), dualCases(), threadCases(), cancelCases())
}

// Tolerance is the largest error allowed in a result, as a share of its largest
// value or of 1, whichever is larger. Inputs are scaled to make results about 1.
func Tolerance(p compute.Precision) float64 {
	if p == compute.Float32 {
		return 2e-5
	}
	return 1e-12
}

// Outcome is the largest error that a case measured, and the loosest limit that it held one to.
// Both are 0 where a case compares exactly, or compares no numbers.
type Outcome struct{ Error, Limit float64 }

// Run returns what the case measured, and its first miss.
// The seed draws the inputs. With short, there are fewer and smaller ones.
func (c Case) Run(ctx context.Context, open Opener, seed uint64, short bool) (o Outcome, err error) {
	t := &trial{ctx: ctx, open: open, p: c.Precision, short: short}
	defer func() {
		o = t.outcome
		switch cause := recover().(type) {
		case nil:
		case miss:
			err = fmt.Errorf("%s: %w", t.input, cause.error)
		default:
			err = fmt.Errorf("%s: panic: %v\n%s", t.input, cause, debug.Stack())
		}
	}()
	t.restart(0, seed)
	c.body(t)
	return t.outcome, nil
}

// inBoth returns a case for each precision.
func inBoth(op, variant string, body func(*trial)) []Case {
	return []Case{{op, variant, compute.Float64, body}, {op, variant, compute.Float32, body}}
}

// trial is one run of a case. Its methods end the run at the first miss.
type trial struct {
	ctx     context.Context
	open    Opener
	backend compute.Backend
	p       compute.Precision
	short   bool
	rng     *rand.Rand

	input   string // what is being tried, for the message of a miss
	outcome Outcome
	digest  hash.Hash64 // of every value that the backend returned
}

type miss struct{ error }

// restart opens the backend, and draws inputs from the start of a seed's sequence.
func (t *trial) restart(threads int, seed uint64) {
	t.on("opening with %d threads", threads)
	backend, err := t.open(threads)
	t.must(err)
	t.backend, t.rng, t.digest = backend, rand.New(rand.NewPCG(seed, 0)), fnv.New64()
}

// on names the input that comes next.
func (t *trial) on(format string, args ...any) {
	t.input = fmt.Sprintf(format, args...)
	t.must(t.ctx.Err())
}

func (t *trial) must(err error) {
	if err != nil {
		panic(miss{err})
	}
}

func (t *trial) require(ok bool, format string, args ...any) {
	if !ok {
		t.must(fmt.Errorf(format, args...))
	}
}

// near requires got to be within the precision's tolerance of want.
func (t *trial) near(what string, got, want *points.Dense) {
	t.within(what, got, want, Tolerance(t.p), 1)
}

func (t *trial) nearVector(what string, got, want []float64) {
	t.near(what, points.RowVector(got), points.RowVector(want))
}

// within requires each error to be at most tolerance times the larger of size
// and want's largest value. A NaN in want stands for any value.
func (t *trial) within(what string, got, want *points.Dense, tolerance, size float64) {
	t.require(got.Rows == want.Rows && got.Cols == want.Cols, "%s is %d×%d, want %d×%d", what, got.Rows, got.Cols, want.Rows, want.Cols)
	each(want, func(_, _ int, w *float64) {
		if math.Abs(*w) > size {
			size = math.Abs(*w)
		}
	})
	t.outcome.Limit = max(t.outcome.Limit, tolerance)
	var bits uint64
	each(want, func(i, j int, w *float64) {
		if math.IsNaN(*w) {
			return
		}
		g := got.Row(i)[j]
		e := math.Abs(g-*w) / size
		t.outcome.Error, bits = max(t.outcome.Error, e), bits*31+math.Float64bits(g)
		if !(e <= tolerance) {
			t.must(fmt.Errorf("%s (%d,%d) is %v, want %v: error %.2g is over %.2g", what, i, j, g, *w, e, tolerance))
		}
	})
	fmt.Fprint(t.digest, bits)
}

// choose returns quick in a short run, and otherwise full.
func choose[T any](t *trial, quick, full T) T {
	if t.short {
		return quick
	}
	return full
}

// sizes returns every small size, then sizes at and beside the usual block edges.
func (t *trial) sizes() []int {
	if t.short {
		return append(points.Range(0, 18), 31, 32, 33, 65, 97, 129)
	}
	return append(points.Range(0, 66), 95, 96, 97, 127, 128, 129, 191, 192, 193, 255, 256, 257, 385, 513)
}

// anySize returns one of the sizes up to limit.
func (t *trial) anySize(limit int) int {
	sizes := t.sizes()
	n, _ := slices.BinarySearch(sizes, limit+1)
	return sizes[t.rng.IntN(n)]
}

func (t *trial) coin() bool { return t.rng.IntN(2) == 0 }
