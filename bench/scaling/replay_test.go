package main

import (
	"slices"
	"testing"
	"time"

	"github.com/mercer-go/mercer/internal/parallel"
)

func serial(seconds time.Duration) parallel.Trace {
	return parallel.Trace{{Work: seconds * time.Second}}
}

func loopOf(helpers, n int, task parallel.Trace) parallel.Trace {
	return parallel.Trace{{Loop: &parallel.Loop{Helpers: helpers, Tasks: slices.Repeat([]parallel.Trace{task}, n)}}}
}

func TestReplayGivesTheSchedulesWorkedByHand(t *testing.T) {
	var p parallel.Progress
	chain := &parallel.Loop{Helpers: 3}
	for i := range 4 { // a second alone, and then a second in turn
		chain.Tasks = append(chain.Tasks, parallel.Trace{
			{Work: time.Second, Awaited: parallel.Mark{Progress: &p, Count: i}},
			{Work: time.Second, Reached: parallel.Mark{Progress: &p, Count: i + 1}},
		})
	}
	for _, c := range []struct {
		name                 string
		trace                parallel.Trace
		threads, work, taken int
	}{
		{"one thread", loopOf(7, 8, serial(1)), 1, 8, 8},
		{"Amdahl's law", slices.Concat(serial(2), loopOf(7, 8, serial(1)), serial(1)), 4, 11, 5},
		{"a task left over", loopOf(8, 9, serial(1)), 4, 9, 3},
		{"a loop that hires one helper", loopOf(1, 8, serial(1)), 64, 8, 4},
		{"nested loops", loopOf(1, 2, loopOf(3, 4, serial(1))), 8, 8, 1},
		{"tasks that wait", parallel.Trace{{Loop: chain}}, 4, 8, 5},
	} {
		if got := work(c.trace); got != time.Duration(c.work)*time.Second {
			t.Errorf("%s: the work is %v, want %d s", c.name, got, c.work)
		}
		if overhead := replay(c.trace, c.threads) - time.Duration(c.taken)*time.Second; overhead < 0 || overhead > time.Millisecond {
			t.Errorf("%s: the time is %v more than %d s", c.name, overhead, c.taken)
		}
	}
}
