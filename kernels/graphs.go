package kernels

import (
	"context"

	"github.com/mercer-go/mercer/internal/features"
	"github.com/mercer-go/mercer/internal/points"
)

// WeisfeilerLehman is the subtree kernel on graphs with node labels
// (Shervashidze et al. 2011). An iteration gives each node a new label that
// stands for its own and those of its neighbours. The kernel counts the pairs of
// nodes, one from each graph, whose labels are equal: at the start, and after
// each iteration.
type WeisfeilerLehman struct {
	Iterations int // at most 100; 3 by default
}

func (k WeisfeilerLehman) String() string { return format(k) }

func (k WeisfeilerLehman) form() form {
	return form{name: "wl", kernel: &k, settings: []setting{count("iterations", &k.Iterations, 3, 100)}}
}

func (k WeisfeilerLehman) at(g, h points.Graph) float64 {
	return pairProduct(features.Subtrees(context.Background(), points.Graphs{g, h}, k.Iterations))
}

// ShortestPath is the kernel Σᵤ φᵤ(g)·φᵤ(h) on graphs with node labels, where φᵤ
// counts the unordered pairs of connected nodes with two given labels at a given
// distance (Borgwardt and Kriegel 2005). Solvers take graphs of up to 10,000 nodes.
type ShortestPath struct{}

func (k ShortestPath) String() string { return format(k) }

func (k ShortestPath) form() form { return form{name: "shortest_path", kernel: &k} }

func (ShortestPath) at(g, h points.Graph) float64 {
	return pairProduct(features.Paths(context.Background(), points.Graphs{g, h}))
}
