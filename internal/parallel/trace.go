package parallel

import (
	"runtime"
	"sync/atomic"
	"time"
)

// Trace is what a job or one of its tasks did, in order.
type Trace []Step

// Step is a stretch of work on one thread, and at most one event that ends it.
type Step struct {
	Work             time.Duration
	Loop             *Loop
	Reached, Awaited Mark
}

// Loop is a call of [Team.Each].
type Loop struct {
	Helpers int // the most that it would have hired
	Tasks   []Trace
	Callers [8]uintptr // as runtime.Callers gives them
}

// Mark is a count of a [Progress].
type Mark struct {
	Progress *Progress
	Count    int
}

// Record runs job with all its tasks on the caller's thread, cut as its teams would have them,
// and returns the trace that a model of a larger machine replays. Nothing else may use a team meanwhile.
func Record(job func()) (trace Trace) {
	r := &recorder{open: []*Trace{&trace}, since: time.Now()}
	recording.Store(r)
	defer recording.Store(nil)
	job()
	r.step(Step{})
	return trace
}

var recording atomic.Pointer[recorder]

type recorder struct {
	open  []*Trace // of the job, and of the task that runs in each loop under way
	since time.Time
}

func (r *recorder) step(s Step) {
	s.Work = time.Since(r.since)
	trace := r.open[len(r.open)-1]
	*trace = append(*trace, s)
	r.since = time.Now()
}

// fork starts a loop, and returns its task with the recording added.
func (r *recorder) fork(n, helpers int, task func(int)) func(int) {
	l := &Loop{Helpers: helpers, Tasks: make([]Trace, n)}
	r.step(Step{Loop: l})
	runtime.Callers(1, l.Callers[:])
	r.since = time.Now()
	r.open = append(r.open, nil)
	return func(i int) {
		r.open[len(r.open)-1] = &l.Tasks[i]
		task(i)
		r.step(Step{})
	}
}

func (r *recorder) join() { r.open = r.open[:len(r.open)-1] }
