package solvers_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

func TestAPanicInOneTrialStopsTheOthers(t *testing.T) {
	const n, folds = 40, 40
	var calls atomic.Int64
	running, panicking := make(chan struct{}), make(chan struct{})
	meet := sync.OnceFunc(func() {
		close(running)
		<-panicking
		time.Sleep(50 * time.Millisecond) // for the panic to unwind
	})
	signal := sync.OnceFunc(func() { close(panicking) })
	sound := kernels.Func("sound", func(a, b int) float64 {
		meet()
		calls.Add(1)
		return 1 / float64(1+(a-b)*(a-b))
	})
	broken := kernels.Func("broken", func(_, _ int) float64 {
		<-running
		signal()
		panic("broken")
	})
	defer func() {
		// Each fold's fit takes at least half of an n×n matrix.
		if p, ok := recover().(*accel.PanicError); !ok || p.Value != "broken" || calls.Load() > folds*n*n/4 {
			t.Errorf("recovered %v after %d calls of the other kernel", p, calls.Load())
		}
	}()
	_, err := solvers.Search[float64]{
		Solver:  solvers.GP{Noise: 1, Options: solvers.Options{Threads: 2, Memory: 1 << 30}},
		Kernels: []kernels.Kernel{sound, broken},
		Folds:   must(solvers.RandomFolds(n, folds, 1))(t),
	}.Run(t.Context(), dataset.Items(points.Range(0, n)), make([]float64, n))
	t.Errorf("the search returned %v", err)
}
