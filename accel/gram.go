package accel

import (
	"context"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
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
	gram, err := o.finish(func(r job.Request) (*points.Dense, error) { return kernelMatrix(ctx, r, k, nil, set) })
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
	cross, err := o.finish(func(r job.Request) (*points.Dense, error) { return kernelMatrix(ctx, r, k, queries, set) })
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
func kernelMatrix(ctx context.Context, r job.Request, k kernels.Kernel, z, x points.Set) (*points.Dense, error) {
	in, err := r.Bind(ctx, k, x)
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
	j, result, err := start(in, m, n, job.Method{Cost: job.Cost{Flops: flops}})
	if err != nil {
		return nil, err
	}
	loaded, err := j.Load(ctx)
	if err != nil {
		return nil, err
	}
	defer loaded.Points.Free()
	var op compute.Operator = loaded.Points
	if z != nil {
		if op, err = loaded.Query(ctx, z); err != nil {
			return nil, err
		}
		defer op.Free()
	}
	if err := compute.Overwrite(j.Backend, j.Precision(), result, func(dst compute.Matrix) error { return op.Fill(ctx, dst, nil) }); err != nil {
		return nil, err
	}
	if i := points.FirstNonFinite(result.Data); i >= 0 {
		return nil, fmt.Errorf("kernel value (%d,%d) is %v in %v: scale the features, or change the kernel", i/n, i%n, result.Data[i], Precision(r.Precision))
	}
	return result, nil
}

// start returns the job whose method fills a matrix, and zeros on Go's heap to hold that result.
func start(in job.Input, rows, cols int, m job.Method) (*job.Job, *points.Dense, error) {
	const remedy = "use fewer points"
	m.Name, m.Precision = "the result", in.Request.Precision
	m.CopyBytes = float64(rows) * float64(cols) * float64(m.Precision.Size())
	entryBytes := 8
	if m.Precision == compute.Float32 { // a CPU backend shares the result's memory only in float64
		entryBytes += 4
	}
	if err := job.RequireResult(rows, cols, entryBytes, remedy); err != nil {
		return nil, nil, err
	}
	j, err := in.Start(job.Task{Methods: []job.Method{m}, What: m.Name, Remedy: remedy})
	if err != nil {
		return nil, nil, err
	}
	return j, points.NewDense(rows, cols), nil
}

// ErrMemory is wrapped by the error of a job that does not fit in memory.
var ErrMemory = compute.ErrMemory
