// Package node says how this process shares its machine with other ranks of the same job.
package node

import (
	"runtime"
	"slices"
	"sync/atomic"
)

// Place is a rank's number among the Ranks that are on its machine.
type Place struct{ Index, Ranks int }

var place atomic.Pointer[Place]

// Own returns this process's place, which is the only one until Settle is called.
func Own() Place {
	if p := place.Load(); p != nil {
		return *p
	}
	return Place{0, 1}
}

// Settle sets this process's place.
func Settle(p Place) { place.Store(&p) }

// GPU returns the one that a rank takes of so many. Ranks take them in turn, so a launcher that shows each only its own is obeyed.
func (p Place) GPU(count int) int { return p.Index % max(count, 1) }

// Seat is where a rank runs.
type Seat struct {
	Host  string
	Cores []int // that it may run on
}

// PlaceOf returns the place of a rank, given every rank's seat.
func PlaceOf(seats []Seat, rank int) (p Place) {
	for r, seat := range seats {
		if r == rank {
			p.Index = p.Ranks
		}
		if seat.Host == seats[rank].Host {
			p.Ranks++
		}
	}
	return p
}

// CoreShare returns the part of its cores that falls to a rank, when each is divided among the ranks that may run on it.
func CoreShare(seats []Seat, rank int) (share float64) {
	own := seats[rank]
	for _, core := range own.Cores {
		users := 0
		for _, seat := range seats {
			if seat.Host == own.Host && slices.Contains(seat.Cores, core) {
				users++
			}
		}
		share += 1 / float64(users*len(own.Cores))
	}
	return share
}

// allCores stands for a set of cores that the system does not tell.
func allCores() []int {
	cores := make([]int, runtime.NumCPU())
	for i := range cores {
		cores[i] = i
	}
	return cores
}
