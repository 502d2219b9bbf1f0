//go:build linux && (amd64 || arm64) && cgo && !nocuda && !purego

package driver

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/ebitengine/purego"

	"github.com/mercer-go/mercer/internal/compute"
)

// Compiled reports whether this build has a binding.
const Compiled = true

// OpenLibraries loads the cuBLAS and cuSOLVER of the first of these versions of CUDA, 12 or 13,
// that it can. Its error has the loader's reason for each try.
func OpenLibraries(majors ...int) (*Libraries, error) {
	var reasons []string
	for _, major := range majors {
		for _, folders := range installations(major) {
			blas, solver := fmt.Sprint("libcublas.so.", major), fmt.Sprint("libcusolver.so.", major-1) // cuSOLVER's version runs one behind
			if folders != "" && find(folders, blas) == blas && find(folders, solver) == solver {
				continue
			}
			l, err := loadLibraries(folders, major, blas, solver)
			if err == nil {
				return l, nil
			}
			if !slices.Contains(reasons, err.Error()) {
				reasons = append(reasons, err.Error())
			}
		}
	}
	return nil, errors.New(strings.Join(reasons, "; "))
}

// installations returns a pattern for the folders of each place where the libraries
// may be. The first is empty, and stands for the loader's own path.
func installations(major int) []string {
	patterns := []string{"", filepath.Join(cmp.Or(os.Getenv("CUDA_HOME"), "/usr/local/cuda"), "lib*")}
	if conda := os.Getenv("CONDA_PREFIX"); conda != "" {
		patterns = append(patterns, filepath.Join(conda, "lib"))
	}
	prefixes := []string{os.Getenv("VIRTUAL_ENV"), os.Getenv("CONDA_PREFIX")}
	if python, err := exec.LookPath("python3"); err == nil {
		prefixes = append(prefixes, filepath.Dir(filepath.Dir(python)))
	}
	if home, err := os.UserHomeDir(); err == nil {
		prefixes = append(prefixes, filepath.Join(home, ".local"))
	}
	for _, prefix := range slices.DeleteFunc(append(prefixes, "/usr/local"), func(p string) bool { return p == "" }) {
		wheels, _ := filepath.Glob(filepath.Join(prefix, "lib/python3*/*-packages/nvidia"))
		for _, folder := range wheels {
			// CUDA 13's wheels share the folder cu13. Those of CUDA 12 have one each, and must not take its cuSPARSE, whose name is the same.
			patterns = append(patterns, filepath.Join(folder, fmt.Sprint("cu", major), "lib"), filepath.Join(folder, "??[a-z]*", "lib"))
		}
	}
	return patterns
}

// find returns a library's path in the folders, or else its bare name, which leaves it to the loader.
func find(folders, library string) string {
	if paths, _ := filepath.Glob(filepath.Join(folders, library)); folders != "" && len(paths) > 0 {
		return paths[0]
	}
	return library
}

// loadLibraries loads one installation, or leaves nothing of it to mix with the next.
func loadLibraries(folders string, major int, blas, solver string) (*Libraries, error) {
	l := new(Libraries)
	routines := map[string]map[string]any{
		blas: {"cublasCreate_v2": &l.CreateBLAS},
		solver: {
			"cusolverDnCreate":            &l.CreateSolver,
			"cusolverDnCreateParams":      &l.CreateParams,
			"cusolverDnXpotrf_bufferSize": &l.PotrfSize,
			"cusolverDnXpotrf":            &l.Potrf,
		},
	}
	for letter, b := range map[string]*BLAS{"D": &l.BLAS[compute.Float64], "S": &l.BLAS[compute.Float32]} {
		for name, f := range map[string]any{"gemm": &b.Gemm, "syrk": &b.Syrk, "symm": &b.Symm, "symv": &b.Symv, "trsm": &b.Trsm, "trsv": &b.Trsv} {
			routines[blas]["cublas"+letter+name+"_v2"] = f
		}
	}
	var handles []uintptr
	// Each comes after what it needs, which the loader would not look for in these folders.
	for _, library := range []string{fmt.Sprint("libnvJitLink.so.", major), fmt.Sprint("libcublasLt.so.", major), blas, "libcusparse.so.12", solver} {
		path := find(folders, library)
		if path == library && routines[library] == nil {
			continue
		}
		handle, err := bind(path, routines[library])
		if err != nil {
			for _, handle := range slices.Backward(handles) {
				_ = purego.Dlclose(handle) // the first error is the one to report
			}
			return nil, err
		}
		handles = append(handles, handle)
	}
	return l, nil
}

// bind loads a shared library, and points each function at its symbol.
func bind(library string, functions map[string]any) (handle uintptr, err error) {
	runtime.LockOSThread() // dlerror, which gives a failure's reason, is per thread
	defer runtime.UnlockOSThread()
	if handle, err = purego.Dlopen(library, purego.RTLD_NOW|purego.RTLD_LOCAL); err != nil {
		return 0, err
	}
	for name, f := range functions {
		address, err := purego.Dlsym(handle, name)
		if err != nil {
			return 0, errors.Join(err, purego.Dlclose(handle))
		}
		purego.RegisterFunc(f, address)
	}
	return handle, nil
}
