package cuda

import (
	"context"
	"fmt"
	"math"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/compute/reference"
	"github.com/mercer-go/mercer/internal/points"
)

// result is a kind of result. Where a job asks for it, a few entries of its first one
// of each kind are computed again on the host, in time linear in the number of points.
type result int

const (
	diagonalResult result = iota
	valuesResult
	productResult
	factorResult
	dualResult
	results
)

// verified says which kinds have passed, by precision.
type verified [2][results]atomic.Bool

// estimate is the host's value for an entry, with the size of the numbers whose rounding reaches it.
type estimate struct{ value, size float64 }

// tolerances are shares of that size, by precision. They are thousands of roundoffs or
// more, since the aim is to catch a device that is broken.
var tolerances = [2]float64{1e-6, 1e-3}

// largest is the size, by precision, from which a value or a step on the way to it may overflow.
var largest = [2]float64{1e300, 1e35}

// doubts reports whether the call is to verify a result.
func (c *call) doubts(kind result, p compute.Precision) bool {
	return c.err == nil && c.verified != nil && !c.verified[p][kind].Load()
}

// compare fails the call unless got is near want. It passes over what would overflow. A difference
// in float32 may come of extreme data, so only one in float64 counts against the device for good.
func (c *call) compare(kind result, p compute.Precision, got []float64, want ...estimate) {
	for i, w := range want {
		if c.err != nil || !(w.size < largest[p]) {
			continue
		}
		if !(math.Abs(got[i]-w.value) <= tolerances[p]*w.size+compute.FlushBelow(p)) {
			name := [results]string{"k(x,x)", "a kernel value", "a product", "an entry of L·Lᵀ", "an SVM's gradient"}[kind]
			err := fmt.Errorf("the GPU gave %.6g for %s, and the CPU %.6g", got[i], name, w.value)
			if c.fail(err); p == compute.Float64 {
				c.wrongAnswer.Store(&err)
			}
		}
		c.verified[p][kind].Store(c.err == nil)
	}
}

// trusted returns an error once the device has given a wrong answer in float64.
func (d *device) trusted() error {
	if wrong := d.wrongAnswer.Load(); wrong != nil {
		return fmt.Errorf("earlier, %w", *wrong)
	}
	return nil
}

// onHost returns row i of the matrix as the host evaluates it.
func (o *operator) onHost(c *call, i int, cols []int) []estimate {
	cross, own := o.z.Host, o.x.Host
	if cross == nil {
		cross = reference.NewKernel(o.x.Program, points.Slice(o.z.Vectors, i, i+1).(points.Vectors), o.x.Vectors)
		own, i = reference.NewKernel(o.x.Program, o.x.Vectors, o.x.Vectors), 0
	}
	values, row, self := points.NewDense(1, len(cols)), make([]estimate, len(cols)), cross.Self(c.ctx, i)
	cross.Block(c.ctx, values, []int{i}, cols)
	for k, value := range values.Data {
		if c.ctx.Err() != nil {
			break
		}
		row[k] = estimate{value, math.Abs(value)}
		if bound := math.Sqrt(math.Abs(self * own.Self(c.ctx, cols[k]))); bound > row[k].size { // and is known
			row[k].size = bound
		}
		if row[k].size >= largest[o.p] { // whatever weight it is given
			row[k].size = math.Inf(1)
		}
	}
	c.stop(c.ctx.Err()) // the values may then be anything, which must not count against the device
	return row
}

// dot returns Σₖ w[k]·row[k], whose terms' errors add in quadrature.
func dot(w []float64, row []estimate) (sum estimate) {
	for k, e := range row {
		sum = estimate{sum.value + w[k]*e.value, math.Hypot(sum.size, w[k]*e.size)}
	}
	return sum
}

