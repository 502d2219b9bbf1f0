package solvers

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/mercer-go/mercer/dataset"
	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/job"
	"github.com/mercer-go/mercer/internal/lower"
	"github.com/mercer-go/mercer/internal/points"
	"github.com/mercer-go/mercer/kernels"
)

// PolynomialFeatures returns a row φ(x) for each point, where φ(x)·φ(y) = (γ x·y + c)ᵖ.
// The columns are the weighted monomials of degree p in √γ·x₁, …, √γ·x_d and,
// unless it is 0, √c, in lexicographic order. With p = 2 and γ = c = 1, two features give
//
//	x₁², √2·x₁x₂, √2·x₁, x₂², √2·x₂, 1.
//
// There are C(d + p, p) of them, or C(d + p − 1, p) for c = 0. A negative c is an error.
func PolynomialFeatures(k kernels.Polynomial, x dataset.Points) (*mat.Dense, error) {
	data, err := validSet(x, unsupervised)
	if err != nil {
		return nil, err
	}
	n, d := data.Dims()
	vectors, ok := data.Set.(points.Vectors)
	if !ok || d == 0 {
		return nil, fmt.Errorf("a polynomial takes vectors of one or more features, but the points are %s", points.Describe(data.Set))
	}
	resolved, err := lower.Resolve(context.Background(), k, data.Set, nil)
	if err != nil {
		return nil, err
	}
	if k = resolved.(kernels.Polynomial); k.Offset < 0 {
		return nil, fmt.Errorf("kernel %v has a negative offset, so it is not positive semi-definite and has no feature map", k)
	}
	variables, count := float64(d)+math.Ceil(min(k.Offset, 1)), 1.0
	for i := range k.Degree {
		count = math.Round(count * (variables + float64(i)) / float64(i+1))
	}
	what := fmt.Sprintf("a matrix of %.4g monomials of %d points", count, n)
	if err := (job.Request{}).Require(what, 8*float64(n)*(count+variables), "lower the degree, or use the kernel itself"); err != nil {
		return nil, err
	}

	rows, z := points.ToDense(vectors), make([]float64, int(variables))
	z[len(z)-1] = math.Sqrt(k.Offset)
	out := make([]float64, 0, n*int(count))
	for i := range n {
		for j, v := range rows.Row(i) {
			z[j] = math.Sqrt(k.Gamma) * v
		}
		out = appendMonomials(out, z, k.Degree, 0, 1)
	}
	if points.FirstNonFinite(out) >= 0 {
		return nil, compute.ErrOverflow
	}
	return mat.NewDense(n, int(count), out), nil
}

// appendMonomials appends prefix times each monomial of this degree in z, weighted
// by the root of its multinomial coefficient. prefix already holds z[0] to this power.
func appendMonomials(out, z []float64, degree, power int, prefix float64) []float64 {
	if degree == 0 {
		return append(out, prefix)
	}
	for j, v := range z {
		out = appendMonomials(out, z[j:], degree-1, power+1, prefix*v*math.Sqrt(float64(degree)/float64(power+1)))
		power = 0
	}
	return out
}
