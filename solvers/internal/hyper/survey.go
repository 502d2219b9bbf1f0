package hyper

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/param"
	"github.com/mercer-go/mercer/internal/points"
)

// survey is what a search learns from the data of a stage.
type survey struct {
	count    int         // of the points
	shortest []float64   // for each variable that measures distance, the least length as a multiple of the data's scale
	periods  [][]float64 // for each variable that is a period, those that the data suggests
}

// survey measures the points of a stage, which the ranks of g share. If asked, it also looks for periods.
func (b *Box) survey(g *cluster.Group, stage Stage, findPeriods bool) (survey, error) {
	share, err := g.Rows(points.Len(stage.X))
	s := survey{share.Len, slices.Repeat([]float64{usualShortest}, len(b.free)), make([][]float64, len(b.free))}
	for j := 0; j < len(b.free) && err == nil; j++ {
		v := b.free[j]
		switch seen := featuresSeen(stage.X, v.Info); {
		case seen == nil:
		case b.follows(j):
			s.shortest[j] = s.shortest[j-1]
		case v.Kind == param.LengthScale || v.Kind == param.Gamma:
			s.shortest[j], err = nearestShare(share, seen)
			s.shortest[j] = min(s.shortest[j], usualShortest)
		case v.Kind == param.Period && seen.Cols == 1 && findPeriods:
			rows := share.Own(points.Range(0, 1000)) // since the time grows as the square
			times, timesErr := cluster.Concat(g, points.Subset(seen, rows).(*points.Dense).Data)
			values, valuesErr := cluster.Concat(g, stage.Y[:len(rows)])
			if err = cmp.Or(timesErr, valuesErr); err == nil {
				s.periods[j] = periods(times, values)
			}
		}
	}
	return s, err
}

// featuresSeen returns the features of x that p's kernel sees, or nil if they are not a few numbers.
func featuresSeen(x points.Set, p param.Info) *points.Dense {
	const few = 8 // beyond which neighbours are hardly nearer than other points
	vectors, ok := x.(points.Vectors)
	if _, d := x.Dims(); !ok || d == 0 || cmp.Or(len(p.Columns), d) > few {
		return nil
	}
	return points.ToDense(compute.Gather(vectors, p.Columns))
}

// nearestShare returns the median distance to a point's nearest distinct neighbour, as a share of
// the data's length scale. x is this rank's rows.
func nearestShare(share cluster.Rows, x *points.Dense) (float64, error) {
	const probes = 15
	rows := make([]int, probes)
	for k := range rows {
		rows[k] = int(int64(k) * int64(share.Len) / probes)
	}
	probed, err := cluster.Concat(share.Group, points.Subset(x, share.Own(rows)).(*points.Dense).Data)
	if err != nil {
		return 0, err
	}
	nearest, meanSquare := slices.Repeat([]float64{math.Inf(1)}, probes), []float64{0}
	for k := range nearest {
		for i := range x.Rows {
			squared := 0.0
			for j, v := range probed[k*x.Cols:][:x.Cols] {
				squared += (v - x.Row(i)[j]) * (v - x.Row(i)[j])
			}
			if meanSquare[0] += squared / (probes * float64(share.Len)); squared > 0 {
				nearest[k] = min(nearest[k], squared)
			}
		}
	}
	floats.Scale(-1, nearest) // for the least of all the ranks'
	err = cmp.Or(share.Max(nearest), share.Sum(meanSquare))
	slices.Sort(nearest)
	return 2 * math.Sqrt(-nearest[probes/2]/meanSquare[0]), err // the scale is half the root mean square distance
}
