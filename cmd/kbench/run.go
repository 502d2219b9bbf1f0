package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/internal/tool/command"
	"github.com/mercer-go/mercer/internal/tool/results"
	"github.com/mercer-go/mercer/internal/tool/workload"
	"github.com/mercer-go/mercer/kernels"
)

const (
	quickOps = "gram,apply,cholesky,smo,krr,gp,svm"
	minTime  = 100 * time.Millisecond

	tableSamples = 3
	benchSamples = 10 // enough for benchstat's confidence intervals

	maxThreads = 1 << 12
)

type quickCommand struct{}

func (quickCommand) Run(ctx context.Context, streams command.Streams) error {
	suite := runCommand{Op: strings.Split(quickOps, ","), Precision: []accel.Precision{accel.Float64, accel.Float32}, Format: "table", MinTime: minTime}
	return suite.Run(ctx, streams)
}

type runCommand struct {
	Op []string `default:"${quickOps}" enum:"${ops}" placeholder:"NAME" help:"Operations: ${enum}. By default ${default}."`
	backendFlag
	N         []int             `placeholder:"N" help:"Numbers of points. By default, one that suits each operation, or every row of --data."`
	D         []int             `placeholder:"D" xor:"points" help:"Numbers of features of synthetic points (default ${d})."`
	Precision []accel.Precision `default:"f64" placeholder:"f64|f32" help:"Precisions (default f64)."`

	Kernel     string       `placeholder:"KERNEL" help:"A kernel such as 'matern(nu=1.5,lengthscale=4)'. By default, RBF with γ = 1/d."`
	C          *float64     `placeholder:"C" help:"C of an SVM (default ${c})."`
	Lambda     *float64     `placeholder:"λ" help:"What is added to K's diagonal: the ridge, or a GP's noise (default ${lambda})."`
	Epsilon    *float64     `placeholder:"ε" help:"ε of an SVR (default ${epsilon})."`
	Centers    *int         `placeholder:"M" help:"Centres of a Nyström fit (default ${centers})."`
	Components *int         `placeholder:"K" help:"Components of kernel PCA (default ${components})."`
	Memory     command.Size `placeholder:"SIZE" help:"The memory budget of a fit, such as 2GiB."`
	Data       string       `placeholder:"FILE" xor:"points" help:"Points to use in place of synthetic ones: a LIBSVM file, or a table with the target last."`
	Test       string       `placeholder:"FILE" help:"Queries to go with --data. By default, its rows after the first --n, or else all of them."`

	Threads []int         `placeholder:"N" help:"Numbers of cores to use (default all)."`
	Count   *int          `placeholder:"N" help:"Samples of each workload (default ${tableSamples}, or ${benchSamples} with --format bench)."`
	MinTime time.Duration `default:"${minTime}" help:"Repeat the work within a sample for at least this long."`
	Format  string        `default:"table" enum:"table,bench,json" help:"Output: ${enum}."`
}

func runVariables() kong.Vars {
	variables := kong.Vars{}
	for name, value := range map[string]any{
		"ops": strings.Join(workload.Ops(), ","), "quickOps": quickOps, "minTime": minTime,
		"d": workload.DefaultD, "c": workload.DefaultC, "lambda": workload.DefaultLambda, "centers": workload.DefaultCenters,
		"epsilon": workload.DefaultEpsilon, "components": workload.DefaultComponents,
		"tableSamples": tableSamples, "benchSamples": benchSamples,
	} {
		variables[name] = fmt.Sprint(value)
	}
	return variables
}

func (c *runCommand) Help() string {
	return `Runs every combination of the lists, taking samples from the backends in turn. Exits with 1 if a result fails its check.

Examples:

    kbench run --op cholesky --n 1024,4096 --precision f64,f32
    kbench run --op svm --data a9a.gz --c 100 --kernel 'rbf(gamma=0.5)' --format bench
    kbench run --op krr,cg,nystrom --n 20000 --memory 1GiB --backend simd
    kbench run --op cholesky,svm --n 8192 --threads 1,2,4 --backend simd`
}

// Validate is called by kong, which reports its error as wrong usage.
func (c *runCommand) Validate() error {
	for _, flag := range []struct {
		name  string
		valid bool
	}{
		{"n", slices.Min(append(slices.Clip(c.N), 1)) > 0},
		{"d", slices.Min(append(slices.Clip(c.D), 1)) > 0},
		{"c", positive(c.C)}, {"lambda", positive(c.Lambda)}, {"centers", positive(c.Centers)}, {"count", positive(c.Count)},
		{"epsilon", positive(c.Epsilon)}, {"components", positive(c.Components)},
	} {
		if !flag.valid {
			return fmt.Errorf("--%s must be positive and finite", flag.name)
		}
	}
	switch {
	case len(c.Op) == 0 || len(c.Precision) == 0:
		return errors.New("--op and --precision must not be empty")
	case slices.ContainsFunc(c.Threads, func(n int) bool { return n < 0 || n > maxThreads }):
		return fmt.Errorf("--threads must be from 1 to %d, or 0 for every core", maxThreads)
	case c.MinTime < 0:
		return errors.New("--min-time must not be negative")
	case c.Test != "" && c.Data == "":
		return errors.New("--test needs --data")
	}
	return nil
}

