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
)

// deviceVariable is the environment variable that picks among several GPUs.
const deviceVariable = "MERCER_DEVICE"

// devices starts the driver, and returns a function that opens each GPU.
// A process tries either just once, and keeps what it opened.
var devices = sync.OnceValues(func() ([]func() (*device, error), error) {
	api, err := driver.Open()
	if err != nil {
		return nil, err
	}
	count, err := api.DeviceCount()
	if err != nil {
		return nil, err
	}
	open := make([]func() (*device, error), count)
	for ordinal := range open {
		open[ordinal] = sync.OnceValues(func() (*device, error) { return openDevice(api, ordinal) })
	}
	return open, nil
})

// Open returns the backend on the GPU that MERCER_DEVICE numbers, or on the first.
// threads bounds the cores that evaluate kernels written in Go; 0 means all.
func Open(threads int) (compute.Backend, error) {
	if !driver.Compiled { // so that the linker drops the rest, and the PTX with it
		_, err := driver.Open()
		return nil, err
	}
	ordinal := 0
	if text := os.Getenv(deviceVariable); text != "" {
		var err error
		if ordinal, err = strconv.Atoi(text); err != nil || ordinal < 0 {
			return nil, fmt.Errorf("%s is %q: use the number of a GPU, from 0", deviceVariable, text)
		}
	}
	open, err := devices()
	if err != nil {
		return nil, err
	}
	if ordinal >= len(open) {
		return nil, fmt.Errorf("there is no GPU %d: the driver shows %d, and %s numbers them from 0", ordinal, len(open), deviceVariable)
	}
	d, err := open[ordinal]()
	if err != nil {
		return nil, fmt.Errorf("GPU %d: %w", ordinal, err)
	}
	return &backend{device: d, threads: threads, tuning: defaultTuning()}, nil
}

// backend implements compute.Backend.
type backend struct {
	*device
	tuning
	threads int
}

func (*backend) Name() string { return "cuda" }

// StartSeconds is the upper end of what opening the driver, a context and cuSOLVER is
// reported to cost on an H200. It is no trait, since it must be known before they are opened.
const StartSeconds = 1.0

// Traits reports a device that has failed as full. No rate has been measured on a GPU.
func (b *backend) Traits() compute.Traits {
	const efficiency = 0.5 // the share of its peak that a whole job is assumed to get
	t := compute.Traits{Device: true, Threads: cmp.Or(b.threads, runtime.GOMAXPROCS(0)), Scratch: b.scratchBytes, Rates: compute.Rates{
		Flops:     [2]float64{efficiency * b.Peak(compute.Float64), efficiency * b.Peak(compute.Float32)},
		Bandwidth: 3e12, ProfileFlops: 150, SparseSlowdown: 8, RoundTrip: 500e-6,
	}}
	err := b.run(context.Background(), func(c *call) {
		c.do(func() (err error) {
			t.Free, err = b.api.FreeMemory()
			return err
		})
	})
	if err != nil {
		t.Free = 0
	}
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
	limited.threads = limits.Team.Size()
	return &limited
}

// tuning is the sizes at which work is cut up or changes method. They follow
// from the sizes of GPUs, and none has been timed on one. Tests shrink them, to
// reach every path with small inputs.
type tuning struct {
	panel        int // the entries of a temporary matrix
	strip        int // the kernel values in a launch, between two chances to cancel
	blocks       int // enough blocks to keep a device busy
	productWidth int // the features from which cuBLAS takes a kernel's inner products
	sparsity     int // points stay sparse if they store under one feature in this many
	denseEntries int // or if they would have more entries than this
	leaf         int // the order up to which a factor is inverted in one piece
	workingSet   int // the most variables in one
	waveEntries  int // of the kernel matrices of all working sets in flight
}

func defaultTuning() tuning {
	return tuning{
		panel: 1 << 24, strip: 1 << 28, blocks: 1024,
		productWidth: 64, sparsity: 64, denseEntries: 1 << 26,
		leaf: 256, workingSet: 1024, waveEntries: 1 << 25,
	}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
func roundUp(a, b int) int { return ceilDiv(a, b) * b }
