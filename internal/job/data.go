package job

import (
	"context"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// Data is the size of a point set with its kernel, as far as time and memory go.
type Data struct {
	N int // the number of points
	// Values is the numbers that a backend holds for each, in one precision and layout.
	Values float64

	stored   float64 // the numbers that a reduction reads for a point
	factors  float64
	unseen   float64           // the sum over the factors of the share of the features that each leaves out
	places   float64           // that it gives every loaded point, for features that many have
	sparsity *compute.Sparsity // nil unless the points are sparse
	onHost   bool
}

// Bytes returns the memory that a backend takes to load the points, in both precisions.
func (d Data) Bytes() float64 { return d.QueryBytes(d.N) + (8+4)*d.places*float64(d.N) }

// QueryBytes returns the memory for n such points as queries, with their scaled and packed copies.
func (d Data) QueryBytes(n int) float64 {
	const copies = 4
	return 8 * copies * d.Values * float64(n)
}

// Input is a request, with the kernel and the points that it concerns if there are any.
type Input struct {
	Request Request
	Binding *lower.Binding
	Data    Data
}

// Bind is [lower.New] within the budget.
func (r Request) Bind(ctx context.Context, k kernels.Kernel, x points.Set) (Input, error) {
	k, err := lower.Resolve(ctx, k, x, nil)
	if err == nil {
		err = r.Require("making the images' histograms", lower.Bytes(k, points.Len(x)), "use fewer levels or bins")
	}
	if err != nil {
		return Input{}, err
	}
	binding, err := lower.New(ctx, k, x)
	if err != nil {
		return Input{}, err
	}
	return Input{r, binding, describe(binding)}, nil
}

func describe(binding *lower.Binding) Data {
	source := binding.Source()
	if source.Host != nil {
		n, _ := source.Host.Dims()
		return Data{N: n, Values: binding.Features(), onHost: true}
	}
	x, factors := source.Vectors, float64(max(len(source.Program.Factors), 1))
	d := Data{N: points.Len(x), stored: storedValues(x), factors: factors}
	d.Values = factors * d.stored // each factor may need its own view of a point
	for _, f := range source.Program.Factors {
		if _, width := x.Dims(); f.Columns != nil && len(f.Columns) < width {
			d.unseen += 1 - float64(len(f.Columns))/float64(width)
		}
	}
	if sparse, ok := x.(*points.Sparse); ok {
		d.sparsity = sparsityOf(sparse)
		d.places = factors * d.sparsity.Common
	}
	return d
}

// storedValues returns the mean count of the numbers that a point of x is made of.
func storedValues(x points.Set) float64 {
	const structured = 100 // a guess for strings and graphs
	switch x := x.(type) {
	case points.Vectors:
		return float64(points.Stored(x)) / float64(max(points.Len(x), 1))
	case *points.Precomputed:
		return 1
	}
	return structured
}

// sparsityOf describes x from a sample of its points.
func sparsityOf(x *points.Sparse) *compute.Sparsity {
	const sample = 1024
	n := points.Len(x)
	// Features share counts by their low bits, which is near enough.
	step, counts := n/sample+1, make([]int32, min(x.Cols, 1<<16))
	for i := 0; i < n; i += step {
		index, _ := x.Row(i)
		for _, j := range index {
			counts[uint16(j)]++
		}
	}
	s, sampled := &compute.Sparsity{N: n, Width: x.Cols, Stored: storedValues(x)}, float64((n+step-1)/step)
	for _, count := range counts {
		if count > 0 && float64(count)*float64(step) >= compute.CommonShare*float64(n) {
			s.Common++
		} else if count > 1 {
			s.Shared += float64(count) * float64(count-1) / (sampled * (sampled - 1))
		}
	}
	return s
}
