package cuda

import (
	"testing"

	"github.com/mercer-go/mercer/accel/cuda/internal/kernel"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/compute/conformance"
)

// Each case's first results are verified too, which shows that right answers raise no alarm.
func TestConformance(t *testing.T) {
	gpu(t)
	conformance.Run(t, func(threads int) (compute.Backend, error) {
		b, err := Open(threads)
		if err == nil {
			b.(*backend).verified = new(verified)
		}
		return b, err
	})
}

// smallTuning cuts the suite's inputs into as many pieces as the default cuts
// large ones, and keeps all sparse points sparse.
func smallTuning() tuning {
	const set = kernel.Owned * kernel.Warp
	return tuning{panel: 700, strip: 1, fusedVectors: 2, blocks: 2, productWidth: 3, denseEntries: 100, leaf: 8, workingSet: set, waveEntries: 3 * set * set}
}

func TestConformanceInPieces(t *testing.T) {
	d := new(Card).small(t).device
	conformance.Run(t, func(threads int) (compute.Backend, error) {
		return &backend{device: d, tuning: smallTuning(), threads: threads}, nil
	})
}
