package features

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/mercer-go/mercer/internal/points"
)

// Subtrees counts the Weisfeiler-Lehman labels of each graph's nodes, at the
// start and after each iteration.
func Subtrees(ctx context.Context, x points.Graphs, iterations int) (points.Vectors, Map[points.Graphs], error) {
	// A first label is its own key, with no neighbourhood. A later one is the column
	// of the node's last label with those of its neighbours, so iterations never share one.
	type subtree struct {
		root       int
		later      bool
		neighbours string
	}
	return counts(ctx, x, func(ctx context.Context, c *counter[subtree], g points.Graph) {
		labels, next := make([]int32, len(g.Labels)), make([]int32, len(g.Labels))
		for v, label := range g.Labels {
			labels[v] = c.add(subtree{root: label})
		}
		adjacent := neighbours(g)
		var around []int32
		var key []byte
		for range iterations {
			for v := range labels {
				if v%keysPerPoll == 0 && ctx.Err() != nil {
					return
				}
				around, key = around[:0], key[:0]
				for _, u := range adjacent[v] {
					around = append(around, labels[u])
				}
				slices.Sort(around)
				for _, label := range around {
					key = binary.AppendUvarint(key, uint64(label))
				}
				next[v] = c.add(subtree{int(labels[v]), true, string(key)})
			}
			labels, next = next, labels
		}
	})
}

// Paths counts each graph's unordered pairs of connected nodes by their labels and distance.
func Paths(ctx context.Context, x points.Graphs) (points.Vectors, Map[points.Graphs], error) {
	type path struct{ low, high, length int }
	return counts(ctx, x, func(ctx context.Context, c *counter[path], g points.Graph) {
		adjacent := neighbours(g)
		distance := slices.Repeat([]int{-1}, len(adjacent))
		var queue []int
		for source, from := range g.Labels {
			if ctx.Err() != nil {
				return
			}
			queue, distance[source] = append(queue[:0], source), 0
			for head := 0; head < len(queue); head++ {
				for _, u := range adjacent[queue[head]] {
					if distance[u] < 0 {
						queue, distance[u] = append(queue, u), distance[queue[head]]+1
					}
				}
			}
			for _, v := range queue {
				if to := g.Labels[v]; v > source {
					c.add(path{min(from, to), max(from, to), distance[v]})
				}
				distance[v] = -1
			}
		}
	})
}

// neighbours lists the nodes adjacent to each node, once each.
func neighbours(g points.Graph) [][]int {
	adjacent := make([][]int, len(g.Labels))
	for _, e := range g.Edges {
		adjacent[e[0]] = append(adjacent[e[0]], e[1])
		adjacent[e[1]] = append(adjacent[e[1]], e[0])
	}
	for v, list := range adjacent {
		slices.Sort(list)
		adjacent[v] = slices.Compact(list)
	}
	return adjacent
}
