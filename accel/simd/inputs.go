package simd

import (
	"math/rand/v2"
	"unsafe"

	"github.com/mercer-go/mercer/accel/internal/cpu"
)

// inputs draws the same operands for two tables, each in its own panel width.
type inputs[T cpu.Float] struct {
	nr    int
	rng   *rand.Rand
	alloc func(bytes int) []byte
}

func place[E any](alloc func(bytes int) []byte, n int) []E {
	var element E
	return unsafe.Slice((*E)(unsafe.Pointer(unsafe.SliceData(alloc(n*int(unsafe.Sizeof(element)))))), n)
}

// draw returns n values between 0 and 1.
func draw[E, T cpu.Float](in *inputs[T], n int) []E {
	v := place[E](in.alloc, n)
	for i := range v {
		v[i] = E(in.rng.Float32())
	}
	return v
}

func (in *inputs[T]) values(n int) []T { return draw[T](in, n) }

// bytes returns n points of d whole numbers below 256.
func (in *inputs[T]) bytes(n, d int) (points [][]float64) {
	for range n {
		point := make([]float64, d)
		for j := range point {
			point[j] = float64(in.rng.IntN(256))
		}
		points = append(points, point)
	}
	return points
}

// each visits the entries of a packed k×n matrix in row-major order.
func (in *inputs[T]) each(b []T, k, n int, visit func(entry *T)) {
	for p := range k {
		for j := range n {
			visit(&b[j/in.nr*in.nr*k+p*in.nr+j%in.nr])
		}
	}
}

func (in *inputs[T]) packed(k, n int) []T {
	b := place[T](in.alloc, k*n)
	in.each(b, k, n, func(entry *T) { *entry = T(in.rng.Float32()) })
	return b
}

func (in *inputs[T]) unpacked(b []T, k, n int) (values []float64) {
	in.each(b, k, n, func(entry *T) { values = append(values, float64(*entry)) })
	return values
}

// pattern returns compressed rows with about half of k columns.
func (in *inputs[T]) pattern(m, k int) (start []int, index []int32) {
	start = place[int](in.alloc, m+1)
	start[0] = 0
	for i := range m {
		for j := range int32(k) {
			if in.rng.IntN(2) == 0 {
				index = append(index, j)
			}
		}
		start[i+1] = len(index)
	}
	return start, append(place[int32](in.alloc, len(index))[:0], index...)
}

func widen[T cpu.Float](v []T) []float64 {
	wide := make([]float64, len(v))
	for i, x := range v {
		wide[i] = float64(x)
	}
	return wide
}
