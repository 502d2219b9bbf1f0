package cpu

import (
	"context"

	"github.com/mercer-go/mercer/internal/compute"
)

// solveDepth is the side of the blocks of a triangular solve.
const solveDepth = 2 * grain

// solve replaces each row b of m by the x with l·x = b.
func (e *engine[T]) solve(ctx context.Context, m view[T], l operand[T]) error {
	if m.rows <= fewRows {
		s := newScratch()
		defer s.release()
		x := takeView[float64](s, m.rows, m.cols)
		copyView(x, m)
		e.substitute(s, x, l)
		copyView(m, x)
		return ctx.Err()
	}
	height := e.solveHeight(m.rows)
	return e.each(ctx, ceilDiv(m.rows, height), volume(m.rows, m.cols, m.cols), func(s *scratch, task int) {
		e.solveBlocked(ctx, s, m.rowRange(task*height, min((task+1)*height, m.rows)), l, 0)
	})
}

// solveHeight returns how many right-hand sides share a pass over the factor. It does not change the result.
func (e *engine[T]) solveHeight(rows int) int {
	tasks := roundUp(ceilDiv(max(rows, 1), blockCols[T](solveDepth, e.NR)), e.team.Size())
	return roundUp(ceilDiv(max(rows, 1), tasks), e.NR)
}

// substitute is solve for a few rows, at the speed of reading l once.
func (e *engine[T]) substitute(s *scratch, x view[float64], l operand[T]) {
	const leaf = 32 // a multiple of every NR
	n := l.rows
	if n <= leaf {
		for v := range x.rows {
			substituteLeaf(x.row(v), l)
		}
		return
	}
	half := roundUp(n/2, leaf)
	first, second := [2]int{0, half}, [2]int{half, n}
	if l.op == compute.Trans {
		first, second = second, first
	}
	known, rest := x.colRange(first[0], first[1]), x.colRange(second[0], second[1])
	e.substitute(s, known, l.block(first[0], first[1], first[0], first[1]))
	mark := s.used
	negated := takeView[float64](s, known.rows, known.cols)
	for v := range known.rows {
		row := negated.row(v)
		for j, value := range known.row(v) {
			row[j] = -value
		}
	}
	e.addProducts(rest, negated, operand[T]{l.slice(half, n, 0, half), !l.op})
	s.rewind(mark)
	e.substitute(s, rest, l.block(second[0], second[1], second[0], second[1]))
}

func substituteLeaf[T Float](x []float64, l operand[T]) {
	if l.op == compute.Trans {
		for i := len(x) - 1; i >= 0; i-- {
			row := l.row(i)
			x[i] /= float64(row[i])
			for j, v := range row[:i] {
				x[j] -= float64(v) * x[i]
			}
		}
		return
	}
	for i, sum := range x {
		row := l.row(i)
		for j, v := range row[:i] {
			sum -= float64(v) * x[j]
		}
		x[i] = sum / float64(row[i])
	}
}

// solveBlocked is solve on one thread. It keeps the solution transposed and
// packed, so that l is the operand that needs no packing. l's first block lacks skipped rows.
func (t *Table[T]) solveBlocked(ctx context.Context, s *scratch, m view[T], l operand[T], skipped int) {
	type block struct {
		lo, hi int
		x      packed[T]
	}
	var solved []block
	const passing = 2 * solveDepth // more rows and columns than one block's own buffers have
	s.reserve(((l.rows+passing)*roundUp(m.rows, t.NR) + passing*solveDepth) * sizeOf[T]())
	blocks := ceilDiv(skipped+l.rows, solveDepth)
	for b := 0; b < blocks && ctx.Err() == nil; b++ {
		lo := b * solveDepth
		if l.op == compute.Trans {
			lo = (blocks - 1 - b) * solveDepth
		}
		lo, hi := max(lo-skipped, 0), min(lo-skipped+solveDepth, l.rows)
		x := t.takePacked(s, hi-lo, m.rows)
		mark := s.used
		rest := takePadded[T](s, hi-lo, roundUp(m.rows, t.NR))
		rest.colRange(m.rows, rest.cols).clear()
		t.transpose(rest, m.colRange(lo, hi))
		for _, known := range solved {
			mark := s.used
			t.mulPacked(s, -1, t.rowMajor(s, l.block(lo, hi, known.lo, known.hi)), known.x, 1, rest)
			s.rewind(mark)
		}
		t.pack(x, rest, compute.NoTrans)
		t.solveDiagonal(s, x, l.block(lo, hi, lo, hi))
		t.unpackTransposed(m.colRange(lo, hi), x)
		s.rewind(mark)
		solved = append(solved, block{lo, hi, x})
	}
}

