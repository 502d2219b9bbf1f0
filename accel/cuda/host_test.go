package cuda

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// loadOnes returns n points whose kernel is a Go function that is always 1. It counts left down, and runs event at 0.
func loadOnes(t *testing.T, b *backend, n int, left *atomic.Int64, event func()) compute.Points {
	binding, err := lower.New(t.Context(), kernels.Func("one", func(_, _ []float64) float64 {
		if left.Add(-1) == 0 {
			event()
		}
		return 1
	}), points.NewDense(n, 1))
	if err != nil {
		t.Fatal(err)
	}
	x, err := b.Load(t.Context(), binding.Source(), compute.Float64)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(x.Free)
	return x
}

// The host's values, by which the device's are checked, are cut short too.
func TestCancellingAKernelDoesNotCountAgainstTheDevice(t *testing.T) {
	const n = 10
	b := new(Card).small(t)
	var left atomic.Int64
	var cancel context.CancelFunc
	x := loadOnes(t, b, n, &left, func() { cancel() })
	for call := int64(n * n / 2); left.Load() <= 0; call += 3 {
		var ctx context.Context
		ctx, cancel = context.WithCancel(t.Context())
		left.Store(call)
		b.verified = new(verified)
		err := x.Apply(ctx, points.NewDense(1, n), points.RowVector(slices.Repeat([]float64{1}, n)))
		if cancel(); compute.DeviceFailed(err) || b.trusted() != nil {
			t.Fatalf("cancelled at call %d, the error is %v", call, err)
		}
	}
}

func TestAKernelsPanicLeavesTheDeviceUsable(t *testing.T) {
	const n = 40
	w, bug := new(Card), errors.New("a bug")
	b := w.small(t)
	var left atomic.Int64 // calls before the panic
	x := loadOnes(t, b, n, &left, func() { panic(bug) })
	multiply := func() {
		sums := points.NewDense(1, n)
		if err := x.Apply(t.Context(), sums, points.RowVector(slices.Repeat([]float64{1}, n))); err != nil || sums.Data[n-1] != n {
			t.Errorf("the sums are %v, with the error %v", sums.Data, err)
		}
	}
	multiply()
	kept := w.Allocated()
	for _, call := range []int64{1, n * n / 2} {
		left.Store(call)
		func() {
			defer func() {
				if err, _ := recover().(error); !errors.Is(err, bug) || w.Allocated() != kept {
					t.Errorf("recovered %v, and %d bytes remain", err, w.Allocated()-kept)
				}
			}()
			multiply()
		}()
		multiply()
	}
}
