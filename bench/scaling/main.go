// Scaling models how jobs would speed up on more cores than this machine has. See docs/performance.md.
package main

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"time"

	"github.com/alecthomas/kong"

	"github.com/mercer-go/mercer/internal/parallel"
	"github.com/mercer-go/mercer/internal/tool/command"
	"github.com/mercer-go/mercer/internal/tool/workload"
	"github.com/mercer-go/mercer/kernels"
)

const description = `Record each job's tasks and serial stretches on one thread, and replay them on many. The result is a model: it leaves out memory bandwidth, shared caches and the garbage collector. The gain on this machine's cores is measured beside it.`

type driver struct {
	Only    *regexp.Regexp `placeholder:"REGEXP" help:"Run only the jobs whose labels match."`
	Threads []int          `default:"16,64" help:"The numbers of threads to model, besides this machine's."`
	Count   int            `default:"3" help:"Runs behind each figure, which is their median."`
	Profile bool           `help:"Say where the time goes on the last number of threads."`
	Data    string         `env:"MERCER_DATA" placeholder:"FOLDER" help:"Public data sets. Without them, the jobs that need them are left out."`
	Cases   string         `placeholder:"FOLDER" help:"The data sets that bench/peers/cases.py wrote. Without them, likewise."`
}

func main() { command.Main(run) }

func run(ctx context.Context, args []string, streams command.Streams) int {
	return command.Run(ctx, "scaling", &driver{}, args, streams, kong.Description(description))
}

type job struct {
	label string
	workload.Spec
}

// jobs returns those whose data is at hand.
func (d *driver) jobs() []job {
	type spec = workload.Spec
	rbf := func(gamma float64) kernels.Kernel { return kernels.RBF{Gamma: gamma} }
	jobs := []job{
		{"gram", spec{Op: "fill", N: 16384, D: 128}},
		{"cholesky", spec{Op: "cholesky", N: 8192}},
		{"krr", spec{Op: "krr", N: 16384}},
		{"gp", spec{Op: "gp", N: 6144}},
		{"nystrom", spec{Op: "nystrom", N: 65536, Centers: 2000}},
	}
	if d.Data != "" {
		in := func(name string) string { return filepath.Join(d.Data, "libsvm", name) }
		jobs = append(jobs,
			job{"search", spec{Op: "search", Data: in("svmguide1"), Test: in("svmguide1.t")}},
			job{"svm-a9a-c100", spec{Op: "svm", Data: in("a9a.gz"), C: 100, Kernel: rbf(0.5)}},
			job{"svm-letter", spec{Op: "svm", Data: in("letter.scale.gz"), C: 16, Kernel: rbf(4)}})
	}
	if d.Cases != "" {
		in := func(name string) string { return filepath.Join(d.Cases, name) }
		jobs = append(jobs,
			job{"svm-classes", spec{Op: "svm", Data: in("classes"), C: 10, Kernel: rbf(0.025)}},
			job{"svm-embed", spec{Op: "svm", Data: in("embed"), C: 10, Kernel: rbf(1)}},
			job{"svm-tall", spec{Op: "svm", Data: in("tall"), Kernel: rbf(0.02)}},
			job{"svr-protein", spec{Op: "svr", Data: in("protein"), C: 10, Kernel: rbf(1)}},
			job{"pca-200", spec{Op: "pca", Data: in("dense"), N: 8000, Kernel: rbf(0.01), Components: 200}},
			job{"logistic", spec{Op: "logistic", Data: in("dense"), Kernel: rbf(0.01)}},
			job{"path", spec{Op: "path", Data: in("kin"), N: 4000, Kernel: rbf(0.25)}})
	}
	return slices.DeleteFunc(jobs, func(j job) bool { return d.Only != nil && !d.Only.MatchString(j.label) })
}

func (d *driver) Run(ctx context.Context, streams command.Streams) error {
	cores := runtime.GOMAXPROCS(0)
	modelled := append([]int{cores}, d.Threads...)
	if d.Count < 1 || slices.Min(modelled) < 1 {
		return command.Usagef("--count and --threads must be positive")
	}
	fmt.Fprintf(streams.Out, "%-14s %10s %14s", "job", "1 thread", fmt.Sprint("measured on ", cores))
	for _, threads := range modelled {
		fmt.Fprintf(streams.Out, " %12s", fmt.Sprint("model of ", threads))
	}
	for _, j := range d.jobs() {
		w, err := workload.New(ctx, j.Spec)
		if err != nil {
			return err
		}
		columns := make([][]float64, 2+len(modelled))
		var trace parallel.Trace
		for range d.Count {
			var figures []float64
			if figures, trace, err = measure(ctx, w, modelled); err != nil {
				return fmt.Errorf("%s: %w", j.label, err)
			}
			for c, figure := range figures {
				columns[c] = append(columns[c], figure)
			}
		}
		fmt.Fprintf(streams.Out, "\n%-14s %8.2f s %13.2f×", j.label, median(columns[0]), median(columns[1]))
		for _, gains := range columns[2:] {
			fmt.Fprintf(streams.Out, " %11.2f×", median(gains))
		}
		if d.Profile {
			writeProfile(streams.Out, trace, modelled[len(modelled)-1])
		}
	}
	_, err := fmt.Fprintln(streams.Out)
	return err
}

// measure returns the seconds on one thread, the gain measured on the first number of threads, and the gain modelled on each.
// It also returns the last trace.
func measure(ctx context.Context, w *workload.Workload, modelled []int) (figures []float64, trace parallel.Trace, err error) {
	var seconds [2]float64
	for i, threads := range []int{1, modelled[0]} {
		j, err := w.On(ctx, "", threads, 0)
		if err != nil {
			return nil, nil, err
		}
		sample, err := j.Sample(ctx)
		if err != nil {
			return nil, nil, err
		}
		if err := workload.Verdict(sample); err != nil {
			return nil, nil, err
		}
		seconds[i] = sample.Seconds
	}
	figures = []float64{seconds[0], seconds[0] / seconds[1]}
	for _, threads := range modelled {
		j, err := w.On(ctx, "", threads, 0)
		if err != nil {
			return nil, nil, err
		}
		if trace, err = j.Record(ctx); err != nil {
			return nil, nil, err
		}
		// Finer tasks can take longer in all, which must not count as a gain. Nor must a run that happened to be quick.
		figures = append(figures, math.Min(seconds[0], work(trace).Seconds())/replay(trace, threads).Seconds())
	}
	return figures, trace, nil
}

// work returns the time of all the steps of a trace.
func work(trace parallel.Trace) (total time.Duration) {
	for _, step := range trace {
		if total += step.Work; step.Loop != nil {
			for _, task := range step.Loop.Tasks {
				total += work(task)
			}
		}
	}
	return total
}

func median(v []float64) float64 {
	slices.Sort(v)
	return (v[len(v)/2] + v[(len(v)-1)/2]) / 2
}
