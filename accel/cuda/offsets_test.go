//go:build amd64 || arm64

package cuda

import (
	"errors"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/mercer-go/mercer/accel/cuda/internal/kernel"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// vast returns memory that is not set, of which the emulator maps only what is used.
func vast(t *testing.T, b *backend, bytes int) (*holding, pointer) {
	h, at := b.newHolding(), pointer(0)
	err := h.create(t.Context(), func(_ *call, alloc allocator) { at = alloc(bytes) })
	if errors.Is(err, compute.ErrMemory) {
		t.Skip(err)
	}
	must(t, err)
	t.Cleanup(h.free)
	return h, at
}

// The same work on a compact matrix, and on one whose last columns lie past 2³¹ entries, must agree.
func TestOffsetsPast32Bits(t *testing.T) {
	const n, stride = 150, 1 << 24
	src := rbfOnNormals(n, 3)
	for _, p := range []compute.Precision{compute.Float64, compute.Float32} {
		t.Run(p.String(), func(t *testing.T) {
			b, ctx := *gpu(t), t.Context()
			b.tuning = smallTuning()
			b.productWidth, b.strip = 4, 2*n*kernel.Tile
			memory, at := vast(t, &b, n*stride*p.Size())
			x, err := b.Load(ctx, src, p)
			must(t, err)
			defer x.Free()
			results := func(ld int) (all []any) {
				k := &matrix{view{at, n, n, ld, p}, memory, true}
				keep := func(errs ...error) {
					values := points.NewDense(n, n)
					must(t, append(errs, k.Read(values))...)
					all = append(all, values)
				}
				ones, norms, picked := slices.Repeat([]float64{1}, n), make([]float64, n), points.NewDense(2, n)
				keep(x.Fill(ctx, k, points.Range(0, n)))
				keep(k.Write(points.NewDense(n, n)), x.Fill(ctx, k, nil))
				keep(k.AddDiagonal(ones), k.Scale(ones, slices.Repeat([]float64{2}, n)), k.SquaredNorms(norms, compute.Trans))
				must(t, compute.Overwrite(&b, p, picked, func(m compute.Matrix) error { return m.Columns(k, []int{1, n - 1}) }))
				if p == compute.Float64 {
					gradient, err := x.Gradient(ctx, k)
					must(t, err)
					all = append(all, gradient)
				}
				// The libraries may round otherwise with another stride, so their result is compared to fewer digits.
				inverse := make([]float64, n)
				must(t, k.Cholesky(ctx), k.Invert(ctx), k.Diagonal(inverse))
				for i := range inverse {
					inverse[i] = math.Round(100 * inverse[i])
				}
				cache := &rowCache{x: x.(*pointSet), memory: memory, values: k.view}
				cache.forget()
				cache.hand = n - 10
				solutions, err := compute.Solve(ctx, &batch{cache}, alternatingLabels(n), nil)
				must(t, err)
				return append(all, norms, picked, inverse, solutions)
			}
			want := results(n)
			for i, got := range results(stride) {
				if !reflect.DeepEqual(got, want[i]) {
					t.Errorf("result %d differs", i)
				}
			}
		})
	}
}

// Only the last of 2²⁷ + 1 points is set, and its features lie past 2³¹ entries.
func TestPointsPast32Bits(t *testing.T) {
	const n, width = 1<<27 + 1, 16
	b, ones := gpu(t), slices.Repeat([]float64{1}, width)
	_, views := vast(t, b, 4*n*width)
	linear := compute.Program{Terms: []compute.Term{{Scale: 1, Factors: []int{0}}}, Factors: []compute.Factor{{Gamma: 1}}}
	var got []float64
	must(t, b.run(t.Context(), func(c *call) {
		write(c, views.Plus(4*(n-1)*width), reals(ones, compute.Float32))
		x := set{at: put(c, c.scratch, []kernel.Set{{Count: n, Width: width, Views: views}})}
		k := vectorKernel{program: c.putProgram(c.scratch, linear, compute.Float32), z: x, x: x}
		dst := newView(c.scratch, 1, 1, compute.Float32)
		c.launch(dst.p, tilesFor(1, 1), k.block(dst, n-1, n-1, 0))
		got = c.values(dst)
	}))
	if got[0] != width {
		t.Errorf("got %v, want %v", got[0], width)
	}
}
