//go:build linux && (amd64 || arm64) && cgo && !nocuda && !purego && !cuda

package driver

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// loaded is the driver, found at run time.
type loaded struct {
	init          func(flags uint32) int32
	errorString   func(status int32, text **byte) int32
	version       func(version *int32) int32
	deviceCount   func(count *int32) int32
	device        func(device *int32, ordinal int32) int32
	attribute     func(value *int32, a Attribute, device int32) int32
	totalMemory   func(bytes *uint64, device int32) int32
	retainContext func(context *uintptr, device int32) int32
	setContext    func(context uintptr) int32
	loadModule    func(module *uintptr, image string) int32
	function      func(function *uintptr, module uintptr, name string) int32
	launch        func(function uintptr, gridX, gridY, gridZ, blockX, blockY, blockZ, sharedBytes uint32, stream uintptr, args, extra *unsafe.Pointer) int32
	synchronize   func() int32
	newStream     func(stream *uintptr, flags uint32) int32
	newEvent      func(event *uintptr, flags uint32) int32
	record        func(event, stream uintptr) int32
	follow        func(stream, event uintptr, flags uint32) int32
	await         func(event uintptr) int32
	memoryInfo    func(free, total *uint64) int32
	alloc         func(p *Pointer, bytes uint64) int32
	free          func(p Pointer) int32
	allocPinned   func(p **byte, bytes uint64, flags uint32) int32
	toDevice      func(dst Pointer, src *byte, bytes uint64, stream uintptr) int32
	onDevice      func(dst, src Pointer, bytes uint64, stream uintptr) int32
	toHost        func(dst *byte, src Pointer, bytes uint64) int32
}

// Open loads and initialises the driver.
func Open() (Driver, error) {
	d := new(loaded)
	_, err := bind("libcuda.so.1", map[string]any{
		"cuInit":                   &d.init,
		"cuGetErrorString":         &d.errorString,
		"cuDriverGetVersion":       &d.version,
		"cuDeviceGetCount":         &d.deviceCount,
		"cuDeviceGet":              &d.device,
		"cuDeviceGetAttribute":     &d.attribute,
		"cuDeviceTotalMem_v2":      &d.totalMemory,
		"cuDevicePrimaryCtxRetain": &d.retainContext,
		"cuCtxSetCurrent":          &d.setContext,
		"cuModuleLoadData":         &d.loadModule,
		"cuModuleGetFunction":      &d.function,
		"cuLaunchKernel":           &d.launch,
		"cuCtxSynchronize":         &d.synchronize,
		"cuStreamCreate":           &d.newStream,
		"cuEventCreate":            &d.newEvent,
		"cuEventRecord":            &d.record,
		"cuStreamWaitEvent":        &d.follow,
		"cuEventSynchronize":       &d.await,
		"cuMemGetInfo_v2":          &d.memoryInfo,
		"cuMemAlloc_v2":            &d.alloc,
		"cuMemFree_v2":             &d.free,
		"cuMemHostAlloc":           &d.allocPinned,
		"cuMemcpyHtoDAsync_v2":     &d.toDevice,
		"cuMemcpyDtoDAsync_v2":     &d.onDevice,
		"cuMemcpyDtoH_v2":          &d.toHost,
	})
	if err != nil {
		return nil, fmt.Errorf("no NVIDIA driver: %w", err)
	}
	if err := d.check("cuInit", d.init(0)); err != nil {
		return nil, fmt.Errorf("no usable GPU: %w", err)
	}
	return d, nil
}

func (d *loaded) check(call string, status int32) error {
	if status == 0 {
		return nil
	}
	text := "the driver failed"
	var described *byte
	if d.errorString(status, &described) == 0 {
		text = unix.BytePtrToString(described)
	}
	return newError(call, status, driverOutOfMemory, text)
}

func (d *loaded) Version() (int, error) {
	var version int32
	err := d.check("cuDriverGetVersion", d.version(&version))
	return int(version), err
}

func (d *loaded) DeviceCount() (int, error) {
	var count int32
	err := d.check("cuDeviceGetCount", d.deviceCount(&count))
	return int(count), err
}

func (d *loaded) Attribute(ordinal int, a Attribute) (int, error) {
	var device, value int32
	if err := d.check("cuDeviceGet", d.device(&device, int32(ordinal))); err != nil {
		return 0, err
	}
	err := d.check("cuDeviceGetAttribute", d.attribute(&value, a, device))
	return int(value), err
}

