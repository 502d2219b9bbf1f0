package svm

import (
	"slices"

	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/smo"
)

// Regression is the targets of an ε-SVR or a ν-SVR.
type Regression struct {
	Y       []float64
	Weights []float64 // nil for ones
	Epsilon float64
	Nu      float64 // 0 for an ε-SVR
}

// Task returns the task that trains on the given rows, all of positive weight,
// and passes use its predictions for the rows in heldOut.
func (r Regression) Task(train, heldOut []int, use func(v int, predicted []float64, converged bool)) Task {
	rows := slices.Concat(train, heldOut)
	return Task{
		Variables: 2 * len(rows),
		State: func(c float64) (smo.Problem, error) {
			_, weight := Weighted(train, r.Weights)
			weight = append(weight, make([]float64, len(heldOut))...)
			if r.Nu == 0 {
				return smo.Regression(rows, points.Take(r.Y, rows), weight, c, r.Epsilon), nil
			}
			return smo.NuRegression(rows, points.Take(r.Y, rows), weight, c, r.Nu), nil
		},
		Keep: func(m *smo.Machine) (Result, error) { return Result{Decisions: m.LastDecisions(len(heldOut))}, nil },
		Use: func(v int, r Result) error {
			use(v, r.Decisions, r.Converged)
			return nil
		},
	}
}
