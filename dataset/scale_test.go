package dataset_test

import (
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
)

func TestScaling(t *testing.T) {
	// The columns: plain, far from 0, huge, constant, and constant but for rounding.
	x := mat.NewDense(3, 5, []float64{
		1, 1e9 + 1, -1.5e300, 0.1, 0.3,
		1, 1e9 + 1, -1.5e300, 0.1, math.Nextafter(0.3, 1),
		4, 1e9 + 4, 1.5e300, 0.1, 0.3,
	})
	rows := func(low, high float64) *mat.Dense {
		return mat.NewDense(3, 5, []float64{low, low, low, 0, 0, low, low, low, 0, 0, high, high, high, 0, 0})
	}
	for name, c := range map[string]struct {
		scaling dataset.Scaling
		want    *mat.Dense
	}{
		"range":    {must(dataset.RangeScaling(x)), rows(-1, 1)},
		"standard": {must(dataset.StandardScaling(x)), rows(-math.Sqrt2/2, math.Sqrt2)},
		"weighted": {must(dataset.StandardScaling(dataset.WithWeights(x, []float64{0, 1, 4}))), rows(-2, 0.5)},
	} {
		if got := must(c.scaling.Apply(x)); !mat.EqualApprox(got, c.want, 1e-7) {
			t.Errorf("%s: got\n%v", name, mat.Formatted(got))
		}
	}
}

func TestScalingOfSparsePoints(t *testing.T) {
	sparse := func(text string) dataset.Points { return must(readText(text, options{})).Points }
	s := must(dataset.RangeScaling(sparse("1 1:4\n1 2:-2\n")))
	for _, test := range []string{"1 1:2\n", "1 1:2 2000000000:1\n"} {
		if got := must(s.Apply(sparse(test))); !mat.Equal(got, mat.NewDense(1, 2, []float64{0, 1})) {
			t.Errorf("%q: got %v", test, got)
		}
	}
	if _, err := dataset.StandardScaling(sparse("1 2000000000:1\n")); err == nil || !strings.Contains(err.Error(), "too large") {
		t.Errorf("got %v", err)
	}
	if _, err := s.Apply(mat.NewDense(1, 3, nil)); err == nil || !strings.Contains(err.Error(), "3 features") {
		t.Errorf("got %v", err)
	}
}
