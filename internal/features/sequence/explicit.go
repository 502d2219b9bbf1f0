package sequence

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/points"
)

// Limits on explicit features: the words, and their values for all of X (256 MiB).
const (
	maxWords  = 1 << 16
	maxValues = 1 << 25
)

// PrefersFeatures reports whether Features and their inner products give k(X,X)
// sooner than comparing the strings would on a SIMD backend.
func (g *Gapped) PrefersFeatures() bool {
	const simdLanes = 8
	n, symbols := float64(len(g.x.strings)), float64(len(g.x.alphabet))
	words := math.Pow(symbols, float64(g.length))
	if words == 0 || words > maxWords || n*words > maxValues {
		return false
	}
	perString := featureCost * (words + 2*g.meanLength*words/symbols)
	return words*multiplyCost+2*perString/n < min(g.sparseCost(), g.With(GapRow{Lanes: simdLanes}).denseCost())
}

// Features returns, for each string of Z, a feature for each word over X's
// alphabet. One more stands for all words with a symbol that X lacks: it is 0 for
// X, and makes the squared norm k(z,z).
func (g *Gapped) Features(ctx context.Context) (*points.Dense, error) {
	symbols := len(g.x.alphabet)
	// prefixes[q] sums λ^gaps, up to the current position, for each word of q symbols.
	// Words with the same last symbol lie together.
	prefixes, words := make([][]float64, g.length+1), 1
	for q := range g.length {
		prefixes[q], words = make([]float64, words), words*symbols
	}
	prefixes[0][0] = 1
	out := points.NewDense(len(g.z.strings), words+1)
	for i, s := range g.z.strings {
		row := out.Row(i)
		prefixes[g.length] = row[:words]
		for _, sums := range prefixes[1:] {
			clear(sums)
		}
		for j, c := range s {
			if j%rowsPerPoll == 0 && ctx.Err() != nil {
				return nil, ctx.Err()
			}
			for q := g.length; q > 0; q-- {
				if q < g.length {
					floats.Scale(g.lambda, prefixes[q])
				}
				if shorter := prefixes[q-1]; int(c) <= symbols {
					floats.Add(prefixes[q][int(c-1)*len(shorter):][:len(shorter)], shorter)
				}
			}
		}
		floats.Scale(math.Pow(g.lambda, float64(g.length)), row)
		if len(s) > 0 && int(slices.Max(s)) > symbols {
			row[words] = math.Sqrt(max(g.Self(ctx, i)-floats.Dot(row, row), 0))
		}
	}
	return out, ctx.Err()
}
