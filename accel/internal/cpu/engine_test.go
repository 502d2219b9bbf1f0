package cpu_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/mercer-go/mercer/accel/internal/cpu"
	"github.com/mercer-go/mercer/accel/internal/portable"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/compute/reference"
	"github.com/mercer-go/mercer/internal/points"
)

// The conformance suite tests the contract. These sizes reach the engine's own larger blocks.

func backend(threads int) compute.Backend {
	return cpu.New("test", compute.Rates{}, portable.Table[float64](), portable.Table[float32](), threads)
}

func must[V any](v V, err error) V {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func rbf(gamma float64) compute.Program {
	return compute.Program{Terms: []compute.Term{{Scale: 1, Factors: []int{0}}},
		Factors: []compute.Factor{{Reduction: compute.SquaredDistance, Profile: compute.Exponential, Gamma: gamma}}}
}

// words returns sparse points in which feature j has a frequency of about 1/j, as words do.
func words(n, d int) *points.Sparse {
	x, rng := points.NewDense(n, d), rand.New(rand.NewPCG(1, 2))
	for i := range x.Data {
		if rng.IntN(i%d+1) == 0 {
			x.Data[i] = rng.Float64()
		}
	}
	return points.ToSparse(x)
}

// The matrix min(i,j)+1 has the factor of all ones, and every step to it is exact.
func TestCholeskyWithWidePanels(t *testing.T) {
	const n = 1450
	for _, spoiled := range []int{-1, 1000} {
		a := points.NewDense(n, n)
		for i := range a.Data {
			a.Data[i] = float64(min(i/n, i%n) + 1)
		}
		if spoiled >= 0 {
			a.Row(spoiled)[spoiled]--
		}
		err := must(backend(7).Upload(a, compute.Float64)).Cholesky(t.Context())
		if pivot := new(compute.PivotError); spoiled >= 0 {
			if !errors.As(err, &pivot) || pivot.Pivot != spoiled {
				t.Fatalf("got %v, want pivot %d", err, spoiled)
			}
			continue
		}
		check(err)
		for i := range n {
			if row := a.Row(i)[:i+1]; slices.Min(row) != 1 || slices.Max(row) != 1 {
				t.Fatalf("row %d of the factor is not all ones", i)
			}
		}
	}
}

func TestRareFeaturesAcrossIndexBlocks(t *testing.T) {
	const n = 1100
	x := words(n, 400)
	want := reference.NewKernel(rbf(0.5), x, x)
	set := must(backend(3).Load(t.Context(), compute.Source{Program: rbf(0.5), Vectors: x}, compute.Float64))
	k := points.NewDense(n, n)
	check(set.Fill(t.Context(), must(backend(3).Upload(k, compute.Float64)), nil))
	for at := 0; at < n*n; at += 53 {
		if got, want := k.Data[at], want.At(at/n, at%n); !(math.Abs(got-want) < 1e-14) {
			t.Fatalf("K (%d,%d) is %v, want %v", at/n, at%n, got, want)
		}
	}
}

func TestCacheSizeDoesNotChangeTheSolution(t *testing.T) {
	const n = 700
	x := points.ToDense(words(n, 4))
	host := reference.NewKernel(rbf(2), x, x)
	p := compute.Problem{Rows: points.Range(0, n), Sign: make([]int8, n), Tolerance: 1e-3, MaxIterations: 1e6,
		Linear: slices.Repeat([]float64{-1}, n), Upper: slices.Repeat([]float64{3}, n)}
	for i := range p.Sign {
		p.Sign[i] = int8(math.Copysign(1, x.Row(i)[0]-x.Row(i)[1]-0.2))
	}
	// The pairs of three classes, and all the points, so that the cache has several segments.
	problems := []compute.Problem{p}
	for left := range 3 {
		pair := p
		pair.Rows = slices.DeleteFunc(points.Range(0, n), func(i int) bool { return i%3 == left })
		pair.Sign, pair.Linear, pair.Upper = points.Take(p.Sign, pair.Rows), p.Linear[:len(pair.Rows)], p.Upper[:len(pair.Rows)]
		problems = append(problems, pair)
	}
	var first []compute.Solution
	var values []int64
	for run, rows := range []int64{2 * n, 2 * n, n / 2, 40, 2, 0} {
		threads := min(1+run, 3) // on several, two problems may both compute a row
		counted := &countingHost{Host: host}
		batch := must(must(backend(threads).Load(t.Context(), compute.Source{Host: counted}, compute.Float64)).NewBatch(rows * n * 8))
		solutions := must(compute.Solve(t.Context(), batch, problems, nil))
		batch.Free()
		if values = append(values, counted.values.Load()); first == nil {
			first = solutions
			for i, s := range solutions {
				if gradient, _ := reference.DualGradient(host, problems[i], s.Alpha); reference.Gap(problems[i], s.Alpha, gradient) > p.Tolerance {
					t.Fatalf("solution %d does not meet the tolerance", i)
				}
			}
		}
		if !slices.EqualFunc(solutions, first, func(a, b compute.Solution) bool { return slices.Equal(a.Alpha, b.Alpha) }) {
			t.Errorf("a cache of %d rows gives another solution", rows)
		}
	}
	if 4*values[0] > 3*values[len(values)-1] {
		t.Errorf("from the largest cache to none, the kernel values computed are %v", values)
	}
}

type countingHost struct {
	compute.Host
	values atomic.Int64
}

func (h *countingHost) Block(ctx context.Context, dst *points.Dense, rows, cols []int) {
	h.values.Add(int64(len(rows) * len(cols)))
	h.Host.Block(ctx, dst, rows, cols)
}

func TestEachReturnsTheDriversError(t *testing.T) {
	set := must(backend(2).Load(t.Context(), compute.Source{Program: rbf(1), Vectors: words(4, 2)}, compute.Float64))
	broken := errors.New("broken")
	err := must(set.NewBatch(0)).Each(t.Context(), make([]compute.Problem, 3), func(first int, _ compute.Duals) error {
		return map[int]error{1: broken}[first]
	})
	if !errors.Is(err, broken) {
		t.Fatalf("got %v, want the error of the second problem", err)
	}
}

func TestMatrixPastMemoryIsRefused(t *testing.T) {
	if _, err := backend(1).NewMatrix(1<<24, 1<<24, compute.Float64); !errors.Is(err, compute.ErrMemory) {
		t.Fatalf("got %v, want ErrMemory", err)
	}
}

// A budget counts the scratch space that the traits state, which must be neither too little nor far too much.
func TestScratchIsAsStated(t *testing.T) {
	const n, p = 1100, compute.Float64
	if testing.Short() {
		t.Skip("the race detector drops what is put in a pool")
	}
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // and so does a collection
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))  // while each processor has a part of its own
	b, ctx := backend(1), t.Context()
	x := must(b.Load(ctx, compute.Source{Program: rbf(0.1), Vectors: words(n, 400)}, p))
	k, product := must(b.NewMatrix(n, n, p)), must(b.NewMatrix(n, n, p))
	dual := compute.Problem{Rows: points.Range(0, n), Sign: slices.Repeat([]int8{1, -1}, n/2), Tolerance: 1e-3, MaxIterations: 1e6,
		Linear: slices.Repeat([]float64{-1}, n), Upper: slices.Repeat([]float64{100}, n)}
	multiply := func() error {
		return product.Slice(0, 400, 0, n).Mul(ctx, 1, k.Slice(0, n, 0, 400), compute.Trans, k, compute.NoTrans, 0)
	}
	for work, run := range []func() error{
		compute.KernelWork: func() error {
			return errors.Join(x.Apply(ctx, points.NewDense(1, n), points.NewDense(1, n)), x.Fill(ctx, k, nil))
		},
		compute.MatrixWork: multiply,
		compute.InverseWork: func() error {
			return errors.Join(multiply(), k.AddDiagonal(slices.Repeat([]float64{1}, n)), product.Solve(ctx, k, compute.NoTrans), k.Invert(ctx))
		},
		compute.DualWork: func() error {
			_, err := compute.Solve(ctx, must(x.NewBatch(0)), []compute.Problem{dual}, nil)
			return err
		},
	} {
		cpu.DrainScratch()
		check(run())
		if taken, stated := float64(cpu.DrainScratch()), b.Traits().Scratch(compute.Work(work), n, p); taken > stated || taken < stated/3 {
			t.Errorf("work of kind %d takes %.0f bytes, and %.0f are stated", work, taken, stated)
		}
	}
}

