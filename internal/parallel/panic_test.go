package parallel

import (
	"errors"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

var errBug = errors.New("a bug")

func buggyTask() { panic(errBug) }

// failures are the ways in which a task may not return.
var failures = map[string]func(){"panic": buggyTask, "Goexit": runtime.Goexit}

// requireFailure runs work on a goroutine of its own, which must end as the named failure does.
func requireFailure(t *testing.T, failure string, work func()) {
	t.Helper()
	recovered, returned := make(chan any), false
	go func() {
		defer func() { recovered <- recover() }()
		work()
		returned = true
	}()
	value := <-recovered
	p, _ := value.(*PanicError)
	switch {
	case returned, failure == "Goexit" && value != nil:
		t.Errorf("after a %s, the work returned (%v) or panicked with %v", failure, returned, value)
	case failure == "panic" && (p == nil || p.Value != any(errBug) || !errors.Is(p, errBug) || !strings.Contains(p.Error(), "buggyTask")):
		t.Errorf("recovered %v, want the task's value and stack", value)
	}
}

func TestAFailureInNestedLoopsReachesTheCaller(t *testing.T) {
	for name, fail := range failures {
		for _, threads := range []int{1, 2, 7} {
			team := NewTeam(threads)
			for faulty := range 20 {
				var running atomic.Int64
				requireFailure(t, name, func() {
					team.Ranges(4, 1, plenty, func(i, _ int) {
						team.Ranges(5, 1, plenty, func(j, _ int) {
							running.Add(1)
							defer running.Add(-1)
							if runtime.Gosched(); 5*i+j == faulty {
								fail()
							}
						})
					})
				})
				if n := running.Load(); n != 0 {
					t.Fatalf("%d tasks outlived their loop", n)
				}
			}
			// A helper that woke to find nothing left is not waited for, and gives up its place a moment later.
			for deadline := time.Now().Add(time.Minute); team.spare.Load() != int64(threads-1) && time.Now().Before(deadline); {
				time.Sleep(patience)
			}
			if err := team.Each(t.Context(), threads, plenty, meeting(t, threads)); err != nil { // the team has lost no thread
				t.Error(err)
			}
		}
	}
}

// All the tasks meet first, so the faulty one is on the caller's goroutine for some i and on a helper for the rest.
func TestAFailureEndsWaitsAndStartsNoMoreTasks(t *testing.T) {
	const threads = 3
	for name, fail := range failures {
		for faulty := range threads {
			ctx, stop := WithAbort(t.Context())
			var never Progress
			var started, ended atomic.Int64
			meet := meeting(t, threads)
			requireFailure(t, name, func() {
				_ = NewTeam(threads).Each(ctx, 100, plenty, func(i int) {
					started.Add(1)
					if meet(i); i == faulty {
						fail()
					}
					never.Await(ctx, 1)
					time.Sleep(2 * patience) // so that a caller which did not wait would be gone
					ended.Add(1)
				})
			})
			if stop(); started.Load() != threads || ended.Load() != threads-1 {
				t.Errorf("%d tasks started and %d ended", started.Load(), ended.Load())
			}
		}
	}
}

func TestGoPassesOnItsResultOrItsFailure(t *testing.T) {
	if got := Go(func() int { return 7 })(); got != 7 {
		t.Errorf("the result is %d", got)
	}
	for name, fail := range failures {
		requireFailure(t, name, func() { Go(func() int { fail(); return 0 })() })
	}
}
