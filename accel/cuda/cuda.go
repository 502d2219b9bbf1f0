// Package cuda is the backend for NVIDIA GPUs. Use it through package accel.
//
// Kernel matrices and SMO run in Mercer's own kernels, which are embedded as PTX.
// Products and factorisations run in cuBLAS and cuSOLVER, and so matrices on the
// device are column-major.
package cuda

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync"

	"github.com/mercer-go/mercer/accel/cuda/internal/driver"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/node"
)

// deviceVariable is the environment variable that picks among several GPUs.
const deviceVariable = "MERCER_DEVICE"

// devices starts the driver, and returns a function that describes each GPU.
// A process tries either just once, and keeps what it got.
var devices = sync.OnceValues(func() ([]func() (*device, error), error) {
	api, err := driver.Open()
	if err != nil {
		return nil, err
	}
	count, err := api.DeviceCount()
	if err != nil {
		return nil, err
	}
	all := make([]func() (*device, error), count)
	for ordinal := range all {
		all[ordinal] = sync.OnceValues(func() (*device, error) { return newDevice(api, ordinal, defaultReserves()) })
	}
	return all, nil
})

// chosen returns a backend on the GPU that MERCER_DEVICE numbers. By default ranks on one machine take its GPUs in turn.
func chosen(threads int) (*backend, error) {
	ordinal := -1
	if text := os.Getenv(deviceVariable); text != "" {
		var err error
		if ordinal, err = strconv.Atoi(text); err != nil || ordinal < 0 {
			return nil, fmt.Errorf("%s is %q: use the number of a GPU, from 0", deviceVariable, text)
		}
	}
	all, err := devices()
	if err != nil {
		return nil, err
	}
	if ordinal < 0 {
		ordinal = node.Own().GPU(len(all))
	}
	if ordinal >= len(all) {
		return nil, fmt.Errorf("there is no GPU %d: the driver shows %d, and %s numbers them from 0", ordinal, len(all), deviceVariable)
	}
	d, err := all[ordinal]()
	if err != nil {
		return nil, fmt.Errorf("GPU %d: %w", ordinal, err)
	}
	return &backend{device: d, threads: threads, tuning: defaultTuning()}, nil
}

// Preview returns the traits that [Open] would give on an empty GPU, from the driver's
// properties alone. It refuses a GPU that has been caught giving a wrong answer.
func Preview(threads int) (compute.Traits, error) {
	if !driver.Compiled {
		_, err := driver.Open()
		return compute.Traits{}, err
	}
	b, err := chosen(threads)
	if err != nil {
		return compute.Traits{}, err
	}
	return b.preview()
}

// Open returns the backend, which is a [compute.Device]. threads bounds the cores that
// evaluate kernels written in Go; 0 means all. Modules and libraries load when they are needed.
func Open(threads int) (compute.Backend, error) {
	if !driver.Compiled { // so that the linker drops the rest, and the PTX with it
		_, err := driver.Open()
		return nil, err
	}
	b, err := chosen(threads)
	if err == nil {
		err = b.Traits().Failure
	}
	if err != nil {
		return nil, err
	}
	return b, nil
}

// StartSeconds is what a first job pays before it computes. On an H200, the driver, a context
// and cuSOLVER were seen to take up to a second. The rest is ptxas's time, on one Zen 3 core,
// for the modules of a mixed-precision solve: the driver spends that whenever its cache is cold.
const StartSeconds = 1 + 2.5

// backend implements compute.Device.
type backend struct {
	*device
	tuning
	threads  int
	verified *verified // nil unless first results are to be verified
}

var _ compute.Device = (*backend)(nil)

func (*backend) Name() string { return "cuda" }

func (b *backend) preview() (compute.Traits, error) { return b.nominal(), b.trusted() }

// nominal returns the traits of the empty device. No rate has been measured on a GPU.
func (b *backend) nominal() compute.Traits {
	const efficiency = 0.5 // the share of its peak that a whole job is assumed to get
	return compute.Traits{
		Device: true, Free: b.totalBytes, Threads: cmp.Or(b.threads, runtime.GOMAXPROCS(0)), Scratch: b.scratchBytes, SparseWidth: b.sparseWidth,
		Rates: compute.Rates{
			Flops:     [2]float64{efficiency * b.Peak(compute.Float64), efficiency * b.Peak(compute.Float32)},
			Bandwidth: efficiency * b.bandwidth, ProfileFlops: 150, RoundTrip: b.roundTrip,
		},
	}
}

func (b *backend) Traits() compute.Traits {
	t := b.nominal()
	t.Failure = b.run(context.Background(), func(c *call) {
		c.do(func() (err error) {
			t.Free, err = b.api.FreeMemory()
			return err
		})
	})
	t.Free += int64(b.pool.spare())
	return t
}

// scratchBytes is the largest temporary matrix of the work.
func (b *backend) scratchBytes(w compute.Work, n int, p compute.Precision) float64 {
	if w == compute.DualWork {
		return float64(b.waveEntries) * float64(p.Size())
	}
	return 8 * min(float64(b.panel), float64(n)*float64(n))
}

// Within has no use for a limit on host arrays: a device's are in its own memory.
func (b *backend) Within(limits compute.Limits) compute.Backend {
	limited := *b
	limited.threads, limited.verified = limits.Team.Size(), nil
	if limits.Verify {
		limited.verified = new(verified)
	}
	return &limited
}

// tuning is the sizes at which work is cut up or changes method. They follow
// from the sizes of GPUs, and none has been timed on one. Tests shrink them, to
// reach every path with small inputs.
type tuning struct {
	panel        int // the entries of a temporary matrix
	strip        int // the kernel values that may be queued between two chances to cancel
	fusedVectors int // the most that a product takes one by one, without storing panels
	blocks       int // enough blocks to keep a device busy
	productWidth int // the features from which cuBLAS takes a kernel's inner products
	sparsity     int // points stay sparse if they store under one feature in this many
	denseEntries int // or if they would have more entries than this
	leaf         int // the order up to which a factor is inverted in one piece
	workingSet   int // the most variables in one
	waveEntries  int // of the kernel matrices of all working sets in flight

	roundTrip float64 // the seconds to expect of one
}

func defaultTuning() tuning {
	return tuning{
		panel: 1 << 24, strip: 1 << 28, fusedVectors: 2, blocks: 1024,
		productWidth: 64, sparsity: 64, denseEntries: 1 << 26,
		leaf: 256, workingSet: 1024, waveEntries: 1 << 25, roundTrip: 500e-6,
	}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
func roundUp(a, b int) int { return ceilDiv(a, b) * b }
