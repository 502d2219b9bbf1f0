package kernels

import "math"

// Spline is the kernel of cubic splines, multiplied over the features. For one
// feature it is
//
//	1 + xy + m²(3M − m)/6,
//
// where m and M are the smaller and larger of |x| and |y|, and the last term is 0
// if their signs differ. The squared norm of a function is f(0)² + f′(0)² + ∫f″².
type Spline struct{}

func (k Spline) String() string { return format(k) }

func (k Spline) form() form { return form{name: "spline", kernel: &k} }

func (Spline) at(x, y []float64) float64 {
	product := 1.0
	for j := range x {
		v := 1 + x[j]*y[j]
		if x[j]*y[j] > 0 {
			a, b := math.Abs(x[j]), math.Abs(y[j])
			m := min(a, b)
			v += m * m * (3*max(a, b) - m) / 6
		}
		product *= v
	}
	return product
}
