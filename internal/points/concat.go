package points

import (
	"fmt"
	"slices"
)

// Concat returns a copy of the points of a followed by those of b. Both must
// have passed From. The result is Annotated if either of them is: absent
// weights count as 1 and absent noise as 0. Dense and sparse vectors join as sparse ones.
func Concat(a, b Set) (Set, error) {
	x, y := flatten(a), flatten(b)
	joined := concat(x.Set, y.Set)
	if joined == nil {
		return nil, fmt.Errorf("cannot add %s to %s", Describe(y.Set), Describe(x.Set))
	}
	_, annotatedA := a.(Annotated)
	_, annotatedB := b.(Annotated)
	if !annotatedA && !annotatedB {
		return joined, nil
	}
	return Annotated{
		Set:     joined,
		Weights: concatFilling(x.Weights, y.Weights, Len(x), Len(y), 1),
		Noise:   concatFilling(x.Noise, y.Noise, Len(x), Len(y), 0),
	}, nil
}

// Describe names the kind of points in x, for a message.
func Describe(x Set) string {
	switch x := flatten(x).Set.(type) {
	case *Dense:
		return fmt.Sprintf("vectors of length %d", x.Cols)
	case *Sparse:
		return "sparse vectors"
	case Strings:
		return "strings"
	case Graphs:
		return "graphs"
	case *Precomputed:
		return fmt.Sprintf("precomputed kernel values against %d points", x.K.Cols)
	}
	return "items"
}

// concat returns nil if the sets do not match.
func concat(a, b Set) Set {
	switch a := a.(type) {
	case Vectors:
		if b, ok := b.(Vectors); ok {
			return concatVectors(a, b)
		}
	case Strings:
		if b, ok := b.(Strings); ok {
			return slices.Concat(a, b)
		}
	case Graphs:
		if b, ok := b.(Graphs); ok {
			return Clone(slices.Concat(a, b))
		}
	case Items:
		if b, ok := b.(Items); ok {
			return slices.Concat(a, b)
		}
	case *Precomputed:
		if b, ok := b.(*Precomputed); ok && a.K.Cols == b.K.Cols {
			return &Precomputed{
				K:      concatVectors(a.K, b.K).(*Dense),
				Self:   concatKnown(a.Self, b.Self),
				Column: concatKnown(a.Column, b.Column),
			}
		}
	}
	return nil
}

func concatVectors(a, b Vectors) Set {
	x, denseA := a.(*Dense)
	y, denseB := b.(*Dense)
	if !denseA || !denseB {
		return concatSparse(ToSparse(a), ToSparse(b))
	}
	if x.Cols != y.Cols {
		return nil
	}
	out := NewDense(x.Rows+y.Rows, x.Cols)
	for i := range x.Rows {
		copy(out.Row(i), x.Row(i))
	}
	for i := range y.Rows {
		copy(out.Row(x.Rows+i), y.Row(i))
	}
	return out
}

func concatSparse(a, b *Sparse) *Sparse {
	out := NewSparse(max(a.Cols, b.Cols), Len(a)+Len(b), 0)
	for _, s := range []*Sparse{a, b} {
		for i := range Len(s) {
			out.Append(s.Row(i))
		}
	}
	return out
}

// concatKnown joins values that mean nothing unless every point has one.
func concatKnown[E any](a, b []E) []E {
	if a == nil || b == nil {
		return nil
	}
	return slices.Concat(a, b)
}

func concatFilling(a, b []float64, na, nb int, absent float64) []float64 {
	if a == nil && b == nil {
		return nil
	}
	out := slices.Repeat([]float64{absent}, na+nb)
	copy(out, a)
	copy(out[na:], b)
	return out
}
