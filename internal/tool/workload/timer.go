package workload

import (
	"context"
	"runtime"
	"time"
)

// Timer takes samples of the time of one piece of work.
type Timer struct {
	MinTime time.Duration
	warm    bool
	// The bytes and objects that the latest sample's first timed run took from Go's heap.
	allocated, objects uint64
}

// warmUp is the time under which a first run is discarded. In a longer one, cold
// caches and libraries are lost in the noise.
const warmUp = time.Second

// Time calls reset, if it is not nil, and run until the runs have taken MinTime.
// It returns their number and their mean time in seconds.
func (t *Timer) Time(ctx context.Context, reset, run func() error) (iterations int, seconds float64, err error) {
	runtime.GC()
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
		elapsed, err := t.timeOne(run, iterations == 0)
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

// timeOne times a run. Counting what it allocates stops every thread, so that is not done for each.
func (t *Timer) timeOne(run func() error, count bool) (time.Duration, error) {
	if count {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		defer func() {
			runtime.ReadMemStats(&after)
			t.allocated, t.objects = after.TotalAlloc-before.TotalAlloc, after.Mallocs-before.Mallocs
		}()
	}
	start := time.Now()
	err := run()
	return time.Since(start), err
}
