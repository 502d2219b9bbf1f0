package cpu

import (
	"sync"
	"sync/atomic"
	"testing"
)

// Requests that are refused run beside those that are granted, and must not disturb them.
func TestCacheGrantsEachPlaceOnce(t *testing.T) {
	const places = 200_000
	c, grants := &rowCache[float32]{arena: make([]float32, places)}, make([]atomic.Int32, places)
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			for range places / 8 {
				if _, ok := c.reserve(places + 1); ok {
					t.Error("more was granted than there is")
				}
				if start, ok := c.reserve(1); !ok || grants[start].Add(1) != 1 {
					t.Errorf("a free place was refused, or place %d was granted twice", start)
					return
				}
			}
		})
	}
	all.Wait()
}
