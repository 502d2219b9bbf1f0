package points

import "github.com/mercer-go/mercer/internal/parallel"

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
