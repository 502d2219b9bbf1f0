// Package memory says how much memory this process may still use.
package memory

import (
	"fmt"
	"math"
)

// assumed is the answer where the system gives none.
const assumed = 2 << 30

// Available returns the bytes that can be allocated without swapping or passing
// a container's limit, and at most half of the address space that an int spans.
func Available() int64 { return min(available(), math.MaxInt/2) }

// Format writes a size for a message, such as "1.5 GiB".
func Format(bytes float64) string {
	units := []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB"}
	for len(units) > 1 && bytes >= 999.5 {
		bytes, units = bytes/1024, units[1:]
	}
	return fmt.Sprintf("%.3g %s", bytes, units[0])
}
