package pipeline

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers"
)

// Importances is how much a model's score on some rows depends on each feature.
type Importances struct {
	Metric solvers.Metric
	Score  float64 // with nothing shuffled
	Rows   int     // that were scored
	// OwnAnswers says that there was no target to score against, so the model's answers for the rows
	// as they are stood for it: its labels or values, a one-class model's decision values, or PCA's components.
	OwnAnswers bool
	Features   []Importance // the most important first
	Notes      []string     // as a [Batch] has them
}

// Importance is how much worse the score is with one feature shuffled, as in [solvers.Importance].
type Importance struct {
	Name      string
	Mean, Std float64
	Drops     []float64
}

// Importances measures each feature by shuffling its values among the rows of d, which are read as for
// [Model.PredictData] and should be rows that the model was not fitted to. Rows without a target that
// the model could give are left out. If no two of the others differ in it, d counts as having no target.
//
// A feature is a table's column with all its categories, a LIBSVM index, a pixel, or a position in
// sequences of one length. Other sequences, graphs and rows of a precomputed kernel move whole, as one feature.
func (m *Model) Importances(ctx context.Context, d *dataset.Data, p solvers.Permutation) (*Importances, error) {
	if err := m.layout.refuseSeveral("importance"); err != nil {
		return nil, err
	}
	details := m.detailsFor(p.Metric)
	b, err := m.PredictData(ctx, d, details...)
	if err != nil {
		return nil, err
	}
	rows, truth := m.truthIn(b)
	out := &Importances{OwnAnswers: rows == nil, Notes: b.Notes}
	if out.OwnAnswers {
		rows, truth = points.Range(0, d.Len()), b.Answers
	}
	all, err := points.From(b.Points)
	if err != nil {
		return nil, err
	}
	x, err := job.Copy(ctx, all.Set, rows)
	if err == nil {
		err = job.RequireCopy(x, len(rows)) // which each shuffle makes
	}
	if err != nil {
		return nil, err
	}
	answers, features := points.Take(b.Answers, rows), m.shufflers(ctx, x)
	base, err := m.score(truth, answers)
	if err != nil {
		return nil, err
	}
	shuffled, noise := make([]Answer, len(answers)), points.Take(b.noise, rows)
	found, err := p.Run(ctx, base, len(rows), len(features), func(j int, order []int) (solvers.Scores, error) {
		changed, z, err := features[j].shuffle(order)
		if err != nil || len(changed) == 0 {
			return base, err
		}
		again := make([]Answer, len(changed))
		if err := m.answer(ctx, z, points.Take(noise, changed), details, again); err != nil {
			return base, err
		}
		copy(shuffled, answers)
		for k, i := range changed {
			shuffled[i] = again[k]
		}
		return m.score(truth, shuffled)
	})
	if err != nil {
		return nil, err
	}
	out.Metric, out.Score, out.Rows = found.Metric, found.Score, len(rows)
	for j, f := range found.Features {
		out.Features = append(out.Features, Importance{features[j].name, f.Mean, f.Std, f.Drops})
	}
	slices.SortStableFunc(out.Features, func(a, b Importance) int { return cmp.Compare(b.Mean, a.Mean) })
	return out, nil
}

// detailsFor returns those of the details behind a metric that the model gives.
func (m *Model) detailsFor(metric solvers.Metric) (details []Detail) {
	switch {
	case m.solver == OneClass:
		return []Detail{Decision}
	case metric == solvers.ByLogLoss || metric == solvers.ByCoverage:
		details = []Detail{Probabilities, Std}
	case metric == solvers.ByAUC || metric == solvers.ByAveragePrecision:
		details = []Detail{Probabilities, Decision}
	}
	return slices.DeleteFunc(details, func(d Detail) bool { return m.check(d) != nil })
}

// truthIn returns the rows of b whose target the model could give, with those targets.
func (m *Model) truthIn(b *Batch) (rows []int, truth []Answer) {
	for i, y := range b.Targets {
		if !math.IsNaN(y) {
			rows, truth = append(rows, i), append(truth, Answer{Value: y})
		}
	}
	for i, label := range b.Labels {
		if m.solver.classifies() && m.classes.has(label) {
			rows, truth = append(rows, i), append(truth, Answer{Label: label})
		}
	}
	if !slices.ContainsFunc(truth, func(a Answer) bool { return a.Label != truth[0].Label || a.Value != truth[0].Value }) {
		return nil, nil // one value throughout is a placeholder
	}
	return rows, truth
}

// score compares answers with the truth. Without a target, each decision value or component counts as a prediction.
func (m *Model) score(truth, answers []Answer) (solvers.Scores, error) {
	if m.solver.classifies() {
		p := solvers.Predictions[int]{
			Values: m.codesOf(answers), Classes: m.codes,
			Decision:      stack(answers, func(a *Answer) []float64 { return a.Decision }),
			Probabilities: stack(answers, func(a *Answer) []float64 { return a.Probabilities }),
		}
		return solvers.Score(m.codesOf(truth), p, nil)
	}
	if m.solver.regresses() {
		return scoreValues(m.numbersOf(truth), answers, nil, m.encoder.target.log)
	}
	return solvers.Score(m.numbersOf(truth), solvers.Predictions[float64]{Values: m.numbersOf(answers)}, nil)
}

func (m *Model) codesOf(answers []Answer) []int {
	codes := make([]int, len(answers))
	for i := range answers {
		codes[i] = m.codes[m.classes.find(answers[i].Label)]
	}
	return codes
}

func (m *Model) numbersOf(answers []Answer) (numbers []float64) {
	for i := range answers {
		if a := &answers[i]; m.solver.regresses() {
			numbers = append(numbers, a.Value)
		} else {
			numbers = append(append(numbers, a.Decision...), a.Components...)
		}
	}
	return numbers
}

// stack returns the matrix with a row for each answer, or nil if they lack that part.
func stack(answers []Answer, part func(*Answer) []float64) *mat.Dense {
	width := len(part(&answers[0]))
	if width == 0 {
		return nil
	}
	m := mat.NewDense(len(answers), width, nil)
	for i := range answers {
		m.SetRow(i, part(&answers[i]))
	}
	return m
}
