package checks

import (
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/compute/reference"
	"github.com/mercer-go/mercer/internal/points"
)

const ampleCache = 64 << 20

func dualCases() []Case {
	var cases []Case
	for _, k := range catalogue() {
		cases = append(cases, inBoth("Dual", k.name, func(t *trial) {
			for _, f := range []form{dense(5), sparse(200, 0.03)} {
				n := choose(t, 20, 40) + t.rng.IntN(20)
				t.on("%d points, %v", n, f)
				x := t.draw(k, n, f)
				t.converges(x, ampleCache, t.classification(x, 2))
				x.Free()
			}
		})...)
	}
	return slices.Concat(cases,
		inBoth("Dual", "sizes", checkDualSizes),
		inBoth("Dual", "forms", checkDualForms),
		inBoth("Dual", "many-rounds", checkManyRounds),
		inBoth("Dual", "between-rounds", checkBetweenRounds),
		inBoth("Dual", "small-cache", checkSmallCache),
		inBoth("Dual", "warm-start", checkWarmStart),
		inBoth("Dual", "iteration-limit", checkIterationLimit),
		inBoth("Dual", "ill-conditioned", checkIllConditioned),
		inBoth("Dual", "overflow", checkDualOverflow),
		inBoth("Dual", "partial", func(t *trial) { checkPartial(t, rbf(), choose(t, 250, 700)) }),
		inBoth("Dual", "partial-on-host", func(t *trial) { checkPartial(t, onHost(), 60) }),
	)
}

// classification returns C-SVC on all of x, with labels that the kernel can mostly learn.
func (t *trial) classification(x loaded, c float64) compute.Problem {
	n := points.Len(x.x)
	p := compute.Problem{Rows: points.Range(0, n), Sign: make([]int8, n), Tolerance: 1e-3, MaxIterations: 1000 * (n + 100),
		Linear: slices.Repeat([]float64{-1}, n), Upper: slices.Repeat([]float64{c}, n)}
	for i := range n {
		p.Sign[i] = 1
		if x.want.At(i, 0)-x.want.At(i, n-1) < 0.1*t.rng.NormFloat64() {
			p.Sign[i] = -1
		}
	}
	return p
}

// problems returns one problem of each kind that the SVM types state.
func (t *trial) problems(x loaded) []compute.Problem {
	n := points.Len(x.x)
	weighted := restrict(t.classification(x, 1), t.rng.Perm(n)[:n-n/4]) // on shuffled points, with some left out and some held out
	for i := range weighted.Upper {
		weighted.Upper[i] = []float64{0, 0.3, 1, 7}[t.rng.IntN(4)]
	}

	unbounded := t.classification(x, 1)
	for i, sign := range unbounded.Sign {
		if sign > 0 {
			unbounded.Upper[i] = math.Inf(1)
		}
	}

	regression := t.classification(x, 1)
	regression.Rows, regression.Upper, regression.Linear = slices.Repeat(regression.Rows, 2), slices.Repeat(regression.Upper, 2), make([]float64, 2*n)
	regression.Sign = append(slices.Repeat([]int8{1}, n), slices.Repeat([]int8{-1}, n)...)
	for i := range n {
		y := 2*x.want.At(i, 0) + 0.1*t.rng.NormFloat64()
		regression.Linear[i], regression.Linear[n+i] = 0.1-y, 0.1+y
	}

	oneClass := t.classification(x, 1)
	oneClass.Sign, oneClass.Linear = slices.Repeat([]int8{1}, n), make([]float64, n)
	nu := t.classification(x, 1)
	nu.Linear, nu.PerSign = make([]float64, n), true
	nuRegression := regression
	nuRegression.PerSign = true
	return []compute.Problem{t.classification(x, 1), weighted, unbounded, regression, started(oneClass), started(nu), started(nuRegression)}
}

// started gives p a start in which each sign's α sum to a fifth of the variables.
func started(p compute.Problem) compute.Problem {
	total := float64(len(p.Rows)) / 5
	left := map[int8]float64{1: total, -1: total}
	p.Alpha = make([]float64, len(p.Rows))
	for i, sign := range p.Sign {
		p.Alpha[i] = min(p.Upper[i], left[sign])
		left[sign] -= p.Alpha[i]
	}
	return p
}

