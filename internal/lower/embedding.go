package lower

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/features"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// embedding maps points to the vectors that a kernel is computed on.
type embedding struct {
	x        points.Vectors // the training points' vectors
	apply    func(ctx context.Context, z points.Set) (points.Vectors, error)
	features float64 // the numbers that apply makes of a point, roughly
}

// afterEmbedding returns the vector kernel that k is on its explicit features,
// or nil if it has none.
func afterEmbedding(k kernels.Kernel) kernels.Kernel {
	if isCount(k) || isCosine(k) {
		return kernels.Linear{}
	}
	if _, ok := k.(kernels.Pyramid); ok {
		return kernels.Intersection{}
	}
	return nil
}

// isCount reports whether k is an inner product of counts of parts of strings or graphs.
func isCount(k kernels.Kernel) bool {
	switch k.(type) {
	case kernels.Spectrum, kernels.GapWeighted, kernels.WeisfeilerLehman, kernels.ShortestPath:
		return true
	case kernels.Sum, kernels.Scaled, kernels.Normalized:
		return !slices.ContainsFunc(partsOf(k), func(part kernels.Kernel) bool { return !isCount(part) })
	}
	return false
}

func isCosine(k kernels.Kernel) bool {
	n, _ := k.(kernels.Normalized)
	return n.Kernel == kernels.Linear{}
}

// maxPathNodes bounds a graph whose every pair of nodes is visited.
const maxPathNodes = 10_000

// embed returns the embedding of a kernel that afterEmbedding accepts, or of an On around one, or nil if
// the kernel is cheaper without one. Its vectors are new, and may be changed.
func embed(ctx context.Context, k kernels.Kernel, x points.Set) (*embedding, error) {
	switch k := k.(type) {
	case kernels.Sum:
		return embedSum(ctx, k, x)
	case kernels.Scaled:
		return embedScaled(ctx, k.Kernel, x, func(row []float64) { floats.Scale(math.Sqrt(k.Scale), row) })
	case kernels.Normalized:
		return embedScaled(ctx, k.Kernel, x, normalize)
	case kernels.On:
		return embedOn(ctx, k, x)
	case kernels.Linear:
		d, err := newDomain(x)
		if err != nil {
			return nil, err
		}
		return d.embedding().then(ctx, func(_ context.Context, v points.Vectors) points.Vectors { return points.Clone(v).(points.Vectors) })
	case kernels.Pyramid:
		return embedImages(ctx, features.Pyramid(k), x)
	case kernels.Spectrum:
		return embedWith(ctx, x, asStrings, func(ctx context.Context, s points.Strings) (points.Vectors, features.Map[points.Strings], error) {
			return features.Spectrum(ctx, s, k.Length)
		})
	case kernels.GapWeighted:
		return embedWith(ctx, x, asStrings, func(ctx context.Context, s points.Strings) (points.Vectors, features.Map[points.Strings], error) {
			return gappedFeatures(ctx, k, s)
		})
	case kernels.WeisfeilerLehman:
		return embedWith(ctx, x, asGraphs, func(ctx context.Context, g points.Graphs) (points.Vectors, features.Map[points.Graphs], error) {
			return features.Subtrees(ctx, g, k.Iterations)
		})
	}
	return embedWith(ctx, x, asSmallGraphs, features.Paths)
}

func asStrings(s points.Set) (points.Strings, error) { return as[points.Strings](s, "strings") }

func asGraphs(s points.Set) (points.Graphs, error) { return as[points.Graphs](s, "graphs") }

func asSmallGraphs(s points.Set) (points.Graphs, error) {
	graphs, err := asGraphs(s)
	for i, g := range graphs {
		if len(g.Labels) > maxPathNodes {
			return nil, fmt.Errorf("graph %d has %d nodes, and the shortest-path kernel takes at most %d: use the Weisfeiler-Lehman kernel", i, len(g.Labels), maxPathNodes)
		}
	}
	return graphs, err
}

// embedWith returns the embedding that train learns from x, or nil if it declines.
func embedWith[S points.Set](ctx context.Context, x points.Set, admit func(points.Set) (S, error), train func(context.Context, S) (points.Vectors, features.Map[S], error)) (*embedding, error) {
	set, err := admit(x)
	if err != nil {
		return nil, err
	}
	vectors, extract, err := train(ctx, set)
	if err != nil || vectors == nil {
		return nil, err
	}
	e := &embedding{x: vectors, apply: func(ctx context.Context, z points.Set) (points.Vectors, error) {
		set, err := admit(z)
		if err != nil {
			return nil, err
		}
		return extract(ctx, set)
	}}
	for i := range points.Len(vectors) {
		e.features = max(e.features, float64(len(rowOf(vectors, i).value)))
	}
	return e, nil
}

