package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/datafile"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers"
)

// Answer is what a model says about one row.
type Answer struct {
	// Label is a classifier's, as the training file spelt it. A model's [Threshold] decides it. Without
	// one, beside Probabilities, it is the most probable class. A one-class model gives "1"
	// inside its region and "-1" for an outlier.
	Label string
	// Value is a regression's, in the target's units. With [Recipe.LogTarget] it is e to the fitted
	// value, which is the median, and the deviations below are those of a log-normal.
	Value float64
	// Values has the value of each of several targets, in the order of [Info.Targets], and PerTarget has the
	// answer for each, with its details. The other fields are then the first's. Both are nil for a model of one target.
	Values    []float64
	PerTarget []Answer
	// Components are the coordinates that kernel PCA gives.
	Components []float64

	// Filled names the features that were missing and took the training mean or commonest
	// category. Unseen names those whose category training never saw. Both are in the order
	// of [Info.Features], and nil where the row was taken as it is.
	Filled, Unseen []string

	// The rest are set only where their [Detail] is asked for.

	Std, StdY      float64   // a GP's deviation of f, and of an observation with the shared noise and the row's own
	Lower, Upper   float64   // the ends of a GP's 95% band for an observation
	LowerF, UpperF float64   // and of that for f
	Probabilities  []float64 // for each of the model's classes
	Decision       []float64 // as [solvers.Classifier] describes it
	// Latent has the Value and Std of a GPC's function f, for the detail Std: one for two classes, and otherwise one for each.
	Latent []Answer
	// Terms has the Value of each of [Info.Terms] alone, with its Std, LowerF and UpperF if those details are asked for too.
	// The first includes the targets' mean, so the values add up to the answer's or, with [Recipe.LogTarget], multiply to it.
	Terms []Answer
}

// Detail is a part of an [Answer] that costs more, and that not every model gives.
type Detail int

// The details.
const (
	Std Detail = iota + 1 // which brings Band with it, for a model with [Recipe.LogTarget]
	Probabilities
	Decision
	Band
	Terms
)

type (
	labeller interface {
		Predict(context.Context, dataset.Points) ([]int, error)
		Decision(context.Context, dataset.Points) (*mat.Dense, error)
	}
	calibrated interface {
		Probabilities(context.Context, dataset.Points) (*mat.Dense, error)
	}
)

// check says why the model cannot give one of the details, or returns nil.
func (m *Model) check(details ...Detail) error {
	for _, detail := range details {
		optional, isOptional := m.fitted.(interface{ HasProbabilities() bool })
		switch _, labels := m.fitted.(labeller); {
		case detail < Std || detail > Terms:
			return fmt.Errorf("%d is not a detail", detail)
		case detail == Std && !m.solver.gaussian():
			return badSetting("std", "only a gp or gpc model gives deviations (--std), and this is %s", m.solver)
		case detail == Band && m.solver != GP:
			return badSetting("band", "only a gp model gives a band (--band), and this is %s", m.solver)
		case detail == Terms && m.solver != GP:
			return badSetting("terms", "only a gp model gives the terms of its kernel (--terms), and this is %s", m.solver)
		case (detail == Probabilities || detail == Decision) && !labels:
			return badSetting(map[Detail]string{Probabilities: "proba", Decision: "decision"}[detail], "only a classifier gives probabilities and decision values (--proba, --decision), and this is %s", m.solver)
		case detail == Probabilities && isOptional && !optional.HasProbabilities():
			return badSetting("proba", "the model has no probabilities (--proba): fit it with them (--probability)")
		}
	}
	return nil
}

// Batch is a model's answers for the rows of a file.
type Batch struct {
	Answers []Answer
	// Files has the file of each row, for a folder of images.
	Files []string
	// Dates has the features that are dates, as the rows spell them.
	Dates []DateColumn
	// Filled counts the missing cells that were filled from the training data, and
	// Unseen those of a category that training never saw.
	Filled, Unseen int
	// Notes locate, for the user, what looks wrong, such as an unseen category or a target that cannot be read.
	Notes []string
	// Points are the rows as the solver got them.
	Points dataset.Points
	// Labels or, for a regression, Targets hold the file's own target column. They
	// are nil if it has none that can be read, and "" or NaN where a cell is
	// missing. A label that the model knows is spelt as its class is. For several targets, see [Batch.Target].
	Labels  []string
	Targets []float64

	everyTarget [][]float64 // Targets, for each of several
	noise       []float64   // each row's own variance, or nil
}