// solve solves problems in a batch, and checks all but their convergence.
func (t *trial) solve(batch compute.Batch, x loaded, problems ...compute.Problem) []compute.Solution {
	before, input := fmt.Sprint(problems), t.input
	var inside, misused atomic.Bool
	solutions, err := compute.Solve(t.ctx, batch, problems, func(problem int, _ float64) {
		if inside.Swap(true) || problem < 0 || problem >= len(problems) {
			misused.Store(true)
		}
		inside.Store(false)
	})
	t.must(err)
	t.require(!misused.Load(), "progress was called twice at once, or for no problem")
	t.require(fmt.Sprint(problems) == before, "Solve changed its problems")
	t.require(len(solutions) == len(problems), "%d solutions for %d problems", len(solutions), len(problems))
	for i, s := range solutions {
		t.on("%s, problem %d", input, i)
		t.audit(x, problems[i], s)
	}
	t.input = input
	return solutions
}

// audit requires s to be feasible, no worse than the start, and truthful about its gradient and gap.
func (t *trial) audit(x loaded, p compute.Problem, s compute.Solution) {
	t.require(len(s.Alpha) == len(p.Rows), "%d α for %d variables", len(s.Alpha), len(p.Rows))
	start := make([]float64, len(p.Rows))
	copy(start, p.Alpha)
	drift, total := map[bool]float64{}, 1.0
	for i, a := range s.Alpha {
		t.require(0 <= a && a <= p.Upper[i], "α %d is %v, outside 0 to %v", i, a, p.Upper[i])
		drift[p.PerSign && p.Sign[i] < 0] += float64(p.Sign[i]) * (a - start[i])
		total += a
	}
	t.within("the drift of the equality constraints", line(1, drift[false], drift[true]), line(1, 0, 0), Tolerance(compute.Float64), total)

	gradient, size := reference.DualGradient(x.want, p, s.Alpha)
	t.within("the gradient", points.RowVector(s.Gradient), points.RowVector(gradient), Tolerance(t.p), max(1, size))
	t.within("the gap", line(1, s.Gap), line(1, reference.Gap(p, s.Alpha, s.Gradient)), Tolerance(compute.Float64), max(1, size))

	startGradient, _ := reference.DualGradient(x.want, p, start)
	from, to := reference.Objective(p, start, startGradient), reference.Objective(p, s.Alpha, gradient)
	t.require(to <= from+Tolerance(t.p)*size*total, "the objective rose from %v to %v", from, to)
}

func (t *trial) batch(x loaded, cacheBytes int64) compute.Batch {
	batch, err := x.NewBatch(cacheBytes)
	t.must(err)
	return batch
}

func (t *trial) converges(x loaded, cacheBytes int64, problems ...compute.Problem) {
	batch := t.batch(x, cacheBytes)
	defer batch.Free()
	t.convergesIn(batch, x, problems...)
}

func (t *trial) convergesIn(batch compute.Batch, x loaded, problems ...compute.Problem) []compute.Solution {
	solutions := t.solve(batch, x, problems...)
	for i, s := range solutions {
		t.require(s.Gap <= problems[i].Tolerance, "problem %d stopped at gap %v after %d iterations", i, s.Gap, s.Iterations)
	}
	return solutions
}

func checkDualSizes(t *trial) {
	for _, n := range append(points.Range(0, choose(t, 10, 35)), choose(t, 65, 150)) {
		t.on("%d points", n)
		x := t.draw(rbf(), n, dense(3))
		t.converges(x, ampleCache)
		t.converges(x, ampleCache, t.problems(x)...)
		x.Free()
	}
}

func checkDualForms(t *trial) {
	for _, forms := range rbf().forms() {
		t.on("%v", forms[1])
		x := t.draw(rbf(), choose(t, 30, 70), forms[1])
		t.converges(x, ampleCache, t.classification(x, 5))
		x.Free()
	}
}

// More variables than a working set holds.
func checkManyRounds(t *trial) {
	n := choose(t, 600, 2200)
	t.on("%d points", n)
	x := t.draw(rbf(), n, dense(2))
	defer x.Free()
	t.converges(x, ampleCache, t.classification(x, 10))
}

