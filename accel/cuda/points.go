package cuda

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// pointSet implements compute.Points.
type pointSet struct {
	operator

	mu sync.Mutex
	// sparse is a second form of dense points, made for the first queries that need it.
	sparse set
}

// tooMany is the error of a count above maxSide.
func tooMany(n int, things string) error {
	return &compute.DeviceError{Err: fmt.Errorf("%w on the GPU for %d %s", compute.ErrMemory, n, things)}
}

func checkCount(src compute.Source) error {
	var n int
	if src.Host != nil {
		n, _ = src.Host.Dims()
	} else {
		n = points.Len(src.Vectors)
	}
	if n > maxSide {
		return tooMany(n, "points")
	}
	return nil
}

func (b *backend) Load(ctx context.Context, src compute.Source, p compute.Precision) (compute.Points, error) {
	if err := checkCount(src); err != nil {
		return nil, err
	}
	x := &pointSet{operator: operator{hostKernel{src.Host}, p, b.newHolding(), src, src}}
	if src.Host != nil {
		return x, nil
	}
	err := x.memory.create(ctx, func(c *call, alloc allocator) {
		k := &vectorKernel{program: c.putProgram(alloc, src.Program, p), owner: x.memory}
		if sparse, ok := src.Vectors.(*points.Sparse); ok && !b.worthDensifying(sparsityOf(sparse)) {
			k.x = c.putSparse(alloc, k.program, sparse)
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
	op := &operator{hostKernel{z.Host}, x.p, x.memory.backend.newHolding(), z, x.x}
	if z.Host != nil {
		return op, nil
	}
	err := op.memory.create(ctx, func(c *call, alloc allocator) {
		c.uploader = &c.pointUploads
		k := *x.evaluator.(*vectorKernel)
		if dense := c.denseLike(k.x, z.Vectors); dense != nil {
			k.z = c.putDense(alloc, k.program, dense)
		} else {
			k.z, k.x = c.putSparse(alloc, k.program, points.ToSparse(z.Vectors)), x.sparseForm(c, &k)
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

func (x *pointSet) sparseForm(c *call, loaded *vectorKernel) set {
	if loaded.x.isSparse() {
		return loaded.x
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.sparse.at == 0 {
		if s := c.putSparse(x.memory.in(c), loaded.program, points.ToSparse(x.x.Vectors)); c.err == nil {
			x.sparse = s
		}
	}
	return x.sparse
}

func (x *pointSet) Gram(ctx context.Context, dst compute.Matrix) error {
	return x.fillSymmetric(ctx, dst, false)
}

func (x *pointSet) Fill(ctx context.Context, dst compute.Matrix, rows []int) error {
	if rows != nil {
		return x.operator.Fill(ctx, dst, rows)
	}
	return x.fillSymmetric(ctx, dst, true)
}

func (x *pointSet) fillSymmetric(ctx context.Context, dst compute.Matrix, whole bool) error {
	return x.run(ctx, func(c *call) {
		x.gram(c, viewOf(dst), whole)
		x.verifyValues(c, viewOf(dst), nil)
	})
}

func (x *pointSet) Apply(ctx context.Context, dst, w *points.Dense) error {
	return x.apply(ctx, dst, w, true)
}