// The arrays that a stack outgrows count against the budget too.
func TestASolveGrowsItsStackOnce(t *testing.T) {
	const n, p = 2000, compute.Float64
	b := backend(1)
	l, m := must(b.NewMatrix(n, n, p)), must(b.NewMatrix(100, n, p))
	check(l.AddDiagonal(slices.Repeat([]float64{1}, n)))
	cpu.DrainScratch()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	check(m.Solve(t.Context(), l, compute.NoTrans))
	runtime.ReadMemStats(&after)
	if taken, solution := after.TotalAlloc-before.TotalAlloc, uint64(100*n*p.Size()); taken > 2*solution {
		t.Errorf("it allocated %d bytes for a solution of %d", taken, solution)
	}
}

// countdown is a context that ends after it has been looked at some times.
type countdown struct {
	context.Context
	looks *int
}

func (c countdown) Err() error {
	if *c.looks--; *c.looks < 0 {
		return context.Canceled
	}
	return nil
}

func TestLoadingManyPointsCanBeCancelled(t *testing.T) {
	const n, leastLooks = 20_000, 10 // two passes, each of which looks every few thousand points
	src := compute.Source{Program: rbf(1), Vectors: points.NewDense(n, 1)}
	for i := range n {
		src.Vectors.(*points.Dense).Data[i] = float64(i) / n
	}
	for looks := range leastLooks {
		if _, err := backend(1).Load(countdown{t.Context(), new(looks)}, src, compute.Float32); !errors.Is(err, context.Canceled) {
			t.Errorf("cancelled after %d looks: the error is %v", looks, err)
		}
	}
}
