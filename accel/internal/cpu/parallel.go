package cpu

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"
)

// flopsPerThread is the least work that repays waking a thread: about 30 µs of it.
const flopsPerThread = 1e6

// workers returns how many threads should share the tasks.
func (e *engine[T]) workers(tasks int, flops float64) int {
	return max(1, min(e.threads, tasks, int(min(flops/flopsPerThread, 1<<20))))
}

// each runs the tasks 0 to n−1, starting them in order, until ctx is cancelled.
// A task may use s as it likes, and may wait for an earlier task.
func (e *engine[T]) each(ctx context.Context, n int, flops float64, task func(s *scratch, i int)) error {
	var next, done atomic.Int64
	work := func() {
		s := newScratch()
		defer s.release()
		for i := int(next.Add(1) - 1); i < n; i = int(next.Add(1) - 1) {
			if ctx.Err() == nil {
				task(s, i)
				s.reset()
			}
			done.Add(1)
		}
	}
	for range e.workers(n, flops) - 1 {
		crew.start(work)
	}
	work()
	// A helper that has not woken yet will find nothing to do, and is not waited for.
	await(func() bool { return done.Load() == int64(n) })
	return ctx.Err()
}

// eachRange is each for short work on the ranges of a given size that cover 0 to n.
func (e *engine[T]) eachRange(n, size int, flops float64, task func(s *scratch, lo, hi int)) {
	_ = e.each(context.Background(), ceilDiv(n, size), flops, func(s *scratch, i int) { // never cancelled
		task(s, i*size, min(n, (i+1)*size))
	})
}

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

// crew is the helpers that have finished their work and are polling for more.
var crew helpers

type helpers struct {
	idle [64]atomic.Pointer[helper]
}

type helper struct {
	work atomic.Pointer[func()]
}

// start runs work on a polling helper, or on a new one.
func (c *helpers) start(work func()) {
	for i := range c.idle {
		if h := c.idle[i].Load(); h != nil && c.idle[i].CompareAndSwap(h, nil) {
			h.work.Store(&work)
			return
		}
	}
	go func() {
		for next := &work; next != nil; next = c.linger() {
			(*next)()
		}
	}()
}

// linger returns the next work, or nil if none comes soon.
func (c *helpers) linger() *func() {
	h := new(helper)
	hired := func() bool { return h.work.Load() != nil }
	for i := range min(len(c.idle), runtime.GOMAXPROCS(0)-1) {
		if !c.idle[i].CompareAndSwap(nil, h) {
			continue
		}
		if !poll(hired) && c.idle[i].CompareAndSwap(h, nil) {
			return nil
		}
		await(hired)
		return h.work.Load()
	}
	return nil
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
func roundUp(a, b int) int { return ceilDiv(a, b) * b }

// volume returns a·b·c without overflow, as an estimate of work.
func volume(a, b, c int) float64 { return float64(a) * float64(b) * float64(c) }
