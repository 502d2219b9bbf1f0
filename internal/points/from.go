package points

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"unicode/utf8"

	"gonum.org/v1/gonum/mat"
)

// From validates the points that a caller passed. The Set of its result is a
// *Dense, *Sparse, Strings, Graphs, Items or *Precomputed, and shares memory
// with x where it can. An empty set is valid.
func From(x Set) (Annotated, error) {
	a := flatten(x)
	if v := reflect.ValueOf(a.Set); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return Annotated{}, errors.New("the points are nil")
	}
	if m, ok := a.Set.(mat.Matrix); ok {
		a.Set = FromMatrix(m)
	}
	s, ok := a.Set.(set)
	if !ok {
		return Annotated{}, fmt.Errorf("a %T is not a set of points: pass a mat.Matrix, or a set made by package dataset", a.Set)
	}
	if err := s.check(); err != nil {
		return Annotated{}, err
	}
	if err := checkPerPoint("weight", a.Weights, Len(s)); err != nil {
		return Annotated{}, err
	}
	if err := checkPerPoint("noise variance", a.Noise, Len(s)); err != nil {
		return Annotated{}, err
	}
	return a, nil
}

// FromMatrix returns m as a Dense without validating it, sharing its memory if it is row-major.
func FromMatrix(m mat.Matrix) *Dense {
	n, d := m.Dims()
	if n == 0 || d == 0 {
		return &Dense{Rows: n, Cols: d}
	}
	rowMajor, ok := m.(mat.RawMatrixer)
	if !ok {
		rowMajor = mat.DenseCopyOf(m)
	}
	raw := rowMajor.RawMatrix()
	return &Dense{Rows: n, Cols: d, Stride: raw.Stride, Data: raw.Data}
}

// flatten merges layers of annotation. An outer layer overrides an inner one.
func flatten(x Set) Annotated {
	outer, ok := x.(Annotated)
	if !ok {
		return Annotated{Set: x}
	}
	a := flatten(outer.Set)
	if outer.Weights != nil {
		a.Weights = outer.Weights
	}
	if outer.Noise != nil {
		a.Noise = outer.Noise
	}
	a.Share = a.Share || outer.Share
	return a
}

// IsShare reports whether x is marked as one rank's part of the points.
func IsShare(x Set) bool { return flatten(x).Share }

// FirstNonFinite returns the index of the first NaN or infinity in v, or -1.
func FirstNonFinite(v []float64) int {
	for i, x := range v {
		if !(math.Abs(x) <= math.MaxFloat64) {
			return i
		}
	}
	return -1
}

func checkPerPoint(what string, v []float64, n int) error {
	if v != nil && len(v) != n {
		return fmt.Errorf("%d %ss for %d points: give one for each point", len(v), what, n)
	}
	for i, x := range v {
		if !(x >= 0 && x <= math.MaxFloat64) {
			return fmt.Errorf("point %d has %s %v: it must be finite and not negative", i, what, x)
		}
	}
	return nil
}

func notFinite(row, col int, v float64) error {
	return fmt.Errorf("row %d, column %d (counting from 0) is %v: fill or drop values that are not finite", row, col, v)
}

func (m *Dense) check() error {
	for i := range m.Rows {
		if j := FirstNonFinite(m.Row(i)); j >= 0 {
			return notFinite(i, j, m.Row(i)[j])
		}
	}
	return nil
}

func (s *Sparse) check() error {
	if len(s.Index) != len(s.Value) {
		return fmt.Errorf("sparse points have %d indices but %d values", len(s.Index), len(s.Value))
	}
	for i := range Len(s) {
		if lo, hi := s.Start[i], s.Start[i+1]; lo < 0 || hi < lo || hi > len(s.Index) {
			return fmt.Errorf("sparse row %d spans entries %d to %d of %d", i, lo, hi, len(s.Index))
		}
		index, value := s.Row(i)
		previous := int32(-1)
		for _, j := range index {
			if j <= previous || int(j) >= s.Cols {
				return fmt.Errorf("sparse row %d has index %d: indices must be distinct, rising, and from 0 to %d", i, j, s.Cols-1)
			}
			previous = j
		}
		if k := FirstNonFinite(value); k >= 0 {
			return notFinite(i, int(index[k]), value[k])
		}
	}
	return nil
}

func (s Strings) check() error {
	for i, text := range s {
		if !utf8.ValidString(text) {
			return fmt.Errorf("string %d is not valid UTF-8: decode it first", i)
		}
	}
	return nil
}

func (g Graphs) check() error {
	for i, graph := range g {
		for _, e := range graph.Edges {
			if min(e[0], e[1]) < 0 || max(e[0], e[1]) >= len(graph.Labels) {
				return fmt.Errorf("graph %d has edge %d-%d but %d node labels: number nodes from 0 and label each", i, e[0], e[1], len(graph.Labels))
			}
		}
	}
	return nil
}

func (Items) check() error { return nil }

func (p *Precomputed) check() error {
	if p.K == nil {
		return errors.New("the precomputed kernel matrix is nil")
	}
	n, d := p.Dims()
	if p.Self != nil && len(p.Self) != n {
		return fmt.Errorf("the precomputed diagonal has %d values for %d rows: give k(z, z) for each row", len(p.Self), n)
	}
	if i := FirstNonFinite(p.Self); i >= 0 {
		return fmt.Errorf("entry %d of the precomputed diagonal is %v: it must be finite", i, p.Self[i])
	}
	if p.Column != nil && len(p.Column) != n {
		return fmt.Errorf("%d precomputed rows name %d reference points", n, len(p.Column))
	}
	for i, j := range p.Column {
		if j < 0 || j >= d {
			return fmt.Errorf("precomputed row %d names reference point %d of %d", i, j, d)
		}
	}
	return p.K.check()
}
