package job

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// blocks stands for points on a device, where each block of queries takes 100 bytes.
type blocks struct {
	compute.Points
	sent chan int // the first row of each
	live *atomic.Int64
}

func (b blocks) DeviceBytes() int64 { return 100 }
func (b blocks) Free()              { b.live.Add(-1) }

func (b blocks) Query(_ context.Context, z compute.Source) (compute.Operator, error) {
	b.live.Add(1)
	b.sent <- int(z.Vectors.(*points.Dense).Row(0)[0])
	return b, nil
}

func TestAStreamKeepsWhatFitsAndSendsTheRestAhead(t *testing.T) {
	z := &points.Dense{Rows: 9, Cols: 1, Stride: 1, Data: []float64{0, 1, 2, 3, 4, 5, 6, 7, 8}}
	in, err := Request{}.Bind(t.Context(), kernels.RBF{Gamma: 1}, z)
	if err != nil {
		t.Fatal(err)
	}
	x := blocks{sent: make(chan int, 9), live: new(atomic.Int64)}
	s := (&Resident{Backend: madeUp{}, Binding: in.Binding, Points: x}).NewStream(z, 2, 250)
	for pass, want := range [][]int{{0, 2, 4, 6, 8}, {4, 6, 8}} {
		var sent, visited []int
		err := s.Each(t.Context(), func(_ compute.Operator, i0, i1 int) error {
			// A block that is not sent during the visit before it ends in the test's timeout.
			for slices.Contains(want, i1) && !slices.Contains(sent, i1) {
				sent = append(sent, <-x.sent)
			}
			visited = append(visited, i0)
			return nil
		})
		if err != nil || !slices.Equal(sent, want) || len(x.sent) > 0 || !slices.Equal(visited, []int{0, 2, 4, 6, 8}) || x.live.Load() != 2 {
			t.Errorf("pass %d sent %v, visited %v and kept %d, with error %v", pass, sent, visited, x.live.Load(), err)
		}
	}
	stop := errors.New("stop")
	err = s.Each(t.Context(), func(_ compute.Operator, i0, _ int) error { return map[int]error{4: stop}[i0] })
	if s.Free(); !errors.Is(err, stop) || x.live.Load() != 0 {
		t.Errorf("error %v, and %d blocks remain", err, x.live.Load())
	}
}
