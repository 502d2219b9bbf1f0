package lower

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// Slopes sets each row of dst (t×d) to Σᵢ w[i]·∂k(z,xᵢ)/∂z, for the same row w of weights (t×n).
// At a kink, such as that of Matérn ½ at xᵢ, it takes the slope to be 0.
func (b *Binding) Slopes(dst, weights *points.Dense, z []float64) error {
	s, err := b.newSloper(z)
	if err != nil {
		return err
	}
	if dst.Cols != len(z) || dst.Rows != weights.Rows || weights.Cols != s.x.Rows {
		return fmt.Errorf("slopes are %d×%d and weights %d×%d, but must have the same rows, and %d and %d columns", dst.Rows, dst.Cols, weights.Rows, weights.Cols, len(z), s.x.Rows)
	}
	for r := range dst.Rows {
		clear(dst.Row(r))
	}
	slope := make([]float64, len(z))
	for i := range s.x.Rows {
		s.differentiate(slope, z, s.x.Row(i), addSlope)
		for r := range dst.Rows {
			if w := weights.Row(r)[i]; w != 0 {
				floats.AddScaled(dst.Row(r), w, slope)
			}
		}
	}
	for r := 0; r < dst.Rows && err == nil; r++ {
		err = b.checkSlope(dst.Row(r))
	}
	return err
}

// SelfSlope sets dst to the derivative of k(z,z) by z.
func (b *Binding) SelfSlope(dst, z []float64) error {
	s, err := b.newSloper(z)
	if err != nil {
		return err
	}
	if len(dst) != len(z) {
		return fmt.Errorf("there is room for %d slopes, but the point has %d features", len(dst), len(z))
	}
	s.differentiate(dst, z, z, addSelfSlope)
	return b.checkSlope(dst)
}

func (b *Binding) checkSlope(slope []float64) error {
	if j := points.FirstNonFinite(slope); j >= 0 {
		return fmt.Errorf("kernel %v has no finite slope by feature %d (counting from 0) at this point: move the point, or use another kernel", b.kernel, j)
	}
	return nil
}

// sloper differentiates a program by its first point.
type sloper struct {
	x       *points.Dense
	terms   []compute.Term
	factors []compute.Factor // each with its Columns
}

func (b *Binding) newSloper(z []float64) (sloper, error) {
	x, dense := b.x.(*points.Dense)
	switch {
	case !dense:
		return sloper{}, fmt.Errorf("slopes need dense vectors, but the training points are %s", points.Describe(b.x))
	case b.program == nil || b.program.embedded != nil:
		return sloper{}, fmt.Errorf("kernel %v cannot be differentiated by a point: use sums and products of up to %d vector kernels, such as rbf and matern, without spline, pyramid, normalize or a Go function", b.kernel, compute.MaxFactors)
	case points.FirstNonFinite(z) >= 0:
		return sloper{}, fmt.Errorf("feature %d (counting from 0) of the point is not finite", points.FirstNonFinite(z))
	}
	if _, err := b.embedding.apply(context.Background(), points.RowVector(z)); err != nil {
		return sloper{}, err
	}
	all, factors := points.Range(0, len(z)), make([]compute.Factor, len(b.program.factors))
	for i, f := range b.program.factors {
		if factors[i] = f.Factor; f.Columns == nil {
			factors[i].Columns = all
		}
	}
	return sloper{x, b.source.Program.Terms, factors}, nil
}

// differentiate sets dst to the derivative of k(z,x), by the product and chain rules.
// add adds c times the derivative of a factor's reduction.
func (s sloper) differentiate(dst, z, x []float64, add func(dst []float64, c float64, f *compute.Factor, z, x []float64)) {
	var values, slopes, cofactors [compute.MaxFactors]float64
	for i := range s.factors {
		f := &s.factors[i]
		values[i], slopes[i] = profileAt(f, f.Gamma*reduce(f, z, x)+f.Offset)
	}
	for _, t := range s.terms {
		for _, i := range t.Factors {
			others := t.Scale
			for _, other := range t.Factors {
				if other != i {
					others *= values[other]
				}
			}
			cofactors[i] += others
		}
	}
	clear(dst)
	for i := range s.factors {
		if c := cofactors[i] * slopes[i] * s.factors[i].Gamma; c != 0 {
			add(dst, c, &s.factors[i], z, x)
		}
	}
}

