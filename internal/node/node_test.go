package node

import (
	"math"
	"runtime"
	"testing"
)

func TestRanksDivideTheirMachines(t *testing.T) {
	all := []int{0, 1, 2, 3}
	seats := []Seat{{"free", all}, {"bound", all[:1]}, {"free", all}, {"bound", all[1:]}, {"mixed", all}, {"mixed", all[:2]}}
	for rank, want := range []struct {
		place Place
		share float64
	}{{Place{0, 2}, 0.5}, {Place{0, 2}, 1}, {Place{1, 2}, 0.5}, {Place{1, 2}, 1}, {Place{0, 2}, 0.75}, {Place{1, 2}, 0.5}} {
		if place, share := PlaceOf(seats, rank), CoreShare(seats, rank); place != want.place || math.Abs(share-want.share) > 1e-12 {
			t.Errorf("rank %d has %v and %v of its cores, want %v", rank, place, share, want)
		}
	}
}

func TestCoresAreThoseOfTheRuntime(t *testing.T) {
	if cores := Cores(); len(cores) != runtime.NumCPU() {
		t.Errorf("the cores are %v, and the runtime counts %d", cores, runtime.NumCPU())
	}
}
