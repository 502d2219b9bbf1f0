// Package cluster lets the ranks of a parallel job work in step.
//
// Every rank runs the same code, and makes the same collective calls on its [Group] in the same order, inside
// [Group.Run]. A rank that fails just returns its error. The others learn of it at their next collective call, or
// through their context if that is far off, so no rank is left waiting.
//
// Ranks may differ in backend, threads and free memory. Whatever steers the order of the calls must
// therefore be the result of one, or be computed on the host from such results and from data that all have.
package cluster

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// Transport carries bytes between ranks. Its alarms may be used from any goroutine, and its other methods one at a time.
type Transport interface {
	Rank() int
	Size() int
	// AllGather fills all with every rank's part. That of rank r is from bounds[r] to bounds[r+1], and is in place on that rank.
	AllGather(all []byte, bounds []int) error
	// AllToAll sends each rank its part of send, and fills receive with the equal parts that arrive, in order of rank.
	AllToAll(send []byte, bounds []int, receive []byte) error
	// Broadcast overwrites b with the root's.
	Broadcast(b []byte, root int) error
	// Alarm sends a number to the other ranks, and does not wait for them.
	Alarm(scope int64)
	// Alarms returns the numbers that have arrived since the last call.
	Alarms() []int64
}

// Group is the ranks of a job, as one of them sees it. A nil Group is a rank on its own, for
// which every collective call does the obvious at no cost. It takes one call at a time.
type Group struct {
	transport Transport
	traffic   Traffic
	scopes    int64 // the calls of Run so far, which number the alarms
	failure   error // that ends the innermost of those under way

	mu      sync.Mutex
	alarmed map[int64]bool
}

// New returns the group that t connects, which is nil if it has one rank.
func New(t Transport) *Group {
	if t.Size() == 1 {
		return nil
	}
	return &Group{transport: t, alarmed: map[int64]bool{}}
}

// Rank returns this rank's number, from 0.
func (g *Group) Rank() int {
	if g == nil {
		return 0
	}
	return g.transport.Rank()
}

// Size returns the number of ranks.
func (g *Group) Size() int {
	if g == nil {
		return 1
	}
	return g.transport.Size()
}

// Traffic is what a rank has spent on collective calls.
type Traffic struct {
	Messages int64         // calls of the transport
	Bytes    int64         // received from other ranks, or sent by the root of a broadcast
	Time     time.Duration // which includes waiting for slower ranks
}

// Traffic returns the totals so far.
func (g *Group) Traffic() Traffic {
	if g == nil {
		return Traffic{}
	}
	return g.traffic
}

// Since returns what was added after an earlier count.
func (t Traffic) Since(earlier Traffic) Traffic {
	return Traffic{t.Messages - earlier.Messages, t.Bytes - earlier.Bytes, t.Time - earlier.Time}
}

// Run calls work on every rank. It returns nil on all of them, or on all the error of the first rank that failed.
// Once a collective call has failed, so does every other until work returns: to recover from
// an error, have it come out of a Run of its own.
func (g *Group) Run(ctx context.Context, work func(context.Context) error) (err error) {
	if g == nil {
		return work(ctx)
	}
	if _, err := g.meet(entering, 0); err != nil {
		return err
	}
	g.scopes++
	inner, raise, stop := g.watch(ctx, g.scopes)
	defer func() {
		defer stop()
		switch {
		case g.failure != nil:
		case err != nil:
			raise()
			g.fail(err)
		default:
			_, _ = g.meet(leaving, 0) // which leaves its error in g.failure
		}
		err, g.failure = g.failure, nil
	}()
	err = fmt.Errorf("rank %d panicked", g.Rank()) // unless work returns
	return work(inner)
}

// RunFor is [Group.Run] for work that has a result. An error that is not a failure comes with the result, and stays on its rank.
func RunFor[T any](ctx context.Context, g *Group, isFailure func(error) bool, work func(context.Context) (T, error)) (result T, caveat error) {
	err := g.Run(ctx, func(ctx context.Context) error {
		if result, caveat = work(ctx); isFailure(caveat) {
			return caveat
		}
		return nil
	})
	if err != nil {
		var none T
		return none, err
	}
	return result, caveat
}

// watch returns a context that ends with ctx, or when any rank raises the alarm for a scope. The end of ctx raises it too.
func (g *Group) watch(ctx context.Context, scope int64) (inner context.Context, raise, stop func()) {
	const interval = 100 * time.Millisecond
	inner, cancel := context.WithCancel(ctx)
	raise = sync.OnceFunc(func() { g.transport.Alarm(scope) })
	var watcher sync.WaitGroup
	watcher.Go(func() {
		defer cancel()
		for ticks := time.Tick(interval); !g.heard(scope); {
			select {
			case <-ticks:
			case <-inner.Done():
				if ctx.Err() != nil {
					raise()
				}
				return
			}
		}
	})
	return inner, raise, func() {
		cancel()
		watcher.Wait()
	}
}

func (g *Group) heard(scope int64) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, s := range g.transport.Alarms() {
		g.alarmed[s] = true
	}
	return g.alarmed[scope]
}
