package job

import (
	"context"
	"testing"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/cluster/clustertest"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/node"
)

func TestRanksOnOneMachineDivideItsDefaultBudget(t *testing.T) {
	whole := Request{}.hostBudget()
	node.Settle(node.Place{Index: 1, Ranks: 4})
	defer node.Settle(node.Place{Ranks: 1})
	if part, given := (Request{}).hostBudget(), (Request{Memory: 1 << 20}).hostBudget(); part < whole/8 || part > whole/2 || given != 1<<20 {
		t.Errorf("of %g bytes, one of four ranks has %g, and of a given MiB %g", whole, part, given)
	}
}

func TestRanksAgreeOnBudgetAndPrices(t *testing.T) {
	type terms struct {
		ownBudget, budget, ownSeconds, seconds float64
		alike                                  bool
	}
	work := Cost{Flops: 1e9}
	all, err := clustertest.Run(t.Context(), 2, func(_ context.Context, g *cluster.Group) (own terms, err error) {
		j, err := Input{Request: Request{Backend: "generic", Memory: int64(200-100*g.Rank()) << 20}}.Start(Task{Methods: []Method{{Bytes: 1 << 20}}})
		if err != nil {
			return own, err
		}
		j.traits.Flops[compute.Float64] *= float64(1 + 9*g.Rank())
		j.traits.Device = g.Rank() == 1
		own.ownBudget, own.ownSeconds = j.Budget(), j.Seconds(compute.Float64, work)
		own.alike, err = j.Agree(g)
		own.budget, own.seconds = j.Budget(), j.Seconds(compute.Float64, work)
		return own, err
	})
	for _, got := range all {
		if err != nil || got.alike || got.budget != all[1].ownBudget || got.budget >= all[0].ownBudget || got.seconds != all[0].ownSeconds {
			t.Errorf("the ranks have %+v, and the error %v", all, err)
		}
	}
}
