package solvers

import (
	"errors"
	"math/rand/v2"
	"time"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/modelfile"
	"github.com/mercer-go/mercer/internal/parallel"
	"github.com/mercer-go/mercer/solvers/internal/multiclass"
)

// Errors to test for with [errors.Is].
var (
	// ErrNotConverged means that a fit stopped short of its tolerance. It is the
	// one error that comes with a usable result, whose [Report] says how far it got.
	ErrNotConverged = errors.New("did not converge")
	// ErrMemory means that a job does not fit in its memory budget.
	ErrMemory = compute.ErrMemory
	// ErrClass marks an error whose message names classes by their labels, for a
	// caller that has numbered its classes and knows better names for them.
	ErrClass = multiclass.ErrClass
	// ErrFormat means that a model file is damaged, from a newer release, or not a model.
	ErrFormat = modelfile.ErrFormat
)

// Options are the settings that all solvers share. The zero value suits most jobs.
// A model keeps its options for prediction, and [Move] changes them.
type Options struct {
	// Backend is where to compute. By default it is $MERCER_BACKEND, or else the
	// fastest for the job.
	Backend accel.Backend `checkpoint:"-"`
	// Precision is the accuracy of the answer, float64 by default.
	Precision accel.Precision
	// Threads bounds the cores used. By default it is GOMAXPROCS.
	Threads int `checkpoint:"-"`
	// Memory bounds the working memory in bytes, on the host and on a device. By
	// default it is four fifths of what is available, container limits included.
	Memory int64 `checkpoint:"-"`
	// Cache bounds the bytes of that memory in which an SVM keeps kernel rows. By default it is all that the fit leaves.
	Cache int64 `checkpoint:"-"`
	// Seed fixes every random choice: equal seeds give equal models.
	Seed uint64
	// Progress, if not nil, is called as a long fit advances, one call at a time.
	Progress func(Progress) `checkpoint:"-"`
	// Cluster, if not nil, spreads a fit or a search over the ranks of an MPI job: see package [mpi]. Every rank makes the
	// same call, one at a time, with all the rows or with its [dataset.Share] of them, and gets the whole result.
	// Threads and Memory are then those of one rank. A model does not keep it.
	Cluster accel.Cluster `checkpoint:"-"`
	// Checkpoint names a folder in which a long fit or search saves its state as it goes. The same call resumes
	// from it, on any backend and number of ranks. A folder with the state of other data or settings is refused.
	Checkpoint string `checkpoint:"-"`

	team       *parallel.Team // those threads, where several jobs share them
	hurried    bool           // whether the fit is one of a search's many, and may give up sooner
	gpuFailure string         // why the job, and so its model, has left the GPU
}

func (o Options) request() job.Request {
	return job.Request{Backend: string(o.Backend), Precision: compute.Precision(o.Precision), Threads: o.Threads, Memory: o.Memory, Team: o.team, GPUFailure: o.gpuFailure}
}

// finish returns the result of work, which computes with *o. If auto chose a GPU and that
// fails, work runs again on the CPU. Whatever the package exports that starts a job goes through here.
func finish[T any](o *Options, work func() (T, error)) (result T, err error) {
	err = o.request().Finish(func(gpuFailure string) (err error) {
		o.gpuFailure = gpuFailure
		result, err = work()
		return err
	})
	return result, err
}

// shared returns o for jobs that run side by side on its threads.
func (o Options) shared() Options {
	if o.team == nil {
		o.team = new(parallel.NewTeam(max(o.Threads, 0))) // a job refuses a negative number
	}
	return o
}

// random returns a generator that depends only on the seed.
func (o Options) random() *rand.Rand { return rand.New(rand.NewPCG(o.Seed, 0)) }

// tell passes p to the caller's callback, if there is one.
func (o Options) tell(p Progress) {
	if o.Progress != nil {
		o.Progress(p)
	}
}

// progress returns the callback for the iterations of a stage.
func (o Options) progress(stage string) func(iteration int, residual float64) {
	return func(iteration int, residual float64) {
		o.tell(Progress{Stage: stage, Done: iteration, Residual: residual})
	}
}

// passProgress returns the callback for a stage that passes once over n rows, and starts now.
func (o Options) passProgress(stage string, n int) func(rows int) {
	started := time.Now()
	return func(rows int) {
		o.tell(Progress{Stage: stage, Done: rows, Total: n, Left: time.Duration(float64(time.Since(started)) * float64(n-rows) / float64(max(rows, 1)))})
	}
}

// Progress is the state of a running fit or search.
type Progress struct {
	Stage       string        // what is being done, such as "smo" or "search"
	Done, Total int           // steps of this stage; Total is 0 where it is not known
	Residual    float64       // the gap or residual that must fall to the tolerance, or 0
	Left        time.Duration // an estimate of the time that the stage still needs, or 0
}
