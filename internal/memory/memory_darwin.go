package memory

import "golang.org/x/sys/unix"

// available returns half of the installed memory: macOS keeps next to none
// free, and compresses or drops pages on demand.
func available() int64 {
	installed, err := unix.SysctlUint64("hw.memsize")
	if err != nil {
		return assumed
	}
	return int64(installed / 2)
}
