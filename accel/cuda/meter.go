package cuda

import (
	"sync/atomic"
	"unsafe"

	"github.com/mercer-go/mercer/accel/cuda/internal/driver"
	"github.com/mercer-go/mercer/internal/compute"
)

// meter is a driver that counts its traffic, and knows how far the host is ahead of the device.
type meter struct {
	driver.Driver
	launches, waits, allocations, uploaded, downloaded atomic.Int64

	queued atomic.Int64 // about how many kernel values' worth of work may be unfinished
	// marks numbers places in the default stream, and passed is one that the device is known to have passed.
	marks, passed atomic.Int64
}

func (d *device) Traffic() compute.Traffic {
	m := d.api
	return compute.Traffic{
		Launches: m.launches.Load(), Waits: m.waits.Load(), Allocations: m.allocations.Load(),
		Uploaded: m.uploaded.Load(), Downloaded: m.downloaded.Load(),
	}
}

// drain makes a call that waits for the whole of the default stream.
func (m *meter) drain(wait func() error) error {
	mark := m.marks.Load()
	m.waits.Add(1)
	m.queued.Store(0)
	err := wait()
	if err == nil {
		m.passed.Store(mark)
	}
	return err
}

func (m *meter) Synchronize() error { return m.drain(m.Driver.Synchronize) }

func (m *meter) ToHost(dst []byte, src pointer) error {
	m.downloaded.Add(int64(len(dst)))
	return m.drain(func() error { return m.Driver.ToHost(dst, src) })
}

func (m *meter) Await(e driver.Event) error {
	m.waits.Add(1)
	return m.Driver.Await(e)
}

func (m *meter) ToDevice(dst pointer, src []byte, s driver.Stream) error {
	m.uploaded.Add(int64(len(src)))
	return m.Driver.ToDevice(dst, src, s)
}

func (m *meter) Launch(f driver.Function, g driver.Grid, args []unsafe.Pointer) error {
	m.launches.Add(1)
	return m.Driver.Launch(f, g, args)
}

func (m *meter) Alloc(bytes int) (pointer, error) {
	m.allocations.Add(1)
	return m.Driver.Alloc(bytes)
}

func (m *meter) AllocPinned(bytes int) ([]byte, error) {
	m.allocations.Add(1)
	return m.Driver.AllocPinned(bytes)
}
