package dispatch

import (
	"errors"

	"github.com/mercer-go/mercer/internal/compute"
)

// compiled is the one list of backends.
func compiled() machine {
	absent := func(int) (compute.Backend, error) { return nil, errors.New("not compiled in") }
	return machine{
		gpu:     entry{"cuda", absent},
		simd:    []entry{{"avx512", absent}, {"avx2", absent}, {"neon", absent}},
		generic: entry{"generic", absent},
	}
}
