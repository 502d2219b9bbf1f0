package solvers

import (
	"context"
	"sync"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/modelfile"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

const (
	// smallFlops is the size below which every job gets the same backend, so
	// that a prediction need not ask which.
	smallFlops = 1e7
	// queryBytes bounds the working memory for one block of queries.
	queryBytes = 64 << 20
	// queryCopies allows for the scaled and packed copies that a backend makes of a query.
	queryCopies = 4
)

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

	small  atomic.Pointer[resident] // where small jobs run
	mu     sync.Mutex
	space  *lower.Space
	loaded map[string]*resident // by backend name
}

// newExpansion keeps its arguments, so they must not share the caller's memory:
// k is a Space's Kernel, and x a copy. offset may be nil for zeros.
func newExpansion(k kernels.Kernel, x points.Set, coef *points.Dense, offset []float64, o Options) *expansion {
	if offset == nil {
		offset = make([]float64, coef.Rows)
	}
	o.Progress = nil // the fit's callback must not live as long as the model
	return &expansion{kernel: k, x: x, coef: coef, offset: offset, options: o}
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
	t, n, m := e.coef.Rows, e.coef.Cols, points.Len(queries.Set)
	r, err := e.resident(ctx, float64(m)*float64(n)*(entryFlops(e.x)+2*float64(t)), 0)
	if err != nil {
		return nil, err
	}
	f := points.NewDense(t, m)
	err = e.blocks(ctx, r, queries.Set, 8*float64(t), func(k compute.Operator, j0, j1 int) error {
		return k.Apply(ctx, f.Slice(0, t, j0, j1), e.coef)
	})
	if err != nil {
		return nil, err
	}
	for i, b := range e.offset {
		floats.AddConst(b, f.Row(i))
	}
	if points.FirstNonFinite(f.Data) >= 0 {
		return nil, errOverflow
	}
	return f, nil
}

// resident returns the points on the backend that suits a job of this many
// operations and further bytes. They stay there until the model is collected.
func (e *expansion) resident(ctx context.Context, flops, bytes float64) (*resident, error) {
	if r := e.small.Load(); r != nil && flops < smallFlops {
		return r, nil
	}
	j, err := e.options.open(flops, bytes+8*float64(points.Len(e.x))*rowValues(e.x))
	if err != nil {
		return nil, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.space == nil {
		if e.space, err = lower.New(e.kernel, e.x); err != nil {
			return nil, err
		}
		e.loaded = map[string]*resident{}
	}
	r := e.loaded[j.backend.Name()]
	if r == nil {
		if r, err = e.load(ctx, j); err != nil {
			return nil, err
		}
		e.loaded[j.backend.Name()] = r
	}
	if flops < smallFlops {
		e.small.Store(r)
	}
	return r, nil
}

// blocks calls visit with k(Z,X) for rows j0 to j1 of the validated set z, in
// blocks small enough for visit to use rowBytes for each row.
func (e *expansion) blocks(ctx context.Context, r *resident, z points.Set, rowBytes float64, visit func(k compute.Operator, j0, j1 int) error) error {
	limit := int64(queryBytes)
	if e.options.Memory > 0 {
		limit = min(limit, e.options.Memory/4)
	}
	step := max(int(float64(limit)/(rowBytes+8*queryCopies*(rowValues(z)+r.space.Features()+1))), 1)
	for j0, m := 0, points.Len(z); j0 < m; j0 += step {
		if err := ctx.Err(); err != nil {
			return err
		}
		j1, block := min(j0+step, m), z
		if m > step {
			block = points.Slice(z, j0, j1)
		}
		k, err := r.query(ctx, block)
		if err != nil {
			return err
		}
		err = visit(k, j0, j1)
		k.Free()
		if err != nil {
			return err
		}
	}
	return nil
}

// put adds the expansion's sections to a model file.
func (e *expansion) put(f *modelfile.File) {
	f.PutText("kernel", e.kernel.String())
	f.PutPoints("points", e.x)
	f.PutDense("coefficients", e.coef)
	f.PutFloats("offsets", e.offset)
	f.PutText("precision", e.options.precision().String())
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
