// Package svm trains whole support vector models. It splits a classifier into binary
// machines, adds those that calibration and cross-validation need, and has package
// smo solve them together, so that they share their kernel rows.
package svm

import (
	"context"
	"iter"
	"slices"

	"github.com/mercer-go/mercer/internal/checkpoint"
	"github.com/mercer-go/mercer/internal/cluster"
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
	// Ranks and Store are for [Trainer.Fit], and may be nil.
	Ranks *cluster.Group
	Store *checkpoint.Store
}

// Trainer solves tasks on one point set.
type Trainer struct {
	Job     *job.Job
	Outcome // of the machines solved so far

	solver        *smo.Solver
	ranks         *cluster.Group
	store         *checkpoint.Store
	linear        bool  // whether the kernel is
	spare         int64 // the bytes set aside for problems that are solved together
	solved, total int   // tasks, for progress
}

// Start returns a trainer, which must be freed, for this many tasks.
// None has more than largest variables. It is collective.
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
	_, linear := s.Binding.Source().Program.Linear()
	if linear {
		task.NoGain = "only the CPU does without the rows of a linear kernel"
	}
	j, err := s.Input.Start(task)
	if err != nil {
		return nil, err
	}
	if _, err := j.Agree(s.Ranks); err != nil {
		return nil, err
	}
	// Further problems may take a quarter of what is left, and the row cache has the rest.
	spare := min(problem*float64(tasks), problem+(j.Budget()-method.Bytes)/4)
	t := &Trainer{Job: j, Outcome: Outcome{Converged: true}, ranks: s.Ranks, store: s.Store, linear: linear, spare: int64(spare), total: tasks}
	config := smo.Config{Job: j, Source: s.Binding.Source(), CacheBytes: int64(j.Budget() - fixed - spare), Ranks: s.Ranks,
		Tolerance: s.Tolerance, MaxIterations: s.MaxIterations, Impatient: s.Impatient}
	if s.CacheBytes > 0 {
		config.CacheBytes = min(config.CacheBytes, s.CacheBytes)
	}
	if s.Progress != nil {
		config.Progress = func(gap float64) { s.Progress(t.solved, t.total, gap) }
	}
	if t.solver, err = smo.New(ctx, config); err != nil {
		return nil, err
	}
	return t, nil
}

// Free releases the points and the row cache. It may be called twice.
func (t *Trainer) Free() { t.solver.Free() }

// Run trains every task at each value on this rank alone, in as few calls to the backend as memory allows.
func (t *Trainer) Run(ctx context.Context, tasks iter.Seq[Task], values ...float64) error {
	return t.inWaves(ctx, tasks, func(wave []Task) error { return t.runWave(ctx, wave, values, t.solver.Solve) })
}

// inWaves passes run the tasks in order, as many at a time as memory allows.
func (t *Trainer) inWaves(ctx context.Context, tasks iter.Seq[Task], run func([]Task) error) error {
	var wave []Task
	var bytes int64
	for task := range tasks {
		size := variableBytes * int64(task.Variables)
		if len(wave) == mostTasks || len(wave) > 0 && bytes+size > t.spare {
			if err := run(wave); err != nil {
				return err
			}
			wave, bytes = wave[:0], 0
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		wave, bytes = append(wave, task), bytes+size
	}
	return run(wave)
}

// runWave takes the tasks through the values together, each starting where it last stopped.
func (t *Trainer) runWave(ctx context.Context, tasks []Task, values []float64, solve func(context.Context, []smo.Problem) ([]smo.Machine, error)) error {
	problems := make([]smo.Problem, len(tasks))
	var machines []smo.Machine
	for v, value := range values {
		err := t.each(ctx, tasks, func(i int) (err error) {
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
		if machines, err = solve(ctx, problems); err != nil {
			return err
		}
		if err := t.use(ctx, tasks, v, func(i int) (Result, error) { return tasks[i].result(&machines[i]) }); err != nil {
			return err
		}
	}
	t.solved += len(tasks)
	return nil
}

// each does a few passes over the variables of each task, side by side.
func (t *Trainer) each(ctx context.Context, tasks []Task, pass func(i int) error) error {
	flops := 0.0
	for _, task := range tasks {
		flops += smo.VariableFlops * float64(task.Variables)
	}
	return t.Job.Team.Try(ctx, len(tasks), flops, pass)
}

// use passes each task its result for the v-th value, and adds that to the totals.
func (t *Trainer) use(ctx context.Context, tasks []Task, v int, result func(i int) (Result, error)) error {
	outcomes := make([]Outcome, len(tasks))
	err := t.each(ctx, tasks, func(i int) error {
		r, err := result(i)
		if err != nil {
			return err
		}
		outcomes[i] = r.Outcome
		return tasks[i].Use(v, r)
	})
	for _, o := range outcomes {
		t.Iterations, t.Gap, t.Converged = t.Iterations+o.Iterations, max(t.Gap, o.Gap), t.Converged && o.Converged
	}
	return err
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
