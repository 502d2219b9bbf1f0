// Crossover finds the sizes from which a GPU beats the CPU, and from which auto takes it. See docs/backends.md.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"time"

	"github.com/alecthomas/kong"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/accel/cuda"
	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/dispatch"
	"github.com/mercer-go/mercer/internal/tool/command"
	"github.com/mercer-go/mercer/internal/tool/results"
	"github.com/mercer-go/mercer/internal/tool/workload"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

const description = `Time the start of the GPU, and then ever larger fits on it and on the CPU. Samples go to standard output in Go's benchmark format, and the sizes at which the GPU wins to standard error. CUDA_CACHE_DISABLE=1 makes the start a cold one.`

type driver struct {
	From   int           `default:"4096" help:"The points in the smallest exact fit."`
	Steps  int           `default:"12" help:"The most sizes to try, each half as large again as the last. 0 times only the start."`
	Budget time.Duration `default:"5m" help:"Start no size that would end after this long."`
}

func main() { command.Main(run) }

func run(ctx context.Context, args []string, streams command.Streams) int {
	return command.Run(ctx, "crossover", &driver{}, args, streams, kong.Description(description))
}

// slowest is the CPU's time at which a sweep gives up on the GPU.
const slowest = 4 * cuda.StartSeconds

const columns = "%-8s %9v %10s %10s %5s %10s\n"

func (d *driver) Run(ctx context.Context, streams command.Streams) error {
	if d.From < 16 {
		return command.Usagef("--from must be at least 16")
	}
	began, lines := time.Now(), results.NewWriter(streams.Out, results.Here())
	start, err := timeStart(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(streams.Err, "The GPU took %.2f s to start, and auto assumes %v s.\n", start.Seconds, cuda.StartSeconds)
	if err := lines.Write(start); err != nil || d.Steps < 1 {
		return err
	}
	sweeps := []*sweep{
		{Spec: workload.Spec{Op: "krr", N: d.From}},
		{Spec: workload.Spec{Op: "gp", N: d.From / 2}},
		{Spec: workload.Spec{Op: "svm", N: 4 * d.From, D: 128}},
		{Spec: workload.Spec{Op: "nystrom", N: 16 * d.From, Centers: d.From / 4}},
	}
	var failures []error
	for _, s := range sweeps { // so that no timed run compiles a module
		tiny := s.Spec
		tiny.N, tiny.Centers = min(s.N, 600), min(s.Centers, 16)
		_, err := sample(ctx, tiny, string(accel.CUDA))
		failures = append(failures, err)
	}
	fmt.Fprintf(streams.Err, columns, "job", "points", "CPU", "warm GPU", "auto", "auto loses")
	ctx, cancel := context.WithDeadline(ctx, began.Add(d.Budget))
	defer cancel()
	for range d.Steps { // by size first, so that an early end leaves some of every job
		for _, s := range sweeps {
			const growth = 3 // of the time for one size, at most
			if s.ended || time.Since(began)+growth*s.took > d.Budget || ctx.Err() != nil {
				continue
			}
			before := time.Now()
			t, err := measure(ctx, s.Spec, lines)
			if s.took = time.Since(before); err == nil {
				s.add(t, start.Seconds, streams.Err)
			} else if s.ended = true; !errors.Is(err, context.DeadlineExceeded) {
				failures = append(failures, fmt.Errorf("%s on %d points: %w", s.Op, s.N, err))
			}
		}
	}
	for _, s := range sweeps {
		fmt.Fprintln(streams.Err, s.summary(start.Seconds))
	}
	return errors.Join(failures...)
}

// timeStart times the process's first use of the GPU: a mixed-precision solve that is too small to count.
func timeStart(ctx context.Context) (results.Sample, error) {
	x, y := dataset.Normal(64, 2, 1), slices.Repeat([]float64{1, -1}, 32)
	began := time.Now()
	_, err := solvers.KRR{Kernel: kernels.RBF{Gamma: 1}, Lambda: 1, Method: solvers.CG, Options: solvers.Options{Backend: accel.CUDA}}.Fit(ctx, x, y)
	return results.Sample{Name: "Start", Backend: string(accel.CUDA), Threads: runtime.GOMAXPROCS(0), Iterations: 1, Seconds: time.Since(began).Seconds()}, err
}

// sample times a workload once, and checks its result.
func sample(ctx context.Context, spec workload.Spec, backend string) (s results.Sample, err error) {
	w, err := workload.New(ctx, spec)
	if err != nil {
		return s, err
	}
	j, err := w.On(ctx, backend, 0, 0)
	if err == nil {
		s, err = j.Sample(ctx)
	}
	return s, cmp.Or(err, workload.Verdict(s))
}

// timing is one size of a job.
type timing struct {
	n        int
	cpu, gpu float64
	autoGPU  bool // whether auto took the GPU
}

// measure times a workload on both sides. Auto's run shows its choice, and serves as the CPU's if that is what it chose.
func measure(ctx context.Context, spec workload.Spec, lines *results.Writer) (t timing, err error) {
	gpu, err := sample(ctx, spec, string(accel.CUDA))
	if err != nil {
		return t, err
	}
	backend, err := dispatch.Open(string(accel.CUDA), 0)
	if err != nil {
		return t, err
	}
	device := backend.(compute.Device)
	before := device.Traffic()
	cpu, err := sample(ctx, spec, string(accel.Auto))
	autoGPU := device.Traffic().Since(before).Launches > 0
	if err == nil && autoGPU {
		cpu, err = sample(ctx, spec, cpu.Backend)
	}
	if err != nil {
		return t, err
	}
	return timing{spec.N, cpu.Seconds, gpu.Seconds, autoGPU}, errors.Join(lines.Write(cpu), lines.Write(gpu))
}

// sweep is a job at ever larger sizes.
type sweep struct {
	workload.Spec // of the next size
	timings       []timing
	took          time.Duration // for the last one, with its checks
	ended         bool
}

// add prints a timing, with the seconds by which auto's choice is slower for a process that must start the GPU.
func (s *sweep) add(t timing, start float64, w io.Writer) {
	chosen, seconds := "CPU", t.cpu
	if t.autoGPU {
		chosen, seconds = "GPU", start+t.gpu
	}
	fmt.Fprintf(w, columns, s.Op, t.n, results.Scaled(t.cpu, "s"), results.Scaled(t.gpu, "s"), chosen, fmt.Sprintf("%.2f s", seconds-min(t.cpu, start+t.gpu)))
	s.timings, s.N, s.ended = append(s.timings, t), t.n*3/2, t.autoGPU && start+t.gpu < t.cpu || t.cpu > slowest
}

func (s *sweep) summary(start float64) string {
	from := func(holds func(timing) bool) string {
		first := len(s.timings)
		for first > 0 && holds(s.timings[first-1]) {
			first--
		}
		if first == len(s.timings) {
			return "at no size tried"
		}
		return fmt.Sprintf("from %d points", s.timings[first].n)
	}
	return fmt.Sprintf("%s: the GPU wins %s, or with its start %s. Auto takes it %s.", s.Op,
		from(func(t timing) bool { return t.gpu < t.cpu }), from(func(t timing) bool { return start+t.gpu < t.cpu }), from(func(t timing) bool { return t.autoGPU }))
}
