//go:build !purego

package simd

import (
	"errors"

	"github.com/klauspost/cpuid/v2"

	"github.com/mercer-go/mercer/accel/internal/cpu"
)

var errNotBuilt = errors.New("it is not an arm64 instruction set")

// Go itself needs NEON on arm64.
var instructionSets = map[string]instructionSet{"neon": checked("NEON", true, tableNEONF64, tableNEONF32, integersNEON())}

// integersNEON needs UDOT. Without it, NEON multiplies integers no faster than float32.
func integersNEON() *cpu.Integers {
	if !cpuid.CPU.Supports(cpuid.ASIMDDP) {
		return nil
	}
	return &cpu.Integers{NR: 8, PerWord: 4, Distances: distancesByQuadsNEON}
}
