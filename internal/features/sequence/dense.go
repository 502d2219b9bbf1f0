package sequence

import (
	"cmp"
	"context"
	"slices"

	"github.com/mercer-go/mercer/internal/points"
)

// GapRow advances one row of the dynamic programme for Lanes strings at once.
type GapRow struct {
	Lanes int
	// Run goes along n columns of Lanes values each, with a running sum for each lane:
	//
	//	sum = decay·sum + shorter where t equals symbol, or else decay·sum
	//	row = decay·row + sum
	Run func(n int, symbol, decay float64, t, shorter, row []float64)
}

// portableLanes are enough to hide the latency of each lane's running sum.
const portableLanes = 2

func portableGapRow(n int, symbol, decay float64, t, shorter, row []float64) {
	t = t[:n*portableLanes]
	shorter, row = shorter[:len(t)], row[:len(t)]
	var even, odd float64
	for j := 1; j < len(t); j += portableLanes {
		even = decay*even + shorter[j-1]*indicator(t[j-1] == symbol)
		odd = decay*odd + shorter[j]*indicator(t[j] == symbol)
		row[j-1], row[j] = decay*row[j-1]+even, decay*row[j]+odd
	}
}

// indicator compiles to no branch, which matches would make unpredictable.
func indicator(match bool) float64 {
	i := 0
	if match {
		i = 1
	}
	return [2]float64{0, 1}[i]
}

// denseBlock runs the O(p|s||t|) dynamic programme of Lodhi et al., with one
// string t in each lane. Strings of like length go together, so that few lanes idle.
func (g *Gapped) denseBlock(ctx context.Context, dst *points.Dense, rows, cols []int) {
	text := func(c int) []int32 { return g.x.strings[cols[c]] }
	order := points.Range(0, len(cols))
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(len(text(b)), len(text(a))) })
	lanes, scale := g.gapRow.Lanes, g.scale()
	var t, table []float64
	for group := range slices.Chunk(order, lanes) {
		n := len(text(group[0]))
		if t == nil { // the first group is the longest
			t, table = make([]float64, n*lanes), make([]float64, (g.length+1)*(n+1)*lanes)
		}
		clear(t) // no symbol is 0
		for lane, c := range group {
			for j, symbol := range text(c) {
				t[j*lanes+lane] = float64(symbol)
			}
		}
		for r, i := range rows {
			if ctx.Err() != nil {
				return
			}
			sums := g.programme(ctx, table, g.z.strings[i], t[:n*lanes])
			for lane, c := range group {
				dst.Row(r)[c] = scale * sums[lane]
			}
		}
	}
}

// programme returns Σ Mp between s and the string in each lane of t. table holds
// the latest row of each Aq, after a column for the empty prefix of t.
func (g *Gapped) programme(ctx context.Context, table []float64, s []int32, t []float64) []float64 {
	lanes, p := g.gapRow.Lanes, g.length
	n, width := len(t)/lanes, len(t)+lanes
	table = table[:(p+1)*width]
	for j := range width {
		table[j] = 1
	}
	clear(table[width:])
	for i, symbol := range s {
		if (i+1)%rowsPerPoll == 0 && ctx.Err() != nil {
			break
		}
		// Longest first, so that each reads the last row of the one below. The longest
		// does not decay, which makes its last column the plain sum.
		for q, decay := p, 1.0; q > 0; q, decay = q-1, g.lambda {
			g.gapRow.Run(n, float64(symbol), decay, t, table[(q-1)*width:], table[q*width+lanes:])
		}
	}
	return table[len(table)-lanes:]
}
