//go:build unix

package simd

import (
	"os"
	"runtime/debug"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mercer-go/mercer/accel/internal/cpu"
)

// fence hands out memory that touches an unreadable page.
type fence struct {
	arenas [][]byte
	used   int
	atEnd  bool
	slack  int // bytes between the memory and the page
}

func newFence(t *testing.T) *fence {
	const arenas, size = 8, 1 << 18
	page, f := os.Getpagesize(), new(fence)
	for range arenas {
		whole, err := unix.Mmap(-1, 0, size+2*page, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = unix.Munmap(whole) })
		arena := whole[page : page+size]
		if err := unix.Mprotect(arena, unix.PROT_READ|unix.PROT_WRITE); err != nil {
			t.Fatal(err)
		}
		f.arenas = append(f.arenas, arena)
	}
	return f
}

func (f *fence) alloc(bytes int) []byte {
	arena := f.arenas[f.used%len(f.arenas)]
	f.used++
	if f.atEnd {
		return arena[len(arena)-f.slack-bytes:][:bytes]
	}
	return arena[f.slack:][:bytes]
}

func TestRoutinesStayInsideTheirSlices(t *testing.T) {
	eachSet(t, func(t *testing.T, _ string, set tables) {
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		checkFenced(t, set.double)
		checkFenced(t, set.single)
	})
}

func checkFenced[T cpu.Float](t *testing.T, table *cpu.Table[T]) {
	f := newFence(t)
	for _, r := range routines[T]() {
		for length := range map[bool]int{false: 66, true: 26}[testing.Short()] {
			for _, s := range []size{{length, 1 + length%2, 3}, {13, length % 3, length}} {
				for _, at := range []fence{{atEnd: true}, {}, {slack: 8 * (length%7 + 1)}} {
					f.atEnd, f.slack = at.atEnd, at.slack
					if err := r.compare(table, s, f.alloc); err != nil {
						t.Fatal(err)
					}
				}
			}
		}
	}
}
