package cuda

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/mercer-go/mercer/accel/cuda/internal/driver"
	"github.com/mercer-go/mercer/internal/compute"
)

// gpu returns the backend. Without one it skips, unless MERCER_REQUIRE lists cuda.
func gpu(t testing.TB) *backend {
	t.Helper()
	b, err := Open(0)
	if err != nil && strings.Contains(os.Getenv("MERCER_REQUIRE"), "cuda") {
		t.Fatal(err)
	}
	if err != nil {
		t.Skip(err)
	}
	return b.(*backend)
}

// must fails the test on an error.
func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// Card is this machine's GPU posing as another one, which may misbehave. A zero field changes nothing.
type Card struct {
	driver.Driver
	DriverVersion int
	Attributes    map[driver.Attribute]int
	Total         int64 // its memory
	Largest       int   // the largest allocation that succeeds
	// Hook is told the name of most calls before they are made, and may fail them.
	Hook func(call string) error
	// Skips names an entry point whose launches do nothing.
	Skips string

	// What it has seen.
	Contexts    int
	Modules     []string // by their first entry points
	SideUploads int64    // the bytes that came by a stream other than the default

	grids map[string]driver.Grid // of the last launch of each entry point, unless it is nil

	backend *backend
	mu      sync.Mutex
	live    map[pointer]int
	names   sync.Map // by function
}

// A100 and GeForce are the attributes of two cards whose float32 rates are alike.
var A100, GeForce = attributes(1410, 108, 0, 2, 1215, 5120), attributes(1780, 28, 6, 64, 7500, 192)

func attributes(mhz, multiprocessors, minor, float64Slowdown, memoryMHz, busBits int) map[driver.Attribute]int {
	return map[driver.Attribute]int{
		driver.ClockKHz: 1000 * mhz, driver.Multiprocessors: multiprocessors, driver.CapabilityMajor: 8, driver.CapabilityMinor: minor,
		driver.Float64Slowdown: float64Slowdown, driver.MemoryClockKHz: 1000 * memoryMHz, driver.MemoryBusBits: busBits,
	}
}

// open makes a device of the card, on which nothing is loaded yet.
func (c *Card) open(t testing.TB, tuning tuning, r reserves) (*backend, error) {
	own := gpu(t)
	c.Driver, c.live = own.api.Driver, map[pointer]int{}
	d, err := newDevice(c, own.ordinal, r)
	if err != nil {
		return nil, err
	}
	c.backend = &backend{device: d, tuning: tuning}
	t.Cleanup(c.emptyPool)
	return c.backend, nil
}

// exactReserves gives every allocation an end of its own, for the emulator and compute-sanitizer to guard,
// and has uploads change buffers often.
func exactReserves() reserves { return reserves{pinned: 4096} }