// A checkpoint reads the solution between rounds. What it gets must be true, and the rounds must go on as they would have.
func checkBetweenRounds(t *trial) {
	for _, k := range []kernel{rbf(), onHost()} {
		t.on("%s", k.name)
		x := t.draw(k, choose(t, 150, 600), dense(2))
		batch, p := t.batch(x, ampleCache), t.classification(x, 10)
		var s []compute.Solution
		t.must(batch.Each(t.ctx, []compute.Problem{p}, func(_ int, d compute.Duals) error {
			for ended := false; !ended; {
				d.Select()
				status, moves, err := d.Optimize()
				t.must(err)
				d.Update(moves)
				ended = status[0].Ended
				s, err = d.Solutions()
				t.must(err)
				want, size := reference.DualGradient(x.want, p, s[0].Alpha)
				known := slices.DeleteFunc(points.Range(0, len(want)), func(v int) bool { return !ended && math.IsNaN(s[0].Gradient[v]) })
				t.within("the gradient", points.RowVector(points.Take(s[0].Gradient, known)), points.RowVector(points.Take(want, known)), Tolerance(t.p), max(1, size))
			}
			return nil
		}))
		t.require(slices.Equal(s[0].Alpha, t.convergesIn(batch, x, p)[0].Alpha), "reading the solution changed it")
		batch.Free()
		x.Free()
	}
}

func checkSmallCache(t *trial) {
	n := choose(t, 60, 180)
	x := t.draw(rbf(), n, dense(3))
	defer x.Free()
	problems := t.problems(x)
	for _, rows := range []int{0, n / 5} {
		t.on("%d points with a cache of %d rows", n, rows)
		t.converges(x, int64(rows*n*t.p.Size()), problems...)
	}
}

// Doubling α and C gives a start whose gradient needs no kernel values.
func checkWarmStart(t *trial) {
	t.on("the first call")
	x := t.draw(rbf(), choose(t, 70, 300), dense(3))
	defer x.Free()
	batch, p := t.batch(x, ampleCache), t.classification(x, 1)
	defer batch.Free()
	s := t.convergesIn(batch, x, p)[0]

	t.on("starting at the solution")
	p.Alpha, p.Gradient = s.Alpha, s.Gradient
	again := t.convergesIn(batch, x, p)[0]
	t.require(again.Iterations == 0, "took %d iterations", again.Iterations)

	t.on("doubling C")
	for i := range p.Rows {
		p.Upper[i], p.Alpha[i], p.Gradient[i] = 2, 2*p.Alpha[i], 2*p.Gradient[i]-p.Linear[i]
	}
	computed := p
	computed.Gradient = nil
	t.convergesIn(batch, x, p, computed)
}

func checkIterationLimit(t *trial) {
	t.on("a tolerance that cannot be met")
	x := t.draw(rbf(), choose(t, 100, 400), dense(3))
	defer x.Free()
	batch, p := t.batch(x, ampleCache), t.classification(x, 1000)
	defer batch.Free()
	p.Tolerance, p.MaxIterations = 1e-300, 5
	s := t.solve(batch, x, p)[0]
	t.require(s.Gap > p.Tolerance && s.Iterations > 0, "reports gap %v after %d iterations", s.Gap, s.Iterations)
}

// These need not converge. They must end, and say where they stopped.
func checkIllConditioned(t *trial) {
	try := func(f compute.Factor, vectors points.Vectors, c float64) {
		x := t.load(kernel{program: single(f)}, vectors)
		defer x.Free()
		batch, p := t.batch(x, ampleCache), t.classification(x, c)
		defer batch.Free()
		for i := range p.Sign {
			p.Sign[i] = int8(1 - i%2*2)
		}
		p.MaxIterations = choose(t, 2_000, 50_000)
		t.solve(batch, x, p)
	}
	t.on("(1, 99999) and (2, 99999) with degree 2")
	try(polynomial(2, 1, 0), &points.Dense{Rows: 2, Cols: 2, Stride: 2, Data: []float64{1, 99999, 2, 99999}}, 1)
	t.on("nearly equal points with degree 4")
	try(polynomial(4, 1, 0), build(12, 1, func(i, _ int) float64 { return 3 + float64(i)/4096 }), 100)
	t.on("overlapping classes with C = 10⁵ and γ = 10⁻³")
	try(radial(compute.Exponential, 1e-3), t.vectors(200, dense(2), false), 1e5)
}

func checkDualOverflow(t *trial) {
	t.on("points 100 and 200, degree 80")
	x := t.load(kernel{program: single(polynomial(80, 1, 0))}, line(1, 100, 200))
	defer x.Free()
	batch, p := t.batch(x, ampleCache), t.classification(x, 1)
	defer batch.Free()
	p.Sign = []int8{1, -1}
	solutions, err := compute.Solve(t.ctx, batch, []compute.Problem{p}, nil)
	t.must(err)
	t.require(math.IsNaN(solutions[0].Gap), "the gap is %v, want NaN", solutions[0].Gap)
}
