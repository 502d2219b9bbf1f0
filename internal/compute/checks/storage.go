package checks

import (
	"errors"
	"slices"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// storageCases check the methods of a Matrix that do little or no arithmetic.
func storageCases() []Case {
	return slices.Concat(
		inBoth("Storage", "sizes", rectangles(checkStorage)),
		inBoth("Storage", "too-large", checkTooLarge),
		inBoth("Diagonal", "sizes", squares(checkDiagonal)),
		inBoth("Scale", "sizes", rectangles(checkScale)),
		inBoth("SquaredNorms", "sizes", rectangles(checkSquaredNorms)),
		inBoth("Columns", "sizes", rectangles(checkColumns)),
	)
}

// squares runs check on every size.
func squares(check func(t *trial, n int)) func(*trial) {
	return func(t *trial) {
		for _, n := range t.sizes() {
			t.on("n=%d", n)
			check(t, n)
		}
	}
}

// rectangles runs check with every size on each side.
func rectangles(check func(t *trial, rows, cols int)) func(*trial) {
	return func(t *trial) {
		for _, n := range t.sizes() {
			for _, s := range [][2]int{{n, t.anySize(65)}, {t.anySize(65), n}, {1, n}} {
				t.on("%d×%d", s[0], s[1])
				check(t, s[0], s[1])
			}
		}
	}
}

func checkStorage(t *trial, rows, cols int) {
	m, err := t.backend.NewMatrix(rows, cols, t.p)
	t.must(err)
	t.within("a new matrix", t.read(m), points.NewDense(rows, cols), 0, 1)

	want := t.normal(rows, cols, 1)
	t.must(m.Write(want))
	t.within("what was written", t.read(m), want, 0, 1)

	i, j := rows/3, cols/3
	view := m.Slice(i, rows, j, cols).Slice(0, rows/2, 0, cols/2)
	part := want.Slice(i, i+rows/2, j, j+cols/2)
	t.within("a view of a view", t.read(view), part, 0, 1)
	each(part, func(_, _ int, v *float64) { *v *= 2 })
	t.must(view.Write(part))
	view.Free()
	t.within("the matrix behind a view", t.read(m), want, 0, 1)
	m.Free()
	m.Free()

	before := build(rows, cols, func(i, j int) float64 { return want.Row(i)[j] })
	m, err = t.backend.Upload(want, t.p)
	t.must(err)
	t.must(m.Read(want))
	m.Free()
	t.within("an upload read back into its source", want, before, 0, 1)
}

func checkTooLarge(t *trial) {
	for _, n := range []int{1 << 26, 1<<31 - 1} {
		t.on("%d×%d", n, n)
		_, err := t.backend.NewMatrix(n, n, t.p)
		t.require(errors.Is(err, compute.ErrMemory), "got %v, want ErrMemory", err)
	}
}

func checkDiagonal(t *trial, n int) {
	want, shift := t.normal(n, n, 1), t.normalVector(n)
	m, got, diagonal := t.upload(want), nanVector(n), make([]float64, n)
	for i := range n {
		want.Row(i)[i] += shift[i]
		diagonal[i] = want.Row(i)[i]
	}
	t.must(m.AddDiagonal(shift))
	t.must(m.Diagonal(got))
	t.nearVector("the diagonal", got, diagonal)
	t.near("m + diag(shift)", t.download(m), want)
}

func checkScale(t *trial, rows, cols int) {
	want := t.normal(rows, cols, 1)
	m := t.upload(want)
	var byRow, byCol []float64
	if t.coin() {
		byRow = t.normalVector(rows)
		each(want, func(i, _ int, v *float64) { *v *= byRow[i] })
	}
	if t.coin() {
		byCol = t.normalVector(cols)
		each(want, func(_, j int, v *float64) { *v *= byCol[j] })
	}
	t.must(m.Scale(byRow, byCol))
	t.near("the scaled matrix", t.download(m), want)
}

func checkSquaredNorms(t *trial, rows, cols int) {
	a := t.normal(rows, cols, 1)
	m := t.upload(a)
	defer m.whole.Free()
	for _, trans := range transposes() {
		a := oriented(a, trans)
		got, want := nanVector(a.Rows), make([]float64, a.Rows)
		each(a, func(i, _ int, v *float64) { want[i] += *v * *v })
		t.must(m.SquaredNorms(got, trans))
		t.nearVector("squared norms", got, want)
	}
}

func checkColumns(t *trial, rows, cols int) {
	a, columns := t.normal(rows, cols, 1), make([]int, t.anySize(min(2*cols, 65)))
	for k := range columns {
		columns[k] = t.rng.IntN(cols)
	}
	src, dst := t.upload(a), t.upload(nans(len(columns), rows))
	defer src.whole.Free()
	t.must(dst.Columns(src.Matrix, columns))
	t.near("the columns", t.download(dst), build(len(columns), rows, func(k, i int) float64 { return a.Row(i)[columns[k]] }))
}

func transposes() []compute.Transpose { return []compute.Transpose{compute.NoTrans, compute.Trans} }
