package cuda

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mercer-go/mercer/internal/compute"
)

func TestThePoolNeverOverlapsAndGivesBackWhatItNeedNotKeep(t *testing.T) {
	card, random := new(Card), rand.New(rand.NewPCG(1, 2))
	b, _ := card.open(t, defaultTuning(), reserves{segment: 1 << 14, idle: 1 << 15})
	must(t, b.run(t.Context(), func(c *call) {
		var live []extent
		for range 2000 {
			if i := random.IntN(40); i < len(live) {
				c.fail(b.pool.give(live[i : i+1]))
				live = slices.Delete(live, i, i+1)
				continue
			}
			bytes := 1 + random.IntN(1<<random.IntN(16))
			e, _ := c.alloc(bytes)
			if e.bytes < bytes || slices.ContainsFunc(live, func(other extent) bool { return e.at < other.end() && other.at < e.end() }) {
				t.Fatalf("%d bytes are at %v, beside %v", bytes, e, live)
			}
			live = append(live, e)
		}
		c.fail(b.pool.give(live))
	}))
	if kept := card.Allocated(); card.InUse() != 0 || kept == 0 || kept > 1<<15 || b.Traffic().Allocations > 100 {
		t.Errorf("%d bytes are in use and %d kept, after %+v", card.InUse(), kept, b.Traffic())
	}
}

func TestUnusedSegmentsGiveWayToOtherNeeds(t *testing.T) {
	b, _ := (&Card{Total: 3 << 20}).open(t, defaultTuning(), reserves{idle: 2 << 20, pinned: 1 << 20})
	src := rbfOnNormals(2, 1)
	x := load(t, b, src, compute.Float64)
	m, err := b.NewMatrix(512, 512, compute.Float64)
	must(t, err)
	m.Free()
	z, err := x.Query(t.Context(), src) // whose uploader needs 2 MiB of its own
	must(t, err)
	z.Free()
}
