//go:build !purego && !noasm

package simd

import (
	"errors"

	features "golang.org/x/sys/cpu"

	"github.com/mercer-go/mercer/accel/internal/cpu"
)

var errNotBuilt = errors.New("it is not an amd64 instruction set")

// Package features heeds GODEBUG=cpu.avx512f=off and its kin, as the runtime does.
var (
	hasAVX2   = features.X86.HasAVX && features.X86.HasAVX2 && features.X86.HasFMA
	hasAVX512 = hasAVX2 && features.X86.HasAVX512 && features.X86.HasAVX512F && features.X86.HasAVX512DQ && features.X86.HasAVX512VL
)

var instructionSets = map[string]instructionSet{
	"avx2": checked("AVX2 with FMA", hasAVX2, tableAVX2F64, tableAVX2F32,
		&cpu.Integers{NR: 16, PerWord: 2, Distances: distancesByPairsAVX2}),
	"avx512": checked("AVX-512 F, DQ and VL", hasAVX512, tableAVX512F64, tableAVX512F32, integersAVX512()),
}

func integersAVX512() *cpu.Integers {
	switch {
	case features.X86.HasAVX512VNNI:
		return &cpu.Integers{NR: 32, PerWord: 4, Signed: true, Distances: distancesByQuadsAVX512}
	case features.X86.HasAVX512BW:
		return &cpu.Integers{NR: 32, PerWord: 2, Distances: distancesByPairsAVX512}
	}
	return nil
}
