package cuda

import (
	"slices"
	"testing"

	"github.com/mercer-go/mercer/internal/points"
)

// Five buffers' worth changes buffers four times, and the last three must wait for the device to have emptied one.
func TestAnUploadWaitsOnlyToReuseABuffer(t *testing.T) {
	b := new(Card).small(t)
	want := points.Range(0, 5*exactReserves().pinned/8)
	for _, u := range []*uploader{&b.valueUploads, &b.pointUploads} {
		must(t, b.run(t.Context(), func(c *call) {
			c.uploader = u
			before := b.Traffic()
			at := put(c, c.scratch, want)
			if waits := b.Traffic().Since(before).Waits; waits != 3 || !slices.Equal(read(c, make([]int, len(want)), at), want) {
				t.Errorf("overlapping: %v. It waited %d times, or the values differ", u.overlaps, waits)
			}
		}))
	}
}
