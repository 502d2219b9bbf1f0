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
	first   []int     // the index of each factor's first hyperparameter
	params  []float64 // a place for each hyperparameter, which for a scale holds its value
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
	if p.terms = p.expand(k, nil); p.terms == nil || len(p.factors) > compute.MaxFactors || p.embedded != nil && len(p.factors) > 1 {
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
	e, columns := d.embedding(), p.sharedColumns()
	if columns == nil {
		return e, nil
	}
	e.features = float64(len(columns))
	return e.then(ctx, func(_ context.Context, v points.Vectors) points.Vectors { return compute.Gather(v, columns) })
}

// sharedColumns returns the columns that every factor has, if they all have the same. Backends are then
// given those alone, so that a linear kernel still collapses to weights and a GPU holds nothing else.
func (p *program) sharedColumns() []int {
	if len(p.factors) == 0 || slices.ContainsFunc(p.factors, func(f factor) bool { return !slices.Equal(f.Columns, p.factors[0].Columns) }) {
		return nil
	}
	return p.factors[0].Columns
}

// expand returns the terms of k on the given features, which are nil for all. It returns nil if k has no such form, or too many terms.
func (p *program) expand(k kernels.Kernel, columns []int) []term {
	// A scale stays out of the features, where backends can differentiate by it.
	if _, scaled := k.(kernels.Scaled); !scaled && afterEmbedding(k) != nil {
		if p.embedded = k; columns != nil {
			p.embedded = kernels.On{Columns: columns, Kernel: k}
		}
		k, columns = afterEmbedding(k), nil
	}
	var terms []term
	switch k := k.(type) {
	case kernels.Normalized:
		if !hasUnitDiagonal(k.Kernel) {
			return nil
		}
		return p.expand(k.Kernel, columns)
	case kernels.On:
		return p.expand(k.Kernel, within(columns, k))
	case kernels.Sum:
		for _, part := range k {
			more := p.expand(part, columns)
			if terms = append(terms, more...); more == nil || len(terms) > compute.MaxTerms {
				return nil
			}
		}
	case kernels.Product:
		terms = []term{{}}
		for _, part := range k {
			if terms = multiply(terms, p.expand(part, columns)); len(terms) > compute.MaxTerms {
				return nil
			}
		}
	case kernels.Scaled:
		return p.expand(kernels.Product{kernels.Constant{Value: k.Scale}, k.Kernel}, columns)
	case kernels.Constant:
		p.params = append(p.params, k.Value)
		return []term{{scales: []int{len(p.params) - 1}}}
	default:
		f, ok := factorOf(k)
		if !ok {
			return nil
		}
		p.factors, p.first = append(p.factors, f.on(columns)), append(p.first, len(p.params))
		if f.chain != nil { // only its length is used, and it is far quicker than naming the hyperparameters
			p.params = append(p.params, f.chain(f.Factor)...)
		}
		return []term{{factors: []int{len(p.factors) - 1}}}
	}
	return terms
}

// hasUnitDiagonal reports whether normalising k is known to change nothing.
func hasUnitDiagonal(k kernels.Kernel) bool {
	if on, ok := k.(kernels.On); ok {
		return hasUnitDiagonal(on.Kernel)
	}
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
	gathered := p.sharedColumns() != nil
	for _, f := range p.factors {
		if gathered {
			f.Columns = nil
		}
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
