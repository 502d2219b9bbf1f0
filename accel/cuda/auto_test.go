package cuda_test

import (
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/accel"
	"github.com/mercer-go/mercer/accel/cuda"
	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/dispatch"
	"github.com/mercer-go/mercer/kernels"
	"github.com/mercer-go/mercer/solvers"
)

const mib, gib = 1 << 20, 1 << 30

// insert makes the card this process's GPU. If it is eager, auto takes it for the smallest job.
func insert(t *testing.T, card *cuda.Card, eager bool) *cuda.Card {
	e := dispatch.Entry{Name: "cuda"}
	if e.Open, e.Preview = card.Insert(t, eager); !eager {
		e.StartSeconds = cuda.StartSeconds
	}
	t.Setenv(dispatch.Variable, "")
	t.Cleanup(dispatch.ReplaceGPU(e))
	return card
}

// sample is points with a number and a label for each.
type sample struct {
	x      dataset.Points
	y      []float64
	labels []int
}

func withTargets(x dataset.Points, first func(i int) float64, n int) sample {
	s := sample{x, make([]float64, n), make([]int, n)}
	for i := range n {
		if s.y[i] = math.Sin(2 * first(i)); s.y[i] > 0 {
			s.labels[i] = 1
		}
	}
	return s
}

func normals(n, d int) sample {
	x := dataset.Normal(n, d, 1)
	return withTargets(x, func(i int) float64 { return x.At(i, 0) }, n)
}

// words returns points that store 100 of a million features.
func words(n int) sample {
	rows := make([]dataset.SparseVector, n)
	for i := range rows {
		for k := range 100 {
			rows[i].Index, rows[i].Value = append(rows[i].Index, 10_000*k+i*(2*k+1)%9973), append(rows[i].Value, 1)
		}
	}
	x, _ := dataset.Sparse(rows)
	return withTargets(x, func(i int) float64 { return float64(i) }, n)
}

// fit is a solver with its data.
type fit func(context.Context, solvers.Options) (solvers.Model, error)

func krr(s solvers.KRR, d sample) fit {
	return func(ctx context.Context, o solvers.Options) (solvers.Model, error) {
		s.Options = o
		return s.Fit(ctx, d.x, d.y)
	}
}

func gp(s solvers.GP, d sample) fit {
	return func(ctx context.Context, o solvers.Options) (solvers.Model, error) {
		s.Options = o
		return s.Fit(ctx, d.x, d.y)
	}
}

func svc(s solvers.SVC, d sample) fit {
	return func(ctx context.Context, o solvers.Options) (solvers.Model, error) {
		s.Options = o
		return s.Fit(ctx, d.x, d.labels)
	}
}

