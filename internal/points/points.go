// Package points holds the point sets that kernels are evaluated on.
package points

import "reflect"

// Set is n points. d is the number of features, or 0 where points are not vectors.
type Set interface {
	Dims() (n, d int)
}

// Len returns the number of points in s.
func Len(s Set) int {
	n, _ := s.Dims()
	return n
}

// Strings is a set of sequences of Unicode symbols.
type Strings []string

// Dims returns the number of strings, and 0.
func (s Strings) Dims() (n, d int) { return len(s), 0 }

// Graph is an undirected graph whose nodes, numbered from 0, carry labels.
type Graph struct {
	Labels []int    // one per node
	Edges  [][2]int // each edge once, in either direction
}

// Graphs is a set of graphs.
type Graphs []Graph

// Dims returns the number of graphs, and 0.
func (g Graphs) Dims() (n, d int) { return len(g), 0 }

// Items is a set of values that only a user's own kernel understands.
type Items []any

// Dims returns the number of items, and 0.
func (s Items) Dims() (n, d int) { return len(s), 0 }

// Holds reports whether item can be asserted to have type t.
func Holds(t reflect.Type, item any) bool {
	actual := reflect.TypeOf(item)
	return actual == t || actual != nil && t.Kind() == reflect.Interface && actual.Implements(t)
}

// Precomputed is a set of points known only by their kernel values against a
// reference set, the points that the caller trains on.
type Precomputed struct {
	K *Dense // row i holds k(zᵢ, x) for each reference point x
	// Self holds k(zᵢ, zᵢ). It is nil where the caller did not give it.
	Self []float64
	// Column says which reference point each row is, for rows taken out of a
	// square training matrix. Where nil, row i of a training set is column i.
	Column []int
}

// Dims returns the number of points and the size of the reference set.
func (p *Precomputed) Dims() (n, d int) { return p.K.Dims() }

// UnknownWidth stands for the size of a reference set that is not known, as a LIBSVM model's is not. Model files hold it.
const UnknownWidth = 1<<31 - 1

// Annotated is a set with values per point that must follow it into folds.
type Annotated struct {
	Set
	Weights []float64 // nil for equal weights
	Noise   []float64 // a variance per point, or nil
	// Share says that these are one rank's points, and that the other ranks of a cluster have the rest. Subsets do not keep it.
	Share bool
}
