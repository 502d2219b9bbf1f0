package svm

import "github.com/mercer-go/mercer/solvers/internal/smo"

// Task is one machine, to be trained at each value of C or ν. The functions of different tasks are called at once.
type Task struct {
	Variables int
	State     func(value float64) (smo.Problem, error)
	// Keep takes what Use needs from a machine, on a rank that solved it. The trainer adds the Outcome.
	Keep func(m *smo.Machine) (Result, error)
	// Use takes the result for the v-th value, on every rank.
	Use func(v int, r Result) error
}

// Result is what is kept of a task's solution. It is all that goes to the other ranks, and into a checkpoint.
type Result struct {
	Outcome
	Machine   Machine
	Decisions []float64 // f at the points that the task asks about
}

// Outcome is how far one problem came, or several: their iterations, the largest gap, and whether all converged.
type Outcome struct {
	Iterations int
	Gap        float64
	Converged  bool
}

func (t Task) result(m *smo.Machine) (Result, error) {
	r, err := t.Keep(m)
	r.Outcome = Outcome{Iterations: m.Iterations, Converged: true}
	if m.Err == nil { // the gap is relative to the margin, so a machine without one has none
		r.Gap, r.Converged = m.Gap, m.Converged
	}
	return r, err
}

// Machine is what a model keeps of a solution.
type Machine struct {
	Rows                              []int // of its support vectors
	Coefficients                      []float64
	Bias, Norm, Objective, DualityGap float64
	Epsilon                           float64
	Iterations                        int
	Positive                          float64 // the share of its training points where f > 0
}

// Keep extracts the machine that was trained on rows.
func Keep(m *smo.Machine, rows []int) Machine {
	kept := Machine{Bias: m.Bias, Norm: m.Norm(), Objective: m.Objective, DualityGap: m.DualityGap, Epsilon: m.Epsilon, Iterations: m.Iterations}
	vectors := 0
	for i := range rows {
		if m.Decision(i) > 0 {
			kept.Positive += 1 / float64(len(rows))
		}
		if m.Coefficient(i) != 0 {
			vectors++
		}
	}
	kept.Rows, kept.Coefficients = make([]int, 0, vectors), make([]float64, 0, vectors)
	for i, row := range rows {
		if c := m.Coefficient(i); c != 0 {
			kept.Rows, kept.Coefficients = append(kept.Rows, row), append(kept.Coefficients, c)
		}
	}
	return kept
}