// profileAt returns f's profile at u, and its derivative.
func profileAt(f *compute.Factor, u float64) (value, slope float64) {
	switch f.Profile {
	case compute.Identity:
		return u, 1
	case compute.Polynomial:
		below := math.Pow(u, f.Power-1)
		return below * u, f.Power * below
	case compute.Tanh:
		value = math.Tanh(u)
		return value, 1 - value*value
	case compute.Exponential:
		value = math.Exp(-u)
		return value, -value
	case compute.RationalQuadratic:
		value = math.Exp(-f.Power * math.Log1p(u))
		return value, -f.Power * value / (1 + u)
	}
	r := math.Sqrt(u)
	switch decay := math.Exp(-r); {
	case decay == 0, f.Profile == compute.Matern12 && r == 0:
		return decay, 0
	case f.Profile == compute.Matern12:
		return decay, -decay / (2 * r)
	case f.Profile == compute.Matern32:
		return (1 + r) * decay, -decay / 2
	default:
		return (1 + r + u/3) * decay, -(1 + r) * decay / 6
	}
}

// reduce returns f's reduction of z and x.
func reduce(f *compute.Factor, z, x []float64) (sum float64) {
	if f.Reduction == compute.SquaredDistance {
		for place, j := range f.Columns {
			r := (z[j] - x[j]) * scaleAt(f, place)
			sum += r * r
		}
		return sum
	}
	for _, j := range f.Columns {
		term, _ := summand(f, z[j], x[j])
		sum += term
	}
	return sum
}

// addSlope adds to dst c times the derivative by z of f's reduction of z and x.
func addSlope(dst []float64, c float64, f *compute.Factor, z, x []float64) {
	if f.Reduction == compute.SquaredDistance {
		for place, j := range f.Columns {
			s := scaleAt(f, place)
			dst[j] += 2 * c * s * s * (z[j] - x[j])
		}
		return
	}
	for _, j := range f.Columns {
		_, slope := summand(f, z[j], x[j])
		dst[j] += c * slope
	}
}

// addSelfSlope is addSlope where both points move. A distance is then 0, a dot product Σz², and the rest Σz.
func addSelfSlope(dst []float64, c float64, f *compute.Factor, z, _ []float64) {
	for _, j := range f.Columns {
		if f.Reduction == compute.Dot {
			dst[j] += 2 * c * z[j]
		} else if !f.Reduction.IsDistance() {
			dst[j] += c
		}
	}
}

func scaleAt(f *compute.Factor, place int) float64 {
	if f.Scales == nil {
		return 1
	}
	return f.Scales[place]
}

// summand returns one feature's part in a reduction other than SquaredDistance, and its derivative by z.
func summand(f *compute.Factor, z, x float64) (term, slope float64) {
	switch r := f.Reduction; {
	case r == compute.Dot:
		return z * x, x
	case r == compute.Periodic:
		sin, cos := math.Sincos(math.Pi * math.Remainder(z-x, f.Period) / f.Period)
		return sin * sin, 2 * math.Pi * sin * cos / f.Period
	case z == x && (z == 0 || r == compute.Manhattan):
		return 0, 0
	case r == compute.Manhattan:
		return math.Abs(z - x), math.Copysign(1, z-x)
	case r == compute.ChiSquared:
		q := (z - x) / (z + x)
		return (z - x) * q, q * (2 - q)
	case r == compute.Harmonic:
		q := x / (z + x)
		return 2 * z * q, 2 * q * q
	case r == compute.Hellinger:
		return math.Sqrt(z) * math.Sqrt(x), math.Sqrt(x/z) / 2
	case z < x:
		return z, 1
	}
	return x, 0 // the least of z and x
}
