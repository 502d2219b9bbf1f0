package points

import (
	"context"
	"encoding/json"
	"math"
	"math/bits"
)

// Hash is a running digest of numbers and text. It is the same in every process and release,
// and tells apart data that differ by accident, not by design.
type Hash uint64

// Word returns h with w added.
func (h Hash) Word(w uint64) Hash {
	const golden = 0x9e3779b97f4a7c15
	mixed := (uint64(h) + golden) ^ w
	hi, lo := bits.Mul64(mixed, golden)
	return Hash(hi ^ lo)
}

// Floats returns h with the values added.
func (h Hash) Floats(values ...float64) Hash {
	for _, v := range values {
		h = h.Word(math.Float64bits(v))
	}
	return h.Word(uint64(len(values)))
}

// Ints returns h with the values added.
func (h Hash) Ints(values ...int) Hash {
	for _, v := range values {
		h = h.Word(uint64(v))
	}
	return h.Word(uint64(len(values)))
}

// Text returns h with s added.
func (h Hash) Text(s string) Hash {
	for i := range len(s) {
		h = h.Word(uint64(s[i]))
	}
	return h.Word(uint64(len(s)))
}

// Digest returns a digest of the points of x, which are numbered from first, with their annotations and
// whatever more adds for each. The digests of the parts of a set add up to that of the whole, however it is cut.
func Digest(ctx context.Context, x Set, first int, more func(h Hash, i int) Hash) (sum Hash, err error) {
	a := flatten(x)
	err = Walk(ctx, a.Set, Len(a), func(i int) {
		index, values := StoredValues(a.Set, i)
		h := Hash(first + i).Floats(values...)
		for _, j := range index {
			h = h.Word(uint64(j))
		}
		switch set := a.Set.(type) {
		case Strings:
			h = h.Text(set[i])
		case Graphs:
			h = h.Ints(set[i].Labels...)
			for _, edge := range set[i].Edges {
				h = h.Ints(edge[:]...)
			}
		case Items:
			text, _ := json.Marshal(set[i]) // as a model file holds it; an item that JSON cannot spell adds nothing
			h = h.Text(string(text))
		}
		sum += more(h.Floats(span(a.Weights, i, i+1)...).Floats(span(a.Noise, i, i+1)...), i)
	})
	return sum, err
}
