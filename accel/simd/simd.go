// Package simd is the backends whose micro-kernels are in assembly: avx2, avx512
// and neon. Programs reach them through package accel.
package simd

//go:generate go run -C _asm .

import (
	"os"
	"strings"
	"sync"

	"github.com/mercer-go/mercer/accel/internal/cpu"
	"github.com/mercer-go/mercer/internal/compute"
)

// rates were measured on a core of an AMD EPYC with AVX2, and stand for every instruction set.
var rates = compute.Rates{Flops: [2]float64{55e9, 110e9}, Bandwidth: 10e9, ProfileFlops: 50, RoundTrip: 50e-6}

// Open returns the named backend on the given number of threads, or on GOMAXPROCS
// for 0. The first call checks its routines against their twins in Go.
func Open(name string, threads int) (compute.Backend, error) {
	set, ok := instructionSets[name]
	if !ok {
		return nil, errNotBuilt
	}
	t, err := set()
	if err != nil {
		return nil, err
	}
	return cpu.New(name, rates, t.double, t.single, threads), nil
}

type tables struct {
	double *cpu.Table[float64]
	single *cpu.Table[float32]
}

// lacking is the error for features of the processor that cannot be used.
type lacking string

func (l lacking) Error() string {
	text := "this processor or system lacks " + string(l)
	if settings := os.Getenv("GODEBUG"); strings.Contains(settings, "cpu.") {
		text += ", or GODEBUG=" + settings + " turns it off"
	}
	return text
}

// instructionSet returns its tables, or why they cannot be used here.
type instructionSet func() (tables, error)

// checked returns an instruction set that needs the named features, and is tested on first use.
func checked(needs string, present bool, double func() *cpu.Table[float64], single func() *cpu.Table[float32], integers *cpu.Integers) instructionSet {
	return sync.OnceValues(func() (tables, error) {
		if !present {
			return tables{}, lacking(needs)
		}
		t := tables{double(), single()}
		t.double.Integers, t.single.Integers = integers, integers
		if err := selfCheck(t.double); err != nil {
			return tables{}, err
		}
		return t, selfCheck(t.single)
	})
}
