package simd

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/accel/internal/cpu"
	"github.com/mercer-go/mercer/accel/internal/portable"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/compute/conformance"
)

// eachSet skips what the processor lacks. TestMain has seen to it that no required set is among them.
func eachSet(t *testing.T, test func(t *testing.T, name string, set tables)) {
	for _, name := range slices.Sorted(maps.Keys(instructionSets)) {
		t.Run(name, func(t *testing.T) {
			set, err := instructionSets[name]()
			if _, absent := errors.AsType[lacking](err); absent {
				t.Skip(err)
			} else if err != nil {
				t.Fatal(err)
			}
			test(t, name, set)
		})
	}
}

func TestConformance(t *testing.T) {
	eachSet(t, func(t *testing.T, name string, _ tables) {
		conformance.Run(t, func(threads int) (compute.Backend, error) { return Open(name, threads) })
	})
}

func TestSelfCheckRefusesAWrongRoutine(t *testing.T) {
	broken := portable.Table[float64]()
	broken.Profile[compute.Matern32] = broken.Profile[compute.Matern52]
	_, err := checked("nothing", true, func() *cpu.Table[float64] { return broken }, portable.Table[float32], nil)()
	if !errors.Is(err, compute.ErrSelfCheck) || !strings.Contains(err.Error(), "self-check: Profile 5") {
		t.Fatalf("got %v, want a failed self-check", err)
	}
}

func TestUnknownSet(t *testing.T) {
	if _, err := Open("sse", 1); err == nil {
		t.Fatal("opened an instruction set that does not exist")
	}
}
