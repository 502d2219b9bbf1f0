package lower

import (
	"context"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/features"
	"github.com/mercer-go/mercer/internal/features/sequence"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// gappedFeatures returns no vectors if comparing the strings is cheaper.
func gappedFeatures(ctx context.Context, k kernels.GapWeighted, x points.Strings) (points.Vectors, features.Map[points.Strings], error) {
	set, err := sequence.Encode(ctx, x)
	if err != nil {
		return nil, nil, err
	}
	g := sequence.NewGapped(set, k.Length, k.Lambda)
	if !g.PrefersFeatures() {
		return nil, nil, nil
	}
	vectors, err := g.Features(ctx)
	return vectors, func(ctx context.Context, z points.Strings) (points.Vectors, error) {
		cross, err := g.Query(ctx, z)
		if err != nil {
			return nil, err
		}
		return cross.Features(ctx)
	}, err
}

func bindGapped(ctx context.Context, k kernels.GapWeighted, x points.Set) (hostKernel, error) {
	train := func(s *sequence.Set) (*sequence.Gapped, error) { return sequence.NewGapped(s, k.Length, k.Lambda), nil }
	return bindStrings(ctx, x, train, func(g *sequence.Gapped) entries {
		return entries{func(ctx context.Context, dst *points.Dense, rows, cols []int, gapRow compute.GapRow) {
			g.With(sequence.GapRow(gapRow)).Block(ctx, dst, rows, cols)
		}, g.Self}
	})
}

func bindAligned(ctx context.Context, k kernels.WeightedDegree, x points.Set) (hostKernel, error) {
	train := func(s *sequence.Set) (*sequence.Aligned, error) { return sequence.NewAligned(ctx, s, k.Degree) }
	return bindStrings(ctx, x, train, func(a *sequence.Aligned) entries {
		return entries{func(ctx context.Context, dst *points.Dense, rows, cols []int, _ compute.GapRow) {
			a.Block(ctx, dst, rows, cols)
		}, a.Self}
	})
}

// stringMatrix is one of package sequence's kernel matrices.
type stringMatrix[M any] interface {
	Query(ctx context.Context, z []string) (M, error)
}

func bindStrings[M stringMatrix[M]](ctx context.Context, x points.Set, train func(*sequence.Set) (M, error), of func(M) entries) (hostKernel, error) {
	texts, err := asStrings(x)
	if err != nil {
		return hostKernel{}, err
	}
	set, err := sequence.Encode(ctx, texts)
	if err != nil {
		return hostKernel{}, err
	}
	gram, err := train(set)
	return hostKernel{gram: of(gram), query: func(ctx context.Context, z points.Set) (entries, error) {
		texts, err := asStrings(z)
		if err != nil {
			return entries{}, err
		}
		cross, err := gram.Query(ctx, texts)
		return of(cross), err
	}}, err
}
