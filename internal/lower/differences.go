package lower

import (
	"context"
	"math"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/param"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// relativeStep is near the cube root of float64's precision, where a central
// difference's truncation and rounding errors balance at about 10⁻¹⁰.
const relativeStep = 0x1p-17

// differences is Gradient for kernels that backends cannot differentiate. It
// differences each kernel value before weighing it, so w's size adds no error.
func (bound *Binding) differences(ctx context.Context, w compute.Matrix) ([]float64, error) {
	params := kernels.Describe(bound.kernel)
	grad := make([]float64, len(params))
	for i, p := range params {
		step := relativeStep * math.Abs(p.Value)
		if p.Kind == param.Offset {
			step = max(step, relativeStep)
		}
		low, high := p.Value-step, p.Value+step
		if p.Kind == param.Decay {
			high = min(high, 1)
		}
		below, err := bound.gramAt(ctx, p.Name, low)
		if err != nil {
			return nil, err
		}
		above, err := bound.gramAt(ctx, p.Name, high)
		if err != nil {
			return nil, err
		}
		if grad[i], err = weighDifference(ctx, w, above, below); err != nil {
			return nil, err
		}
		grad[i] /= high - low
	}
	return grad, nil
}

// gramAt returns k(X,X) with one hyperparameter changed.
func (bound *Binding) gramAt(ctx context.Context, name string, value float64) (entries, error) {
	k, err := kernels.WithParams(bound.kernel, kernels.Param{Name: name, Value: value})
	if err != nil {
		return entries{}, err
	}
	b, err := bind(ctx, k, bound.x)
	return b.gram, err
}

// weighDifference returns Σᵢⱼ wᵢⱼ(aᵢⱼ − bᵢⱼ) from the lower triangles.
func weighDifference(ctx context.Context, w compute.Matrix, a, b entries) (float64, error) {
	n, _ := w.Dims()
	all, work := points.Range(0, n), points.NewDense(3, n)
	sum := 0.0
	for i := range n {
		weights, rowA, rowB := work.Slice(0, 1, 0, i+1), work.Slice(1, 2, 0, i+1), work.Slice(2, 3, 0, i+1)
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		if err := w.Slice(i, i+1, 0, i+1).Read(weights); err != nil {
			return 0, err
		}
		a.block(ctx, rowA, all[i:i+1], all[:i+1], compute.GapRow{})
		b.block(ctx, rowB, all[i:i+1], all[:i+1], compute.GapRow{})
		weights.Data[i] /= 2
		for j, weight := range weights.Data {
			sum += 2 * weight * (rowA.Data[j] - rowB.Data[j])
		}
	}
	return sum, ctx.Err()
}
