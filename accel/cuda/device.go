package cuda

import (
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mercer-go/mercer/accel/cuda/internal/driver"
	"github.com/mercer-go/mercer/accel/cuda/internal/kernel"
	"github.com/mercer-go/mercer/internal/compute"
)

// device is a GPU. All its work goes through one stream, in order.
type device struct {
	api     *meter
	ordinal int

	// What the driver tells without a context.
	version, capability int // 12040 for CUDA 12.4, and 75 for 7.5
	peak                [2]float64
	bandwidth           float64
	totalBytes          int64

	context   lazy[driver.Context]
	modules   [2]map[reflect.Type]*module // by precision, and by the types of their entry points
	libraries lazy[*libraries]
	tested    [knownAnswers]lazy[struct{}]

	pool pool
	// Points have a way of their own to the device, so that the next block can travel while this one is in use.
	valueUploads, pointUploads uploader

	wrongAnswer atomic.Pointer[error] // the last that a verification found
}

// reserves are the bytes that a device holds beyond what its handles need.
type reserves struct {
	segment int // the least that is asked of the driver at once
	idle    int // the most that is kept in unused segments
	pinned  int // in each of an uploader's two buffers
}

// defaultReserves keeps a panel and the small temporaries beside it.
func defaultReserves() reserves { return reserves{segment: 32 << 20, idle: 256 << 20, pinned: 8 << 20} }

// lazy is a value that is made when it is first needed. A failure is not kept,
// since its cause may be memory that is free again later.
type lazy[T any] struct {
	mu    sync.Mutex
	made  bool
	value T
}

func (l *lazy[T]) get(create func() (T, error)) (_ T, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.made {
		l.value, err = create()
		l.made = err == nil
	}
	return l.value, err
}

// Peak returns the device's nominal flop/s, without tensor cores.
func (d *device) Peak(p compute.Precision) float64 { return d.peak[p] }

// newDevice reads a GPU's properties, and loads nothing on it.
func newDevice(api driver.Driver, ordinal int, r reserves) (*device, error) {
	d := &device{api: &meter{Driver: api}, ordinal: ordinal, modules: [2]map[reflect.Type]*module{{}, {}}}
	d.pool.api, d.pool.reserves = d.api, r
	d.valueUploads.size, d.pointUploads.size, d.pointUploads.overlaps = r.pinned, r.pinned, true
	for _, m := range kernel.Modules() {
		unloaded := &module{Module: m}
		for _, entry := range m.Entries {
			d.modules[m.Precision][entry] = unloaded
		}
	}
	var err error
	if d.version, err = api.Version(); err != nil {
		return nil, err
	}
	if d.version < kernel.MinDriver {
		return nil, fmt.Errorf("the driver is for CUDA %d.%d: update it to one for %d.%d or later",
			d.version/1000, d.version%1000/10, kernel.MinDriver/1000, kernel.MinDriver%1000/10)
	}
	if err := d.readProperties(); err != nil {
		return nil, err
	}
	if d.capability < kernel.MinCapability {
		return nil, fmt.Errorf("its compute capability is %.1f, and %.1f is needed", float64(d.capability)/10, kernel.MinCapability/10.0)
	}
	return d, nil
}

func (d *device) readProperties() (err error) {
	d.totalBytes, err = d.api.TotalMemory(d.ordinal)
	read := func(a driver.Attribute) (value int) {
		if err == nil {
			value, err = d.api.Attribute(d.ordinal, a)
		}
		return value
	}
	d.capability = 10*read(driver.CapabilityMajor) + read(driver.CapabilityMinor)
	lanes := 128 // of float32, in a multiprocessor
	if d.capability <= 80 {
		lanes = 64
	}
	d.peak[compute.Float32] = 2e3 * float64(read(driver.ClockKHz)) * float64(lanes*read(driver.Multiprocessors))
	d.peak[compute.Float64] = d.peak[compute.Float32] / float64(max(read(driver.Float64Slowdown), 1))
	const leastBandwidth = 50e9 // for a GPU that shares the host's memory, and gives no clock for it
	d.bandwidth = max(2e3*float64(read(driver.MemoryClockKHz))*float64(read(driver.MemoryBusBits))/8, leastBandwidth)
	return err
}

// enter makes the device's context current on this thread.
func (d *device) enter() error {
	context, err := d.context.get(func() (driver.Context, error) { return d.api.RetainContext(d.ordinal) })
	if err != nil {
		return err
	}
	return d.api.SetContext(context)
}

// module is PTX that the driver compiles when one of its entry points is first launched.
type module struct {
	kernel.Module
	functions lazy[[]driver.Function] // in the order of its entries
}

// function returns the entry point that a type of package kernel stands for.
func (d *device) function(p compute.Precision, entry reflect.Type) (driver.Function, error) {
	m := d.modules[p][entry]
	functions, err := m.functions.get(func() ([]driver.Function, error) {
		ptx, err := m.PTX()
		if err != nil {
			return nil, err
		}
		loaded, err := d.api.LoadModule(ptx)
		functions := make([]driver.Function, len(m.Entries))
		for i := 0; i < len(functions) && err == nil; i++ {
			functions[i], err = d.api.Function(loaded, kernel.Name(m.Entries[i], p))
		}
		return functions, err
	})
	if err != nil {
		return nil, err
	}
	return functions[slices.Index(m.Entries, entry)], nil
}
