// Package mpi spreads fits and searches over the ranks of an MPI job, through the system's own MPI library.
//
//	world, err := mpi.Init()
//	if err != nil { … }
//	defer world.Close()
//	model, err := solvers.KRR{…, Options: solvers.Options{Cluster: world}}.Fit(ctx, x, y)
//
// Build with CC=mpicc go build -tags mpi, and start the program with mpirun or srun. Without
// the tag, or without a launcher, the same program runs as one rank. See docs/cluster.md.
package mpi

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/node"
)

// World is this process's place among those that the launcher started. It is an [accel.Cluster].
type World struct {
	member
	close func() error
}

type member = cluster.Member

var started atomic.Bool

// Init joins the job. Every rank calls it once, before any other use of Mercer.
//
// Ranks on one machine divide it. Each takes the GPU that its place there numbers, and an equal part of
// the default memory budget. Where their cores overlap, Init lowers GOMAXPROCS, unless the environment sets that.
//
// It fails if several ranks were started and cannot reach each other, since each would then do all the work.
func Init() (*World, error) {
	if started.Swap(true) {
		return nil, errors.New("mpi.Init was called before: a process can join its job only once")
	}
	launch := launchOf(os.Getenv)
	if !launch.managed || !linked && launch.ranks <= 1 {
		return &World{(*cluster.Group)(nil), func() error { return nil }}, nil
	}
	if !linked {
		return nil, &LaunchError{launch.rank, fmt.Sprintf("%d ranks were started, and this build has no MPI, so each would do all the work: "+
			"build with `make mpi`, or with `CC=mpicc go build -tags mpi`", launch.ranks)}
	}
	transport, finalize, err := open()
	if err != nil {
		return nil, err
	}
	g := cluster.New(transport)
	if g.Size() == 1 && launch.ranks > 1 {
		err = &LaunchError{launch.rank, fmt.Sprintf("%d ranks were started, and the MPI library finds only one: use the mpirun of the library that the program was built with", launch.ranks)}
	} else {
		err = g.Run(context.Background(), func(context.Context) error { return divideMachine(g) })
	}
	if err != nil {
		return nil, errors.Join(err, finalize())
	}
	return &World{g, sync.OnceValue(finalize)}, nil
}

// Close leaves the job, and waits for the other ranks to do so. It may be called twice.
func (w *World) Close() error { return w.close() }

// LaunchError is the error of [Init] for ranks that cannot reach each other. All of them get it, so only rank 0 need report it.
type LaunchError struct {
	Rank   int // as the launcher numbers this process
	reason string
}

func (e *LaunchError) Error() string { return e.reason }

func divideMachine(g *cluster.Group) error {
	host, err := os.Hostname()
	if err != nil {
		return err
	}
	seats, err := cluster.Gather(g, node.Seat{Host: host, Cores: node.Cores()})
	if err != nil {
		return err
	}
	node.Settle(node.PlaceOf(seats, g.Rank()))
	const rounding = 1e-9
	if threads := float64(runtime.GOMAXPROCS(0))*node.CoreShare(seats, g.Rank()) + rounding; os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(max(int(threads), 1))
	}
	return nil
}
