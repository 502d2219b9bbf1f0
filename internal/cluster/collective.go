package cluster

import (
	"bytes"
	"encoding/gob"
	"math"
	"slices"
	"unsafe"

	"gonum.org/v1/gonum/floats"
)

// Sum replaces v by the sum of every rank's. It adds in order of rank, so all
// get the same bits, whatever the network and the library that carry them.
func (g *Group) Sum(v []float64) error { return g.reduce(summing, v, floats.Add) }

// Max replaces each entry of v by the largest that any rank has there, or by NaN if one has that.
func (g *Group) Max(v []float64) error {
	return g.reduce(maximising, v, func(dst, src []float64) {
		for i, x := range src {
			dst[i] = max(dst[i], x)
		}
	})
}

// Total is Sum for one number.
func (g *Group) Total(x float64) (float64, error) {
	v := []float64{x}
	err := g.Sum(v)
	return v[0], err
}

// Largest is Max for one number.
func (g *Group) Largest(x float64) (float64, error) {
	v := []float64{x}
	err := g.Max(v)
	return v[0], err
}

// Extremes returns the least and the greatest of all the ranks' values, or +Inf and -Inf if there are none.
func (g *Group) Extremes(values []float64) (low, high float64, err error) {
	v := []float64{math.Inf(-1), math.Inf(-1)}
	if len(values) > 0 {
		v = []float64{-slices.Min(values), slices.Max(values)}
	}
	err = g.Max(v)
	return -v[0], v[1], err
}

// reduce has each rank combine one part of v, and then pools the parts. A rank receives under twice v's size, however many there are.
func (g *Group) reduce(s step, v []float64, combine func(dst, src []float64)) error {
	if g == nil {
		return nil
	}
	if _, err := g.meet(s, len(v)); err != nil {
		return err
	}
	var arrived []float64
	for chunk := range slices.Chunk(v, largestMessage/8) {
		bounds := make([]int, g.Size()+1)
		for r := range bounds {
			bounds[r] = 8 * boundary(len(chunk), r, g.Size())
		}
		lo, hi := g.Share(len(chunk))
		own := chunk[lo:hi]
		arrived = slices.Grow(arrived[:0], g.Size()*len(own))[:g.Size()*len(own)]
		if err := g.carry(8*(len(arrived)-len(own)), func() error { return g.transport.AllToAll(bytesOf(chunk), bounds, bytesOf(arrived)) }); err != nil {
			return err
		}
		copy(own, arrived)
		for r := 1; r < g.Size(); r++ {
			combine(own, arrived[r*len(own):][:len(own)])
		}
		if err := g.allGather(bytesOf(chunk), bounds); err != nil {
			return err
		}
	}
	return nil
}

// Broadcast overwrites v with rank 0's, which has the same length.
func (g *Group) Broadcast(v []float64) error {
	if g == nil {
		return nil
	}
	lengths, err := g.meet(broadcasting, len(v))
	if err != nil {
		return err
	}
	if slices.Min(lengths) != slices.Max(lengths) {
		g.failure = errOutOfStep
		return g.failure
	}
	return g.broadcast(bytesOf(v), 0)
}

// Number is what can be sent as it lies in memory.
type Number interface {
	~byte | ~int32 | ~int | ~uint64 | ~float64
}

// Concat returns every rank's values, one after another.
func Concat[E Number](g *Group, own []E) ([]E, error) {
	if g == nil {
		return own, nil
	}
	all, _, err := concat(g, own)
	return all, err
}

// ConcatAny is [Concat] for values of any type, which travel as in [Gather].
func ConcatAny[E any](g *Group, own []E) ([]E, error) {
	if g == nil {
		return own, nil
	}
	parts, err := Gather(g, own)
	return slices.Concat(parts...), err
}

// concat also says where the values lie: those of rank r are from bounds[r] to bounds[r+1].
func concat[E Number](g *Group, own []E) (all []E, bounds []int, err error) {
	lengths, err := g.meet(gathering, len(own))
	if err != nil {
		return nil, nil, err
	}
	bounds, byteBounds := make([]int, g.Size()+1), make([]int, g.Size()+1)
	for r, length := range lengths {
		bounds[r+1] = bounds[r] + length
		byteBounds[r+1] = bounds[r+1] * int(unsafe.Sizeof(E(0)))
	}
	all = make([]E, bounds[g.Size()])
	copy(all[bounds[g.Rank()]:], own)
	return all, bounds, g.allGather(bytesOf(all), byteBounds)
}

// Gather returns every rank's value, in order of rank. Values travel by [gob], which
// takes only exported fields, turns empty slices to nil, and drops a pointer to a zero.
func Gather[T any](g *Group, own T) ([]T, error) {
	if g == nil {
		return []T{own}, nil
	}
	text, err := encode(envelope[T]{own})
	if err != nil {
		return nil, err
	}
	all, bounds, err := concat(g, text)
	if err != nil {
		return nil, err
	}
	values := make([]T, g.Size())
	for r := range values {
		var e envelope[T]
		if err := decode(all[bounds[r]:bounds[r+1]], &e); err != nil {
			return nil, err
		}
		values[r] = e.Value
	}
	return values, nil
}

// First returns rank 0's value, which travels as in [Gather]. The other ranks' are ignored.
func First[T any](g *Group, own T) (_ T, err error) {
	if g == nil {
		return own, nil
	}
	var text []byte
	if g.Rank() == 0 {
		if text, err = encode(envelope[T]{own}); err != nil {
			return own, err
		}
	}
	lengths, err := g.meet(broadcasting, len(text))
	if err != nil {
		return own, err
	}
	if g.Rank() == 0 {
		return own, g.broadcast(text, 0)
	}
	text = make([]byte, lengths[0])
	if err := g.broadcast(text, 0); err != nil {
		return own, err
	}
	var e envelope[T]
	err = decode(text, &e)
	return e.Value, err
}

// envelope lets gob take a nil pointer or an interface.
type envelope[T any] struct{ Value T }

func encode(v any) ([]byte, error) {
	var b bytes.Buffer
	err := gob.NewEncoder(&b).Encode(v)
	return b.Bytes(), err
}

func decode(text []byte, v any) error { return gob.NewDecoder(bytes.NewReader(text)).Decode(v) }
