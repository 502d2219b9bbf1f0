package cuda

import (
	"context"
	"fmt"
	"math"

	"github.com/mercer-go/mercer/accel/cuda/internal/driver"
	"github.com/mercer-go/mercer/accel/cuda/internal/kernel"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// matrix implements compute.Matrix.
type matrix struct {
	view
	memory  *holding
	isSlice bool
}

func viewOf(m compute.Matrix) view { return m.(*matrix).view }

// maxSide is the most rows, columns, points or variables: kernels and cuBLAS
// index them in 32 bits, and may round up.
const maxSide = math.MaxInt32 - 1<<16

func (b *backend) NewMatrix(rows, cols int, p compute.Precision) (compute.Matrix, error) {
	return b.newMatrix(rows, cols, p, (*call).clear)
}

func (b *backend) Upload(src *points.Dense, p compute.Precision) (compute.Matrix, error) {
	return b.newMatrix(src.Rows, src.Cols, p, func(c *call, v view) { c.store(v, src) })
}

func (b *backend) newMatrix(rows, cols int, p compute.Precision, set func(*call, view)) (compute.Matrix, error) {
	const beyondAnyDevice = 1 << 40 // entries, well short of overflowing a count of bytes
	m := &matrix{memory: b.newHolding()}
	err := m.memory.create(context.Background(), func(c *call, alloc allocator) {
		if entries := float64(rows) * float64(cols); max(rows, cols) > maxSide || entries > beyondAnyDevice {
			c.fail(c.tooLarge(entries * float64(p.Size())))
			return
		}
		m.view = newView(alloc, rows, cols, p)
		set(c, m.view)
	})
	if err != nil {
		return nil, fmt.Errorf("a %d×%d matrix: %w", rows, cols, err)
	}
	return m, nil
}

func (m *matrix) run(ctx context.Context, work func(*call)) error {
	return m.memory.backend.run(ctx, func(c *call) {
		if c.proceed() {
			work(c)
		}
	})
}

// briefly runs work that is too short to be worth cancelling.
func (m *matrix) briefly(work func(*call)) error {
	return m.memory.backend.run(context.Background(), work)
}

func (m *matrix) Dims() (rows, cols int) { return m.rows, m.cols }

func (m *matrix) Slice(i0, i1, j0, j1 int) compute.Matrix {
	return &matrix{m.slice(i0, i1, j0, j1), m.memory, true}
}

func (m *matrix) Free() {
	if !m.isSlice {
		m.memory.free()
	}
}

func (m *matrix) Read(dst *points.Dense) error {
	return m.briefly(func(c *call) { c.fetch(dst, m.view) })
}

func (m *matrix) Write(src *points.Dense) error {
	return m.briefly(func(c *call) { c.store(m.view, src) })
}

func (m *matrix) Diagonal(dst []float64) error {
	return m.briefly(func(c *call) { c.fetch(points.RowVector(dst), m.diagonal()) })
}

func (m *matrix) AddDiagonal(shift []float64) error {
	return m.briefly(func(c *call) { c.addDiagonal(m.view, shift) })
}

func (m *matrix) Scale(rows, cols []float64) error {
	return m.briefly(func(c *call) { c.scale(m.view, 1, rows, cols) })
}

func (m *matrix) SquaredNorms(dst []float64, t compute.Transpose) error {
	return m.briefly(func(c *call) {
		sums := kernel.SquaredNorms{M: m.at, Stride: 1, Step: m.ld, Vectors: m.width(!t), Length: m.width(t)}
		if t == compute.Trans {
			sums.Stride, sums.Step = m.ld, 1
		}
		sums.Dst = c.scratch(8 * sums.Vectors)
		c.launch(m.p, threadsFor(sums.Vectors*kernel.Warp, 1), &sums)
		read(c, dst[:sums.Vectors], sums.Dst)
	})
}

func (m *matrix) Columns(src compute.Matrix, columns []int) error {
	return m.briefly(func(c *call) { c.columns(m.view, viewOf(src), columns) })
}

func (m *matrix) Mul(ctx context.Context, alpha float64, a compute.Matrix, ta compute.Transpose, b compute.Matrix, tb compute.Transpose, beta float64) error {
	return m.run(ctx, func(c *call) { c.gemm(m.view, alpha, viewOf(a), ta, viewOf(b), tb, beta) })
}

func (m *matrix) MulSymmetric(ctx context.Context, a, s compute.Matrix) error {
	return m.run(ctx, func(c *call) { c.symm(m.view, viewOf(a), viewOf(s)) })
}

func (m *matrix) RankK(ctx context.Context, alpha float64, a compute.Matrix, t compute.Transpose, beta float64) error {
	return m.run(ctx, func(c *call) { c.syrk(m.view, alpha, viewOf(a), t, beta) })
}

// Solve has its vectors in rows, so it solves X·op(l)ᵀ = m.
func (m *matrix) Solve(ctx context.Context, l compute.Matrix, t compute.Transpose) error {
	return m.run(ctx, func(c *call) { c.trsm(m.view, driver.SideRight, 1, viewOf(l), !t) })
}

func (m *matrix) Cholesky(ctx context.Context) error {
	return m.run(ctx, func(c *call) { c.verifiedCholesky(m.view) })
}

func (m *matrix) Invert(ctx context.Context) error {
	return m.run(ctx, func(c *call) { c.invert(m.view) })
}
