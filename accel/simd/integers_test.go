package simd

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/mercer-go/mercer/accel/internal/cpu"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/compute/reference"
	"github.com/mercer-go/mercer/internal/points"
)

func TestWholeNumbersAloneTakeIntegerProducts(t *testing.T) {
	const m, n, d = 9, 70, 101
	rng := rand.New(rand.NewPCG(1, 2))
	pixels := func(rows int, last float64) *points.Dense {
		x := points.NewDense(rows, d)
		for i := range x.Data {
			x.Data[i] = float64(rng.IntN(256))
		}
		x.Data[len(x.Data)-1] = last
		return x
	}
	cases := []struct {
		name  string
		x, z  points.Vectors
		whole bool
	}{
		{"pixels", pixels(n, 255), pixels(m, 0), true},
		{"sparse pixels", points.ToSparse(pixels(n, 1)), points.ToSparse(pixels(m, 1)), true},
		{"a fraction among the points", pixels(n, 0.5), pixels(m, 1), false},
		{"a fraction among the queries", pixels(n, 1), pixels(m, 0.5), false},
		{"a large query", pixels(n, 1), pixels(m, 256), false},
		{"a negative query", pixels(n, 1), pixels(m, -1), false},
	}
	eachSet(t, func(t *testing.T, name string, set tables) {
		if set.double.Integers == nil {
			t.Skip("this processor has no faster integer products")
		}
		table, counted, calls := *set.double, *set.double.Integers, 0
		table.Integers, counted.Distances = &counted, func(m, n, k int, a []uint32, lda int, b []uint32, c []int32, ldc int) {
			calls++
			set.double.Integers.Distances(m, n, k, a, lda, b, c, ldc)
		}
		b := cpu.New(name, rates, &table, set.single, 1)
		for _, f := range []compute.Factor{
			{Reduction: compute.SquaredDistance, Profile: compute.Exponential, Gamma: 1e-6},
			{Reduction: compute.Dot, Profile: compute.Polynomial, Gamma: 3e-7, Offset: 0.5, Power: 2},
		} {
			program := compute.Program{Terms: []compute.Term{{Scale: 1, Factors: []int{0}}}, Factors: []compute.Factor{f}}
			for _, c := range cases {
				calls = 0
				x, err := b.Load(t.Context(), compute.Source{Program: program, Vectors: c.x}, compute.Float64)
				if err != nil {
					t.Fatal(err)
				}
				k, err := x.Query(t.Context(), compute.Source{Program: program, Vectors: c.z})
				if err != nil {
					t.Fatal(err)
				}
				got, want := points.NewDense(m, n), reference.NewKernel(program, c.z, c.x)
				if err := compute.Modify(b, compute.Float64, got, func(dst compute.Matrix) error { return k.Fill(t.Context(), dst, nil) }); err != nil {
					t.Fatal(err)
				}
				if calls > 0 != c.whole {
					t.Errorf("%s took %d integer products", c.name, calls)
				}
				for at, v := range got.Data {
					if !(math.Abs(v-want.At(at/n, at%n)) < 1e-14) {
						t.Fatalf("%s: value %d is %v, want %v", c.name, at, v, want.At(at/n, at%n))
					}
				}
			}
		}
	})
}
