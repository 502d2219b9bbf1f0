package solvers

import (
	"context"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/modelfile"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers/internal/linear"
)

// queryBytes bounds the working memory for one block of queries.
const queryBytes = 64 << 20

// expansion is the functions that a kernel model predicts with:
//
//	f_t(z) = Σᵢ coef[t,i]·k(z, xᵢ) + offset[t]
//
// Its points are loaded on a backend when first needed there.
type expansion struct {
	kernel  kernels.Kernel
	x       points.Set
	coef    *points.Dense
	offset  []float64
	options Options
	// extent is the range of values against which float32's rounding is judged:
	// 0 to measure it, and +Inf to accept any rounding.
	extent float64

	lock   lock
	input  job.Input
	loaded map[string]*job.Resident // by backend name
	// trivial is where the slightest jobs run. Once it is set, input can be read without the lock.
	trivial atomic.Pointer[job.Resident]
	// collapsed is set in place of those if the kernel is linear.
	collapsed atomic.Pointer[collapsed]
}

// collapsed is an expansion's functions as weights, which are applied on the host.
type collapsed struct {
	*linear.Weights
	job *job.Job
}

// newExpansion keeps its arguments, so they must not share the caller's memory:
// k is a Binding's Kernel, and x a copy. offset may be nil for zeros.
func newExpansion(k kernels.Kernel, x points.Set, coef *points.Dense, offset []float64, o Options) *expansion {
	if offset == nil {
		offset = make([]float64, coef.Rows)
	}
	o.Progress = nil // the fit's callback must not live as long as the model
	return &expansion{kernel: k, x: x, coef: coef, offset: offset, options: o, lock: newLock()}
}

// Kernel returns a copy of the model's kernel, with its defaults filled in.
func (e *expansion) Kernel() kernels.Kernel {
	k, _ := kernels.WithParams(e.kernel) // a valid kernel with no changes cannot fail
	return k
}

// SupportVectors returns a copy of the points that the model's functions rest on.
func (e *expansion) SupportVectors() dataset.Points {
	x, _ := dataset.Subset(e.x, points.Range(0, points.Len(e.x))) // valid points and rows cannot fail
	return x
}

// with returns the same functions, computed with other options.
func (e *expansion) with(o Options) *expansion {
	return newExpansion(e.kernel, e.x, e.coef, e.offset, o)
}

// evaluate returns f_t(zⱼ) at row t and column j, for points as a caller gave them.
func (e *expansion) evaluate(ctx context.Context, z points.Set) (*points.Dense, error) {
	queries, err := points.From(z)
	if err != nil {
		return nil, err
	}
	f := points.NewDense(e.coef.Rows, points.Len(queries.Set))
	if err := e.apply(ctx, f, queries.Set); err != nil {
		return nil, err
	}
	for i, b := range e.offset {
		floats.AddConst(b, f.Row(i))
	}
	if points.FirstNonFinite(f.Data) >= 0 {
		return nil, compute.ErrOverflow
	}
	return f, nil
}

// apply sets f to the functions' values without their offsets.
func (e *expansion) apply(ctx context.Context, f *points.Dense, z points.Set) error {
	if err := e.bind(ctx); err != nil {
		return err
	}
	if w := e.collapsed.Load(); w != nil {
		source, err := w.job.Binding.Query(ctx, z)
		if err != nil {
			return err
		}
		return w.Apply(ctx, w.job.Team, f, source.Vectors)
	}
	return e.withResident(ctx, f.Cols, f.Rows, func(r *job.Resident) error {
		rows := e.options.request().BlockRows(queryBytes, 8*float64(f.Rows)+r.QueryBytes(z))
		return r.EachBlock(ctx, z, rows, func(k compute.Operator, j0, j1 int) error {
			return k.Apply(ctx, f.Slice(0, f.Rows, j0, j1), e.coef)
		})
	})
}

