// Package generic is the pure-Go backend. It runs everywhere, and its
// micro-kernels are the twins that the assembly is tested against.
// Programs reach it through package accel.
package generic

import (
	"github.com/mercer-go/mercer/accel/internal/cpu"
	"github.com/mercer-go/mercer/accel/internal/portable"
	"github.com/mercer-go/mercer/internal/compute"
)

// rates were measured on a core of an AMD EPYC. Scalar code gains nothing from float32.
var rates = compute.Rates{Flops: [2]float64{4.5e9, 4.5e9}, Bandwidth: 5e9, ProfileFlops: 45, RoundTrip: 50e-6}

// Open returns the backend on the given number of threads, or on GOMAXPROCS for 0.
func Open(threads int) (compute.Backend, error) {
	return cpu.New("generic", rates, portable.Table[float64](), portable.Table[float32](), threads), nil
}
