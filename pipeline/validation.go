package pipeline

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers"
)

// validation puts what a search found on the given folds in the file's terms.
func (t *tuner[Y]) validation(v solvers.Validation[Y], folds []solvers.Fold) Validation {
	p, n := t.Problem, len(v.Rows)
	out := Validation{
		Scores: v.Scores, FoldScores: v.FoldScores, Baseline: v.Baseline, Copies: t.copies, Classes: slices.Clone(p.classes.words),
		Rows: points.Take(p.rows, v.Rows), Answers: make([]Answer, n), Truth: make([]Answer, n),
	}
	out.Files = points.Take(p.files, out.Rows)
	switch held := any(v.Predictions).(type) {
	case solvers.Predictions[int]:
		codes, _ := p.classes.codes()
		if len(held.Classes) != len(codes) { // some class was never trained on, so the columns would not be those of Classes
			held.Decision, held.Probabilities = nil, nil
		}
		setLabels(out.Answers, held, p.classes, codes)
		setLabels(out.Truth, solvers.Predictions[int]{Values: points.Take(p.labels, v.Rows)}, p.classes, codes)
		for _, scores := range append([]solvers.Scores{v.Scores}, v.FoldScores...) {
			for c := range scores.PerClass {
				scores.PerClass[c].Label, _ = slices.BinarySearch(codes, scores.PerClass[c].Label)
			}
		}
	case solvers.Predictions[float64]:
		for i, row := range v.Rows {
			out.Answers[i], out.Truth[i].Value = p.heldOutAnswer(held, i), p.targets[row]
		}
		if p.recipe.LogTarget { // a search knows only normal errors
			p.scoreHeldOut(&out, v.Rows, folds)
		}
	}
	return out
}

// heldOutAnswer returns prediction i of a search, which has a GP's deviation of an observation and not that of f.
func (p *Problem) heldOutAnswer(held solvers.Predictions[float64], i int) Answer {
	t, z := transform{log: p.recipe.LogTarget}, held.Values[i]
	if t.log && !p.scoresLogs {
		z = math.Log(z)
	}
	if held.Std == nil {
		return Answer{Value: t.value(z)}
	}
	a := t.answer(z, 0, held.Std[i], []Detail{Std})
	return Answer{Value: a.Value, StdY: a.StdY, Lower: a.Lower, Upper: a.Upper}
}

// scoreHeldOut sets the scores of a regression's validation from its answers, which are for the given rows of the problem.
func (p *Problem) scoreHeldOut(v *Validation, rows []int, folds []solvers.Fold) {
	y, weights := make([]float64, len(rows)), points.Take(p.weights, rows)
	for i, a := range v.Truth {
		y[i] = a.Value
	}
	score := func(places []int) solvers.Scores {
		scores, err := scoreValues(points.Take(y, places), points.Take(v.Answers, places), points.Take(weights, places), p.recipe.LogTarget)
		if nan := math.NaN(); err != nil { // these rows have no weight
			return solvers.Scores{RMSE: nan, MAE: nan, R2: nan, Coverage: nan, LogLoss: nan}
		}
		return scores
	}
	v.Scores, v.FoldScores = score(points.Range(0, len(rows))), nil
	v.Baseline, _ = solvers.Baseline(y, weights) // the targets are finite
	for _, fold := range folds {
		places := make([]int, len(fold.Test))
		for k, row := range fold.Test {
			places[k], _ = slices.BinarySearch(rows, row)
		}
		v.FoldScores = append(v.FoldScores, score(places))
	}
}

// crossValidateSeveral fits each fold once, and scores each target by itself.
func (p *Problem) crossValidateSeveral(ctx context.Context, f Folds) (*Validation, error) {
	split, err := newSplitter(ctx, p, f, p.targets)
	if err != nil {
		return nil, err
	}
	folds, err := split.folds(ctx, split.Count)
	if err != nil {
		return nil, err
	}
	v := &Validation{Targets: p.layout.several()}
	if v.Copies, err = split.copies(ctx); err != nil {
		return nil, err
	}
	var (
		rows        []int
		unconverged error
		answers     = make([]Answer, len(p.rows))
	)
	tested, err := dealFolds(ctx, p, folds, (*Problem).holdOut)
	if err != nil {
		return nil, err
	}
	for f, held := range tested {
		unconverged = cmp.Or(unconverged, held.Unconverged.Unpack())
		for k, row := range folds[f].Test {
			rows, answers[row] = append(rows, row), held.Answers[k]
		}
		if p.recipe.AutoLambda {
			v.Chosen = append(v.Chosen, map[string]float64{"lambda": held.Lambda})
		}
	}
	slices.Sort(rows)
	v.Rows, v.Answers, v.Truth = points.Take(p.rows, rows), points.Take(answers, rows), make([]Answer, len(rows))
	for t, y := range p.allTargets() {
		one := Validation{Rows: v.Rows, Copies: v.Copies, Chosen: v.Chosen}
		for i, row := range rows {
			one.Answers, one.Truth = append(one.Answers, v.Answers[i].Target(t)), append(one.Truth, Answer{Value: y[row]})
			v.Truth[i].addTarget(one.Truth[i])
		}
		p.scoreHeldOut(&one, rows, folds)
		v.PerTarget = append(v.PerTarget, one)
	}
	v.Scores, v.FoldScores, v.Baseline = v.PerTarget[0].Scores, v.PerTarget[0].FoldScores, v.PerTarget[0].Baseline
	return v, unconverged
}

// testedFold is what the model of a fold's training rows answers for its test rows.
type testedFold struct {
	Answers     []Answer
	Lambda      float64 // if the fit chose it
	Unconverged *cluster.Error
}

func (p *Problem) holdOut(ctx context.Context, fold solvers.Fold) (held testedFold, err error) {
	s, err := p.prepare(ctx, fold.Train)
	if err != nil {
		return held, err
	}
	fitted, unconverged := s.fit(ctx)
	if failed(unconverged) {
		return held, unconverged
	}
	x, err := points.From(s.x)
	if err != nil {
		return held, err
	}
	if held = (testedFold{Answers: make([]Answer, len(fold.Test)), Unconverged: cluster.Pack(unconverged)}); p.recipe.AutoLambda {
		held.Lambda = lambdaOf(fitted)
	}
	m := p.model(s, fitted, nil)
	return held, m.answer(ctx, points.Subset(x.Set, fold.Test), nil, m.detailsFor(solvers.ByCoverage), held.Answers)
}
