package points

import (
	"context"
	"slices"
)

// set is what every kind of validated set can do.
type set interface {
	Set
	check() error
	subset(ctx context.Context, rows []int) (Set, error)
	slice(i0, i1 int) Set
}

// Copy returns a copy of the given rows of x, in that order, with their
// annotations. x must have passed From. A row may be named more than once.
func Copy(ctx context.Context, x Set, rows []int) (Set, error) {
	a, ok := x.(Annotated)
	if !ok {
		return x.(set).subset(ctx, rows)
	}
	x, err := Copy(ctx, a.Set, rows)
	return Annotated{Set: x, Weights: Take(a.Weights, rows), Noise: Take(a.Noise, rows)}, err
}

// Subset is [Copy] for a few rows, or for a caller without a context.
func Subset(x Set, rows []int) Set {
	x, _ = Copy(context.Background(), x, rows) // never cancelled
	return x
}

// Slice returns points i0 to i1 of x, the end excluded, sharing their memory.
// x must have passed From.
func Slice(x Set, i0, i1 int) Set {
	if a, ok := x.(Annotated); ok {
		return Annotated{Set: Slice(a.Set, i0, i1), Weights: span(a.Weights, i0, i1), Noise: span(a.Noise, i0, i1)}
	}
	return x.(set).slice(i0, i1)
}

// Clone returns a copy of x that shares no memory with it, other than what
// the values of an Items point to. x must have passed From.
func Clone(x Set) Set { return Subset(x, Range(0, Len(x))) }

// Range returns i0, i0+1, …, i1−1.
func Range(i0, i1 int) []int {
	r := make([]int, i1-i0)
	for i := range r {
		r[i] = i0 + i
	}
	return r
}

// Take returns v[i] for each i in rows, or nil if v is nil.
func Take[S ~[]E, E any](v S, rows []int) S {
	if v == nil {
		return nil
	}
	out := make(S, len(rows))
	for k, i := range rows {
		out[k] = v[i]
	}
	return out
}

func span[E any](v []E, i0, i1 int) []E {
	if v == nil {
		return nil
	}
	return v[i0:i1:i1]
}

func (m *Dense) slice(i0, i1 int) Set  { return m.Slice(i0, i1, 0, m.Cols) }
func (s *Sparse) slice(i0, i1 int) Set { return s.Slice(i0, i1) }
func (s Strings) slice(i0, i1 int) Set { return s[i0:i1:i1] }
func (g Graphs) slice(i0, i1 int) Set  { return g[i0:i1:i1] }
func (s Items) slice(i0, i1 int) Set   { return s[i0:i1:i1] }

func (p *Precomputed) slice(i0, i1 int) Set {
	return &Precomputed{K: p.K.Slice(i0, i1, 0, p.K.Cols), Self: span(p.Self, i0, i1), Column: p.columnsOf(Range(i0, i1))}
}

func (m *Dense) subset(ctx context.Context, rows []int) (Set, error) {
	out := NewDense(len(rows), m.Cols)
	return out, Walk(ctx, m, len(rows), func(k int) { copy(out.Row(k), m.Row(rows[k])) })
}

func (s *Sparse) subset(ctx context.Context, rows []int) (Set, error) {
	stored := 0
	for _, i := range rows {
		stored += s.Start[i+1] - s.Start[i]
	}
	out := NewSparse(s.Cols, len(rows), stored)
	return out, Walk(ctx, s, len(rows), func(k int) { out.Append(s.Row(rows[k])) })
}

func (s Strings) subset(ctx context.Context, rows []int) (Set, error) {
	out := make(Strings, len(rows))
	return out, Walk(ctx, s, len(rows), func(k int) { out[k] = s[rows[k]] })
}

func (s Items) subset(ctx context.Context, rows []int) (Set, error) {
	out := make(Items, len(rows))
	return out, Walk(ctx, s, len(rows), func(k int) { out[k] = s[rows[k]] })
}

func (g Graphs) subset(ctx context.Context, rows []int) (Set, error) {
	out := Take(g, rows)
	return out, Walk(ctx, g, len(out), func(i int) {
		out[i] = Graph{Labels: slices.Clone(out[i].Labels), Edges: slices.Clone(out[i].Edges)}
	})
}

func (p *Precomputed) subset(ctx context.Context, rows []int) (Set, error) {
	k, err := p.K.subset(ctx, rows)
	return &Precomputed{K: k.(*Dense), Self: Take(p.Self, rows), Column: p.columnsOf(rows)}, err
}

// columnsOf returns the reference point that each of rows would be if p is a
// training set, or nil if p's shape shows that it is not.
func (p *Precomputed) columnsOf(rows []int) []int {
	if p.Column == nil && p.K.Rows == p.K.Cols {
		return append([]int{}, rows...)
	}
	return Take(p.Column, rows)
}

// WithDiagonal returns p with Self filled from K. Only the caller can know
// that p is a training set, since a test matrix may be square too. A p that
// has its Self, or cannot be a training set, is returned as it is.
func (p *Precomputed) WithDiagonal() *Precomputed {
	columns := p.columnsOf(Range(0, p.K.Rows))
	if p.Self != nil || columns == nil {
		return p
	}
	self := make([]float64, len(columns))
	for i, j := range columns {
		self[i] = p.K.Row(i)[j]
	}
	return &Precomputed{K: p.K, Self: self, Column: p.Column}
}
