package logistic

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/nystrom"
	"github.com/mercer-go/mercer/solvers/internal/ridge"
)

// samplesPerCenter sizes the sample that a sketch sums over.
const samplesPerCenter = 4

// sketch estimates each function's block of the Hessian, λ + Σᵢ hᵢ·φᵢ·φᵢᵀ, on the
// centred features of some centres. It is Falkon's preconditioner on points drawn in
// proportion to their curvature h, which few points have once a fit is good.
type sketch struct {
	basis   *nystrom.Basis
	shared  bool // whether one block stands for all, to save memory
	lambda  float64
	factors []*ridge.Factor
}

// sketchFlops is the matrix products in making this many blocks on m centres.
func sketchFlops(m, blocks int) float64 {
	return float64(blocks) * samplesPerCenter * 2 * math.Pow(float64(m), 3)
}

// sketchSeconds is the time to make them, with the kernel values of their samples.
func (s Setting) sketchSeconds(m, blocks int) float64 {
	entries := float64(blocks) * samplesPerCenter * float64(m) * float64(m)
	return s.Job.Seconds(compute.Float64, job.Cost{Entries: entries, Flops: sketchFlops(m, blocks)})
}

// renew remakes the blocks for the curvatures h, which it overwrites.
func (s *sketch) renew(ctx context.Context, in Setting, h *points.Dense, lambda float64) error {
	s.free()
	s.lambda = lambda
	if s.shared {
		for t := 1; t < h.Rows; t++ {
			floats.Add(h.Row(0), h.Row(t))
		}
		floats.Scale(1/float64(h.Rows), h.Row(0))
		h = h.Slice(0, 1, 0, h.Cols)
	}
	for t := range h.Rows {
		if err := thin(s.basis.Ranks, h.Row(t), samplesPerCenter*s.basis.Factor.Len(), in.Random.Float64()); err != nil {
			return err
		}
		factor, err := s.basis.Preconditioner(ctx, nystrom.Regression{X: in.X, Weights: h.Row(t), Lambda: lambda, Intercept: true, Random: in.Random})
		if err != nil {
			return err
		}
		s.factors = append(s.factors, factor)
	}
	return nil
}

// thin zeroes all but about count of all the ranks' weights, and raises the rest so that each
// keeps its expected value over offsets in [0, 1). At least one is left above zero.
func thin(g *cluster.Group, weights []float64, count int, offset float64) error {
	const least = 0x1p-900
	floats.AddConst(least, weights)
	total, err := g.Total(floats.Sum(weights))
	if err != nil {
		return err
	}
	unit, light := total/float64(count), 0.0
	for _, w := range weights {
		if w < unit {
			light += w
		}
	}
	each, err := cluster.Concat(g, []float64{light})
	if err != nil {
		return err
	}
	pending := math.Mod(offset*unit+floats.Sum(each[:g.Rank()]), unit) // what the earlier ranks leave over
	for i, w := range weights {
		if w >= unit {
			continue
		}
		weights[i] = 0
		if pending += w; pending >= unit {
			weights[i], pending = unit, pending-unit
		}
	}
	return nil
}

func (s *sketch) precondition(ctx context.Context, dst, src *points.Dense) error {
	rows := src.Rows / len(s.factors)
	for b, f := range s.factors {
		if err := f.Solve(ctx, dst.Slice(b*rows, (b+1)*rows, 0, dst.Cols), src.Slice(b*rows, (b+1)*rows, 0, src.Cols)); err != nil {
			return err
		}
	}
	return s.basis.Ranks.Broadcast(dst.Data)
}

// free releases the blocks, but not the basis.
func (s *sketch) free() {
	for _, f := range s.factors {
		f.Free()
	}
	s.factors = nil
}
