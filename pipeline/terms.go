package pipeline

import (
	"context"

	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers"
)

// termsOf returns, at [i][k], what term k of a GP's kernel says of a target at point i, given the means of the whole.
func (m *Model) termsOf(ctx context.Context, x points.Set, target int, means []float64, details []Detail) ([][]Answer, error) {
	terms, err := m.fitted.(*solvers.GPModel).Target(target).PredictTerms(ctx, x)
	if err != nil {
		return nil, err
	}
	first := m.encoder.transforms()[target]
	later := first
	later.offset = 0
	all := make([][]Answer, len(means))
	for i, rest := range means {
		all[i] = make([]Answer, len(terms))
		for k := len(terms) - 1; k >= 0; k-- {
			t, mean := later, terms[k].Mean[i]
			if k == 0 { // which also takes the offset, and any prior mean of the solver's
				t, mean = first, rest
			}
			a := t.answer(mean, terms[k].Std[i], 0, details)
			all[i][k], rest = Answer{Value: a.Value, Std: a.Std, LowerF: a.LowerF, UpperF: a.UpperF}, rest-mean
		}
	}
	return all, nil
}