// positive reports whether a flag is absent, or positive and finite.
func positive[T int | float64](flag *T) bool {
	return flag == nil || *flag > 0 && !math.IsInf(float64(*flag), 0)
}

func orZero[T any](flag *T) (value T) {
	if flag != nil {
		value = *flag
	}
	return value
}

func orDefault(list []int) []int {
	if len(list) == 0 {
		return []int{0}
	}
	return list
}

// specs returns every combination of the lists.
func (c *runCommand) specs() (specs []workload.Spec, err error) {
	s := workload.Spec{Data: c.Data, Test: c.Test, C: orZero(c.C), Lambda: orZero(c.Lambda), Epsilon: orZero(c.Epsilon),
		Centers: orZero(c.Centers), Components: orZero(c.Components), Memory: int64(c.Memory)}
	if c.Kernel != "" {
		if s.Kernel, err = kernels.Parse(c.Kernel); err != nil {
			return nil, command.Usagef("--kernel: %w", err)
		}
	}
	for _, s.Op = range c.Op {
		for _, s.N = range orDefault(c.N) {
			for _, s.D = range orDefault(c.D) {
				for _, s.Precision = range c.Precision {
					specs = append(specs, s)
				}
			}
		}
	}
	return specs, nil
}

func (c *runCommand) Run(ctx context.Context, streams command.Streams) error {
	specs, err := c.specs()
	if err != nil {
		return err
	}
	backends, err := c.backends()
	if err != nil {
		return err
	}
	s := session{runCommand: c, runners: runners(backends, c.Threads), bar: command.NewBar(streams.Err), done: map[string]bool{}, count: tableSamples}
	if c.Format == "bench" {
		s.count, s.lines = benchSamples, results.NewWriter(streams.Out)
	}
	s.count = cmp.Or(orZero(c.Count), s.count)

	// One workload's failure does not cost the results of the others.
	var failures []error
	for i, spec := range specs {
		progress := func(name string, fraction float64) { s.bar.Set(name, (float64(i)+fraction)/float64(len(specs))) }
		if err := s.measure(ctx, spec, progress); err != nil && !slices.ContainsFunc(failures, func(e error) bool { return e.Error() == err.Error() }) {
			failures = append(failures, err)
		}
		if ctx.Err() != nil {
			failures = append(failures, ctx.Err())
			break
		}
	}
	s.bar.Clear()
	all := results.Group(s.samples)
	for _, series := range all {
		failures = append(failures, workload.Verdict(series.Summary()))
	}
	switch {
	case c.Format == "json":
		failures = append(failures, writeJSON(streams.Out, records(all)))
	case c.Format == "table" && len(all) > 0:
		failures = append(failures, writeTable(streams.Out, records(all)))
	}
	return errors.Join(failures...)
}

// runner is a backend on some threads.
type runner struct {
	backend string
	threads int
}

func runners(backends []string, threads []int) (all []runner) {
	for _, backend := range backends {
		for _, n := range orDefault(threads) {
			if r := (runner{backend, cmp.Or(n, runtime.GOMAXPROCS(0))}); !slices.Contains(all, r) {
				all = append(all, r)
			}
		}
	}
	return all
}

// session is a run in progress.
type session struct {
	*runCommand
	runners []runner
	count   int
	machine workload.Machine
	bar     *command.Bar
	lines   *results.Writer // nil unless samples are printed as they come
	done    map[string]bool // by name, since a list may vary what an operation ignores
	samples []results.Sample
}

// measure samples the runners in turn, so that a drift in the machine's speed falls on all alike.
func (s *session) measure(ctx context.Context, spec workload.Spec, progress func(name string, fraction float64)) error {
	w, err := workload.New(ctx, spec)
	if err != nil || s.done[w.Name] {
		return err
	}
	s.done[w.Name] = true
	jobs := make([]*workload.Job, len(s.runners))
	for i, r := range s.runners {
		if jobs[i], err = w.On(r.backend, r.threads, s.MinTime); err != nil {
			return fmt.Errorf("%s: %w", w.Name, err)
		}
	}
	var failures []error
	for round := 0; round < s.count && len(failures) < len(jobs); round++ {
		progress(w.Name, float64(round)/float64(s.count))
		for i, job := range jobs {
			if job == nil {
				continue
			}
			if err := s.sample(ctx, job); err != nil {
				jobs[i], failures = nil, append(failures, fmt.Errorf("%s on %s: %w", w.Name, s.runners[i].backend, err))
			}
		}
	}
	return errors.Join(failures...)
}

func (s *session) sample(ctx context.Context, job *workload.Job) error {
	sample, err := job.Sample(ctx)
	if err == nil {
		err = s.machine.Rate(sample)
	}
	if err != nil {
		return err
	}
	s.samples = append(s.samples, sample)
	if s.lines == nil {
		return nil
	}
	s.bar.Clear()
	return s.lines.Write(sample)
}
