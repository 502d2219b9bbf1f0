package workload

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/dispatch"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/parallel"
	"github.com/mercer-go/mercer/internal/tool/results"
	"github.com/mercer-go/mercer/internal/tool/usage"
	"github.com/mercer-go/mercer/solvers"
)

// Job is a workload on one backend.
type Job struct {
	*Workload
	backend   compute.Backend
	asked     accel.Backend // what solvers are given: that backend's name, or auto
	threads   int
	binding   *lower.Binding
	timer     Timer
	rng       *rand.Rand // picks what is checked, so that each sample checks other rows
	tolerance float64    // of a logistic fit; 0 for the default, which is what is timed
	// These are kept between samples of a prediction.
	fitted    *solvers.SVCModel
	regressor *solvers.SVRModel
}

// On returns the job that runs w on a backend. A sample repeats the work for at
// least minTime. 0 threads means GOMAXPROCS. Under auto a solver may take the GPU,
// and samples still bear the name of the CPU's backend.
func (w *Workload) On(ctx context.Context, backend string, threads int, minTime time.Duration) (*Job, error) {
	opened, err := dispatch.Open(backend, threads)
	if err != nil {
		return nil, err
	}
	in, err := job.Request{}.Bind(ctx, w.Kernel, w.X)
	if err != nil {
		return nil, err
	}
	asked := accel.Backend(backend)
	if asked != accel.Auto {
		asked = accel.Backend(opened.Name())
	}
	return &Job{Workload: w, backend: opened, asked: asked, threads: cmp.Or(threads, runtime.GOMAXPROCS(0)), binding: in.Binding,
		timer: Timer{MinTime: minTime, ranks: w.Ranks}, rng: rand.New(rand.NewPCG(w.Seed, 0))}, nil
}

// trial is a job made ready for one sample.
type trial struct {
	reset func() error // before each run, and not timed; may be nil
	run   func() error
	// check returns the relative error of the last run, and may add to its metrics.
	check func(metrics map[string]float64) (float64, error)
	free  func() // may be nil

	// The least arithmetic and memory traffic that a run needs, or 0 where that
	// depends on the course that it takes.
	flops, bytes float64
	count        int // the points that a run deals with, if not N
}

// Sample times the job and then checks its result. A wrong result is no error:
// it is a sample that [Verdict] refuses. With several ranks it is collective.
func (j *Job) Sample(ctx context.Context) (results.Sample, error) {
	t, err := j.op.start(ctx, j)
	if err != nil {
		return results.Sample{}, err
	}
	if t.free != nil {
		defer t.free()
	}
	s := results.Sample{Name: j.Name, Backend: j.backend.Name(), Threads: j.threads, Metrics: map[string]float64{}}
	if !j.timer.warm {
		debug.FreeOSMemory() // or the peak would be that of an earlier workload
	}
	knowsPeak := usage.ResetPeak()
	if s.Iterations, s.Seconds, err = j.timer.Time(ctx, t.reset, j.countedOnRanks(j.counted(t.run, s.Metrics), s.Metrics)); err != nil {
		return results.Sample{}, err
	}
	s.Metrics[results.Allocated], s.Metrics[results.Objects] = float64(j.timer.allocated), float64(j.timer.objects)
	if knowsPeak {
		s.Metrics[results.PeakResident] = float64(usage.Peak())
	}
	relative, err := t.check(s.Metrics)
	if err != nil {
		return results.Sample{}, err
	}
	if !(relative < noDigits) {
		relative = noDigits
	}
	s.Metrics[results.Error] = relative
	if err := j.poolMetrics(s.Metrics); err != nil {
		return results.Sample{}, err
	}
	if t.flops > 0 {
		s.Metrics[results.Flops] = t.flops / s.Seconds
	} else {
		s.Metrics[results.Points] = float64(cmp.Or(t.count, j.N)) / s.Seconds
	}
	if t.bytes > 0 {
		s.Metrics[results.Bytes] = t.bytes / s.Seconds
	}
	return s, nil
}

// Check runs the job once, and returns a sample whose time means nothing.
func (j *Job) Check(ctx context.Context) (results.Sample, error) {
	j.timer, j.tolerance = Timer{warm: true, ranks: j.Ranks}, checkedLogisticTolerance
	return j.Sample(ctx)
}

// counted returns run, which on a device also leaves the traffic of its latest call in metrics.
func (j *Job) counted(run func() error, metrics map[string]float64) func() error {
	device, ok := j.backend.(compute.Device)
	if !ok {
		return run
	}
	return func() error {
		before := device.Traffic()
		err := run()
		t := device.Traffic().Since(before)
		metrics[results.Launches], metrics[results.Waits], metrics[results.Allocations] = float64(t.Launches), float64(t.Waits), float64(t.Allocations)
		metrics[results.Uploaded], metrics[results.Downloaded] = float64(t.Uploaded), float64(t.Downloaded)
		return err
	}
}

// Record runs the job once on one thread, with its work cut for all its threads, and returns what it did.
func (j *Job) Record(ctx context.Context) (parallel.Trace, error) {
	t, err := j.op.start(ctx, j)
	if err != nil {
		return nil, err
	}
	if t.free != nil {
		defer t.free()
	}
	if runtime.GC(); t.reset != nil {
		if err := t.reset(); err != nil {
			return nil, err
		}
	}
	trace := parallel.Record(func() { err = t.run() })
	return trace, err
}

// noDigits is the relative error of a result that is wrong altogether, or not a number.
const noDigits = 1

func (j *Job) precision() compute.Precision { return compute.Precision(j.Precision) }

func (j *Job) options() solvers.Options {
	return solvers.Options{Backend: j.asked, Precision: j.Precision, Threads: j.threads, Memory: j.Memory, Seed: j.Seed, Cluster: j.Ranks}
}

// forCheck lets a fit that did not converge go on to its check, which measures how far off it is.
func forCheck(err error) error {
	if errors.Is(err, solvers.ErrNotConverged) {
		return nil
	}
	return err
}
