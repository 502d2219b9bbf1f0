package logistic

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/nystrom"
)

// Nystrom is the span of the kernel at some centres. Its coefficients are the weights on their
// features. It stores k(X, centres) if the budget allows, and otherwise streams the points for every product.
type Nystrom struct {
	Setting
	sketch
	// One of these two is nil.
	cross  compute.Matrix
	stream *job.Stream
	// allRows counts the points of all the ranks, and streaming those ranks that store no kernel values.
	allRows, streaming float64
}

// NystromTask states the needs of a fit to n points on the centres that d describes. It
// can do with one block of the preconditioner, and could use one for each function and all the kernel values.
func NystromTask(d job.Data, n, functions int) job.Task {
	t := nystrom.Task(d, 2, TypicalProducts*float64(n), 2*float64(functions))
	m := &t.Methods[0]
	m.HostBytes, m.ExtraBytes = Bytes(n, d.N, functions), nystrom.Bytes(d, d.N, 1+functions)-m.Bytes+8*float64(n)*float64(d.N)
	t.Remedy += ", points or classes"
	return t
}

// NewNystrom returns the span of basis, which its Free releases, as it does if it fails.
// The basis's ranks must have agreed on the job.
func NewNystrom(ctx context.Context, s Setting, basis *nystrom.Basis) (_ *Nystrom, err error) {
	rows, m := points.Len(s.X), basis.Factor.Len()
	room := s.Job.Budget() - nystrom.Bytes(s.Job.Data, m, 1+s.Functions)
	n := &Nystrom{Setting: s, sketch: sketch{basis: basis, shared: room < 0}}
	counts, streams := []float64{float64(rows), 0}, room < 8*float64(rows)*float64(m)
	if streams {
		counts[1]++
	}
	if err := basis.Ranks.Sum(counts); err != nil {
		n.Free()
		return nil, err
	}
	if n.allRows, n.streaming = counts[0], counts[1]; streams {
		n.stream = basis.Stream(s.X, min(room, s.Job.HostRoom()))
		return n, nil
	}
	s.Job.Note("the kernel values at the centres are stored")
	if n.cross, err = basis.Backend.NewMatrix(rows, m, compute.Float64); err == nil {
		err = basis.Stream(s.X, 0).Each(ctx, func(k compute.Operator, i0, i1 int) error { return k.Fill(ctx, n.cross.Slice(i0, i1, 0, m), nil) })
	}
	if err != nil {
		n.Free()
		return nil, err
	}
	return n, nil
}

// Free releases the space.
func (n *Nystrom) Free() {
	n.free()
	n.basis.Free()
	if n.cross != nil {
		n.cross.Free()
	}
	if n.stream != nil {
		n.stream.Free()
	}
}

// mulCross sets dst to src·op(cross).
func (n *Nystrom) mulCross(ctx context.Context, dst, src *points.Dense, op compute.Transpose) error {
	return compute.Transform(n.basis.Backend, compute.Float64, dst, src, func(out, in compute.Matrix) error {
		return out.Mul(ctx, 1, in, compute.NoTrans, n.cross, op, 0)
	})
}

func (n *Nystrom) size() int      { return n.basis.Factor.Len() }
func (n *Nystrom) scale() float64 { return 0 }

func (n *Nystrom) values(ctx context.Context, dst, coef *points.Dense) error {
	beta, err := n.expand(ctx, coef)
	if err != nil {
		return err
	}
	if n.cross != nil {
		return n.mulCross(ctx, dst, beta, compute.Trans)
	}
	return n.stream.Each(ctx, func(k compute.Operator, i0, i1 int) error {
		return k.Apply(ctx, dst.Slice(0, dst.Rows, i0, i1), beta)
	})
}

func (n *Nystrom) adjoint(ctx context.Context, dst, r *points.Dense) error {
	if err := n.backproject(ctx, dst, r); err != nil {
		return err
	}
	if err := n.basis.Factor.Substitute(ctx, dst, compute.NoTrans); err != nil {
		return err
	}
	return n.basis.Ranks.Sum(dst.Data)
}

// backproject sets dst to r·k(X, centres).
func (n *Nystrom) backproject(ctx context.Context, dst, r *points.Dense) error {
	if n.cross != nil {
		return n.mulCross(ctx, dst, r, compute.NoTrans)
	}
	clear(dst.Data)
	part := points.NewDense(dst.Dims())
	return n.stream.Each(ctx, func(k compute.Operator, i0, i1 int) error {
		err := k.Backproject(ctx, part, nil, nil, r.Slice(0, r.Rows, i0, i1))
		floats.Add(dst.Data, part.Data)
		return err
	})
}

func (n *Nystrom) renewalCost() float64 {
	factors := n.Functions
	if n.shared {
		factors = 1
	}
	entries := float64(n.size()) * n.allRows
	product := n.fusedSeconds(entries)
	if n.streaming == 0 {
		product = n.Job.Seconds(compute.Float64, job.Cost{Flops: 2 * entries * float64(n.Functions), Traffic: 8 * entries})
	}
	iteration := 2 * (product + n.storedSeconds(n.size()))
	return n.sketchSeconds(n.size(), factors) / iteration
}

func (n *Nystrom) renew(ctx context.Context, h *points.Dense, lambda float64) error {
	return n.sketch.renew(ctx, n.Setting, h, lambda)
}

func (n *Nystrom) expand(ctx context.Context, coef *points.Dense) (*points.Dense, error) {
	beta := points.Clone(coef).(*points.Dense)
	return beta, n.basis.Factor.Substitute(ctx, beta, compute.Trans)
}
