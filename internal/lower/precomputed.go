package lower

import (
	"context"
	"fmt"
	"math"

	"github.com/mercer-go/mercer/internal/points"
)

// asymmetry is how far Kᵢⱼ may be from Kⱼᵢ, as a part of the largest value. It
// lets through a matrix that was computed in float32 or printed with six digits.
const asymmetry = 1e-4

func asPrecomputed(s points.Set) (*points.Precomputed, error) {
	return as[*points.Precomputed](s, "a precomputed kernel matrix")
}

func bindPrecomputed(ctx context.Context, x points.Set) (hostKernel, error) {
	training, err := asPrecomputed(x)
	if err != nil {
		return hostKernel{}, err
	}
	n, references := training.Dims()
	column := training.Column
	if column == nil {
		if n != references && n > 0 {
			return hostKernel{}, fmt.Errorf("the precomputed training matrix is %d×%d, but must be square", n, references)
		}
		column = points.Range(0, n)
	}
	against := func(z *points.Precomputed) func(i, j int) float64 {
		return func(i, j int) float64 { return z.K.Row(i)[column[j]] }
	}
	at := against(training)
	if err := checkSymmetric(ctx, at, column); err != nil {
		return hostKernel{}, err
	}
	return hostKernel{gram: pairwise(at, func(i int) float64 { return at(i, i) }), query: func(_ context.Context, s points.Set) (entries, error) {
		z, err := asPrecomputed(s)
		if err != nil {
			return entries{}, err
		}
		if m, d := z.Dims(); d != references && m > 0 {
			return entries{}, fmt.Errorf("precomputed points have %d kernel values each, but there were %d training points: give one value for each, in their order", d, references)
		}
		return pairwise(against(z), func(i int) float64 {
			if z.Self == nil {
				return math.NaN()
			}
			return z.Self[i]
		}), nil
	}}, nil
}

// checkSymmetric goes by tiles, so that the transposed reads stay in cache.
func checkSymmetric(ctx context.Context, at func(i, j int) float64, column []int) error {
	const tile = 32
	var largest, worst float64
	var row, col int
	for i0 := 0; i0 < len(column); i0 += tile {
		if err := ctx.Err(); err != nil {
			return err
		}
		for j := range min(i0+tile, len(column)) {
			for i := max(i0, j); i < min(i0+tile, len(column)); i++ {
				v := at(i, j)
				if size := math.Abs(v); size > largest {
					largest = size
				}
				if gap := math.Abs(v - at(j, i)); gap > worst {
					worst, row, col = gap, i, j
				}
			}
		}
	}
	if worst > asymmetry*largest {
		return fmt.Errorf("the precomputed training matrix is not symmetric: entry (%d,%d) is %v and its mirror image %v", column[row], column[col], at(row, col), at(col, row))
	}
	return nil
}
