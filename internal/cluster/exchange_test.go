package cluster_test

import (
	"context"
	"slices"
	"testing"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/cluster/clustertest"
	"github.com/mercer-go/mercer/internal/points"
)

func TestExchangeDeliversPartsOfAnyLength(t *testing.T) {
	defer cluster.LimitMessages(128)()
	part := func(from, to int) []int { return points.Range(100*from+to, 100*from+to+(7*from+3*to)%10) }
	for size := 1; size <= 4; size++ {
		received, err := clustertest.Run(t.Context(), size, func(_ context.Context, g *cluster.Group) ([][]int, error) {
			parts := make([][]int, size)
			for to := range parts {
				parts[to] = part(g.Rank(), to)
			}
			return cluster.Exchange(g, parts)
		})
		if err != nil {
			t.Fatal(err)
		}
		for to := range size {
			for from := range size {
				if got := received[to][from]; !slices.Equal(got, part(from, to)) {
					t.Errorf("rank %d of %d got %v from rank %d, want %v", to, size, got, from, part(from, to))
				}
			}
		}
	}
}
