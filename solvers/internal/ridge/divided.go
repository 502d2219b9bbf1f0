package ridge

import (
	"context"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/solvers/internal/cg"
)

// Ranks divide an iteration by points. Each has every point and every vector, and its own
// points' part of K and of the preconditioner. A product is the sum of the ranks' parts.

// share returns this rank's points.
func (s *System) share() (lo, hi int) { return s.Ranks.Share(len(s.Shift)) }

// ownPoints returns this rank's points, loaded in a precision. They last until Free.
func (s *System) ownPoints(ctx context.Context, p compute.Precision) (_ compute.Points, err error) {
	if s.own[p] == nil {
		loaded, err := s.Job.Backend.Load(ctx, s.Job.Binding.Source().Slice(s.share()), p)
		if err != nil {
			return nil, err
		}
		s.own[p] = loaded
	}
	return s.own[p], nil
}

// ownColumns calls use with the given rows of K, on this rank's columns.
func (s *System) ownColumns(ctx context.Context, p compute.Precision, rows []int, use func(compute.Operator) error) error {
	own, err := s.ownPoints(ctx, p)
	if err != nil {
		return err
	}
	lo, hi := s.share()
	k, err := own.Query(ctx, s.Job.Binding.Source().Against(rows, lo, hi))
	if err != nil {
		return err
	}
	defer k.Free()
	return use(k)
}

// fillOwn sets dst to the given rows of K, on this rank's columns.
func (s *System) fillOwn(ctx context.Context, p compute.Precision, dst compute.Matrix, rows []int) error {
	if s.Ranks == nil {
		return s.loaded[p].Fill(ctx, dst, rows)
	}
	return s.ownColumns(ctx, p, rows, func(k compute.Operator) error { return k.Fill(ctx, dst, nil) })
}

// dividedFused returns the product with A that the ranks evaluate between them. If their
// backends are alike, each value of K is computed once for both of its places, and otherwise twice.
func (s *System) dividedFused(ctx context.Context, p compute.Precision) (cg.Map, error) {
	if s.Ranks == nil {
		return s.fused(ctx, p, 0)
	}
	k, err := s.Points(ctx, p)
	if err != nil {
		return nil, err
	}
	lo, hi := s.share()
	return s.summed(func(ctx context.Context, dst, src *points.Dense) error {
		if symmetric, ok := k.(compute.PartialApplier); ok && s.alike {
			return symmetric.ApplyPart(ctx, dst, src, s.Ranks.Rank(), s.Ranks.Size())
		}
		return s.ownColumns(ctx, p, points.Range(0, src.Cols), func(k compute.Operator) error {
			return k.Apply(ctx, dst, src.Slice(0, src.Rows, lo, hi))
		})
	}), nil
}

// summed turns this rank's part of a product with K into the whole product with A.
func (s *System) summed(part cg.Map) cg.Map {
	return s.shifted(func(ctx context.Context, dst, src *points.Dense) error {
		if err := part(ctx, dst, src); err != nil {
			return err
		}
		return s.Ranks.Sum(dst.Data)
	}, 0)
}

// onFirstRank returns an attempt that is not divided: rank 0 makes it, and sends the others its solution.
func (s *System) onFirstRank(name string, solve func(context.Context) (Solution, error)) attempt {
	return attempt{name, func(ctx context.Context) (solution Solution, err error) {
		if s.Ranks != nil {
			s.Job.Note("%s is made by rank 0 alone", name)
		}
		if s.Ranks.Rank() == 0 {
			if solution, err = solve(ctx); err != nil {
				return solution, err
			}
		}
		return cluster.First(s.Ranks, solution)
	}}
}

// Exchange replaces each block by the result of a collective call on its values.
func Exchange(g *cluster.Group, call func(*cluster.Group, []float64) error, blocks ...compute.Matrix) error {
	if g == nil {
		return nil
	}
	for _, block := range blocks {
		host, err := Exchanged(g, call, block)
		if err != nil {
			return err
		}
		if err := block.Write(host); err != nil {
			return err
		}
	}
	return nil
}

// Exchanged returns the result of a collective call on a copy of a block.
func Exchanged(g *cluster.Group, call func(*cluster.Group, []float64) error, block compute.Matrix) (*points.Dense, error) {
	host := points.NewDense(block.Dims())
	if err := block.Read(host); err != nil {
		return nil, err
	}
	return host, call(g, host.Data)
}
