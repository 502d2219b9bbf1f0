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
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"
	"unsafe"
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

// step is a kind of collective call.
type step int64

const (
	entering step = iota
	leaving
	failing
	summing
	maximising
	gathering
	broadcasting
)

// header is what each rank says before a collective call. Since all calls begin alike, a rank that fails can answer any.
type header struct {
	step   step
	length int64
}

var errOutOfStep = errors.New("the ranks are out of step: each must make the same calls, with the same settings")

// meet begins a collective call, and returns the length that each rank gave.
func (g *Group) meet(s step, length int) ([]int, error) {
	if g.failure != nil {
		return nil, g.failure
	}
	headers := g.headers(header{s, int64(length)})
	lengths := make([]int, len(headers))
	if slices.ContainsFunc(headers, func(h header) bool { return h.step == failing }) {
		g.settle(headers, nil)
	}
	for r, h := range headers {
		ownLength := s == gathering || s == broadcasting
		if lengths[r] = int(h.length); g.failure == nil && (h.step != s || lengths[r] != length && !ownLength) {
			g.failure = errOutOfStep
		}
	}
	return lengths, g.failure
}

// headers returns every rank's, or none if the transport fails.
func (g *Group) headers(own header) []header {
	all, bounds := make([]header, g.Size()), make([]int, g.Size()+1)
	all[g.Rank()] = own
	for r := range bounds {
		bounds[r] = r * int(unsafe.Sizeof(own))
	}
	if g.allGather(bytesOf(all), bounds) != nil {
		return nil
	}
	return all
}

// fail answers the other ranks' next call with err.
func (g *Group) fail(err error) {
	if _, onFile := errors.AsType[*fs.PathError](err); onFile && g.Rank() > 0 { // which rank 0, on another machine, may well have
		err = fmt.Errorf("rank %d: %w", g.Rank(), err)
	}
	h := header{step: failing}
	if errors.Is(err, context.Canceled) { // as an alarm leaves the ranks that did no wrong
		h.length = 1
	}
	if headers := g.headers(h); headers != nil {
		g.settle(headers, err)
	}
}

// settle sets g.failure to that of the first rank that failed for a cause of its own.
func (g *Group) settle(headers []header, own error) {
	first := slices.Index(headers, header{failing, 0})
	if first < 0 {
		first = slices.Index(headers, header{failing, 1})
	}
	var text []byte
	if first == g.Rank() {
		text, _ = encode(Pack(own)) // which has only strings
	}
	length := []int64{int64(len(text))}
	if g.broadcast(bytesOf(length), first) != nil {
		return
	}
	if first != g.Rank() {
		text = make([]byte, length[0])
	}
	if g.broadcast(text, first) != nil {
		return
	}
	if g.failure = own; first != g.Rank() {
		var packed *Error
		if g.failure = decode(text, &packed); g.failure == nil {
			g.failure = packed.Unpack()
		}
	}
}

// carry counts a call of the transport, and keeps its failure.
func (g *Group) carry(bytes int, call func() error) error {
	started := time.Now()
	if err := call(); err != nil {
		g.failure = err
	}
	g.traffic.Messages++
	g.traffic.Bytes += int64(bytes)
	g.traffic.Time += time.Since(started)
	return g.failure
}

// largestMessage keeps counts within the 32 bits that MPI has for them. Tests lower it.
var largestMessage = 64 << 20

func (g *Group) broadcast(b []byte, root int) error {
	for part := range slices.Chunk(b, largestMessage) {
		if err := g.carry(len(part), func() error { return g.transport.Broadcast(part, root) }); err != nil {
			return err
		}
	}
	return nil
}

func (g *Group) allGather(all []byte, bounds []int) error {
	if len(all) <= largestMessage {
		own := bounds[g.Rank()+1] - bounds[g.Rank()]
		return g.carry(len(all)-own, func() error { return g.transport.AllGather(all, bounds) })
	}
	for r := range g.Size() {
		if err := g.broadcast(all[bounds[r]:bounds[r+1]], r); err != nil {
			return err
		}
	}
	return nil
}

// bytesOf returns the memory of v, whose elements hold no pointers. Ranks run one program, so they lay it out alike.
func bytesOf[E any](v []E) []byte {
	var element E
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(v))), len(v)*int(unsafe.Sizeof(element)))
}
