// Package job decides where and how a piece of work is done.
//
// A backend states its [compute.Traits], and each way of doing a [Task] states its
// needs as a [Method]. [Input.Start] puts the two together, and makes one choice of
// backend, method, precision and threads. The [Job] then hands out the memory budget,
// answers a method that changes course, and keeps the reasons for its report.
package job

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/dispatch"
	"github.com/mercer-go/mercer/internal/parallel"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// Request is what the user asked for. Its zero value leaves everything open.
type Request struct {
	Backend   string            // a name, as package dispatch takes them
	Precision compute.Precision // of the answer
	Threads   int               // 0 for GOMAXPROCS
	Memory    int64             // 0 for most of what is free
	Team      *parallel.Team    // those threads, if other jobs share them
	// GPUFailure is what went wrong with this work on the GPU, which auto then leaves alone. [Request.Finish] sets it.
	GPUFailure string
}

// Task is a piece of work, with the ways of doing it.
type Task struct {
	// Methods are in order of preference. A backend takes the first that it has room for.
	Methods []Method
	// What names the work and Remedy says what to do, for the error if no method fits.
	What, Remedy string
	// NoGain, if not empty, says why auto is to leave a GPU alone whatever the cost.
	NoGain string
}

// Method is what one way of doing a task needs.
type Method struct {
	Name string // a noun, for the report
	// Cost is its work in Precision, which need not be the answer's. Narrow and Wide are further work in float32 and in float64.
	Cost, Narrow, Wide Cost
	Precision          compute.Precision
	Work               compute.Work

	// Bytes is the working memory that it must have where it computes, and ExtraBytes
	// is what more it could use there. Neither counts the backend's scratch space.
	Bytes, ExtraBytes float64
	// HostBytes is working memory that it must have on the host, whatever the backend.
	HostBytes float64
	// CopyBytes is data that the host holds already, and of which a device needs a copy.
	CopyBytes float64

	// OnHost marks a method that only a CPU backend can take.
	OnHost bool
	// LastResort marks a method whose result is poorer. No gain in speed makes up for that.
	LastResort bool
	// Patience, if not 0, rules the method out where it would take longer.
	Patience time.Duration
}

// Job is a task under way. It takes one call at a time, and [Job.Fork] gives a copy for use beside it.
type Job struct {
	Input
	Backend compute.Backend
	// Team is the backend's host threads, for the method's own loops too.
	Team parallel.Team
	// Chosen is the place of the method among the task's.
	Chosen  int
	Started time.Time

	offer         dispatch.Choice // whose backend is not yet under the job's limits
	traits        compute.Traits
	precision     compute.Precision
	budget, spare float64
	agreed        *[2]prices // by precision, where ranks share the job
	// For a job that auto gave to a GPU: the result of CheckFloat64, and the CPU's plan if that has a better method.
	slowInFloat64 error
	roomier       *plan
	// The reasons: what the budget ruled out in the latest choice, and the notes made since the start.
	shortfalls, notes []string
}

// StartOn binds a kernel to points, and starts the task that suits their size.
func (r Request) StartOn(ctx context.Context, k kernels.Kernel, x points.Set, task func(Data) Task) (*Job, error) {
	in, err := r.Bind(ctx, k, x)
	if err != nil {
		return nil, err
	}
	return in.Start(task(in.Data))
}

// Check returns the error that any job would start with, such as that of a backend which this machine lacks.
func (r Request) Check() error {
	_, err := Input{Request: r}.Start(Task{Methods: []Method{{}}})
	return err
}

// Start chooses how to do a task. If no method fits, its error wraps [compute.ErrMemory].
func (in Input) Start(t Task) (*Job, error) {
	r := in.Request
	if r.Memory < 0 {
		return nil, fmt.Errorf("the memory budget is %d: use a positive number of bytes, or 0 for what is available", r.Memory)
	}
	if r.Precision != compute.Float64 && r.Precision != compute.Float32 {
		return nil, fmt.Errorf("unknown precision %d: use accel.Float64 or accel.Float32", int(r.Precision))
	}
	offer, err := dispatch.Choose(r.Backend, r.Threads)
	if err != nil {
		return nil, err
	}
	return in.choose(offer, r.hostBudget(), t)
}

// Reconsider makes the choice anew for a task that has changed. It keeps the backend, whose handles stay valid.
func (j *Job) Reconsider(t Task) error {
	p := j.plan(j.offer.Backend.Traits(), j.Request.hostBudget(), t)
	if p.err != nil && j.traits.Device {
		return &compute.DeviceError{Err: p.err}
	} else if p.err != nil {
		return p.err
	}
	p.job.Started, p.job.notes, p.job.slowInFloat64 = j.Started, j.notes, j.slowInFloat64
	*j = *p.job.on(j.offer)
	return nil
}

// Fork returns a copy of j, whose later decisions are its own.
func (j *Job) Fork() *Job {
	fork := *j
	fork.notes = slices.Clip(j.notes)
	return &fork
}

// Rebind returns a fork of j that works with another kernel or other points.
func (j *Job) Rebind(ctx context.Context, k kernels.Kernel, x points.Set) (fork *Job, err error) {
	fork = j.Fork()
	fork.Input, err = j.Request.Bind(ctx, k, x)
	return fork, err
}

// Choice returns the backend's part of the decision.
func (j *Job) Choice() dispatch.Choice { return j.offer }

// Note records why the job took a course, unless it has said so already.
func (j *Job) Note(format string, args ...any) {
	if reason := fmt.Sprintf(format, args...); !slices.Contains(j.notes, reason) {
		j.notes = append(j.notes, reason)
	}
}

// Reason says why the job has its backend, method, precision and threads.
func (j *Job) Reason() string {
	backend := j.Backend.Name() + ", since " + j.offer.Reason
	return strings.Join(slices.Concat([]string{backend}, j.shortfalls, j.notes), "; ")
}
