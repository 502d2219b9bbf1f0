// Package accel names the backends that Mercer computes on, says which of them
// work on this machine, and offers their Gram matrix and Cholesky factorisation
// to gonum users.
//
// Nothing needs to be set up: by default each job runs on the backend expected
// to finish it first.
package accel

import (
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/dispatch"
)

// ErrUnavailable is found by [errors.Is] in the error of any job whose backend, asked for by
// name, does not work on this machine or in this build. A name that is no backend's is another error.
var ErrUnavailable = dispatch.ErrUnavailable

// Cluster is the processes that share a job. Package [mpi] makes one. Its Rank
// method returns this process's number, from 0, and Size how many there are.
type Cluster interface{ cluster.Member }

// Backend names a way to compute. The zero value means the backend named by the
// environment variable MERCER_BACKEND, or [Auto] if that is empty.
//
// A backend asked for by name works or returns an error. It never falls back.
type Backend string

// The backends, and the two names that stand for a choice among them.
const (
	Auto    Backend = "auto"    // whichever should finish the job first
	SIMD    Backend = "simd"    // the best of AVX512, AVX2 and NEON on this machine
	Generic Backend = "generic" // pure Go, on any machine
	AVX2    Backend = "avx2"    // x86-64 with AVX2 and FMA
	AVX512  Backend = "avx512"  // x86-64 with AVX-512
	NEON    Backend = "neon"    // arm64
	CUDA    Backend = "cuda"    // an NVIDIA GPU
)
