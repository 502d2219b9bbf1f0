package cuda

import (
	"context"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/compute/reference"
	"github.com/mercer-go/mercer/internal/points"
)

// The conformance suite shows that results are right. These tests show that the quick ways to them are taken.

func load(t *testing.T, b *backend, src compute.Source, p compute.Precision) *pointSet {
	t.Helper()
	x, err := b.Load(t.Context(), src, p)
	must(t, err)
	t.Cleanup(x.Free)
	return x.(*pointSet)
}

// counted is a kernel in Go that counts its values.
type counted struct {
	compute.Host
	values *atomic.Int64
}

func (c counted) Block(ctx context.Context, dst *points.Dense, rows, cols []int) {
	c.values.Add(int64(len(rows) * len(cols)))
	c.Host.Block(ctx, dst, rows, cols)
}

func TestSymmetryIsUsed(t *testing.T) {
	const n = 640
	card, src, ctx := new(Card), rbfOnNormals(n, 2), t.Context()
	b, _ := card.open(t, defaultTuning(), defaultReserves())
	k, err := b.NewMatrix(n, n, compute.Float64)
	must(t, err)
	defer k.Free()
	w := points.RowVector(slices.Repeat([]float64{1}, n))

	x := load(t, b, src, compute.Float64)
	var launches []string
	card.Hook = func(call string) error {
		if strings.HasSuffix(call, "_f64") {
			launches = append(launches, strings.TrimSuffix(call, "_f64"))
		}
		return nil
	}
	must(t, x.Fill(ctx, k, nil), x.Apply(ctx, points.NewDense(1, n), w))
	// One launch writes both triangles, and a product has parts by row and by column.
	if want := []string{"Fill", "Scale", "Scale", "Apply", "AddPartials", "AddPartials", "Export"}; !slices.Equal(launches, want) {
		t.Errorf("launched %v, want %v", launches, want)
	}

	host := counted{reference.NewKernel(src.Program, src.Vectors, src.Vectors), new(atomic.Int64)}
	x = load(t, b, compute.Source{Host: host}, compute.Float64)
	must(t, x.Fill(ctx, k, nil), x.Apply(ctx, points.NewDense(1, n), w))
	if share := float64(host.values.Load()) / (2 * n * n); share > 0.6 {
		t.Errorf("%.2f of the values were evaluated", share)
	}
}

func TestSparseTilesUseTheInvertedIndex(t *testing.T) {
	const n, stored = 150, 40 // three runs, and three lookups for each point
	vectors := points.NewSparse(1<<30, n, n*stored)
	for i := range n {
		index := make([]int32, stored-i%7)
		for k := range index {
			index[k] = int32(k<<24 + (i+k)%3)
		}
		vectors.Append(index, rbfOnNormals(i+1, stored).Vectors.(*points.Dense).Row(i)[:len(index)])
	}
	for i, v := range vectors.Value {
		vectors.Value[i] = math.Abs(v)
	}
	for _, f := range []compute.Factor{
		{Reduction: compute.Dot, Gamma: 0.1}, {Reduction: compute.Intersection, Gamma: 0.1},
		{Reduction: compute.SquaredDistance, Profile: compute.Exponential, Gamma: 0.02},
	} {
		b, program := gpu(t), compute.Program{Terms: []compute.Term{{Scale: 1, Factors: []int{0}}}, Factors: []compute.Factor{f}}
		x, want := load(t, b, compute.Source{Program: program, Vectors: vectors}, compute.Float64), reference.NewKernel(program, vectors, vectors).Matrix()
		right := func() bool {
			got := points.NewDense(n, n)
			must(t, compute.Overwrite(b, compute.Float64, got, func(m compute.Matrix) error { return x.Fill(t.Context(), m, nil) }))
			return floats.EqualApprox(got.Data, want.Data, 1e-12)
		}
		whole := right()
		must(t, b.run(t.Context(), func(c *call) { write(c, x.evaluator.(*vectorKernel).z.ByFeature, make([]float64, len(vectors.Value))) }))
		if spoilt := right(); !whole || spoilt {
			t.Errorf("reduction %d is right with its index: %v, and without: %v", f.Reduction, whole, spoilt)
		}
	}
}

// A plain float32 sum of these terms errs by 10⁻⁵ or more, and the weights are beyond its range.
func TestAFloat32ProductKeepsItsDigits(t *testing.T) {
	const n, weight = 200_000, 1.1e200
	b, src := *gpu(t), rbfOnNormals(1, 1)
	b.blocks, src.Vectors = 1, points.NewDense(n, 1)
	z, err := load(t, &b, src, compute.Float32).Query(t.Context(), compute.Source{Vectors: points.NewDense(1, 1)})
	must(t, err)
	defer z.Free()
	got := points.NewDense(1, 1)
	must(t, z.Apply(t.Context(), got, points.RowVector(slices.Repeat([]float64{weight}, n))))
	if e := math.Abs(got.Data[0]/(n*weight) - 1); !(e < 2e-7) {
		t.Errorf("the relative error is %.2g", e)
	}
}
