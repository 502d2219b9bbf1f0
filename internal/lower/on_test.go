package lower_test

import (
	"errors"
	"testing"

	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

func TestGammaFollowsItsColumns(t *testing.T) {
	x := dense([]float64{0, 100, 4}, []float64{4, -100, 0}) // the outer columns have mean 2 and variance 4
	const want = "on([3,1],rbf(gamma=0.125)*on([1],chi2(gamma=0.5)))+on([2],rbf(gamma=1))"
	for _, x := range []points.Set{x, points.ToSparse(x)} {
		if got := bind(t, parse(t, "on([3,1],rbf*on(1,chi2))+on(2,rbf(gamma=auto))"), x).Kernel(); got.String() != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

// A column past the end of sparse points is 0, and one that a histogram kernel does not see may be negative.
func TestColumnsOfNarrowPoints(t *testing.T) {
	narrow, wide := [][]float64{{-1, 2, 0, 0}, {3, 1, 0, 0}}, [][]float64{{-2, 1, 5, 3}}
	narrowSet, wideSet := points.ToSparse(dense(narrow...).Slice(0, 2, 0, 2)), points.ToSparse(dense(wide...))
	for _, text := range []string{
		"on([4,2],rbf(lengthscale=[1,2]))", "on([4,2],rbf(lengthscale=[1,2]))+on([2,3],chi2)", "on([4,2],spline*hellinger)",
		"on([2,4],normalize(linear))", `on([2,4],func("first"))`, "on([4,3,2,1],pyramid)",
	} {
		requireEval(t, parse(t, text), narrow, wide, narrowSet, wideSet)
		requireEval(t, parse(t, text), wide, narrow, wideSet, narrowSet)
	}
}

func TestLinearOnColumnsStaysLinear(t *testing.T) {
	x := dense([]float64{1, 2, 3})
	source := bind(t, parse(t, "2*on([3,1],linear)"), x).Source()
	if c, ok := source.Program.Linear(); !ok || c != 2 || points.Stored(source.Vectors) != 2 {
		t.Errorf("the source is %+v", source)
	}
}

func TestMapOn(t *testing.T) {
	const text = "2*on([a],on([1],rbf()))+normalize(linear()*on([2,3],rbf()))"
	k := parse(t, text)
	got, err := lower.MapOn(k, func(on kernels.On) (kernels.On, error) {
		on.Columns, on.Names = append(on.Columns[:0], 6), nil
		return on, nil
	})
	if err != nil || got.String() != "2*on([7],on([1],rbf()))+normalize(linear()*on([7],rbf()))" || k.String() != text {
		t.Errorf("got %v, %v, and left %v", got, err, k)
	}
	if _, err := lower.MapOn(k, func(on kernels.On) (kernels.On, error) { return on, errors.ErrUnsupported }); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("the error is %v", err)
	}
}
