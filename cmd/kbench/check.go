package main

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/compute/checks"
	"github.com/mercer-go/mercer/internal/dispatch"
	"github.com/mercer-go/mercer/internal/tool/command"
	"github.com/mercer-go/mercer/internal/tool/results"
	"github.com/mercer-go/mercer/internal/tool/workload"
)

type checkCommand struct {
	backendFlag
	Op        []string          `placeholder:"NAME" help:"Check only these operations, as the first column names them."`
	Precision []accel.Precision `default:"f64,f32" placeholder:"f64|f32" help:"Precisions (default both)."`
	Short     bool              `help:"Try fewer and smaller inputs."`
	Seed      uint64            `default:"${seed}" help:"Seed of the inputs."`
	Cases     bool              `help:"Give each kernel or case a row of its own."`
	outputFlags
}

func (c *checkCommand) Help() string {
	return `Prints the largest relative error of each operation and solver on each backend, and exits with 1 if any is too large. A missing backend is skipped, unless --backend or ` + dispatch.RequireVariable + ` names it: then its column fails.

Examples:

    kbench check --backend generic,simd --op cholesky,svm
    kbench check -o matrix.md -o junit.xml`
}

// checkCase is an operation of the contract, or a whole solver, in one precision.
type checkCase struct {
	op, variant string
	precision   accel.Precision
	run         func(ctx context.Context, backend string) (checks.Outcome, error)
}

// Validate is called by kong, which reports its error as wrong usage.
func (c *checkCommand) Validate() error {
	if c.Seed == 0 {
		return errors.New("--seed must be positive")
	}
	return nil
}

func (c *checkCommand) Run(ctx context.Context, streams command.Streams) error {
	cases, err := c.choose(append(c.primitives(dispatch.Open), c.solvers()...))
	if err != nil {
		return err
	}
	columns, err := c.columns()
	if err != nil {
		return err
	}
	if err := c.checkOutputs(); err != nil {
		return err
	}
	return c.check(ctx, streams, cases, columns)
}

func (c *checkCommand) primitives(open func(backend string, threads int) (compute.Backend, error)) (cases []checkCase) {
	for _, each := range checks.All() {
		cases = append(cases, checkCase{each.Op, each.Variant, accel.Precision(each.Precision), func(ctx context.Context, backend string) (checks.Outcome, error) {
			return each.Run(ctx, func(threads int) (compute.Backend, error) { return open(backend, threads) }, c.Seed, c.Short)
		}})
	}
	return cases
}

// solvers returns the workloads that are whole jobs, at sizes that leave every block ragged.
func (c *checkCommand) solvers() (cases []checkCase) {
	shapes := []workload.Spec{{N: 101, D: 5, Centers: 30}}
	if !c.Short {
		// Wide points take other routines, and solvers turn to float32 only on many points.
		shapes = append(shapes, workload.Spec{N: 601, D: 70, Centers: 130}, workload.Spec{N: 1201, D: 5, Centers: 130})
	}
	for _, op := range workload.Solvers() {
		for _, p := range []accel.Precision{accel.Float64, accel.Float32} {
			if p == accel.Float32 && workload.OnlyFloat64(op) {
				continue
			}
			for _, s := range shapes {
				s.Op, s.Precision, s.Seed = op, p, c.Seed
				if op == "Search" { // which is 550 fits
					s.N /= 5
				}
				cases = append(cases, checkCase{op, fmt.Sprintf("n=%d d=%d", s.N, s.D), p, func(ctx context.Context, backend string) (checks.Outcome, error) {
					return checkSolver(ctx, s, backend)
				}})
			}
		}
	}
	return cases
}

func checkSolver(ctx context.Context, s workload.Spec, backend string) (_ checks.Outcome, err error) {
	defer func() { // one backend's fault must not cost the other columns
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	w, err := workload.New(ctx, s)
	if err != nil {
		return checks.Outcome{}, err
	}
	job, err := w.On(ctx, backend, 0, 0)
	if err != nil {
		return checks.Outcome{}, err
	}
	sample, err := job.Check(ctx)
	if err != nil {
		return checks.Outcome{}, err
	}
	return checks.Outcome{Error: sample.Metrics[results.Error], Limit: workload.Limit(sample)}, workload.Verdict(sample)
}

// choose returns the cases that --op and --precision select. Each operation that is named must have one.
func (c *checkCommand) choose(all []checkCase) ([]checkCase, error) {
	var known []string
	for _, each := range all {
		known = append(known, each.op)
	}
	known = slices.Compact(slices.Sorted(slices.Values(known)))
	chosen := slices.DeleteFunc(all, func(each checkCase) bool {
		named := slices.ContainsFunc(c.Op, func(op string) bool { return strings.EqualFold(op, each.op) })
		return !slices.Contains(c.Precision, each.precision) || len(c.Op) > 0 && !named
	})
	for _, op := range c.Op {
		switch {
		case !slices.ContainsFunc(known, func(name string) bool { return strings.EqualFold(op, name) }):
			return nil, command.Usagef("--op: unknown operation %q: use one of %s", op, strings.Join(known, ", "))
		case !slices.ContainsFunc(chosen, func(each checkCase) bool { return strings.EqualFold(op, each.op) }):
			return nil, command.Usagef("--precision: %s runs only in float64", op)
		}
	}
	if len(chosen) == 0 {
		return nil, command.Usagef("--precision must not be empty")
	}
	return chosen, nil
}

func (c *checkCommand) check(ctx context.Context, streams command.Streams, cases []checkCase, columns []column) error {
	bar := command.NewBar(streams.Err)
	defer bar.Clear()
	m := &matrix{Command: "check", Origin: results.Here(), Backends: columns, eachCase: c.Cases}
	var misses []error
	for _, on := range columns {
		if on.Required && !on.Available {
			misses = append(misses, fmt.Errorf("the column of %s fails: %s", on.Name, on.Reason))
		}
	}
	for i, each := range cases {
		bar.Set(each.op, float64(i)/float64(len(cases)))
		row := matrixRow{Op: each.op, Case: each.variant, Precision: each.precision}
		for _, on := range columns {
			result := cell{Backend: on.Name, Status: skipped, Message: on.Reason}
			if on.Available {
				outcome, err := each.run(ctx, string(on.Name))
				if ctx.Err() != nil {
					return ctx.Err()
				}
				row.Limit = max(row.Limit, outcome.Limit)
				if result.Status, result.Error = passed, finite(outcome.Error); err != nil {
					result.Status, result.Message = failed, err.Error()
					misses = append(misses, fmt.Errorf("%s on %s: %w", row.name(), on.Name, err))
				}
			} else if on.Required {
				result.Status = failed
			}
			row.Cells = append(row.Cells, result)
		}
		m.Rows = append(m.Rows, row)
	}
	bar.Clear()
	m.Passed = len(misses) == 0
	return errors.Join(append(misses, c.write(streams.Out, m))...)
}
