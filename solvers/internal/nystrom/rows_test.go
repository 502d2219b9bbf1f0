package nystrom

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/cluster/clustertest"
)

func TestDrawsFromABillionRowsAreEvenAndTheSameOnAnyRanks(t *testing.T) {
	const n, m, ranks = 1_000_000_000, 4000, 4
	want := Draw(n, m, nil, rand.New(rand.NewPCG(1, 0)))
	if distinct := slices.Compact(slices.Clone(want)); len(distinct) != m || !slices.IsSorted(want) || want[0] < 0 || want[m-1] >= n {
		t.Fatalf("drew %d distinct rows from %d to %d", len(distinct), want[0], want[m-1])
	}
	parts, err := clustertest.Run(t.Context(), ranks, func(_ context.Context, g *cluster.Group) ([]int, error) {
		lo, hi := g.Share(n)
		rows, err := DrawOwn(g, hi-lo, m, nil, rand.New(rand.NewPCG(1, 0)))
		for k := range rows {
			rows[k] += lo
		}
		return rows, err
	})
	if err != nil || !slices.Equal(slices.Concat(parts...), want) {
		t.Fatalf("the ranks drew other rows, with the error %v", err)
	}
	for rank, rows := range parts {
		if len(rows) < 900 || len(rows) > 1100 {
			t.Errorf("rank %d has %d of the %d rows", rank, len(rows), m)
		}
	}
}
