//go:build linux && (amd64 || arm64) && cgo && !nocuda && !purego && cuda

package driver

/*
// gorgonia.org/cu calls cuInit as the program starts, and exits if that fails.
// The linker sends its call here instead, so that a machine without a GPU can
// use the CPU, and so that a job that stays there never starts the driver.
#cgo LDFLAGS: -Wl,--wrap=cuInit -lcuda

#include <cuda.h>

int __wrap_cuInit(unsigned flags) { return 0; }

int __real_cuInit(unsigned flags);
static int start_driver(void) { return __real_cuInit(0); }
*/
import "C"

import (
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"gorgonia.org/cu"
)

// linked is the driver, linked through gorgonia.org/cu.
type linked struct{}

// Open initialises the driver.
func Open() (Driver, error) {
	if err := checkStatus("cuInit", int(C.start_driver())); err != nil {
		return nil, fmt.Errorf("no usable GPU: %w", err)
	}
	return linked{}, nil
}

// checkStatus is check for a call that bypasses cu.
func checkStatus(call string, status int) error {
	if status == 0 {
		return nil
	}
	// The type of cu's statuses has no exported name.
	return check(call, reflect.ValueOf(status).Convert(reflect.TypeOf(cu.Success)).Interface().(error))
}

// check gives one of cu's errors, all of which wrap a status, the form of ours.
func check(call string, err error) error {
	if err == nil {
		return nil
	}
	status := cu.Unknown
	errors.As(err, &status)
	return newError(call, int32(status), driverOutOfMemory, err.Error())
}

func (linked) Version() (int, error) {
	if version := cu.Version(); version >= 0 {
		return version, nil
	}
	return 0, check("cuDriverGetVersion", cu.Unknown)
}

func (linked) DeviceCount() (int, error) {
	count, err := cu.NumDevices()
	return count, check("cuDeviceGetCount", err)
}

func (linked) Attribute(ordinal int, a Attribute) (int, error) {
	device, err := cu.GetDevice(ordinal)
	if err != nil {
		return 0, check("cuDeviceGet", err)
	}
	value, err := device.Attribute(cu.DeviceAttribute(a))
	return value, check("cuDeviceGetAttribute", err)
}

func (linked) TotalMemory(ordinal int) (int64, error) {
	device, err := cu.GetDevice(ordinal)
	if err != nil {
		return 0, check("cuDeviceGet", err)
	}
	bytes, err := device.TotalMem()
	return bytes, check("cuDeviceTotalMem", err)
}

func (linked) RetainContext(ordinal int) (Context, error) {
	device, err := cu.GetDevice(ordinal)
	if err != nil {
		return nil, check("cuDeviceGet", err)
	}
	context, err := device.RetainPrimaryCtx()
	return context, check("cuDevicePrimaryCtxRetain", err)
}

func (linked) SetContext(c Context) error {
	return check("cuCtxSetCurrent", cu.SetCurrentContext(c.(cu.CUContext)))
}

func (linked) LoadModule(ptx string) (Module, error) {
	module, err := cu.LoadData(ptx)
	return module, check("cuModuleLoadData", err)
}

func (linked) Function(m Module, name string) (Function, error) {
	function, err := m.(cu.Module).Function(name)
	return function, check("cuModuleGetFunction", err)
}

func (linked) Launch(f Function, g Grid, args []unsafe.Pointer) error {
	return check("cuLaunchKernel", f.(cu.Function).Launch(g.X, g.Y, g.Z, g.Threads, 1, 1, 0, cu.NoStream, args))
}

func (linked) Synchronize() error { return check("cuCtxSynchronize", cu.Synchronize()) }

func (linked) NewStream() (Stream, error) {
	stream, err := cu.MakeStream(cu.NonBlocking)
	return stream, check("cuStreamCreate", err)
}

// streamHandle returns cu.NoStream for the default stream.
func streamHandle(s Stream) cu.Stream {
	handle, _ := s.(cu.Stream)
	return handle
}

func (linked) NewEvent() (Event, error) {
	event, err := cu.MakeEvent(cu.DisableTiming)
	return event, check("cuEventCreate", err)
}

func (linked) Record(e Event, s Stream) error {
	return check("cuEventRecord", e.(cu.Event).Record(streamHandle(s)))
}

func (linked) Follow(e Event) error {
	return check("cuStreamWaitEvent", cu.NoStream.Wait(e.(cu.Event), 0))
}
func (linked) Await(e Event) error { return check("cuEventSynchronize", e.(cu.Event).Synchronize()) }

func (linked) FreeMemory() (int64, error) {
	free, _, err := cu.MemInfo()
	return free, check("cuMemGetInfo", err)
}

func (linked) Alloc(bytes int) (Pointer, error) {
	p, err := cu.MemAlloc(int64(bytes))
	return Pointer(p), check("cuMemAlloc", err)
}

func (linked) Free(p Pointer) error { return check("cuMemFree", cu.MemFree(cu.DevicePtr(p))) }

func (linked) AllocPinned(bytes int) ([]byte, error) {
	var p unsafe.Pointer
	if err := checkStatus("cuMemHostAlloc", int(C.cuMemHostAlloc(&p, C.size_t(bytes), 0))); err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(p), bytes), nil
}

func (linked) ToDevice(dst Pointer, src []byte, s Stream) error {
	return check("cuMemcpyHtoDAsync", cu.MemcpyHtoDAsync(cu.DevicePtr(dst), unsafe.Pointer(&src[0]), int64(len(src)), streamHandle(s)))
}

func (linked) OnDevice(dst, src Pointer, bytes int) error {
	return check("cuMemcpyDtoDAsync", cu.MemcpyDtoDAsync(cu.DevicePtr(dst), cu.DevicePtr(src), int64(bytes), cu.NoStream))
}

func (linked) ToHost(dst []byte, src Pointer) error {
	return check("cuMemcpyDtoH", cu.MemcpyDtoH(unsafe.Pointer(&dst[0]), cu.DevicePtr(src), int64(len(dst))))
}
