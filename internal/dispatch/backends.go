package dispatch

import (
	"github.com/mercer-go/mercer/accel/cuda"
	"github.com/mercer-go/mercer/accel/generic"
	"github.com/mercer-go/mercer/accel/simd"
	"github.com/mercer-go/mercer/internal/compute"
)

// compiled is the one list of backends.
func compiled() machine {
	return machine{
		gpu:     entry{"cuda", cuda.Open},
		simd:    []entry{assembly("avx512"), assembly("avx2"), assembly("neon")},
		generic: entry{"generic", generic.Open},
	}
}

func assembly(name string) entry {
	return entry{name, func(threads int) (compute.Backend, error) { return simd.Open(name, threads) }}
}
