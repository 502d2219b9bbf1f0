package calibrate

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func TestFitSigmoidFindsTheTruth(t *testing.T) {
	rng, truth := rand.New(rand.NewPCG(1, 1)), Sigmoid{A: -1.7, B: 0.6}
	samples := make([]Sample, 20000)
	for i := range samples {
		f := 2 * rng.NormFloat64()
		samples[i] = Sample{f, rng.Float64() < 1/(1+math.Exp(truth.A*f+truth.B)), 1 + rng.Float64()}
	}
	if got := FitSigmoid(t.Context(), samples); math.Abs(got.A-truth.A) > 0.08 || math.Abs(got.B-truth.B) > 0.08 {
		t.Errorf("fitted %+v, want about %+v", got, truth)
	}
}

// With one decision value for each class, the sigmoid passes through Platt's targets.
func TestFitSigmoidOnSeparatedClasses(t *testing.T) {
	s := FitSigmoid(t.Context(), []Sample{{2, true, 1}, {2, true, 1}, {2, true, 1}, {-1, false, 1}})
	if got := []float64{s.At(2), s.At(-1)}; !floats.EqualApprox(got, []float64{4. / 5, 1. / 3}, 1e-6) {
		t.Errorf("probabilities %v, want 4/5 and 1/3", got)
	}
}

func TestFitSigmoidAlwaysRises(t *testing.T) {
	for name, f := range map[string]float64{"reversed": -1, "constant": 0, "huge and reversed": -1e12} {
		s := FitSigmoid(t.Context(), []Sample{{f, true, 1}, {f, true, 1}, {-f, false, 1}, {-f, false, 1}})
		if !(s.At(-1) < s.At(1)) || math.Abs(s.At(0)-0.5) > 1e-3 {
			t.Errorf("%s: %+v must rise and stay near the prior", name, s)
		}
	}
}

func TestCoupleRecoversConsistentPairs(t *testing.T) {
	for _, want := range [][]float64{{0.3, 0.7}, {0.2, 0.5, 0.3}, {0.01, 0.09, 0.6, 0.1, 0.2}} {
		var pairs []float64
		for i, a := range want {
			for _, b := range want[i+1:] {
				pairs = append(pairs, a/(a+b))
			}
		}
		got := make([]float64, len(want))
		NewCoupler(len(want)).Couple(got, pairs)
		if floats.Distance(got, want, math.Inf(1)) > 0.005 || math.Abs(floats.Sum(got)-1) > 1e-12 {
			t.Errorf("coupled %v, want %v", got, want)
		}
	}
}

func TestMarks(t *testing.T) {
	marks, err := FitMarks([]float64{5, 4, 3, 2, 1, -1, -2, -3, -4, -5})
	if err != nil {
		t.Fatal(err)
	}
	for f, want := range map[float64]float64{-5: 0.001, -4: 0.1, -1: 0.4, 0: 0.5, 4: 0.9, 4.5: 0.999, 5: 0.999} {
		if got := marks.At(f); got != want {
			t.Errorf("P(%v) = %v, want %v", f, got, want)
		}
	}
}

func TestLaplaceScaleLeavesOutWildErrors(t *testing.T) {
	if got := LaplaceScale([]float64{1, -3, 1000}, []float64{75, 25, 1}); got != 1.5 {
		t.Errorf("σ = %v, want 1.5", got)
	}
}

func TestFitSigmoidTakesNoStepOnceCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if s := FitSigmoid(ctx, []Sample{{2, true, 1}, {-1, false, 1}}); s != (Sigmoid{A: flattest}) {
		t.Errorf("it went on to %+v", s)
	}
}
