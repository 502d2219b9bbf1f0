package logistic

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/points"
)

// Softmax sets p to the probabilities of the classes, and returns −log p[class]. f
// has a value for each class, or for the second of two alone, the first being 0.
// It may be the end of p.
func Softmax(p, f []float64, class int) float64 {
	if copy(p[len(p)-len(f):], f) < len(p) {
		p[0] = 0
	}
	top := floats.MaxIdx(p)
	largest, behind, rest := p[top], p[top]-p[class], 0.0
	for c := range p {
		if c != top {
			p[c] = math.Exp(p[c] - largest)
			rest += p[c]
		}
	}
	p[top] = 1
	for c := range p {
		p[c] /= 1 + rest
	}
	return behind + math.Log1p(rest)
}

// loss is the weighted logistic loss, expanded to second order about some values.
type loss struct {
	class  []int
	weight []float64
	p      []float64 // one point's probabilities

	value       float64
	probability *points.Dense // for each function and point
	slope       *points.Dense // the derivative of value by each of them
}

// expand moves the expansion to the values f, intercepts included.
func (l *loss) expand(f *points.Dense) {
	l.value = 0
	first := len(l.p) - f.Rows // the class of the first function
	for i, class := range l.class {
		for t := range f.Rows {
			l.p[first+t] = f.Row(t)[i]
		}
		l.value += l.weight[i] * Softmax(l.p, l.p[first:], class)
		l.p[class] = 0
		wrong := floats.Sum(l.p) // 1 − p[class], without cancellation
		for t := range f.Rows {
			p, slope := l.p[first+t], l.p[first+t]
			if first+t == class {
				p, slope = 1-wrong, -wrong
			}
			l.probability.Row(t)[i], l.slope.Row(t)[i] = p, l.weight[i]*slope
		}
	}
}

// curve sets dst to the Hessian times v, which for each point is w·(diag p − ppᵀ)·v.
func (l *loss) curve(dst, v *points.Dense) {
	n, p := v.Cols, l.probability.Data
	for i, w := range l.weight {
		var mean float64
		for at := i; at < len(p); at += n {
			mean += p[at] * v.Data[at]
		}
		for at := i; at < len(p); at += n {
			dst.Data[at] = w * p[at] * (v.Data[at] - mean)
		}
	}
}

// diagonal sets dst to the Hessian's diagonal.
func (l *loss) diagonal(dst *points.Dense) {
	for t := range dst.Rows {
		for i, p := range l.probability.Row(t) {
			dst.Row(t)[i] = l.weight[i] * p * (1 - p)
		}
	}
}