// Bytes returns the memory that [New] is known beforehand to take for n points: that of
// the histograms of images, which can be far larger than the images. k must be resolved.
func Bytes(k kernels.Kernel, n int) (bytes float64) {
	if p, ok := k.(kernels.Pyramid); ok {
		return 8 * (float64(n)*float64(features.Pyramid(p).Len()) + float64(p.Width)*float64(p.Height))
	}
	for _, part := range partsOf(k) {
		bytes += Bytes(part, n)
	}
	return bytes
}

func embedImages(ctx context.Context, p features.Pyramid, x points.Set) (*embedding, error) {
	d, err := newDomain(x)
	if err != nil {
		return nil, err
	}
	d.width, d.perFeature = p.Width*p.Height, true
	e := d.embedding()
	e.features = float64(p.Len())
	return e.then(ctx, func(ctx context.Context, images points.Vectors) points.Vectors {
		histograms, pixels := points.NewDense(points.Len(images), p.Len()), make([]float64, d.width)
		for i := 0; i < histograms.Rows && ctx.Err() == nil; i++ {
			p.Histograms(ctx, histograms.Row(i), rowOf(images, i).scatter(pixels))
		}
		return histograms
	})
}

// then returns e followed by f, which may stop short once its context ends.
func (e *embedding) then(ctx context.Context, f func(context.Context, points.Vectors) points.Vectors) (*embedding, error) {
	x, apply := f(ctx, e.x), e.apply
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return &embedding{x, func(ctx context.Context, z points.Set) (points.Vectors, error) {
		v, err := apply(ctx, z)
		if err != nil {
			return nil, err
		}
		return f(ctx, v), ctx.Err()
	}, e.features}, nil
}

// embedScaled returns k's embedding, after scale has changed each vector.
func embedScaled(ctx context.Context, k kernels.Kernel, x points.Set, scale func(row []float64)) (*embedding, error) {
	e, err := embed(ctx, k, x)
	if e == nil {
		return nil, err
	}
	return e.then(ctx, func(ctx context.Context, v points.Vectors) points.Vectors {
		for i := 0; i < points.Len(v) && ctx.Err() == nil; i++ {
			scale(rowOf(v, i).value)
		}
		return v
	})
}

func normalize(row []float64) {
	if norm := floats.Norm(row, 2); norm > 0 {
		for j := range row {
			row[j] /= norm
		}
	}
}

// embedSum puts the features of the terms side by side.
func embedSum(ctx context.Context, terms kernels.Sum, x points.Set) (*embedding, error) {
	var (
		sum     embedding
		vectors []points.Vectors
		maps    []func(context.Context, points.Set) (points.Vectors, error)
	)
	for _, k := range terms {
		e, err := embed(ctx, k, x)
		if e == nil {
			return nil, err
		}
		vectors, maps, sum.features = append(vectors, e.x), append(maps, e.apply), sum.features+e.features
	}
	var err error
	if sum.x, err = sideBySide(ctx, vectors); err != nil {
		return nil, err
	}
	sum.apply = func(ctx context.Context, z points.Set) (_ points.Vectors, err error) {
		vectors := make([]points.Vectors, len(maps))
		for i, apply := range maps {
			if vectors[i], err = apply(ctx, z); err != nil {
				return nil, err
			}
		}
		return sideBySide(ctx, vectors)
	}
	return &sum, nil
}

func sideBySide(ctx context.Context, parts []points.Vectors) (points.Vectors, error) {
	n := points.Len(parts[0])
	out := points.NewSparse(0, n, 0)
	for i := range n {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		out.Cols = 0
		for _, part := range parts {
			row := rowOf(part, i)
			for j, v := range row.value {
				if v != 0 {
					out.Index, out.Value = append(out.Index, int32(out.Cols+row.feature(j))), append(out.Value, v)
				}
			}
			_, d := part.Dims()
			out.Cols += d
		}
		out.Start = append(out.Start, len(out.Index))
	}
	return out, nil
}
