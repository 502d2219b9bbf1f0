package cpu

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mercer-go/mercer/internal/compute"
	"github.com/mercer-go/mercer/internal/points"
)

// differentiation sums the derivatives of Σ wᵢⱼ·kᵢⱼ, tile by tile.
type differentiation struct {
	*program[float64]
	w         view[float64]
	byFeature map[*features]view[float64] // Xᵀ as the factors with scales or a period see it
}

func (x *pointSet[T]) Gradient(ctx context.Context, w compute.Matrix) (compute.Program, error) {
	defer keep(w)
	p, ok := any(x.kernel).(*program[float64])
	if !ok {
		return compute.Program{}, errors.New("gradients need float64 and a kernel over vectors")
	}
	d := differentiation{program: p, w: valuesOf[float64](w), byFeature: map[*features]view[float64]{}}
	size := p.size
	for _, f := range p.factors {
		if _, done := d.byFeature[f.features]; done || f.Scales == nil && f.Reduction != compute.Periodic {
			continue
		}
		padded := roundUp(size.n, p.engine.wide())
		data, memory, err := p.engine.allocate(f.features.count, padded)
		if err != nil {
			return compute.Program{}, err
		}
		defer memory.free()
		d.byFeature[f.features] = view[float64]{f.features.count, padded, padded, data}
		transposePoints(d.byFeature[f.features], f.features.renumber(p.engine.team, compute.Gather(p.z, f.Columns)).known)
	}
	const height = stripRows
	bands := make([]compute.Program, ceilDiv(size.m, height))
	err := p.engine.each(ctx, len(bands), 4*size.work(), func(s *scratch, task int) {
		i0 := (len(bands) - 1 - task) * height
		bands[task] = d.zeros()
		walk(ctx, size, area{i0, min(i0+height, size.m), 0, size.n}, lower, func(tile area) {
			d.addTile(s, &bands[task], tile)
			s.reset()
		})
	})
	if err != nil {
		return compute.Program{}, err
	}
	total := d.zeros()
	for _, band := range bands {
		addPrograms(&total, band)
	}
	return total, nil
}

func transposePoints(dst view[float64], x points.Vectors) {
	for i := range points.Len(x) {
		index, values := points.StoredValues(x, i)
		for j, v := range values {
			if index != nil {
				j = int(index[j])
			}
			*dst.at(j, i) = v
		}
	}
}

// zeros returns the program with 0 for each number.
func (d *differentiation) zeros() (p compute.Program) {
	for _, term := range d.terms {
		p.Terms = append(p.Terms, compute.Term{Factors: term.Factors})
	}
	for _, f := range d.factors {
		scales := slices.Clone(f.Scales)
		clear(scales)
		p.Factors = append(p.Factors, compute.Factor{Reduction: f.Reduction, Profile: f.Profile, Scales: scales})
	}
	return p
}

func addPrograms(sum *compute.Program, p compute.Program) {
	for t, term := range p.Terms {
		sum.Terms[t].Scale += term.Scale
	}
	for i, f := range p.Factors {
		s := &sum.Factors[i]
		s.Gamma, s.Offset, s.Power, s.Period = s.Gamma+f.Gamma, s.Offset+f.Offset, s.Power+f.Power, s.Period+f.Period
		for j, v := range f.Scales {
			s.Scales[j] += v
		}
	}
}

func (d *differentiation) dot(s *scratch, a, b []float64) float64 {
	defer s.rewind(s.used)
	sum := takeZeros[float64](s, 1)
	d.engine.Dots(1, len(a), a, 0, b, sum)
	return sum[0]
}

func (d *differentiation) addTile(s *scratch, sum *compute.Program, tile area) {
	e := d.engine
	newTile := func() view[float64] {
		return takeView[float64](s, tile.i1-tile.i0, roundUp(tile.j1-tile.j0, e.wide()))
	}
	// An entry below the diagonal stands for two, and the rest of the tile for none.
	w := newTile()
	w.clear()
	for i := tile.i0; i < tile.i1; i++ {
		row := w.row(i - tile.i0)
		if given := d.w.row(i)[tile.j0:max(min(tile.j1, i+1), tile.j0)]; len(given) > 0 {
			floats.ScaleTo(row[:len(given)], 2, given)
		}
		if tile.j0 <= i && i < tile.j1 {
			row[i-tile.j0] /= 2
		}
	}
	values := make([][]float64, len(d.factors))
	for f := range d.factors {
		v := newTile()
		d.factors[f].Tile(s, v, tile.i0, tile.j0)
		values[f] = v.data
	}
	spare, weights, u := newTile(), newTile(), newTile()
	for t, term := range d.terms {
		sum.Terms[t].Scale += d.dot(s, w.data, e.productOf(spare.data, values, term.Factors, -1))
	}
	for f := range d.factors {
		weights.clear()
		for _, term := range d.terms {
			if slices.Contains(term.Factors, f) {
				e.Axpy(len(w.data), term.Scale, e.productOf(spare.data, values, term.Factors, f), weights.data)
			}
		}
		e.Hadamard(len(w.data), w.data, weights.data, weights.data)
		factor := &d.factors[f]
		factor.reduce(s, u, tile.i0, tile.j0)
		factor.profile(compute.Identity, u, tile.i0, tile.j0)
		if !d.throughExponential(s, &sum.Factors[f], factor.Factor, weights.data, u.data, values[f], spare.data) {
			throughProfile(&sum.Factors[f], factor.Factor, weights.data, u.data, values[f])
		}
		d.throughReduction(s, &sum.Factors[f], factor, weights, spare, tile)
	}
}

