package cuda

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"sync"

	"github.com/mercer-go/mercer/accel/cuda/internal/driver"
	"github.com/mercer-go/mercer/accel/cuda/internal/kernel"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// device is an open GPU. All its work goes through one stream, in order.
type device struct {
	api       driver.Driver
	context   driver.Context
	functions [2]map[reflect.Type]driver.Function // by precision, and by their types in package kernel
	peak      [2]float64
	arenas    chan pointer // that no call is using

	libraries            *driver.Libraries
	blas, solver, params uintptr
	// handles is held during a library call, whose launches share its handle's workspace.
	handles sync.Mutex
}

func precisions() []compute.Precision { return []compute.Precision{compute.Float64, compute.Float32} }

// Peak returns the device's nominal flop/s, without tensor cores.
func (d *device) Peak(p compute.Precision) float64 { return d.peak[p] }

func openDevice(api driver.Driver, ordinal int) (*device, error) {
	version, err := api.Version()
	if err != nil {
		return nil, err
	}
	if version < kernel.MinDriver {
		return nil, fmt.Errorf("the driver is for CUDA %d.%d: update it to one for %d.%d or later",
			version/1000, version%1000/10, kernel.MinDriver/1000, kernel.MinDriver%1000/10)
	}
	d := &device{api: api, arenas: make(chan pointer, spareArenas)}
	capability, err := d.rate(ordinal)
	if err != nil {
		return nil, err
	}
	if capability < kernel.MinCapability {
		return nil, fmt.Errorf("its compute capability is %.1f, and %.1f is needed", float64(capability)/10, kernel.MinCapability/10.0)
	}
	if d.libraries, err = openLibraries(version, capability); err != nil {
		return nil, err
	}
	if d.context, err = api.RetainContext(ordinal); err != nil {
		return nil, err
	}
	b := &backend{device: d, tuning: defaultTuning()}
	if err := b.run(context.Background(), d.start); err != nil {
		return nil, err
	}
	for _, p := range precisions() {
		if err := b.checkKnownAnswer(p); err != nil {
			return nil, fmt.Errorf("the start-up check in %v failed: %w", p, err)
		}
	}
	return d, nil
}

// rate sets the peak rates, and returns the compute capability: 75 for 7.5.
func (d *device) rate(ordinal int) (capability int, err error) {
	read := func(a driver.Attribute) (value int) {
		if err == nil {
			value, err = d.api.Attribute(ordinal, a)
		}
		return value
	}
	capability = 10*read(driver.CapabilityMajor) + read(driver.CapabilityMinor)
	lanes := 128 // of float32, in a multiprocessor
	if capability <= 80 {
		lanes = 64
	}
	d.peak[compute.Float32] = 2e3 * float64(read(driver.ClockKHz)) * float64(lanes*read(driver.Multiprocessors))
	d.peak[compute.Float64] = d.peak[compute.Float32] / float64(max(read(driver.Float64Slowdown), 1))
	return capability, err
}

// openLibraries loads the newest libraries that suit the driver and the GPU.
func openLibraries(version, capability int) (*driver.Libraries, error) {
	majors := []int{12}
	if version >= 13000 && capability >= 75 {
		majors = []int{13, 12}
	}
	var failure error
	for _, major := range majors {
		libraries, err := driver.OpenLibraries(major)
		if err == nil {
			return libraries, nil
		}
		failure = err
	}
	return nil, fmt.Errorf("install cuBLAS and cuSOLVER for CUDA %d, or add them to LD_LIBRARY_PATH: %w", majors[0], failure)
}

// start loads the kernels and creates the libraries' handles.
func (d *device) start(c *call) {
	for _, p := range precisions() {
		d.functions[p] = map[reflect.Type]driver.Function{}
		var module driver.Module
		c.do(func() (err error) {
			module, err = d.api.LoadModule(kernel.PTX(p))
			return err
		})
		for _, entry := range kernel.Entries(p) {
			c.do(func() (err error) {
				d.functions[p][entry], err = d.api.Function(module, kernel.Name(entry, p))
				return err
			})
		}
	}
	c.cublas("cublasCreate", func() int32 { return d.libraries.CreateBLAS(&d.blas) })
	c.cusolver("cusolverDnCreate", func() int32 { return d.libraries.CreateSolver(&d.solver) })
	c.cusolver("cusolverDnCreateParams", func() int32 { return d.libraries.CreateParams(&d.params) })
}

// checkKnownAnswer solves with the RBF matrix of the points 0 and 1, which takes
// a kernel of ours, cuSOLVER and cuBLAS. It is [1 ½; ½ 1], and takes (1, 2) to (2, 2½).
func (b *backend) checkKnownAnswer(p compute.Precision) error {
	ctx := context.Background()
	x, err := b.Load(ctx, compute.Source{
		Vectors: &points.Dense{Rows: 2, Cols: 1, Stride: 1, Data: []float64{0, 1}},
		Program: compute.Program{
			Terms:   []compute.Term{{Scale: 1, Factors: []int{0}}},
			Factors: []compute.Factor{{Reduction: compute.SquaredDistance, Profile: compute.Exponential, Gamma: math.Ln2}},
		},
	}, p)
	if err != nil {
		return err
	}
	defer x.Free()
	got := &points.Dense{Rows: 3, Cols: 2, Stride: 2, Data: []float64{0, 0, 0, 0, 2, 2.5}}
	m, err := b.Upload(got, p)
	if err != nil {
		return err
	}
	defer m.Free()
	k, side := m.Slice(0, 2, 0, 2), m.Slice(2, 3, 0, 2)
	err = errors.Join(x.Gram(ctx, k), k.Cholesky(ctx), side.Solve(ctx, k, compute.NoTrans), side.Solve(ctx, k, compute.Trans), m.Read(got))
	if solution := got.Row(2); err == nil && !(math.Hypot(solution[0]-1, solution[1]-2) < 1e-5) {
		return fmt.Errorf("got %v, want [1 2]", solution)
	}
	return err
}
