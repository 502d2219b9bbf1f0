package cuda

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/mercer-go/mercer/accel/cuda/internal/kernel"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// pointSet implements compute.Points.
type pointSet struct {
	operator
	source compute.Source

	mu sync.Mutex
	// sparse is a second form of dense points, made for the first queries that need it.
	sparse set
}

func checkCount(src compute.Source) error {
	var n int
	if src.Host != nil {
		n, _ = src.Host.Dims()
	} else {
		n = points.Len(src.Vectors)
	}
	if n > maxSide {
		return fmt.Errorf("%w on the GPU for %d points", compute.ErrMemory, n)
	}
	return nil
}

func (b *backend) Load(ctx context.Context, src compute.Source, p compute.Precision) (compute.Points, error) {
	if err := checkCount(src); err != nil {
		return nil, err
	}
	x := &pointSet{operator: operator{hostKernel{src.Host}, p, b.newHolding()}, source: src}
	if src.Host != nil {
		return x, nil
	}
	err := x.memory.create(ctx, func(c *call, alloc allocator) {
		k := &vectorKernel{program: c.putProgram(alloc, src.Program, p), owner: x.memory}
		if sparse, ok := src.Vectors.(*points.Sparse); ok && !b.worthDensifying(sparse) {
			k.x = c.putSparse(alloc, sparse)
		} else {
			dense := points.ToDense(src.Vectors)
			k.centre = put(c, alloc, mean(dense))
			k.x = c.putDense(alloc, k.program, dense)
		}
		k.z, x.evaluator = k.x, k
	})
	if err != nil {
		return nil, err
	}
	return x, nil
}

// worthDensifying weighs a tile's multiply-add for every feature against a
// merge, which branches on each stored one.
func (t tuning) worthDensifying(x *points.Sparse) bool {
	n, d := x.Dims()
	entries := float64(n) * float64(d)
	return n > 0 && entries <= float64(t.denseEntries) && entries <= float64(t.sparsity)*float64(points.Stored(x))
}

func mean(x *points.Dense) []float64 {
	centre, share := make([]float64, x.Cols), 1/float64(x.Rows)
	for i := range x.Rows {
		for k, v := range x.Row(i) {
			centre[k] += share * v
		}
	}
	return centre
}

func (x *pointSet) Query(ctx context.Context, z compute.Source) (compute.Operator, error) {
	if err := checkCount(z); err != nil {
		return nil, err
	}
	op := &operator{hostKernel{z.Host}, x.p, x.memory.backend.newHolding()}
	if z.Host != nil {
		return op, nil
	}
	err := op.memory.create(ctx, func(c *call, alloc allocator) {
		k := *x.evaluator.(*vectorKernel)
		if dense := c.denseLike(k.x, z.Vectors); dense != nil {
			k.z = c.putDense(alloc, k.program, dense)
		} else {
			k.z, k.x = c.putSparse(alloc, points.ToSparse(z.Vectors)), x.sparseForm(c, k.x)
		}
		op.evaluator = &k
	})
	if err != nil {
		return nil, err
	}
	return op, nil
}

// denseLike returns z with the width of x. It returns nil if x is sparse, or if z
// has features beyond that width or would grow too large.
func (t tuning) denseLike(x set, z points.Vectors) *points.Dense {
	if x.isSparse() {
		return nil
	}
	if dense, ok := z.(*points.Dense); ok && dense.Cols == x.Width {
		return dense
	}
	sparse := *points.ToSparse(z)
	m := points.Len(&sparse)
	beyond := func(k int32) bool { return int(k) >= x.Width }
	if m*x.Width > t.denseEntries || m > 0 && slices.ContainsFunc(sparse.Index[sparse.Start[0]:sparse.Start[m]], beyond) {
		return nil
	}
	sparse.Cols = x.Width
	return points.ToDense(&sparse)
}

func (x *pointSet) sparseForm(c *call, loaded set) set {
	if loaded.isSparse() {
		return loaded
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.sparse.at == 0 {
		if s := c.putSparse(x.memory.in(c), points.ToSparse(x.source.Vectors)); c.err == nil {
			x.sparse = s
		}
	}
	return x.sparse
}

func (x *pointSet) Gram(ctx context.Context, dst compute.Matrix) error {
	return x.run(ctx, func(c *call) { x.gram(c, viewOf(dst)) })
}

func (x *pointSet) Fill(ctx context.Context, dst compute.Matrix, rows []int) error {
	if rows != nil {
		return x.operator.Fill(ctx, dst, rows)
	}
	return x.run(ctx, func(c *call) {
		k := viewOf(dst)
		x.gram(c, k)
		c.launch(k.p, tilesFor(k.rows, k.cols), &kernel.Mirror{M: k.at, LD: k.ld, N: k.rows})
	})
}
