package clustertest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mercer-go/mercer/internal/cluster"
)

// Check tries every collective call against its definition, on lengths that leave some ranks' parts empty. Every transport must pass.
func Check(g *cluster.Group) error {
	var faults []error
	expect := func(what string, n int, ok bool, err error) {
		if !ok || err != nil {
			faults = append(faults, fmt.Errorf("%s of %d values is wrong on rank %d, with the error %w", what, n, g.Rank(), err))
		}
	}
	for _, n := range []int{0, 1, 3, 100, 3001} {
		of := func(rank int) []float64 { // whose sum depends on its order
			v := make([]float64, n)
			for i := range v {
				v[i] = 1 / float64(1+(i+7*rank)%13)
			}
			return v
		}
		sum, largest, joined := of(0), of(0), []float64{}
		for r := 1; r < g.Size(); r++ {
			for i, x := range of(r) {
				sum[i], largest[i] = sum[i]+x, max(largest[i], x)
			}
			joined = append(joined, of(r)[:min(r*r, n)]...)
		}
		v := of(g.Rank())
		err := g.Sum(v)
		expect("Sum", n, slices.Equal(v, sum), err)
		v = of(g.Rank())
		err = g.Max(v)
		expect("Max", n, slices.Equal(v, largest), err)
		v = of(g.Rank())
		err = g.Broadcast(v)
		expect("Broadcast", n, slices.Equal(v, of(0)), err)
		v, err = cluster.Concat(g, of(g.Rank())[:min(g.Rank()*g.Rank(), n)])
		expect("Concat", n, slices.Equal(v, joined), err)
		v, err = cluster.First(g, of(g.Rank()))
		expect("First", n, slices.Equal(v, of(0)), err)
		texts, err := cluster.Gather(g, strings.Repeat("x", n*g.Rank()))
		expect("Gather", n, len(texts) == g.Size() && len(texts[g.Size()-1]) == n*(g.Size()-1), err)
		rows, err := g.Rows(n * g.Rank())
		expect("Rows", n, 2*rows.Lo == n*g.Rank()*(g.Rank()-1) && rows.Hi-rows.Lo == n*g.Rank() && 2*rows.Len == n*g.Size()*(g.Size()-1), err)
	}
	return errors.Join(faults...)
}
