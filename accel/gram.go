package accel

import (
	"context"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/dispatch"
	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/memory"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// Gram returns the n×n matrix Kᵢⱼ = k(xᵢ, xⱼ). x is a gonum matrix with a point
// in each row, or any point set of package dataset that the kernel takes.
func Gram(ctx context.Context, k kernels.Kernel, x dataset.Points, o Options) (*mat.SymDense, error) {
	set, err := nonEmpty(x)
	if err != nil {
		return nil, err
	}
	gram, err := o.kernelMatrix(ctx, k, nil, set)
	if err != nil {
		return nil, err
	}
	return mat.NewSymDense(gram.Rows, gram.Data), nil
}

// Cross returns the matrix Kᵢⱼ = k(zᵢ, xⱼ), with a row for each point of z and a
// column for each point of x.
func Cross(ctx context.Context, k kernels.Kernel, z, x dataset.Points, o Options) (*mat.Dense, error) {
	queries, err := nonEmpty(z)
	if err != nil {
		return nil, fmt.Errorf("z: %w", err)
	}
	set, err := nonEmpty(x)
	if err != nil {
		return nil, fmt.Errorf("x: %w", err)
	}
	cross, err := o.kernelMatrix(ctx, k, queries, set)
	if err != nil {
		return nil, err
	}
	return mat.NewDense(cross.Rows, cross.Cols, cross.Data), nil
}

func nonEmpty(x dataset.Points) (points.Set, error) {
	valid, err := points.From(x)
	if err != nil {
		return nil, err
	}
	if points.Len(valid) == 0 {
		return nil, errors.New("there are no points")
	}
	return valid.Set, nil
}

// kernelMatrix returns k(Z,X), or k(X,X) if z is nil.
func (o Options) kernelMatrix(ctx context.Context, k kernels.Kernel, z, x points.Set) (*points.Dense, error) {
	space, err := lower.New(k, x)
	if err != nil {
		return nil, err
	}
	n, m := points.Len(x), points.Len(x)
	if z != nil {
		m = points.Len(z)
	}
	// The result must reach the host, which takes about as long as this many
	// operations an entry, so a GPU can only gain on the features beyond them.
	const transferFlops = 100
	var flops float64
	if dense, ok := x.(*points.Dense); ok {
		flops = float64(m) * float64(n) * float64(max(2*dense.Cols-transferFlops, 0))
	}
	backend, result, err := o.open(m, n, flops)
	if err != nil {
		return nil, err
	}
	loaded, err := backend.Load(ctx, space.Source(), compute.Precision(o.Precision))
	if err != nil {
		return nil, err
	}
	defer loaded.Free()
	var op compute.Operator = loaded
	if z != nil {
		source, err := space.Query(z)
		if err != nil {
			return nil, err
		}
		if op, err = loaded.Query(ctx, source); err != nil {
			return nil, err
		}
		defer op.Free()
	}
	if err := o.update(backend, result, func(dst compute.Matrix) error { return op.Fill(ctx, dst, nil) }); err != nil {
		return nil, err
	}
	if i := points.FirstNonFinite(result.Data); i >= 0 {
		return nil, fmt.Errorf("kernel value (%d,%d) is %v in %v: scale the features, or change the kernel", i/n, i%n, result.Data[i], o.Precision)
	}
	return result, nil
}

// open returns the backend for a job, and zeros on Go's heap to hold its result.
func (o Options) open(rows, cols int, flops float64) (compute.Backend, *points.Dense, error) {
	entries := float64(rows) * float64(cols)
	need := 8 * entries
	if o.Precision == Float32 { // the backend's copy cannot share the result's memory
		need += 4 * entries
	}
	// Asking the system costs more than a small job does.
	const small = 1 << 20
	if need > small {
		if free := float64(memory.Available()); need > free {
			return nil, nil, fmt.Errorf("%w: a %d×%d matrix needs %s and %s is available", ErrMemory, rows, cols, memory.Format(need), memory.Format(free))
		}
	}
	backend, err := dispatch.Open(string(o.Backend), o.job(flops, entries*float64(compute.Precision(o.Precision).Size())))
	if err != nil {
		return nil, nil, err
	}
	return backend, points.NewDense(rows, cols), nil
}

// update has the backend change a host matrix.
func (o Options) update(backend compute.Backend, host *points.Dense, change func(compute.Matrix) error) error {
	m, err := backend.Upload(host, compute.Precision(o.Precision))
	if err != nil {
		return err
	}
	defer m.Free()
	if err := change(m); err != nil {
		return err
	}
	return m.Read(host)
}

// ErrMemory is wrapped by the error of a job that does not fit in memory.
var ErrMemory = compute.ErrMemory
