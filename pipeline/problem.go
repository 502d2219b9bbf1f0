package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/memory"
	"github.com/mercer-go/mercer/internal/outfile"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// Problem is a recipe with its training data. It never changes, and is safe for
// concurrent use.
type Problem struct {
	recipe    Recipe // with its Scale decided, and its kernel's columns by their exact names
	textbook  bool   // the recipe asked for None, so targets are left as they are too
	layout    *layout
	idColumns []string
	sources   outfile.Sources
	notes     []string
	files     []string // of every row that was read, if each has its own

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

// Read reads the training data in a file or folder of any [dataset.Format].
// Rows without a target are dropped.
func (r Recipe) Read(ctx context.Context, path string) (*Problem, error) {
	if err := r.Validate(); err != nil {
		return nil, err
	}
	d, err := r.readOptions().Read(ctx, path)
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
	if p.features, err = learnFeatures(ctx, p.layout, p.in, p.weightsOf(nil)); err != nil {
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

// Points returns the training rows as the solver gets them: encoded and scaled.
func (p *Problem) Points() (dataset.Points, error) {
	_, x, err := p.encode(context.Background(), nil)
	if x == points.Set(p.in.numbers) { // which the caller must not be able to change
		x = points.Clone(x)
	}
	return exported(x), err
}

// Kernel returns the recipe's kernel, or nil if it has none, for those Points: on their features and in their units.
func (p *Problem) Kernel() (kernels.Kernel, error) {
	if p.recipe.Kernel == nil {
		return nil, nil
	}
	e, _, err := p.encode(context.Background(), nil)
	if err != nil {
		return nil, err
	}
	return e.scaledKernel(p.recipe.Kernel)
}

// keep drops the rows that have no target.
func (p *Problem) keep(d *dataset.Data, missing func(row int) bool) error {
	if p.rows = slices.DeleteFunc(p.rows, missing); len(p.rows) > 0 {
		return nil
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

// isSideFile reports whether a recipe's Weights, Groups or NoiseColumn names a file: beside NumPy's
// arrays if no column has that name, and always beside data that are not a table.
func isSideFile(d *dataset.Data, name string) bool {
	_, err := d.Column(name)
	return d.Format != dataset.Table || err != nil && (d.Reading.Format == dataset.NPY || d.Reading.Format == dataset.NPZ)
}

// sideColumn finds a recipe's Weights, Groups or NoiseColumn: a column of a table, or a file of one column.
func (p *Problem) sideColumn(ctx context.Context, d *dataset.Data, name string) (*dataset.Data, int, error) {
	if !isSideFile(d, name) {
		j, err := d.Column(name)
		return d, j, err
	}
	side, err := dataset.ReadOptions{Format: dataset.Table, Header: dataset.No, Footer: new(0), NotMissing: p.recipe.Reading.NotMissing}.Read(ctx, name)
	if err == nil && (side.Len() != d.Len() || len(side.Names()) != 1) {
		err = fmt.Errorf("%s must have one value on a line, for each of the %d rows of data", name, d.Len())
	}
	return side, 0, err
}

// sideNumbers returns the numbers of the side column that a flag names, for the rows that train, and where they were read.
func (p *Problem) sideNumbers(ctx context.Context, d *dataset.Data, flag, name string) (values []float64, source *dataset.Data, column int, err error) {
	if source, column, err = p.sideColumn(ctx, d, name); err != nil {
		return nil, nil, 0, fmt.Errorf("%w (--%s)", err, flag)
	}
	all, err := source.Numbers(column)
	if err != nil {
		return nil, nil, 0, err
	}
	return points.Take(all, p.rows), source, column, nil
}

func (p *Problem) readWeights(ctx context.Context, d *dataset.Data) error {
	if p.recipe.Weights == "" && d.Weights == nil && !slices.ContainsFunc(p.rows, d.IsEmpty) {
		return nil
	}
	p.weights = p.weightsOf(nil)
	source := d
	if p.recipe.Weights != "" {
		var err error
		if p.weights, source, _, err = p.sideNumbers(ctx, d, "weights", p.recipe.Weights); err != nil {
			return err
		}
	}
	if d.Weights != nil {
		if first := slices.IndexFunc(d.Weights, func(w float64) bool { return w != 1 }); !slices.Contains(takes[p.recipe.Solver], "weights") {
			return fmt.Errorf("%s: the row has a weight, and %s takes none: remove the weights from the file, or use another solver", d.Where(first), p.recipe.Solver)
		}
		floats.Mul(p.weights, points.Take(d.Weights, p.rows))
		p.notes = append(p.notes, "the rows are weighted as the file says")
	}
	for i, row := range p.rows {
		if d.IsEmpty(row) { // which only a solver without a target still has
			p.weights[i] = 0
		}
	}
	if i := slices.IndexFunc(p.weights, func(w float64) bool { return math.IsNaN(w) || w < 0 }); i >= 0 {
		return fmt.Errorf("%s: the weight is missing or negative", source.Where(p.rows[i]))
	}
	if slices.Max(p.weights) == 0 {
		return errors.New("every weight is zero: there is nothing to fit")
	}
	return nil
}

func (p *Problem) readGroups(ctx context.Context, d *dataset.Data) error {
	if p.recipe.Groups == "" {
		return nil
	}
	inTable := !isSideFile(d, p.recipe.Groups)
	d, column, err := p.sideColumn(ctx, d, p.recipe.Groups)
	if err != nil {
		return fmt.Errorf("%w (--groups)", err)
	}
	cells, err := d.Cells(column)
	if err != nil {
		return err
	}
	verbatim := inTable && p.layout.isVerbatim(column)
	p.recipe.blankTraining(cells, p.layout.reading.Missing, verbatim)
	groups := learnVocabulary(cells, verbatim)
	for _, i := range p.rows {
		if cells[i] == "" {
			return fmt.Errorf("%s: the group is missing", d.Where(i))
		}
		p.groups = append(p.groups, groups.find(cells[i]))
	}
	return nil
}
