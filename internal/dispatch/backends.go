package dispatch

import (
	"github.com/mercer-go/mercer/accel/cuda"
	"github.com/mercer-go/mercer/accel/generic"
	"github.com/mercer-go/mercer/accel/simd"
	"github.com/mercer-go/mercer/internal/compute"
)

var gpu = Entry{Name: "cuda", Open: cuda.Open, Preview: cuda.Preview, StartSeconds: cuda.StartSeconds}

// ReplaceGPU is for tests of what happens on a GPU that this machine does not have. No job may be running.
func ReplaceGPU(e Entry) (restore func()) {
	own := gpu
	gpu = e
	return func() { gpu = own }
}

// compiled is the one list of backends.
func compiled() machine {
	return machine{
		gpu:     gpu,
		simd:    []Entry{assembly("avx512"), assembly("avx2"), assembly("neon")},
		generic: Entry{Name: "generic", Open: generic.Open},
	}
}

func assembly(name string) Entry {
	return Entry{Name: name, Open: func(threads int) (compute.Backend, error) { return simd.Open(name, threads) }}
}
