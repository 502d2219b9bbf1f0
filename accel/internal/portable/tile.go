package portable

import "github.com/mercer-go/mercer/accel/internal/cpu"

func mul[T cpu.Float](m, n, k int, alpha T, a []T, lda int, b []T, beta T, c []T, ldc int) {
	for i := 0; i < m; i += 2 {
		next := min(i+1, m-1) // an odd last row is computed twice
		for j := 0; j < n; j += nr {
			upper, lower := tile(a[i*lda:][:k], a[next*lda:][:k], b[j*k:])
			update((*[nr]T)(c[i*ldc+j:]), alpha, &upper, beta)
			if next > i {
				update((*[nr]T)(c[next*ldc+j:]), alpha, &lower, beta)
			}
		}
	}
}

// tile returns the products of two rows with a panel. A turn of the loop spends as many
// instructions on bounds checks and spills as on one term, so it takes four terms.
func tile[T cpu.Float](upper, lower, panel []T) (u, l [nr]T) {
	var u0, u1, u2, u3, l0, l1, l2, l3 T
	lower = lower[:len(upper)]
	p := 0
	for ; p+4 <= len(upper); p += 4 {
		x, y, b := upper[p:p+4], lower[p:p+4], panel[p*nr:p*nr+4*nr]
		u0, u1, u2, u3 = u0+x[0]*b[0], u1+x[0]*b[1], u2+x[0]*b[2], u3+x[0]*b[3]
		l0, l1, l2, l3 = l0+y[0]*b[0], l1+y[0]*b[1], l2+y[0]*b[2], l3+y[0]*b[3]
		u0, u1, u2, u3 = u0+x[1]*b[4], u1+x[1]*b[5], u2+x[1]*b[6], u3+x[1]*b[7]
		l0, l1, l2, l3 = l0+y[1]*b[4], l1+y[1]*b[5], l2+y[1]*b[6], l3+y[1]*b[7]
		u0, u1, u2, u3 = u0+x[2]*b[8], u1+x[2]*b[9], u2+x[2]*b[10], u3+x[2]*b[11]
		l0, l1, l2, l3 = l0+y[2]*b[8], l1+y[2]*b[9], l2+y[2]*b[10], l3+y[2]*b[11]
		u0, u1, u2, u3 = u0+x[3]*b[12], u1+x[3]*b[13], u2+x[3]*b[14], u3+x[3]*b[15]
		l0, l1, l2, l3 = l0+y[3]*b[12], l1+y[3]*b[13], l2+y[3]*b[14], l3+y[3]*b[15]
	}
	for ; p < len(upper); p++ {
		x, y, b := upper[p], lower[p], panel[p*nr:p*nr+nr]
		u0, u1, u2, u3 = u0+x*b[0], u1+x*b[1], u2+x*b[2], u3+x*b[3]
		l0, l1, l2, l3 = l0+y*b[0], l1+y*b[1], l2+y*b[2], l3+y*b[3]
	}
	return [nr]T{u0, u1, u2, u3}, [nr]T{l0, l1, l2, l3}
}

func update[T cpu.Float](c *[nr]T, alpha T, product *[nr]T, beta T) {
	if beta == 0 {
		*c = [nr]T{}
	}
	for j, v := range product {
		c[j] = alpha*v + beta*c[j]
	}
}

func mulSparse[T cpu.Float](m, n, k int, start []int, index []int32, value, b, c []T, ldc int) {
	for j := 0; j < n; j += nr {
		panel := b[j*k:]
		for i := range m {
			var s0, s1, s2, s3 T
			for p := start[i]; p < start[i+1]; p++ {
				x, y := value[p], (*[nr]T)(panel[int(index[p])*nr:])
				s0 += x * y[0]
				s1 += x * y[1]
				s2 += x * y[2]
				s3 += x * y[3]
			}
			*(*[nr]T)(c[i*ldc+j:]) = [nr]T{s0, s1, s2, s3}
		}
	}
}

func squaredDistance[T cpu.Float](m, n, k int, a []T, lda int, b, w, c []T, ldc int) {
	for i := range m {
		for j := 0; j < n; j += nr {
			var s0, s1, s2, s3 T
			for p, x := range a[i*lda:][:k] {
				y, w := (*[nr]T)(b[j*k+p*nr:]), w[p]
				d0, d1, d2, d3 := (x-y[0])*w, (x-y[1])*w, (x-y[2])*w, (x-y[3])*w
				s0, s1, s2, s3 = s0+d0*d0, s1+d1*d1, s2+d2*d2, s3+d3*d3
			}
			*(*[nr]T)(c[i*ldc+j:]) = [nr]T{s0, s1, s2, s3}
		}
	}
}

func reduction[T cpu.Float](term func(x, y float64) float64) func(m, n, k int, a []T, lda int, b, w, c []T, ldc int) {
	return func(m, n, k int, a []T, lda int, b, w, c []T, ldc int) {
		for i := range m {
			for j := range n {
				column, sum := j/nr*nr*k+j%nr, 0.0
				for p, x := range a[i*lda:][:k] {
					sum += float64(w[p]) * term(float64(x), float64(b[column+p*nr]))
				}
				c[i*ldc+j] = T(sum)
			}
		}
	}
}

func solve[T cpu.Float](k int, l []T, ldl int, inverse, b []T) {
	for i := 0; i < k; i += 2 {
		next := min(i+1, k-1)
		upper, lower := tile(l[i*ldl:][:i], l[next*ldl:][:i], b)
		for j := range nr {
			x := (b[i*nr+j] - upper[j]) * inverse[i]
			b[i*nr+j] = x
			if next > i {
				b[next*nr+j] = (b[next*nr+j] - lower[j] - l[next*ldl+i]*x) * inverse[next]
			}
		}
	}
}

func pack[T cpu.Float](m, n int, a []T, lda int, b []T, ldb int) {
	for i := range m {
		for j := 0; j < n; j += nr {
			*(*[nr]T)(b[j/nr*ldb+i*nr:]) = [nr]T(a[i*lda+j:])
		}
	}
}

func transpose[T cpu.Float](m, n int, a []T, lda int, b []T, ldb int) {
	for i := range m {
		for j := range n {
			b[j*ldb+i] = a[i*lda+j]
		}
	}
}

const spinChains = 12

func spin[T cpu.Float](n int) { spinFrom(n, T(0)) }

// spinFrom takes an argument and returns a result so that the compiler keeps its arithmetic.
//
//go:noinline
func spinFrom[T cpu.Float](n int, x T) T {
	a, b, c, d, e, f, g, h, i, j, k, l := x, x+1, x+2, x+3, x+4, x+5, x+6, x+7, x+8, x+9, x+10, x+11
	for range n {
		a, b, c, d, e, f = a*x+x, b*x+x, c*x+x, d*x+x, e*x+x, f*x+x
		g, h, i, j, k, l = g*x+x, h*x+x, i*x+x, j*x+x, k*x+x, l*x+x
	}
	return a + b + c + d + e + f + g + h + i + j + k + l
}
