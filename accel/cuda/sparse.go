package cuda

import (
	"slices"

	"github.com/mercer-go/mercer/accel/cuda/internal/kernel"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// sparsityOf leaves out what only an index of all the points would care about.
func sparsityOf(x *points.Sparse) compute.Sparsity {
	n, d := x.Dims()
	return compute.Sparsity{N: n, Width: d, Stored: float64(points.Stored(x)) / float64(max(n, 1))}
}

// worthDensifying weighs a tile's multiply-add for every feature against a search and a branch for each stored one.
func (t tuning) worthDensifying(s compute.Sparsity) bool {
	return s.N > 0 && float64(s.N)*float64(s.Width) <= float64(t.denseEntries) && float64(s.Width) <= float64(t.sparsity)*s.Stored
}

// sparseWidth takes the two forms to cost the same where one gives way to the other.
func (t tuning) sparseWidth(s compute.Sparsity) float64 {
	if t.worthDensifying(s) {
		return float64(s.Width)
	}
	return float64(t.sparsity) * s.Stored
}

func (c *call) putSparse(alloc allocator, prog program, x *points.Sparse) set {
	n, d := x.Dims()
	start, first := make([]int, n+1), 0
	for i, offset := range x.Start {
		first = x.Start[0]
		start[i] = offset - first
	}
	index := invert(x)
	return c.pack(alloc, prog, kernel.Set{
		Count: n, Width: d, Start: put(c, alloc, start),
		Index: put(c, alloc, x.Index[first:][:start[n]]), Values: put(c, alloc, x.Value[first:][:start[n]]),
		RunStart: put(c, alloc, index.runStart), Features: put(c, alloc, index.features), Holders: put(c, alloc, index.holders),
		First: put(c, alloc, index.first), ByFeature: put(c, alloc, reals(index.byFeature, prog.p)),
	})
}

// invertedIndex is that of each run of points that a tile takes, as program.cuh defines it.
type invertedIndex struct {
	runStart, first []int
	features        []int32
	holders         []uint64
	byFeature       []float64
}

func invert(x *points.Sparse) invertedIndex {
	n := points.Len(x)
	index := invertedIndex{runStart: []int{0}, byFeature: make([]float64, 0, points.Stored(x))}
	var keys []int // feature·Tile + point, for each stored value of a run
	for i0 := 0; i0 < n; i0 += kernel.Tile {
		var next [kernel.Tile]int // of each point's values
		keys = keys[:0]
		for point := range min(kernel.Tile, n-i0) {
			features, _ := x.Row(i0 + point)
			for _, feature := range features {
				keys = append(keys, int(feature)*kernel.Tile+point)
			}
			next[point] = x.Start[i0+point]
		}
		slices.Sort(keys)
		for k, key := range keys {
			feature, point := key/kernel.Tile, key%kernel.Tile
			if k == 0 || feature != keys[k-1]/kernel.Tile {
				index.features, index.holders, index.first = append(index.features, int32(feature)), append(index.holders, 0), append(index.first, len(index.byFeature))
			}
			index.holders[len(index.holders)-1] |= 1 << point
			index.byFeature = append(index.byFeature, x.Value[next[point]])
			next[point]++
		}
		index.runStart = append(index.runStart, len(index.features))
	}
	return index
}
