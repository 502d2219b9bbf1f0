package cpu

import (
	"context"

	"github.com/mercer-go/mercer/internal/compute"
)

const (
	// stripRows is a multiple of every Mul's tile height.
	stripRows = 24
	// grain is a multiple of stripRows and of every NR: blocks cut on it have no ragged edge.
	grain = 96
	// blockDepth is the length of the sums in one pass over c: a strip of a then fits the first cache.
	blockDepth = 256
	// blockBytes is the part of a packed operand that is reused from the second cache.
	blockBytes = 256 << 10
	// taskRows and taskCols are the largest part of a product that one task computes.
	taskRows, taskCols = 4 * grain, 8 * grain
	// fewRows is the most rows for which matrix-vector products beat packing.
	fewRows = 3
)

// blockCols returns how many packed columns of the given depth make a block, as a multiple of unit.
func blockCols[T Float](depth, unit int) int {
	return max(1, blockBytes/(max(depth, 1)*sizeOf[T]()*unit)) * unit
}

// mulPacked sets c = alpha·a·b + beta·c, for any number of columns.
func (t *Table[T]) mulPacked(s *scratch, alpha T, a view[T], b packed[T], beta T, c view[T]) {
	if c.rows == 0 {
		return
	}
	whole, step := c.cols/t.NR*t.NR, blockCols[T](b.depth, t.NR)
	for j := 0; j < whole; j += step {
		t.Mul(c.rows, min(step, whole-j), b.depth, alpha, a.data, a.stride, b.data[j*b.depth:], beta, c.data[j:], c.stride)
	}
	if whole == c.cols {
		return
	}
	defer s.rewind(s.used)
	edge, padded := c.colRange(whole, c.cols), view[T]{c.rows, t.NR, t.NR, takeZeros[T](s, c.rows*t.NR)}
	if beta != 0 {
		copyView(padded, edge)
	}
	t.Mul(c.rows, t.NR, b.depth, alpha, a.data, a.stride, b.data[whole*b.depth:], beta, padded.data, t.NR)
	copyView(edge, padded.colRange(0, edge.cols))
}

// mulLower is mulPacked for the lower triangle of a c whose first row meets the
// diagonal in column corner. It also changes some entries just above the diagonal.
func (t *Table[T]) mulLower(s *scratch, alpha T, a view[T], b packed[T], beta T, c view[T], corner int) {
	left := min(max(corner, 0)/t.NR*t.NR, c.cols)
	t.mulPacked(s, alpha, a, b, beta, c.colRange(0, left))
	for i := 0; i < c.rows && left < c.cols; i += stripRows / 2 {
		end := min(i+stripRows/2, c.rows)
		if right := min(roundUp(max(corner+end, 0), t.NR), c.cols); right > left {
			t.mulPacked(s, alpha, a.rowRange(i, end), b.colRange(left, right), beta, c.slice(i, end, left, right))
		}
	}
}

// part says which entries of a result are wanted.
type part bool

const (
	whole part = false
	lower part = true
)

// mul sets c = alpha·a·b + beta·c.
func (e *engine[T]) mul(ctx context.Context, alpha T, a, b operand[T], beta T, c view[T], wanted part) error {
	_, k := a.dims()
	if c.rows <= fewRows {
		e.mulFewRows(alpha, a, b, beta, c)
		return ctx.Err()
	}
	// Large tasks repay their packing. Their shape does not change the result.
	height, width := taskRows, taskCols
	for width > grain/2 && width/2%e.NR == 0 && ceilDiv(c.rows, height)*ceilDiv(c.cols, width) < 6*(e.team.Size()-1) {
		height, width = max(height/2, grain), width/2
	}
	across := ceilDiv(c.cols, width)
	return e.each(ctx, ceilDiv(c.rows, height)*across, 2*volume(c.rows, c.cols, k), func(s *scratch, task int) {
		i0, j0 := task/across*height, task%across*width
		i1, j1 := min(i0+height, c.rows), min(j0+width, c.cols)
		corner := c.cols
		if wanted == lower {
			corner, j1 = i0-j0, min(j1, i1)
		}
		for p, keep := 0, beta; j0 < j1 && (p == 0 || p < k) && ctx.Err() == nil; p, keep = p+blockDepth, 1 {
			end := min(p+blockDepth, k)
			panels := e.takePacked(s, end-p, j1-j0)
			e.pack(panels, b.block(p, end, j0, j1).view, b.op)
			e.mulLower(s, alpha, e.rowMajor(s, a.block(i0, i1, p, end)), panels, keep, c.slice(i0, i1, j0, j1), corner)
			s.reset()
		}
	})
}

// mulFewRows is mul at the speed of reading b once.
func (e *engine[T]) mulFewRows(alpha T, a, b operand[T], beta T, c view[T]) {
	s := newScratch()
	defer s.release()
	_, k := a.dims()
	x, y := takeView[float64](s, c.rows, k), takeView[float64](s, c.rows, c.cols)
	copyView(x, e.rowMajor(s, a))
	if b.op == compute.NoTrans && b.rows > 4*b.cols {
		e.mulTallInLanes(y, x, b.view)
	} else {
		y.clear()
		e.addProducts(y, x, b)
	}
	for i := range c.rows {
		row := c.row(i)
		if beta == 0 {
			clear(row)
		}
		for j, v := range y.row(i) {
			row[j] = T(float64(alpha)*v + float64(beta*row[j]))
		}
	}
}

func plain[T Float](v view[T]) operand[T] { return operand[T]{v, compute.NoTrans} }
