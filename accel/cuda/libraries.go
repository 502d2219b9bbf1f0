package cuda

import (
	"fmt"
	"sync"
	"unsafe"

	"github.com/mercer-go/mercer/accel/cuda/internal/driver"
	"github.com/mercer-go/mercer/internal/compute"
)

// libraries is cuBLAS and cuSOLVER, with a device's handles.
type libraries struct {
	*driver.Libraries
	blas, solver, params uintptr
	// inUse is held during a call, whose launches share its handle's workspace.
	inUse sync.Mutex
}

// openLibraries loads the newest that suit the driver and the GPU.
func (d *device) openLibraries() (*libraries, error) {
	majors := []int{12}
	if d.version >= 13000 && d.capability >= 75 {
		majors = []int{13, 12}
	}
	loaded, err := driver.OpenLibraries(majors...)
	if err != nil {
		return nil, fmt.Errorf("install cuBLAS, cuSOLVER, cuSPARSE and nvJitLink for CUDA %d, or set CUDA_HOME to where they are: %w", majors[0], err)
	}
	l := &libraries{Libraries: loaded}
	if err := driver.BLASError("cublasCreate", l.CreateBLAS(&l.blas)); err != nil {
		return nil, err
	}
	if err := driver.SolverError("cusolverDnCreate", l.CreateSolver(&l.solver)); err != nil {
		return nil, err
	}
	return l, driver.SolverError("cusolverDnCreateParams", l.CreateParams(&l.params))
}

// library calls a routine that queues this many operations.
func (c *call) library(flops float64, routine func(*libraries) error) {
	c.do(func() error {
		var l *libraries
		err := c.pool.makeRoom(func() (err error) {
			l, err = c.libraries.get(c.openLibraries)
			return err
		})
		if err != nil {
			return err
		}
		l.inUse.Lock()
		defer l.inUse.Unlock()
		const flopsPerValue = 256 // that take as long as a kernel value
		c.api.launches.Add(1)
		c.api.queued.Add(int64(flops / flopsPerValue))
		return routine(l)
	})
}

// cublas calls a routine that sums this many terms for each entry of m.
func (c *call) cublas(name string, m view, terms int, routine func(blas *driver.BLAS, handle uintptr) int32) {
	c.library(2*float64(m.rows)*float64(m.cols)*float64(terms), func(l *libraries) error {
		return driver.BLASError(name, routine(&l.BLAS[m.p], l.blas))
	})
}

func operation(t compute.Transpose) int32 {
	if t == compute.Trans {
		return driver.OpT
	}
	return driver.OpN
}

// scalar returns the address of x in v's precision, as cuBLAS takes it.
func (v view) scalar(x float64) unsafe.Pointer {
	if v.p == compute.Float32 {
		return unsafe.Pointer(new(float32(x)))
	}
	return unsafe.Pointer(&x)
}

// gemm sets m = alpha·op(a)·op(b) + beta·m.
func (c *call) gemm(m view, alpha float64, a view, ta compute.Transpose, b view, tb compute.Transpose, beta float64) {
	if m.empty() || a.empty() {
		c.scale(m, beta, nil, nil)
		return
	}
	c.cublas("gemm", m, a.width(ta), func(blas *driver.BLAS, handle uintptr) int32 {
		return blas.Gemm(handle, operation(ta), operation(tb), int32(m.rows), int32(m.cols), int32(a.width(ta)),
			m.scalar(alpha), a.at, int32(a.ld), b.at, int32(b.ld), m.scalar(beta), m.at, int32(m.ld))
	})
}

// syrk sets the symmetric m = alpha·op(a)·op(a)ᵀ + beta·m.
func (c *call) syrk(m view, alpha float64, a view, t compute.Transpose, beta float64) {
	if a.empty() {
		c.scale(m, beta, nil, nil)
		return
	}
	c.cublas("syrk", m, a.width(t)/2, func(blas *driver.BLAS, handle uintptr) int32 {
		return blas.Syrk(handle, driver.FillLower, operation(t), int32(m.rows), int32(a.width(t)),
			m.scalar(alpha), a.at, int32(a.ld), m.scalar(beta), m.at, int32(m.ld))
	})
}

// symm sets m = a·s for a symmetric s.
func (c *call) symm(m, a, s view) {
	one, zero := m.scalar(1), m.scalar(0)
	switch {
	case m.empty():
	case m.rows == 1:
		c.cublas("symv", m, s.rows, func(blas *driver.BLAS, handle uintptr) int32 {
			return blas.Symv(handle, driver.FillLower, int32(m.cols), one, s.at, int32(s.ld), a.at, int32(a.ld), zero, m.at, int32(m.ld))
		})
	default:
		c.cublas("symm", m, s.rows, func(blas *driver.BLAS, handle uintptr) int32 {
			return blas.Symm(handle, driver.SideRight, driver.FillLower, int32(m.rows), int32(m.cols),
				one, s.at, int32(s.ld), a.at, int32(a.ld), zero, m.at, int32(m.ld))
		})
	}
}

// trsm multiplies m, on the given side, by alpha·op(l)⁻¹ for a lower triangular l.
func (c *call) trsm(m view, side int32, alpha float64, l view, t compute.Transpose) {
	switch {
	case m.empty():
	case m.rows == 1 && side == driver.SideRight && alpha == 1:
		c.cublas("trsv", m, l.rows/2, func(blas *driver.BLAS, handle uintptr) int32 {
			return blas.Trsv(handle, driver.FillLower, operation(!t), driver.NonUnit, int32(m.cols), l.at, int32(l.ld), m.at, int32(m.ld))
		})
	default:
		c.cublas("trsm", m, l.rows/2, func(blas *driver.BLAS, handle uintptr) int32 {
			return blas.Trsm(handle, side, driver.FillLower, operation(t), driver.NonUnit, int32(m.rows), int32(m.cols),
				m.scalar(alpha), l.at, int32(l.ld), m.at, int32(m.ld))
		})
	}
}
