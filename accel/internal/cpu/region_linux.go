package cpu

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

func mapZeros(size int) (data []byte, unmap func(), err error) {
	whole, err := unix.Mmap(-1, 0, roundUp(size, hugePage)+hugePage, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, nil, err
	}
	preferHugePages(whole)
	return fromHugePage(whole)[:size], func() { _ = unix.Munmap(whole) }, nil // fails only for a bad address
}

// preferHugePages asks for huge pages under v. They fault in several times faster
// and spare the TLB, and many systems give them only on request.
func preferHugePages[T any](v []T) {
	if bytes := reinterpret[byte](v); len(bytes) >= leastMapped {
		bytes = fromHugePage(bytes)
		_ = unix.Madvise(bytes[:len(bytes)/hugePage*hugePage], unix.MADV_HUGEPAGE) // only advice
	}
}

func fromHugePage(b []byte) []byte { return b[-uintptr(unsafe.Pointer(&b[0]))%hugePage:] }
