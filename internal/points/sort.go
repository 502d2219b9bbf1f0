package points

import "context"

// Sort runs sort, which is slices.SortFunc or its stable twin. Once ctx ends all
// values compare as equal, which either sort gets through in linear time.
func Sort[E any](ctx context.Context, sort func([]E, func(a, b E) int), values []E, compare func(a, b E) int) (err error) {
	const comparisonsPerPoll = 1 << 10
	compared := uint(0)
	sort(values, func(a, b E) int {
		if compared++; err == nil && compared%comparisonsPerPoll == 0 {
			err = ctx.Err()
		}
		if err != nil {
			return 0
		}
		return compare(a, b)
	})
	return ctx.Err()
}