// small returns a backend that cuts the smallest inputs into pieces.
func (c *Card) small(t testing.TB) *backend {
	b, err := c.open(t, smallTuning(), exactReserves())
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// Insert returns the functions of a dispatch.Entry for the card. If it is eager it claims to take no time.
func (c *Card) Insert(t testing.TB, eager bool) (open func(int) (compute.Backend, error), preview func(int) (compute.Traits, error)) {
	b, err := c.open(t, defaultTuning(), defaultReserves())
	if err != nil {
		t.Fatal(err)
	}
	if eager {
		b.roundTrip, b.peak, b.bandwidth = 0, [2]float64{1e18, 1e18}, 1e18
	}
	on := func(threads int) *backend { return &backend{device: b.device, tuning: b.tuning, threads: threads} }
	open = func(threads int) (compute.Backend, error) {
		if err := b.Traits().Failure; err != nil {
			return nil, err
		}
		return on(threads), nil
	}
	return open, func(threads int) (compute.Traits, error) { return on(threads).preview() }
}

// InUse returns the bytes that handles and calls hold.
func (c *Card) InUse() (bytes int) {
	p := &c.backend.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.segments {
		bytes += s.bytes
		for _, e := range s.free {
			bytes -= e.bytes
		}
	}
	return bytes
}

// Allocated returns the bytes that the driver has given out.
func (c *Card) Allocated() (bytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, size := range c.live {
		bytes += int64(size)
	}
	return bytes
}

// Fill has another program take the memory that is left, without showing in what is free.
func (c *Card) Fill() {
	c.Largest = 1
	c.emptyPool()
}

func (c *Card) emptyPool() {
	_ = c.backend.run(context.Background(), func(call *call) { call.do(c.backend.pool.empty) })
}

// SkipLaunches sets Skips, and spoils the free memory, where an earlier test may have left the right answer.
func (c *Card) SkipLaunches(entry string) {
	c.Skips = entry
	_ = c.backend.run(context.Background(), func(call *call) {
		for _, s := range c.backend.pool.segments {
			for _, e := range s.free {
				write(call, e.at, bytes.Repeat([]byte{0xff}, e.bytes))
			}
		}
	})
}

// SkipFactorisations has cuSOLVER, which must be loaded, factor only the first entry of a matrix.
func (c *Card) SkipFactorisations() {
	l := c.backend.libraries.value
	potrf := l.Potrf
	l.Potrf = func(handle, params uintptr, uplo int32, _ int64, data int32, a pointer, ld int64, compute int32, device pointer, deviceBytes uint64, host unsafe.Pointer, hostBytes uint64, info pointer) int32 {
		return potrf(handle, params, uplo, 1, data, a, ld, compute, device, deviceBytes, host, hostBytes, info)
	}
}

func (c *Card) Traffic() compute.Traffic { return c.backend.Traffic() }
func (c *Card) HasLibraries() bool       { return c.backend.libraries.made }

func (c *Card) unlessHooked(name string, call func() error) error {
	if c.Hook != nil {
		if err := c.Hook(name); err != nil {
			return err
		}
	}
	return call()
}

func (c *Card) Version() (int, error) {
	version, err := c.Driver.Version()
	return cmp.Or(c.DriverVersion, version), err
}

func (c *Card) Attribute(device int, a driver.Attribute) (int, error) {
	if value, ok := c.Attributes[a]; ok {
		return value, nil
	}
	return c.Driver.Attribute(device, a)
}

func (c *Card) TotalMemory(device int) (int64, error) {
	total, err := c.Driver.TotalMemory(device)
	return cmp.Or(c.Total, total), err
}

func (c *Card) FreeMemory() (free int64, err error) {
	err = c.unlessHooked("FreeMemory", func() (err error) {
		if free, err = c.Driver.FreeMemory(); c.Total > 0 {
			free = c.Total - c.Allocated()
		}
		return err
	})
	return free, err
}

func (c *Card) RetainContext(device int) (driver.Context, error) {
	c.Contexts++
	return c.Driver.RetainContext(device)
}

func (c *Card) LoadModule(ptx string) (driver.Module, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.Modules = append(c.Modules, regexp.MustCompile(`\.entry (\w+)`).FindStringSubmatch(ptx)[1])
	return c.Driver.LoadModule(ptx)
}

func (c *Card) Function(m driver.Module, name string) (driver.Function, error) {
	f, err := c.Driver.Function(m, name)
	c.names.Store(f, name)
	return f, err
}

func (c *Card) Alloc(bytes int) (p pointer, err error) {
	if c.Largest > 0 && bytes > c.Largest || c.Total > 0 && int64(bytes) > c.Total-c.Allocated() {
		return 0, &driver.Error{Call: "cuMemAlloc", OutOfMemory: true}
	}
	err = c.unlessHooked("Alloc", func() (err error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if p, err = c.Driver.Alloc(bytes); err == nil {
			c.live[p] = bytes
		}
		return err
	})
	return p, err
}

func (c *Card) Free(p pointer) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.live, p)
	return c.Driver.Free(p)
}

func (c *Card) Launch(f driver.Function, g driver.Grid, args []unsafe.Pointer) error {
	name, _ := c.names.Load(f)
	if name == c.Skips {
		return nil
	}
	if c.grids != nil {
		c.grids[name.(string)] = g
	}
	return c.unlessHooked(name.(string), func() error { return c.Driver.Launch(f, g, args) })
}

func (c *Card) ToDevice(dst pointer, src []byte, s driver.Stream) error {
	if s != nil {
		c.SideUploads += int64(len(src))
	}
	return c.unlessHooked("ToDevice", func() error { return c.Driver.ToDevice(dst, src, s) })
}

func (c *Card) ToHost(dst []byte, src pointer) error {
	return c.unlessHooked("ToHost", func() error { return c.Driver.ToHost(dst, src) })
}
