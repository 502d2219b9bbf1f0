package smo

import (
	"reflect"
	"testing"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/parallel"
	"github.com/mercer-go/mercer/internal/points"
)

func TestCopiesAreSolvedForTogether(t *testing.T) {
	x := points.NewDense(5, 1)
	copy(x.Data, []float64{7, 3, 7, 7, 7})
	p := compute.Problem{Rows: []int{0, 1, 2, 3, 4}, Sign: []int8{1, 1, 1, -1, 1}, Linear: []float64{-1, -1, -1, -1, -1}, Upper: []float64{0.1, 1, 0.2, 1, 0.3}}
	found, err := findCopies(t.Context(), parallel.Team{}, x)
	if err != nil {
		t.Fatal(err)
	}
	merged, into := found.merge(p)
	if !reflect.DeepEqual(merged.Rows, []int{0, 1, 0}) || !reflect.DeepEqual(into, []int{0, 1, 0, 2, 0}) {
		t.Fatalf("the rows are %v, and the variables went to %v", merged.Rows, into)
	}
	for sum, want := range map[float64][]float64{merged.Upper[0]: {0.1, 1, 0.2, 0, 0.3}, 0.2: {0.1, 1, 0.1, 0, 0}} {
		s := share(compute.Solution{Alpha: []float64{sum, 1, 0}, Gradient: []float64{4, 5, 6}}, into, p.Upper)
		if !reflect.DeepEqual(s.Alpha, want) || !reflect.DeepEqual(s.Gradient, []float64{4, 5, 4, 6, 4}) {
			t.Errorf("a sum of %v gives %+v", sum, s)
		}
	}
}
