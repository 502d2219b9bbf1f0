package cuda_test

import (
	"testing"

	"github.com/mercer-go/mercer/internal/dispatch"
)

// A misspelt name must not turn this package's tests into skips.
func TestThisMachineHasTheRequiredBackends(t *testing.T) {
	if err := dispatch.CheckRequired(); err != nil {
		t.Fatal(err)
	}
}
