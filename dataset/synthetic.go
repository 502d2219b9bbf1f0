package dataset

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/internal/points"
)

// Each use of a seed draws from its own stream, so that targets do not repeat the points.
const (
	streamPoints = iota + 1
	streamTargets
)

func random(seed, stream uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, stream)) }

// Normal returns n points of d independent standard normal features.
// With the same d and seed, a larger set begins with the smaller one.
// Like every generator here, it returns an empty matrix unless its sizes are positive.
func Normal(n, d int, seed uint64) *mat.Dense {
	x := points.NewDense(max(n, 0), max(d, 0))
	rng := random(seed, streamPoints)
	for i := range x.Data {
		x.Data[i] = rng.NormFloat64()
	}
	return matrix(x)
}

// Regression returns x = Normal(n, d, seed) and the smooth targets
//
//	y = sin(2u·x) + ½(v·x)² − ½ + noise·ε,
//
// where u and v are unit vectors that depend only on d and the seed, and ε is standard normal.
func Regression(n, d int, noise float64, seed uint64) (x *mat.Dense, y []float64) {
	x = Normal(n, d, seed)
	n, d = x.Dims()
	rng := random(seed, streamTargets)
	u, v := direction(d, rng), direction(d, rng)
	y = make([]float64, n)
	for i := range y {
		s, t := floats.Dot(u, x.RawRowView(i)), floats.Dot(v, x.RawRowView(i))
		y[i] = math.Sin(2*s) + (t*t-1)/2 + noise*rng.NormFloat64()
	}
	return x, y
}

// Classification returns the points of Regression, labelled 1 where its target
// is positive and 0 elsewhere. The classes are near in size, and noise makes them overlap.
func Classification(n, d int, noise float64, seed uint64) (x *mat.Dense, y []int) {
	x, target := Regression(n, d, noise, seed)
	y = make([]int, len(target))
	for i, t := range target {
		if t > 0 {
			y[i] = 1
		}
	}
	return x, y
}

func direction(d int, rng *rand.Rand) []float64 {
	u := make([]float64, d)
	for j := range u {
		u[j] = rng.NormFloat64()
	}
	floats.Scale(1/floats.Norm(u, 2), u)
	return u
}

// Moons returns n points in the plane on two interleaved half circles of radius 1,
// labelled 0 and 1 in turn, with normal noise of the given standard deviation.
func Moons(n int, noise float64, seed uint64) (x *mat.Dense, y []int) {
	return twoCurves(n, noise, seed, func(label int, t float64) (float64, float64) {
		sin, cos := math.Sincos(math.Pi * t)
		if label == 1 {
			return 1 - cos, 0.5 - sin
		}
		return cos, sin
	})
}

// Circles returns n points in the plane on circles of radius 1 and ½ about the origin,
// labelled 0 and 1 in turn, with normal noise of the given standard deviation.
func Circles(n int, noise float64, seed uint64) (x *mat.Dense, y []int) {
	return twoCurves(n, noise, seed, func(label int, t float64) (float64, float64) {
		sin, cos := math.Sincos(2 * math.Pi * t)
		radius := 1 - float64(label)/2
		return radius * cos, radius * sin
	})
}

// twoCurves samples each label's curve at uniform t in [0, 1).
func twoCurves(n int, noise float64, seed uint64, curve func(label int, t float64) (float64, float64)) (*mat.Dense, []int) {
	x := points.NewDense(max(n, 0), 2)
	y := make([]int, x.Rows)
	rng := random(seed, streamPoints)
	for i := range y {
		y[i] = i % 2
		a, b := curve(y[i], rng.Float64())
		x.Row(i)[0], x.Row(i)[1] = a+noise*rng.NormFloat64(), b+noise*rng.NormFloat64()
	}
	return matrix(x), y
}
