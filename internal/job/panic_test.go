package job

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// faultyBlocks panics at one query.
type faultyBlocks struct {
	blocks
	left *atomic.Int64
}

var errBug = errors.New("a bug")

func (b faultyBlocks) Query(ctx context.Context, z compute.Source) (compute.Operator, error) {
	if b.left.Add(-1) == 0 {
		panic(errBug)
	}
	return b.blocks.Query(ctx, z)
}

func TestAStreamPassesOnAPanicAndFreesItsBlocks(t *testing.T) {
	z := points.NewDense(9, 1)
	in, err := Request{}.Bind(t.Context(), kernels.RBF{Gamma: 1}, z)
	if err != nil {
		t.Fatal(err)
	}
	for name, faulty := range map[string]struct{ query, row int }{"sending ahead": {3, -1}, "a visit": {0, 2}} {
		x := faultyBlocks{blocks{sent: make(chan int, 9), live: new(atomic.Int64)}, new(atomic.Int64)}
		x.left.Store(int64(faulty.query))
		func() {
			defer func() {
				if err, _ := recover().(error); !errors.Is(err, errBug) || x.live.Load() != 0 {
					t.Errorf("%s: recovered %v, and %d blocks remain", name, err, x.live.Load())
				}
			}()
			_ = (&Resident{Backend: madeUp{}, Binding: in.Binding, Points: x}).EachBlock(t.Context(), z, 2, func(_ compute.Operator, i0, _ int) error {
				if i0 == faulty.row {
					panic(errBug)
				}
				return nil
			})
		}()
	}
}
