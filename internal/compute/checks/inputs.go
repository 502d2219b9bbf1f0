package checks

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/compute/reference"
	"github.com/mercer-go/mercer/internal/points"
)

// kernel is a program for points of about unit length.
type kernel struct {
	name       string
	program    compute.Program
	perFeature bool // its squared distances get a scale for each feature
	onHost     bool
}

func single(f compute.Factor) compute.Program {
	return compute.Program{Terms: []compute.Term{{Scale: 1, Factors: []int{0}}}, Factors: []compute.Factor{f}}
}

func radial(p compute.Profile, gamma float64) compute.Factor {
	return compute.Factor{Reduction: compute.SquaredDistance, Profile: p, Gamma: gamma}
}

func polynomial(degree, gamma, offset float64) compute.Factor {
	return compute.Factor{Profile: compute.Polynomial, Power: degree, Gamma: gamma, Offset: offset}
}

func on(f compute.Factor, columns ...int) compute.Factor {
	f.Columns = columns
	return f
}

func rbf() kernel { return kernel{name: "rbf", program: single(radial(compute.Exponential, 0.75))} }

func onHost() kernel { return kernel{name: "host", program: rbf().program, onHost: true} }

// catalogue covers every reduction and every profile.
func catalogue() []kernel {
	linear := compute.Factor{Gamma: 1}
	periodic := compute.Factor{Reduction: compute.Periodic, Profile: compute.Exponential, Gamma: 0.5, Period: 2.5}
	rational := compute.Factor{Reduction: compute.SquaredDistance, Profile: compute.RationalQuadratic, Gamma: 0.6, Power: 1.7}
	composite := compute.Program{
		Factors: []compute.Factor{radial(compute.Exponential, 0.3), periodic, linear, radial(compute.Matern32, 2)},
		Terms:   []compute.Term{{Scale: 1.5, Factors: []int{0, 1}}, {Scale: 0.25, Factors: []int{2}}, {Scale: 0.5}, {Scale: 0.7, Factors: []int{0, 2, 3}}},
	}
	scaled := rbf().program
	scaled.Terms[0].Scale = 2.5
	// The columns overlap, span several of a GPU's stages, and pass the end of the narrower forms.
	onColumns := compute.Program{
		Factors: []compute.Factor{
			on(radial(compute.Exponential, 2), 0, 2, 3, 5, 8, 11, 20, 36), on(periodic, 1), on(linear, 2, 4), radial(compute.Matern32, 2),
			on(radial(compute.Matern12, 1), 4, 21), on(compute.Factor{Reduction: compute.Intersection, Gamma: 1}, 0, 7, 130),
		},
		Terms: []compute.Term{{Scale: 1.5, Factors: []int{0, 1}}, {Scale: 0.5, Factors: []int{2, 3}}, {Scale: 0.7, Factors: []int{4}}, {Scale: 0.3, Factors: []int{5}}},
	}
	return []kernel{
		rbf(),
		{name: "rbf-per-feature", program: scaled, perFeature: true},
		{name: "linear", program: single(linear)},
		{name: "polynomial", program: single(polynomial(3, 0.5, 1))},
		{name: "sigmoid", program: single(compute.Factor{Profile: compute.Tanh, Gamma: 1.5, Offset: -0.25})},
		{name: "laplacian", program: single(compute.Factor{Reduction: compute.Manhattan, Profile: compute.Exponential, Gamma: 0.2})},
		{name: "matern12", program: single(radial(compute.Matern12, 1))},
		{name: "matern32", program: single(radial(compute.Matern32, 3))},
		{name: "matern52", program: single(radial(compute.Matern52, 5)), perFeature: true},
		{name: "rational-quadratic", program: single(rational)},
		{name: "periodic", program: single(periodic)},
		{name: "chi-squared", program: single(compute.Factor{Reduction: compute.ChiSquared, Profile: compute.Exponential, Gamma: 0.3})},
		{name: "harmonic", program: single(compute.Factor{Reduction: compute.Harmonic, Gamma: 1})},
		{name: "intersection", program: single(compute.Factor{Reduction: compute.Intersection, Gamma: 1})},
		{name: "hellinger", program: single(compute.Factor{Reduction: compute.Hellinger, Gamma: 1})},
		{name: "constant", program: compute.Program{Terms: []compute.Term{{Scale: 1.25}}}},
		{name: "composite", program: composite, perFeature: true},
		{name: "columns", program: onColumns, perFeature: true},
		{name: "linear-on-columns", program: single(on(linear, 1, 2, 4, 9))},
		onHost(),
	}
}

// form is how a set of vectors is stored.
type form struct {
	d       int
	density float64 // the share of features that are not 0
	sparse  bool
	binary  bool // features are 0 or one other value
	spread  bool // feature numbers run to near 2³¹
}

func dense(d int) form                   { return form{d: d, density: 1} }
func sparse(d int, density float64) form { return form{d: d, density: density, sparse: true} }

