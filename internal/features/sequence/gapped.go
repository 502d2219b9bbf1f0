package sequence

import (
	"context"
	"math"

	"github.com/mercer-go/mercer/internal/points"
)

// Gapped is the gap-weighted kernel matrix k(Z,X).
//
// Let Mq(i,j) sum λ^gaps over the pairs of occurrences of a common word of q
// symbols that end at sᵢ and tⱼ. Then
//
//	Mq(i,j) = [sᵢ = tⱼ]·Aq₋₁(i−1, j−1), where A₀ = 1,
//	Aq(i,j) = Σ λ^(i−i′ + j−j′)·Mq(i′,j′) over i′ ≤ i and j′ ≤ j,
//	k(s,t)  = λ^2p·Σ Mp(i,j).
//
// The dense route fills in all of A, and the sparse route only where M is not 0.
type Gapped struct {
	z, x   *Set
	length int
	lambda float64
	powers []float64 // λ⁰, λ¹, …, while they matter
	gapRow GapRow
	// meanLength and match are the statistics of X that costs depend on.
	meanLength, match float64
}

// NewGapped returns k(X,X).
func NewGapped(x *Set, length int, lambda float64) *Gapped {
	g := &Gapped{z: x, x: x, length: length, lambda: lambda, gapRow: GapRow{portableLanes, portableGapRow}}
	g.meanLength, g.match = x.statistics()
	g.tabulate()
	return g
}

// tabulate lists the powers of λ for every distance between two pairs of positions.
func (g *Gapped) tabulate() {
	const negligible = 0x1p-500 // and products of smaller ones would be subnormal, which is slow
	g.powers = make([]float64, 2*max(g.z.longest, g.x.longest)+1)
	for i, power := 0, 1.0; i < len(g.powers) && power > negligible; i, power = i+1, power*g.lambda {
		g.powers[i] = power
	}
}

// Query returns k(Z,X).
func (g Gapped) Query(ctx context.Context, z []string) (_ *Gapped, err error) {
	if g.z, err = g.x.encode(ctx, z); err != nil {
		return nil, err
	}
	if g.z.longest > g.x.longest {
		g.tabulate()
	}
	return &g, nil
}

// With returns the same matrix, whose dense route runs on gapRow, unless that is zero.
func (g Gapped) With(gapRow GapRow) *Gapped {
	if gapRow.Lanes > 0 {
		g.gapRow = gapRow
	}
	return &g
}

// Self returns k(zᵢ,zᵢ).
func (g *Gapped) Self(ctx context.Context, i int) float64 {
	s := g.z.strings[i]
	m := g.newMatcher(len(s))
	m.index(s)
	return m.against(ctx, s)
}

// Block sets dst to the given rows and columns, by the cheaper route.
func (g *Gapped) Block(ctx context.Context, dst *points.Dense, rows, cols []int) {
	lanes := g.gapRow.Lanes
	padded := (len(cols) + lanes - 1) / lanes * lanes
	if g.sparseCost()*float64(len(cols)) < g.denseCost()*float64(padded) {
		g.sparseBlock(ctx, dst, rows, cols)
	} else {
		g.denseBlock(ctx, dst, rows, cols)
	}
}

// scale is λ^2p, the weight of the symbols that match.
func (g *Gapped) scale() float64 { return math.Pow(g.lambda, 2*float64(g.length)) }

// Rough costs in nanoseconds. BenchmarkGappedRoutes prints their estimates beside the true times.
const (
	gapRowCost   = 2.0  // one column of a GapRow, whatever its lanes
	nodeCost     = 2.5  // visiting a node of the sparse route's tree
	levelCost    = 0.7  // one word length at that node
	multiplyCost = 0.05 // one term of an inner product on a SIMD backend
	featureCost  = 1.0  // updating one explicit feature
)

// denseCost and sparseCost estimate the time for one pair of strings.
func (g *Gapped) denseCost() float64 {
	return g.meanLength * g.meanLength * float64(g.length) * gapRowCost / float64(g.gapRow.Lanes)
}

func (g *Gapped) sparseCost() float64 {
	nodes := g.meanLength + g.meanLength*g.meanLength*g.match*math.Log2(g.meanLength+1)
	return nodes * (nodeCost + levelCost*float64(g.length))
}