func (f fit) must(t *testing.T, o solvers.Options) solvers.Model {
	t.Helper()
	m, err := f(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

var rbf = kernels.RBF{Gamma: 0.1}

// untilChosen is a context that ends when a backend first looks at it, so that a fit chooses one and does no more.
type untilChosen struct {
	context.Context
	cancel func()
}

func (c untilChosen) Err() error {
	if pc, _, _, _ := runtime.Caller(1); strings.Contains(runtime.FuncForPC(pc).Name(), "/accel/") {
		c.cancel()
	}
	return c.Context.Err()
}

// A GPU that is not chosen must not even get a context.
func TestAutoOpensAGPUOnlyForAJobThatGains(t *testing.T) {
	if _, err := dispatch.Open("simd", 0); err != nil {
		t.Skip("the sizes suit the speed of a SIMD backend")
	}
	a100 := func(memory int64) *cuda.Card { return &cuda.Card{Attributes: cuda.A100, Total: memory} }
	geForce := func() *cuda.Card { return &cuda.Card{Attributes: cuda.GeForce, Total: 12 * gib} }
	process, direct := solvers.GP{Kernel: rbf, Noise: 0.1}, solvers.KRR{Kernel: rbf, Lambda: 0.1, Method: solvers.Direct}
	iterative := solvers.KRR{Kernel: rbf, Lambda: 0.1, Method: solvers.CG}
	inGo := solvers.GP{Kernel: kernels.Func("dot", floats.Dot), Noise: 0.1}
	medium, large := normals(40_000, 16), normals(300_000, 16)
	for name, c := range map[string]struct {
		card      *cuda.Card
		fit       fit
		threads   int
		precision accel.Precision
		opened    bool
	}{
		"a GP":                             {a100(40 * gib), gp(process, medium), 2, accel.Float64, true},
		"a GP that fits only the host":     {a100(8 * gib), gp(process, medium), 2, accel.Float64, false},
		"a factor":                         {a100(40 * gib), krr(direct, medium), 2, accel.Float64, true},
		"a factor that fits only the host": {a100(8 * gib), krr(direct, medium), 2, accel.Float64, false},
		"float32 with float64 checks":      {a100(40 * gib), krr(iterative, large), 16, accel.Float32, true},
		"the same where float64 is slow":   {geForce(), krr(iterative, large), 16, accel.Float32, false},
		"an SVM, whose rows are float32":   {geForce(), svc(solvers.SVC{Kernel: rbf}, large), 1, accel.Float64, true},
		"a linear SVM":                     {geForce(), svc(solvers.SVC{Kernel: kernels.Linear{}}, large), 1, accel.Float64, false},
		"dense points":                     {a100(40 * gib), krr(iterative, medium), 2, accel.Float64, true},
		"very sparse points":               {a100(40 * gib), krr(iterative, words(40_000)), 2, accel.Float64, false},
		"a kernel in Go":                   {a100(40 * gib), gp(inGo, normals(12_000, 16)), 2, accel.Float64, false},
		"less time than compiling takes":   {a100(40 * gib), krr(direct, normals(9_000, 16)), 2, accel.Float64, false},
	} {
		t.Run(name, func(t *testing.T) {
			insert(t, c.card, false)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			_, err := c.fit(untilChosen{ctx, cancel}, solvers.Options{Threads: c.threads, Precision: c.precision, Memory: 64 * gib})
			if opened := c.card.Contexts > 0; !errors.Is(err, context.Canceled) || opened != c.opened {
				t.Errorf("opened: %v, with error %v", opened, err)
			}
		})
	}
}

func TestAJobLoadsOnlyWhatItNeeds(t *testing.T) {
	card := insert(t, new(cuda.Card), true)
	m := svc(solvers.SVC{Kernel: rbf}, normals(60, 4)).must(t, solvers.Options{})
	if want := []string{"Pack_f64", "Import_f64", "Nominate_f64"}; m.Report().Backend != accel.CUDA || card.HasLibraries() ||
		slices.ContainsFunc(card.Modules, func(first string) bool { return !slices.Contains(want, first) && first != "Apply_f64" }) {
		t.Errorf("%v loaded %v, and the libraries: %v", m.Report(), card.Modules, card.HasLibraries())
	}
}

// answers returns numbers that pin a model down, computed on the CPU.
func answers(t *testing.T, m solvers.Model, z dataset.Points) []float64 {
	t.Helper()
	var values []float64
	var err error
	switch m := solvers.Move(m, solvers.Options{Backend: accel.Generic}).(type) {
	case solvers.Regressor:
		values, err = m.Predict(t.Context(), z)
	case solvers.Classifier:
		var f *mat.Dense
		if f, err = m.Decision(t.Context(), z); err == nil {
			values = f.RawMatrix().Data
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return values
}

func TestAutoFinishesOnTheCPU(t *testing.T) {
	d := normals(150, 4)
	ridge, machine := krr(solvers.KRR{Kernel: rbf, Lambda: 0.1, Method: solvers.Direct}, d), svc(solvers.SVC{Kernel: rbf, Tolerance: 1e-8}, d)
	skip := func(entry string) func(*cuda.Card) { return func(c *cuda.Card) { c.SkipLaunches(entry) } }
	// A sticky error is one that every later call returns too.
	stickyFrom := func(first string) func(*cuda.Card) {
		return func(c *cuda.Card) {
			var stuck error
			c.Hook = func(call string) error {
				if call == first {
					stuck = errors.New("an illegal memory access")
				}
				return stuck
			}
		}
	}
	for name, c := range map[string]struct {
		fit    fit
		spoil  func(*cuda.Card)
		reason string
		lasts  bool // whether the next job knows it beforehand
	}{
		"a wrong diagonal":    {ridge, skip("Self_f64"), "for k(x,x), and the CPU 1", true},
		"a wrong Gram matrix": {ridge, skip("Fill_f64"), "for a kernel value", true},
		"a wrong product":     {ridge, skip("AddPartials_f64"), "for a product", true},
		"a wrong factor":      {ridge, (*cuda.Card).SkipFactorisations, "for an entry of L·Lᵀ", true},
		"wrong rows":          {machine, skip("Fill_f64"), "for a kernel value", true},
		"a wrong gradient":    {machine, skip("Update_f64"), "for an SVM's gradient", true},
		"an error in a solve": {ridge, stickyFrom("Apply_f64"), "an illegal memory access", true},
		"an error in a round": {machine, stickyFrom("Solve_f64"), "an illegal memory access", true},
		"memory that ran out": {ridge, (*cuda.Card).Fill, "more is needed", false},
	} {
		t.Run(name, func(t *testing.T) {
			card := insert(t, new(cuda.Card), true)
			if err := dispatch.Probe("cuda"); err != nil { // so that the fault comes after the start-up check
				t.Fatal(err)
			}
			c.spoil(card)
			m := c.fit.must(t, solvers.Options{})
			if r := m.Report(); r.Backend == accel.CUDA || !strings.Contains(r.Reason, "not cuda: the job left it") || !strings.Contains(r.Reason, c.reason) || card.InUse() != 0 {
				t.Errorf("%v, and %d bytes are in use", r, card.InUse())
			}
			if got, want := answers(t, m, d.x), answers(t, c.fit.must(t, solvers.Options{Backend: accel.Generic}), d.x); !floats.EqualApprox(got, want, 1e-6) {
				t.Errorf("got %v, want %v", got, want)
			}
			if r := c.fit.must(t, solvers.Options{}).Report(); !strings.Contains(r.Reason, c.reason) || strings.Contains(r.Reason, "left it") == c.lasts {
				t.Errorf("the next fit: %v", r)
			}
		})
	}
}

func TestAGPUAskedForByNameGivesItsError(t *testing.T) {
	ridge, named := krr(solvers.KRR{Kernel: rbf, Lambda: 0.1, Method: solvers.Direct}, normals(150, 4)), solvers.Options{Backend: accel.CUDA}
	for want, spoil := range map[string]func(*cuda.Card){
		"an illegal memory access":          func(c *cuda.Card) { c.Hook = func(string) error { return errors.New("an illegal memory access") } },
		"not enough memory: the GPU has":    (*cuda.Card).Fill,
		"not enough memory: an exact solve": func(c *cuda.Card) { c.Fill(); c.Total = c.Allocated() + 1000 },
	} {
		t.Run(want, func(t *testing.T) {
			card := insert(t, new(cuda.Card), false)
			if err := dispatch.Probe("cuda"); err != nil {
				t.Fatal(err)
			}
			spoil(card)
			_, err := ridge(t.Context(), named)
			if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, solvers.ErrMemory) != strings.Contains(want, "enough") || card.InUse() != 0 {
				t.Errorf("error %v, and %d bytes are in use", err, card.InUse())
			}
		})
	}
}

func TestBadInputGivesTheCPUsErrors(t *testing.T) {
	card := insert(t, new(cuda.Card), false)
	d, huge := normals(70, 3), normals(70, 3)
	huge.x.(*mat.Dense).Set(5, 0, 1e200)
	cubic, sigmoid := kernels.Polynomial{Degree: 3, Gamma: 1}, kernels.Sigmoid{Gamma: 1, Offset: -2}
	for name, f := range map[string]fit{
		"a ridge that overflows":   krr(solvers.KRR{Kernel: cubic, Lambda: 1}, huge),
		"centres that overflow":    krr(solvers.KRR{Kernel: cubic, Lambda: 1, Method: solvers.Nystrom}, huge),
		"an SVM that overflows":    svc(solvers.SVC{Kernel: cubic}, huge),
		"an indefinite covariance": gp(solvers.GP{Kernel: sigmoid, Noise: 1e-3}, d),
		"an iteration without λ":   krr(solvers.KRR{Kernel: rbf, Method: solvers.CG}, d),
	} {
		_, want := f(t.Context(), solvers.Options{Backend: accel.Generic})
		_, got := f(t.Context(), solvers.Options{Backend: accel.CUDA})
		if want == nil || got == nil || got.Error() != want.Error() || card.InUse() != 0 {
			t.Errorf("%s: got %v, want %v, and %d bytes are in use", name, got, want, card.InUse())
		}
	}
}

func TestOverflowInFloat32IsNotTakenForAFault(t *testing.T) {
	insert(t, new(cuda.Card), true)
	d := normals(40, 4)
	d.x.(*mat.Dense).Scale(100, d.x.(*mat.Dense))
	s := solvers.KRR{Kernel: kernels.Polynomial{Degree: 9, Gamma: 1, Offset: 1}, Lambda: 1, Method: solvers.Direct}
	m := krr(s, d).must(t, solvers.Options{Precision: accel.Float32})
	if _, err := m.(solvers.Regressor).Predict(t.Context(), d.x); err != nil || m.Report().Backend != accel.CUDA {
		t.Errorf("%v, and then error %v", m.Report(), err)
	}
	if r := svc(solvers.SVC{Kernel: rbf}, d).must(t, solvers.Options{}).Report(); r.Backend != accel.CUDA {
		t.Errorf("the next fit: %v", r)
	}
}
