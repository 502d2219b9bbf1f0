// Package svm trains whole support vector models. It splits a classifier into binary
// machines, adds those that calibration and cross-validation need, and has package
// smo solve them together, so that they share their kernel rows.
package svm

import (
	"context"
	"iter"
	"slices"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/smo"
)

// What a fit holds besides its row cache, with the garbage that Go's heap carries between collections.
const (
	// variableBytes covers a variable's statement, its solution, the start it
	// came from, and the backend's working copy.
	variableBytes = 400
	// pointLoads counts the points as loaded, and as packed again for the variables that shrinking leaves.
	pointLoads = 2
	// mostTasks in a wave are enough for any number of threads. More would only take fresh memory.
	mostTasks = 2048
	// variablesPerRound is a guess at how a problem's rounds grow with its size.
	variablesPerRound = 100
)

// Settings are what every kind of SVM is given.
type Settings struct {
	job.Input
	Tolerance     float64
	MaxIterations int                                  // for each machine, or 0 for the default
	CacheBytes    int64                                // the most for kernel rows, or 0 for all that is left
	Impatient     bool                                 // as smo.Config has it
	Progress      func(solved, total int, gap float64) // may be nil
}

// Task is one machine, to be trained at each value of C or ν. The functions of different tasks are called at once.
type Task struct {
	Variables int
	State     func(value float64) (smo.Problem, error)
	// Use takes the machine for the v-th value, and must not keep it.
	Use func(v int, m *smo.Machine) error
}

// Trainer solves tasks on one point set.
type Trainer struct {
	Job *job.Job
	// Over the machines solved so far: their iterations, the largest gap, and whether all converged.
	Iterations int
	Gap        float64
	Converged  bool

	solver *smo.Solver
	spare  int64 // the bytes set aside for problems that are solved together
	solved int
}

// Start returns a trainer, which must be freed, for this many tasks.
// None has more than largest variables.
func (s Settings) Start(ctx context.Context, tasks, largest int) (*Trainer, error) {
	d := s.Data
	n, precision := float64(d.N), smo.StartingPrecision(d.N, largest)
	fixed, problem := pointLoads*d.Bytes()+8*smo.AuditRows*n, variableBytes*float64(largest)
	method := job.Method{
		Name: "smo", Precision: precision, Cost: job.Cost{Entries: n * n / 2}, // a row for each support vector
		Wide:  job.Cost{Flops: n * n, RoundTrips: float64(largest) / variablesPerRound}, // and the gradient's sums over them
		Bytes: fixed + problem, ExtraBytes: 8*n*n + problem*float64(tasks-1),
	}
	if tasks > 1 { // a thread may then have a problem of its own
		method.Work = compute.DualWork
	}
	task := job.Task{Methods: []job.Method{method}, What: "the SVM", Remedy: "raise the memory budget, or fit fewer points"}
	if _, linear := s.Binding.Source().Program.Linear(); linear {
		task.NoGain = "only the CPU does without the rows of a linear kernel"
	}
	j, err := s.Input.Start(task)
	if err != nil {
		return nil, err
	}
	// Further problems may take a quarter of what is left, and the row cache has the rest.
	spare := min(problem*float64(tasks), problem+(j.Budget()-method.Bytes)/4)
	t := &Trainer{Job: j, Converged: true, spare: int64(spare)}
	config := smo.Config{Job: j, Source: s.Binding.Source(), CacheBytes: int64(j.Budget() - fixed - spare), Tolerance: s.Tolerance, MaxIterations: s.MaxIterations, Impatient: s.Impatient}
	if s.CacheBytes > 0 {
		config.CacheBytes = min(config.CacheBytes, s.CacheBytes)
	}
	if s.Progress != nil {
		config.Progress = func(gap float64) { s.Progress(t.solved, tasks, gap) }
	}
	if t.solver, err = smo.New(ctx, config); err != nil {
		return nil, err
	}
	return t, nil
}

// Free releases the points and the row cache. It may be called twice.
func (t *Trainer) Free() { t.solver.Free() }

// Run trains every task at each value, in as few calls to the backend as memory allows.
func (t *Trainer) Run(ctx context.Context, tasks iter.Seq[Task], values ...float64) error {
	var wave []Task
	var bytes int64
	for task := range tasks {
		size := variableBytes * int64(task.Variables)
		if len(wave) == mostTasks || len(wave) > 0 && bytes+size > t.spare {
			if err := t.runWave(ctx, wave, values); err != nil {
				return err
			}
			wave, bytes = wave[:0], 0
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		wave, bytes = append(wave, task), bytes+size
	}
	return t.runWave(ctx, wave, values)
}

// runWave takes the tasks through the values together, each starting where it last stopped.
func (t *Trainer) runWave(ctx context.Context, tasks []Task, values []float64) (err error) {
	problems := make([]smo.Problem, len(tasks))
	var machines []smo.Machine
	flops := 0.0
	for _, task := range tasks {
		flops += smo.VariableFlops * float64(task.Variables)
	}
	for v, value := range values {
		err = t.Job.Team.Try(ctx, len(tasks), flops, func(i int) (err error) {
			warm := false
			if v > 0 {
				problems[i], warm = machines[i].WithC(value)
			}
			if !warm {
				problems[i], err = tasks[i].State(value)
			}
			return err
		})
		if err != nil {
			return err
		}
		if machines, err = t.solver.Solve(ctx, problems); err != nil {
			return err
		}
		if err := t.Job.Team.Try(ctx, len(tasks), flops, func(i int) error { return tasks[i].Use(v, &machines[i]) }); err != nil {
			return err
		}
		for i := range machines {
			m := &machines[i]
			t.Iterations += m.Iterations
			if m.Err == nil { // the gap is relative to the margin, so a machine without one has none
				t.Gap = max(t.Gap, m.Gap)
				t.Converged = t.Converged && m.Converged
			}
		}
	}
	t.solved += len(tasks)
	return nil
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

// Weighted returns those of rows whose weight is positive, and their weights.
// all holds the weight of every point, or is nil for ones.
func Weighted(rows []int, all []float64) (kept []int, weights []float64) {
	if all == nil {
		return rows, slices.Repeat([]float64{1}, len(rows))
	}
	kept = slices.DeleteFunc(slices.Clone(rows), func(i int) bool { return all[i] == 0 })
	return kept, points.Take(all, kept)
}
