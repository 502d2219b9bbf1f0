package cuda

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

func TestAKernelsPanicLeavesTheDeviceUsable(t *testing.T) {
	const n = 40
	w, bug := new(Card), errors.New("a bug")
	b := w.small(t)
	var left atomic.Int64 // calls before the panic
	binding, err := lower.New(t.Context(), kernels.Func("one", func(_, _ []float64) float64 {
		if left.Add(-1) == 0 {
			panic(bug)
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
	defer x.Free()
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
