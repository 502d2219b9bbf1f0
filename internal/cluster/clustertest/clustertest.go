// Package clustertest runs ranks as goroutines, for tests that need no MPI.
package clustertest

import (
	"context"
	"errors"
	"sync"

	"github.com/mercer-go/mercer/internal/cluster"
)

// Each calls work for each of n ranks at once, and returns their results in order of rank.
func Each[T any](n int, work func(g *cluster.Group) (T, error)) ([]T, []error) {
	results, errs := make([]T, n), make([]error, n)
	w := &world{offered: make([]offer, n), alarms: make([][]int64, n)}
	w.passed.L = &w.mu
	var ranks sync.WaitGroup
	for r := range n {
		ranks.Go(func() { results[r], errs[r] = work(cluster.New(rank{w, r})) })
	}
	ranks.Wait()
	return results, errs
}

// Run is Each inside [cluster.Group.Run], with the ranks' errors joined.
func Run[T any](ctx context.Context, n int, work func(context.Context, *cluster.Group) (T, error)) ([]T, error) {
	results, errs := Each(n, func(g *cluster.Group) (result T, err error) {
		err = g.Run(ctx, func(ctx context.Context) (err error) {
			result, err = work(ctx, g)
			return err
		})
		return result, err
	})
	return results, errors.Join(errs...)
}

type world struct {
	mu              sync.Mutex
	passed          sync.Cond
	waiting, rounds int
	offered         []offer
	alarms          [][]int64
}

// offer is what a rank lets the others read.
type offer struct {
	data   []byte
	bounds []int
}

func (w *world) barrier() {
	w.mu.Lock()
	defer w.mu.Unlock()
	round := w.rounds
	if w.waiting++; w.waiting == len(w.offered) {
		w.waiting, w.rounds = 0, round+1
		w.passed.Broadcast()
	}
	for w.rounds == round {
		w.passed.Wait()
	}
}

// rank implements [cluster.Transport].
type rank struct {
	*world
	own int
}

func (r rank) Rank() int { return r.own }
func (r rank) Size() int { return len(r.offered) }

func (r rank) exchange(own offer, read func(from int, o offer)) error {
	r.offered[r.own] = own
	r.barrier()
	for from, o := range r.offered {
		read(from, o)
	}
	r.barrier()
	return nil
}

func (r rank) AllGather(all []byte, bounds []int) error {
	return r.exchange(offer{data: all}, func(from int, o offer) {
		if from != r.own {
			copy(all[bounds[from]:], o.data[bounds[from]:bounds[from+1]])
		}
	})
}

func (r rank) AllToAll(send []byte, bounds []int, receive []byte) error {
	return r.exchange(offer{send, bounds}, func(_ int, o offer) {
		receive = receive[copy(receive, o.data[o.bounds[r.own]:o.bounds[r.own+1]]):]
	})
}

func (r rank) Broadcast(b []byte, root int) error {
	return r.exchange(offer{data: b}, func(from int, o offer) {
		if from == root && from != r.own {
			copy(b, o.data)
		}
	})
}

func (r rank) Alarm(scope int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for to := range r.alarms {
		if to != r.own {
			r.alarms[to] = append(r.alarms[to], scope)
		}
	}
}

func (r rank) Alarms() (scopes []int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	scopes, r.alarms[r.own] = r.alarms[r.own], nil
	return scopes
}
