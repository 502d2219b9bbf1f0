package cpu

import (
	"math"
	"slices"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/parallel"
	"github.com/mercer-go/mercer/internal/points"
)

// denseShare is the share of non-zeros from which dense products beat sparse ones.
const denseShare = 0.4

// features numbers, from 0, the features that a point set uses, so that nothing is sized by those it does not.
type features struct {
	count int
	dense bool    // whether dense points are best left so
	used  []int32 // the original numbers, rising; nil if they are kept
	table []int32 // the inverse of used, with −1 for the rest; nil if it would be large
}

func featuresOf(team parallel.Team, x points.Vectors) *features {
	n, d := x.Dims()
	if d > 4*points.Stored(x) {
		var stored []int32
		if sparse, ok := x.(*points.Sparse); ok && n > 0 {
			stored = sparse.Index[sparse.Start[0]:sparse.Start[n]]
		}
		used := append([]int32{}, slices.Compact(slices.Sorted(slices.Values(stored)))...)
		return &features{count: len(used), used: used}
	}
	if _, dense := x.(*points.Dense); !dense && points.Stored(x) == n*d {
		return &features{count: d}
	}
	uses := make([][]int32, points.RangesOf(x, d))
	points.Pass(team, x, len(uses), func(part, lo, hi int) {
		own := make([]int32, d)
		for i := lo; i < hi; i++ {
			index, values := points.StoredValues(x, i)
			for j := 0; j < len(values) && index == nil; j++ {
				own[j] += int32(count(values[j] != 0))
			}
			for _, j := range index {
				own[j]++
			}
		}
		uses[part] = own
	})
	f, nonZeros := &features{used: []int32{}, table: slices.Repeat([]int32{-1}, d)}, 0
	for j := range d {
		before := nonZeros
		for part := 0; part < len(uses) && uses[part] != nil; part++ {
			nonZeros += int(uses[part][j])
		}
		if nonZeros > before {
			f.table[j], f.used = int32(len(f.used)), append(f.used, int32(j))
		}
	}
	f.count = len(f.used)
	_, dense := x.(*points.Dense)
	switch density := float64(nonZeros) / volume(n, d, 1); {
	case dense && density >= denseShare:
		return &features{count: d, dense: true}
	case !dense && (10*f.count >= 9*d || d <= nonZeros/4 && density*float64(d) < termwiseShare*float64(f.count)):
		return &features{count: d} // the gaps are too few to repay a copy, or cost rows this sparse nothing
	}
	return f
}

// number returns the new number of an original feature.
func (f *features) number(original int32) (j int, ok bool) {
	switch {
	case f.used == nil:
		return int(original), int(original) < f.count
	case int(original) < len(f.table):
		return int(f.table[original]), f.table[original] >= 0
	}
	return slices.BinarySearch(f.used, original)
}

func (f *features) original(j int) int {
	if f.used == nil {
		return j
	}
	return int(f.used[j])
}

// renumbered is a point set on the features of another.
type renumbered struct {
	known  points.Vectors
	unseen *points.Sparse // the other features, by their original numbers; nil if there are none
}

func (f *features) renumber(team parallel.Team, z points.Vectors) renumbered {
	n, d := z.Dims()
	if _, ok := z.(*points.Dense); ok && f.dense && d == f.count {
		return renumbered{known: z}
	}
	if sparse, ok := z.(*points.Sparse); ok && f.used == nil && d <= f.count && n > 0 {
		return renumbered{known: &points.Sparse{Cols: f.count, Start: sparse.Start, Index: sparse.Index, Value: sparse.Value}}
	}
	// The first pass counts each point's entries, and the second writes them.
	parts := [2]*points.Sparse{{Cols: d, Start: make([]int, n+1)}, {Cols: f.count, Start: make([]int, n+1)}}
	for _, writing := range []bool{false, true} {
		points.Pass(team, z, points.RangesOf(z, 1), func(_, lo, hi int) {
			for i := lo; i < hi; i++ {
				f.divide(parts, z, i, writing)
			}
		})
		for p := 0; p < len(parts) && !writing; p++ {
			for i := range n {
				parts[p].Start[i+1] += parts[p].Start[i]
			}
			parts[p].Index, parts[p].Value = make([]int32, parts[p].Start[n]), make([]float64, parts[p].Start[n])
		}
	}
	if len(parts[0].Index) == 0 {
		parts[0] = nil
	}
	return renumbered{parts[1], parts[0]}
}

// divide counts or writes the non-zeros of point i: those of unseen features in the first part, and the rest in the second.
func (f *features) divide(parts [2]*points.Sparse, z points.Vectors, i int, writing bool) {
	var counts [2]int
	index, values := points.StoredValues(z, i)
	for k, v := range values {
		if v == 0 {
			continue
		}
		numbers := [2]int32{int32(k)}
		if index != nil {
			numbers[0] = index[k]
		}
		j, known := f.number(numbers[0])
		p := count(known)
		if numbers[1] = int32(j); writing {
			at := parts[p].Start[i] + counts[p]
			parts[p].Index[at], parts[p].Value[at] = numbers[p], v
		}
		counts[p]++
	}
	if !writing {
		parts[0].Start[i+1], parts[1].Start[i+1] = counts[0], counts[1]
	}
}

// lowered returns the reduction, with its weight, that equals f's on lifted points.
func lowered(f compute.Factor) (r compute.Reduction, weight float64) {
	switch f.Reduction {
	case compute.Hellinger:
		return compute.Dot, 1
	case compute.Periodic:
		return compute.SquaredDistance, 0.25
	}
	return f.Reduction, 1
}

// lift takes square roots for Hellinger, and wraps each feature round a circle
// through the origin for Periodic. Zeros stay zeros.
func lift(f compute.Factor, x points.Vectors) points.Vectors {
	if f.Reduction != compute.Hellinger && f.Reduction != compute.Periodic {
		return x
	}
	n, d := x.Dims()
	sparse := points.ToSparse(x)
	if f.Reduction == compute.Periodic {
		d *= 2
	}
	lifted := points.NewSparse(d, n, 0)
	for i := range n {
		index, values := sparse.Row(i)
		for p, j := range index {
			if f.Reduction == compute.Hellinger {
				lifted.Index, lifted.Value = append(lifted.Index, j), append(lifted.Value, math.Sqrt(values[p]))
				continue
			}
			sin, cos := math.Sincos(math.Pi * math.Remainder(values[p], f.Period) / f.Period)
			lifted.Index, lifted.Value = append(lifted.Index, 2*j, 2*j+1), append(lifted.Value, 2*sin*sin, 2*sin*cos)
		}
		lifted.Start = append(lifted.Start, len(lifted.Index))
	}
	return lifted
}

// Term returns one feature's part of a reduction other than Periodic.
func Term(r compute.Reduction) func(x, y float64) float64 { return terms[r] }

var terms = [...]func(x, y float64) float64{
	compute.Dot:             func(x, y float64) float64 { return x * y },
	compute.SquaredDistance: func(x, y float64) float64 { return (x - y) * (x - y) },
	compute.Manhattan:       func(x, y float64) float64 { return math.Abs(x - y) },
	compute.ChiSquared:      func(x, y float64) float64 { return (x - y) / max(x+y, math.SmallestNonzeroFloat64) * (x - y) },
	compute.Harmonic:        func(x, y float64) float64 { return 2 * min(x, y) / max(x+y, math.SmallestNonzeroFloat64) * max(x, y) },
	compute.Intersection:    func(x, y float64) float64 { return min(x, y) },
	compute.Hellinger:       func(x, y float64) float64 { return math.Sqrt(x) * math.Sqrt(y) },
}
