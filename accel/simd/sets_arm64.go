//go:build !purego

package simd

import "errors"

var errNotBuilt = errors.New("it is not an arm64 instruction set")

// Go itself needs NEON on arm64.
var instructionSets = map[string]instructionSet{"neon": checked("NEON", true, tableNEONF64, tableNEONF32)}