func (o *operator) verifyDiagonal(c *call, got []float64) {
	if last := len(got) - 1; last >= 0 && o.z.Host == nil && c.doubts(diagonalResult, o.p) {
		z := points.Slice(o.z.Vectors, last, last+1).(points.Vectors)
		want := reference.NewKernel(o.x.Program, z, z).Self(c.ctx, 0)
		c.compare(diagonalResult, o.p, got[last:], estimate{want, math.Abs(want)})
	}
}

// verifyValues takes the given rows of the matrix, or its first ones. It reads nothing above the diagonal of a square k.
func (o *operator) verifyValues(c *call, k view, rows []int) {
	if k.empty() || !c.doubts(valuesResult, o.p) {
		return
	}
	var entries []view
	var want []estimate
	for _, r := range []int{k.rows / 2, k.rows - 1} {
		last, point := (r+1)*k.cols/k.rows-1, r
		if rows != nil {
			point = rows[r]
		}
		cols := []int{0, max(last, 0) / 2, max(last, 0)}
		if point < k.cols && rows != nil { // where the value is seldom near 0
			cols[1] = point
		}
		for _, j := range cols {
			entries = append(entries, k.entry(r, j))
		}
		want = append(want, o.onHost(c, point, cols)...)
	}
	c.compare(valuesResult, o.p, c.values(entries...), want...)
}

// verifyRow stands for the rows of a batch, which could run for hours on wrong ones.
func (x *pointSet) verifyRow(ctx context.Context) error {
	return x.run(ctx, func(c *call) {
		if n, _ := x.Dims(); n > 0 && c.doubts(valuesResult, x.p) {
			row := view{c.scratch(n * x.p.Size()), n, 1, n, x.p}
			x.cacheRows(c, row, []int{n - 1}, nil, []int{0})
			x.verifyValues(c, view{row.at, 1, n, 1, x.p}, []int{n - 1})
		}
	})
}

// verifyProduct takes the first entry, which a symmetric product sums from mirror images, and the last.
func (o *operator) verifyProduct(c *call, got, w *points.Dense) {
	if got.Rows == 0 || got.Cols == 0 || !c.doubts(productResult, o.p) {
		return
	}
	t, i, all := got.Rows-1, got.Cols-1, points.Range(0, w.Cols)
	c.compare(productResult, o.p, []float64{got.Row(0)[0], got.Row(t)[i]}, dot(w.Row(0), o.onHost(c, 0, all)), dot(w.Row(t), o.onHost(c, i, all)))
}

// verifySolution takes the gradient of the last variable.
func (x *pointSet) verifySolution(c *call, p compute.Problem, s compute.Solution) {
	last := len(p.Rows) - 1
	if last < 0 || p.Partial || p.Gradient != nil || !c.doubts(dualResult, x.p) { // a given gradient may be from rougher rows
		return
	}
	var rows []int
	var beta []float64
	for v, alpha := range s.Alpha {
		if alpha != 0 {
			rows, beta = append(rows, p.Rows[v]), append(beta, float64(p.Sign[v])*alpha)
		}
	}
	sum := dot(beta, x.onHost(c, p.Rows[last], rows))
	c.compare(dualResult, x.p, s.Gradient[last:], estimate{float64(p.Sign[last])*sum.value + p.Linear[last], sum.size + math.Abs(p.Linear[last])})
}

// verifiedCholesky takes two entries in the last row of L·Lᵀ, which is the last to be computed.
func (c *call) verifiedCholesky(a view) {
	if a.empty() || !c.doubts(factorResult, a.p) {
		c.cholesky(a)
		return
	}
	n, h := a.rows, a.rows/2
	want := c.values(a.entry(n-1, h), a.entry(h, h), a.entry(n-1, n-1))
	c.cholesky(a)
	l := c.values(a.slice(h, h+1, 0, h+1), a.slice(n-1, n, 0, n))
	middle, last := l[:h+1], l[h+1:]
	c.compare(factorResult, a.p, []float64{floats.Dot(middle, last[:h+1]), floats.Dot(last, last)},
		estimate{want[0], math.Sqrt(want[1] * want[2])}, estimate{want[2], want[2]})
}
