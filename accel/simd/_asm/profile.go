package main

import "math"

// profileOf returns the routine that applies f to width vectors at a time.
func profileOf(width int, f func(r *routine, u vec) vec) func(*routine) {
	return func(r *routine) {
		c, ldc, row, scale := r.argument("c"), r.stride("ldc"), r.argument("row"), r.scalar("scale")
		r.repeat(r.argument("m"), 1, func() {
			place, col, own := r.copyOf(c), r.argument("col"), r.broadcast(at(row))
			r.repeat(r.argument("n"), width*r.lanes(), func() {
				shift := r.add(r.load(at(col), width), own)
				r.store(at(place), f(r, r.mulAdd(r.load(at(place), width), scale, shift)))
				r.advance(width*r.bytes, place, col)
			})
			r.skip(c, ldc, 1)
			r.advance(r.size, row)
		})
	}
}

func identity(_ *routine, u vec) vec { return u }

func exponential(r *routine, u vec) vec { return r.halvings(r.max(u, r.zeros(1))) }

// matern returns exp(−s) times the polynomial with these coefficients, for s = √u.
func matern(coefficients ...float64) func(*routine, vec) vec {
	const farthest = 1e6 // keeps the polynomial finite; the exponential is 0 long before
	return func(r *routine, u vec) vec {
		s := r.apply(opSqrt, 0, r.clamp(u, 0, farthest))
		return r.mul(r.halvings(r.mul(s, r.constant(math.Log2E))), r.horner(s, coefficients))
	}
}

// tanh is e/(e + 2) for e = exp(2u) − 1, which stays accurate near 0.
func tanh(r *routine, u vec) vec {
	const saturated = 20
	exponent, fraction := r.split(r.mul(r.clamp(u, -saturated, saturated), r.constant(-2*math.Log2E)), 0)
	rest := r.mul(fraction, r.horner(fraction, r.halvingSeries()))
	one := r.constant(1)
	whole := r.apply(opAddBits, 0, exponent, one)
	e := r.mulAdd(whole, rest, r.sub(whole, one))
	return r.div(e, r.add(e, r.constant(2)))
}

func rationalQuadratic(r *routine, u vec) vec {
	return r.halvings(r.mul(r.log2OnePlus(r.clamp(u, 0, pick(r, 1e300, 1e37))), r.scalar("power")))
}

func (r *routine) clamp(x vec, low, high float64) vec {
	return r.min(r.max(x, r.constant(low)), r.constant(high))
}

// halvings returns 2^−u for u ≥ 0, flushed to zero as compute.FlushBelow says. The whole part's
// power of two is taken so much too small that at the limit it is 0, and the series makes up for that.
func (r *routine) halvings(u vec) vec {
	limit, bias := pick(r, 500, 60), pick(r, 1023, 127)
	power, fraction := r.split(r.min(u, r.constant(float64(limit))), limit)
	series := append([]float64{1}, r.halvingSeries()...)
	for i := range series {
		series[i] = math.Ldexp(series[i], bias-limit)
	}
	return r.mul(r.horner(fraction, series), power)
}

// rounder returns the number that, when added, leaves an integer plus offset in the low bits.
func (r *routine) rounder(offset int) vec {
	return r.constant(math.Ldexp(1.5, r.mantissa()) + float64(offset))
}

// split writes u as n + fraction for the nearest integer n, and returns offset − n in the exponent field.
func (r *routine) split(u vec, offset int) (exponent, fraction vec) {
	rounder := r.rounder(offset)
	rounded := r.sub(rounder, u)
	fraction = r.add(u, r.sub(rounded, rounder))
	return r.apply(opShiftLeft, r.mantissa(), rounded), fraction
}

// log2OnePlus writes 1 + u as 2ᵉ·m with m near 1, and takes ln m = 2·atanh((m − 1)/(m + 1)).
func (r *routine) log2OnePlus(u vec) vec {
	one := r.constant(1)
	w := r.add(u, one)
	lost := r.div(r.sub(u, r.sub(w, one)), w) // what rounding took from ln w
	e := r.apply(opShiftRight, r.mantissa(), r.apply(opSubBits, 0, w, r.constant(math.Sqrt2/2)))
	m := r.apply(opSubBits, 0, w, r.apply(opShiftLeft, r.mantissa(), e))
	s := r.div(r.sub(m, one), r.add(m, one))
	series := make([]float64, pick(r, 11, 5))
	for i := range series {
		series[i] = 2 / float64(2*i+1)
	}
	log := r.mulAdd(s, r.horner(r.mul(s, s), series), lost)
	rounder := r.rounder(0)
	return r.mulAdd(log, r.constant(math.Log2E), r.sub(r.apply(opAddBits, 0, e, rounder), rounder))
}

// horner evaluates a polynomial whose coefficients start with the constant.
func (r *routine) horner(x vec, coefficients []float64) vec {
	last := len(coefficients) - 1
	p := r.constant(coefficients[last])
	for i := last - 1; i >= 0; i-- {
		p = r.mulAdd(p, x, r.constant(coefficients[i]))
	}
	return p
}

// halvingSeries returns a polynomial for (2^−x − 1)/x on [−½, ½], good to about
// a unit in the last place of 2^−x: a long Taylor series, with its high terms
// traded for Chebyshev polynomials.
func (r *routine) halvingSeries() []float64 {
	const taylorTerms = 20
	series := []float64{-math.Ln2}
	chebyshev := [][]float64{{1}, {0, 2}} // Tₖ(2x)
	for k := 1; k < taylorTerms; k++ {
		series = append(series, series[k-1]*-math.Ln2/float64(k+1))
		next := make([]float64, k+2)
		for i, c := range chebyshev[k] {
			next[i+1] = 4 * c
		}
		for i, c := range chebyshev[k-1] {
			next[i] -= c
		}
		chebyshev = append(chebyshev, next)
	}
	terms := pick(r, 11, 5)
	for k := taylorTerms - 1; k >= terms; k-- {
		weight := series[k] / chebyshev[k][k]
		for i, c := range chebyshev[k] {
			series[i] -= float64(weight * c) // not fused, so that every machine writes the same file
		}
	}
	return series[:terms]
}
