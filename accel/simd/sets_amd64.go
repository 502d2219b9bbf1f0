//go:build !purego

package simd

import (
	"errors"

	"github.com/klauspost/cpuid/v2"
)

var errNotBuilt = errors.New("it is not an amd64 instruction set")

var instructionSets = map[string]instructionSet{
	"avx2": checked("AVX2 with FMA", cpuid.CPU.Supports(cpuid.AVX2, cpuid.FMA3), tableAVX2F64, tableAVX2F32),
	"avx512": checked("AVX-512 F, DQ and VL", cpuid.CPU.Supports(cpuid.AVX2, cpuid.FMA3, cpuid.AVX512F, cpuid.AVX512DQ, cpuid.AVX512VL),
		tableAVX512F64, tableAVX512F32),
}
