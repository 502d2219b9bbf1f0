//go:build !purego && !noasm

package simd

import (
	"errors"

	features "golang.org/x/sys/cpu"

	"github.com/mercer-go/mercer/accel/internal/cpu"
)

var errNotBuilt = errors.New("it is not an arm64 instruction set")

// Go itself needs NEON on arm64, so only GODEBUG=cpu.asimd=off takes it away.
var instructionSets = map[string]instructionSet{"neon": checked("NEON", features.ARM64.HasASIMD, tableNEONF64, tableNEONF32, integersNEON())}

// integersNEON needs UDOT. Without it, NEON multiplies integers no faster than float32.
func integersNEON() *cpu.Integers {
	if !features.ARM64.HasASIMDDP {
		return nil
	}
	return &cpu.Integers{NR: 8, PerWord: 4, Distances: distancesByQuadsNEON}
}
