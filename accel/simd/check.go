package simd

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/mercer-go/mercer/accel/internal/cpu"
	"github.com/mercer-go/mercer/accel/internal/portable"
	"github.com/mercer-go/mercer/internal/compute"
)

// selfCheck runs each routine once, on sizes that reach all its tile heights.
func selfCheck[T cpu.Float](table *cpu.Table[T]) error {
	for _, r := range routines[T]() {
		if err := r.compare(table, size{m: 19, panels: 1, k: 5}, func(bytes int) []byte { return make([]byte, bytes) }); err != nil {
			return fmt.Errorf("%w: %w", compute.ErrSelfCheck, err)
		}
	}
	return nil
}

// size is that of a call. Its columns are panels times the least width that the routine takes.
type size struct{ m, panels, k int }

// routine calls one entry of a table on seeded inputs, and returns its outputs.
type routine[T cpu.Float] struct {
	name  string
	width int // in multiples of NR
	call  func(t *cpu.Table[T], in *inputs[T], m, n, k int) []float64
}

// compare checks table's routine against its twin in Go, with memory from alloc.
func (r routine[T]) compare(table *cpu.Table[T], s size, alloc func(bytes int) []byte) error {
	tolerance := map[compute.Precision]float64{compute.Float64: 1e-13, compute.Float32: 1e-5}[cpu.PrecisionOf[T]()]
	run := func(t *cpu.Table[T]) []float64 {
		return r.call(t, &inputs[T]{t.NR, rand.New(rand.NewPCG(1, 1)), alloc}, s.m, s.panels*r.width*table.NR, s.k)
	}
	got, want := run(table), run(portable.Table[T]())
	for i, w := range want {
		if !(math.Abs(got[i]-w) <= tolerance*max(1, math.Abs(w))) {
			return fmt.Errorf("%s in %v at size %v: result %d is %v, want %v", r.name, cpu.PrecisionOf[T](), s, i, got[i], w)
		}
	}
	return nil
}

func routines[T cpu.Float]() []routine[T] {
	type table = *cpu.Table[T]
	all := []routine[T]{
		{"Mul", 1, func(t table, in *inputs[T], m, n, k int) []float64 {
			c := in.values(m * n)
			t.Mul(m, n, k, 0.5, in.values(m*k), k, in.packed(k, n), T(k%2)/4, c, n)
			return widen(c)
		}},
		{"MulSparse", 4, func(t table, in *inputs[T], m, n, k int) []float64 {
			start, index := in.pattern(m, k)
			c := in.values(m * n)
			t.MulSparse(m, n, k, start, index, in.values(len(index)), in.packed(k, n), c, n)
			return widen(c)
		}},
		{"Solve", 1, func(t table, in *inputs[T], m, n, _ int) []float64 {
			l, inverse, b := in.values(m*m), in.values(m), in.packed(m, n)
			for i := range l {
				l[i] /= T(m)
			}
			for j := 0; j < n; j += t.NR {
				t.Solve(m, l, m, inverse, b[j*m:])
			}
			return in.unpacked(b, m, n)
		}},
		{"Pack", 1, func(t table, in *inputs[T], m, n, _ int) []float64 {
			b := in.packed(m, n)
			t.Pack(m, n, in.values(m*n), n, b, m*t.NR)
			return in.unpacked(b, m, n)
		}},
		{"Transpose", 1, func(t table, in *inputs[T], m, n, _ int) []float64 {
			m -= m % 8
			b := in.values(n * m)
			t.Transpose(m, n, in.values(m*n), n, b, m)
			return widen(b)
		}},
		{"Hadamard and Axpy", 1, func(t table, in *inputs[T], _, n, _ int) []float64 {
			c := in.values(n)
			t.Hadamard(n, in.values(n), in.values(n), c)
			t.Axpy(n, 0.5, in.values(n), c)
			return widen(c)
		}},
		{"Dots and Accumulate", 1, func(t table, in *inputs[T], m, n, _ int) []float64 {
			a, x, y := in.values(m*n), draw[float64](in, n), draw[float64](in, m)
			t.Dots(m, n, a, n, x, y)
			t.Accumulate(m, n, a, n, y, x)
			return append(widen(x), y...)
		}},
		{"Combine", 1, func(t table, in *inputs[T], m, n, _ int) []float64 {
			start, y := place[int](in.alloc, m), draw[float64](in, n)
			for i := range start {
				start[i] = (m - 1 - i) * n
			}
			t.Combine(m, n, in.values(m*n), start, draw[float64](in, m), y)
			return widen(y)
		}},
		{"Step and Partner", 1, choosePair[T]},
		{"Distances and FromIntegers", 4, integerDistances[T]},
	}
	for _, r := range []compute.Reduction{compute.SquaredDistance, compute.Manhattan, compute.ChiSquared, compute.Harmonic, compute.Intersection} {
		all = append(all, routine[T]{fmt.Sprint("Reduce ", r), 1, func(t table, in *inputs[T], m, n, k int) []float64 {
			c := in.values(m * n)
			t.Reduce[r](m, n, k, in.values(m*k), k, in.packed(k, n), in.values(k), c, n)
			return widen(c)
		}})
	}
	for _, p := range []compute.Profile{compute.Identity, compute.Tanh, compute.Exponential, compute.Matern12, compute.Matern32, compute.Matern52, compute.RationalQuadratic} {
		all = append(all, routine[T]{fmt.Sprint("Profile ", p), 2, func(t table, in *inputs[T], m, n, k int) []float64 {
			m = (m + 7) / 8
			c := in.values(m * n)
			t.Profile[p](m, n, c, n, T(k), in.values(m), in.values(n), 1.5)
			return widen(c)
		}})
	}
	return all
}

