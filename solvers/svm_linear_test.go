package solvers_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// weightsOf returns w = Σ cᵢ·xᵢ.
func weightsOf(m solvers.Machine, x *mat.Dense) []float64 {
	w := make([]float64, x.RawMatrix().Cols)
	for i, row := range m.Support {
		floats.AddScaled(w, m.Coefficients[i], x.RawRowView(row))
	}
	return w
}

// spread returns the rows of x with their features this far apart.
func spread(t *testing.T, x *mat.Dense, apart int) dataset.Points {
	rows := make([]dataset.SparseVector, x.RawMatrix().Rows)
	for i := range rows {
		for j, v := range x.RawRowView(i) {
			if v != 0 {
				rows[i].Index, rows[i].Value = append(rows[i].Index, j*apart), append(rows[i].Value, v)
			}
		}
	}
	return must(dataset.Sparse(rows))(t)
}

// The classes are unequal and far from the origin, so a penalised intercept would give another answer.
func TestLinearMachinesAreOptimal(t *testing.T) {
	const n, d, c = 900, 6, 2
	rng, x, y, z := rand.New(rand.NewPCG(1, 2)), mat.NewDense(n, d, nil), make([]int, n), make([]float64, n)
	for i := range n {
		for j := range d {
			x.Set(i, j, float64(rng.IntN(2))*rng.NormFloat64())
		}
		x.Set(i, 0, 5+rng.NormFloat64())
		if z[i] = floats.Sum(x.RawRowView(i)) + rng.NormFloat64(); z[i] > 6.5 {
			y[i] = 1
		}
	}
	for name, data := range map[string]dataset.Points{"dense": x, "sparse": spread(t, x, 1), "of few features in use": spread(t, x, 1e6)} {
		t.Run(name, func(t *testing.T) {
			svc := must(solvers.SVC{Kernel: kernels.Linear{}, C: c}.Fit(t.Context(), data, y))(t)
			svr := must(solvers.SVR{Kernel: kernels.Linear{}, C: c, Epsilon: 0.5}.Fit(t.Context(), data, z))(t)
			for k, model := range []svmModel{svc, svr} {
				m := model.Machines()[0]
				w, f := weightsOf(m, x), make([]float64, n)
				primal := floats.Dot(w, w) / 2
				dual := primal
				for i := range n {
					f[i] = floats.Dot(w, x.RawRowView(i)) + m.Intercept
					primal += c * max(0, []float64{1 - svmSign(m, y[i])*f[i], math.Abs(z[i]-f[i]) - 0.5}[k])
				}
				for i, row := range m.Support {
					dual -= []float64{math.Abs(m.Coefficients[i]), z[row]*m.Coefficients[i] - 0.5*math.Abs(m.Coefficients[i])}[k]
				}
				near(t, "Σβ", floats.Sum(m.Coefficients), 0, 1e-9)
				near(t, "max |β|", floats.Norm(m.Coefficients, math.Inf(1)), c, 0)
				near(t, "duality gap", primal+dual, 0, 1e-4*primal)
				allNear(t, "f", svmValues(t, model, data), f, 1e-9)
			}
		})
	}
}

func TestLinearModelsIgnoreUnseenFeatures(t *testing.T) {
	x, y := dataset.Regression(40, 3, 0.1, 1)
	z := dataset.Normal(5, 4, 2)
	for _, apart := range []int{1, 1e6} {
		m := must(solvers.KRR{Kernel: kernels.Linear{}, Lambda: 1}.Fit(t.Context(), spread(t, x, apart), y))(t)
		want := entries(times(z.Slice(0, 5, 0, 3), times(x.T(), m.Coefficients())))
		allNear(t, "f", must(m.Predict(t.Context(), spread(t, z, apart)))(t), want, 1e-12)
	}
}
