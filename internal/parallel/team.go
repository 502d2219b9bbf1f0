// Package parallel shares tasks among a bounded team of threads.
//
// Loops may nest. A loop hires whichever threads are spare whenever it starts a task,
// so those that an outer loop has no more use for join the inner loops that still run.
//
// A panic or a [runtime.Goexit] in a task reaches the goroutine that started the work.
package parallel

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// flopsPerThread is the least work that repays waking a thread: about 30 µs of it.
const flopsPerThread = 1e6

// Team is the threads that a job may use. The zero Team is only the caller's.
type Team struct {
	helpers int // the most that one loop hires
	spare   *atomic.Int64
}

// NewTeam returns a team of this many threads, the caller's included, or of GOMAXPROCS for 0.
func NewTeam(threads int) Team {
	t := Team{cmp.Or(threads, runtime.GOMAXPROCS(0)) - 1, new(atomic.Int64)}
	t.spare.Store(int64(t.helpers))
	return t
}

// Size returns the number of threads.
func (t Team) Size() int { return t.helpers + 1 }

// AtMost returns t for loops that may have only this many threads.
func (t Team) AtMost(threads int) Team { return Team{min(t.helpers, threads-1), t.spare} }

// Each runs the tasks 0 to n−1, starting them in order, until ctx is cancelled. flops is
// roughly their work in all. A task may wait for an earlier one, through a [Progress],
// if ctx is from [WithAbort].
//
// Once a task panics no more start. Each waits for those under way, whose memory its caller
// may be about to free, and then panics with a [*PanicError], on one thread as on many.
func (t Team) Each(ctx context.Context, n int, flops float64, task func(i int)) error {
	helpers := min(t.helpers, n-1, int(min(flops/flopsPerThread, 1<<20))-1)
	if r := recording.Load(); r != nil && helpers > 0 {
		task, helpers = r.fork(n, helpers, task), 0
		defer r.join()
	}
	if helpers <= 0 {
		return inTurn(ctx, n, task)
	}
	l := &loop{ctx: ctx, spare: t.spare, n: int64(n), task: task}
	l.vacancies.Store(int64(helpers))
	l.left.Store(l.n)
	l.ended.Add(1)
	l.lead()
	l.failure.Load().raise()
	return ctx.Err()
}

// inTurn is Each on the caller's thread.
func inTurn(ctx context.Context, n int, task func(i int)) error {
	defer func() {
		if value := recover(); value != nil {
			panic(caught(value))
		}
	}()
	for i := 0; i < n && ctx.Err() == nil; i++ {
		task(i)
	}
	return ctx.Err()
}

// Try is Each for tasks that can fail. It returns the error of the first that does.
func (t Team) Try(ctx context.Context, n int, flops float64, task func(i int) error) error {
	failures := make([]error, n)
	cancelled := t.Each(ctx, n, flops, func(i int) { failures[i] = task(i) })
	return cmp.Or(cmp.Or(failures...), cancelled)
}

// Ranges is Each for short work on the ranges of a given size that cover 0 to n.
func (t Team) Ranges(n, size int, flops float64, task func(lo, hi int)) {
	_ = t.Each(context.Background(), (n+size-1)/size, flops, func(i int) { task(i*size, min(n, (i+1)*size)) }) // never cancelled
}

// loop is a call of Each on several threads.
type loop struct {
	ctx   context.Context
	spare *atomic.Int64 // the team's
	n     int64
	task  func(i int)

	next, left atomic.Int64 // the first task not started, and the number not yet reported done
	vacancies  atomic.Int64
	waking     atomic.Int64 // the helpers that are hired but have not begun
	ended      sync.WaitGroup
	failure    atomic.Pointer[PanicError] // of the first task that did not return
}

// lead is the caller's part. Its end is deferred, as a helper's is, in case a task calls [runtime.Goexit].
func (l *loop) lead() {
	var done int64
	defer func() {
		l.report(done)
		if !poll(func() bool { return l.left.Load() == 0 }) {
			l.spare.Add(1) // while it sleeps, the tasks that still run may have its place
			l.ended.Wait()
			l.spare.Add(-1)
		}
		l.spare.Add(l.waking.Swap(0)) // they will find nothing to do, and are not waited for
	}()
	l.work(&done, func() bool { return false })
}

// help is a helper's part. It leaves early if a caller has woken and the team has no place for both.
func (l *loop) help() {
	if !claim(&l.waking) {
		return
	}
	var done int64
	defer func() {
		l.vacancies.Add(1)
		l.spare.Add(1) // before the report, so that the caller's next loop finds it spare
		l.report(done)
	}()
	l.work(&done, func() bool { return l.spare.Load() < 0 })
}

// work runs tasks until none is left to start or it must leave, and counts them in done.
func (l *loop) work(done *int64, mustLeave func() bool) {
	returned := false
	defer func() {
		if !returned {
			*done += 1 + l.abandon(recover())
		}
	}()
	for ; !mustLeave(); *done++ {
		i := l.next.Add(1) - 1
		if i >= l.n {
			break
		}
		l.hire()
		if l.ctx.Err() != nil {
			*done += 1 + l.dropUnstarted()
			break
		}
		l.task(int(i))
	}
	returned = true
}

// dropUnstarted returns the number of tasks that will now never start.
func (l *loop) dropUnstarted() int64 { return max(l.n-l.next.Swap(l.n), 0) }

// abandon ends the loop for a task that did not return. It returns the number of tasks that it drops.
func (l *loop) abandon(recovered any) int64 {
	unstarted := l.dropUnstarted()
	l.failure.CompareAndSwap(nil, caught(recovered))
	if ctx, ok := l.ctx.(*abortable); ok {
		ctx.abort()
	}
	return unstarted
}

func (l *loop) hire() {
	for l.spare.Load() > 0 && l.next.Load()+l.waking.Load() < l.n && claim(&l.vacancies) {
		if !claim(l.spare) {
			l.vacancies.Add(1)
			return
		}
		l.waking.Add(1)
		crew.start(l.help)
	}
}

func (l *loop) report(done int64) {
	if done > 0 && l.left.Add(-done) == 0 {
		l.ended.Done()
	}
}

// claim takes 1 from a count if it is positive.
func claim(count *atomic.Int64) bool {
	for n := count.Load(); n > 0; n = count.Load() {
		if count.CompareAndSwap(n, n-1) {
			return true
		}
	}
	return false
}
