package modelfile

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"

	"github.com/mercer-go/mercer/internal/points"
)

// maxEmptySide bounds the other side of a matrix without values, which the
// length of the file does not.
const maxEmptySide = 1 << 24

// PutDense adds a matrix, row by row, as name and its shape as name.shape.
func (f *File) PutDense(name string, m *points.Dense) {
	values := make([]float64, 0, m.Rows*m.Cols)
	for i := 0; len(values) < cap(values); i++ {
		values = append(values, m.Row(i)...)
	}
	f.PutFloats(name, values)
	f.PutInts(name+".shape", []int{m.Rows, m.Cols})
}

// Dense returns what PutDense stored.
func (f *File) Dense(name string) *points.Dense {
	values, shape := f.Floats(name), f.Ints(name+".shape")
	if !f.Require(len(shape) == 2 && fills(len(values), shape[0], shape[1]), "section %q does not have the shape it states", name) {
		return &points.Dense{}
	}
	return &points.Dense{Rows: shape[0], Cols: shape[1], Stride: shape[1], Data: values}
}

// fills reports whether n values make a rows×cols matrix.
func fills(n, rows, cols int) bool {
	if n == 0 {
		return min(rows, cols) == 0 && max(rows, cols) <= maxEmptySide
	}
	return cols > 0 && n%cols == 0 && n/cols == rows
}

// PutPoints adds a point set: its form as name, and its content as name.*.
func (f *File) PutPoints(name string, x points.Set) {
	switch x := x.(type) {
	case *points.Dense:
		f.PutText(name, "dense")
		f.PutDense(name+".values", x)
	case *points.Sparse:
		f.PutText(name, "sparse")
		f.putSparse(name, x)
	case points.Strings:
		f.PutText(name, "strings")
		f.PutStrings(name+".text", x)
	case points.Graphs:
		f.PutText(name, "graphs")
		f.putGraphs(name, x)
	case points.Items:
		f.PutText(name, "items")
		f.putItems(name, x)
	case *points.Precomputed:
		f.PutText(name, "precomputed")
		f.PutDense(name+".values", x.K)
		f.PutFloats(name+".self", x.Self)
		f.PutInts(name+".column", x.Column)
	default:
		f.Fail(fmt.Errorf("points of type %T cannot be saved", x))
	}
}

// Points returns what PutPoints stored. item is the type of the values in a set
// of points.Items, and may be nil for any other set.
func (f *File) Points(name string, item reflect.Type) points.Set {
	switch form := f.Text(name); form {
	case "dense":
		return f.Dense(name + ".values")
	case "sparse":
		return f.sparse(name)
	case "strings":
		return points.Strings(f.Strings(name + ".text"))
	case "graphs":
		return f.graphs(name)
	case "items":
		return f.items(name, item)
	case "precomputed":
		return &points.Precomputed{K: f.Dense(name + ".values"), Self: f.Floats(name + ".self"), Column: f.Ints(name + ".column")}
	default:
		f.Require(false, "points of form %q are unknown to this release; use a newer Mercer", form)
		return &points.Dense{}
	}
}

func (f *File) putSparse(name string, x *points.Sparse) {
	var (
		index   []int32
		values  []float64
		lengths = make([]int, points.Len(x))
	)
	for i := range lengths {
		rowIndex, rowValues := x.Row(i)
		index, values, lengths[i] = append(index, rowIndex...), append(values, rowValues...), len(rowIndex)
	}
	f.PutInt(name+".width", x.Cols)
	put(f, name+".index", int32Element, index)
	f.PutInts(name+".index.lengths", lengths)
	f.PutFloats(name+".values", values)
}

func (f *File) sparse(name string) *points.Sparse {
	x := &points.Sparse{
		Cols:  f.Int(name + ".width"),
		Start: []int{0},
		Index: get[int32](f, name+".index", int32Element),
		Value: f.Floats(name + ".values"),
	}
	for i, row := range split(f, name+".index", x.Index) {
		x.Start = append(x.Start, x.Start[i]+len(row))
	}
	if !f.Require(len(x.Value) == len(x.Index) && x.Cols >= 0 && x.Cols-1 <= math.MaxInt32, "the sparse points in %q do not add up", name) {
		return &points.Sparse{}
	}
	return x
}

func (f *File) putGraphs(name string, x points.Graphs) {
	var labels, labelLengths, ends, endLengths []int
	for _, g := range x {
		labels, labelLengths = append(labels, g.Labels...), append(labelLengths, len(g.Labels))
		for _, edge := range g.Edges {
			ends = append(ends, edge[:]...)
		}
		endLengths = append(endLengths, 2*len(g.Edges))
	}
	f.PutInts(name+".labels", labels)
	f.PutInts(name+".labels.lengths", labelLengths)
	f.PutInts(name+".edges", ends)
	f.PutInts(name+".edges.lengths", endLengths)
}

func (f *File) graphs(name string) points.Graphs {
	labels := split(f, name+".labels", f.Ints(name+".labels"))
	ends := split(f, name+".edges", f.Ints(name+".edges"))
	if !f.Require(len(labels) == len(ends), "the graphs in %q do not add up", name) {
		return nil
	}
	x := make(points.Graphs, len(labels))
	for i := range x {
		x[i].Labels = labels[i]
		f.Require(len(ends[i])%2 == 0, "an edge in %q has one end", name)
		for e := ends[i]; len(e) >= 2; e = e[2:] {
			x[i].Edges = append(x[i].Edges, [2]int(e))
		}
	}
	return x
}

// putItems stores each item as JSON, which drops unexported fields without a
// word: so each must be seen to come back as it was.
func (f *File) putItems(name string, x points.Items) {
	texts := make([]string, len(x))
	for i, item := range x {
		text, err := json.Marshal(item)
		if err != nil {
			f.Fail(fmt.Errorf("points of type %T cannot be saved: %w", item, err))
			return
		}
		texts[i] = string(text)
		if item == nil || !survives(item, texts[i]) {
			f.Fail(fmt.Errorf("points of type %T cannot be saved: they do not come back from JSON unchanged; export their fields, or give them MarshalJSON and UnmarshalJSON", item))
			return
		}
	}
	f.PutStrings(name+".json", texts)
}

func survives(item any, text string) bool {
	back, err := parseItem(text, reflect.TypeOf(item))
	return err == nil && reflect.DeepEqual(back, item)
}

func (f *File) items(name string, item reflect.Type) points.Items {
	if !f.Require(item != nil, "its points need a kernel made by kernels.Func") {
		return nil
	}
	var x points.Items
	for _, text := range f.Strings(name + ".json") {
		v, err := parseItem(text, item)
		if err != nil {
			f.Fail(fmt.Errorf("the saved points are not of type %v, which the kernel takes: %w", item, err))
			return nil
		}
		x = append(x, v)
	}
	return x
}

func parseItem(text string, t reflect.Type) (any, error) {
	v := reflect.New(t)
	err := json.Unmarshal([]byte(text), v.Interface())
	return v.Elem().Interface(), err
}
