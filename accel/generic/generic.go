// Package generic is the pure-Go backend. It runs everywhere, and its
// micro-kernels are the twins that the assembly is tested against.
// Programs reach it through package accel.
package generic

import (
	"github.com/mercer-go/mercer/accel/internal/cpu"
	"github.com/mercer-go/mercer/accel/internal/portable"
	"github.com/mercer-go/mercer/internal/compute"
)

// Open returns the backend on the given number of threads, or on GOMAXPROCS for 0.
func Open(threads int) (compute.Backend, error) {
	return cpu.New("generic", portable.Table[float64](), portable.Table[float32](), threads), nil
}
