package workload

import (
	"context"
	"math"
	"runtime"
	"time"

	"github.com/mercer-go/mercer/internal/cluster"
)

// Timer takes samples of the time of one piece of work.
type Timer struct {
	MinTime time.Duration
	warm    bool
	ranks   *cluster.Group // which start each run together, and all take the slowest one's time for it
	// The fewest bytes and objects that a run of the latest sample took from Go's heap. A run
	// takes more after the collector has emptied the pools of scratch space.
	allocated, objects uint64
}

// warmUp is the time under which a first run is discarded. In a longer one, cold
// caches and libraries are lost in the noise.
const warmUp = time.Second

// Time calls reset, if it is not nil, and run until the runs have taken MinTime.
// It returns their number and their mean time in seconds.
func (t *Timer) Time(ctx context.Context, reset, run func() error) (iterations int, seconds float64, err error) {
	runtime.GC()
	t.allocated, t.objects = math.MaxUint64, math.MaxUint64
	var total time.Duration
	for total == 0 || total < t.MinTime {
		if err := ctx.Err(); err != nil {
			return 0, 0, err
		}
		if reset != nil {
			if err := reset(); err != nil {
				return 0, 0, err
			}
		}
		elapsed, err := t.timeOne(run, iterations < countedRuns)
		if err != nil {
			return 0, 0, err
		}
		if t.warm || elapsed > warmUp {
			iterations, total = iterations+1, total+elapsed
		}
		t.warm = true
	}
	return iterations, total.Seconds() / float64(iterations), nil
}

// countedRuns is how many runs of a sample have their allocations counted, which stops every thread.
const countedRuns = 8

// timeOne times a run, and may count what it allocates.
func (t *Timer) timeOne(run func() error, count bool) (time.Duration, error) {
	if count {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		defer func() {
			runtime.ReadMemStats(&after)
			t.allocated, t.objects = min(t.allocated, after.TotalAlloc-before.TotalAlloc), min(t.objects, after.Mallocs-before.Mallocs)
		}()
	}
	if err := t.ranks.Sum(nil); err != nil {
		return 0, err
	}
	start := time.Now()
	if err := run(); err != nil {
		return 0, err
	}
	elapsed, err := t.ranks.Largest(float64(time.Since(start)))
	return time.Duration(elapsed), err
}
