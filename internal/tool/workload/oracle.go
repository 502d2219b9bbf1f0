package workload

import (
	"context"
	"math"
	"slices"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/compute/reference"
	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/points"
)

// checkedRows is how many rows of a result one sample checks.
const checkedRows = 32

// someRows returns the first and last of n rows, where blocks are ragged, and others at random.
func (j *Job) someRows(n, count int) []int {
	rows := []int{0, n - 1}
	for len(rows) < count {
		rows = append(rows, j.rng.IntN(n))
	}
	slices.Sort(rows)
	return slices.Compact(rows)
}

// oracle is a kernel matrix evaluated one entry at a time, without a backend.
type oracle struct{ compute.Host }

// gramOracle returns k(X,X).
func gramOracle(binding *lower.Binding) oracle { return newOracle(binding.Source(), binding.Source()) }

// queryOracle returns k(Z,X).
func queryOracle(ctx context.Context, binding *lower.Binding, z points.Set) (oracle, error) {
	queries, err := binding.Query(ctx, z)
	if err != nil {
		return oracle{}, err
	}
	return newOracle(queries, binding.Source()), nil
}

func newOracle(z, x compute.Source) oracle {
	if z.Host != nil {
		return oracle{z.Host}
	}
	return oracle{reference.NewKernel(x.Program, z.Vectors, x.Vectors)}
}

// entries returns the given columns of row i.
func (o oracle) entries(i int, cols []int) []float64 {
	row := make([]float64, len(cols))
	o.Block(context.Background(), points.RowVector(row), []int{i}, cols)
	return row
}

func (o oracle) row(i int) []float64 {
	_, n := o.Dims()
	return o.entries(i, points.Range(0, n))
}

// dot returns Σ a·b, and the sum of its terms' sizes, which its rounding errors follow.
func dot(a, b []float64) (sum, size float64) {
	for i := range a {
		sum, size = sum+a[i]*b[i], size+math.Abs(a[i]*b[i])
	}
	return sum, size
}

// deviation is the largest difference between results and what they should be,
// as a share of the largest size among them, or of 1 if that is larger.
type deviation struct{ difference, size float64 }

func (d *deviation) add(got, want, size float64) {
	d.difference, d.size = max(d.difference, math.Abs(got-want)), max(d.size, size)
}

func (d *deviation) relative() float64 { return d.difference / max(d.size, 1) }