// throughExponential is throughProfile in vector operations, for the commonest profile.
// It declines any other, and an argument that has overflowed, which must not meet its value of 0.
func (d *differentiation) throughExponential(s *scratch, sum *compute.Factor, f compute.Factor, weights, arguments, values, spare []float64) bool {
	if f.Profile != compute.Exponential {
		return false
	}
	d.engine.Hadamard(len(weights), weights, values, spare)
	byGamma := -d.dot(s, spare, arguments) / unit(f)
	if math.IsNaN(byGamma) {
		return false
	}
	sum.Gamma += byGamma / f.Gamma
	clear(weights)
	d.engine.Axpy(len(weights), -1, spare, weights)
	return true
}

// throughProfile takes the weights of f's values, adds the derivatives by the
// profile's numbers to sum, and leaves the weights of the arguments u.
func throughProfile(sum *compute.Factor, f compute.Factor, weights, arguments, values []float64) {
	perUnit := 1 / unit(f)
	var byGamma, byOffset float64
	for i, w := range weights {
		if w == 0 {
			continue
		}
		u, v := arguments[i]*perUnit, values[i]
		switch f.Profile {
		case compute.Polynomial:
			w *= f.Power * math.Pow(u, f.Power-1)
		case compute.Tanh:
			w *= 1 - v*v
		case compute.Exponential:
			w *= -v
		case compute.Matern12:
			if w *= -v / (2 * math.Sqrt(u)); u <= 0 {
				w = 0 // u stays 0 whatever the parameters
			}
		case compute.Matern32:
			w *= -v / (2 + 2*math.Sqrt(math.Abs(u)))
		case compute.Matern52:
			linear := 1 + math.Sqrt(math.Abs(u))
			w *= -v * linear / (6*linear + 2*u)
		case compute.RationalQuadratic:
			sum.Power -= w * v * math.Log1p(u)
			w *= -f.Power * v / (1 + u)
		}
		weights[i], byGamma, byOffset = w, byGamma+w*(u-f.Offset), byOffset+w
	}
	sum.Gamma += byGamma / f.Gamma
	if f.Reduction == compute.Dot {
		sum.Offset += byOffset
	}
}

// throughReduction takes the weights of the arguments, and adds the derivatives by f's scales or period to sum.
func (d *differentiation) throughReduction(s *scratch, sum *compute.Factor, f *factor[float64], weights, spare view[float64], tile area) {
	byFeature := d.byFeature[f.features]
	for feature := range byFeature.rows {
		x := byFeature.row(feature)
		if j := f.features.original(feature); j < len(f.Scales) {
			d.engine.Reduce[compute.SquaredDistance](spare.rows, spare.cols, 1, x[tile.i0:], 1, x[tile.j0:], one, spare.data, spare.stride)
			sum.Scales[j] += 2 * f.Gamma * f.Scales[j] * d.dot(s, weights.data, spare.data)
		}
		if f.Reduction == compute.Periodic {
			sum.Period -= f.Gamma * math.Pi / (f.Period * f.Period) * d.turns(s, weights, x[tile.i0:tile.i1], x[tile.j0:tile.j1], f.Period)
		}
	}
}

// turns returns Σ wᵢⱼ·(zᵢ − xⱼ)·sin(2π(zᵢ − xⱼ)/period). The sine of a difference splits
// into products, so it takes one for each point and not for each pair.
func (d *differentiation) turns(s *scratch, w view[float64], z, x []float64, period float64) (sum float64) {
	defer s.rewind(s.used)
	// Places are measured from the tile's first, so that a distant origin costs no digits.
	polar := func(v float64) (place, sin, cos float64) {
		place = v - x[0]
		cycles := place / period
		sin, cos = math.Sincos(2 * math.Pi * (cycles - math.Round(cycles)))
		return place, sin, cos
	}
	columns, rows := takeView[float64](s, 4, w.cols), takeView[float64](s, 4, w.rows)
	columns.clear()
	rows.clear()
	for j, v := range x {
		place, sin, cos := polar(v)
		*columns.at(0, j), *columns.at(1, j), *columns.at(2, j), *columns.at(3, j) = cos, sin, place*cos, place*sin
	}
	for k := range columns.rows {
		d.engine.Dots(w.rows, w.cols, w.data, w.stride, columns.row(k), rows.row(k))
	}
	for i, v := range z {
		place, sin, cos := polar(v)
		sum += sin*(place**rows.at(0, i)-*rows.at(2, i)) - cos*(place**rows.at(1, i)-*rows.at(3, i))
	}
	return sum
}

var one = []float64{1}
