package lower

import (
	"context"
	"slices"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// program is a kernel multiplied out into a sum of products, which remembers
// where each of its numbers came from.
type program struct {
	terms   []term
	factors []factor
	first   []int // the index of each factor's first hyperparameter
	params  []float64
	// embedded is the part that is computed on explicit features, such as word counts, or nil. It is then the only factor.
	embedded kernels.Kernel
}

// term is a product of hyperparameters and factors, both given by index.
type term struct {
	scales, factors []int
}

// compile returns k as a program, or nil if backends cannot evaluate it.
func compile(k kernels.Kernel) *program {
	p := new(program)
	if p.terms = p.expand(k); p.terms == nil || len(p.factors) > compute.MaxFactors || p.embedded != nil && len(p.factors) > 1 {
		return nil
	}
	return p
}

// embed returns the vectors that the program runs on, or nil if the host is cheaper.
func (p *program) embed(ctx context.Context, x points.Set) (*embedding, error) {
	if p.embedded != nil {
		return embed(ctx, p.embedded, x)
	}
	if _, ok := x.(points.Vectors); !ok && len(p.factors) == 0 {
		return nil, nil // a constant takes points of any type
	}
	d, err := newDomain(x, p.factors...)
	if err != nil {
		return nil, err
	}
	return d.embedding(), nil
}

// expand returns the terms of k, or nil if it has no such form or too many.
func (p *program) expand(k kernels.Kernel) []term {
	// A scale stays out of the features, where backends can differentiate by it.
	if _, scaled := k.(kernels.Scaled); !scaled && afterEmbedding(k) != nil {
		p.embedded, k = k, afterEmbedding(k)
	}
	var terms []term
	switch k := k.(type) {
	case kernels.Normalized:
		if !hasUnitDiagonal(k.Kernel) {
			return nil
		}
		return p.expand(k.Kernel)
	case kernels.Sum:
		for _, part := range k {
			more := p.expand(part)
			if terms = append(terms, more...); more == nil || len(terms) > compute.MaxTerms {
				return nil
			}
		}
	case kernels.Product:
		terms = []term{{}}
		for _, part := range k {
			if terms = multiply(terms, p.expand(part)); len(terms) > compute.MaxTerms {
				return nil
			}
		}
	case kernels.Scaled:
		return p.expand(kernels.Product{kernels.Constant{Value: k.Scale}, k.Kernel})
	case kernels.Constant:
		p.params = append(p.params, k.Value)
		return []term{{scales: []int{len(p.params) - 1}}}
	default:
		f, ok := factorOf(k)
		if !ok {
			return nil
		}
		p.factors, p.first = append(p.factors, f), append(p.first, len(p.params))
		for _, param := range kernels.Params(k) {
			p.params = append(p.params, param.Value)
		}
		return []term{{factors: []int{len(p.factors) - 1}}}
	}
	return terms
}

// hasUnitDiagonal reports whether normalising k is known to change nothing.
func hasUnitDiagonal(k kernels.Kernel) bool {
	f, elementary := factorOf(k)
	_, pyramid := k.(kernels.Pyramid)
	return pyramid || elementary && f.Reduction.IsDistance()
}

func multiply(left, right []term) []term {
	var terms []term
	for _, a := range left {
		for _, b := range right {
			terms = append(terms, term{slices.Concat(a.scales, b.scales), slices.Concat(a.factors, b.factors)})
		}
	}
	return terms
}

func (p *program) scale(t term) float64 {
	scale := 1.0
	for _, i := range t.scales {
		scale *= p.params[i]
	}
	return scale
}

func (p *program) lowered() compute.Program {
	var out compute.Program
	for _, t := range p.terms {
		out.Terms = append(out.Terms, compute.Term{Scale: p.scale(t), Factors: t.factors})
	}
	for _, f := range p.factors {
		out.Factors = append(out.Factors, f.Factor)
	}
	return out
}

// chain turns derivatives by the lowered program's numbers into derivatives by
// the hyperparameters.
func (p *program) chain(g compute.Program) []float64 {
	grad := make([]float64, len(p.params))
	for i, t := range p.terms {
		for _, s := range t.scales {
			grad[s] += g.Terms[i].Scale * p.scale(t) / p.params[s]
		}
	}
	for i, f := range p.factors {
		if f.chain != nil {
			copy(grad[p.first[i]:], f.chain(g.Factors[i]))
		}
	}
	return grad
}
