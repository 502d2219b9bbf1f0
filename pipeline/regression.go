package pipeline

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers"
)

// band95 is the number of deviations on each side of a normal's mean that hold 95% of it.
const band95 = 1.959963984540054

// transform takes a target y to the z that a solver fits: z = y − offset, or log y − offset.
type transform struct {
	log    bool
	offset float64
}

// value returns the target for z. Where z is the mean of a normal, that is the target's median.
func (t transform) value(z float64) float64 {
	if t.log {
		return math.Exp(z + t.offset)
	}
	return z + t.offset
}

// std returns the target's deviation where z is normal.
func (t transform) std(mean, std float64) float64 {
	if t.log {
		return t.value(mean+std*std/2) * math.Sqrt(math.Expm1(std*std))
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
	t := m.encoder.target
	if len(details) == 0 {
		values, err := m.fitted.(solvers.Regressor).Predict(ctx, x)
		for i, z := range values {
			answers[i].Value = t.value(z)
		}
		return err
	}
	posterior, err := m.fitted.(*solvers.GPModel).PredictStd(ctx, dataset.WithNoise(x, noise))
	for i := 0; i < len(answers) && err == nil; i++ {
		a := t.answer(posterior.Mean[i], posterior.Std[i], posterior.NoisyStd[i], details)
		a.Filled, a.Unseen = answers[i].Filled, answers[i].Unseen
		answers[i] = a
	}
	return err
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
	normal, err := solvers.Score(logsOf(y), inLogs, weights)
	scores.Coverage, scores.LogLoss = normal.Coverage, normal.LogLoss+stat.Mean(logsOf(y), weights) // p(y) = p(log y)/y
	return scores, err
}
