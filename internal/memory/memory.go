// Package memory says how much memory this process may still use, and keeps its garbage in bounds.
package memory

import (
	"fmt"
	"math"
	"runtime"
	"sync/atomic"
	"time"
)

// assumed is the answer where the system gives none.
const assumed = 2 << 30

// small is a size that is not worth asking the system about, which is slow to answer.
const small = 4 << 20

// Available returns the bytes that can be allocated without swapping or passing a limit of
// the container or the process, and at most half of the address space that an int spans.
func Available() int64 { return min(available(), Mappable(), math.MaxInt/2) }

// AvailableAsPlanned is [Available] for a mapping that a job's budget has already counted. The budget left a
// margin for the heap's next step. If the heap has since taken it, asking for another would refuse a job that fits.
func AvailableAsPlanned() int64 { return min(available(), mappable(false), math.MaxInt/2) }

// reading is the free memory at some time.
type reading struct {
	bytes int64
	at    time.Time
}

var lastReading atomic.Pointer[reading]

// Recent is [Available] for frequent callers. Asking the system costs more than a small
// job does, so an answer is kept for less time than it takes to fill much memory.
func Recent() int64 {
	const fresh = 50 * time.Millisecond
	r := lastReading.Load()
	if r == nil || time.Since(r.at) > fresh {
		r = &reading{Available(), time.Now()}
		lastReading.Store(r)
	}
	return r.bytes
}

// Require returns an error unless there is room to allocate this many bytes, since the
// runtime ends a process whose heap cannot grow. The error reads on from what needs them.
func Require(bytes float64) error {
	if bytes <= small || bytes <= float64(Available()) {
		return nil
	}
	runtime.GC()
	if free := float64(Available()); bytes > free {
		return fmt.Errorf("needs %s and %s is available", Format(bytes), Format(free))
	}
	return nil
}

// Format writes a size for a message, such as "1.5 GiB".
func Format(bytes float64) string {
	units := []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB"}
	for len(units) > 1 && bytes >= 999.5 {
		bytes, units = bytes/1024, units[1:]
	}
	return fmt.Sprintf("%.3g %s", bytes, units[0])
}
