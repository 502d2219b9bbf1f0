package modelfile

import (
	"io"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mercer-go/mercer/internal/points"
)

func TestValuesComeBackExactly(t *testing.T) {
	numbers := []float64{math.Copysign(0, -1), math.SmallestNonzeroFloat64, math.MaxFloat64, math.Inf(-1), math.NaN(), 0.1}
	ints, texts := []int{math.MinInt, 0, math.MaxInt}, []string{"", "日本", "a\x00b", ""}
	f := reread(t, func(f *File) {
		f.PutFloats("numbers", numbers)
		f.PutInts("ints", ints)
		f.PutStrings("texts", texts)
		f.PutBool("yes", true)
		f.PutBool("no", false)
		f.PutFloats("none", nil)
	})
	sameBits := func(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }
	if !slices.EqualFunc(f.Floats("numbers"), numbers, sameBits) || !slices.Equal(f.Ints("ints"), ints) ||
		!slices.Equal(f.Strings("texts"), texts) || !f.Bool("yes") || f.Bool("no") || f.Floats("none") != nil {
		t.Error("a value changed")
	}
	if err := f.Finish(); err != nil {
		t.Error(err)
	}
}

type pixel struct{ X, Y int }

func TestPointsComeBackExactly(t *testing.T) {
	matrix := &points.Dense{Rows: 2, Cols: 3, Stride: 3, Data: []float64{1, 2, 3, 4, 5, 6}}
	sparse := &points.Sparse{Cols: math.MaxInt32, Start: []int{0, 1, 1, 3}, Index: []int32{7, 0, math.MaxInt32 - 1}, Value: []float64{1, 2, 3}}
	for _, x := range []points.Set{
		matrix, matrix.Slice(0, 2, 1, 3), matrix.Slice(0, 0, 0, 3), matrix.Slice(0, 2, 0, 0),
		sparse, sparse.Slice(1, 3),
		points.Strings{"ACGT", "", "é"},
		points.Graphs{{Labels: []int{3, -1}, Edges: [][2]int{{0, 1}}}, {Labels: []int{5}}},
		points.Items{pixel{1, 2}, pixel{3, 4}},
		&points.Precomputed{K: matrix, Self: []float64{1, 6}, Column: []int{0, 2}},
		&points.Precomputed{K: matrix},
	} {
		f := reread(t, func(f *File) { f.PutPoints("x", x) })
		got := f.Points("x", reflect.TypeFor[pixel]())
		if err := f.Finish(); err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(points.Clone(got), points.Clone(x)) {
			t.Errorf("%+v came back as %+v", x, got)
		}
	}
}

func TestItemsThatWouldChangeAreRefused(t *testing.T) {
	type hidden struct{ x int }
	for _, item := range []any{hidden{1}, func() {}, math.NaN(), nil} {
		f := New()
		f.PutPoints("x", points.Items{item})
		if err := f.Write(io.Discard); err == nil || !strings.Contains(err.Error(), "cannot be saved") {
			t.Errorf("%T: %v", item, err)
		}
	}
}

func TestMalformedSections(t *testing.T) {
	shaped := func(n int, shape ...int) func(*File) {
		return func(f *File) { f.PutFloats("x", make([]float64, n)); f.PutInts("x.shape", shape) }
	}
	cut := func(lengths ...int) func(*File) {
		return func(f *File) { f.PutText("x", "abc"); f.PutInts("x.lengths", lengths) }
	}
	dense, texts := func(f *File) { f.Dense("x") }, func(f *File) { f.Strings("x") }
	for _, c := range []struct {
		cause    string
		put, get func(*File)
	}{
		{"is missing", func(*File) {}, func(f *File) { f.Int("x") }},
		{"wrong type", func(f *File) { f.PutFloat("x", 1) }, func(f *File) { f.Int("x") }},
		{"2 values, not one", func(f *File) { f.PutInts("x", []int{1, 2}) }, func(f *File) { f.Int("x") }},
		{`"later" is unknown`, func(f *File) { f.PutInt("later", 1) }, func(*File) {}},
		{`form "tensors"`, func(f *File) { f.PutText("x", "tensors") }, func(f *File) { f.Points("x", nil) }},
		{"kernels.Func", func(f *File) { f.PutPoints("x", points.Items{1}) }, func(f *File) { f.Points("x", nil) }},
		{"shape", shaped(6, 2, 2), dense},
		{"shape", shaped(6, -2, -3), dense},
		{"shape", shaped(6, 6), dense},
		{"shape", shaped(0, math.MaxInt, 0), dense},
		{"shape", shaped(0, math.MaxInt/2+1, 4), dense},
		{"shorter", cut(2, 2), texts},
		{"shorter", cut(-1, 4), texts},
		{"longer", cut(2), texts},
	} {
		f := reread(t, c.put)
		c.get(f)
		wantFormatError(t, f.Finish(), c.cause)
	}
}
