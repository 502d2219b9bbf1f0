package cuda

import (
	"fmt"
	"slices"
	"testing"

	"github.com/mercer-go/mercer/internal/compute"
)

const benchmarkOrder = 32768

func must(b *testing.B, err error) {
	if err != nil {
		b.Fatal(err)
	}
}

// resident returns points of d features, and a matrix for their kernel values.
func resident(b *testing.B, d int) (compute.Points, compute.Matrix) {
	backend := gpu(b)
	x, err := backend.Load(b.Context(), rbfOnNormals(benchmarkOrder, d), compute.Float64)
	must(b, err)
	b.Cleanup(x.Free)
	k, err := backend.NewMatrix(benchmarkOrder, benchmarkOrder, compute.Float64)
	must(b, err)
	b.Cleanup(k.Free)
	return x, k
}

// Both triangles, as other libraries give.
func BenchmarkGram(b *testing.B) {
	for _, d := range []int{16, 128, 784} {
		b.Run(fmt.Sprintf("d=%d", d), func(b *testing.B) {
			x, k := resident(b, d)
			for b.Loop() {
				must(b, x.Fill(b.Context(), k, nil))
			}
		})
	}
}

func BenchmarkCholesky(b *testing.B) {
	x, k := resident(b, 16)
	for b.Loop() {
		b.StopTimer()
		must(b, x.Gram(b.Context(), k))
		must(b, k.AddDiagonal(slices.Repeat([]float64{1}, benchmarkOrder)))
		b.StartTimer()
		must(b, k.Cholesky(b.Context()))
	}
}
