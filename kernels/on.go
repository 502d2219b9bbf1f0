package kernels

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mercer-go/mercer/internal/points"
)

// On is a kernel that sees only some features of vectors. For Kernel, they are
// all that there is: its length scales, its default γ and the Columns of an On
// inside it refer to them.
//
// It is written on([1,3],rbf()), where columns count from 1 as a file's do, or
// on([day,"wind speed"],rbf()).
type On struct {
	Columns []int    // features, counting from 0, in the order that Kernel sees them; no repeats
	Names   []string // in place of Columns: columns of a table, which only package pipeline can resolve
	Kernel  Kernel
}

func (k On) String() string { return format(k) }

func (k On) form() form {
	k.Columns, k.Names = slices.Clone(k.Columns), slices.Clone(k.Names)
	return form{name: "on", kernel: &k, parts: []*Kernel{&k.Kernel}}
}

func (k On) check() error {
	switch {
	case len(k.Columns) == 0 && len(k.Names) == 0:
		return errors.New("it has no columns: give at least one")
	case len(k.Columns) > 0 && len(k.Names) > 0:
		return errors.New("give Columns or Names, not both")
	case len(k.Columns) > 0 && slices.Min(k.Columns) < 0:
		return fmt.Errorf("it has %d in Columns, which count from 0", slices.Min(k.Columns))
	case len(k.Columns) > 0 && slices.Max(k.Columns) >= maxColumn:
		return fmt.Errorf("a column is past %d, the most features that points can have", maxColumn)
	case slices.Contains(k.Names, ""):
		return errors.New("a column's name is empty: give its number")
	}
	if j, ok := repeated(k.Columns); ok {
		return fmt.Errorf("column %d (counting from 1) is given twice", j+1)
	}
	if name, ok := repeated(k.Names); ok {
		return fmt.Errorf("column %.80q is given twice", name)
	}
	return nil
}

// maxColumn is the most features that the indices of sparse points can number.
const maxColumn = 1<<31 - 1

func repeated[T comparable](list []T) (v T, ok bool) {
	seen := make(map[T]bool, len(list))
	for _, v := range list {
		if seen[v] {
			return v, true
		}
		seen[v] = true
	}
	return v, false
}

// checkWithin reports a column that is not among those of the On around k. outer is nil if there is none.
func (k On) checkWithin(outer []int) error {
	if outer != nil && len(k.Columns) > 0 && slices.Max(k.Columns) >= len(outer) {
		return fmt.Errorf("kernel on: it takes column %d (counting from 1), but the on around it has only %d: inner columns count within the outer ones", slices.Max(k.Columns)+1, len(outer))
	}
	return nil
}

// fit reports why k cannot take points of d features. Sparse points are 0 past their last.
func (k On) fit(d int, sparse bool) error {
	switch {
	case len(k.Names) > 0:
		return fmt.Errorf("kernel on: it names the column %.80q, but only package pipeline and the mercer command know a table's names: use one of them, or give numbers", k.Names[0])
	case sparse:
	case d == 0:
		return errors.New("kernel on: it takes vectors, but the points have no features")
	case slices.Max(k.Columns) >= d:
		return fmt.Errorf("kernel on: it takes column %d (counting from 1), but the points have %d features", slices.Max(k.Columns)+1, d)
	}
	return nil
}

// features returns the features of the points that k.Kernel sees, given those that k
// sees, where nil stands for all. It returns nil if k has names or is not valid.
func (k On) features(outer []int) []int {
	switch {
	case len(k.Columns) == 0 || slices.Min(k.Columns) < 0 || k.checkWithin(outer) != nil:
		return nil
	case outer == nil:
		return k.Columns
	}
	return points.Take(outer, k.Columns)
}
