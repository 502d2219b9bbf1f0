package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"strings"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/memory"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// Input is a workload's points. Targets and queries are nil unless the operation needs them.
type Input struct {
	X, Z  points.Set // training points and queries
	Y, ZY []float64  // their targets or labels
}

const noise = 0.1 // of synthetic targets

// load sets Input, N and D.
func (w *Workload) load(ctx context.Context) (err error) {
	if w.Data == "" {
		err = w.draw()
	} else {
		err = w.read(ctx)
	}
	if err != nil {
		return err
	}
	w.N, w.D = w.X.Dims()
	if w.op.has(needsRange) {
		if err := w.scale(); err != nil {
			return err
		}
	}
	if !w.op.has(needsQueries) {
		w.Z, w.ZY = nil, nil
	}
	return nil
}

// draw makes standard normal points, and as many queries again if they are needed.
func (w *Workload) draw() error {
	n, d := w.N, w.D
	sets := 1
	if w.op.has(needsQueries) {
		sets = 2
	}
	if err := requireMemory(8*float64(sets)*float64(n)*(float64(d)+1), memory.Available(), "the points"); err != nil {
		return err
	}
	matrix, y := dataset.Regression(sets*n, d, noise, w.Seed)
	if w.op.has(needsLabels) {
		for i := range y {
			y[i] = math.Copysign(1, y[i])
		}
	}
	x := points.FromMatrix(matrix)
	w.Input = Input{X: points.Slice(x, 0, n), Y: y[:n], Z: points.Slice(x, n, sets*n), ZY: y[n:]}
	return nil
}

// read takes the queries from Test, or else from the rows after the first N,
// or else from the training rows.
func (w *Workload) read(ctx context.Context) error {
	x, y, zeroBased, err := w.readFile(ctx, w.Data, dataset.Detect)
	if err != nil {
		return err
	}
	rows := points.Len(x)
	n := cmp.Or(w.N, rows)
	if n > rows {
		return fmt.Errorf("%s has %d rows, and %d were asked for", w.Data, rows, n)
	}
	w.X, w.Z = points.Slice(x, 0, n), points.Slice(x, n%rows, rows)
	if y != nil {
		w.Y, w.ZY = y[:n], y[n%rows:]
	}
	if w.Test != "" && w.op.has(needsQueries) {
		w.Z, w.ZY, _, err = w.readFile(ctx, w.Test, zeroBased)
	}
	return err
}

func (w *Workload) readFile(ctx context.Context, path string, zeroBased dataset.Choice) (points.Set, []float64, dataset.Choice, error) {
	data, err := dataset.ReadOptions{ZeroBased: zeroBased}.Read(ctx, path)
	if err != nil {
		return nil, nil, 0, withoutFlags(err)
	}
	x, y := data.Points, []float64(nil)
	if x == nil || w.op.has(needsTargets|needsLabels) {
		if x, y, err = data.XY(); err != nil {
			return nil, nil, 0, withoutFlags(err)
		}
	}
	for i, label := range y {
		if w.op.has(needsLabels) && label != float64(int32(label)) {
			return nil, nil, 0, fmt.Errorf("%s: %s needs whole numbers as labels, not %v", data.Where(i), w.Op, label)
		}
	}
	valid, err := points.From(x)
	return valid.Set, y, data.ZeroBased, err
}

// withoutFlags qualifies a reader's complaint about a file's content, whose advice is meant for users of mercer.
func withoutFlags(err error) error {
	if _, unopened := errors.AsType[*fs.PathError](err); unopened || errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("%w; a benchmark has none of mercer's flags for reading, and takes only files that need none", err)
}

func (w *Workload) scale() error {
	scaling, err := dataset.RangeScaling(w.X)
	if err != nil {
		return err
	}
	for _, set := range []*points.Set{&w.X, &w.Z} {
		scaled, err := scaling.Apply(*set)
		if err != nil {
			return err
		}
		*set = points.FromMatrix(scaled)
	}
	return nil
}

func (w *Workload) fillDefaults(ctx context.Context) (err error) {
	w.C, w.Lambda = cmp.Or(w.C, DefaultC), cmp.Or(w.Lambda, DefaultLambda)
	w.Epsilon, w.Components = cmp.Or(w.Epsilon, DefaultEpsilon), cmp.Or(w.Components, DefaultComponents)
	w.Centers = min(cmp.Or(w.Centers, DefaultCenters), w.N)
	if w.Kernel == nil {
		w.Kernel = kernels.RBF{Gamma: 1 / float64(max(w.D, 1))}
	}
	w.Kernel, err = lower.Resolve(ctx, w.Kernel, w.X, nil)
	return err
}

func labels(y []float64) []int {
	whole := make([]int, len(y))
	for i, v := range y {
		whole[i] = int(v)
	}
	return whole
}

// stem returns a file's name without its folder and compression.
func stem(path string) string {
	return strings.TrimSuffix(strings.TrimSuffix(filepath.Base(path), ".gz"), ".bz2")
}

func requireMemory(bytes float64, free int64, what string) error {
	if bytes > float64(free) {
		return fmt.Errorf("not enough memory for %s: %s is needed and %s is available", what, memory.Format(bytes), memory.Format(float64(free)))
	}
	return nil
}
