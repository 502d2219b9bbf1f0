package solvers

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/dispatch"
	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/memory"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// job is a fit or a prediction, with the backend chosen for it.
type job struct {
	options   Options
	backend   compute.Backend
	precision compute.Precision
	start     time.Time
}

// resident is a point set loaded on a backend.
type resident struct {
	backend   compute.Backend
	precision compute.Precision
	space     *lower.Space
	points    compute.Points
}

// open checks the options and starts a job of about this many operations, which
// cannot do with fewer than this many bytes on a device.
func (o Options) open(flops, bytes float64) (*job, error) {
	if o.Memory < 0 {
		return nil, fmt.Errorf("the memory budget is %d: use a positive number of bytes, or 0 for what is available", o.Memory)
	}
	j := &job{options: o, precision: o.precision(), start: time.Now()}
	var err error
	j.backend, err = dispatch.Open(string(o.Backend), dispatch.Job{Flops: flops, Bytes: bytes, Precision: j.precision, Threads: o.Threads})
	if err != nil {
		return nil, err
	}
	return j, nil
}

func (o Options) precision() compute.Precision { return compute.Precision(o.Precision) }

// random returns a generator that depends only on the seed.
func (o Options) random() *rand.Rand { return rand.New(rand.NewPCG(o.Seed, 0)) }

// usable returns the part of free memory that a job takes by default. The rest
// is for the Go heap, the driver and other programs.
func usable(free int64) int64 { return free / 5 * 4 }

// hostBudget returns the bytes of host memory that a job may use. It may ask the
// system, so it is not for a hot path.
func (o Options) hostBudget() int64 {
	if o.Memory > 0 {
		return o.Memory
	}
	return max(usable(memory.Available()), 1)
}

// budget returns the bytes that the job may use where its backend computes.
// The default follows what is free: ask once, before allocating.
func (j *job) budget() int64 {
	free, onDevice := j.backend.DeviceMemory()
	switch {
	case !onDevice:
		return j.options.hostBudget()
	case j.options.Memory > 0:
		return min(j.options.Memory, free)
	}
	return usable(free)
}

// overBudget returns the error for work that needs more bytes than it may have.
func overBudget(what string, need float64, budget int64, remedy string) error {
	return fmt.Errorf("%w: %s needs %s and the budget is %s: %s", ErrMemory, what, memory.Format(need), memory.Format(float64(budget)), remedy)
}

// load puts x on the job's backend. The caller frees the result's points.
func (j *job) load(ctx context.Context, k kernels.Kernel, x points.Set) (*resident, error) {
	space, err := lower.New(k, x)
	if err != nil {
		return nil, err
	}
	return j.loadSpace(ctx, space)
}

func (j *job) loadSpace(ctx context.Context, space *lower.Space) (*resident, error) {
	loaded, err := j.backend.Load(ctx, space.Source(), j.precision)
	if err != nil {
		return nil, err
	}
	return &resident{j.backend, j.precision, space, loaded}, nil
}

// query returns k(Z,X), which the caller frees.
func (r *resident) query(ctx context.Context, z points.Set) (compute.Operator, error) {
	source, err := r.space.Query(z)
	if err != nil {
		return nil, err
	}
	return r.points.Query(ctx, source)
}

// progress tells the caller's callback, if there is one.
func (j *job) progress(p Progress) {
	if j.options.Progress != nil {
		j.options.Progress(p)
	}
}

// report returns the report of a job that converged now, for the solver to complete.
func (j *job) report(method string) Report {
	return Report{
		Backend:   accel.Backend(j.backend.Name()),
		Precision: j.options.Precision,
		Method:    method,
		Converged: true,
		Time:      time.Since(j.start),
	}
}

// entryFlops estimates the operations in one kernel value between points of x.
func entryFlops(x points.Set) float64 {
	const profile = 20 // an exponential
	return 2*rowValues(x) + profile
}

// rowValues estimates the numbers that a point of x is made of.
func rowValues(x points.Set) float64 {
	const structured = 100 // for strings and graphs, whose features only the kernel knows
	switch x := x.(type) {
	case *points.Dense:
		return float64(x.Cols)
	case *points.Sparse:
		if n := points.Len(x); n > 0 {
			return float64(points.Stored(x)) / float64(n)
		}
	case *points.Precomputed:
		return 1
	}
	return structured
}

// loadedValues estimates the numbers that a backend holds for each point of x. It
// may give every sparse point a place for the features that many of them have.
func loadedValues(x points.Set) float64 {
	const sample = 1024
	sparse, ok := x.(*points.Sparse)
	if !ok {
		return rowValues(x)
	}
	n, values := points.Len(x), rowValues(x)
	step, counts := n/sample+1, map[int32]int{}
	for i := 0; i < n; i += step {
		index, _ := sparse.Row(i)
		for _, j := range index {
			counts[j]++
		}
	}
	for _, count := range counts {
		if float64(count*step) >= compute.CommonShare*float64(n) {
			values++
		}
	}
	return values
}
