package main

import (
	"container/heap"
	"slices"
	"time"

	"github.com/mercer-go/mercer/internal/parallel"
)

// What the model charges for threads to work together.
const (
	hireTime = 2 * time.Microsecond  // for a thread that is still polling to join a loop
	wakeTime = 75 * time.Microsecond // for one that has slept
	patience = 200 * time.Microsecond
)

// replay returns how long a trace takes on this many threads, under the rules of a [parallel.Team].
func replay(trace parallel.Trace, threads int) time.Duration {
	m := &machine{spare: make([]time.Duration, threads-1), progress: map[*parallel.Progress]*progress{}}
	for i := range m.spare {
		m.spare[i] = -time.Hour
	}
	var end time.Duration
	m.run(trace, func() { end = m.now })
	for m.events.Len() > 0 {
		e := heap.Pop(&m.events).(event)
		m.now = e.at
		e.happen()
	}
	return end
}

// machine is a simulation in progress. A thread is the function that it will call next.
type machine struct {
	now      time.Duration
	events   events
	spare    []time.Duration // since when each idle thread has been so
	owed     int             // threads that callers took back while none was spare
	progress map[*parallel.Progress]*progress
}

type progress struct {
	count   int
	waiting []func() // each checks the count anew
}

func (m *machine) after(d time.Duration, happen func()) {
	heap.Push(&m.events, event{m.now + d, happen})
}

func (m *machine) run(trace parallel.Trace, then func()) {
	if len(trace) == 0 {
		then()
		return
	}
	step, rest := trace[0], func() { m.run(trace[1:], then) }
	m.after(step.Work, func() {
		switch {
		case step.Loop != nil:
			(&loop{machine: m, Loop: step.Loop, left: len(step.Loop.Tasks), then: rest}).work(true)
		case step.Awaited.Progress != nil:
			m.await(step.Awaited, rest)
		case step.Reached.Progress != nil:
			m.reach(step.Reached)
			rest()
		default:
			rest()
		}
	})
}

func (m *machine) progressOf(mark parallel.Mark) *progress {
	if m.progress[mark.Progress] == nil {
		m.progress[mark.Progress] = new(progress)
	}
	return m.progress[mark.Progress]
}

func (m *machine) await(mark parallel.Mark, then func()) {
	if p := m.progressOf(mark); p.count < mark.Count {
		p.waiting = append(p.waiting, func() { m.await(mark, then) })
	} else {
		then()
	}
}

func (m *machine) reach(mark parallel.Mark) {
	p := m.progressOf(mark)
	waiting := p.waiting
	p.count, p.waiting = max(p.count, mark.Count), nil
	for _, check := range waiting {
		check()
	}
}

// release makes a thread spare, or gives its place to a caller that had none.
func (m *machine) release() {
	if m.owed > 0 {
		m.owed--
	} else {
		m.spare = append(m.spare, m.now)
	}
}

// take returns a spare thread, with the time that it needs to start.
func (m *machine) take() time.Duration {
	last := len(m.spare) - 1
	idle := m.now - m.spare[last]
	if m.spare = slices.Delete(m.spare, last, last+1); idle > patience {
		return wakeTime
	}
	return hireTime
}

// loop is a [parallel.Loop] under way.
type loop struct {
	*machine
	*parallel.Loop
	next, left, helpers int
	lent                bool   // whether the caller has given up its place
	then                func() // the caller's next step
}

// work is a thread's turn to take a task.
func (l *loop) work(isCaller bool) {
	switch {
	case isCaller && l.next == len(l.Tasks):
		l.after(patience, func() {
			if l.lent = l.left > 0; l.lent {
				l.release()
			}
		})
		return
	case !isCaller && (l.next == len(l.Tasks) || l.owed > 0):
		l.helpers--
		l.release()
		return
	}
	task := l.Tasks[l.next]
	l.next++
	for hired := 0; len(l.spare) > 0 && l.helpers < l.Helpers && l.next+hired < len(l.Tasks); hired++ {
		l.helpers++
		l.after(l.take(), func() { l.work(false) })
	}
	l.run(task, func() {
		l.left--
		last := l.left == 0
		if l.work(isCaller); last {
			l.end()
		}
	})
}

// end lets the caller go on.
func (l *loop) end() {
	switch {
	case !l.lent:
		l.then()
		return
	case len(l.spare) > 0:
		l.take()
	default:
		l.owed++
	}
	l.after(wakeTime, l.then)
}

type event struct {
	at     time.Duration
	happen func()
}

// events is a [heap.Interface], the earliest first.
type events []event

func (e events) Len() int           { return len(e) }
func (e events) Less(i, j int) bool { return e[i].at < e[j].at }
func (e events) Swap(i, j int)      { e[i], e[j] = e[j], e[i] }
func (e *events) Push(x any)        { *e = append(*e, x.(event)) }

func (e *events) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}
