package logistic

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/nystrom"
)

// Setting is the points of a fit and where it runs. Everything is in float64.
type Setting struct {
	Job       *job.Job
	X         points.Set
	Functions int
	Random    *rand.Rand
}

// fusedSeconds is the time for a product that evaluates this many kernel values.
func (s Setting) fusedSeconds(entries float64) float64 {
	return s.Job.Seconds(compute.Float64, job.Cost{Entries: entries, Flops: 2 * entries * float64(s.Functions)})
}

// storedSeconds is the time for a product with a stored symmetric or triangular matrix of order n.
func (s Setting) storedSeconds(n int) float64 {
	entries := float64(n) * float64(n)
	return s.Job.Seconds(compute.Float64, job.Cost{Flops: 2 * entries * float64(s.Functions), Traffic: 8 * entries / 2})
}

// TypicalProducts is the number of products with K in a fit, for pricing it beforehand.
const TypicalProducts = 100

// ExactTask states the needs of a fit in an [Exact] space: with the Gram matrix stored, and without.
func ExactTask(d job.Data, functions int) job.Task {
	entries := float64(d.N) * float64(d.N)
	product := job.Cost{Flops: 2 * entries * float64(functions), RoundTrips: 1}
	fused := job.Method{
		Name: "a matrix-free fit", Work: compute.MatrixWork, Cost: product.Times(TypicalProducts),
		Bytes: d.Bytes(), HostBytes: Bytes(d.N, d.N, functions), ExtraBytes: math.Inf(1),
	}
	stored := fused
	stored.Name, stored.Bytes = "storing K", fused.Bytes+8*entries
	stored.Cost.Entries, stored.Cost.Traffic = entries/2, TypicalProducts*8*entries/2
	fused.Cost.Entries = TypicalProducts * entries / 2
	return job.Task{Methods: []job.Method{stored, fused}, What: fmt.Sprintf("a logistic regression on %d points", d.N), Remedy: "use fewer points or classes"}
}

const (
	// sketchProducts is the products that making an exact fit's preconditioner may cost.
	sketchProducts = 30
	// sketchShare is the part of the room that it may take. The rest is for the
	// garbage that Go's heap carries between collections.
	sketchShare = 0.75
)

// Exact is the span of k(xᵢ,·) over all the points, where the minimum lies.
type Exact struct {
	Setting
	k       compute.Points
	gram    compute.Matrix // nil if it does not fit
	largest float64        // k(x,x)

	// The preconditioner's centres, their rows of the Gram matrix, and their
	// basis. The last two are made when first needed.
	centers []int
	cross   compute.Matrix
	sketch  sketch
}

var _ Space = (*Exact)(nil)

// NewExact loads the job's points, which are s.X. The job must have started on [ExactTask].
func NewExact(ctx context.Context, s Setting) (_ *Exact, err error) {
	e := &Exact{Setting: s}
	if e.k, err = s.Job.Backend.Load(ctx, s.Job.Binding.Source(), compute.Float64); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			e.Free()
		}
	}()
	if e.largest, err = largestDiagonal(ctx, e.k); err != nil {
		return nil, err
	}
	n := e.size()
	room := s.Job.Budget() - s.Job.Data.Bytes()
	if s.Job.Chosen == 0 {
		room -= 8 * float64(n) * float64(n)
		if e.gram, err = s.Job.Backend.NewMatrix(n, n, compute.Float64); err != nil {
			return nil, err
		}
		if err = e.k.Gram(ctx, e.gram); err != nil {
			return nil, err
		}
	}
	m := min(n, int(math.Cbrt(sketchProducts*e.productSeconds()/s.Job.Seconds(compute.Float64, job.Cost{Flops: sketchFlops(1, s.Functions)}))))
	for m > 0 && nystrom.Bytes(s.Job.Data, m, 1+s.Functions)+8*float64(m)*float64(n) > sketchShare*room {
		m = m * 7 / 8
	}
	e.centers = nystrom.Draw(n, m, nil, s.Random)
	return e, nil
}

