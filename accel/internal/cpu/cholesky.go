package cpu

import (
	"context"
	"math"
	"sort"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/parallel"
)

// generations is how many solved panels are kept, so that a thread can be two panels ahead of another.
const generations = 3

// factorization is a right-looking blocked Cholesky factorisation with look-ahead.
//
// Columns are grouped in panels and rows in bands. Task (p, b) subtracts panel
// p−1's contribution from band b and then solves the band's part of panel p.
// Tasks start in that order and wait only for what they read, so the diagonal
// block of a panel is factored while the last panel's updates still run.
type factorization[T Float] struct {
	*engine[T]
	a       view[T]
	height  int // of a band
	width   int // of a panel: a multiple of height
	inverse []T // of L's diagonal
	solved  [generations][]T
	done    []parallel.Progress // the panels that each band has finished
}

// choleskyBlocks trades the passes over the matrix against the serial work on the diagonal.
func (t *Table[T]) choleskyBlocks(n int) (height, width int) {
	const small, perGrain = 600, 1400
	if half := grain / 2; n < small && half%t.NR == 0 {
		return half, half
	}
	return grain, grain * min(n/perGrain+1, 2*8/sizeOf[T]())
}

// cholesky replaces the lower triangle of a by its factor.
func (e *engine[T]) cholesky(ctx context.Context, a view[T]) error {
	n := a.rows
	s := newScratch()
	defer s.release()
	f := &factorization[T]{engine: e, a: a, inverse: take[T](s, n)}
	f.height, f.width = e.choleskyBlocks(n)
	if n <= 3*f.height {
		if err := ctx.Err(); err != nil {
			return err
		}
		return f.factorRows(s, 0, 0, n)
	}
	f.height = e.triangleBand(n, f.height)
	bands := ceilDiv(n, f.height)
	f.done = make([]parallel.Progress, bands)
	size := f.width * (bands*f.height - f.width)
	store, memory, err := e.workspace(s, generations*size)
	if err != nil {
		return err
	}
	defer memory.free()
	for g := range f.solved {
		f.solved[g] = store[g*size:][:size]
	}
	starts := []int{0} // each panel's first task
	for column := 0; column < n; column += f.width {
		starts = append(starts, starts[len(starts)-1]+bands-column/f.height)
	}
	running, stop := parallel.WithAbort(ctx)
	defer stop()
	var failure error
	err = e.each(running, starts[len(starts)-1], volume(n, n, n)/3, func(s *scratch, task int) {
		p := sort.SearchInts(starts, task+1) - 1
		if err := f.run(running, s, p, p*f.width/f.height+task-starts[p]); err != nil {
			failure = err // pivots are reached in order, so only one fails
			stop()
		}
	})
	if failure != nil {
		return failure
	}
	return err
}

// reached waits until bands b0 to b1 have finished the given number of panels, or ctx ends.
func (f *factorization[T]) reached(ctx context.Context, b0, b1, panels int) bool {
	for b0 < b1 && f.done[b0].Await(ctx, panels) {
		b0++
	}
	return b0 >= b1
}

// below returns the packed transpose of rows i0 to i1 of panel p.
func (f *factorization[T]) below(p, i0, i1 int) packed[T] {
	return packed[T]{f.width, i1 - i0, f.solved[p%generations][(i0-f.width)*f.width:]}
}

func (f *factorization[T]) run(ctx context.Context, s *scratch, p, b int) error {
	j0, i0, i1 := p*f.width, b*f.height, min((b+1)*f.height, f.a.rows)
	j1 := j0 + f.width
	if p > 0 {
		if !f.reached(ctx, j0/f.height, b+1, p) {
			return nil
		}
		left := takePadded[T](s, i1-i0, f.width)
		copyView(left, f.a.slice(i0, i1, j0-f.width, j0))
		f.mulLower(s, -1, left, f.below(p-1, j0, i1), 1, f.a.slice(i0, i1, j0, i1), i0-j0)
	}
	if !f.reached(ctx, j0/f.height, min(b, j1/f.height), p+1) {
		return nil
	}
	if i0 < j1 {
		if err := f.factorRows(s, j0, i0, i1); err != nil {
			return err
		}
	} else {
		if !f.reached(ctx, b, len(f.done), p+2-generations) { // the readers of this generation's last use
			return nil
		}
		l := f.rowMajor(s, plain(f.a.slice(j0, j1, j0, j1)))
		f.solveRows(f.below(p, i0, i1), f.a.slice(i0, i1, j0, j1), l, f.inverse[j0:])
	}
	f.done[b].Reach(p + 1)
	return nil
}

// solveRows replaces rows by rows·l⁻ᵀ, and leaves their transpose in panels.
func (t *Table[T]) solveRows(panels packed[T], rows, l view[T], inverse []T) {
	for i := 0; i < rows.rows && rows.cols > 0; i += t.NR {
		end := min(i+t.NR, rows.rows)
		panel, strip := panels.colRange(i, end), rows.rowRange(i, end)
		t.pack(panel, strip, compute.Trans)
		t.Solve(l.rows, l.data, l.stride, inverse, panel.data)
		t.unpackTransposed(strip, panel)
	}
}

// factorRows extends the factor of the diagonal block from j0 to i0 down to row i1, a strip at a time.
func (f *factorization[T]) factorRows(s *scratch, j0, i0, i1 int) error {
	buffer := take[T](s, (i1-j0)*f.NR)
	for i := i0; i < i1; i += f.NR {
		end := min(i+f.NR, i1)
		strip, corner := f.a.slice(i, end, j0, i), f.a.slice(i, end, i, end)
		panel := packed[T]{i - j0, end - i, buffer}
		f.solveRows(panel, strip, f.a.slice(j0, i, j0, i), f.inverse[j0:])
		f.mulPacked(s, -1, strip, panel, 1, corner)
		if pivot := f.factorCorner(s, corner, f.inverse[i:]); pivot >= 0 {
			return &compute.PivotError{Pivot: i + pivot}
		}
	}
	return nil
}

// factorCorner factors a matrix of at most NR rows. It returns the pivot that failed, or −1.
func (t *Table[T]) factorCorner(s *scratch, a view[T], inverse []T) int {
	defer s.rewind(s.used)
	columns := t.takePacked(s, a.rows, a.rows) // a column of L to a row, so that Mul can update it
	t.pack(columns, a, compute.Trans)
	for j := range a.rows {
		column := columns.data[j*t.NR:][:a.rows]
		t.Mul(1, t.NR, j, -1, a.row(j), a.stride, columns.data, 1, columns.data[j*t.NR:], t.NR)
		pivot := float64(column[j])
		if !(pivot > 0) || math.IsInf(pivot, 1) {
			return j
		}
		root := math.Sqrt(pivot)
		scale := T(1 / root)
		*a.at(j, j), inverse[j] = T(root), scale
		for i := j + 1; i < len(column); i++ {
			column[i] *= scale
			*a.at(i, j) = column[i]
		}
	}
	return -1
}
