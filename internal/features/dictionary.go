// Package features computes the explicit feature vectors of kernels on strings,
// graphs and images.
package features

import (
	"context"
	"math"
	"slices"

	"github.com/mercer-go/mercer/internal/points"
)

// Map gives new points the features that the training points got. It is safe for
// concurrent use. The last column stands for all the features that training never
// saw: it is 0 for the training points, and gives a new point its true norm.
type Map[S points.Set] func(ctx context.Context, z S) (points.Vectors, error)

// keysPerPoll is how many keys of one point are counted between looks at the context: under a millisecond's worth.
const keysPerPoll = 1024

// counter counts the keys of one point after another into sparse rows.
type counter[K comparable] struct {
	known, added map[K]int32 // columns from training, which are only read, and new ones
	rows         *points.Sparse
	counts       map[int32]float64
	training     bool
}

// add counts key in the current point, and returns its column.
func (c *counter[K]) add(key K) int32 {
	column, ok := c.known[key]
	if !ok {
		if column, ok = c.added[key]; !ok {
			column = int32(len(c.known) + len(c.added))
			c.added[key] = column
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
	unseen := 0.0
	for _, column := range r.Index[start:] {
		if count := c.counts[column]; c.training || int(column) < len(c.known) {
			r.Value = append(r.Value, count)
		} else {
			unseen += count * count
		}
	}
	if r.Index = r.Index[:len(r.Value)]; unseen > 0 {
		r.Index, r.Value = append(r.Index, int32(len(c.known))), append(r.Value, math.Sqrt(unseen))
	}
	clear(c.counts)
	r.Start = append(r.Start, len(r.Index))
}

// counts returns how often list adds each key for each point of x. list may return early once ctx ends.
func counts[S interface {
	~[]P
	points.Set
}, P any, K comparable](ctx context.Context, x S, list func(ctx context.Context, c *counter[K], point P)) (points.Vectors, Map[S], error) {
	run := func(ctx context.Context, z S, known map[K]int32) (*counter[K], error) {
		c := &counter[K]{known, map[K]int32{}, points.NewSparse(len(known)+1, len(z), 0), map[int32]float64{}, known == nil}
		for _, point := range z {
			if list(ctx, c, point); ctx.Err() != nil {
				break
			}
			c.endPoint()
		}
		return c, ctx.Err()
	}
	trained, err := run(ctx, x, nil)
	if err != nil {
		return nil, nil, err
	}
	known := trained.added
	trained.rows.Cols = len(known) + 1
	return trained.rows, func(ctx context.Context, z S) (points.Vectors, error) {
		c, err := run(ctx, z, known)
		return c.rows, err
	}, nil
}