func (f form) String() string {
	if !f.sparse {
		return fmt.Sprintf("dense d=%d density=%g", f.d, f.density)
	}
	return fmt.Sprintf("sparse d=%d density=%g binary=%t spread=%t", f.d, f.density, f.binary, f.spread)
}

// forms returns pairs of forms, for the loaded points and for the queries.
func (k kernel) forms() [][2]form {
	var pairs [][2]form
	for _, f := range []form{
		dense(1), dense(3), dense(16), dense(37), {d: 120, density: 0.04},
		sparse(12, 0.9), sparse(40, 0.25), sparse(300, 0.02), {d: 90, density: 0.1, sparse: true, binary: true},
	} {
		pairs = append(pairs, [2]form{f, f})
	}
	pairs = append(pairs, [2]form{dense(9), sparse(9, 0.5)}, [2]form{sparse(150, 0.03), dense(150)})
	if k.perFeature {
		return pairs
	}
	spread := form{d: 60, density: 0.1, sparse: true, spread: true}
	return append(pairs, [2]form{dense(0), dense(0)}, [2]form{spread, spread}, [2]form{dense(7), spread},
		[2]form{dense(6), sparse(11, 0.5)}, [2]form{dense(11), sparse(6, 0.5)}, [2]form{sparse(8, 0.5), dense(13)},
		[2]form{sparse(200, 0.03), dense(5)}, [2]form{sparse(200, 0.03), sparse(260, 0.03)})
}

// vectors draws n points of about unit length, away from the origin. Where n
// allows, one repeats another and one is all zeros.
func (t *trial) vectors(n int, f form, nonNegative bool) points.Vectors {
	scale := 1 / math.Sqrt(max(1, float64(f.d)*f.density))
	x := build(n, f.d, func(i, _ int) float64 {
		v := 1.0
		if i == 6 || t.rng.Float64() >= f.density {
			return 0
		}
		if !f.binary {
			v = 0.8*t.rng.NormFloat64() + 0.4
		}
		if nonNegative {
			v = math.Abs(v)
		}
		return float64(float32(scale * v))
	})
	if n > 4 {
		copy(x.Row(4), x.Row(1))
	}
	if !f.sparse {
		return x
	}
	step := 1
	if f.spread {
		step = (math.MaxInt32 - 1) / (f.d - 1)
	}
	// The first row is cut off again, so that Start does not begin at 0.
	s := &points.Sparse{Cols: (f.d-1)*step + 1, Start: []int{0, 1}, Index: []int32{0}, Value: []float64{math.NaN()}}
	for i := range n {
		for j, v := range x.Row(i) {
			if storedZero := i == 2 && j == 0; v != 0 || storedZero {
				s.Index, s.Value = append(s.Index, int32(j*step)), append(s.Value, v)
			}
		}
		s.Start = append(s.Start, len(s.Index))
	}
	return s.Slice(1, n+1)
}

// loaded is a point set in the backend, with what the reference needs.
type loaded struct {
	compute.Points
	kernel kernel
	x      points.Vectors
	want   *reference.Kernel
}

func (k kernel) needsNonNegative() bool {
	return slices.ContainsFunc(k.program.Factors, func(f compute.Factor) bool { return f.Reduction >= compute.ChiSquared })
}

// draw loads n random points.
func (t *trial) draw(k kernel, n int, f form) loaded {
	k.program = cloneProgram(k.program)
	for i := range k.program.Factors {
		if factor := &k.program.Factors[i]; k.perFeature && factor.Reduction == compute.SquaredDistance {
			factor.Scales = build(1, cmp.Or(len(factor.Columns), f.d), func(_, _ int) float64 { return 0.5 + t.rng.Float64() }).Row(0)
		}
	}
	return t.load(k, t.vectors(n, f, k.needsNonNegative()))
}

func (t *trial) load(k kernel, x points.Vectors) loaded {
	want := reference.NewKernel(k.program, x, x)
	src := compute.Source{Program: k.program, Vectors: x}
	if k.onHost {
		src = compute.Source{Host: want}
	}
	set, err := t.backend.Load(t.ctx, src, t.p)
	t.must(err)
	return loaded{set, k, x, want}
}

// query returns k(Z,X) from the backend and from the reference.
func (t *trial) query(x loaded, z points.Vectors) (compute.Operator, *reference.Kernel) {
	want := reference.NewKernel(x.kernel.program, z, x.x)
	src := compute.Source{Vectors: z}
	if x.kernel.onHost {
		src = compute.Source{Host: want}
	}
	op, err := x.Query(t.ctx, src)
	t.must(err)
	return op, want
}

func cloneProgram(p compute.Program) compute.Program {
	p.Terms, p.Factors = slices.Clone(p.Terms), slices.Clone(p.Factors)
	for i := range p.Factors {
		p.Factors[i].Scales = slices.Clone(p.Factors[i].Scales)
	}
	return p
}
