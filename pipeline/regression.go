package pipeline

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers"
)

// band95 is the number of deviations on each side of a normal's mean that hold 95% of it.
const band95 = 1.959963984540054

// transform takes a target y to the z that a solver fits: z = (y − offset)/spread, or the same of log y.
type transform struct {
	log    bool
	offset float64
	spread float64 // or 0 for none
}

func (t transform) unit() float64 { return cmp.Or(t.spread, 1) }

// value returns the target for z. Where z is the mean of a normal, that is the target's median.
func (t transform) value(z float64) float64 {
	if z = z*t.unit() + t.offset; t.log {
		return math.Exp(z)
	}
	return z
}

// std returns the target's deviation where z is normal.
func (t transform) std(mean, std float64) float64 {
	if std *= t.unit(); t.log {
		return t.value(mean) * math.Exp(std*std/2) * math.Sqrt(math.Expm1(std*std))
	}
	return std
}

// answer returns what a normal z says of the target, given the deviations of the function and of an observation.
func (t transform) answer(mean, std, noisyStd float64, details []Detail) Answer {
	a, wantsStd := Answer{Value: t.value(mean)}, slices.Contains(details, Std)
	if wantsStd {
		a.Std, a.StdY = t.std(mean, std), t.std(mean, noisyStd)
	}
	// The deviation of a log-normal would mislead without the band, which is lopsided.
	if slices.Contains(details, Band) || wantsStd && t.log {
		a.Lower, a.Upper = t.value(mean-band95*noisyStd), t.value(mean+band95*noisyStd)
		a.LowerF, a.UpperF = t.value(mean-band95*std), t.value(mean+band95*std)
	}
	return a
}

func logsOf(values []float64) []float64 {
	logs := make([]float64, len(values))
	for i, v := range values {
		logs[i] = math.Log(max(v, math.SmallestNonzeroFloat64)) // a new row's target may be outside every band
	}
	return logs
}

// regress is answer for a regression.
func (m *Model) regress(ctx context.Context, x points.Set, noise []float64, details []Detail, answers []Answer) error {
	deviations := slices.Contains(details, Std) || slices.Contains(details, Band)
	all, err := m.marginals(ctx, dataset.WithNoise(x, noise), deviations)
	if err != nil {
		return err
	}
	transforms := m.encoder.transforms()
	for k, t := range transforms {
		var terms [][]Answer
		if slices.Contains(details, Terms) {
			if terms, err = m.termsOf(ctx, x, k, all[k].Mean, details); err != nil {
				return err
			}
		}
		for i, z := range all[k].Mean {
			a := Answer{Value: t.value(z)}
			if deviations {
				a = t.answer(z, all[k].Std[i], all[k].NoisyStd[i], details)
			}
			if terms != nil {
				a.Terms = terms[i]
			}
			if len(transforms) > 1 {
				answers[i].addTarget(a)
			} else {
				a.Filled, a.Unseen = answers[i].Filled, answers[i].Unseen
				answers[i] = a
			}
		}
	}
	return nil
}

// marginals returns what the solver predicts for each target: the means, and a GP's deviations if they are wanted.
func (m *Model) marginals(ctx context.Context, x dataset.Points, deviations bool) ([]solvers.Marginals, error) {
	if deviations {
		return m.fitted.(*solvers.GPModel).PredictStdMulti(ctx, x)
	}
	if len(m.encoder.furtherTargets) == 0 {
		means, err := m.fitted.(solvers.Regressor).Predict(ctx, x)
		return []solvers.Marginals{{Mean: means}}, err
	}
	means, err := m.fitted.(interface {
		PredictMulti(context.Context, dataset.Points) (*mat.Dense, error)
	}).PredictMulti(ctx, x)
	if err != nil {
		return nil, err
	}
	all := make([]solvers.Marginals, means.RawMatrix().Cols)
	for t := range all {
		all[t].Mean = mat.Col(nil, t, means)
	}
	return all, nil
}

// targetsOf returns how many targets a solver's model has.
func targetsOf(fitted solvers.Model) int {
	switch f := fitted.(type) {
	case *solvers.GPModel:
		return f.Targets()
	case *solvers.KRRModel:
		return len(f.Intercepts())
	}
	return 1
}

// scoreValues scores a regression's answers in the target's units. If they have deviations, their
// coverage and log loss are those of a normal or, for a target whose logs were fitted, of a log-normal.
func scoreValues(y []float64, answers []Answer, weights []float64, log bool) (solvers.Scores, error) {
	var p, inLogs solvers.Predictions[float64]
	for _, a := range answers {
		p.Values = append(p.Values, a.Value)
		if answers[0].StdY > 0 {
			p.Std, inLogs.Std = append(p.Std, a.StdY), append(inLogs.Std, math.Log(a.Upper/a.Value)/band95)
		}
	}
	scores, err := solvers.Score(y, p, weights)
	if err != nil || !log || p.Std == nil {
		return scores, err
	}
	inLogs.Values = logsOf(p.Values)
	logs := logsOf(y)
	normal, err := solvers.Score(logs, inLogs, weights)
	scores.Coverage, scores.LogLoss = normal.Coverage, normal.LogLoss+stat.Mean(logs, weights) // p(y) = p(log y)/y
	return scores, err
}
