package cluster

import (
	"encoding/gob"
	"fmt"
	"slices"

	"github.com/mercer-go/mercer/internal/points"
)

// Share returns this rank's part of n items, when they are cut into runs of nearly equal length.
func (g *Group) Share(n int) (lo, hi int) {
	return boundary(n, g.Rank(), g.Size()), boundary(n, g.Rank()+1, g.Size())
}

func boundary(n, rank, size int) int { return int(int64(n) * int64(rank) / int64(size)) }

// Rows places a rank's rows among those of all: rank 0 has the first, rank 1 the next, and so on. A rank may have none.
type Rows struct {
	*Group
	Lo, Hi int // this rank's, the end excluded
	Len    int // of all
}

// Rows returns the place of this rank's n rows.
func (g *Group) Rows(n int) (Rows, error) {
	counts, err := Concat(g, []int{n})
	rows := Rows{Group: g}
	for r, count := range counts {
		if r == g.Rank() {
			rows.Lo, rows.Hi = rows.Len, rows.Len+count
		}
		rows.Len += count
	}
	return rows, err
}

// Own returns those of some ascending rows that this rank has, numbered as it numbers them.
func (r Rows) Own(rows []int) []int {
	lo, _ := slices.BinarySearch(rows, r.Lo)
	hi, _ := slices.BinarySearch(rows, r.Hi)
	own := make([]int, hi-lo)
	for k, i := range rows[lo:hi] {
		own[k] = i - r.Lo
	}
	return own
}

// ConcatColumns returns every rank's columns side by side, which come to total. All have as many rows.
func ConcatColumns(g *Group, own *points.Dense, total int) (*points.Dense, error) {
	all := points.NewDense(own.Rows, total)
	for i := range own.Rows {
		row, err := Concat(g, own.Row(i))
		if err != nil {
			return nil, err
		}
		copy(all.Row(i), row)
	}
	return all, nil
}

func init() {
	for _, set := range []points.Set{&points.Dense{}, &points.Sparse{}, points.Strings{}, points.Graphs{}, points.Items{}, &points.Precomputed{}, points.Annotated{}} {
		gob.Register(set)
	}
}

// ConcatPoints returns every rank's points, one after another, with their annotations. own must have passed [points.From].
func ConcatPoints(g *Group, own points.Set) (points.Set, error) {
	if g == nil {
		return own, nil
	}
	shares, err := Gather(g, points.Clone(own)) // since a view would bring all that it is a view of
	if err != nil {
		return nil, fmt.Errorf("sending points to other ranks: %w", err)
	}
	if shares = slices.DeleteFunc(shares, func(x points.Set) bool { return points.Len(x) == 0 }); len(shares) == 0 {
		return own, nil
	}
	return joinHalves(shares)
}

func joinHalves(shares []points.Set) (points.Set, error) {
	if len(shares) == 1 {
		return shares[0], nil
	}
	var halves [2]points.Set
	for i, half := range [][]points.Set{shares[:len(shares)/2], shares[len(shares)/2:]} {
		var err error
		if halves[i], err = joinHalves(half); err != nil {
			return nil, err
		}
	}
	return points.Concat(halves[0], halves[1])
}
