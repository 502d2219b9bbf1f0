package svmtools

import (
	"math"
	"slices"

	"github.com/mercer-go/mercer/internal/points"
)

// testFolds returns the rows that each of k folds tests, leaving out any fold that has none.
//
// They are the folds of LIBSVM on GNU/Linux, so that a search picks the settings that it picked
// before. A classifier shuffles each class and cuts it into k runs, unless every row is a fold.
// Anything else does that to all the rows together.
func testFolds(y []float64, k int, stratified bool) [][]int {
	strata := [][]int{points.Range(0, len(y))}
	if stratified && k < len(y) {
		strata = groupClasses(y).rows
	}
	random, folds := newGNURand(), make([][]int, k)
	for _, rows := range strata {
		for i := range rows {
			j := i + random.next()%(len(rows)-i)
			rows[i], rows[j] = rows[j], rows[i]
		}
		start := func(fold int) int64 { return int64(fold) * int64(len(rows)) / int64(k) }
		for f := range folds {
			folds[f] = append(folds[f], rows[start(f):start(f+1)]...)
		}
	}
	return slices.DeleteFunc(folds, func(rows []int) bool { return len(rows) == 0 })
}

// gnuRand gives the numbers of the GNU C library's rand for a program that sets no seed.
// They are the top 31 bits of rᵢ = rᵢ₋₃₁ + rᵢ₋₃ mod 2³².
type gnuRand struct {
	r [31]uint32 // rᵢ is at i mod 31
	i int
}

func newGNURand() *gnuRand {
	const (
		multiplier = 16807 // of Park and Miller's generator, which fills the state
		repeated   = 3     // terms that follow those as copies of the first
		discarded  = 310
	)
	g := &gnuRand{r: [31]uint32{1}, i: repeated}
	for i := 1; i < len(g.r); i++ {
		g.r[i] = uint32(multiplier * uint64(g.r[i-1]) % math.MaxInt32)
	}
	for range discarded {
		g.next()
	}
	return g
}

func (g *gnuRand) next() int {
	i := g.i
	g.i = (i + 1) % len(g.r)
	g.r[i] += g.r[(i+len(g.r)-3)%len(g.r)]
	return int(g.r[i] >> 1)
}