// solveDiagonal replaces x by l⁻¹·x. An upper triangle read backwards is a lower one.
func (t *Table[T]) solveDiagonal(s *scratch, x packed[T], l operand[T]) {
	n := l.rows
	forward, inverse := l.view, take[T](s, n)
	if l.op == compute.Trans {
		forward = takePadded[T](s, n, n)
		for i := range n {
			for j, v := range l.row(i)[:i+1] {
				*forward.at(n-1-j, n-1-i) = v
			}
		}
	}
	for i := range inverse {
		inverse[i] = 1 / *forward.at(i, i)
	}
	spare := takeView[T](s, n, t.NR)
	for j := 0; j < x.cols; j += t.NR {
		panel := t.panel(x, j)
		if l.op == compute.NoTrans {
			t.Solve(n, forward.data, forward.stride, inverse, panel.data)
			continue
		}
		copyReversed(spare, panel)
		t.Solve(n, forward.data, forward.stride, inverse, spare.data)
		copyReversed(panel, spare)
	}
}

func copyReversed[T Float](dst, src view[T]) {
	for i := range src.rows {
		copy(dst.row(src.rows-1-i), src.row(i))
	}
}

// inverseBand is the most rows of an inverse that one task computes. Taller bands waste more on the zeros at their corners.
const inverseBand = 2 * stripRows

// invert replaces the factor L in a by the lower triangle of U·Uᵀ, where U = L⁻ᵀ.
// U goes in a's upper triangle, but for its diagonal blocks, which wait outside while L is read.
// Sums are cut at the same places whichever band they are in, so the height does not change the result.
func (e *engine[T]) invert(ctx context.Context, a view[T]) error {
	height := e.triangleBand(a.rows, inverseBand)
	n := a.rows
	bands, flops := ceilDiv(n, height), volume(n, n, n)/3
	values, memory, err := e.allocate(n, height)
	if err != nil {
		return err
	}
	defer memory.free()
	corners := view[T]{n, height, height, values}
	err = e.each(ctx, bands, flops, func(s *scratch, b int) {
		i0, i1 := b*height, min((b+1)*height, n)
		u := takePadded[T](s, i1-i0, n-i0)
		u.clear()
		for i := range u.rows {
			*u.at(i, i) = 1
		}
		e.solveBlocked(ctx, s, u, plain(a.slice(i0, n, i0, n)), i0%solveDepth)
		copyView(corners.rowRange(i0, i1), u.colRange(0, u.rows))
		copyView(a.slice(i0, i1, i1, n), u.colRange(u.rows, u.cols))
	})
	if err != nil {
		return err
	}
	return e.each(ctx, bands, flops, func(s *scratch, b int) {
		i0, i1 := b*height, min((b+1)*height, n)
		copyView(a.slice(i0, i1, i0, i1), corners.slice(i0, i1, 0, i1-i0))
		product := takePadded[T](s, i1, i1-i0)
		for p, keep := i0, T(0); p < n && ctx.Err() == nil; p, keep = roundUp(p+1, blockDepth), 1 {
			end, mark := min(roundUp(p+1, blockDepth), n), s.used
			panels := e.takePacked(s, end-p, i1-i0)
			e.pack(panels, a.slice(i0, i1, p, end), compute.Trans)
			e.mulPacked(s, 1, a.slice(0, i1, p, end), panels, keep, product)
			s.rewind(mark)
		}
		e.transpose(a.slice(i0, i1, 0, i1), product)
	})
}
