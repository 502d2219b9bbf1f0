package parse

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/mercer-go/mercer/dataset/internal/scan"
	"github.com/mercer-go/mercer/internal/datafile"
	"github.com/mercer-go/mercer/internal/memory"
	"github.com/mercer-go/mercer/internal/points"
)

// graphReader builds graphs from the files of the TU format (Morris et al. 2020),
// which number the nodes of all the graphs together, from 1.
type graphReader struct {
	graphs points.Graphs
	nodes  []node
}

type node struct{ graph, index int }

// Graphs reads the one set of graphs in a folder.
func Graphs(ctx context.Context, folder string, entries []fs.DirEntry) (*Frame, error) {
	names := datafile.GraphSets(entries)
	if len(names) != 1 {
		return nil, fmt.Errorf("%s: a folder of graphs has one file named NAME%s, and this has %d", folder, datafile.IndicatorSuffix, len(names))
	}
	prefix := filepath.Join(folder, names[0])
	var r graphReader
	if _, err := eachLine(ctx, prefix+datafile.IndicatorSuffix, r.addNode); err != nil {
		return nil, err
	}
	if _, err := eachLine(ctx, prefix+datafile.EdgesSuffix, r.addEdge); err != nil {
		return nil, err
	}
	for i, g := range r.graphs {
		r.graphs[i].Edges = DistinctEdges(g.Edges)
	}
	nodesLabelled, err := linePerItem(ctx, prefix+datafile.NodeLabelsSuffix, len(r.nodes), "nodes", r.labelNode)
	if err != nil {
		return nil, err
	}
	f := &Frame{Schema: labelSchema(prefix + datafile.GraphLabelsSuffix), Points: r.graphs, Texts: make([]Cells, 1)}
	if f.NodeLabels = nodesLabelled; !nodesLabelled {
		f.Notes = []string{fmt.Sprintf("there is no %s, so all nodes count as alike", prefix+datafile.NodeLabelsSuffix)}
	}
	labelled, err := linePerItem(ctx, f.File, len(r.graphs), "graphs", func(l line, _ int) error {
		f.Texts[0].Add(l.label())
		f.endRow(l.at.Line)
		return nil
	})
	if !labelled {
		f.File, f.Rows, f.Texts[0].ends = folder, len(r.graphs), make([]int, len(r.graphs))
	}
	return f, err
}

// wholeNumber reads one that may be quoted, or written as 2.0e+00, as NumPy saves it.
func wholeNumber(text string) (int, bool) {
	text = strings.Trim(text, `"`)
	if i, err := strconv.Atoi(text); err == nil {
		return i, true
	}
	v, err := strconv.ParseFloat(text, 64)
	return int(v), err == nil && v == float64(int32(v))
}

func (r *graphReader) addNode(l line, _ int) error {
	g, ok := wholeNumber(l.text)
	if !ok || g < 1 || g > len(r.graphs)+1 {
		return l.at.Errorf("%s is not a graph's number: they count up from 1, so at most %d can come here", scan.Quote(l.text), len(r.graphs)+1)
	}
	if g > len(r.graphs) {
		r.graphs = append(r.graphs, points.Graph{})
	}
	graph := &r.graphs[g-1]
	r.nodes = append(r.nodes, node{g - 1, len(graph.Labels)})
	graph.Labels = append(graph.Labels, 0)
	return nil
}

func (r *graphReader) addEdge(l line, _ int) error {
	fields := strings.FieldsFunc(l.text, func(r rune) bool { return r == ',' || r == ';' || r == '"' || isSpace(r) })
	if len(fields) == 0 {
		return nil
	}
	if len(fields) != 2 {
		return l.at.Errorf("%s is not an edge, which is two node numbers", scan.Quote(l.text))
	}
	var ends [2]node
	for k, field := range fields {
		i, ok := wholeNumber(field)
		if !ok || i < 1 || i > len(r.nodes) {
			l.at.Column = k + 1
			return l.at.Errorf("%s is not a node: they are numbered from 1 to %d", scan.Quote(field), len(r.nodes))
		}
		ends[k] = r.nodes[i-1]
	}
	if ends[0].graph != ends[1].graph {
		return l.at.Errorf("the edge joins graph %d to graph %d", ends[0].graph+1, ends[1].graph+1)
	}
	graph := &r.graphs[ends[0].graph]
	graph.Edges = append(graph.Edges, [2]int{ends[0].index, ends[1].index})
	return nil
}

func (r *graphReader) labelNode(l line, i int) error {
	label, ok := wholeNumber(l.text)
	if !ok {
		return l.at.Errorf("%s is not a node's label, which is one whole number", scan.Quote(l.text))
	}
	r.graphs[r.nodes[i].graph].Labels[r.nodes[i].index] = label
	return nil
}

// DistinctEdges returns each undirected edge once, in order, with its lower node first.
func DistinctEdges(edges [][2]int) [][2]int {
	out := make([][2]int, len(edges))
	for k, e := range edges {
		out[k] = [2]int{min(e[0], e[1]), max(e[0], e[1])}
	}
	slices.SortFunc(out, func(a, b [2]int) int { return slices.Compare(a[:], b[:]) })
	return slices.Compact(out)
}

// linePerItem is eachLine for an optional file of exactly n lines.
func linePerItem(ctx context.Context, path string, n int, items string, use func(l line, i int) error) (found bool, err error) {
	count, err := eachLine(ctx, path, func(l line, i int) error {
		if i >= n {
			return nil
		}
		return use(l, i)
	})
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err == nil && count != n {
		err = fmt.Errorf("%s: there are %d labels for %d %s: give one to a line", path, count, n, items)
	}
	return true, err
}

// eachLine calls use on the lines of a file that are not blank, and returns their number.
func eachLine(ctx context.Context, path string, use func(l line, i int) error) (n int, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	source, err := scan.New(file, path)
	if err != nil {
		return 0, err
	}
	const lineBytes = 32 // that a node or an edge takes, with the spare room of its list
	var held memory.Growth
	for l, err := range lines(ctx, source) {
		if err == nil {
			err = use(l, n)
		}
		if err != nil {
			return n, err
		}
		if err := held.Add(lineBytes); err != nil {
			return n, l.at.Errorf("%w: use fewer graphs", err)
		}
		n++
	}
	return n, nil
}