// Stored reports whether the Gram matrix is kept in memory.
func (e *Exact) Stored() bool { return e.gram != nil }

// Free releases the space.
func (e *Exact) Free() {
	e.k.Free()
	for _, m := range []compute.Matrix{e.gram, e.cross} {
		if m != nil {
			m.Free()
		}
	}
	if e.sketch.free(); e.sketch.basis != nil {
		e.sketch.basis.Free()
	}
}

func (e *Exact) size() int      { return points.Len(e.X) }
func (e *Exact) scale() float64 { return e.largest }

func (e *Exact) productSeconds() float64 {
	if e.Stored() {
		return e.storedSeconds(e.size())
	}
	return e.fusedSeconds(float64(e.size()) * float64(e.size()) / 2)
}

func (e *Exact) values(ctx context.Context, dst, coef *points.Dense) error {
	if !e.Stored() {
		return e.k.Apply(ctx, dst, coef)
	}
	return compute.Transform(e.Job.Backend, compute.Float64, dst, coef, func(out, in compute.Matrix) error { return out.MulSymmetric(ctx, in, e.gram) })
}

func (e *Exact) renewalCost() float64 {
	if len(e.centers) == 0 {
		return math.Inf(1)
	}
	return e.sketchSeconds(len(e.centers), e.Functions) / e.productSeconds()
}

func (e *Exact) renew(ctx context.Context, h *points.Dense, lambda float64) error {
	if e.sketch.basis == nil {
		centers, err := e.Job.Rebind(ctx, e.Job.Binding.Kernel(), points.Subset(e.X, e.centers))
		if err != nil {
			return err
		}
		if e.sketch.basis, err = nystrom.NewBasis(ctx, nil, centers, nystrom.SlightJitter); err != nil {
			return err
		}
		if e.cross, err = e.Job.Backend.NewMatrix(len(e.centers), e.size(), compute.Float64); err != nil {
			return err
		}
		if err := e.k.Fill(ctx, e.cross, e.centers); err != nil {
			return err
		}
	}
	return e.sketch.renew(ctx, e.Setting, h, lambda)
}

// precondition inverts the sketch on the part of each function that lies in the
// span of the centres, and λ on the rest.
func (e *Exact) precondition(ctx context.Context, dst, src *points.Dense) error {
	s := &e.sketch
	part, solved := points.NewDense(src.Rows, len(e.centers)), points.NewDense(src.Rows, len(e.centers))
	err := compute.Transform(e.Job.Backend, compute.Float64, part, src, func(out, in compute.Matrix) error {
		if err := out.Mul(ctx, 1, in, compute.NoTrans, e.cross, compute.Trans, 0); err != nil {
			return err
		}
		return out.Solve(ctx, s.basis.Factor.L, compute.NoTrans)
	})
	if err != nil {
		return err
	}
	if err := s.precondition(ctx, solved, part); err != nil {
		return err
	}
	floats.AddScaled(solved.Data, -1/s.lambda, part.Data)
	if err := s.basis.Factor.Substitute(ctx, solved, compute.Trans); err != nil {
		return err
	}
	floats.ScaleTo(dst.Data, 1/s.lambda, src.Data)
	for t := range dst.Rows {
		for j, i := range e.centers {
			dst.Row(t)[i] += solved.Row(t)[j]
		}
	}
	return nil
}

func (e *Exact) expand(_ context.Context, coef *points.Dense) (*points.Dense, error) {
	return points.Clone(coef).(*points.Dense), nil
}

func largestDiagonal(ctx context.Context, k compute.Operator) (float64, error) {
	n, _ := k.Dims()
	diagonal := make([]float64, n)
	if err := k.Diagonal(ctx, diagonal); err != nil {
		return 0, err
	}
	return floats.Norm(diagonal, math.Inf(1)), nil
}
