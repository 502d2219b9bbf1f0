package workload

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/memory"
	"github.com/mercer-go/mercer/internal/points"
)

// resident is a job's points and their n×n matrix, in the backend's memory.
type resident struct {
	*Job
	binding *lower.Binding
	loaded  compute.Points
	matrix  compute.Matrix // nil until allocated
}

func (j *Job) reside(ctx context.Context, binding *lower.Binding) (*resident, error) {
	r := &resident{Job: j, binding: binding}
	free, err := j.freeMemory()
	if err = cmp.Or(err, requireMemory(r.bytes(), free, "the Gram matrix")); err != nil {
		return nil, err
	}
	return r, r.load(ctx)
}

// load prepares the points anew.
func (r *resident) load(ctx context.Context) error {
	loaded, err := r.backend.Load(ctx, r.binding.Source(), r.precision())
	if err != nil {
		return err
	}
	if r.loaded != nil {
		r.loaded.Free()
	}
	r.loaded = loaded
	return nil
}

func (j *Job) freeMemory() (int64, error) {
	if traits := j.backend.Traits(); traits.Device {
		return traits.Free, traits.Failure
	}
	return memory.Available(), nil
}

func (r *resident) bytes() float64 {
	return float64(r.N) * float64(r.N) * float64(r.precision().Size())
}

func (r *resident) allocate() (err error) {
	if r.matrix == nil {
		r.matrix, err = r.backend.NewMatrix(r.N, r.N, r.precision())
	}
	return err
}

func (r *resident) release() {
	if r.matrix != nil {
		r.matrix.Free()
		r.matrix = nil
	}
}

func (r *resident) free() {
	r.release()
	r.loaded.Free()
}

// await reads one entry, so that a time cannot end before a device's work does.
func (r *resident) await(err error) error {
	if err != nil {
		return err
	}
	return r.matrix.Slice(0, 1, 0, 1).Read(points.NewDense(1, 1))
}

func (r *resident) row(i int) ([]float64, error) {
	row := make([]float64, r.N)
	return row, r.matrix.Slice(i, i+1, 0, r.N).Read(points.RowVector(row))
}

// entryFlops returns the arithmetic of one inner product, which is the least that
// a kernel value takes, or 0 where points are not dense.
func (j *Job) entryFlops() float64 {
	if x, ok := j.binding.Source().Vectors.(*points.Dense); ok {
		return 2 * float64(x.Cols)
	}
	return 0
}

func startGram(ctx context.Context, j *Job) (*trial, error) { return startMatrix(ctx, j, true) }
func startFill(ctx context.Context, j *Job) (*trial, error) { return startMatrix(ctx, j, false) }

// startMatrix times the whole Gram matrix, in fresh memory or in memory already written.
func startMatrix(ctx context.Context, j *Job, fresh bool) (*trial, error) {
	r, err := j.reside(ctx, j.binding)
	if err != nil {
		return nil, err
	}
	n := float64(j.N)
	t := &trial{flops: n * (n + 1) / 2 * j.entryFlops(), bytes: r.bytes(), check: r.checkGram, free: r.free}
	onDevice := j.backend.Traits().Device
	t.run = func() error {
		if fresh && !onDevice { // other libraries pay for their norms and packing too
			if err := r.load(ctx); err != nil {
				return err
			}
		}
		if err := r.allocate(); err != nil {
			return err
		}
		return r.await(r.loaded.Fill(ctx, r.matrix, nil))
	}
	t.reset = func() error {
		if fresh {
			r.release()
		} else if r.matrix == nil {
			return t.run()
		}
		return nil
	}
	return t, nil
}

func (r *resident) checkGram(map[string]float64) (float64, error) {
	var d deviation
	k := gramOracle(r.binding)
	for _, i := range r.someRows(r.N, checkedRows/4) {
		got, err := r.row(i)
		if err != nil {
			return 0, err
		}
		for c, want := range k.row(i) {
			d.add(got[c], want, math.Abs(want))
		}
	}
	return d.relative(), nil
}

func startApply(ctx context.Context, j *Job) (*trial, error) {
	source, err := j.binding.Query(ctx, j.Z)
	if err != nil {
		return nil, err
	}
	loaded, err := j.backend.Load(ctx, j.binding.Source(), j.precision())
	if err != nil {
		return nil, err
	}
	queries, err := loaded.Query(ctx, source)
	if err != nil {
		loaded.Free()
		return nil, err
	}
	m := points.Len(j.Z)
	w, product := points.FromMatrix(dataset.Normal(1, j.N, j.Seed+1)), points.NewDense(1, m)
	return &trial{
		flops: float64(m) * float64(j.N) * j.entryFlops(),
		run:   func() error { return queries.Apply(ctx, product, w) },
		free:  func() { queries.Free(); loaded.Free() },
		check: func(map[string]float64) (float64, error) {
			var d deviation
			k := newOracle(source, j.binding.Source())
			for _, i := range j.someRows(m, checkedRows) {
				want, size := dot(k.row(i), w.Data)
				d.add(product.Data[i], want, size)
			}
			return d.relative(), nil
		},
	}, nil
}

func startCholesky(ctx context.Context, j *Job) (*trial, error) {
	r, err := j.reside(ctx, j.binding)
	if err != nil {
		return nil, err
	}
	return &trial{
		flops: math.Pow(float64(j.N), 3) / 3,
		reset: func() error { return r.shiftedGram(ctx, j.Lambda) },
		run:   func() error { return r.await(r.matrix.Cholesky(ctx)) },
		check: func(map[string]float64) (float64, error) {
			return r.checkFactor(ctx, j.Lambda, func(int, []float64) {})
		},
		free: r.free,
	}, nil
}

// shiftedGram sets the matrix to K + shift·I.
func (r *resident) shiftedGram(ctx context.Context, shift float64) error {
	if err := r.allocate(); err != nil {
		return err
	}
	if err := r.loaded.Gram(ctx, r.matrix); err != nil {
		return err
	}
	diagonal := make([]float64, r.N)
	floats.AddConst(shift, diagonal)
	return r.await(r.matrix.AddDiagonal(diagonal))
}

// checkFactor compares some rows of L·Lᵀ with those of K + shift·I. The last of
// them depends on every entry of L. visit is shown L's rows in order.
func (r *resident) checkFactor(ctx context.Context, shift float64, visit func(i int, row []float64)) (float64, error) {
	chosen, k := r.someRows(r.N, checkedRows/4), gramOracle(r.binding)
	factor, want := make([][]float64, len(chosen)), make([][]float64, len(chosen))
	for c, i := range chosen {
		row, err := r.row(i)
		if err != nil {
			return 0, err
		}
		factor[c], want[c] = row[:i+1], k.row(i)
		want[c][i] += shift
	}
	var d deviation
	for i := range r.N {
		row, err := r.row(i)
		if err != nil {
			return 0, err
		}
		visit(i, row[:i+1])
		for c, other := range factor {
			shared := min(i+1, len(other))
			d.add(floats.Dot(row[:shared], other[:shared]), want[c][i], math.Abs(want[c][i]))
		}
		if err := ctx.Err(); err != nil {
			return 0, err
		}
	}
	return d.relative(), nil
}