// bind sets input, the first time that it succeeds.
func (e *expansion) bind(ctx context.Context) (err error) {
	if e.trivial.Load() != nil || e.collapsed.Load() != nil {
		return nil
	}
	if err := e.lock.acquire(ctx); err != nil {
		return err
	}
	defer e.lock.release()
	if e.loaded != nil {
		return nil
	}
	if e.input, err = e.options.request().Bind(ctx, e.kernel, e.x); err != nil {
		return err
	}
	if w := linear.Collapse(e.input.Binding.Source(), e.coef); w != nil {
		j, err := e.input.Start(job.Task{Methods: []job.Method{{Name: "the model"}}})
		if err != nil {
			return err
		}
		e.collapsed.Store(&collapsed{w, j})
	}
	e.loaded = map[string]*job.Resident{}
	return nil
}

// withResident calls use with the points on the backend that suits this many queries and
// functions, and again with them on the CPU if a GPU fails.
func (e *expansion) withResident(ctx context.Context, queries, functions int, use func(*job.Resident) error) error {
	entries := float64(queries) * float64(e.coef.Cols)
	cost := job.Cost{Entries: entries, Flops: 2 * entries * float64(functions)}
	return e.options.request().Finish(func(gpuFailure string) error {
		r, err := e.resident(ctx, cost, gpuFailure)
		if err != nil {
			return err
		}
		return use(r)
	})
}

// resident returns the points on the backend that suits a job of this cost.
// They stay there until the model is collected.
func (e *expansion) resident(ctx context.Context, cost job.Cost, gpuFailure string) (r *job.Resident, err error) {
	if r := e.trivial.Load(); r != nil && gpuFailure == e.options.gpuFailure && e.input.Data.Trivial(cost) {
		return r, nil
	}
	if err := e.bind(ctx); err != nil {
		return nil, err
	}
	if err := e.lock.acquire(ctx); err != nil {
		return nil, err
	}
	defer e.lock.release()
	in, d := e.input, e.input.Data
	in.Request.GPUFailure = gpuFailure
	method := job.Method{
		Name: "the model", Precision: in.Request.Precision, Cost: job.Cost{Entries: cost.Entries}, Wide: job.Cost{Flops: cost.Flops},
		CopyBytes: 8 * float64(d.N) * d.Values,
	}
	j, err := in.Start(job.Task{Methods: []job.Method{method}, What: method.Name, Remedy: "predict on the CPU"})
	if err != nil {
		return nil, err
	}
	if r = e.loaded[j.Backend.Name()]; r == nil {
		if r, err = e.load(ctx, j); err != nil {
			return nil, err
		}
		e.loaded[j.Backend.Name()] = r
	}
	if e.input.Data.Trivial(cost) {
		e.trivial.Store(r)
	}
	if r.Precision == compute.Float64 {
		return r, j.CheckFloat64()
	}
	return r, nil
}

// put adds the expansion's sections to a model file.
func (e *expansion) put(f *modelfile.File) {
	f.PutText("kernel", e.kernel.String())
	f.PutPoints("points", e.x)
	f.PutDense("coefficients", e.coef)
	f.PutFloats("offsets", e.offset)
	f.PutText("precision", e.options.Precision.String())
}

// expansion returns what put stored. After an error it is empty, but not nil.
func (d *decoder) expansion() *expansion {
	k := d.kernel("kernel")
	x := d.points("points", k)
	coef, offset := d.Dense("coefficients"), d.Floats("offsets")
	o := Options{Precision: d.precision("precision")}
	d.Require(coef.Rows > 0 && coef.Cols == points.Len(x) && coef.Rows == len(offset), "its points, coefficients and offsets differ in number")
	if !d.Require(points.FirstNonFinite(coef.Data) < 0 && points.FirstNonFinite(offset) < 0, "a coefficient is not finite") {
		return newExpansion(nil, &points.Dense{}, &points.Dense{}, nil, o)
	}
	return newExpansion(k, x, coef, offset, o)
}
