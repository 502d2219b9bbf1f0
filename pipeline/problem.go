package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/memory"
	"github.com/mercer-go/mercer/internal/outfile"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// Problem is a recipe with its training data. It never changes, and is safe for
// concurrent use, unless the recipe names a Cluster or a Checkpoint. The ranks of a cluster must all make the same calls, one at a time.
type Problem struct {
	recipe    Recipe // with its Scale decided, and its kernel's columns by their exact names
	textbook  bool   // the recipe asked for None, so targets are left as they are too
	layout    *layout
	idColumns []string
	sources   outfile.Sources
	notes     []string
	files     []string // of every row that was read, if each has its own

	// share places this rank's rows among all that have a target. It has no Group unless they are shared out.
	share    cluster.Rows
	firstRow int // how many rows of the file the ranks before this one have read

	rows           []int // of the file, that have a target
	in             inputs
	features       []feature // of a table, as all the rows teach them
	weights        []float64 // nil for equal ones
	groups         []int
	noise          []float64   // each row's own variance, or nil
	targets        []float64   // of a regression
	furtherTargets [][]float64 // those after the first of several
	classes        vocabulary  // of a classification
	labels         []int       // the codes of its classes

	folds []solvers.Fold // all that a search fits, where no Train means every row; only in the copy that it makes
	// gridUnits has the features, by ownerOf, in whose units a search's grid gives a length scale or a period.
	gridUnits map[string]bool
	// scoresLogs says that a search scores the logs of a LogTarget, whose errors are normal as its coverage and log loss assume.
	scoresLogs bool
}

// Read reads the training data in a file, a set of files or a folder of any [dataset.Format].
// Rows without a target are dropped.
//
// Every rank of a Cluster must see the same files. If the Method is Nystrom, or a GP's Approx, each reads and keeps only its share of the rows.
func (r Recipe) Read(ctx context.Context, path string) (*Problem, error) {
	return together(ctx, r, func(ctx context.Context) (*Problem, error) { return r.read(ctx, path) })
}

func (r Recipe) read(ctx context.Context, path string) (*Problem, error) {
	if err := r.Validate(); err != nil {
		return nil, err
	}
	d, err := r.readData(ctx, path)
	if err != nil {
		return nil, err
	}
	// The columns are copied out of d, beside a few vectors such as the targets, and d is then dropped.
	const vectors = 12
	size := 8 * float64(d.Len()) * float64(len(d.Names())+vectors)
	if err := memory.Require(size); err != nil {
		return nil, fmt.Errorf("%s: preparing its %d rows %w: use fewer rows", path, d.Len(), err)
	}
	defer memory.Release(int64(size))
	if r.Reading.Input != nil {
		return r.problem(ctx, d, outfile.Unknown)
	}
	return r.problem(ctx, d, outfile.SourcesOf(path, r.Reading.Labels))
}

func (r Recipe) problem(ctx context.Context, d *dataset.Data, sources outfile.Sources) (p *Problem, err error) {
	p = &Problem{recipe: r, textbook: r.Scale == None, sources: sources, rows: points.Range(0, d.Len()), files: filesOf(d)}
	first, total, isShare := d.Place()
	if p.firstRow, p.share = first, (cluster.Rows{Lo: first, Hi: first + d.Len(), Len: total}); isShare {
		p.share.Group = cluster.Of(r.Options.Cluster)
	}
	if p.layout, err = r.layout(d); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	others, err := p.readFeatures(d)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	in := p.in
	switch {
	case r.Solver.classifies():
		err = p.readLabels(d, others.targets[0])
	case r.Solver.regresses():
		err = p.readTargets(d, others.targets)
	}
	if err == nil {
		err = p.readWeights(ctx, d)
	}
	if err == nil {
		err = p.readGroups(ctx, d)
	}
	if err == nil {
		err = p.readNoise(ctx, d)
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	if len(p.rows) < d.Len() {
		if p.in, err = in.subset(ctx, p.rows); err != nil {
			return nil, err
		}
	}
	if in.set != nil && d.Format != dataset.Table {
		_, p.layout.width = in.set.Dims()
	}
	if _, vectors := in.set.(points.Vectors); in.set != nil && !vectors && (r.Scale == Standard || r.Scale == Range) {
		return nil, badSetting("scale", "only vectors can be scaled (--scale), and these are %s", points.Describe(in.set))
	}
	if p.features, err = learnFeatures(ctx, p.share.Group, p.layout, p.in, p.weightsOf(nil)); err != nil {
		return nil, err
	}
	p.recipe.Scale = p.chooseScale()
	if err := cmp.Or(p.checkKernel(ctx), ctx.Err()); err != nil {
		return nil, err
	}
	p.describe(d)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return p, nil
}

// filesOf returns the file of each row of a folder of images, and nil for other data.
func filesOf(d *dataset.Data) (files []string) {
	for i := 0; i < d.Len() && d.Format == dataset.ImageFolder; i++ {
		files = append(files, d.Where(i))
	}
	return files
}

// Notes says, for the user, what was read, what was done about text and missing
// values, and what looks wrong.
func (p *Problem) Notes() []string { return slices.Clone(p.notes) }

// LeftOut returns the columns that only number the rows, and so are not features unless [Recipe.Features] names them.
func (p *Problem) LeftOut() []string { return slices.Clone(p.idColumns) }

// Points returns the training rows as the solver gets them: encoded and scaled. Every rank gets them all.
func (p *Problem) Points() (dataset.Points, error) {
	return together(context.Background(), p.recipe, func(ctx context.Context) (dataset.Points, error) {
		all, err := p.whole(ctx)
		if err != nil {
			return nil, err
		}
		_, x, err := all.encode(ctx, nil)
		if x == points.Set(all.in.numbers) { // which the caller must not be able to change
			x = points.Clone(x)
		}
		return exported(x), err
	})
}

// Kernel returns the recipe's kernel, or nil if it has none, for those Points: on their features and in their units.
func (p *Problem) Kernel() (kernels.Kernel, error) {
	if p.recipe.Kernel == nil {
		return nil, nil
	}
	return together(context.Background(), p.recipe, func(ctx context.Context) (kernels.Kernel, error) {
		e, _, err := p.encode(ctx, nil)
		if err != nil {
			return nil, err
		}
		return e.scaledKernel(p.recipe.Kernel)
	})
}

// keep drops the rows that have no target.
func (p *Problem) keep(d *dataset.Data, missing func(row int) bool) (err error) {
	p.rows = slices.DeleteFunc(p.rows, missing)
	if p.share, err = p.share.Rows(len(p.rows)); err != nil || p.share.Len > 0 {
		return err
	}
	if names := p.layout.several(); names != nil {
		return fmt.Errorf("%s: no row has all the targets, %s: name fewer (--target)", d.Where(0), listed(names))
	}
	if d.Format == dataset.Table {
		return fmt.Errorf("%s: the target, column %q, is empty in every row: name another (--target)", d.Where(0), p.layout.target())
	}
	if d.Reading.Format == dataset.NPZ {
		return fmt.Errorf("%s: a sparse matrix has no labels: give them in a file of their own (--labels)", d.Where(0))
	}
	return fmt.Errorf("%s: no row has a label", d.Where(0))
}
