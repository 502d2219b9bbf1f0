package points

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func dense(rows, cols int, values ...float64) *Dense {
	return &Dense{Rows: rows, Cols: cols, Stride: cols, Data: values}
}

// triples returns a set of three points of every kind.
func triples() []Set {
	m := dense(3, 3, 1, 0, 2, 0, 0, 0, 2, 0, 5)
	return []Set{
		m, ToSparse(m), Strings{"a", "", "bc"}, Items{1, 2, 3},
		Graphs{{Labels: []int{1}}, {Labels: []int{1, 2}, Edges: [][2]int{{0, 1}}}, {}},
		&Precomputed{K: m, Self: []float64{1, 0, 5}, Column: []int{0, 1, 2}},
		Annotated{Set: m, Weights: []float64{1, 2, 3}, Noise: []float64{4, 5, 6}},
	}
}

func wantEqual(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

type foreign struct{}

func (foreign) Dims() (n, d int) { return 1, 1 }

func TestFromNamesTheFault(t *testing.T) {
	two := dense(2, 1, 1, 2)
	for _, c := range []struct {
		cause string
		x     Set
	}{
		{"nil", nil},
		{"nil", (*mat.Dense)(nil)},
		{"nil", Annotated{}},
		{"not a set of points", foreign{}},
		{"row 1, column 0", mat.NewDense(2, 2, []float64{0, 0, math.NaN(), 0})},
		{"row 0, column 4", &Sparse{Cols: 5, Start: []int{0, 1}, Index: []int32{4}, Value: []float64{math.Inf(-1)}}},
		{"1 indices but 0 values", &Sparse{Cols: 5, Start: []int{0, 1}, Index: []int32{4}}},
		{"spans entries", &Sparse{Cols: 5, Start: []int{0, 1}}},
		{"index 2", &Sparse{Cols: 5, Start: []int{0, 2}, Index: []int32{2, 2}, Value: []float64{1, 1}}},
		{"index 5", &Sparse{Cols: 5, Start: []int{0, 1}, Index: []int32{5}, Value: []float64{1}}},
		{"string 1", Strings{"a", "\xff"}},
		{"edge 0-1", Graphs{{Labels: []int{0}, Edges: [][2]int{{0, 1}}}}},
		{"1 values for 2 rows", &Precomputed{K: two, Self: []float64{1}}},
		{"reference point 1 of 1", &Precomputed{K: two, Column: []int{0, 1}}},
		{"1 weights for 2 points", Annotated{Set: two, Weights: []float64{1}}},
		{"point 1 has weight -1", Annotated{Set: two, Weights: []float64{1, -1}}},
		{"noise variance NaN", Annotated{Set: two, Noise: []float64{math.NaN(), 0}}},
	} {
		if _, err := From(c.x); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%+v: got error %v, want %q", c.x, err, c.cause)
		}
	}
}

func TestFromReadsEveryKindOfMatrix(t *testing.T) {
	m := mat.NewDense(3, 3, []float64{1, 2, 3, 4, 5, 6, 7, 8, 9})
	for _, x := range []mat.Matrix{m, m.T(), m.Slice(1, 3, 0, 2), m.ColView(1), mat.NewSymDense(2, []float64{1, 2, 0, 3}), mat.NewDiagDense(2, []float64{1, 2})} {
		a, err := From(x)
		if err != nil {
			t.Fatal(err)
		}
		for i := range Len(x) {
			wantEqual(t, a.Set.(*Dense).Row(i), mat.Row(nil, i, x))
		}
	}
}

func TestOuterAnnotationsWin(t *testing.T) {
	x := Strings{"a"}
	got, _ := From(Annotated{Set: Annotated{Set: x, Weights: []float64{1}, Noise: []float64{2}}, Weights: []float64{3}})
	wantEqual(t, got, Annotated{Set: x, Weights: []float64{3}, Noise: []float64{2}})
}

func TestSlicesSubsetsAndJoinsAgree(t *testing.T) {
	for _, x := range triples() {
		for cut := 1; cut < 3; cut++ {
			rotated, err := Concat(Slice(x, cut, 3), Slice(x, 0, cut))
			if err != nil {
				t.Fatal(err)
			}
			wantEqual(t, Clone(rotated), Subset(x, append(Range(cut, 3), Range(0, cut)...)))
		}
		wantEqual(t, Clone(x), x)
		wantEqual(t, Len(Subset(x, []int{2, 2, 2, 0})), 4)
		wantEqual(t, Len(Slice(x, 3, 3)), 0)
	}
}

func TestCloneSharesNothing(t *testing.T) {
	sets := triples()
	var clones []Set
	for _, x := range sets {
		clones = append(clones, Clone(x))
	}
	clear(sets[0].(*Dense).Data)
	clear(sets[1].(*Sparse).Value)
	clear(sets[1].(*Sparse).Index)
	clear(sets[2].(Strings))
	clear(sets[3].(Items))
	clear(sets[4].(Graphs)[1].Labels)
	clear(sets[4].(Graphs)[1].Edges)
	clear(sets[5].(*Precomputed).Self)
	clear(sets[6].(Annotated).Weights)
	wantEqual(t, clones, triples())
}

func TestConcatAcrossKinds(t *testing.T) {
	a, b := dense(1, 2, 0, 1), dense(1, 3, 2, 0, 3)
	joined, _ := Concat(Annotated{Set: a, Noise: []float64{4}}, Annotated{Set: ToSparse(b), Weights: []float64{5}})
	wantEqual(t, joined, Annotated{Set: ToSparse(dense(2, 3, 0, 1, 0, 2, 0, 3)), Weights: []float64{1, 5}, Noise: []float64{4, 0}})
	wantEqual(t, ToDense(ToSparse(b)), b)
	for _, other := range []Set{b, Strings{"a"}} {
		if _, err := Concat(a, other); err == nil || !strings.Contains(err.Error(), "to vectors of length 2") {
			t.Errorf("adding %s: %v", Describe(other), err)
		}
	}
}

func TestPrecomputedRowsRememberTheirColumns(t *testing.T) {
	gram := &Precomputed{K: dense(3, 3, 1, 2, 3, 2, 4, 5, 3, 5, 6)}
	part := Subset(Subset(gram, []int{2, 0, 1}), []int{0, 2}).(*Precomputed).WithDiagonal()
	if !slices.Equal(part.Column, []int{2, 1}) || !slices.Equal(part.Self, []float64{6, 4}) {
		t.Errorf("got %+v", part)
	}
	if test := (&Precomputed{K: gram.K.Slice(0, 2, 0, 3)}); test.WithDiagonal().Self != nil {
		t.Error("a test matrix was given a diagonal")
	}
}
