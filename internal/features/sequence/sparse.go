package sequence

import (
	"context"

	"github.com/mercer-go/mercer/internal/points"
)

// sparseBlock visits only the M pairs of positions that match, in O(pM log n)
// (Rousu and Shawe-Taylor 2005).
func (g *Gapped) sparseBlock(ctx context.Context, dst *points.Dense, rows, cols []int) {
	m := g.newMatcher(g.z.longest)
	for r, i := range rows {
		if ctx.Err() != nil {
			return
		}
		m.index(g.z.strings[i])
		for c, j := range cols {
			dst.Row(r)[c] = m.against(ctx, g.x.strings[j])
		}
	}
}

// matcher compares one string s with others. Positions count from 1.
//
// A Fenwick tree over the positions of s gives each Aq as a sum of O(log n) nodes.
// Node j holds the matches in its range as they weigh at position j and at the
// row that last changed it, so no power of λ is negative and nothing overflows.
type matcher struct {
	*Gapped
	s        []int32
	last     []int32   // the last position of each symbol in s, or 0
	previous []int32   // the position before j with the same symbol, or 0
	tree     []float64 // at each node, a sum for each q from 1 to p − 1
	changed  []int     // the row that each node is relative to
	ends     []float64 // Mq at one match, for q from 1 to p
}

func (g *Gapped) newMatcher(longest int) *matcher {
	return &matcher{
		Gapped:   g,
		last:     make([]int32, len(g.z.alphabet)+1),
		previous: make([]int32, longest+1),
		tree:     make([]float64, (longest+1)*(g.length-1)),
		changed:  make([]int, longest+1),
		ends:     make([]float64, g.length),
	}
}

func (m *matcher) index(s []int32) {
	for _, symbol := range m.s {
		m.last[symbol] = 0
	}
	m.s = s
	for j, symbol := range s {
		m.previous[j+1], m.last[symbol] = m.last[symbol], int32(j+1)
	}
}

// against returns k(s,t).
func (m *matcher) against(ctx context.Context, t []int32) float64 {
	n, levels := len(m.s), m.length-1
	tree, changed, powers := m.tree[:(n+1)*levels], m.changed[:n+1], m.powers
	clear(tree)
	clear(changed)
	longer, shorter := m.ends[1:][:levels], m.ends[:levels]
	m.ends[0] = 1
	total := 0.0
	for before, symbol := range t { // the row is before + 1
		if (before+1)%rowsPerPoll == 0 && ctx.Err() != nil {
			break
		}
		// Right to left, so that no match sees another in its own row.
		for j := int(m.last[symbol]); j > 0; j = int(m.previous[j]) {
			clear(longer)
			for node := j - 1; node > 0; node &= node - 1 {
				weight := powers[before-changed[node]+j-1-node]
				for q, sum := range tree[node*levels:][:levels] {
					longer[q] += weight * sum
				}
			}
			total += m.ends[levels]
			for node := j; node < n; node += node & -node {
				old, weight := powers[before+1-changed[node]], powers[node-j]
				sums := tree[node*levels:][:levels]
				for q, end := range shorter {
					sums[q] = old*sums[q] + weight*end
				}
				changed[node] = before + 1
			}
		}
	}
	return m.scale() * total
}
