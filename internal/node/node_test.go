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

func TestRanksTakeGPUsInTurn(t *testing.T) {
	for _, c := range []struct{ index, gpus, want int }{{0, 4, 0}, {3, 4, 3}, {5, 4, 1}, {3, 1, 0}, {2, 0, 0}} {
		if got := (Place{c.index, 8}).GPU(c.gpus); got != c.want {
			t.Errorf("rank %d of a machine with %d GPUs takes %d, want %d", c.index, c.gpus, got, c.want)
		}
	}
}

func TestCoresAreThoseOfTheRuntime(t *testing.T) {
	if cores := Cores(); len(cores) != runtime.NumCPU() {
		t.Errorf("the cores are %v, and the runtime counts %d", cores, runtime.NumCPU())
	}
}
