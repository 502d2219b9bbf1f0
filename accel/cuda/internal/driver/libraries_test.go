//go:build linux && (amd64 || arm64) && cgo && !nocuda && !purego

package driver

import (
	"strings"
	"sync"
	"testing"
)

func TestAMissingLibraryIsNamedWhileGoroutinesChangeThreads(t *testing.T) {
	const missing = "libmercer-missing.so"
	var group sync.WaitGroup
	for range 16 {
		group.Go(func() {
			for range 200 {
				if err := bind(missing, nil); err == nil || !strings.Contains(err.Error(), missing) {
					t.Errorf("the error is %q", err)
					return
				}
			}
		})
	}
	group.Wait()
}
