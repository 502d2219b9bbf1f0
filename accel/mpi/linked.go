//go:build mpi

package mpi

// #include "calls.h"
import "C"

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/mercer-go/mercer/internal/cluster"
)

const linked = true

// transport implements [cluster.Transport].
type transport struct {
	rank, size     C.int
	sent, received atomic.Int64 // alarms: to each other rank, and from all
}

// open starts the library. The standard has the same thread end it, which a goroutine keeps for that.
func open() (cluster.Transport, func() error, error) {
	t, results, closing := new(transport), make(chan error), make(chan struct{})
	go func() {
		runtime.LockOSThread()
		var threaded C.int
		err := check(C.join(&t.rank, &t.size, &threaded))
		if err == nil && threaded == 0 {
			err = errors.New("the MPI library does not offer MPI_THREAD_SERIALIZED, which a Go program needs")
		}
		results <- err
		<-closing
		results <- check(C.MPI_Finalize())
	}()
	return t, func() error {
		err := t.drainAlarms()
		close(closing)
		return cmp.Or(err, <-results)
	}, <-results
}

// drainAlarms receives those that are still on their way, since no message may outlast the library.
func (t *transport) drainAlarms() error {
	g, own := cluster.New(t), float64(t.sent.Load())
	var all float64
	err := g.Run(context.Background(), func(context.Context) (err error) {
		all, err = g.Total(own)
		return err
	})
	for t.Alarms(); err == nil && float64(t.received.Load()) < all-own; t.Alarms() {
		time.Sleep(time.Millisecond)
	}
	return err
}

func (t *transport) Rank() int { return int(t.rank) }
func (t *transport) Size() int { return int(t.size) }

func (t *transport) AllGather(all []byte, bounds []int) error {
	counts, starts := parts(bounds)
	return check(C.all_gather(address(all), counts, starts))
}

func (t *transport) AllToAll(send []byte, bounds []int, receive []byte) error {
	equal := make([]int, len(bounds))
	for r := range equal {
		equal[r] = len(receive) / t.Size() * r
	}
	sendCounts, sendStarts := parts(bounds)
	counts, starts := parts(equal)
	return check(C.all_to_all(address(send), sendCounts, sendStarts, address(receive), counts, starts))
}

func (t *transport) Broadcast(b []byte, root int) error {
	return check(C.broadcast(address(b), C.int(len(b)), C.int(root)))
}

func (t *transport) Alarm(scope int64) {
	t.sent.Add(1)
	for to := range t.size {
		if to != t.rank {
			C.send_alarm(C.int64_t(scope), to) // if the network has failed, the next collective call says so
		}
	}
}

func (t *transport) Alarms() (scopes []int64) {
	for scope := C.int64_t(0); C.receive_alarm(&scope) != 0; t.received.Add(1) {
		scopes = append(scopes, int64(scope))
	}
	return scopes
}

// parts returns the lengths and the starts of the runs between bounds.
func parts(bounds []int) (counts, starts *C.int) {
	lengths, firsts := make([]C.int, len(bounds)-1), make([]C.int, len(bounds)-1)
	for r := range lengths {
		lengths[r], firsts[r] = C.int(bounds[r+1]-bounds[r]), C.int(bounds[r])
	}
	return &lengths[0], &firsts[0]
}

// address gives an empty buffer a place of its own, since MPICH refuses two buffers at one address.
func address(b []byte) unsafe.Pointer {
	if len(b) == 0 {
		b = make([]byte, 1)
	}
	return unsafe.Pointer(&b[0])
}

func check(code C.int) error {
	if code != C.MPI_SUCCESS {
		return fmt.Errorf("MPI failed with code %d", code)
	}
	return nil
}
