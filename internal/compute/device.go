package compute

import "errors"

// Device is a Backend that computes in memory of its own: a GPU.
type Device interface {
	Backend
	// Prepare loads what a kind of work needs, and tries it on a problem whose answer is known.
	// Work that was not prepared for loads what it needs as it goes.
	Prepare(w Work, p Precision) error
	// Traffic counts all that this process has asked of the device.
	Traffic() Traffic
}

// DeviceOperator is an Operator whose queries are in a device's memory.
type DeviceOperator interface {
	// DeviceBytes returns what they take there.
	DeviceBytes() int64
}

// Traffic is what passes between the host and a device.
type Traffic struct {
	Launches    int64 // of kernels, and calls of libraries
	Waits       int64 // by the host, for queued work
	Allocations int64 // by the driver, of device or pinned memory
	// The bytes copied to the device, and from it.
	Uploaded, Downloaded int64
}

// Since returns what was added after an earlier count.
func (t Traffic) Since(earlier Traffic) Traffic {
	return Traffic{
		t.Launches - earlier.Launches, t.Waits - earlier.Waits, t.Allocations - earlier.Allocations,
		t.Uploaded - earlier.Uploaded, t.Downloaded - earlier.Downloaded,
	}
}

// DeviceError is a failure that lies with a device and not with the work, so that a CPU may do better.
type DeviceError struct{ Err error }

func (e *DeviceError) Error() string { return e.Err.Error() }
func (e *DeviceError) Unwrap() error { return e.Err }

// DeviceFailed reports whether err wraps a [DeviceError].
func DeviceFailed(err error) bool {
	_, ok := errors.AsType[*DeviceError](err)
	return ok
}
