package simd

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// These benchmarks time the engine alone, into memory already held, for tuning. kbench times what users see.

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func normal(n, d int) *points.Dense {
	x, rng := points.NewDense(n, d), rand.New(rand.NewPCG(1, 1))
	for i := range x.Data {
		x.Data[i] = rng.NormFloat64()
	}
	return x
}

type fixture struct {
	*testing.B
	x       compute.Points
	k, rows compute.Matrix
}

// benchmark runs body on an RBF kernel of each size n×d, with each set and precision.
func benchmark(b *testing.B, sizes [][2]int, body func(f fixture, n, d int) (flops float64)) {
	for _, name := range []string{"avx2", "avx512", "neon"} {
		backend, err := Open(name, 0)
		for _, p := range []compute.Precision{compute.Float64, compute.Float32} {
			for i := 0; i < len(sizes) && err == nil; i++ {
				n, d := sizes[i][0], sizes[i][1]
				b.Run(fmt.Sprintf("%s/%v/n=%d/d=%d", name, p, n, d), func(b *testing.B) {
					rbf := compute.Program{Terms: []compute.Term{{Scale: 1, Factors: []int{0}}},
						Factors: []compute.Factor{{Reduction: compute.SquaredDistance, Profile: compute.Exponential, Gamma: 1 / float64(d)}}}
					f := fixture{b, must(backend.Load(b.Context(), compute.Source{Program: rbf, Vectors: normal(n, d)}, p)),
						must(backend.NewMatrix(n, n, p)), must(backend.Upload(normal(1024, n), p))}
					defer f.k.Free()
					f.gram()
					b.ReportMetric(body(f, n, d)*float64(b.N)/b.Elapsed().Seconds()/1e9, "Gflop/s")
				})
			}
		}
	}
}

func (f fixture) check(err error) {
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) gram() {
	n, _ := f.k.Dims()
	shift := make([]float64, n)
	for i := range shift {
		shift[i] = 1
	}
	f.check(f.x.Gram(f.Context(), f.k))
	f.check(f.k.AddDiagonal(shift))
}

func BenchmarkFill(b *testing.B) {
	benchmark(b, [][2]int{{8192, 16}, {8192, 128}, {8192, 784}}, func(f fixture, n, d int) float64 {
		for f.Loop() {
			f.check(f.x.Fill(f.Context(), f.k, nil))
		}
		return float64(n) * float64(n*d)
	})
}

func BenchmarkApply(b *testing.B) {
	benchmark(b, [][2]int{{8192, 16}}, func(f fixture, n, d int) float64 {
		z := must(f.x.Query(f.Context(), compute.Source{Vectors: normal(n, d)}))
		dst, w := normal(1, n), normal(1, n)
		for f.Loop() {
			f.check(z.Apply(f.Context(), dst, w))
		}
		return 2 * float64(n) * float64(n*d)
	})
}

func BenchmarkCholesky(b *testing.B) {
	benchmark(b, [][2]int{{256, 16}, {1024, 16}, {4096, 16}}, func(f fixture, n, _ int) float64 {
		for f.Loop() {
			f.check(f.k.Cholesky(f.Context()))
			f.StopTimer()
			f.gram()
			f.StartTimer()
		}
		return float64(n) * float64(n*n) / 3
	})
}

func BenchmarkSolve(b *testing.B) {
	benchmark(b, [][2]int{{4096, 16}}, func(f fixture, n, _ int) float64 {
		f.check(f.k.Cholesky(f.Context()))
		for f.Loop() {
			f.check(f.rows.Solve(f.Context(), f.k, compute.NoTrans))
			f.check(f.rows.Solve(f.Context(), f.k, compute.Trans))
		}
		return 2 * 1024 * float64(n*n)
	})
}

func BenchmarkRankK(b *testing.B) {
	benchmark(b, [][2]int{{4096, 16}}, func(f fixture, n, _ int) float64 {
		for f.Loop() {
			f.check(f.k.RankK(f.Context(), 1, f.rows, compute.Trans, 0))
		}
		return 1024 * float64(n*n)
	})
}

func BenchmarkMulSymmetric(b *testing.B) {
	benchmark(b, [][2]int{{8192, 16}}, func(f fixture, n, _ int) float64 {
		for f.Loop() {
			f.check(f.rows.Slice(0, 1, 0, n).MulSymmetric(f.Context(), f.rows.Slice(1, 2, 0, n), f.k))
		}
		return 2 * float64(n*n)
	})
}
