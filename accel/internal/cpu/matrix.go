package cpu

import (
	"context"
	"runtime"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// matrix implements [compute.Matrix].
type matrix[T Float] struct {
	engine *engine[T]
	view[T]
	region *region
	owner  bool
}

func (e *engine[T]) newMatrix(rows, cols int) (compute.Matrix, error) {
	stride := paddedStride[T](cols)
	data, region, err := e.allocate(rows, stride)
	if err != nil {
		return nil, err
	}
	return &matrix[T]{e, view[T]{rows, cols, stride, data}, region, true}, nil
}

func valuesOf[T Float](m compute.Matrix) view[T] { return m.(*matrix[T]).view }

// keep, when deferred, stops the collector from unmapping matrices that are in use.
func keep(matrices ...compute.Matrix) { runtime.KeepAlive(matrices) }

func (m *matrix[T]) Dims() (rows, cols int) { return m.rows, m.cols }

func (m *matrix[T]) Free() {
	if m.owner {
		m.region.free()
		m.data = nil
	}
}

func (m *matrix[T]) Slice(i0, i1, j0, j1 int) compute.Matrix {
	return &matrix[T]{m.engine, m.slice(i0, i1, j0, j1), m.region, false}
}

// eachRow runs a short task for each row.
func (m *matrix[T]) eachRow(task func(i int, row []T)) {
	defer keep(m)
	m.engine.team.Ranges(m.rows, 1<<16/(m.cols+1)+1, flopsPerEntry*m.size(), func(lo, hi int) {
		for i := lo; i < hi; i++ {
			task(i, m.row(i))
		}
	})
}

func (m *matrix[T]) shares(other *points.Dense) bool {
	return m.size() == 0 || any(&m.data[0]) == any(&other.Data[0])
}

func (m *matrix[T]) Read(dst *points.Dense) error {
	if !m.shares(dst) {
		m.eachRow(func(i int, row []T) { convert(dst.Row(i), row) })
	}
	return nil
}

func (m *matrix[T]) Write(src *points.Dense) error {
	if !m.shares(src) {
		m.eachRow(func(i int, row []T) { convert(row, src.Row(i)) })
	}
	return nil
}

func (m *matrix[T]) Diagonal(dst []float64) error {
	defer keep(m)
	for i := range dst {
		dst[i] = float64(*m.at(i, i))
	}
	return nil
}

func (m *matrix[T]) AddDiagonal(shift []float64) error {
	defer keep(m)
	for i, v := range shift {
		*m.at(i, i) = T(float64(*m.at(i, i)) + v)
	}
	return nil
}

func (m *matrix[T]) Scale(rows, cols []float64) error {
	if cols == nil {
		cols = make([]float64, m.cols)
		fill(cols, 1)
	}
	m.eachRow(func(i int, row []T) {
		own := 1.0
		if rows != nil {
			own = rows[i]
		}
		for j, v := range row {
			row[j] = T(float64(v) * (own * cols[j]))
		}
	})
	return nil
}

func (m *matrix[T]) SquaredNorms(dst []float64, t compute.Transpose) error {
	defer keep(m)
	if t == compute.NoTrans {
		m.eachRow(func(i int, row []T) {
			var sums [4]float64
			for j, v := range row {
				sums[j&3] += float64(v) * float64(v)
			}
			dst[i] = (sums[0] + sums[1]) + (sums[2] + sums[3])
		})
		return nil
	}
	clear(dst)
	m.engine.team.Ranges(m.cols, 512, flopsPerEntry*m.size(), func(lo, hi int) {
		for i := range m.rows {
			for j, v := range m.row(i)[lo:hi] {
				dst[lo+j] += float64(v) * float64(v)
			}
		}
	})
	return nil
}

func (m *matrix[T]) Columns(src compute.Matrix, columns []int) error {
	const flopsPerMiss = 1000
	defer keep(m, src)
	from := valuesOf[T](src)
	m.engine.team.Ranges(m.rows, 1, flopsPerMiss*m.size(), func(k, _ int) {
		for i := range m.cols {
			*m.at(k, i) = *from.at(i, columns[k])
		}
	})
	return nil
}

func (m *matrix[T]) Mul(ctx context.Context, alpha float64, a compute.Matrix, ta compute.Transpose, b compute.Matrix, tb compute.Transpose, beta float64) error {
	defer keep(m, a, b)
	m.engine.collect()
	return m.engine.mul(ctx, T(alpha), operand[T]{valuesOf[T](a), ta}, operand[T]{valuesOf[T](b), tb}, T(beta), m.view, whole)
}

func (m *matrix[T]) RankK(ctx context.Context, alpha float64, a compute.Matrix, t compute.Transpose, beta float64) error {
	defer keep(m, a)
	return m.engine.mul(ctx, T(alpha), operand[T]{valuesOf[T](a), t}, operand[T]{valuesOf[T](a), !t}, T(beta), m.view, lower)
}

func (m *matrix[T]) MulSymmetric(ctx context.Context, a, s compute.Matrix) error {
	defer keep(m, a, s)
	m.engine.collect()
	work := newScratch()
	defer work.release()
	x, y := takeView[float64](work, m.rows, m.cols), takeView[float64](work, m.rows, m.cols)
	copyView(x, valuesOf[T](a))
	err := m.engine.mulSymmetric(ctx, y, x, valuesOf[T](s))
	copyView(m.view, y)
	return err
}

func (m *matrix[T]) Cholesky(ctx context.Context) error {
	defer keep(m)
	return m.engine.cholesky(ctx, m.view)
}

func (m *matrix[T]) Solve(ctx context.Context, l compute.Matrix, t compute.Transpose) error {
	defer keep(m, l)
	return m.engine.solve(ctx, m.view, operand[T]{valuesOf[T](l), t})
}

func (m *matrix[T]) Invert(ctx context.Context) error {
	defer keep(m)
	return m.engine.invert(ctx, m.view)
}
