package eigen

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/dispatch"
	"github.com/mercer-go/mercer/internal/parallel"
	"github.com/mercer-go/mercer/internal/points"
)

// diagonal returns the problem of the matrix whose diagonal is entry(0), entry(1), ….
func diagonal(t *testing.T, n, count int, entry func(i float64) float64) Problem {
	backend, err := dispatch.Open("", 0)
	if err != nil {
		t.Fatal(err)
	}
	return Problem{
		N: n, Count: count, Backend: backend, Random: rand.New(rand.NewPCG(1, 2)),
		Allowed: func(_, norm float64) float64 { return 1e-10 * norm },
		Apply: func(_ context.Context, dst, src *points.Dense) error {
			for r := range src.Rows {
				for i, v := range src.Row(r) {
					dst.Row(r)[i] = entry(float64(i)) * v
				}
			}
			return nil
		},
	}
}

func TestLargest(t *testing.T) {
	for name, entry := range map[string]func(i float64) float64{
		"evenly spaced":   func(i float64) float64 { return 300 - i },
		"in triples":      func(i float64) float64 { return 1 / (1 + math.Floor(i/3)) },
		"mostly negative": func(i float64) float64 { return 3 - i },
		"of rank two":     func(i float64) float64 { return max(2-i, 0) },
		"tiny":            func(i float64) float64 { return 1e-200 / (1 + i) },
		"zero":            func(float64) float64 { return 0 },
	} {
		for _, n := range []int{1, 5, 12, minBasis, minBasis + 1, 250} {
			p := diagonal(t, n, min(5, n), entry)
			r, err := Largest(t.Context(), p)
			if err != nil || !r.Converged {
				t.Fatalf("%s, n = %d: error %v, residual %v after %d iterations", name, n, err, r.Residual, r.Iterations)
			}
			for i, got := range r.Values {
				if want := entry(float64(i)); math.Abs(got-want) > 1e-10*r.Norm {
					t.Errorf("%s, n = %d: eigenvalue %d is %v, want %v", name, n, i, got, want)
				}
				if v := r.Vectors.Row(i); math.Abs(floats.Norm(v, 2)-1) > 1e-12 || i > 0 && math.Abs(floats.Dot(v, r.Vectors.Row(0))) > 1e-12 {
					t.Errorf("%s, n = %d: eigenvector %d is not orthonormal", name, n, i)
				}
			}
		}
	}
}

// A narrow block sees only as many copies of an eigenvalue as it is wide, and a wide one must then follow.
func TestLargestTakesANarrowBlockForManyValues(t *testing.T) {
	for _, copies := range []float64{1, 3, narrowBlock + 4} {
		entry := func(i float64) float64 { return 1 / (1 + math.Floor(i/copies)) }
		p := diagonal(t, 600, 50, entry)
		apply, widths := p.Apply, map[int]int{}
		p.Apply = func(ctx context.Context, dst, src *points.Dense) error {
			widths[src.Rows]++
			return apply(ctx, dst, src)
		}
		r, err := Largest(t.Context(), p)
		if err != nil || !r.Converged || widths[narrowBlock] < 2 || (widths[p.block()] > 1) != (copies > narrowBlock) {
			t.Fatalf("%v copies: error %v and residual %v, after products of the widths %v", copies, err, r.Residual, widths)
		}
		for i, got := range r.Values {
			if want := entry(float64(i)); math.Abs(got-want) > 1e-10 {
				t.Errorf("%v copies: eigenvalue %d is %v, want %v", copies, i, got, want)
			}
		}
	}
}

func TestAllAgreesWithGonum(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for name, entry := range map[string]func(i, j int) float64{
		"random":      func(int, int) float64 { return rng.NormFloat64() },
		"huge":        func(int, int) float64 { return 1e200 * rng.NormFloat64() },
		"graded":      func(i, j int) float64 { return math.Pow(0.5, float64(i+j)) * rng.Float64() },
		"of rank one": func(int, int) float64 { return 1 },
		"in blocks":   func(i, j int) float64 { return map[bool]float64{true: 1}[i/3 == j/3] },
	} {
		for _, n := range []int{1, 2, 7, 150} {
			a := mat.NewSymDense(n, nil)
			for at := range n * n {
				a.SetSym(at/n, at%n, entry(at/n, at%n))
			}
			var theirs mat.EigenSym
			values, vectors, err := All(t.Context(), parallel.NewTeam(3), a)
			if err != nil || !theirs.Factorize(a, false) {
				t.Fatalf("%s, n = %d: %v", name, n, err)
			}
			want, v := theirs.Values(nil), mat.NewDense(n, n, vectors.Data)
			slices.Reverse(want)
			var diagonalised, products mat.Dense
			diagonalised.Product(v, a, v.T())
			products.Mul(v, v.T())
			tolerance := 1e-13 * floats.Norm(want, math.Inf(1))
			for i := range n {
				diagonalised.Set(i, i, diagonalised.At(i, i)-values[i])
				products.Set(i, i, products.At(i, i)-1)
			}
			largest := func(m *mat.Dense) float64 { return floats.Norm(m.RawMatrix().Data, math.Inf(1)) }
			if !(floats.Distance(values, want, math.Inf(1)) <= tolerance && largest(&diagonalised) <= tolerance && largest(&products) <= 1e-13) {
				t.Errorf("%s, n = %d: V·A·Vᵀ is out by %g and V·Vᵀ by %g", name, n, largest(&diagonalised), largest(&products))
			}
		}
	}
}

func TestLargestAdmitsFailure(t *testing.T) {
	p := diagonal(t, 40, 2, math.Sin)
	p.Allowed = func(_, _ float64) float64 { return 0 }
	if r, err := Largest(t.Context(), p); err != nil || r.Converged || len(r.Values) != 2 {
		t.Errorf("at a tolerance of 0: %+v, %v", r, err)
	}
	if _, err := Largest(t.Context(), diagonal(t, 40, 2, math.Log)); !errors.Is(err, compute.ErrOverflow) {
		t.Errorf("with an infinite entry, the error is %v", err)
	}
}

func TestAllIsCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := All(ctx, parallel.Team{}, mat.NewSymDense(2, nil)); !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
}

// cancelledAfter is a context that ends once it has been asked so many times.
type cancelledAfter struct {
	context.Context
	polls *int
}

func (c cancelledAfter) Err() error {
	if *c.polls--; *c.polls < 0 {
		return context.Canceled
	}
	return nil
}

// One task takes O(n²) time, which is seconds for a large matrix.
func TestVectorsStopWithinATask(t *testing.T) {
	s, err := decompose(t.Context(), mat.NewSymDense(3, []float64{2, 1, 1, 1, 3, 1, 1, 1, 4}))
	if err != nil {
		t.Fatal(err)
	}
	vectors, err := s.vectors(cancelledAfter{t.Context(), new(1)}, parallel.Team{}, []int{0})
	if !errors.Is(err, context.Canceled) || floats.Norm(vectors.Data, 2) != 0 {
		t.Errorf("it went on to find %v, with the error %v", vectors.Data, err)
	}
}
