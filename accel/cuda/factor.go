package cuda

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"unsafe"

	"github.com/mercer-go/mercer/accel/cuda/internal/driver"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// cholesky replaces a by its factor L.
func (c *call) cholesky(a view) {
	if a.empty() {
		return
	}
	failed := c.potrf(a)
	// cuSOLVER does not promise to stop at a pivot that is NaN or infinite.
	pivots := make([]float64, a.rows)
	c.fetch(points.RowVector(pivots), a.diagonal())
	if i := slices.IndexFunc(pivots[:failed], func(v float64) bool { return !(v > 0 && v <= math.MaxFloat64) }); i >= 0 {
		failed = i
	}
	if failed < a.rows {
		c.stop(&compute.PivotError{Pivot: failed})
	}
}

// potrf returns the pivot at which cuSOLVER stopped, or else a's order.
func (c *call) potrf(a view) int {
	n, ld, dataType := int64(a.rows), int64(a.ld), int32(driver.Real64)
	if a.p == compute.Float32 {
		dataType = driver.Real32
	}
	var deviceBytes, hostBytes uint64
	c.library(0, func(l *libraries) error {
		return driver.SolverError("cusolverDnXpotrf_bufferSize", l.PotrfSize(l.solver, l.params, driver.FillLower, n, dataType, a.at, ld, dataType, &deviceBytes, &hostBytes))
	})
	onDevice, onHost, info := c.scratch(int(deviceBytes)), make([]uint64, hostBytes/8+1), c.scratch(4)
	c.library(0, func(l *libraries) error {
		return driver.SolverError("cusolverDnXpotrf", l.Potrf(l.solver, l.params, driver.FillLower, n, dataType, a.at, ld, dataType,
			onDevice, deviceBytes, unsafe.Pointer(&onHost[0]), hostBytes, info))
	})
	status := int(read(c, make([]int32, 1), info)[0])
	if c.err != nil {
		_ = c.api.Synchronize() // in place of the read's wait
	}
	runtime.KeepAlive(onHost) // until the factorisation has ended
	if status < 0 {
		c.fail(fmt.Errorf("cusolverDnXpotrf refused its parameter %d", -status))
	}
	if status > 0 {
		return status - 1
	}
	return a.rows
}

// invert replaces the factor L in m by (L·Lᵀ)⁻¹, in place and in ⅔n³ operations.
// With V = L₂₂⁻¹·L₂₁·L₁₁⁻¹, the inverse's blocks are
//
//	(L₁₁·L₁₁ᵀ)⁻¹ + Vᵀ·V
//	−L₂₂⁻ᵀ·V               (L₂₂·L₂₂ᵀ)⁻¹
func (c *call) invert(m view) {
	n := m.rows
	if !c.proceed() {
		return
	}
	if n <= c.leaf {
		defer c.releaseTo(c.mark())
		inverse := newView(c.scratch, n, n, m.p)
		c.clear(inverse)
		c.addDiagonal(inverse, slices.Repeat([]float64{1}, n))
		c.trsm(inverse, driver.SideLeft, 1, m, compute.NoTrans)
		c.syrk(m, 1, inverse, compute.Trans, 0)
		return
	}
	h := roundUp(n/2, c.leaf)
	m11, m21, m22 := m.slice(0, h, 0, h), m.slice(h, n, 0, h), m.slice(h, n, h, n)
	c.trsm(m21, driver.SideRight, 1, m11, compute.NoTrans)
	c.trsm(m21, driver.SideLeft, 1, m22, compute.NoTrans)
	c.invert(m11)
	c.syrk(m11, 1, m21, compute.Trans, 1)
	c.trsm(m21, driver.SideLeft, -1, m22, compute.Trans)
	c.invert(m22)
}
