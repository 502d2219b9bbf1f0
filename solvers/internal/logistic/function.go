package logistic

import (
	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/points"
)

// function is a point of the search, or a direction.
type function struct {
	coef, values *points.Dense // values leave out the intercepts
	intercepts   []float64
}

// add sets f to a·f + b·g.
func (f function) add(a, b float64, g function) {
	for _, pair := range [][2][]float64{{f.coef.Data, g.coef.Data}, {f.values.Data, g.values.Data}, {f.intercepts, g.intercepts}} {
		for i, v := range pair[1] {
			pair[0][i] = a*pair[0][i] + b*v
		}
	}
}

// centre makes the coefficients and intercepts of several functions sum to 0, as
// they do at the minimum: adding one function to all changes no probability.
func (f function) centre() {
	m := f.coef
	if m.Rows == 1 {
		return
	}
	floats.AddConst(-floats.Sum(f.intercepts)/float64(m.Rows), f.intercepts)
	mean := make([]float64, m.Cols)
	for t := range m.Rows {
		floats.AddScaled(mean, 1/float64(m.Rows), m.Row(t))
	}
	for t := range m.Rows {
		floats.Sub(m.Row(t), mean)
	}
}
