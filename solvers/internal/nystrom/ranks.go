package nystrom

import (
	"context"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/solvers/internal/ridge"
)

// The ranks' backends round differently, and so could choose different jitters for a matrix that is
// nearly singular. Their sums could not then be added. So rank 0 makes every factor, and the others take a copy.

// cholesky is [ridge.Cholesky] for an m×m matrix that all the ranks take part in filling.
func (b *Basis) cholesky(ctx context.Context, jitters []float64, fill func(compute.Matrix) error) (f *ridge.Factor, err error) {
	m := b.Factor.Len()
	if b.Ranks.Rank() == 0 {
		f, err = ridge.Cholesky(ctx, b.Backend, compute.Float64, m, jitters, func(a compute.Matrix) error {
			if _, err := cluster.First(b.Ranks, true); err != nil {
				return err
			}
			return fill(a)
		})
	} else {
		f, err = blankFactor(b.Backend, m)
	}
	if err != nil {
		return nil, err
	}
	for again := true; again && err == nil; { // until rank 0 has made its last attempt
		if again, err = cluster.First(b.Ranks, false); again && err == nil {
			err = fill(f.L)
		}
	}
	if err == nil {
		err = broadcastFactor(b.Ranks, f)
	}
	if err != nil {
		f.Free()
		return nil, err
	}
	return f, nil
}

func blankFactor(backend compute.Backend, m int) (*ridge.Factor, error) {
	l, err := backend.NewMatrix(m, m, compute.Float64)
	if err != nil {
		return nil, err
	}
	return &ridge.Factor{Backend: backend, Precision: compute.Float64, L: l}, nil
}

// broadcastFactor overwrites f with rank 0's.
func broadcastFactor(g *cluster.Group, f *ridge.Factor) error {
	scalars := []float64{f.Jitter, f.LogDet}
	if err := g.Broadcast(scalars); err != nil {
		return err
	}
	f.Jitter, f.LogDet = scalars[0], scalars[1]
	return ridge.Exchange(g, (*cluster.Group).Broadcast, panels(f.L)...)
}

// panels returns blocks of rows that cover the lower triangle of a, so that it can pass through the host a little at a time.
func panels(a compute.Matrix) (blocks []compute.Matrix) {
	const rows = 128
	m, _ := a.Dims()
	for i0 := 0; i0 < m; i0 += rows {
		i1 := min(i0+rows, m)
		blocks = append(blocks, a.Slice(i0, i1, 0, i1))
	}
	return blocks
}
