package cuda

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mercer-go/mercer/accel/cuda/internal/driver"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

func rbfOnNormals(n, d int) compute.Source {
	x, rng := points.NewDense(n, d), rand.New(rand.NewPCG(1, 2))
	for i := range x.Data {
		x.Data[i] = rng.NormFloat64()
	}
	return compute.Source{Vectors: x, Program: compute.Program{
		Terms:   []compute.Term{{Scale: 1, Factors: []int{0}}},
		Factors: []compute.Factor{{Reduction: compute.SquaredDistance, Profile: compute.Exponential, Gamma: 1 / float64(d)}},
	}}
}

func alternatingLabels(n int) []compute.Problem {
	return []compute.Problem{{
		Rows: points.Range(0, n), Sign: slices.Repeat([]int8{1, -1}, n/2), Tolerance: 1e-3, MaxIterations: 1000 * n,
		Linear: slices.Repeat([]float64{-1}, n), Upper: slices.Repeat([]float64{1}, n),
	}}
}

// fit uses every kind of handle as a solver would, and returns its results.
func fit(ctx context.Context, b *backend) (results []any, err error) {
	const n = 10
	src := rbfOnNormals(n, 3)
	x, err := b.Load(ctx, src, compute.Float64)
	if err != nil {
		return nil, err
	}
	defer x.Free()
	k, err := b.NewMatrix(n, n, compute.Float64)
	if err != nil {
		return nil, err
	}
	defer k.Free()
	wider := &points.Sparse{Cols: 9, Start: []int{0, 1}, Index: []int32{8}, Value: []float64{1}}
	z, err := x.Query(ctx, compute.Source{Vectors: wider})
	if err != nil {
		return nil, err
	}
	defer z.Free()
	batch, err := x.NewBatch(0)
	if err != nil {
		return nil, err
	}
	defer batch.Free()
	mean := points.NewDense(1, 1)
	err = errors.Join(x.Gram(ctx, k), k.Cholesky(ctx), k.Invert(ctx), z.Apply(ctx, mean, points.RowVector(slices.Repeat([]float64{1}, n))))
	if err != nil {
		return nil, err
	}
	gradient, err := x.Gradient(ctx, k)
	if err != nil {
		return nil, err
	}
	solutions, err := compute.Solve(ctx, batch, alternatingLabels(n), nil)
	return []any{mean, gradient, solutions}, err
}

// countdown returns a hook that runs event at its n-th call, from 0.
func countdown(n int, event func() error) func(string) error {
	return func(string) error {
		if n--; n == -1 {
			return event()
		}
		return nil
	}
}

func TestFailureOrCancellationAtEachCall(t *testing.T) {
	w := new(Card)
	b := w.small(t)
	if _, err := fit(t.Context(), b); err != nil { // which makes what the device keeps
		t.Fatal(err)
	}
	calls, kept := 0, w.Allocated()
	w.Hook = func(string) error { calls++; return nil }
	want, err := fit(t.Context(), b)
	if err != nil || calls == 0 {
		t.Fatalf("%d calls, error %v", calls, err)
	}
	broken := errors.New("broken")
	for n := range calls {
		w.Hook = countdown(n, func() error { return broken })
		if _, err := fit(t.Context(), b); !errors.Is(err, broken) || !compute.DeviceFailed(err) || w.Allocated() != kept {
			t.Fatalf("call %d failed: got error %v, and %d bytes remain", n, err, w.Allocated()-kept)
		}
		ctx, cancel := context.WithCancel(t.Context())
		w.Hook = countdown(n, func() error { cancel(); return nil })
		got, err := fit(ctx, b)
		cancel()
		if finished := err == nil && reflect.DeepEqual(got, want); !finished && !errors.Is(err, context.Canceled) || compute.DeviceFailed(err) || w.Allocated() != kept {
			t.Fatalf("cancelled at call %d: got error %v, and %d bytes remain", n, err, w.Allocated()-kept)
		}
	}
	if got, err := fit(t.Context(), b); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("the next fit gave %v, error %v, want %v", got, err, want)
	}
}

func TestFailedSolveLeavesNoFalseRows(t *testing.T) {
	w := new(Card)
	b := w.small(t)
	const n = 10
	x, err := b.Load(t.Context(), rbfOnNormals(n, 3), compute.Float64)
	if err != nil {
		t.Fatal(err)
	}
	defer x.Free()
	var want []compute.Solution
	for call, failed := -1, true; failed; call++ {
		batch, err := x.NewBatch(1 << 20)
		if err != nil {
			t.Fatal(err)
		}
		w.Hook = countdown(call, func() error { return errors.New("broken") })
		first, err := compute.Solve(t.Context(), batch, alternatingLabels(n), nil)
		if failed = err != nil || call < 0; call < 0 {
			want = first
		}
		w.Hook = nil
		if got, err := compute.Solve(t.Context(), batch, alternatingLabels(n), nil); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("after call %d failed: got %v, error %v, want %v", call, got, err, want)
		}
		batch.Free()
	}
}

