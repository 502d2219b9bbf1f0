package linear

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/parallel"
	"github.com/mercer-go/mercer/internal/points"
)

// Weights is the functions f_t(z) = w_t·z.
type Weights struct {
	w    *points.Dense // a row for each function
	used []int32       // as for Points
}

// Collapse returns the functions Σᵢ coef[t,i]·k(xᵢ,·) on the points of src. It returns
// nil unless the kernel is linear, and the weights are quicker and take no more memory than a few copies of the two.
func Collapse(src compute.Source, coef *points.Dense) *Weights {
	const copies = 4
	x := New(src, max(coef.Rows/copies, 1))
	if x == nil || float64(coef.Rows)*float64(x.features()) > copies*float64(points.Stored(x.x)+coef.Rows*coef.Cols) {
		return nil
	}
	// On dense points, a backend's matrix products are faster than a dot product for each of many functions.
	const matrixGain, fewFunctions = 8, 4
	functions, n, d := float64(coef.Rows), float64(coef.Cols), float64(x.features())
	if 2*float64(points.Stored(x.x)) > n*d && coef.Rows > fewFunctions && matrixGain*functions*d > n*(d+functions) {
		return nil
	}
	w := points.NewDense(coef.Rows, x.features())
	for t := range w.Rows {
		for i, beta := range coef.Row(t) {
			if beta != 0 {
				x.at(i).addTo(w.Row(t), x.scale*beta)
			}
		}
	}
	if points.FirstNonFinite(w.Data) >= 0 {
		return nil
	}
	return &Weights{w, x.used}
}

// Apply sets dst, which has a column for each point of z, to the functions' values.
func (f *Weights) Apply(ctx context.Context, team parallel.Team, dst *points.Dense, z points.Vectors) error {
	const rows = 256
	flops := flopsPerValue * float64(points.Stored(z)) * float64(dst.Rows)
	return team.Each(ctx, (dst.Cols+rows-1)/rows, flops, func(task int) {
		var known points.Sparse
		for i := task * rows; i < min((task+1)*rows, dst.Cols); i++ {
			index, values := points.StoredValues(z, i)
			dense := index == nil && f.used == nil
			if !dense {
				index, values = f.renumber(&known, index, values)
			}
			for t := range dst.Rows {
				w, sum := f.w.Row(t), 0.0
				if n := min(len(w), len(values)); dense {
					sum = floats.Dot(w[:n], values[:n])
				}
				for k, j := range index {
					sum += w[j] * values[k]
				}
				dst.Row(t)[i] = sum
			}
		}
	})
}

// renumber returns the entries of a point that have a weight, by their places in w. It may use spare's memory.
func (f *Weights) renumber(spare *points.Sparse, index []int32, values []float64) ([]int32, []float64) {
	if f.used == nil {
		n, _ := slices.BinarySearch(index, int32(f.w.Cols))
		return index[:n], values[:n]
	}
	spare.Index, spare.Value = spare.Index[:0], spare.Value[:0]
	for k, v := range values {
		original := int32(k)
		if index != nil {
			original = index[k]
		}
		if j, known := slices.BinarySearch(f.used, original); known {
			spare.Index, spare.Value = append(spare.Index, int32(j)), append(spare.Value, v)
		}
	}
	return spare.Index, spare.Value
}
