// Package conformance is the test suite that every backend runs:
//
//	func TestConformance(t *testing.T) { conformance.Run(t, Open) }
//
// Subtests are named operation/variant/precision, so that
// -run Conformance/Cholesky/sizes/f32 picks one. -short tries fewer and smaller
// inputs, and -conformance.seed draws other ones.
package conformance

import (
	"flag"
	"testing"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/compute/checks"
)

var seed = flag.Uint64("conformance.seed", 1, "seed of the conformance suite's inputs")

// Run checks the backend that open returns against the whole contract.
func Run(t *testing.T, open func(threads int) (compute.Backend, error)) {
	for _, c := range checks.All() {
		t.Run(c.Op+"/"+c.Variant+"/"+c.Precision.String(), func(t *testing.T) {
			outcome, err := c.Run(t.Context(), open, *seed, testing.Short())
			if err != nil {
				t.Fatal(err)
			}
			t.Logf("largest error %.2g", outcome.Error)
		})
	}
}