func (d *loaded) TotalMemory(ordinal int) (int64, error) {
	var device int32
	if err := d.check("cuDeviceGet", d.device(&device, int32(ordinal))); err != nil {
		return 0, err
	}
	var bytes uint64
	err := d.check("cuDeviceTotalMem", d.totalMemory(&bytes, device))
	return int64(bytes), err
}

func (d *loaded) RetainContext(ordinal int) (Context, error) {
	var device int32
	if err := d.check("cuDeviceGet", d.device(&device, int32(ordinal))); err != nil {
		return nil, err
	}
	var context uintptr
	err := d.check("cuDevicePrimaryCtxRetain", d.retainContext(&context, device))
	return context, err
}

func (d *loaded) SetContext(c Context) error {
	return d.check("cuCtxSetCurrent", d.setContext(c.(uintptr)))
}

func (d *loaded) LoadModule(ptx string) (Module, error) {
	var module uintptr
	err := d.check("cuModuleLoadData", d.loadModule(&module, ptx))
	return module, err
}

func (d *loaded) Function(m Module, name string) (Function, error) {
	var function uintptr
	err := d.check("cuModuleGetFunction", d.function(&function, m.(uintptr), name))
	return function, err
}

func (d *loaded) Launch(f Function, g Grid, args []unsafe.Pointer) error {
	status := d.launch(f.(uintptr), uint32(g.X), uint32(g.Y), uint32(g.Z), uint32(g.Threads), 1, 1, 0, 0, &args[0], nil)
	return d.check("cuLaunchKernel", status)
}

func (d *loaded) Synchronize() error { return d.check("cuCtxSynchronize", d.synchronize()) }

func (d *loaded) NewStream() (Stream, error) {
	const nonBlocking = 1 // CU_STREAM_NON_BLOCKING
	var stream uintptr
	err := d.check("cuStreamCreate", d.newStream(&stream, nonBlocking))
	return stream, err
}

// streamHandle returns 0 for the default stream.
func streamHandle(s Stream) uintptr {
	handle, _ := s.(uintptr)
	return handle
}

func (d *loaded) NewEvent() (Event, error) {
	const untimed = 2 // CU_EVENT_DISABLE_TIMING
	var event uintptr
	err := d.check("cuEventCreate", d.newEvent(&event, untimed))
	return event, err
}

func (d *loaded) Record(e Event, s Stream) error {
	return d.check("cuEventRecord", d.record(e.(uintptr), streamHandle(s)))
}

func (d *loaded) Follow(e Event) error {
	return d.check("cuStreamWaitEvent", d.follow(0, e.(uintptr), 0))
}
func (d *loaded) Await(e Event) error { return d.check("cuEventSynchronize", d.await(e.(uintptr))) }

func (d *loaded) FreeMemory() (int64, error) {
	var free, total uint64
	err := d.check("cuMemGetInfo", d.memoryInfo(&free, &total))
	return int64(free), err
}

func (d *loaded) Alloc(bytes int) (Pointer, error) {
	var p Pointer
	err := d.check("cuMemAlloc", d.alloc(&p, uint64(bytes)))
	return p, err
}

func (d *loaded) Free(p Pointer) error { return d.check("cuMemFree", d.free(p)) }

func (d *loaded) AllocPinned(bytes int) ([]byte, error) {
	var p *byte
	if err := d.check("cuMemHostAlloc", d.allocPinned(&p, uint64(bytes), 0)); err != nil {
		return nil, err
	}
	return unsafe.Slice(p, bytes), nil
}

func (d *loaded) ToDevice(dst Pointer, src []byte, s Stream) error {
	return d.check("cuMemcpyHtoDAsync", d.toDevice(dst, &src[0], uint64(len(src)), streamHandle(s)))
}

func (d *loaded) OnDevice(dst, src Pointer, bytes int) error {
	return d.check("cuMemcpyDtoDAsync", d.onDevice(dst, src, uint64(bytes), 0))
}

func (d *loaded) ToHost(dst []byte, src Pointer) error {
	return d.check("cuMemcpyDtoH", d.toHost(&dst[0], src, uint64(len(dst))))
}
