package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/mercer-go/mercer/accel"
	_ "github.com/mercer-go/mercer/dataset/parquet" // so that --data may be in that format
	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/outfile"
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

	peakVariable = "KBENCH_PEAK"
)

type quickCommand struct{}

func (quickCommand) Run(ctx context.Context, streams command.Streams) error {
	suite := runCommand{Op: strings.Split(quickOps, ","), Precision: []accel.Precision{accel.Float64, accel.Float32}, Format: "table", MinTime: minTime, Peak: true}
	return suite.run(ctx, streams)
}

type runCommand struct {
	command.Divided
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
	Data       string       `placeholder:"FILE" xor:"points" help:"Points to use in place of synthetic ones: a LIBSVM file, or a table (CSV, ARFF, NumPy or Parquet) with the target last."`
	Test       string       `placeholder:"FILE" help:"Queries to go with --data. By default, its rows after the first --n, or else all of them."`
	Seed       uint64       `default:"${seed}" help:"Seed of synthetic points, and of the rows that are checked."`

	Threads    []int         `placeholder:"N" help:"Numbers of cores to use (default all)."`
	Count      *int          `placeholder:"N" help:"Samples of each workload (default ${tableSamples}, or ${benchSamples} with --format bench)."`
	MinTime    time.Duration `default:"${minTime}" help:"Repeat the work within a sample for at least this long."`
	Format     string        `default:"table" enum:"table,bench,json" help:"Output: ${enum}."`
	Peak       bool          `default:"true" negatable:"" env:"${peakVariable}" help:"Measure the machine's limits, and give throughput as a share of them."`
	CPUProfile string        `name:"cpuprofile" placeholder:"FILE" help:"Write a CPU profile of the whole run, for 'go tool pprof'."`
}

func runVariables() kong.Vars {
	variables := kong.Vars{}
	for name, value := range map[string]any{
		"ops": strings.Join(workload.Ops(), ","), "quickOps": quickOps, "minTime": minTime,
		"d": workload.DefaultD, "c": workload.DefaultC, "lambda": workload.DefaultLambda, "centers": workload.DefaultCenters,
		"epsilon": workload.DefaultEpsilon, "components": workload.DefaultComponents,
		"seed": workload.DefaultSeed, "peakVariable": peakVariable, "tableSamples": tableSamples, "benchSamples": benchSamples,
	} {
		variables[name] = fmt.Sprint(value)
	}
	return variables
}

func (c *runCommand) Help() string {
	return `Runs every combination of the lists, taking samples from the backends in turn. Exits with 1 if a workload fails, or a result fails its check.

Examples:

    kbench run --op cholesky --n 1024,4096 --precision f64,f32
    kbench run --op svm --data a9a.gz --c 100 --kernel 'rbf(gamma=0.5)' --format bench
    kbench run --op krr,cg,nystrom --n 20000 --memory 1GiB --backend simd
    kbench run --op cholesky,svm --n 8192 --threads 1,2,4 --backend simd
    mpirun -n 2 kbench run --op nystrom --n 1000000 --threads 1 --backend simd`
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
		{"seed", c.Seed > 0}, {"epsilon", positive(c.Epsilon)}, {"components", positive(c.Components)},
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
func (c *runCommand) specs(ranks *cluster.Group) (specs []workload.Spec, err error) {
	s := workload.Spec{Data: c.Data, Test: c.Test, C: orZero(c.C), Lambda: orZero(c.Lambda), Epsilon: orZero(c.Epsilon),
		Centers: orZero(c.Centers), Components: orZero(c.Components), Memory: int64(c.Memory), Seed: c.Seed, Ranks: ranks}
	if c.Kernel != "" {
		if s.Kernel, err = kernels.Parse(c.Kernel); err != nil {
			return nil, command.Usagef("--kernel: %w", err)
		}
	}
	for _, s.Op = range c.Op {
		if ranks != nil && !slices.Contains(workload.Divided(), s.Op) {
			return nil, command.Usagef("--op %s is not divided among ranks: time it without mpirun, or choose from %s", s.Op, strings.Join(workload.Divided(), ", "))
		}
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
	if slices.Contains(c.Precision, accel.Float32) {
		for _, op := range c.Op {
			if workload.OnlyFloat64(op) {
				fmt.Fprintf(streams.Err, "kbench: %s has no float32 form, and runs in float64\n", op)
			}
		}
	}
	return c.run(ctx, streams)
}

// profiled calls work under the CPU profiler, if the flag asks for that.
func (c *runCommand) profiled(work func() error) error {
	if c.CPUProfile == "" {
		return work()
	}
	if err := outfile.Check(c.CPUProfile, outfile.Profile); err != nil {
		return err
	}
	var profile bytes.Buffer
	if err := pprof.StartCPUProfile(&profile); err != nil {
		return err
	}
	err := work()
	pprof.StopCPUProfile()
	return errors.Join(err, outfile.Write(outfile.File{Path: c.CPUProfile, Kind: outfile.Profile, Content: outfile.Bytes(profile.Bytes())}))
}

func (c *runCommand) run(ctx context.Context, streams command.Streams) error {
	specs, err := c.specs(streams.Ranks)
	if err != nil {
		return err
	}
	backends, err := c.backends()
	if err != nil {
		return err
	}
	// Ranks must take the same samples, whatever backends and cores each has.
	all, err := cluster.First(streams.Ranks, runners(backends, c.Threads))
	if err != nil {
		return err
	}
	if !streams.Leads() {
		c.CPUProfile = ""
	}
	return c.profiled(func() error { return c.time(ctx, streams, specs, all) })
}

func (c *runCommand) time(ctx context.Context, streams command.Streams, specs []workload.Spec, runners []runner) error {
	s := session{runCommand: c, runners: runners, bar: command.NewBar(streams.Err), done: map[string]bool{}, count: tableSamples}
	if c.Format == "bench" {
		s.count, s.lines = benchSamples, results.NewWriter(streams.Out, results.Here())
	}
	s.count = cmp.Or(orZero(c.Count), s.count)

	for i, spec := range specs {
		progress := func(name string, fraction float64) { s.bar.Set(name, (float64(i)+fraction)/float64(len(specs))) }
		if err := s.measure(ctx, spec, progress); err != nil {
			return err
		}
		if ctx.Err() != nil {
			break
		}
	}
	s.bar.Clear()
	all := results.Group(s.samples)
	failures := []error{ctx.Err()}
	for _, series := range all {
		failures = append(failures, workload.Verdict(series.Summary()))
	}
	switch c.Format {
	case "json":
		summaries, here := records(all), results.Here()
		for i := range summaries {
			summaries[i].Origin = &here
		}
		failures = append(failures, writeJSON(streams.Out, summaries))
	case "table":
		failures = append(failures, writeTable(streams.Out, records(all)))
	}
	return errors.Join(failures...)
}
