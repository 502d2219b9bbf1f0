//go:build linux && (amd64 || arm64) && cgo && !nocuda && !purego

package driver

import (
	"fmt"
	"runtime"

	"github.com/ebitengine/purego"

	"github.com/mercer-go/mercer/internal/compute"
)

// Compiled reports whether this build has a binding.
const Compiled = true

// OpenLibraries loads the cuBLAS and cuSOLVER of CUDA 12 or 13.
func OpenLibraries(major int) (*Libraries, error) {
	l := new(Libraries)
	blas := map[string]any{"cublasCreate_v2": &l.CreateBLAS}
	for letter, b := range map[string]*BLAS{"D": &l.BLAS[compute.Float64], "S": &l.BLAS[compute.Float32]} {
		for name, f := range map[string]any{"gemm": &b.Gemm, "syrk": &b.Syrk, "symm": &b.Symm, "symv": &b.Symv, "trsm": &b.Trsm, "trsv": &b.Trsv} {
			blas["cublas"+letter+name+"_v2"] = f
		}
	}
	if err := bind(fmt.Sprintf("libcublas.so.%d", major), blas); err != nil {
		return nil, err
	}
	// cuSOLVER's version runs one behind CUDA's.
	err := bind(fmt.Sprintf("libcusolver.so.%d", major-1), map[string]any{
		"cusolverDnCreate":            &l.CreateSolver,
		"cusolverDnCreateParams":      &l.CreateParams,
		"cusolverDnXpotrf_bufferSize": &l.PotrfSize,
		"cusolverDnXpotrf":            &l.Potrf,
	})
	if err != nil {
		return nil, err
	}
	return l, nil
}

// bind loads a shared library for good, and points each function at its symbol.
func bind(library string, functions map[string]any) error {
	runtime.LockOSThread() // dlerror, which gives a failure's reason, is per thread
	defer runtime.UnlockOSThread()
	handle, err := purego.Dlopen(library, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return err
	}
	for name, f := range functions {
		address, err := purego.Dlsym(handle, name)
		if err != nil {
			return err
		}
		purego.RegisterFunc(f, address)
	}
	return nil
}