// choosePair plants a clear best choice for each, since near ties may go either way.
func choosePair[T cpu.Float](t *cpu.Table[T], in *inputs[T], m, n, _ int) []float64 {
	if n == 0 {
		return nil
	}
	indicator, up, low, diagonal := in.values(n), in.values(n), in.values(n), in.values(n)
	for p := range n {
		up[p], low[p], diagonal[p] = cpu.Excluded*T(p%3/2), cpu.Excluded*T(p%5/4), diagonal[p]+2
	}
	indicator[m%n], up[m%n] = 3, 0
	indicator[(7*m+1)%n], low[(7*m+1)%n] = -9, 0
	ki := in.values(n)
	i := t.Step(n, 0.25, ki, in.values(n), indicator, up)
	j, gap := t.Partner(n, indicator[i], 2, 1e-12, ki, diagonal, indicator, low)
	return append(widen(indicator), float64(i), float64(j), float64(gap))
}

// integerDistances multiplies bytes. A table without integers, as the twin is, gives the distances by their definition.
func integerDistances[T cpu.Float](t *cpu.Table[T], in *inputs[T], m, n, d int) []float64 {
	x, y, c := in.bytes(m, d), in.bytes(n, d), place[T](in.alloc, m*n)
	w := t.Integers
	if w == nil {
		for at := range c {
			sum := 0
			for p, v := range x[at/n] {
				sum += int(v-y[at%n][p]) * int(v-y[at%n][p])
			}
			c[at] = T(sum)
		}
		return widen(c)
	}
	k := w.Words(d)
	a, b, column := place[uint32](in.alloc, m*(k+1)), place[uint32](in.alloc, n*(k+1)), make([]uint32, k+1)
	for i, values := range x {
		w.SetRow(a[i*(k+1):][:k+1], nil, values, true)
	}
	for j, values := range y {
		norm, _ := w.SetRow(column, nil, values, true)
		w.SetColumn(b, j, column, norm)
	}
	distances := place[int32](in.alloc, m*n)
	w.Distances(m, n, k, a, k+1, b, distances, n)
	t.FromIntegers(m*n, distances, c)
	return widen(c)
}
