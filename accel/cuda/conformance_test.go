package cuda

import (
	"os"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/accel/cuda/internal/kernel"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/compute/conformance"
)

// gpu returns the backend. Without one it skips, unless MERCER_REQUIRE lists cuda.
func gpu(t testing.TB) *backend {
	t.Helper()
	b, err := Open(0)
	if err != nil && strings.Contains(os.Getenv("MERCER_REQUIRE"), "cuda") {
		t.Fatal(err)
	}
	if err != nil {
		t.Skip(err)
	}
	return b.(*backend)
}

func TestConformance(t *testing.T) {
	gpu(t)
	conformance.Run(t, Open)
}

// smallTuning cuts the suite's inputs into as many pieces as the default cuts
// large ones, and keeps all sparse points sparse.
func smallTuning() tuning {
	const set = kernel.Owned * kernel.Warp
	return tuning{panel: 700, strip: 1, blocks: 2, productWidth: 3, denseEntries: 100, leaf: 8, workingSet: set, waveEntries: 3 * set * set}
}

func TestConformanceInPieces(t *testing.T) {
	d := gpu(t).device
	conformance.Run(t, func(threads int) (compute.Backend, error) {
		return &backend{device: d, tuning: smallTuning(), threads: threads}, nil
	})
}
