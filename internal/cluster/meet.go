package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"
	"unsafe"
)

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
