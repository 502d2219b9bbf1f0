package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/memory"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// A problem may hold only its rank's share of the rows, which may be empty. Whatever it learns from them goes through a
// collective call of Problem.share, so every rank learns what one machine would. With all the rows, those calls cost nothing.

// readData reads the rows that this rank is to hold, and says so if a fit on centres needs more than a share.
func (r Recipe) readData(ctx context.Context, path string) (*dataset.Data, error) {
	g, o := cluster.Of(r.Options.Cluster), r.readOptions()
	files := []string{o.Labels, r.Weights, r.Groups, r.NoiseColumn}
	if o.Input == nil {
		files = append(files, path)
	}
	if err := g.CanAllRead(files...); err != nil {
		return nil, err
	}
	if g == nil || r.Method != solvers.Nystrom && (r.Method != solvers.Approx || r.Solver != GP) {
		return o.Read(ctx, path)
	}
	why, sharing := "only files can be read in parts", g
	if r.tunesThreshold() {
		why, sharing = "the threshold is tuned on folds", nil
	} else if lower.Uses[kernels.Precomputed](r.Kernel) {
		why, sharing = "the kernel is precomputed", nil
	}
	d, err := o.ReadShare(ctx, sharing, path)
	if err != nil {
		return nil, err
	}
	if _, _, isShare := d.Place(); !isShare {
		d.Notes = append(d.Notes, "every rank holds all the rows, since "+why)
	}
	return d, nil
}

// whole returns the problem with all the rows, for work that the ranks divide in another way.
func (p *Problem) whole(ctx context.Context) (_ *Problem, err error) {
	g := p.share.Group
	if g == nil {
		return p, nil
	}
	all := *p
	all.share, all.firstRow = cluster.Rows{Hi: p.share.Len, Len: p.share.Len}, 0
	if all.in, err = p.in.gathered(p.share); err != nil {
		return nil, err
	}
	all.rows, all.furtherTargets = slices.Clone(p.rows), slices.Clone(p.furtherTargets)
	for i := range all.rows {
		all.rows[i] += p.firstRow
	}
	err = cmp.Or(gather(g, &all.rows), gather(g, &all.labels), gather(g, &all.groups), gather(g, &all.targets), gather(g, &all.weights), gather(g, &all.noise))
	for t := range all.furtherTargets {
		err = cmp.Or(err, gather(g, &all.furtherTargets[t]))
	}
	if err != nil {
		return nil, err
	}
	all.features, err = learnFeatures(ctx, nil, all.layout, all.in, all.weightsOf(nil)) // to the last bit as one machine has them
	return &all, err
}

// gather replaces a rank's values by those of all, unless none has any.
func gather[E cluster.Number](g *cluster.Group, values *[]E) error {
	all, err := cluster.Concat(g, *values)
	if len(all) > 0 {
		*values = all
	}
	return err
}

// gathered returns the inputs of all the ranks.
func (in inputs) gathered(rows cluster.Rows) (all inputs, err error) {
	if in.set != nil {
		all.set, err = cluster.ConcatPoints(rows.Group, in.set)
		return all, err
	}
	width := in.numbers.Cols
	if err := memory.Require(8 * float64(rows.Len) * float64(width)); err != nil {
		return all, fmt.Errorf("each rank needs all the %d rows for this, which %w: use fewer rows", rows.Len, err)
	}
	all.numbers = &points.Dense{Rows: rows.Len, Cols: width, Stride: width, Data: in.numbers.Data}
	err = gather(rows.Group, &all.numbers.Data)
	for _, cells := range in.categories {
		cells, failure := cluster.ConcatAny(rows.Group, cells)
		all.categories, err = append(all.categories, cells), cmp.Or(err, failure)
	}
	return all, err
}

// moments returns the weighted mean and deviation of a column.
func moments(g *cluster.Group, z, weights []float64) (mean, deviation float64, err error) {
	if g == nil {
		mean, deviation = stat.PopMeanStdDev(z, weights)
		return mean, deviation, nil
	}
	sums := []float64{floats.Sum(weights), floats.Dot(weights, z)}
	if err := g.Sum(sums); err != nil {
		return 0, 0, err
	}
	// The second pass also corrects the rounding of the first.
	total, mean := sums[0], sums[1]/sums[0]
	clear(sums)
	for i, v := range z {
		sums[0], sums[1] = sums[0]+weights[i]*(v-mean), sums[1]+weights[i]*(v-mean)*(v-mean)
	}
	err = g.Sum(sums)
	return mean + sums[0]/total, math.Sqrt((sums[1] - sums[0]*sums[0]/total) / total), err
}

// The next three serve notes and messages, so they return no error. If one fails, so do the collective calls that follow, and the whole job.

// extremes returns the least and the greatest of a column.
func (p *Problem) extremes(values []float64) (low, high float64) {
	low, high, _ = p.share.Extremes(values)
	return low, high
}

// everyNote returns the notes of all the ranks, in order.
func (p *Problem) everyNote(own []string) []string {
	all, _ := cluster.ConcatAny(p.share.Group, own)
	return all
}

// whereFirst returns the place of a row of d, from the first rank whose row is not negative.
func (p *Problem) whereFirst(d *dataset.Data, row int) string {
	var own []string
	if row >= 0 {
		own = []string{d.Where(row)}
	}
	return cmp.Or(p.everyNote(own)...)
}
