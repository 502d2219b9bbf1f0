package solvers

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
)

// Permutation says how to measure the importance of features: by how much worse a model
// scores when one feature's values are shuffled among the rows (Breiman 2001).
type Permutation struct {
	Metric  Metric // accuracy or RMSE by default
	Repeats int    // shuffles of each feature; 5 by default
	Seed    uint64
	// Progress, if not nil, is called after each shuffle is scored.
	Progress func(Progress)
}

// Importances is how much a model's score depends on each feature.
type Importances struct {
	Metric   Metric
	Score    float64      // with nothing shuffled
	Features []Importance // by ascending Feature
}

// Importance is how much worse the score is with one feature shuffled. It is
// positive for a feature that helps, whichever way the metric runs.
type Importance struct {
	Feature   int       // counting from 0
	Mean, Std float64   // of Drops; Std is their sample deviation, or 0 for a single one
	Drops     []float64 // for each repeat
}

// PermutationImportance measures what each feature of the vectors x gives to m's score against y.
// They should be rows that m was not fitted to. Scores are weighted as the points are, and points of weight
// zero are left out. Of sparse points, only the features that some row stores are listed.
//
// Only the rows that a shuffle changes are predicted again, so a rare feature costs little.
func PermutationImportance[Y Target](ctx context.Context, m Predictor[Y], x dataset.Points, y []Y, p Permutation) (*Importances, error) {
	data, err := validSet(x, len(y))
	if err = cmp.Or(checkModel(m), err); err != nil {
		return nil, err
	}
	vectors, ok := data.Set.(points.Vectors)
	if !ok {
		return nil, fmt.Errorf("importance shuffles the features of vectors, and the points are %s", points.Describe(data.Set))
	}
	if err := job.RequireCopy(vectors, len(y)); err != nil { // which each shuffle makes
		return nil, err
	}
	base, err := predictFor(ctx, p.Metric, m, data)
	if err != nil {
		return nil, err
	}
	scores, err := Score(y, base, data.Weights)
	if err != nil {
		return nil, err
	}
	rows, features := weightedRows(data), points.Features(vectors)
	from := points.Range(0, len(y))
	result, err := p.Run(ctx, scores, len(rows), len(features), func(j int, order []int) (Scores, error) {
		for k, i := range rows {
			from[i] = rows[order[k]]
		}
		changed, z, err := points.Shuffled(ctx, vectors, features[j], from)
		if err != nil || len(changed) == 0 {
			return scores, err
		}
		again, err := predictFor(ctx, p.Metric, m, points.Annotated{Set: z, Noise: points.Take(data.Noise, changed)})
		if err != nil {
			return Scores{}, err
		}
		parts := []heldOut[Y]{{Predictions: base}, {Predictions: again}}
		return score(y, pool(parts, append(points.Range(0, len(y)), changed...)), data.Weights), nil
	})
	if err != nil {
		return nil, err
	}
	for j := range result.Features {
		result.Features[j].Feature = features[j]
	}
	return result, nil
}

// predictFor is [PredictAll] without what is costly and has no part in the metric:
// deviations to compute, and values to rank.
func predictFor[Y Target](ctx context.Context, metric Metric, m Predictor[Y], x dataset.Points) (Predictions[Y], error) {
	if slices.Contains([]Metric{ByAUC, ByAveragePrecision, ByCoverage, ByLogLoss}, metric) {
		return PredictAll(ctx, m, x)
	}
	if _, labels := any(Y(0)).(int); labels { // the most probable classes may not be those of Predict
		p, err := PredictAll(ctx, m, x)
		return Predictions[Y]{Values: p.Values, Classes: p.Classes}, err
	}
	values, err := m.Predict(ctx, x)
	return Predictions[Y]{Values: values}, err
}

// Run is [PermutationImportance] for features that are not the model's own, such as a table's columns
// before they are encoded. base has the scores of the rows as they are. shuffled returns their scores when each
// row i takes one feature from row order[i]. It is called one call at a time, and must not change order.
func (p Permutation) Run(ctx context.Context, base Scores, rows, features int, shuffled func(feature int, order []int) (Scores, error)) (*Importances, error) {
	const defaultRepeats, mostRepeats = 5, 10_000
	suited := metricFor[int]
	if math.IsNaN(base.Accuracy) {
		suited = metricFor[float64]
	}
	metric, err := suited(p.Metric)
	repeats := cmp.Or(p.Repeats, defaultRepeats)
	switch err = cmp.Or(err, metric.missingFrom(base)); {
	case err != nil:
		return nil, err
	case repeats < 0 || repeats > mostRepeats:
		return nil, badSetting("repeats", "there are %d repeats: use from 1 to %d", repeats, mostRepeats)
	case rows < 2 || features < 0:
		return nil, fmt.Errorf("cannot shuffle %d features among %d rows: it takes at least 2 rows", features, rows)
	}
	result := &Importances{Metric: metric, Score: metric.Of(base), Features: make([]Importance, features)}
	o := Options{Seed: p.Seed, Progress: p.Progress}
	random := o.random()
	for r := range repeats {
		order := random.Perm(rows) // one for all features, so that chance favours none of them
		for j := range result.Features {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			scores, err := shuffled(j, order)
			if err != nil {
				return nil, err
			}
			f := &result.Features[j]
			f.Drops = append(slices.Grow(f.Drops, repeats-r), metric.merit(base)-metric.merit(scores))
			o.tell(Progress{Stage: "importance", Done: r*features + j + 1, Total: repeats * features})
		}
	}
	for j := range result.Features {
		f := &result.Features[j]
		if f.Feature, f.Mean = j, stat.Mean(f.Drops, nil); repeats > 1 {
			f.Std = stat.StdDev(f.Drops, nil)
		}
	}
	return result, nil
}
