// Package features computes the explicit feature vectors of kernels on strings,
// graphs and images.
package features

import (
	"slices"

	"github.com/mercer-go/mercer/internal/points"
)

// Map gives new points the features that the training points got. It is safe for
// concurrent use. A feature that training never saw gets a column past theirs, so
// that it still counts in a point's norm.
type Map[S points.Set] func(z S) points.Vectors

// counter counts the keys of one point after another into sparse rows.
type counter[K comparable] struct {
	known, added map[K]int32 // columns from training, which are only read, and new ones
	rows         *points.Sparse
	counts       map[int32]float64
}

// add counts key in the current point, and returns its column.
func (c *counter[K]) add(key K) int32 {
	column, ok := c.known[key]
	if !ok {
		if column, ok = c.added[key]; !ok {
			column = int32(c.rows.Cols)
			c.added[key] = column
			c.rows.Cols++
		}
	}
	c.counts[column]++
	return column
}

func (c *counter[K]) endPoint() {
	r, start := c.rows, len(c.rows.Index)
	for column := range c.counts {
		r.Index = append(r.Index, column)
	}
	slices.Sort(r.Index[start:])
	for _, column := range r.Index[start:] {
		r.Value = append(r.Value, c.counts[column])
		delete(c.counts, column)
	}
	r.Start = append(r.Start, len(r.Index))
}

// counts returns how often list adds each key for each point of x.
func counts[S interface {
	~[]P
	points.Set
}, P any, K comparable](x S, list func(c *counter[K], point P)) (points.Vectors, Map[S]) {
	run := func(z S, known map[K]int32) *counter[K] {
		c := &counter[K]{known, map[K]int32{}, points.NewSparse(len(known), len(z), 0), map[int32]float64{}}
		for _, point := range z {
			list(c, point)
			c.endPoint()
		}
		return c
	}
	trained := run(x, nil)
	known := trained.added
	return trained.rows, func(z S) points.Vectors { return run(z, known).rows }
}
