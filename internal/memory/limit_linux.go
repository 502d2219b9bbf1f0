package memory

import (
	"math"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// processLimit is a limit on a process's mappings, touched or not.
type processLimit struct {
	resource int
	usage    string // the key in /proc/self/status of what it counts
	step     int64  // by which Go's heap grows in that count
}

var processLimits = []processLimit{
	{unix.RLIMIT_AS, "VmSize:", 64 << 20},  // ulimit -v: the heap reserves whole arenas
	{unix.RLIMIT_DATA, "VmData:", 4 << 20}, // ulimit -d: and makes them writable a chunk at a time
}

// Mappable returns the bytes that the process's own limits let it allocate.
func Mappable() int64 { return mappable(true) }

// mappable may leave out the margin for the heap's next step.
func mappable(margin bool) int64 {
	room := int64(math.MaxInt64)
	for _, l := range processLimits {
		if !margin {
			l.step = 0
		}
		var limit unix.Rlimit
		if unix.Getrlimit(l.resource, &limit) == nil && limit.Cur < math.MaxInt64 {
			idle := measure("/memory/classes/heap/free:bytes", "/memory/classes/heap/released:bytes")
			room = min(room, l.room(int64(limit.Cur), read(os.DirFS("/"), "proc/self/status"), runtime.GOMAXPROCS(0), idle[0]+idle[1]))
		}
	}
	return room
}

// room returns what is left under the limit for a process with this status, which runs on procs cores
// and has idle bytes in its heap.
func (l processLimit) room(limit int64, status string, procs int, idle int64) int64 {
	const (
		stack        = 8 << 20 // of a thread that the C library starts
		extraThreads = 6       // the runtime's own, and those that wait in system calls
		bookkeeping  = 32      // the heap takes less than one part in this many to describe itself
		// The heap never unmaps what it frees. That lies in pieces, so only a part counts as room for one block.
		pieces = 4
		// A small job fits in what the heap has mapped already, and is never refused.
		least = 8 << 20
	)
	kib, _ := number(status, l.usage)
	threads, _ := number(status, "Threads:")
	unmapped := limit - kib<<10 - l.step - stack*max(int64(procs)+extraThreads-threads, 1)
	return max(unmapped-unmapped/bookkeeping, idle/pieces, least)
}
