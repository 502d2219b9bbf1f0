// Package lower turns a kernel and its points into what backends compute on.
//
// There are three routes, of which it takes the first that applies: a program
// over the points themselves; a program over explicit features of them, such as
// the word counts of strings; and evaluation in Go, on the host.
package lower

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/mercer-go/mercer/internal/cluster"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/param"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// Binding is a kernel bound to its training points X. It is safe for concurrent use.
type Binding struct {
	kernel kernels.Kernel
	x      points.Set
	source compute.Source

	program   *program // with its embedding, or else
	embedding *embedding
	host      hostKernel
}

// New binds k to x, which points.From has validated and which must not change. The binding does not keep ctx.
func New(ctx context.Context, k kernels.Kernel, x points.Set) (*Binding, error) {
	k, err := Resolve(ctx, k, x, nil)
	if err != nil {
		return nil, err
	}
	b := &Binding{kernel: k, x: x}
	if p := compile(k); p != nil {
		if b.embedding, err = p.embed(ctx, x); err != nil {
			return nil, err
		}
		if b.embedding != nil {
			b.program, b.source = p, compute.Source{Program: p.lowered(), Vectors: b.embedding.x}
			return b, nil
		}
	}
	if b.host, err = bind(ctx, k, x); err != nil {
		return nil, err
	}
	b.source.Host = host{entries: b.host.gram, m: points.Len(x), n: points.Len(x)}
	return b, nil
}

// Resolve fills in the defaults of k for the validated points x, whose weights may
// be nil. A fit that binds k to only some of its points calls it first, on them all.
func Resolve(ctx context.Context, k kernels.Kernel, x points.Set, weights []float64) (kernels.Kernel, error) {
	return ResolveShare(ctx, nil, k, x, weights)
}

// ResolveShare is Resolve for the points of all the ranks of g, of which x is this one's. They must have one form and width.
func ResolveShare(ctx context.Context, g *cluster.Group, k kernels.Kernel, x points.Set, weights []float64) (kernels.Kernel, error) {
	var cancelled error
	vectors, isVectors := x.(points.Vectors)
	if !isVectors && kernels.Validate(k) == nil && Uses[kernels.On](k) {
		return nil, fmt.Errorf("kernel on: it takes vectors, but the points are %s", points.Describe(x))
	}
	_, sparse := x.(*points.Sparse)
	k, err := kernels.ResolveByColumns(k, width(k, x), sparse, func(columns []int) (mean, variance float64) {
		seen := x
		if columns != nil && isVectors {
			seen = compute.Gather(vectors, columns)
		}
		mean, variance, cancelled = points.Moments(ctx, seen, weights, g.Sum)
		return mean, variance
	})
	return k, cmp.Or(cancelled, err)
}

// FollowsPoints reports whether k has a γ that Resolve will take from the points.
func FollowsPoints(k kernels.Kernel) bool {
	return slices.ContainsFunc(kernels.Describe(k), func(p param.Info) bool { return p.Kind == param.Gamma && p.Value == 0 })
}

// width returns the number of features of x. Sparse points do not show the
// blank pixels that end every image, so there a pyramid's stated size counts.
func width(k kernels.Kernel, x points.Set) int {
	_, d := x.Dims()
	if _, sparse := x.(*points.Sparse); sparse {
		// An image inside an On is as wide as its columns. An invalid k leaves nil, for Resolve to report.
		k, _ = MapOn(k, func(kernels.On) (kernels.On, error) { return kernels.On{}, nil })
		if p, ok := find[kernels.Pyramid](k); ok {
			return max(d, p.Width*p.Height)
		}
	}
	return d
}

// Kernel returns the kernel with its defaults filled in. It shares nothing with
// the caller's, and is the one that a model should keep.
func (b *Binding) Kernel() kernels.Kernel { return b.kernel }

// Points returns X.
func (b *Binding) Points() points.Set { return b.x }

// Source returns k(X,X), for [compute.Backend.Load].
func (b *Binding) Source() compute.Source { return b.source }

// Query returns k(Z,X), for [compute.Points.Query].
func (b *Binding) Query(ctx context.Context, z points.Set) (compute.Source, error) {
	if b.program != nil {
		v, err := b.embedding.apply(ctx, z)
		return compute.Source{Program: b.source.Program, Vectors: v}, err
	}
	e, err := b.host.query(ctx, z)
	return compute.Source{Host: host{entries: e, m: points.Len(z), n: points.Len(b.x)}}, err
}

// Features estimates the numbers that Query makes of each point, beyond the point itself.
func (b *Binding) Features() float64 {
	if b.program != nil {
		return b.embedding.features
	}
	return b.host.features
}

// Gradient differentiates Σᵢⱼ wᵢⱼ k(xᵢ,xⱼ) by each of the kernel's Params. p is
// the loaded Source, and w is symmetric and given by its lower triangle.
func (b *Binding) Gradient(ctx context.Context, p compute.Points, w compute.Matrix) ([]float64, error) {
	if b.program == nil || b.program.embedded != nil && len(kernels.Params(b.program.embedded)) > 0 {
		return b.differences(ctx, w)
	}
	g, err := p.Gradient(ctx, w)
	if err != nil {
		return nil, err
	}
	return b.program.chain(g), nil
}
