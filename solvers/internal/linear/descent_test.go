package linear

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/compute/reference"
	"github.com/mercer-go/mercer/internal/parallel"
	"github.com/mercer-go/mercer/internal/points"
)

// SMO would mend a poor start, so no test of a fit would notice one.
func TestDescentEndsFeasibleAndNearTheOptimum(t *testing.T) {
	const n, d = 300, 200
	program := compute.Program{Terms: []compute.Term{{Scale: 0.5, Factors: []int{0}}}, Factors: []compute.Factor{{Reduction: compute.Dot, Gamma: 1}}}
	rng, x := rand.New(rand.NewPCG(1, 2)), points.NewDense(n, d)
	for i := range x.Data {
		x.Data[i] = rng.NormFloat64() / math.Sqrt(d)
	}
	p := compute.Problem{Rows: points.Range(0, n), Sign: slices.Repeat([]int8{1, -1, -1}, n/3), Tolerance: 1e-3, MaxIterations: 1e6,
		Linear: slices.Repeat([]float64{-1}, n), Upper: slices.Repeat([]float64{1, 0, 2, 1}, n/4)}
	set, diagonal := New(compute.Source{Program: program, Vectors: x}, 1), make([]float64, n)
	for i := range diagonal {
		diagonal[i] = set.Self(i)
	}
	s, err := set.Descend(t.Context(), parallel.Team{}, &p, diagonal)
	if err != nil {
		t.Fatal(err)
	}
	sum := 0.0
	for v, alpha := range s.Alpha {
		if sum += float64(p.Sign[v]) * alpha; alpha < 0 || alpha > p.Upper[v] {
			t.Fatalf("α %d is %v, and its bound %v", v, alpha, p.Upper[v])
		}
	}
	gradient, _ := reference.DualGradient(reference.NewKernel(program, x, x), p, s.Alpha)
	gap := reference.Gap(p, s.Alpha, gradient)
	if math.Abs(sum) > 1e-12 || !floats.EqualApprox(s.Gradient, gradient, 1e-12) || math.Abs(s.Gap-gap) > 1e-12 || gap > 0.05 {
		t.Errorf("Σβ is %g, the gradient is out by %g, and the gap is %g and said to be %g", sum, floats.Distance(s.Gradient, gradient, 1), gap, s.Gap)
	}
}

func TestACancelledPassLeavesMostVariablesUnvisited(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	// No variable has a feature, so each is updated when it is visited.
	all := slices.Repeat([]coordinate{{upper: 1, linear: -1, step: 1}}, 50_000)
	d := &descent{Points: new(Points)}
	if d.pass(ctx, all, math.Inf(-1), math.Inf(1)); d.updates == 0 || d.updates > 2000 {
		t.Errorf("it updated %d variables of %d", d.updates, len(all))
	}
}
