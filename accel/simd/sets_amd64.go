//go:build !purego

package simd

import (
	"errors"

	"github.com/klauspost/cpuid/v2"

	"github.com/mercer-go/mercer/accel/internal/cpu"
)

var errNotBuilt = errors.New("it is not an amd64 instruction set")

var instructionSets = map[string]instructionSet{
	"avx2": checked("AVX2 with FMA", cpuid.CPU.Supports(cpuid.AVX2, cpuid.FMA3), tableAVX2F64, tableAVX2F32,
		&cpu.Integers{NR: 16, PerWord: 2, Distances: distancesByPairsAVX2}),
	"avx512": checked("AVX-512 F, DQ and VL", cpuid.CPU.Supports(cpuid.AVX2, cpuid.FMA3, cpuid.AVX512F, cpuid.AVX512DQ, cpuid.AVX512VL),
		tableAVX512F64, tableAVX512F32, integersAVX512()),
}

func integersAVX512() *cpu.Integers {
	switch {
	case cpuid.CPU.Supports(cpuid.AVX512VNNI):
		return &cpu.Integers{NR: 32, PerWord: 4, Signed: true, Distances: distancesByQuadsAVX512}
	case cpuid.CPU.Supports(cpuid.AVX512BW):
		return &cpu.Integers{NR: 32, PerWord: 2, Distances: distancesByPairsAVX512}
	}
	return nil
}
