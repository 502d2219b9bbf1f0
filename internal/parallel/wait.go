package parallel

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"
)

// patience is how long a thread polls before it sleeps. Waking one takes 50 to
// 100 µs, which is as long as a whole step of a small factorisation or of SMO.
const patience = 200 * time.Microsecond

// poll reports whether ready came true within the patience.
func poll(ready func() bool) bool {
	if ready() {
		return true
	}
	for start := time.Now(); time.Since(start) < patience; runtime.Gosched() {
		for range 256 {
			if ready() {
				return true
			}
		}
	}
	return false
}

// await returns once ready is true.
func await(ready func() bool) {
	for !poll(ready) {
		time.Sleep(patience / 4)
	}
}

// Progress is a rising count that tasks wait on.
type Progress struct {
	count atomic.Int64
	_     [120]byte // keeps neighbours in a slice off its cache line, and off the one that is fetched with it
}

// Reach raises the count, unless another task has already raised it further.
func (p *Progress) Reach(count int) {
	if r := recording.Load(); r != nil {
		r.step(Step{Reached: Mark{p, count}})
	}
	for old := p.count.Load(); old < int64(count) && !p.count.CompareAndSwap(old, int64(count)); {
		old = p.count.Load()
	}
}

// Await waits until the count is at least this, or ctx ends. It reports whether the count was reached.
func (p *Progress) Await(ctx context.Context, count int) bool {
	if r := recording.Load(); r != nil && count > 0 {
		r.step(Step{Awaited: Mark{p, count}})
	}
	await(func() bool { return p.count.Load() >= int64(count) || ctx.Err() != nil })
	return p.count.Load() >= int64(count)
}
