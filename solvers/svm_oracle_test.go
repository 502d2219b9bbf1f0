package solvers_test

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/solvers"
)

// svmOracle recomputes what an SVM claims from a scalar RBF formula.
type svmOracle struct {
	x     *mat.Dense
	gamma float64
}

func (o svmOracle) kernel(a, b []float64) float64 {
	r := floats.Distance(a, b, 2)
	return math.Exp(-o.gamma * r * r)
}

// gram returns k(z, x) for the rows of z.
func (o svmOracle) gram(z *mat.Dense) *mat.Dense {
	k := mat.NewDense(z.RawMatrix().Rows, o.x.RawMatrix().Rows, nil)
	k.Apply(func(i, j int, _ float64) float64 { return o.kernel(z.RawRowView(i), o.x.RawRowView(j)) }, k)
	return k
}

// values returns m's f at each row of z.
func (o svmOracle) values(m solvers.Machine, z *mat.Dense) []float64 {
	f := make([]float64, z.RawMatrix().Rows)
	for j := range f {
		f[j] = m.Intercept
		for i, row := range m.Support {
			f[j] += m.Coefficients[i] * o.kernel(o.x.RawRowView(row), z.RawRowView(j))
		}
	}
	return f
}

// solution returns m's coefficient and f at every training point, and ‖w‖².
func (o svmOracle) solution(m solvers.Machine) (coef, f []float64, squaredNorm float64) {
	f = o.values(m, o.x)
	coef = make([]float64, len(f))
	for i, row := range m.Support {
		coef[row] = m.Coefficients[i]
		squaredNorm += coef[row] * (f[row] - m.Intercept)
	}
	return coef, f, squaredNorm
}

// gap returns the violation of C-SVC's optimality conditions by a two-class machine.
func (o svmOracle) gap(m solvers.Machine, y []int, c float64) float64 {
	coef, f, _ := o.solution(m)
	up, low := math.Inf(-1), math.Inf(1)
	for i := range y {
		sign := svmSign(m, y[i])
		if coef[i] < max(sign*c, 0) {
			up = max(up, sign-f[i])
		}
		if coef[i] > min(sign*c, 0) {
			low = min(low, sign-f[i])
		}
	}
	return up - low
}

func svmSign(m solvers.Machine, label int) float64 {
	if label == m.Positive {
		return 1
	}
	return -1
}

// svmBlobs returns n points around k centres on a circle, labelled 30, 27, 24, … in turn.
func svmBlobs(n, k int, spread float64, seed uint64) (*mat.Dense, []int) {
	rng := rand.New(rand.NewPCG(seed, 1))
	x, y := mat.NewDense(n, 2, nil), make([]int, n)
	for i := range y {
		sin, cos := math.Sincos(2 * math.Pi * float64(i%k) / float64(k))
		x.SetRow(i, []float64{cos + spread*rng.NormFloat64(), sin + spread*rng.NormFloat64()})
		y[i] = 30 - 3*(i%k)
	}
	return x, y
}

func svmCells(m *mat.Dense) []float64 { return m.RawMatrix().Data }

func svmAgreement(a, b []int) float64 {
	same := 0
	for i := range a {
		if a[i] == b[i] {
			same++
		}
	}
	return float64(same) / float64(len(a))
}
