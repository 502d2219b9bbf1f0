package points

import (
	"cmp"
	"context"

	"github.com/mercer-go/mercer/internal/parallel"
)

// FlopsPerValue is the arithmetic that takes as long as one step of a scalar pass over points.
const FlopsPerValue = 128

// Pass shares a pass over the points x among threads, in ranges that are numbered from 0 and depend only on x.
func Pass(team parallel.Team, x Vectors, ranges int, pass func(part, lo, hi int)) {
	n := Len(x)
	size := n/ranges + 1
	team.Ranges(n, size, FlopsPerValue*float64(Stored(x)+n), func(lo, hi int) { pass(lo/size, lo, hi) })
}

// RangesOf returns how many ranges a pass over x is worth, if each has this many numbers of its own.
func RangesOf(x Vectors, own int) int {
	const most, leastValues = 64, 1 << 14
	return min(Stored(x)/max(16*own, leastValues)+1, most)
}

// Walk visits 0 to n−1 in order, for work on a point of x at each. It stops soon after ctx
// ends, but a walk of a few milliseconds, such as that of one prediction, never looks at it.
func Walk(ctx context.Context, x Set, n int, visit func(i int)) error {
	const (
		valuesPerPoll = 1 << 18
		structured    = 256 // a guess at the values of a string or a graph
		narrowest     = 16  // a visit costs as much as this many values
	)
	_, width := x.Dims()
	if v, ok := x.(Vectors); ok {
		width = Stored(v) / max(Len(v), 1)
	}
	run := valuesPerPoll/max(cmp.Or(width, structured), narrowest) + 1
	for lo := 0; lo < n; lo += run {
		if lo > 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		for i := range min(run, n-lo) {
			visit(lo + i)
		}
	}
	return nil
}
