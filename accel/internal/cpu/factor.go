package cpu

import (
	"math"
	"slices"

	"github.com/mercer-go/mercer/internal/compute"
)

// factor is one elementary kernel between two point sets.
type factor[T Float] struct {
	*plan
	features *features // among those that it sees
	table    *Table[T]
	weights  []T
	rows     *side[T]
	x        *side[T] // the loaded points, of which cols has some
	cols     *columns[T]
}

// Tile sets dst to the factor's values from row i0 and column j0.
func (f *factor[T]) Tile(s *scratch, dst view[T], i0, j0 int) {
	f.reduce(s, dst, i0, j0)
	if f.Profile != compute.Polynomial {
		f.profile(f.Profile, dst, i0, j0)
		return
	}
	f.profile(compute.Identity, dst, i0, j0)
	defer s.rewind(s.used)
	base := take[T](s, dst.cols)
	for i := range dst.rows {
		row := dst.row(i)
		copy(base, row)
		for rest := uint64(f.Power) - 1; rest > 0; rest /= 2 {
			if rest%2 == 1 {
				f.table.Hadamard(len(row), row, base, row)
			}
			if rest > 1 {
				f.table.Hadamard(len(row), base, base, base)
			}
		}
	}
}

// profile applies p to a tile of reductions.
func (f *factor[T]) profile(p compute.Profile, dst view[T], i0, j0 int) {
	scale := T(f.gamma)
	switch {
	case f.method == integerProduct:
		if f.reduction == compute.Dot {
			scale /= -2
		}
	case f.reduction == compute.SquaredDistance && f.method <= sparseProduct:
		scale = -2
	case f.reduction == compute.SquaredDistance || f.reduction == compute.Manhattan:
		scale = 1 // gamma is in the stretch or the weights
	}
	f.table.Profile[p](dst.rows, dst.cols, dst.data, dst.stride, scale, f.rows.term[i0:], f.cols.term[j0:], T(f.Power))
}

func (f *factor[T]) reduce(s *scratch, dst view[T], i0, j0 int) {
	t, k := f.table, f.depth
	switch f.method {
	case denseProduct:
		a := f.rows.dense
		t.Mul(dst.rows, dst.cols, k, 1, a.data[i0*a.stride:], a.stride, f.cols.panels.data[j0*k:], 0, dst.data, dst.stride)
	case integerProduct:
		t.integerTile(s, dst, &f.rows.whole, f.cols.whole, i0, j0)
	case direct:
		a := f.rows.dense
		t.Reduce[f.reduction](dst.rows, dst.cols, k, a.data[i0*a.stride:], a.stride, f.cols.panels.data[j0*k:], f.weights, dst.data, dst.stride)
	case sparseProduct:
		a := &f.rows.common
		t.MulSparse(dst.rows, dst.cols, k, a.start[i0:], a.index, a.value, f.cols.panels.data[j0*k:], dst.data, dst.stride)
		for j := 0; j < dst.cols && f.cols.postings != nil; j += postingCols {
			for i := range dst.rows {
				index, value := f.rows.rare.row(i0 + i)
				f.cols.postings[(j0+j)/postingCols].addProducts(dst.row(i)[j:], index, value)
			}
		}
	case merged:
		dst.clear()
		for i := range dst.rows {
			for j := range min(dst.cols, len(f.cols.points)-j0) {
				*dst.at(i, j) = T(f.merge(i0+i, f.cols.points[j0+j]))
			}
		}
	}
}

// merge returns the weighted reduction of two sparse points.
func (f *factor[T]) merge(i, j int) (sum float64) {
	term := Term(f.reduction)
	left, xs := f.rows.rare.row(i)
	right, ys := f.x.rare.row(j)
	for a, b := 0, 0; a < len(left) || b < len(right); {
		feature := int32(math.MaxInt32)
		if a < len(left) {
			feature = left[a]
		}
		var x, y float64
		if b < len(right) && right[b] <= feature {
			feature, y = right[b], float64(ys[b])
			b++
		}
		if a < len(left) && left[a] == feature {
			x = float64(xs[a])
			a++
		}
		w := f.weight[feature]
		if f.reduction == compute.SquaredDistance {
			w *= w
		}
		sum += w * term(x, y)
	}
	return sum
}

// selfValue returns f(x,x) for a point's stored values, whose index is nil if it is dense.
func selfValue(f compute.Factor, index []int32, values []float64) float64 {
	if f.Reduction.IsDistance() {
		return 1
	}
	term, sum := Term(f.Reduction), 0.0
	for k := 0; k < len(values) && f.Columns == nil; k++ {
		sum += term(values[k], values[k])
	}
	for _, j := range f.Columns {
		k, stored := j, j < len(values)
		if index != nil {
			k, stored = slices.BinarySearch(index, int32(j))
		}
		if stored {
			sum += term(values[k], values[k])
		}
	}
	switch u := f.Gamma*sum + f.Offset; f.Profile {
	case compute.Polynomial:
		return math.Pow(u, f.Power)
	case compute.Tanh:
		return math.Tanh(u)
	default:
		return u
	}
}
