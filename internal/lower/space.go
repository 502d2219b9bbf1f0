// Package lower turns a kernel and its points into what backends compute on.
package lower

import (
	"context"
	"fmt"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// Space is a kernel bound to its training points X. It is safe for concurrent use.
type Space struct {
	kernel  kernels.Kernel
	source  compute.Source
	program *program
	domain  domain
}

// New binds k to x, which points.From has validated and which must not change.
func New(k kernels.Kernel, x points.Set) (*Space, error) {
	_, d := x.Dims()
	k, err := kernels.Resolve(k, d)
	if err != nil {
		return nil, err
	}
	s := &Space{kernel: k, program: compile(k)}
	if s.program == nil {
		return nil, fmt.Errorf("kernel %v cannot be lowered", k)
	}
	if s.domain, err = newDomain(x, s.program.factors...); err != nil {
		return nil, err
	}
	s.source = compute.Source{Program: s.program.lowered(), Vectors: s.domain.x}
	return s, nil
}

// Kernel returns the kernel with its defaults filled in. It shares nothing with
// the caller's, and is the one that a model should keep.
func (s *Space) Kernel() kernels.Kernel { return s.kernel }

// Source returns k(X,X), for [compute.Backend.Load].
func (s *Space) Source() compute.Source { return s.source }

// Query returns k(Z,X), for [compute.Points.Query].
func (s *Space) Query(z points.Set) (compute.Source, error) {
	v, err := s.domain.admit(z)
	return compute.Source{Program: s.source.Program, Vectors: v}, err
}

// Gradient differentiates Σᵢⱼ wᵢⱼ k(xᵢ,xⱼ) by each of the kernel's Params. p is
// the loaded Source, and w is symmetric and given by its lower triangle.
func (s *Space) Gradient(ctx context.Context, p compute.Points, w compute.Matrix) ([]float64, error) {
	g, err := p.Gradient(ctx, w)
	if err != nil {
		return nil, err
	}
	return s.program.chain(g), nil
}
