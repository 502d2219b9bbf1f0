package portable

import "github.com/mercer-go/mercer/accel/internal/cpu"

func hadamard[T cpu.Float](n int, a, b, c []T) {
	for i := range c[:n] {
		c[i] = a[i] * b[i]
	}
}

func axpy[T cpu.Float](n int, alpha T, x, y []T) {
	for i, v := range x[:n] {
		y[i] += alpha * v
	}
}

func dots[T cpu.Float](m, n int, a []T, lda int, x, y []float64) {
	for i := range m {
		var s0, s1, s2, s3 float64
		for j := 0; j < n; j += nr {
			v, w := (*[nr]T)(a[i*lda+j:]), (*[nr]float64)(x[j:])
			s0 += float64(v[0]) * w[0]
			s1 += float64(v[1]) * w[1]
			s2 += float64(v[2]) * w[2]
			s3 += float64(v[3]) * w[3]
		}
		y[i] += (s0 + s1) + (s2 + s3)
	}
}

func accumulate[T cpu.Float](m, n int, a []T, lda int, x, y []float64) {
	addRows(m, func(i int) []T { return a[i*lda:] }, x, y[:n])
}

func combine[T cpu.Float](m, n int, a []T, start []int, x, y []float64) {
	addRows(m, func(i int) []T { return a[start[i]:] }, x, y[:n])
}

// addRows takes four rows in each pass over y. It adds them in order, so the sums are those of one at a time.
func addRows[T cpu.Float](m int, row func(i int) []T, x, y []float64) {
	n, i := len(y), 0
	for ; i+4 <= m; i += 4 {
		a0, a1, a2, a3 := row(i)[:n], row(i + 1)[:n], row(i + 2)[:n], row(i + 3)[:n]
		x0, x1, x2, x3 := x[i], x[i+1], x[i+2], x[i+3]
		for j := range y {
			y[j] = y[j] + x0*float64(a0[j]) + x1*float64(a1[j]) + x2*float64(a2[j]) + x3*float64(a3[j])
		}
	}
	for ; i < m; i++ {
		for j, v := range row(i)[:n] {
			y[j] += x[i] * float64(v)
		}
	}
}

func step[T cpu.Float](n int, step T, ki, kj, indicator, up []T) (i int) {
	best := T(2 * cpu.Excluded)
	for p := range indicator[:n] {
		indicator[p] += step * (kj[p] - ki[p])
		if v := indicator[p] + up[p]; v > best {
			best, i = v, p
		}
	}
	return i
}

func partner[T cpu.Float](n int, maxUp, kii, tau T, ki, diagonal, indicator, low []T) (j int, gap T) {
	var best T
	for p, value := range indicator[:n] {
		violation := maxUp - value + low[p]
		if violation <= 0 {
			continue
		}
		gap = max(gap, violation)
		if gain := violation * violation / max(diagonal[p]+kii-2*ki[p], tau); gain > best {
			best, j = gain, p
		}
	}
	return j, gap
}
