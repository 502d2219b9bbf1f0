package solvers_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

// The oracles for KRR and GP are the textbook equations, solved by gonum.

// bell is the kernel of most tests, and bellMatrix its values k(Z,X).
var bell = kernels.RBF{Gamma: 0.3}

func bellMatrix(z, x *mat.Dense) *mat.Dense {
	k := mat.NewDense(z.RawMatrix().Rows, x.RawMatrix().Rows, nil)
	k.Apply(func(i, j int, _ float64) float64 {
		r := floats.Distance(z.RawRowView(i), x.RawRowView(j), 2)
		return math.Exp(-bell.Gamma * r * r)
	}, k)
	return k
}

// ridgeOracle returns f(Z) for the f = k(·,X)·α + b that solves (W·K + λI)·α + W·b = W·y,
// with Σα = 0 if there is an intercept and b = 0 if not.
func ridgeOracle(t *testing.T, x, z *mat.Dense, y, weights []float64, lambda float64, intercept bool) []float64 {
	n := len(y)
	a, b := mat.NewDense(n+1, n+1, nil), mat.NewDense(n+1, 1, nil)
	a.Copy(bellMatrix(x, x))
	a.Set(n, n, 1)
	for i, w := range orOnes(weights, n) {
		a.Set(i, n, 1)
		floats.Scale(w, a.RawRowView(i))
		a.Set(i, i, a.At(i, i)+lambda)
		b.Set(i, 0, w*y[i])
		if intercept {
			a.Set(n, i, 1)
			a.Set(n, n, 0)
		}
	}
	return expand(bellMatrix(z, x), solved(t, a, b))
}

// nystromOracle is ridgeOracle for an f = k(·,C)·β + b, from the normal equations.
func nystromOracle(t *testing.T, x, centers, z *mat.Dense, y, weights []float64, lambda float64, intercept bool) []float64 {
	n, m := len(y), centers.RawMatrix().Rows
	design, penalty := mat.NewDense(n, m+1, nil), mat.NewDense(m+1, m+1, nil)
	design.Copy(bellMatrix(x, centers))
	penalty.Copy(bellMatrix(centers, centers))
	penalty.Scale(lambda, penalty)
	if intercept {
		design.SetCol(m, orOnes(nil, n))
	} else {
		penalty.Set(m, m, 1)
	}
	weighted := mat.DenseCopyOf(design.T())
	for j := range m + 1 {
		floats.Mul(weighted.RawRowView(j), orOnes(weights, n))
	}
	penalty.Add(penalty, times(weighted, design))
	return expand(bellMatrix(z, centers), solved(t, penalty, times(weighted, column(y))))
}

// expand returns k·α + b for the column of α followed by b.
func expand(k, coefficients *mat.Dense) []float64 {
	_, n := k.Dims()
	f := mat.Col(nil, 0, times(k, coefficients.Slice(0, n, 0, 1)))
	floats.AddConst(coefficients.At(n, 0), f)
	return f
}

// conditioned is a Gaussian process at some points, given its observations.
type conditioned struct {
	mean       []float64
	covariance *mat.Dense
	likelihood float64
}

// conditionOracle takes the covariances of f(X), of f(Z) with f(X), and of f(Z).
func conditionOracle(t *testing.T, xx, zx, zz *mat.Dense, y, noise []float64) conditioned {
	var a, covariance mat.Dense
	a.Add(xx, mat.NewDiagDense(len(y), noise))
	alpha := solved(t, &a, column(y))
	covariance.Sub(zz, times(zx, solved(t, &a, zx.T())))
	logDet, _ := mat.LogDet(&a)
	deviance := floats.Dot(y, mat.Col(nil, 0, alpha)) + logDet + float64(len(y))*math.Log(2*math.Pi)
	return conditioned{mat.Col(nil, 0, times(zx, alpha)), &covariance, -deviance / 2}
}

func gpOracle(t *testing.T, x, z *mat.Dense, y, noise []float64) conditioned {
	return conditionOracle(t, bellMatrix(x, x), bellMatrix(z, x), bellMatrix(z, z), y, noise)
}

// inducingOracle is Titsias's posterior and bound, in which K is Q = K_·m·K_mm⁻¹·K_m·
// wherever X takes part.
func inducingOracle(t *testing.T, x, centers, z *mat.Dense, y, noise []float64) conditioned {
	projected := solved(t, bellMatrix(centers, centers), bellMatrix(centers, x))
	q := times(bellMatrix(x, centers), projected)
	c := conditionOracle(t, q, times(bellMatrix(z, centers), projected), bellMatrix(z, z), y, noise)
	for i, v := range noise {
		c.likelihood -= (1 - q.At(i, i)) / v / 2
	}
	return c
}

// std returns the deviations with this much noise added.
func (c conditioned) std(noise float64) []float64 {
	std := make([]float64, len(c.mean))
	for i := range std {
		std[i] = math.Sqrt(c.covariance.At(i, i) + noise)
	}
	return std
}

func solved(t *testing.T, a, b mat.Matrix) *mat.Dense {
	var x mat.Dense
	if err := x.Solve(a, b); err != nil {
		t.Fatal(err)
	}
	return &x
}

func times(a, b mat.Matrix) *mat.Dense {
	var c mat.Dense
	c.Mul(a, b)
	return &c
}

func column(v []float64) *mat.Dense { return mat.NewDense(len(v), 1, v) }

func entries(m mat.Matrix) []float64 { return mat.DenseCopyOf(m).RawMatrix().Data }

func filled(v float64, n int) []float64 { return slices.Repeat([]float64{v}, n) }

func orOnes(weights []float64, n int) []float64 {
	if weights == nil {
		return filled(1, n)
	}
	return weights
}

// cycle repeats the values to length n.
func cycle(n int, values ...float64) []float64 { return slices.Repeat(values, n)[:n] }

// rowsOf returns the given rows of x.
func rowsOf(x *mat.Dense, rows ...int) *mat.Dense {
	out := mat.NewDense(len(rows), x.RawMatrix().Cols, nil)
	for k, i := range rows {
		out.SetRow(k, x.RawRowView(i))
	}
	return out
}

// rowRange returns rows i0 to i1 of x, the end excluded.
func rowRange(x *mat.Dense, i0, i1 int) *mat.Dense {
	return x.Slice(i0, i1, 0, x.RawMatrix().Cols).(*mat.Dense)
}

// withoutRow returns all the rows of x but one.
func withoutRow(x *mat.Dense, i int) *mat.Dense {
	n, d := x.Dims()
	return mat.NewDense(n-1, d, slices.Delete(entries(x), i*d, (i+1)*d))
}

func withoutValue(v []float64, i int) []float64 { return slices.Concat(v[:i], v[i+1:]) }

func rootMeanSquare(got, want []float64) float64 {
	return floats.Distance(got, want, 2) / math.Sqrt(float64(len(want)))
}

// accuracyOf is how close the predictions of a well-conditioned fit must be.
func accuracyOf(o solvers.Options) float64 {
	if o.Precision == accel.Float32 {
		return 1e-3
	}
	return 1e-8
}
