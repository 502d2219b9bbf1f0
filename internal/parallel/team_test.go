package parallel

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var plenty = math.Inf(1)

// meeting returns a task that ends only when this many run at once.
func meeting(t *testing.T, threads int) func(int) {
	var arrived atomic.Int64
	return func(int) {
		arrived.Add(1)
		for deadline := time.Now().Add(time.Minute); arrived.Load() < int64(threads); time.Sleep(patience) {
			if time.Now().After(deadline) {
				t.Errorf("%d of %d tasks ran at once", arrived.Load(), threads)
				return
			}
		}
	}
}

func TestNestedLoopsRunEachTaskOnce(t *testing.T) {
	for _, threads := range []int{1, 2, 7, 64} {
		team := NewTeam(threads)
		var runs [13][50]atomic.Int64
		team.Ranges(len(runs), 1, plenty, func(i, _ int) {
			team.Ranges(len(runs[i]), 3, plenty, func(lo, hi int) {
				for j := lo; j < hi; j++ {
					runs[i][j].Add(1)
				}
			})
		})
		for i := range len(runs) * len(runs[0]) {
			if n := runs[i/50][i%50].Load(); n != 1 {
				t.Fatalf("on %d threads, task %d ran %d times", threads, i, n)
			}
		}
		// A helper with nothing to do may still be on its way out.
		for deadline := time.Now().Add(time.Minute); team.spare.Load() != int64(threads-1); time.Sleep(patience) {
			if time.Now().After(deadline) {
				t.Fatalf("%d of %d helpers came back", team.spare.Load(), threads-1)
			}
		}
	}
}

func TestInnerLoopsHireWhatTheOuterLeaves(t *testing.T) {
	team, meet := NewTeam(6), meeting(t, 6)
	team.Ranges(2, 1, plenty, func(int, int) { team.Ranges(3, 1, plenty, func(i, _ int) { meet(i) }) })
}

func TestLoopsKeepToTheirThreads(t *testing.T) {
	for _, c := range []struct {
		name  string
		team  Team
		flops float64
		most  int
	}{
		{"the zero team", Team{}, plenty, 1},
		{"a team of three", NewTeam(3), plenty, 3},
		{"part of a team", NewTeam(8).AtMost(2), plenty, 2},
		{"little work", NewTeam(8), flopsPerThread, 1},
	} {
		var mu sync.Mutex
		running, most, meet := 0, 0, meeting(t, c.most)
		change := func(by int) {
			mu.Lock()
			defer mu.Unlock()
			running += by
			most = max(most, running)
		}
		c.team.Ranges(40, 1, c.flops, func(i, _ int) {
			change(1)
			meet(i)
			time.Sleep(patience)
			change(-1)
		})
		if most != c.most {
			t.Errorf("%s ran %d tasks at once, want %d", c.name, most, c.most)
		}
	}
}

func TestTryReturnsTheFirstTasksError(t *testing.T) {
	errs := []error{nil, errors.New("second"), errors.New("third")}
	var third Progress
	err := NewTeam(3).Try(t.Context(), len(errs), plenty, func(i int) error {
		if i == 2 {
			third.Reach(1)
		}
		third.Await(t.Context(), 1)
		return errs[i]
	})
	if !errors.Is(err, errs[1]) {
		t.Errorf("the error is %v", err)
	}
}

func TestCancellingStopsTasksAndWaits(t *testing.T) {
	for _, threads := range []int{1, 4} {
		ctx, cancel := context.WithCancel(t.Context())
		var never Progress
		var started atomic.Int64
		err := NewTeam(threads).Each(ctx, 100, plenty, func(i int) {
			if started.Add(1); i == 0 {
				cancel()
			}
			if never.Await(ctx, 1) {
				t.Error("a count was reached that nothing raised")
			}
		})
		if cancel(); !errors.Is(err, context.Canceled) || started.Load() > int64(threads) {
			t.Errorf("on %d threads, %d tasks started and the error is %v", threads, started.Load(), err)
		}
	}
}

// watched counts how often it is asked whether it has ended.
type watched struct {
	context.Context
	looks atomic.Int64
}

func (w *watched) Err() error {
	w.looks.Add(1)
	return w.Context.Err()
}

// A symmetric product on ten million points has this many tasks.
func TestACancelledLoopDoesNotCountThroughItsTasks(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for _, threads := range []int{1, 4} {
		ctx := &watched{Context: ended}
		err := NewTeam(threads).Each(ctx, 100_000_000, plenty, func(int) { t.Error("a task started") })
		if looks := ctx.looks.Load(); !errors.Is(err, context.Canceled) || looks > int64(threads)+1 {
			t.Errorf("on %d threads, it looked at the context %d times and returned %v", threads, looks, err)
		}
	}
}

// A task that reports late must not undo the report of one that it let start, or the next would wait for ever.
func TestProgressNeverFalls(t *testing.T) {
	ended, end := context.WithCancel(t.Context())
	end()
	var p Progress
	p.Reach(2)
	if p.Reach(1); !p.Await(ended, 2) {
		t.Error("the count fell")
	}
}

func TestRecordKeepsLoopsAndWaits(t *testing.T) {
	var order []int
	var p Progress
	team := NewTeam(8)
	trace := Record(func() {
		team.Ranges(3, 1, plenty, func(i, _ int) {
			p.Await(t.Context(), i)
			order = append(order, i)
			p.Reach(i + 1)
		})
		team.Ranges(2, 1, 0, func(int, int) {}) // too little to share, and so part of a serial stretch
	})
	if len(trace) != 2 || trace[0].Loop == nil || trace[1].Loop != nil || !slices.Equal(order, []int{0, 1, 2}) {
		t.Fatalf("the trace is %+v, and the order %v", trace, order)
	}
	l := trace[0].Loop
	if last := l.Tasks[len(l.Tasks)-1]; l.Helpers != 2 || len(l.Tasks) != 3 || last[0].Awaited != (Mark{&p, 2}) || last[1].Reached != (Mark{&p, 3}) {
		t.Errorf("the loop is %+v", l)
	}
}