// PredictData answers for every row of d, which may be one batch of a stream.
//
// Columns are matched by name where both d and the training file have a header.
// Otherwise they go by place, and a table that fits in two ways is refused. Either way the target may be absent.
func (m *Model) PredictData(ctx context.Context, d *dataset.Data, details ...Detail) (*Batch, error) {
	return m.predictData(ctx, d, func(x points.Set, noise []float64, answers []Answer) error {
		return m.answer(ctx, x, noise, details, answers)
	})
}

// predictData encodes the rows of d, has answer do as [Model.answer] does, and adds what else the rows say.
func (m *Model) predictData(ctx context.Context, d *dataset.Data, answer func(x points.Set, noise []float64, answers []Answer) error) (*Batch, error) {
	in, others, err := m.layout.extract(d, func(p placement) bool { return m.contradicts(d, p) })
	if err != nil {
		return nil, err
	}
	anyCode := func(float64) bool { return true }
	if err := cmp.Or(m.refuseCodes(in, d.Reading.NotMissing, anyCode, d.Where), m.checkNodeLabels(d, in.set)); err != nil {
		return nil, err
	}
	m.blankCategories(in, d.Reading.Missing)
	b := &Batch{Answers: make([]Answer, d.Len()), Files: filesOf(d), Dates: in.dates, Notes: describeStrings(in, d.Where)}
	x, err := m.encoder.encode(ctx, in, b.Answers)
	if err != nil {
		return nil, fmt.Errorf("%s, or a later row: %w", d.Where(0), err)
	}
	if others.noise >= 0 {
		if b.noise, err = d.Numbers(others.noise); err != nil {
			return nil, err
		}
	}
	if b.noise, err = m.noiseOf(b.noise, b.Answers, d.Where); err != nil {
		return nil, err
	}
	if err := answer(x, b.noise, b.Answers); err != nil {
		return nil, err
	}
	for i := range b.Answers {
		b.Filled += len(b.Answers[i].Filled)
		b.Unseen += len(b.Answers[i].Unseen)
	}
	if b.Points = exported(x); b.Unseen > 0 {
		b.Notes = append(b.Notes, m.firstUnseen(d, in))
	}
	for _, column := range others.targets {
		if err := m.readTruth(d, column, b); err != nil { // new rows often have a placeholder for a target, which must not stop the predictions
			b.Notes = append(b.Notes, fmt.Sprintf("%v; so the score leaves out %s", err, counted(d.Len(), "row")))
		}
		if len(others.targets) > 1 {
			b.everyTarget = append(b.everyTarget, b.Targets)
			b.Targets = b.everyTarget[0]
		}
	}
	return b, nil
}

// readTruth sets the batch's Targets or Labels to a column of d, which is −1 if d lacks it.
func (m *Model) readTruth(d *dataset.Data, column int, b *Batch) (err error) {
	switch {
	case column < 0:
		b.Targets = nil
	case m.solver.regresses():
		b.Targets, err = newTargets(d, column)
	default:
		b.Labels, err = d.Cells(column)
		m.classes.blankNew(b.Labels, d.Reading.Missing)
		for i, label := range b.Labels {
			if k := m.classes.find(label); k >= 0 {
				b.Labels[i] = m.classes.words[k]
			}
		}
	}
	return err
}

// newTargets returns the targets of new rows, unless one looks like a code for a missing value.
func newTargets(d *dataset.Data, column int) ([]float64, error) {
	y, err := d.Numbers(column)
	span := &datafile.NewSpans(1)[0]
	for i, v := range y {
		span.Add(i, v)
	}
	if codes := span.Codes(len(y), d.Reading.NotMissing); len(codes) > 0 {
		return nil, span.CodeError(codes[0], d.Where(codes[0].Row), "the target")
	}
	return y, err
}

