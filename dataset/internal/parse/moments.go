package parse

import "math"

// moments describe a column. Its sums are taken from its first number, so that they do not cancel.
type moments struct{ N, Origin, Sum, Squares, Low, High float64 }

func (m *moments) add(v float64) {
	if math.IsNaN(v) {
		return
	}
	if m.N++; m.N == 1 {
		m.Origin, m.Low, m.High = v, v, v
	}
	d := v - m.Origin
	m.Sum, m.Squares = m.Sum+d, m.Squares+d*d
	if v < m.Low || v > m.High {
		m.Low, m.High = min(m.Low, v), max(m.High, v)
	}
}

// merge takes in the numbers that other describes.
func (m *moments) merge(other moments) {
	if m.N == 0 {
		*m = other
	} else if d := other.Origin - m.Origin; other.N > 0 {
		m.N, m.Sum, m.Squares = m.N+other.N, m.Sum+other.Sum+other.N*d, m.Squares+other.Squares+2*d*other.Sum+other.N*d*d
		m.Low, m.High = min(m.Low, other.Low), max(m.High, other.High)
	}
}

// isTotal reports whether v is the sum of the column, and well above any one term.
func (m *moments) isTotal(v float64) bool {
	const (
		exact, rounded = 1e-9, 0.005 // a total may be saved as it was displayed
		// A total must exceed the largest term by this factor, since each term of a doubling series is near the sum of those before.
		aboveExact, aboveRounded = 1.2, 2.1
	)
	miss, size, largest := math.Abs(v-m.Sum-m.N*m.Origin), math.Abs(v), max(-m.Low, m.High)
	return miss <= exact*size && size > aboveExact*largest || miss <= rounded*size && size > aboveRounded*largest
}

// isMean reports whether v is within the given number of deviations of the mean of a column that varies.
func (m *moments) isMean(v, within float64) bool {
	mean := m.Sum / m.N
	return math.Abs(v-m.Origin-mean) < within*math.Sqrt(m.Squares/m.N-mean*mean)
}
