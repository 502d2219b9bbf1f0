//go:build linux && (amd64 || arm64) && cgo && !nocuda && !purego

package driver

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func TestAMissingLibraryIsNamedWhileGoroutinesChangeThreads(t *testing.T) {
	const missing = "libmercer-missing.so"
	var group sync.WaitGroup
	for range 16 {
		group.Go(func() {
			for range 200 {
				if _, err := bind(missing, nil); err == nil || !strings.Contains(err.Error(), missing) {
					t.Errorf("the error is %q", err)
					return
				}
			}
		})
	}
	group.Wait()
}

// A version that no machine has keeps real libraries out of these tests.
func TestEachInstallationIsTriedAndGivesItsReason(t *testing.T) {
	const wheels = "lib/python3.12/site-packages/nvidia/"
	for _, c := range []struct{ variable, blas, broken string }{
		{"CUDA_HOME", "lib64", "lib64/libcublas.so.99"},
		{"CONDA_PREFIX", "lib", "lib/libcublas.so.99"},
		{"CONDA_PREFIX", wheels + "cu99/lib", wheels + "cu99/lib/libcublasLt.so.99"},
		{"VIRTUAL_ENV", wheels + "cublas/lib", wheels + "nvjitlink/lib/libnvJitLink.so.99"},
		{"HOME", ".local/" + wheels + "cublas/lib", ".local/" + wheels + "cublas/lib/libcublas.so.99"},
		{"PATH", wheels + "cublas/lib", wheels + "cublas/lib/libcublas.so.99"},
	} {
		t.Run(c.variable, func(t *testing.T) {
			root := t.TempDir()
			for _, file := range []string{"bin/python3", c.blas + "/libcublas.so.99", c.broken} {
				path := filepath.Join(root, file)
				if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte("no library"), 0o700)); err != nil {
					t.Fatal(err)
				}
			}
			if t.Setenv(c.variable, root); c.variable == "PATH" {
				t.Setenv("PATH", filepath.Join(root, "bin"))
			}
			// The older version is merely absent, which must not hide why the newer one failed.
			_, err := OpenLibraries(99, 98)
			if err == nil || !strings.Contains(err.Error(), filepath.Join(root, c.broken)+": ") || !strings.Contains(err.Error(), "libcublas.so.98") {
				t.Errorf("the error is %q", err)
			}
		})
	}
}

func TestWheelsOfTwoVersionsAreNotMixed(t *testing.T) {
	root := t.TempDir()
	t.Setenv("VIRTUAL_ENV", root)
	wheels := filepath.Join(root, "lib/python3.12/site-packages/nvidia")
	for _, file := range []string{"cu99/lib/libcusparse.so.12", "cusparse/lib/libcusparse.so.12"} {
		path := filepath.Join(wheels, file)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	for _, folders := range installations(98) {
		if path := find(folders, "libcusparse.so.12"); strings.Contains(path, "cu99") {
			t.Errorf("%s gives %s", folders, path)
		}
	}
}