// blankCategories empties the missing cells among the categories of new rows.
func (m *Model) blankCategories(in inputs, declared []string) {
	columns := in.categories
	for _, f := range m.encoder.features {
		if f.categorical() {
			f.categories.blankNew(columns[0], declared)
			columns = columns[1:]
		}
	}
}

// firstUnseen describes a cell whose category training never saw.
func (m *Model) firstUnseen(d *dataset.Data, in inputs) string {
	columns := in.categories
	for _, f := range m.encoder.features {
		if !f.categorical() {
			continue
		}
		if i := slices.IndexFunc(columns[0], func(cell string) bool { return cell != "" && f.categories.find(cell) < 0 }); i >= 0 {
			return fmt.Sprintf("%s: training never saw %.40q in column %q, only %s", d.Where(i), columns[0][i], f.name, listed(f.categories.words))
		}
		columns = columns[1:]
	}
	return ""
}

// answer sets what the model says in the answer for each point, whose own noise variances may be nil.
func (m *Model) answer(ctx context.Context, x points.Set, noise []float64, details []Detail, answers []Answer) error {
	if err := m.check(details...); err != nil {
		return err
	}
	switch f := m.fitted.(type) {
	case labeller:
		if gpc, ok := f.(*solvers.GPCModel); ok && slices.Contains(details, Std) {
			if err := setLatent(ctx, gpc, x, answers); err != nil {
				return err
			}
		}
		return m.label(ctx, f, x, details, answers)
	case *solvers.PCAModel:
		components, err := f.Transform(ctx, x)
		for i := 0; i < len(answers) && err == nil; i++ {
			answers[i].Components = rowOf(components, i)
		}
		return err
	default:
		return m.regress(ctx, x, noise, details, answers)
	}
}

func (m *Model) label(ctx context.Context, f labeller, x points.Set, details []Detail, answers []Answer) error {
	var (
		p   solvers.Predictions[int]
		err error
	)
	asked := details
	details = m.deciding(details)
	// Beside probabilities the label is the most probable class, and otherwise it is the vote.
	if len(details) == 0 || !slices.Contains(details, Probabilities) && m.check(Probabilities) == nil {
		p.Values, err = f.Predict(ctx, x)
	} else {
		p, err = solvers.PredictAll(ctx, f.(solvers.Predictor[int]), x)
	}
	if err != nil {
		return err
	}
	// Any details that are still wanted come one by one.
	if slices.Contains(details, Decision) && p.Decision == nil {
		p.Decision, err = f.Decision(ctx, x)
	}
	if slices.Contains(details, Probabilities) && p.Probabilities == nil && err == nil {
		p.Probabilities, err = f.(calibrated).Probabilities(ctx, x)
	}
	if p.Classes = m.codes; m.threshold != nil && err == nil {
		p, err = m.threshold.Apply(p)
	}
	if err != nil {
		return err
	}
	if !slices.Contains(asked, Decision) {
		p.Decision = nil
	}
	if !slices.Contains(asked, Probabilities) {
		p.Probabilities = nil
	}
	setLabels(answers, p, m.classes, m.codes)
	return nil
}

func setLatent(ctx context.Context, m *solvers.GPCModel, x points.Set, answers []Answer) error {
	latent, err := m.Latent(ctx, x)
	for _, f := range latent {
		for i := range answers {
			answers[i].Latent = append(answers[i].Latent, Answer{Value: f.Mean[i], Std: f.Std[i]})
		}
	}
	return err
}

func setLabels(answers []Answer, p solvers.Predictions[int], classes vocabulary, codes []int) {
	for i, code := range p.Values {
		k, _ := slices.BinarySearch(codes, code)
		answers[i].Label, answers[i].Decision, answers[i].Probabilities = classes.words[k], rowOf(p.Decision, i), rowOf(p.Probabilities, i)
	}
}

func rowOf(m *mat.Dense, i int) []float64 {
	if m == nil {
		return nil
	}
	return slices.Clip(m.RawRowView(i))
}