func TestConcurrentFits(t *testing.T) {
	b := gpu(t)
	want, err := fit(t.Context(), b)
	if err != nil {
		t.Fatal(err)
	}
	var fits sync.WaitGroup
	for range 8 {
		fits.Go(func() {
			if got, err := fit(t.Context(), b); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("got %v, error %v, want %v", got, err, want)
			}
		})
	}
	fits.Wait()
}

func TestTooLittleMemory(t *testing.T) {
	const side = 1 << 19
	if _, err := gpu(t).NewMatrix(side, side, compute.Float64); !errors.Is(err, compute.ErrMemory) || !strings.Contains(err.Error(), "free, and 2 TiB more is needed") {
		t.Errorf("a matrix of 2 TiB: got %v, want ErrMemory with the sizes", err)
	}
	w := new(Card)
	b := w.small(t)
	const n = 400
	x, err := b.Load(t.Context(), rbfOnNormals(n, 2), compute.Float64)
	if err != nil {
		t.Fatal(err)
	}
	defer x.Free()
	w.Largest = 8 * n * n / 3
	cache, err := newRowCache(x.(*pointSet), 1<<30)
	if err != nil || len(cache.slots) != n/4 {
		t.Errorf("the cache has %d rows, error %v, want %d", len(cache.slots), err, n/4)
	}
	cache.memory.free()
	w.Largest = 1
	if _, err := x.NewBatch(1 << 30); !errors.Is(err, compute.ErrMemory) {
		t.Errorf("got %v, want ErrMemory", err)
	}
}

func TestDroppedHandlesAreFreed(t *testing.T) {
	w := new(Card)
	b := w.small(t)
	m, err := b.NewMatrix(4, 4, compute.Float64)
	if err != nil {
		t.Fatal(err)
	}
	part := m.Slice(0, 2, 0, 2)
	runtime.GC()
	if err := part.Read(points.NewDense(2, 2)); err != nil || w.InUse() == 0 {
		t.Fatalf("a view did not keep its matrix: error %v, %d bytes", err, w.InUse())
	}
	for w.InUse() > 0 { // a leak ends in the test's timeout
		runtime.GC()
		time.Sleep(time.Millisecond)
	}
}

func TestUnfitDevicesAreRefused(t *testing.T) {
	for want, card := range map[string]*Card{
		"the driver is for CUDA 11.8: update it to one for 12.0": {DriverVersion: 11080},
		"its compute capability is 6.":                           {Attributes: map[driver.Attribute]int{driver.CapabilityMajor: 6}},
		"the start-up check in f64 failed":                       {Skips: "Fill_f64"},
	} {
		b, err := card.open(t, defaultTuning(), exactReserves())
		if err == nil {
			err = b.Prepare(compute.MatrixWork, compute.Float64)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheOldestDriverThatRunsThePTXIsAccepted(t *testing.T) {
	b, err := (&Card{DriverVersion: 12000}).open(t, defaultTuning(), exactReserves())
	if err == nil {
		err = b.Prepare(compute.KernelWork, compute.Float64)
	}
	if err != nil {
		t.Error(err)
	}
}

// The libraries in use here stand in for those of a version that only a virtual environment has.
func TestLibrariesLoadFromPipsFolders(t *testing.T) {
	if err := gpu(t).Prepare(compute.MatrixWork, compute.Float64); err != nil {
		t.Fatal(err)
	}
	mapped, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		t.Fatal(err)
	}
	root := t.TempDir()
	t.Setenv("VIRTUAL_ENV", root)
	for name, version := range map[string]string{"cublas": "99", "cusolver": "98"} {
		folder := filepath.Join(root, "lib/python3.12/site-packages/nvidia", name, "lib")
		library := cmp.Or(regexp.MustCompile(`/.*/lib`+name+`\.so.*`).FindString(string(mapped)), regexp.MustCompile(`/.*/libcuda\.so.*`).FindString(string(mapped))) // the emulator is one file
		if err := errors.Join(os.MkdirAll(folder, 0o700), os.Symlink(library, filepath.Join(folder, "lib"+name+".so."+version))); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := driver.OpenLibraries(99); err != nil {
		t.Error(err)
	}
}

func TestDeviceVariable(t *testing.T) {
	gpu(t)
	for value, want := range map[string]string{"first": `MERCER_DEVICE is "first"`, "-1": `MERCER_DEVICE is "-1"`, "999": "there is no GPU 999"} {
		t.Setenv(deviceVariable, value)
		if _, err := Open(0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// The driver reads its environment once, so this takes a process of its own,
// which with the cuda tag must also get past gorgonia.org/cu's init.
func TestNoVisibleDevice(t *testing.T) {
	gpu(t)
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^TestDeviceVariable$")
	child.Env = append(os.Environ(), "CUDA_VISIBLE_DEVICES=", "MERCER_REQUIRE=")
	if output, err := child.CombinedOutput(); err != nil || !strings.Contains(string(output), "no usable GPU: cuInit") {
		t.Errorf("got error %v and\n%s", err, output)
	}
}
