package parallel

import (
	"runtime"
	"sync/atomic"
)

// crew is the goroutines that have finished their work and are polling for more.
var crew = make(helpers, runtime.NumCPU())

type helpers []atomic.Pointer[helper]

type helper struct {
	work atomic.Pointer[func()]
}

// start runs work on a polling helper, or on a new one.
func (c helpers) start(work func()) {
	for i := range c {
		if h := c[i].Load(); h != nil && c[i].CompareAndSwap(h, nil) {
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
func (c helpers) linger() *func() {
	h := new(helper)
	hired := func() bool { return h.work.Load() != nil }
	for i := range min(len(c), runtime.GOMAXPROCS(0)-1) {
		if !c[i].CompareAndSwap(nil, h) {
			continue
		}
		if !poll(hired) && c[i].CompareAndSwap(h, nil) {
			return nil
		}
		await(hired)
		return h.work.Load()
	}
	return nil
}
