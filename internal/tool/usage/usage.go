// Package usage reads how much memory this process has held at once. Only Linux can start that count again.
package usage

import (
	"fmt"
	"os"
	"strings"
)

// ResetPeak lowers the peak to what is resident now, and reports whether it could.
func ResetPeak() bool {
	const reset = "5" // see proc_pid_clear_refs(5)
	file, err := os.OpenFile("/proc/self/clear_refs", os.O_WRONLY, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	_, err = file.WriteString(reset)
	return err == nil
}

// Peak returns the most bytes that have been resident since [ResetPeak], or 0 if that is not known.
func Peak() int64 {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int64
	_, _ = fmt.Sscan(rest, &kibibytes)
	return kibibytes << 10
}
