package lower_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/diff/fd"

	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

func TestSlopes(t *testing.T) {
	x, z := dense([]float64{0.5, 0, 1, 0.2}, []float64{1, 0.3, 0, 0}, []float64{0.1, 0.9, 0.4, 0.7}), []float64{0.3, 0.6, 0.8, 0.45}
	weights := dense([]float64{1, -2, 0.5}, []float64{0, 3, 1.5})
	for _, leaf := range vectorLeaves {
		if strings.Contains(leaf, "spline") || strings.Contains(leaf, "pyramid") || strings.Contains(leaf, "normalize") {
			continue
		}
		for _, text := range []string{leaf, "2*(" + leaf + "+0.5*on(2,rbf))*(poly+1)"} {
			b := bind(t, parse(t, text), x)
			at, err := kernels.Formula[[]float64](b.Kernel(), len(z))
			if err != nil {
				t.Fatal(err)
			}
			require := func(got []float64, err error, f func(z []float64) float64) {
				want := fd.Gradient(nil, f, z, &fd.Settings{Formula: fd.Central})
				if err != nil || !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= 1e-7*(1+math.Abs(b)) }) {
					t.Errorf("%s: the slopes are %v, %v; want %v", text, got, err, want)
				}
			}
			got := dense(z, z) // anything, to be overwritten
			err = b.Slopes(got, weights, z)
			for r := range weights.Rows {
				require(got.Row(r), err, func(z []float64) (sum float64) {
					for i, w := range weights.Row(r) {
						sum += w * at(z, x.Row(i))
					}
					return sum
				})
			}
			require(got.Row(0), b.SelfSlope(got.Row(0), z), func(z []float64) float64 { return at(z, z) })
		}
	}
}

func TestSlopesAtKinks(t *testing.T) {
	z, got := []float64{0, 2}, points.NewDense(1, 2)
	err := bind(t, parse(t, "matern(nu=0.5)+laplacian+intersection+chi2"), dense(z)).Slopes(got, dense([]float64{1}), z)
	if err != nil || !slices.Equal(got.Data, []float64{0, 0}) {
		t.Errorf("the slopes are %v, %v", got.Data, err)
	}
}

func TestSlopesRefuse(t *testing.T) {
	pair := dense([]float64{1, 2})
	for _, c := range []struct {
		kernel string
		x      points.Set
		z      []float64
		cause  string
	}{
		{"rbf", points.ToSparse(pair), []float64{1, 1}, "need dense vectors"},
		{"spline", pair, []float64{1, 1}, "cannot be differentiated"},
		{"normalize(linear)", pair, []float64{1, 1}, "cannot be differentiated"},
		{"on(1,rbf)", pair, []float64{1}, "have 1 features"},
		{"rbf", pair, []float64{1, math.NaN()}, "not finite"},
		{"chi2", pair, []float64{1, -1}, "no negative values"},
		{"hellinger", pair, []float64{1, 0}, "no finite slope by feature 1"},
	} {
		err := bind(t, parse(t, c.kernel), c.x).Slopes(points.NewDense(1, 2), dense([]float64{1}), c.z)
		if err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%s: the error is %v, want one with %q", c.kernel, err, c.cause)
		}
	}
}
