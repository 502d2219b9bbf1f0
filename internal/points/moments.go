package points

import (
	"cmp"
	"context"
)

// Moments returns the mean and variance of all the entries of x, the zeros of sparse
// vectors included, with each row counted by its weight. weights may be nil.
// Both are NaN where x has no entries. If x is one part of the rows, pool adds up the sums of all the parts. It may be nil.
func Moments(ctx context.Context, x Set, weights []float64, pool func(sums []float64) error) (mean, variance float64, err error) {
	n, d := x.Dims()
	average := func(of func(v float64) float64) float64 {
		var sum, total float64
		err = cmp.Or(err, Walk(ctx, x, n, func(i int) {
			weight := 1.0
			if weights != nil {
				weight = weights[i]
			}
			if weight == 0 {
				return
			}
			_, stored := StoredValues(x, i)
			row := float64(d-len(stored)) * of(0)
			for _, v := range stored {
				row += of(v)
			}
			sum, total = sum+weight*row, total+weight
		}))
		sums := []float64{sum, total}
		if pool != nil && err == nil {
			err = pool(sums)
		}
		return sums[0] / (sums[1] * float64(d))
	}
	mean = average(func(v float64) float64 { return v })
	variance = average(func(v float64) float64 { return (v - mean) * (v - mean) })
	// Equal entries differ from their rounded mean, by an amount that is no spread.
	const rounding = 0x1p-40
	if variance < rounding*mean*rounding*mean {
		variance = 0
	}
	return mean, variance, err
}

// StoredValues returns the numbers that x holds for point i, if any. index is nil unless x is sparse.
func StoredValues(x Set, i int) (index []int32, value []float64) {
	switch x := x.(type) {
	case *Sparse:
		return x.Row(i)
	case *Dense:
		return nil, x.Row(i)
	case *Precomputed:
		return nil, x.K.Row(i)
	}
	return nil, nil
}
