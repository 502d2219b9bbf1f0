// Package driver is the seam between the CUDA backend and NVIDIA's libraries.
//
// [Driver] has two bindings. The default one loads libcuda.so.1 at run time, and
// the one under the cuda build tag links it through gorgonia.org/cu. Both load
// cuBLAS and cuSOLVER at run time.
package driver

import (
	"fmt"
	"unsafe"
)

// Pointer is an address in device memory.
type Pointer uint64

// Plus returns the address that many bytes further on.
func (p Pointer) Plus(bytes int) Pointer { return p + Pointer(bytes) }

// Grid is the shape of a launch: X·Y·Z blocks of Threads threads.
type Grid struct{ X, Y, Z, Threads int }

// Handles whose contents only their binding knows.
type (
	// Context is a device's primary context.
	Context any
	// Module is loaded PTX.
	Module any
	// Function is an entry point of a module.
	Function any
	// Stream is a queue of work. The nil Stream is the default one.
	Stream any
	// Event is a place in a stream.
	Event any
)

// Driver is the part of the CUDA driver API that the backend uses. A device is
// given by its ordinal. The methods after SetContext act on the context of the
// calling thread. They queue their work in its default stream unless they take
// another, and return at once unless they say that they wait.
type Driver interface {
	Version() (int, error) // 12040 for CUDA 12.4
	DeviceCount() (int, error)
	Attribute(device int, a Attribute) (int, error)
	TotalMemory(device int) (int64, error)
	RetainContext(device int) (Context, error)
	SetContext(Context) error

	LoadModule(ptx string) (Module, error)
	Function(m Module, name string) (Function, error)
	// Launch takes the address of each argument. All have 8 bytes.
	Launch(f Function, g Grid, args []unsafe.Pointer) error
	// Synchronize waits for every stream.
	Synchronize() error

	// NewStream returns one that runs beside the default stream.
	NewStream() (Stream, error)
	NewEvent() (Event, error)
	// Record moves e to the present end of s.
	Record(e Event, s Stream) error
	// Follow makes the default stream's later work start after e.
	Follow(e Event) error
	// Await waits for e.
	Await(e Event) error

	FreeMemory() (int64, error)
	Alloc(bytes int) (Pointer, error)
	// Free must not be given memory that queued work uses.
	Free(Pointer) error
	// AllocPinned returns host memory that the device can read by itself. It is never freed.
	AllocPinned(bytes int) ([]byte, error)
	// ToDevice takes pinned memory, which must not change until the copy is done.
	ToDevice(dst Pointer, src []byte, s Stream) error
	OnDevice(dst, src Pointer, bytes int) error
	// ToHost waits for the default stream.
	ToHost(dst []byte, src Pointer) error
}

// Attribute is a CUdevice_attribute.
type Attribute int32

// The attributes that the backend reads.
const (
	ClockKHz        Attribute = 13
	Multiprocessors Attribute = 16
	MemoryClockKHz  Attribute = 36
	MemoryBusBits   Attribute = 37
	CapabilityMajor Attribute = 75
	CapabilityMinor Attribute = 76
	Float64Slowdown Attribute = 87
)

// Error is a call that returned a status other than success.
type Error struct {
	Call   string
	Status int
	Text   string
	// OutOfMemory is true if that is what Status means.
	OutOfMemory bool
}

func (e *Error) Error() string { return fmt.Sprintf("%s: %s (status %d)", e.Call, e.Text, e.Status) }

// Libraries is the part of cuBLAS and cuSOLVER that the backend uses, with their
// C signatures. Each function returns a status for [BLASError] or [SolverError].
type Libraries struct {
	CreateBLAS   func(handle *uintptr) int32
	CreateSolver func(handle *uintptr) int32
	CreateParams func(params *uintptr) int32

	BLAS [2]BLAS // by compute.Precision

	PotrfSize func(handle, params uintptr, uplo int32, n int64, dataType int32, a Pointer, lda int64, computeType int32, deviceBytes, hostBytes *uint64) int32
	Potrf     func(handle, params uintptr, uplo int32, n int64, dataType int32, a Pointer, lda int64, computeType int32, device Pointer, deviceBytes uint64, host unsafe.Pointer, hostBytes uint64, info Pointer) int32
}

// BLAS is the routines of one precision. alpha and beta are in host memory.
type BLAS struct {
	Gemm func(handle uintptr, ta, tb, m, n, k int32, alpha unsafe.Pointer, a Pointer, lda int32, b Pointer, ldb int32, beta unsafe.Pointer, c Pointer, ldc int32) int32
	Syrk func(handle uintptr, uplo, trans, n, k int32, alpha unsafe.Pointer, a Pointer, lda int32, beta unsafe.Pointer, c Pointer, ldc int32) int32
	Symm func(handle uintptr, side, uplo, m, n int32, alpha unsafe.Pointer, a Pointer, lda int32, b Pointer, ldb int32, beta unsafe.Pointer, c Pointer, ldc int32) int32
	Symv func(handle uintptr, uplo, n int32, alpha unsafe.Pointer, a Pointer, lda int32, x Pointer, incx int32, beta unsafe.Pointer, y Pointer, incy int32) int32
	Trsm func(handle uintptr, side, uplo, trans, diag, m, n int32, alpha unsafe.Pointer, a Pointer, lda int32, b Pointer, ldb int32) int32
	Trsv func(handle uintptr, uplo, trans, diag, n int32, a Pointer, lda int32, x Pointer, incx int32) int32
}

// Values of the libraries' enumerations.
const (
	OpN       = 0 // CUBLAS_OP_N
	OpT       = 1 // CUBLAS_OP_T
	FillLower = 0 // CUBLAS_FILL_MODE_LOWER
	SideLeft  = 0 // CUBLAS_SIDE_LEFT
	SideRight = 1 // CUBLAS_SIDE_RIGHT
	NonUnit   = 0 // CUBLAS_DIAG_NON_UNIT
	Real32    = 0 // CUDA_R_32F
	Real64    = 1 // CUDA_R_64F
)

// The statuses that mean that memory ran out.
const (
	driverOutOfMemory = 2 // CUDA_ERROR_OUT_OF_MEMORY
	blasAllocFailed   = 3 // CUBLAS_STATUS_ALLOC_FAILED
	solverAllocFailed = 2 // CUSOLVER_STATUS_ALLOC_FAILED
)

// BLASError returns the error for a cuBLAS status, or nil.
func BLASError(call string, status int32) error {
	return newError(call, status, blasAllocFailed, "cuBLAS failed")
}

// SolverError returns the error for a cuSOLVER status, or nil.
func SolverError(call string, status int32) error {
	return newError(call, status, solverAllocFailed, "cuSOLVER failed")
}

func newError(call string, status, outOfMemory int32, text string) error {
	if status == 0 {
		return nil
	}
	return &Error{Call: call, Status: int(status), Text: text, OutOfMemory: status == outOfMemory}
}
