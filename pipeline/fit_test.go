package pipeline_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/pipeline"
)

// sample is points in the plane, whose features differ in size, with their targets.
type sample struct {
	x [][2]float64
	y []float64
}

func newSample(n int) (s sample) {
	for i := range n {
		u, v := math.Sin(float64(3*i)), math.Cos(float64(i*i))
		s.x, s.y = append(s.x, [2]float64{2000 + 10*u, v / 2}), append(s.y, 300+20*u*v+5*v)
	}
	return s
}

// text writes the table, with its targets in another unit.
func (s sample) text(unit float64) string {
	var b strings.Builder
	b.WriteString("u,v,y\n")
	for i, x := range s.x {
		fmt.Fprintf(&b, "%v,%v,%v\n", x[0], x[1], unit*s.y[i])
	}
	return b.String()
}

func square(x float64) float64 { return x * x }

type formula func(a, b [2]float64) float64

// posterior is the textbook's mean and variance at z, given a constant prior mean.
func (s sample) posterior(k formula, noise, prior float64, z [2]float64) (mean, variance float64) {
	n := len(s.x)
	a, cross := mat.NewDense(n, n, nil), mat.NewVecDense(n, nil)
	for i, x := range s.x {
		for j, other := range s.x {
			a.Set(i, j, k(x, other))
		}
		a.Set(i, i, a.At(i, i)+noise)
		cross.SetVec(i, k(x, z))
	}
	var w mat.VecDense
	must(0, w.SolveVec(a, cross))
	for i, y := range s.y {
		mean += w.AtVec(i) * (y - prior)
	}
	return prior + mean, k(z, z) - mat.Dot(&w, cross)
}

// standardised is the RBF kernel on the features as the sample's deviations scale them.
func (s sample) standardised(gamma float64) formula {
	var variances [2]float64
	for j := range variances {
		var column []float64
		for _, x := range s.x {
			column = append(column, x[j])
		}
		variances[j] = stat.PopVariance(column, nil)
	}
	return func(a, b [2]float64) float64 {
		return math.Exp(-gamma * (square(a[0]-b[0])/variances[0] + square(a[1]-b[1])/variances[1]))
	}
}

func TestGPAgainstTheTextbook(t *testing.T) {
	s, z := newSample(25), [2]float64{2003, 0.1}
	squared := func(a, b [2]float64) float64 { return square(a[0]-b[0]) + square(a[1]-b[1]) }
	sines := func(a, b [2]float64) float64 {
		return square(math.Sin(math.Pi*(a[0]-b[0])/7)) + square(math.Sin(math.Pi*(a[1]-b[1])/7))
	}
	mean := stat.Mean(s.y, nil)
	for _, test := range []struct {
		kernel  string
		scale   pipeline.Scale
		formula formula
		prior   float64
	}{
		{"rbf(gamma=0.3)", pipeline.None, func(a, b [2]float64) float64 { return math.Exp(-0.3 * squared(a, b)) }, 0},
		{"rbf(gamma=0.3)", pipeline.Auto, s.standardised(0.3), mean},
		{"9*rbf(lengthscale=4)", pipeline.Auto, func(a, b [2]float64) float64 { return 9 * math.Exp(-squared(a, b)/32) }, mean},
		{"9*rbf(lengthscale=4)", pipeline.Range, func(a, b [2]float64) float64 { return 9 * math.Exp(-squared(a, b)/32) }, mean},
		{"periodic(period=7,lengthscale=1)", pipeline.Auto, func(a, b [2]float64) float64 { return math.Exp(-2 * sines(a, b)) }, mean},
	} {
		t.Run(test.kernel+" "+string(test.scale), func(t *testing.T) {
			k := must(kernels.Parse(test.kernel))
			m := fitText(t, pipeline.Recipe{Solver: pipeline.GP, Kernel: k, Scale: test.scale, Noise: new(0.25), NoOptimize: true}, s.text(1))
			value, variance := s.posterior(test.formula, 0.25, test.prior, z)
			wantAnswer(t, must(m.Predict(t.Context(), pipeline.Record{"u": z[0], "v": z[1]}, pipeline.Std)),
				pipeline.Answer{Value: value, Std: math.Sqrt(variance), StdY: math.Sqrt(variance + 0.25)})
			if info := m.Info(); info.Kernel.String() != k.String() || info.Settings["noise"] != 0.25 {
				t.Errorf("the model says %v and %v, which are not the settings given", info.Kernel, info.Settings)
			}
		})
	}
}

func TestDefaultsFollowTheTargetsUnit(t *testing.T) {
	s, record := newSample(40), pipeline.Record{"u": 2003, "v": 0.1}
	for _, solver := range []pipeline.Solver{pipeline.SVR, pipeline.NuSVR, pipeline.KRR, pipeline.GP} {
		want := must(fitText(t, pipeline.Recipe{Solver: solver}, s.text(1)).Predict(t.Context(), record)).Value
		for _, unit := range []float64{1e-6, 1e6} {
			got := must(fitText(t, pipeline.Recipe{Solver: solver}, s.text(unit)).Predict(t.Context(), record)).Value
			wantNear(t, fmt.Sprint(solver, " in units of ", unit), got/unit, want, 1e-4)
		}
	}
}

func TestConstantTargetsAndColumns(t *testing.T) {
	for _, solver := range []pipeline.Solver{pipeline.SVR, pipeline.KRR, pipeline.GP} {
		for _, text := range []string{"x,c,y\n1,5,7\n2,5,7\n3,5,7\n", "x,c,y\n1,5,7\n"} {
			m := fitText(t, pipeline.Recipe{Solver: solver}, text)
			wantNear(t, string(solver), must(m.Predict(t.Context(), pipeline.Record{"x": 2.5, "c": 5})).Value, 7, 1e-12)
		}
	}
}
