package memory

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"
)

// Left to itself, the collector waits until the heap has doubled, and the heap holds the
// caller's data: garbage then grows as large as the data, whatever the budget. Its settings
// are the program's, so this file only starts some collections early.
//
// A collection takes time in proportion to the memory that holds pointers, which arrays of
// numbers do not. None is started to free less than that, so that a program with many
// pointers pays no more for each byte allocated than it does under Go's default pacing.

const (
	// GarbageShare is the part of a budget that garbage may fill.
	GarbageShare = 1.0 / 16
	// leastGarbage takes longer to allocate and fill than an empty collection takes.
	leastGarbage = 2 << 20
	// checkEvery is too short to allocate much more than leastGarbage, and some 100 times what a check takes.
	checkEvery = 200 * time.Microsecond

	pointerBytes = "/gc/scan/total:bytes"
)

var (
	started   = time.Now()
	nextCheck atomic.Int64 // since started

	collecting sync.Mutex
	// survivors is the bytes that held pointers at the first check after some collection. Later checks would count garbage too.
	survivors struct{ cycle, bytes int64 }
)

// Allowance returns the garbage that a job may leave under this budget, where 0 stands for what is available.
func Allowance(budget int64) int64 {
	room := Recent()
	if budget > 0 {
		room = min(room, budget)
	}
	return max(int64(GarbageShare*float64(room)), leastGarbage)
}

// Collect runs the collector if the process has allocated more than the [Allowance] since it last ran.
func Collect(budget int64) {
	due := func() bool { return int64(time.Since(started)) >= nextCheck.Load() }
	if !due() {
		return
	}
	collecting.Lock() // other threads wait here, and so add nothing meanwhile
	defer collecting.Unlock()
	if !due() {
		return
	}
	m := measure("/memory/classes/heap/objects:bytes", "/gc/heap/live:bytes", pointerBytes, "/gc/cycles/total:gc-cycles")
	recent, pointers, cycle := m[0]-m[1], m[2], m[3]
	if cycle != survivors.cycle || survivors.bytes == 0 {
		survivors.cycle, survivors.bytes = cycle, pointers
	}
	if recent > max(survivors.bytes, leastGarbage) && recent > Allowance(budget) {
		runtime.GC()
	}
	nextCheck.Store(int64(time.Since(started) + checkEvery))
}

// Release is for a caller that has just dropped about this many bytes, such as a copy of the data.
// If they are many it returns them to the system, since the next large block may not fit in their place.
func Release(bytes int64) {
	const many = 32 << 20
	if bytes >= many && bytes > measure(pointerBytes)[0] {
		debug.FreeOSMemory()
	}
}

// measure returns the runtime's metrics of these names, which are counts.
func measure(names ...string) []int64 {
	samples, values := make([]metrics.Sample, len(names)), make([]int64, len(names))
	for i, name := range names {
		samples[i].Name = name
	}
	metrics.Read(samples)
	for i, s := range samples {
		values[i] = int64(s.Value.Uint64())
	}
	return values
}
