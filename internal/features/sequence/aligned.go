package sequence

import (
	"context"
	"math/bits"

	"github.com/mercer-go/mercer/internal/points"
)

// Aligned is the weighted-degree kernel matrix k(Z,X). It compares 64 positions
// at a time: a string is held as planes, each with one bit of every symbol.
type Aligned struct {
	training *Set
	z, x     []sliced
	planes   int
	weights  []float64 // of a word of 1, 2, … symbols
}

// sliced is a string as one word of each plane for every 64 symbols.
type sliced struct {
	length int
	words  []uint64
}

// NewAligned returns k(X,X).
func NewAligned(ctx context.Context, x *Set, degree int) (_ *Aligned, err error) {
	a := &Aligned{training: x, planes: bits.Len(uint(len(x.alphabet))), weights: make([]float64, degree)}
	for q := range a.weights {
		a.weights[q] = 2 * float64(degree-q) / float64(degree*(degree+1))
	}
	a.x, err = a.slice(ctx, x)
	a.z = a.x
	return a, err
}

// Query returns k(Z,X).
func (a Aligned) Query(ctx context.Context, z []string) (*Aligned, error) {
	set, err := a.training.encode(ctx, z)
	if err != nil {
		return nil, err
	}
	a.z, err = a.slice(ctx, set)
	return &a, err
}

// slice writes a symbol that training never saw as 0, which matches none of X's.
func (a *Aligned) slice(ctx context.Context, set *Set) ([]sliced, error) {
	out := make([]sliced, len(set.strings))
	for i, s := range set.strings {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		out[i] = sliced{len(s), make([]uint64, (len(s)+63)/64*a.planes)}
		for j, c := range s {
			for p := 0; p < a.planes && int(c) <= len(a.training.alphabet); p++ {
				out[i].words[j/64*a.planes+p] |= uint64(c>>p&1) << (j % 64)
			}
		}
	}
	return out, nil
}

// Self returns k(zᵢ,zᵢ).
func (a *Aligned) Self(_ context.Context, i int) float64 {
	sum := 0.0
	for q, weight := range a.weights {
		sum += weight * float64(max(a.z[i].length-q, 0))
	}
	return sum
}

// Block sets dst to the given rows and columns.
func (a *Aligned) Block(ctx context.Context, dst *points.Dense, rows, cols []int) {
	equal := make([]uint64, (a.training.longest+63)/64)
	for r, i := range rows {
		if ctx.Err() != nil {
			return
		}
		out := dst.Row(r)
		for c, j := range cols {
			out[c] = a.weigh(a.compare(equal, a.z[i], a.x[j]))
		}
	}
}

// compare returns, in equal, a bit for each position at which s and t agree.
func (a *Aligned) compare(equal []uint64, s, t sliced) []uint64 {
	length := uint(min(s.length, t.length))
	equal = equal[:(length+63)/64]
	for w := range equal {
		var differ uint64
		theirs := t.words[w*a.planes:][:a.planes]
		for p, word := range s.words[w*a.planes:][:a.planes] {
			differ |= word ^ theirs[p]
		}
		equal[w] = ^differ
	}
	if tail := length % 64; tail != 0 {
		equal[len(equal)-1] &= 1<<tail - 1
	}
	return equal
}

// weigh sums the weights of the runs of bits in equal, which it overwrites: after
// q rounds, a bit is left wherever a run of q + 1 ends.
func (a *Aligned) weigh(equal []uint64) float64 {
	sum := 0.0
	for _, weight := range a.weights {
		count, carry := 0, uint64(0)
		for w, word := range equal {
			count += bits.OnesCount64(word)
			equal[w], carry = word&(word<<1|carry), word>>63
		}
		if count == 0 {
			break
		}
		sum += weight * float64(count)
	}
	return sum
}
