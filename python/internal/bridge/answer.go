package bridge

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/pipeline"
)

// question is the settings of answer.
type question struct {
	Detail  string            // "std", "probabilities", "decision" or none
	Records []pipeline.Record // in place of X
}

var details = map[string][]pipeline.Detail{"std": {pipeline.Std}, "probabilities": {pipeline.Probabilities}, "decision": {pipeline.Decision}}

// answer gives what a loaded model says about raw rows: the "result" that is asked for and, beside a regression's, its "std".
// A class is given by its place. "unseen" names the columns that had a category unknown to training.
func answer(ctx context.Context, c Call, r *Reply) (err error) {
	var q question
	if err := decode(c.Settings, &q); err != nil {
		return err
	}
	var answers []pipeline.Answer
	m := c.Model.(*pipeline.Model)
	if c.X == nil {
		answers, err = m.PredictRecords(ctx, q.Records, details[q.Detail]...)
	} else {
		answers, err = m.PredictPoints(ctx, c.X, details[q.Detail]...)
	}
	if err != nil {
		return err
	}
	switch first := answers[0]; {
	case first.Probabilities != nil:
		r.putMatrix("result", table(answers, func(a pipeline.Answer) []float64 { return a.Probabilities }))
	case first.Decision != nil:
		d := table(answers, func(a pipeline.Answer) []float64 { return a.Decision })
		if countsVotes(m.Fitted()) {
			restateVotes(d)
		}
		r.putMatrix("result", d)
	case first.Components != nil:
		r.putMatrix("result", table(answers, func(a pipeline.Answer) []float64 { return a.Components }))
	default:
		putPredictions(r, answers, m.Info().Classes)
	}
	var unseen []string
	for _, a := range answers {
		unseen = append(unseen, a.Unseen...)
	}
	r.put("unseen", slices.Compact(slices.Sorted(slices.Values(unseen))))
	return nil
}

func putPredictions(r *Reply, answers []pipeline.Answer, classes []string) {
	if classes != nil {
		places := make([]int, len(answers))
		for i, a := range answers {
			places[i] = slices.Index(classes, a.Label)
		}
		putArray(r, "result", places)
		return
	}
	byTarget := func(field func(pipeline.Answer) float64) *mat.Dense {
		return table(answers, func(a pipeline.Answer) (row []float64) {
			if a.PerTarget == nil {
				return []float64{field(a)}
			}
			for _, target := range a.PerTarget {
				row = append(row, field(target))
			}
			return row
		})
	}
	r.putMatrix("result", byTarget(func(a pipeline.Answer) float64 { return a.Value }))
	r.putMatrix("std", byTarget(func(a pipeline.Answer) float64 { return a.StdY }))
}

// table returns a row for each of some answers.
func table(answers []pipeline.Answer, row func(pipeline.Answer) []float64) *mat.Dense {
	m := mat.NewDense(len(answers), len(row(answers[0])), nil)
	for i, a := range answers {
		m.SetRow(i, row(a))
	}
	return m
}
