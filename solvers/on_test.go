package solvers_test

import (
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// extracted returns the given columns of x.
func extracted(x *mat.Dense, columns ...int) *mat.Dense {
	n, _ := x.Dims()
	out := mat.NewDense(n, len(columns), nil)
	for c, j := range columns {
		out.SetCol(c, mat.Col(nil, j, x))
	}
	return out
}

func TestOnEqualsAFitOnItsColumns(t *testing.T) {
	x, z := randomRows(0, trainRows, 6), randomRows(trainRows, trainRows+testRows, 6)
	y := make([]float64, trainRows)
	for i := range y {
		y[i] = float64(i % 3)
	}
	onBackends(t, func(t *testing.T, o solvers.Options) {
		o.Precision = accel.Float64
		for _, c := range []struct{ on, plain string }{
			{"on([5,2,3],rbf)", "rbf"},
			{"on([5,2,3],linear)", "linear"},
			{"on([5,2,3],spline)", "spline"},
			// The factors have different columns, so the backend chooses them.
			{"on(5,rbf(lengthscale=2))*on([3,2],rbf(lengthscale=[1,0.5]))", "rbf(lengthscale=[2,0.5,1])"},
			{"on([5,3],linear)+on(2,linear)", "linear"},
		} {
			for _, s := range everySolver {
				if !slices.Contains([]string{"svc", "krr", "gp", "pca"}, s.name) {
					continue
				}
				on := must(s.fit(t.Context(), training{must(kernels.Parse(c.on))(t), x, y, o}))(t)
				plain := must(s.fit(t.Context(), training{must(kernels.Parse(c.plain))(t), extracted(x, 4, 1, 2), y, o}))(t)
				want := must(allAnswers(t.Context(), plain, extracted(z, 4, 1, 2)))(t)
				for _, m := range []solvers.Model{on, reloaded(t, on)} {
					allNear(t, s.name+" with "+c.on, must(allAnswers(t.Context(), m, z))(t), want, 1e-6)
				}
			}
		}
	})
}
